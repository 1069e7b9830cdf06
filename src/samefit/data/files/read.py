"""A file as a data frame.

There is one rule. A reading is accepted only if it accounts for every line and no other reading
does. Otherwise the error names the line or cell, and the option that settles it.
"""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ...errors import SamefitError, suggestion, whole_number
from .options import SEPARATOR_NAMES, Options, spelled

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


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

    sheet: a sheet's name or its number counted from 1; in an .RData file, a data frame's name.
    sep, dec, thousands: the separator (" " for any white space) and the marks in numbers.
    encoding: such as "gbk" or "cp1252".
    na_strings: what marks a missing value, besides NA and an empty cell.
    skip: the number of lines above the header.
    skip_rows: the numbers of the lines to leave out. The file's first line is 1.
    keep_rows: the numbers of the lines that are data though they were refused; True for all.
    n_max: the most rows of data to read.
    header: False if no row holds names; the columns are then V1, V2, ...
    row_names: the name or number of the column of row names; True for the first, False for none.
    date_format: how dates are written, such as "%d/%m/%Y".
    as_text: columns to keep as written, such as codes with leading zeros.

    R: `read.csv(path)`, `readxl::read_excel(path)`, `haven::read_sav(path)`, `readRDS(path)`

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     dataset("mtcars").to_csv(f"{folder}/cars.csv", sep=";", decimal=",")
    ...     read(f"{folder}/cars.csv").shape
    (32, 11)
    """
    marks = tuple(str(mark).strip() for mark in _all(na_strings))
    options = Options(
        sheet=sheet,
        sep=None if sep is None else SEPARATOR_NAMES.get(str(sep), str(sep)),
        dec=dec,
        thousands=thousands,
        encoding=encoding,
        na_strings=None if na_strings is None else marks,
        skip=None if skip is None else whole_number("skip", skip, least=0),
        skip_rows=_lines("skip_rows", skip_rows),
        keep_rows=True if keep_rows is True else _lines("keep_rows", keep_rows or None),
        n_max=None if n_max is None else whole_number("n_max", n_max, least=0),
        header=header,
        row_names=row_names,
        date_format=date_format,
        as_text=tuple(map(str, _all(as_text))),
    )
    if not isinstance(path, str | os.PathLike):
        raise SamefitError(f"path must be the name of a file, not {type(path).__name__}.")
    try:
        return _table(os.fspath(path), options)
    except SamefitError as error:
        raise SamefitError(f"Cannot read {os.fspath(path)}. {error}") from None


def _all(given: object) -> tuple[object, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(given)
    return () if given is None else (given,)


def _lines(name: str, given: int | Iterable[int] | None) -> frozenset[int]:
    return frozenset(whole_number(f"Each line of {name}", line) for line in _all(given))


def _table(path: str, options: Options) -> pd.DataFrame:
    # Imported here, so that a program that reads no file does not load their libraries.
    from . import delimited, stored, workbook

    file = Path(os.path.expanduser(path))
    start = _first_bytes(file, path)
    if start.startswith(_WORKBOOK_STARTS):
        _check_options(options, "a workbook", vars(options).keys() - {"sep", "encoding"})
        return workbook.read_workbook(file, options)
    if kind := stored.format_of(file, start):
        _check_options(
            options, f"{kind.name} files", {"row_names", "as_text", "n_max", *kind.options}
        )
        return stored.read_stored(file, kind, options)
    _check_options(options, "a text file", vars(options).keys() - {"sheet"})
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


def _check_options(options: Options, kind: str, allowed: set[str]) -> None:
    for name, default in vars(Options()).items():
        value = getattr(options, name)
        if name not in allowed and value != default:
            shown = sorted(value) if isinstance(value, tuple | frozenset) else value
            raise SamefitError(f"{spelled(name, shown)} does not apply to {kind}. Leave it out.")
