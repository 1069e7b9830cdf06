"""A CSV, TSV, Excel or Parquet file as a data frame."""

import mmap
import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ...errors import SamefitError, suggestion, whole_number
from .options import Options, spelled

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LARGE = 1 << 24  # copying a file this big costs about as much as parsing it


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
    header: bool = True,
    row_names: bool | str | int | None = None,
    date_format: str | None = None,
    as_text: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read a local CSV, TSV, Excel or Parquet file. An option left at None is worked out.

    sheet: a sheet's name, or its number counted from 1.
    sep, dec, thousands: the separator (" " for any white space) and the marks in numbers.
    encoding: such as "gbk" or "cp1252".
    na_strings: what marks a missing value, besides NA and an empty cell.
    skip: the number of lines above the header.
    header: False if no row holds names; the columns are then V1, V2, ...
    row_names: the name or number of the column of row names; True for the first, False for none.
    date_format: how dates are written, such as "%d/%m/%Y".
    as_text: columns to keep as written, such as codes with leading zeros.
    """
    options = Options(
        sheet=sheet,
        sep=sep,
        dec=dec,
        thousands=thousands,
        encoding=encoding,
        na_strings=na_strings,
        skip=None if skip is None else whole_number("skip", skip, least=0),
        header=header,
        row_names=row_names,
        date_format=date_format,
        as_text=as_text,
    )
    if not isinstance(path, str | os.PathLike):
        raise SamefitError(f"path must be the name of a file, not {type(path).__name__}.")
    try:
        return _table(_contents(os.fspath(path)), options)
    except SamefitError as error:
        raise SamefitError(f"Cannot read {os.fspath(path)}. {error}") from None


def _contents(path: str) -> bytes | mmap.mmap:
    file = Path(os.path.expanduser(path))
    try:
        with file.open("rb") as stream:
            if file.stat().st_size < _LARGE:
                return stream.read()
            return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError) as error:
        if "://" in path:
            raise SamefitError("Only local files are read. Download it first.") from None
        if os.path.isdir(file):
            raise SamefitError("It is a folder. Name a file in it.") from None
        if not isinstance(error, FileNotFoundError):
            raise SamefitError(f"Check its name and permissions: {error}.") from None
        hint = suggestion(file.name, (other.name for other in file.parent.glob("*.*")))
        raise SamefitError(
            f"There is no such file in {file.parent.absolute()}. "
            + (hint if hint.endswith("?") else "Check the name and the folder.")
        ) from None


def _table(data: bytes | mmap.mmap, options: Options) -> pd.DataFrame:
    # The readers are imported here so that `import samefit` does not load their libraries.
    from .cells import data_frame

    if data[:4] == b"PAR1" and data.find(b"\0") > 0:
        _refuse(options, "a Parquet file", allowed={"row_names", "as_text"})
        from .parquet import parquet_frame

        return parquet_frame(data[:], options)
    if data[:4] in _WORKBOOK_STARTS:
        _refuse(options, "a workbook", allowed=vars(options).keys() - {"sep", "encoding"})
        from .workbook import workbook_cells

        return data_frame(workbook_cells(data[:], options), options)
    _refuse(options, "a text file", allowed=vars(options).keys() - {"sheet"})
    from .delimited import delimited_cells

    return data_frame(delimited_cells(data, options), options)


def _refuse(options: Options, kind: str, allowed: set[str]) -> None:
    for name, default in vars(Options()).items():
        if name not in allowed and (value := getattr(options, name)) is not default:
            raise SamefitError(f"{spelled(name, value)} does not apply to {kind}. Leave it out.")
