"""The options of `read`, and how messages spell them."""

from dataclasses import dataclass

from ...errors import SamefitError, suggestion


@dataclass(frozen=True)
class Options:
    sheet: str | int | None
    sep: str | None
    dec: str | None  # given as such, or implied by thousands=
    encoding: str | None
    missing: tuple[str, ...]  # every mark of a missing value
    skip: int | None
    skip_rows: frozenset[int]
    keep_rows: frozenset[int] | bool
    n_max: int | None
    header: bool
    row_names: bool | str | int | None
    date_format: str | None
    as_text: tuple[str, ...]

    def keeps(self, line: int) -> bool:
        return self.keep_rows if isinstance(self.keep_rows, bool) else line in self.keep_rows


def spelled(**option: object) -> str:
    """One option as it is written in Python and on the command line."""
    ((name, value),) = option.items()
    flag = ("no-" if value is False else "") + name.replace("_", "-")
    if isinstance(value, list):
        flag += " " + ",".join(map(str, value))
    shown = f'"{value}"'.replace("\t", "\\t") if isinstance(value, str) else value
    return f"{name}={shown} (--{flag})"


def position_of(given: str | int, names: list[str], what: str) -> int:
    """The sheet or column that has this name, or this number counted from 1."""
    if isinstance(given, str) and given in names:
        return names.index(given)
    if (given is True or str(given).isdecimal()) and 1 <= int(given) <= len(names):
        return int(given) - 1
    raise SamefitError(f"There is no {what} {given!r}. {suggestion(given, map(str, names))}")
