"""What a column of cells holds: numbers, logicals, dates or text. Columns are Arrow's arrays."""

import datetime as dt
import re
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import ChunkedArray

from ...errors import SamefitError, warn
from ..vector import LARGEST_EXACT
from .layout import NUMBER, Layout
from .options import Options, spelled

_PROBE = 100  # cells tried first, since a failure over a whole column is slow
_NAMED_MONTHS = ["%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]


def column_of(cells: list[object], as_text: bool, options: Options) -> ChunkedArray:
    """A sheet's values stay as they are, if all are of one kind. Other cells become text."""
    values = [None if cell in options.missing else seconds(cell) for cell in cells]
    kinds = {type(value) for value in values if value is not None}
    if not as_text and (len(kinds) == 1 or kinds == {int, float}):
        return pa.chunked_array([values])
    if not as_text and all(NUMBER.fullmatch(str(v)) for v in values if v is not None):
        # 2.5 as 25e-1 is the same number whichever decimal mark the text beside it has.
        values = [_without_mark(v) if isinstance(v, float) else v for v in values]
    return pa.chunked_array([[None if v is None else str(v) for v in values]], pa.string())


def _without_mark(number: float) -> str:
    digits, power = f"{number:.16e}".split("e")
    return f"{digits.replace('.', '')}e{int(power) - 16}"


def typed(
    columns: list[ChunkedArray], names: list[str], layout: Layout, proven: set[str]
) -> list[ChunkedArray]:
    """A file has one decimal mark, which any column can prove, but none may guess for another."""
    options, sep = layout.options, layout.sep
    texts = {j: c for j, c in enumerate(columns) if is_text(c) and names[j] not in options.as_text}
    readings = {j: _as_numbers(text, options.dec or ".,") for j, text in texts.items()}
    only = {j: min(by_mark) for j, by_mark in readings.items() if len(by_mark) == 1}
    points = "." in {*proven, *only.values()}
    commas = [j for j in only if only[j] == "," and not options.dec]
    ticks = [j for j in commas if _may_be_ticks(texts[j], sep, points)]
    proven = proven | {only[j] for j in only if j not in ticks}
    columns = list(columns)
    for j, text in texts.items():
        if not readings[j]:
            columns[j] = _not_numbers(names[j], text, options.date_format)
        elif j not in ticks or proven == {","}:
            columns[j] = readings[j][only.get(j) or _decimal_mark(names[j], text, sep, proven)]
        elif not (points and sep == ","):
            cell = _marked_cell(text)
            doubt = f"{names[j]!r} has cells such as {cell}: numbers, or ticked boxes."
            fix = f"Say which with {spelled(dec=',')} or {spelled(as_text=names[j])}."
            raise SamefitError(f"{doubt} {fix}")
    return [_finished(column, options) if is_numbers(column) else column for column in columns]


def _as_numbers(text: ChunkedArray, marks: str) -> dict[str, ChunkedArray]:
    """The column's numbers, for each decimal mark that fits every cell."""
    readings = {}
    for mark in marks:
        group = f"[{'.' if mark == ',' else ','} \xa0\u202f\u2009'’]"
        grouped = rf"[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"  # or as in India
        finite = rf"({grouped})([{mark}]\d*)?|\d*([{mark}]\d*)?(e[-+]?\d+)?"
        if _all_match(text, rf"(?i)[-+−]?({finite}|inf(inity)?|nan)"):
            plain = pc.replace_substring(pc.replace_substring_regex(text, group, ""), mark, ".")
            plain = pc.replace_substring(plain, "−", "-")
            numbers = cast(plain, pa.int64(), pa.uint64(), pa.float64())
            are_ids = numbers.type == pa.float64() and _all_match(plain, r"\d+")
            run_together = are_ids and len(numbers.unique()) < len(plain.unique())
            if is_numbers(numbers) and not run_together:
                readings[mark] = numbers
    return readings


def _may_be_ticks(text: ChunkedArray, sep: str | None, beside_points: bool) -> bool:
    """Whether cells such as 1 and 1,3 could list the boxes that were ticked in a form."""
    some_single = sep in (",", None) and not _all_match(text, ".,.")
    short_lists = (beside_points or some_single) and _all_match(text, "[1-9](,[1-9])?")
    return short_lists or (beside_points and sep == ",")


def _marked_cell(text: ChunkedArray) -> str:
    return next(map(str, text.filter(pc.match_substring_regex(text, "[.,]"))), "")


def _decimal_mark(name: str, text: ChunkedArray, sep: str | None, proven: set[str]) -> str:
    """For a column in which every mark is as in 1.234, or every one as in 1,234."""
    cell = _marked_cell(text)
    mark = "," if "," in cell else "."
    usual = sep in (",", " ", None) if mark == "." else sep == ";"
    if not cell or proven == {mark} or (usual and not proven):
        return mark
    if mark == "," and proven == {"."} and sep in (",", None):
        return "."
    doubt = f"{name!r} has numbers such as {cell}, where {mark!r} may mark decimals or thousands."
    fix = f"Say which with {spelled(dec=mark)} or {spelled(thousands=mark)}."
    if mark == "." and proven == {","}:
        warn(f"{doubt} It was read as thousands, since other columns have decimal commas. {fix}")
        return ","
    if mark == "." and not proven and sep != ";":
        warn(f"{doubt} It was read as a decimal point. {fix}")
        return "."
    raise SamefitError(f"{doubt} {fix}")


def _finished(numbers: ChunkedArray, options: Options) -> ChunkedArray:
    """With -999.0 missing if -999 is, and as integers if all are whole and exact."""
    if codes := [float(mark) for mark in options.missing if re.fullmatch(r"-?\d+(\.\d+)?", mark)]:
        absent = pc.is_in(numbers.cast(pa.float64(), safe=False), pa.array(codes))
        numbers = pc.if_else(absent, None, numbers)
    return cast(numbers, pa.int64())


def _not_numbers(name: str, text: ChunkedArray, date_format: str | None) -> ChunkedArray:
    if _all_match(text, "T|F|(?i:true|false)") and not _all_match(text, "F"):  # all F may be a sex
        return pc.match_substring_regex(text, "^[Tt]")
    if date_format and (dates := _dates(text, [date_format])):
        return dates[0]
    if not _all_match(text, r".*\d[-/., ].*\d.*"):
        return text
    iso = cast(text, pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns"))
    if not is_text(iso):
        return iso
    if not _all_match(text, r"(\d{4}|\d\d?)[-/.]\d\d?[-/.](\d{4}|\d\d?)( \d\d?:\d\d(:\d\d)?)?"):
        return next(iter(_dates(text, _NAMED_MONTHS)), text)
    # Dates such as 31/01/2024 are read if only one order of day and month fits them all.
    cell = text.drop_null()[0].as_py()
    clock = ["", " %H:%M", " %H:%M:%S"][cell.count(":")]
    orders = ["%Y %m %d"] if cell[:4].isdecimal() else ["%d %m %Y", "%m %d %Y"]
    forms = [order.replace(" ", cell.lstrip("0123456789")[0]) + clock for order in orders]
    if (dates := _dates(text, forms)) and dates[0].equals(dates[-1]):
        return dates[0]
    year = "Y" if re.search(r"\d{4}", cell) else "y"
    fix = " or ".join(spelled(date_format=form.replace("Y", year)) for form in forms)
    warn(f"{name!r} was left as text: the order in dates such as {cell!r} is unclear. Pass {fix}.")
    return text


def _dates(text: ChunkedArray, forms: list[str]) -> list[ChunkedArray]:
    """The column's dates, for each format that fits every cell."""
    readings = []
    for form in forms:
        with suppress(ValueError):
            times = pa.chunked_array([pd.to_datetime(text.to_pandas(), format=form)])
            readings.append(times if re.search("%[HI]", form) else times.cast(pa.date32()))
    return readings


def _all_match(text: ChunkedArray, pattern: str) -> bool:
    matches = (pc.match_substring_regex(part, f"^({pattern})$") for part in (text[:_PROBE], text))
    return all(pc.all(match, min_count=0).as_py() for match in matches)


def cast(values: ChunkedArray, *types: pa.DataType) -> ChunkedArray:
    """As the first of the types that holds every value, or unchanged if none does."""
    for kind in types:
        with suppress(pa.ArrowInvalid):
            values[:_PROBE].cast(kind)
            return values.cast(kind)
    return values


def is_text(values: ChunkedArray) -> bool:
    return pa.types.is_string(values.type)


def is_numbers(values: ChunkedArray) -> bool:
    return pa.types.is_integer(values.type) or pa.types.is_floating(values.type)


def has_long_integers(values: ChunkedArray) -> bool:
    """Whether it has whole numbers that floats would run together."""
    whole = is_numbers(values) and pa.types.is_integer(cast(values[:_PROBE], pa.int64()).type)
    return whole and any(
        abs(end.as_py() or 0) >= LARGEST_EXACT for end in pc.min_max(values).values()
    )


def seconds(value: object) -> object:
    """A time of day or a span of time in seconds. Any other value stays as it is."""
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    return value.total_seconds() if isinstance(value, dt.timedelta) else value


def to_series(values: ChunkedArray | pa.Array) -> pd.Series:
    if values.type == pa.date32():  # a model counts dates in days; datetime64 would give seconds
        return pd.Series(values, dtype=pd.ArrowDtype(pa.date32()))
    # With a missing value, pandas would make floats of IDs and objects of logicals.
    if values.null_count and (values.type == pa.bool_() or has_long_integers(values)):
        nullable = {"bool": "boolean", "int64": "Int64", "uint64": "UInt64"}.get(str(values.type))
        return pd.Series(values.to_pylist(), dtype=nullable)
    return values.to_pandas()
