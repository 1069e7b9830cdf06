"""Formats that store each column's type: Parquet, SPSS, Stata, SAS and R's own."""

import importlib.util
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ...errors import SamefitError, listing
from .options import Options, position_of, spelled
from .table import row_names
from .values import has_long_integers, seconds, to_series

Attributes = Mapping[str, np.ndarray]


class Format(NamedTuple):
    name: str
    library: str
    options: tuple[str, ...]
    starts: tuple[bytes, ...]  # its first bytes
    suffixes: tuple[str, ...] = ()  # for files that have no fixed first bytes


FORMATS = {
    "parquet": Format("Parquet", "pyarrow", (), (b"PAR1\x15", b"PAR1\0")),
    "sav": Format("SPSS", "pyreadstat", ("encoding",), (b"$FL2", b"$FL3")),
    "dta": Format("Stata", "pyreadstat", ("encoding",), (b"<stata_dta>",), (".dta",)),
    "sas7bdat": Format("SAS", "pyreadstat", ("encoding",), (), (".sas7bdat",)),
    "xport": Format("SAS", "pyreadstat", ("encoding",), (b"HEADER RECORD*******",)),
    "r": Format("R", "rdata", ("encoding", "sheet"), (), (".rds", ".rda", ".rdata")),
}


def read_stored(file: Path, kind: str, options: Options) -> pd.DataFrame:
    name, library = FORMATS[kind][:2]
    if importlib.util.find_spec(library) is None:
        raise SamefitError(f"{name} files need another library: pip install {library}")
    try:
        if kind == "parquet":
            frame = to_frame(pyarrow.parquet.ParquetFile(file).read())
        else:
            frame = _r_file(file, options) if kind == "r" else _labelled(file, kind, options)
    except (SamefitError, MemoryError):
        raise
    except Exception as error:  # these libraries raise whatever a bad byte leads to
        why = f"It is a damaged {name} file, or not one at all ({error!r})."
        raise SamefitError(f"{why} Save it again.") from None
    frame = frame.iloc[: options.n_max]
    if options.row_names:
        labels = frame.pop(frame.columns[position_of(options.row_names, list(frame), "column")])
        frame.index = _index_of(labels)
    return frame


