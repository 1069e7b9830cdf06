"""A file as a data frame.

There is one rule. A reading is accepted only if it accounts for every line and no other reading
does. Otherwise the error names the line or cell, and the option that settles it.
"""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ...errors import SamefitError, suggestion, whole_number
from .options import Options


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    dec: str | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
    na_strings: str | float | Iterable[str | float] | None = None,
    skip: int | None = None,
    skip_rows: int | Iterable[int] | None = None,
    keep_rows: bool | int | Iterable[int] | None = None,
    n_max: int | None = None,
    header: bool = True,
    row_names: bool | str | int | None = None,
    date_format: str | None = None,
    as_text: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read a local text, Excel, OpenDocument, Parquet, SPSS, Stata, SAS or R file.

    An option left at None is worked out. If the file could mean two things, the error says so.

    sheet: its name, or its number counted from 1; in an .RData file, a data frame's name.
    sep, dec, thousands: the separator (" " for any white space) and the marks in numbers.
    na_strings: what marks a missing value, besides NA and an empty cell.
    skip, n_max: the number of lines above the header, and the most rows of data to read.
    skip_rows, keep_rows: the lines, counted from 1, to leave out, and refused ones that are data.
    row_names: the name or number of their column; True for the first, False for none.
    as_text: columns to keep as written, such as codes with leading zeros.

    R: `read.csv(path)`, `readxl::read_excel(path)`, `haven::read_sav(path)`, `readRDS(path)`

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     dataset("mtcars").to_csv(f"{folder}/cars.csv", sep=";", decimal=",")
    ...     read(f"{folder}/cars.csv").shape
    (32, 11)
    """
    # Each format refuses the options that were given and do not apply to it.
    given = {name for name, value in locals().items() if value is not None and value is not True}
    if not isinstance(path, str | os.PathLike):
        raise SamefitError(f"path must be the name of a file, not {type(path).__name__}.")
    # A tab is hard to type in a shell, and "" is R's white space.
    sep = None if sep is None else {"\\t": "\t", "tab": "\t", "": " "}.get(str(sep), str(sep))
    if sep is not None and (len(sep) != 1 or sep in '"\r\n\0'):
        raise SamefitError(f'sep must be one character, such as ";", not {sep!r}.')
    if dec not in (None, ".", ",") or thousands not in (None, ".", ",", " ", "'"):
        raise SamefitError(f'dec and thousands must be "." or ",", not {dec!r} and {thousands!r}.')
    if dec and dec == thousands:
        raise SamefitError(f"dec and thousands cannot both be {dec!r}.")
    try:
        if encoding not in (None, "UTF-8-BOM", "utf-8-bom"):  # R's name for utf-8-sig
            "a".encode(str(encoding))
    except LookupError:
        raise SamefitError(f'The encoding {encoding!r} is unknown. Try "cp1252".') from None
    if header not in (True, False):
        raise SamefitError("header must be True or False. skip= counts the lines above it.")
    marks = [str(mark).strip() for mark in _all(na_strings)]
    keeps_na = na_strings is not None and ("" in marks or not marks)  # as R's na.strings = ""
    options = Options(
        sheet=sheet,
        sep=sep,
        dec=dec or {".": ",", ",": "."}.get(thousands or ""),
        encoding=encoding,
        missing=("", *marks) if keeps_na else ("", "NA", *marks),
        skip=None if skip is None else whole_number("skip", skip, least=0),
        skip_rows=_lines("skip_rows", skip_rows),
        keep_rows=keep_rows if isinstance(keep_rows, bool) else _lines("keep_rows", keep_rows),
        n_max=None if n_max is None else whole_number("n_max", n_max, least=0),
        header=header,
        row_names=row_names,
        date_format=date_format,
        as_text=tuple(map(str, _all(as_text))),
    )
    try:
        return _table(os.fspath(path), options, given)
    except SamefitError as error:
        raise SamefitError(f"Cannot read {os.fspath(path)}. {error}") from None


def _all(given: object) -> tuple[object, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(given)
    return () if given is None else (given,)


def _lines(name: str, given: int | Iterable[int] | None) -> frozenset[int]:
    return frozenset(whole_number(f"Each line of {name}", line) for line in _all(given))


def _table(path: str, options: Options, given: set[str]) -> pd.DataFrame:
    # Imported here, so that a program that reads no file does not load their libraries.
    from . import delimited, stored, workbook

    file = Path(os.path.expanduser(path))
    start = _first_bytes(file, path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        _refuse_options(given & {"sep", "encoding"}, "a workbook")
        return workbook.read_workbook(file, options)
    for kind, form in stored.FORMATS.items():
        if start.startswith(form.starts) or file.suffix.lower() in form.suffixes:
            known = {"path", "row_names", "as_text", "n_max", *form.options}
            _refuse_options(given - known, f"{form.name} files")
            return stored.read_stored(file, kind, options)
    _refuse_options(given & {"sheet"}, "a text file")
    return delimited.read_delimited(file, options)


def _first_bytes(file: Path, path: str) -> bytes:
    if "://" in path:
        raise SamefitError("Only local files are read. Download it first.")
    if os.path.isdir(file):
        raise SamefitError("It is a folder. Name a file in it.")
    if os.path.exists(file) and not os.path.isfile(file):
        return b""  # a pipe can be read only once, so it is taken for text
    try:
        with file.open("rb") as stream:
            return stream.read(64)
    except FileNotFoundError:
        hint = suggestion(file.name, (other.name for other in file.parent.glob("*.*")))
        fix = hint if hint.endswith("?") else "Check the name and the folder."
        raise SamefitError(f"There is no such file in {file.parent.absolute()}. {fix}") from None
    except (OSError, ValueError) as error:
        raise SamefitError(f"Check its name and permissions: {error}.") from None


def _refuse_options(names: set[str], kind: str) -> None:
    if names:
        raise SamefitError(f"The option {min(names)} does not apply to {kind}. Leave it out.")
