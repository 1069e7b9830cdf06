"""The options of `read`, checked, and how messages spell them."""

from dataclasses import dataclass

from ...errors import SamefitError, suggestion

# A tab is hard to type in a shell, and "" is R's white space.
SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "": " "}


@dataclass(frozen=True)
class Options:
    sheet: str | int | None = None
    sep: str | None = None
    dec: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    na_strings: tuple[str, ...] | None = None
    skip: int | None = None
    skip_rows: frozenset[int] = frozenset()
    keep_rows: frozenset[int] | bool = frozenset()
    n_max: int | None = None
    header: bool = True
    row_names: bool | str | int | None = None
    date_format: str | None = None
    as_text: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep) != 1 or self.sep in '"\r\n\0'):
            raise SamefitError(f'sep must be one character, such as ";", not {self.sep!r}.')
        if self.dec not in (None, ".", ","):
            raise SamefitError(f'dec must be "." or ",", not {self.dec!r}.')
        if self.thousands not in (None, ".", ",", " ", "'"):
            raise SamefitError(f'thousands must be ".", ",", " " or "\'", not {self.thousands!r}.')
        if self.dec and self.dec == self.thousands:
            raise SamefitError(f"dec and thousands cannot both be {self.dec!r}.")
        if self.header not in (True, False):
            raise SamefitError("header must be True or False. skip= counts the lines above it.")

    @property
    def decimal_mark(self) -> str | None:
        return self.dec or {".": ",", ",": "."}.get(self.thousands or "")

    @property
    def missing_marks(self) -> list[str]:
        # R's na.strings = "" is how NA is kept as a value.
        if self.na_strings is not None and ("" in self.na_strings or not self.na_strings):
            return ["", *self.na_strings]
        return ["", "NA", *(self.na_strings or ())]

    def keeps(self, line: int) -> bool:
        return self.keep_rows if isinstance(self.keep_rows, bool) else line in self.keep_rows


def spelled(name: str, value: object) -> str:
    """An option as it is written in Python and on the command line."""
    flag = name.replace("_", "-")
    if isinstance(value, list):
        return f"{name}={value} (--{flag} {','.join(map(str, value))})"
    shown = f'"{value}"'.replace("\t", "\\t") if isinstance(value, str) else value
    return f"{name}={shown} (--{'no-' if value is False else ''}{flag})"


def chosen_sheet(names: list[str], given: str | int) -> str:
    if isinstance(given, str) and given in names:
        return given
    if str(given).isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    raise SamefitError(
        f"There is no {spelled('sheet', given)}. {suggestion(given, names)} "
        f"They are numbered from 1 to {len(names)}."
    )