def _index_of(labels: Iterable[object]) -> pd.Index:
    return row_names(pa.chunked_array([list(map(str, labels))], pa.string()))


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Each column means in a formula what it meant in the library that wrote it."""
    for j, field in enumerate(table.schema):
        marks = b" ".join(field.metadata or {})
        if pa.types.is_decimal(field.type):
            plain = table[j].cast(pa.string()).cast(pa.float64())  # correctly rounded
        elif b"_PL_CATEGORICAL" in marks:  # its levels are in order of appearance
            plain = table[j].cast(pa.large_string())
        elif b"_PL_ENUM" in marks:  # it always claims to be ordered
            plain = table[j].cast(pa.dictionary(pa.int32(), field.type.value_type))
        else:
            continue
        table = table.set_column(j, field.name, plain)
    types = {pa.date32(): pd.ArrowDtype(pa.date32()), pa.bool_(): pd.BooleanDtype()}
    frame = table.to_pandas(types_mapper=types.get)
    for name, values in zip(table.column_names, table.columns):
        if name in frame and values.null_count and has_long_integers(values):
            frame[name] = to_series(values).array
    # Only levels that are text are written to the file. Others are known from their values alone.
    for saved in (table.schema.pandas_metadata or {}).get("columns", ()):
        name = saved["field_name"]
        was_factor = saved["pandas_type"] == "categorical"
        if was_factor and name in frame and frame[name].dtype != "category":
            values = table[name].to_pandas(integer_object_nulls=True)
            frame[name] = pd.Categorical(values, ordered=saved["metadata"]["ordered"])
    return frame


def _labelled(file: Path, kind: str, options: Options) -> pd.DataFrame:
    """SPSS, Stata or SAS. Values that are declared missing come as NaN."""
    import pyreadstat

    frame, about = getattr(pyreadstat, f"read_{kind}")(file, encoding=options.encoding)
    for name, column in frame.items():
        labels = about.variable_value_labels.get(name, {})
        # An age whose only label is for a missing code is still a number.
        if column.isin(list(labels)).any():
            frame[name] = _as_factor(column.mask(column == ""), labels)
        elif column.dtype.kind == "O":
            values = [None if cell == "" else seconds(cell) for cell in column]
            frame[name] = to_series(pa.array(values, from_pandas=True))
    return frame


def _as_factor(column: pd.Series, labels: Mapping[float | str, str]) -> pd.Categorical:
    """Levels are in the order of their codes. A code without a label stands for itself."""
    values = column.dropna().unique().tolist()
    # Stata also labels its missing values, .a to .z.
    codes = {code for code in labels if isinstance(code, str) == isinstance(values[0], str)}
    names = {c: labels.get(c, str(c).removesuffix(".0")) for c in sorted(codes.union(values))}
    return pd.Categorical(column.map(names), list(dict.fromkeys(names.values())))


def _r_file(file: Path, options: Options) -> pd.DataFrame:
    import rdata

    classes = dict.fromkeys(["factor", "Date", "POSIXct", "integer64"], _r_column)
    with warnings.catch_warnings(action="ignore"):  # of each class that is read as its parent
        parsed = rdata.parser.parse_file(file)
        constructors = {"data.frame": _r_data_frame, **classes}
        saved = rdata.conversion.convert(parsed, constructors, default_encoding=options.encoding)
    objects = saved if isinstance(saved, dict) else {file.stem: saved}
    names = [str(name) for name, item in objects.items() if isinstance(item, pd.DataFrame)]
    if not names:
        raise SamefitError("It holds no data frame. In R, save as.data.frame() of the object.")
    if len(names) > 1 and options.sheet is None:
        raise SamefitError(f"It holds {listing(names)}. Choose with {spelled(sheet=names[0])}.")
    return objects[names[position_of(options.sheet or 1, names, "data frame")]]


def _r_data_frame(columns: Mapping[str, np.ndarray], attributes: Attributes) -> pd.DataFrame:
    if len(columns) < len(attributes["names"]):
        raise SamefitError("Two of its columns have the same name. Rename one in R.")
    series = {}
    for name, values in columns.items():
        # scale() gives a matrix of one column, which is as good as a vector.
        if isinstance(values, list | dict | pd.DataFrame) or values.shape[1:] not in ((), (1,)):
            raise SamefitError(f"Its column '{name}' is a list or a matrix. Flatten it in R.")
        series[str(name)] = values if isinstance(values, pd.Series) else _r_column(values, {})
    frame = pd.DataFrame(series)
    labels = attributes["row.names"]
    is_numbered = np.ma.is_masked(labels)  # R's short form of 1 to n
    return frame if is_numbered else frame.set_axis(_index_of(labels))


def _r_column(stored: np.ndarray, attributes: Attributes) -> pd.Series:
    flat = np.ma.ravel(getattr(stored, "values", stored))
    native = flat.data.astype(flat.dtype.newbyteorder("="))
    values = pa.array(native, mask=np.ma.getmaskarray(flat) | pd.isna(native))
    classes = attributes.get("class", ())
    if "factor" in classes:
        levels = pd.Index(attributes["levels"].tolist()).fillna("<NA>")
        codes = flat.filled(0) - 1
        return pd.Series(pd.Categorical.from_codes(codes, levels, "ordered" in classes))
    if "Date" in classes:
        values = pc.floor(values).cast(pa.int32()).cast(pa.date32())
    elif "POSIXct" in classes:
        zone = str(attributes.get("tzone", [""])[0]) or "UTC"
        values = pc.round(pc.multiply(values, 1e6)).cast(pa.int64()).cast(pa.timestamp("us", zone))
    elif "integer64" in classes:  # bit64 keeps them in the bytes of doubles; the least is NA
        values = pa.array(native.view(np.int64), mask=native.view(np.int64) == -(2**63))
    return to_series(values)
