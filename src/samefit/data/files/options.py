"""The options of `read`, checked, and how messages spell them."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import SamefitError


@dataclass
class Options:
    sheet: str | int | None = None
    sep: str | None = None
    dec: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    na_strings: str | float | Iterable[str | float] | None = None
    skip: int | None = None
    header: bool = True
    row_names: bool | str | int | None = None
    date_format: str | None = None
    as_text: str | Iterable[str] | None = None

    def __post_init__(self) -> None:
        if self.as_text is not None:
            self.as_text = [self.as_text] if isinstance(self.as_text, str) else list(self.as_text)
        # A tab is hard to type in a shell, and "" is R's white space.
        self.sep = {"\\t": "\t", "tab": "\t", "": " "}.get(str(self.sep), self.sep)
        if self.sep is not None and not (
            isinstance(self.sep, str) and len(self.sep) == 1 and self.sep not in '"\r\n\0'
        ):
            raise SamefitError(f'sep must be one character, such as ";", not {self.sep!r}.')
        if self.dec not in (None, ".", ","):
            raise SamefitError(f'dec must be "." or ",", not {self.dec!r}.')
        if self.thousands not in (None, ".", ",", " ", "'"):
            raise SamefitError(f'thousands must be ".", ",", " " or "\'", not {self.thousands!r}.')
        if self.dec and self.dec == self.thousands:
            raise SamefitError(f"dec and thousands cannot both be {self.dec!r}.")
        if self.header not in (True, False):
            raise SamefitError(
                f"header must be True or False, not {self.header!r}. "
                "skip= gives the number of lines above it."
            )

    @property
    def decimal_mark(self) -> str | None:
        return self.dec or {".": ",", ",": "."}.get(self.thousands or "")

    def missing_marks(self) -> list[str]:
        given = self.na_strings
        if given is None:
            return ["", "NA"]
        several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        marks = [str(mark).strip() for mark in several]
        # R's na.strings = "" is how NA is kept as a value.
        return ["", *marks] if "" in marks or not marks else ["", "NA", *marks]


def spelled(name: str, value: object) -> str:
    """An option as it is written in Python and on the command line."""
    shown = f'"{value}"'.replace("\t", "\\t") if isinstance(value, str) else value
    return f"{name}={shown} (--{'no-' * (value is False)}{name.replace('_', '-')})"
