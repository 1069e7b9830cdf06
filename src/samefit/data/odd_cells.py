"""Text that was meant as numbers or dates, and so must not become a factor unasked."""

import datetime
import math
import re
import unicodedata
from collections.abc import Callable, Sequence

from ..errors import SamefitError, warn
from .vector import parse_number

_MISSING_MARK = re.compile(
    r"n[./]?[ad]\.?|nan|null|none|nil|missing|unknown|#.*|[\W_]*", re.IGNORECASE
)
_FORMATTED_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?[-+]?\d[\d.,' \xa0\u202f]*[%$€£)]?")
_OPEN_END = re.compile(r"[<>≤≥]=? ?-?[\d.]+|[\d.]+ ?(\+|or \w+|and \w+)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_OTHER_DATE = re.compile(r"[0-3]?\d([./-])[0-3]?\d\1\d{4}|\d{4}/[01]?\d/[0-3]?\d")
_MOST_CATEGORIES = 20  # more whole numbers than this are counts or measurements


def refuse_odd_cells(
    name: str, labels: Sequence[str], are_rare: Callable[[list[str]], bool]
) -> None:
    """Refuse numbers or dates among which a few cells are something else.

    `are_rare` says whether some of the labels fill hardly any of the rows.
    """
    numbers = [value for value in map(parse_number, labels) if not math.isnan(value)]
    others = [label for label in labels if math.isnan(parse_number(label))]
    formatted = [label for label in others if _FORMATTED_NUMBER.fullmatch(label.strip())]
    marks = [label for label in others if _MISSING_MARK.fullmatch(label.strip())]
    not_dates = [label for label in labels if not _is_date(label)]
    if not_dates and _are_strays(not_dates, len(labels) - len(not_dates), are_rare):
        raise _odd_cell_error(name, "dates", not_dates[0])
    if not others or not not_dates:
        return
    if len(formatted) + len(marks) == len(others) and len(numbers) + len(formatted) > 1:
        raise _odd_cell_error(name, "numbers", (formatted or others)[0])
    if all(_OPEN_END.fullmatch(label.strip()) for label in others):
        # 0, 1, 2, 3+ are categories, but <0.1 among decimals is a limit of detection.
        is_odd = len(numbers) > _MOST_CATEGORIES or not all(x.is_integer() for x in numbers)
    else:
        is_odd = _are_strays(others, len(numbers), are_rare)
    if is_odd:
        raise _odd_cell_error(name, "numbers", (formatted or others)[0])


def refuse_converted_objects(name: str, labels: Sequence[str]) -> None:
    """Refuse the text that Dask makes of a column of Python numbers, dates or booleans."""
    numbers = not any(math.isnan(parse_number(label)) for label in labels)
    if labels and (numbers or all(map(_is_date, labels)) or set(labels) <= {"True", "False"}):
        raise SamefitError(
            f"{name} is text such as {labels[0]!r}. Dask turns columns of objects into text: give "
            f"it a type of numbers, dates or booleans, or write factor({name}) for categories."
        )


def _are_strays(odd: list[str], proper: int, are_rare: Callable[[list[str]], bool]) -> bool:
    """Whether the `odd` labels are mistakes among a number of `proper` ones."""
    if proper >= max(5, 3 * len(odd)):
        return True
    return proper >= 2 * len(odd) and are_rare(odd)


def _is_date(label: str) -> bool:
    if not _ISO_DATE.match(label):
        return bool(_OTHER_DATE.fullmatch(label))
    try:
        datetime.datetime.fromisoformat(label)
    except ValueError:
        return False
    return True


def _odd_cell_error(name: str, meant: str, cell: str) -> SamefitError:
    return SamefitError(
        f"{name} looks like {meant}, but cells such as {cell!r} make it text. "
        "Correct those cells or declare them missing (na_strings= in read); "
        f"or write factor({name}) if its values are categories."
    )


def warn_of_look_alikes(name: str, labels: tuple[str, ...]) -> None:
    """Levels that differ only as typing slips do. Short codes, such as Aa and aa, mean to differ."""
    seen: dict[str, str] = {}
    for label in labels:
        plain = unicodedata.normalize("NFKC", label).casefold().strip(" .")
        if len(plain) > 3 and (other := seen.setdefault(plain, label)) != label:
            warn(
                f"{name} has the levels {other!r} and {label!r}, which look like one. "
                f"Correct the cells, or write factor({name}) to keep them apart."
            )
            return
