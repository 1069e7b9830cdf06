"""Formats that store each column's type: Parquet, SPSS, Stata, SAS and R's own."""

import datetime as dt
import importlib.util
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ...errors import SamefitError, listing
from .cells import row_name_position, row_names
from .column import NULLABLE, Column, has_long_integers, seconds, to_series
from .options import Options, chosen_sheet, spelled

Attributes = Mapping[str, np.ndarray]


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
    saved = {c["field_name"]: c for c in (table.schema.pandas_metadata or {}).get("columns", ())}
    for name, values in zip(table.column_names, table.columns):
        if name not in frame:
            continue
        if values.null_count and has_long_integers(values):
            frame[name] = to_series(values).array
        # Arrow restores only the factors whose levels are text.
        if (
            saved.get(name, {}).get("pandas_type") == "categorical"
            and frame[name].dtype != "category"
        ):
            plain = values.to_pandas(types_mapper=NULLABLE.get if values.null_count else None)
            frame[name] = pd.Categorical(plain, ordered=saved[name]["metadata"]["ordered"])
    return frame


def _parquet(file: Path, options: Options) -> pd.DataFrame:
    import pyarrow.parquet

    return to_frame(pyarrow.parquet.ParquetFile(file).read())


def _labelled(reader: str, file: Path, options: Options) -> pd.DataFrame:
    """SPSS, Stata or SAS. Values that are declared missing come as NaN."""
    import pyreadstat

    frame, about = getattr(pyreadstat, reader)(file, encoding=options.encoding)
    for name, column in frame.items():
        labels = about.variable_value_labels.get(name, {})
        first = next(iter(column.dropna()), None)
        if isinstance(first, str):
            column = frame[name] = column.mask(column == "")
        # An age whose only label is for a missing code is still a number.
        if column.isin(list(labels)).any():
            frame[name] = _as_factor(column, labels)
        elif isinstance(first, dt.time):
            frame[name] = column.map(seconds).astype(float)
        elif type(first) is dt.date:
            frame[name] = to_series(pa.array(column, from_pandas=True))
        elif column.dtype == object and not isinstance(first, str):
            frame[name] = column.where(column.notna(), np.nan).infer_objects()
    return frame


def _as_factor(column: pd.Series, labels: Mapping[float | str, str]) -> pd.Categorical:
    """Levels are in the order of their codes. A code without a label stands for itself."""
    values = column.dropna().unique().tolist()
    # Stata also labels its missing values, .a to .z.
    codes = [code for code in labels if isinstance(code, str) == isinstance(values[0], str)]
    names = {
        code: labels.get(code, str(code).removesuffix(".0")) for code in sorted({*codes, *values})
    }
    return pd.Categorical(column.map(names), list(dict.fromkeys(names.values())))


def _r_factor(codes: np.ndarray, attributes: Attributes) -> pd.Categorical:
    levels = pd.Index(attributes["levels"].tolist()).fillna("<NA>")
    ordered = "ordered" in attributes["class"]
    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, levels, ordered)


def _r_numbers(values: np.ndarray) -> np.ndarray:
    return np.ma.filled(values.astype(float), np.nan)


def _r_dates(days: np.ndarray, attributes: Attributes) -> pd.Series:
    whole = pa.array(np.floor(_r_numbers(days)), from_pandas=True).cast(pa.int32())
    return to_series(whole.cast(pa.date32()))


def _r_times(values: np.ndarray, attributes: Attributes) -> pd.Series:
    zone = str(attributes.get("tzone", [""])[0]) or "UTC"
    ticks = pa.array(np.rint(_r_numbers(values) * 1e6), from_pandas=True).cast(pa.int64())
    return ticks.cast(pa.timestamp("us", zone)).to_pandas()


def _r_long_integers(bits: np.ndarray, attributes: Attributes) -> pd.Series:
    """bit64 keeps them in the bytes of doubles, and the least one is NA."""
    whole = bits.astype(float).view(np.int64)
    return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))


def _r_column(name: str, values: np.ndarray | pd.Series | pd.Categorical) -> pd.Series:
    if isinstance(values, pd.Series | pd.Categorical):
        return pd.Series(values)
    # scale() gives a matrix of one column, which is as good as a vector.
    if isinstance(values, list | dict | pd.DataFrame) or values.shape[1:] not in ((), (1,)):
        raise SamefitError(
            f"Its column {name!r} is a list or a matrix. Make plain columns of it in R."
        )
    flat = np.ma.ravel(getattr(values, "values", values))
    native = flat.data.astype(flat.dtype.newbyteorder("="))
    return to_series(pa.array(native, mask=np.ma.getmaskarray(flat)))


def _r_data_frame(columns: Mapping[str, np.ndarray], attributes: Attributes) -> pd.DataFrame:
    if len(columns) < len(attributes["names"]):
        raise SamefitError("Two of its columns have the same name. Rename one in R.")
    frame = pd.DataFrame({str(name): _r_column(str(name), columns[name]) for name in columns})
    labels = attributes["row.names"]
    if np.ma.is_masked(labels):  # R's short form of 1 to n
        return frame
    return frame.set_axis(row_names(Column.of_text(list(map(str, labels)))))


def _r_objects(file: Path, options: Options) -> pd.DataFrame:
    import rdata

    constructors = {
        "data.frame": _r_data_frame,
        "factor": _r_factor,
        "Date": _r_dates,
        "POSIXct": _r_times,
        "integer64": _r_long_integers,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of each class that it reads as its parent
        parsed = rdata.parser.parse_file(file)
        saved = rdata.conversion.convert(parsed, constructors, default_encoding=options.encoding)
    objects = saved if isinstance(saved, dict) else {file.stem: saved}
    frames = {str(name): item for name, item in objects.items() if isinstance(item, pd.DataFrame)}
    if not frames:
        raise SamefitError("It holds no data frame. In R, save as.data.frame() of the object.")
    if len(frames) > 1 and options.sheet is None:
        raise SamefitError(
            f"It holds the data frames {listing(frames)}. Choose with {spelled('sheet', min(frames))}."
        )
    return frames[chosen_sheet(list(frames), options.sheet or 1)]


class Format(NamedTuple):
    name: str
    starts: tuple[bytes, ...]
    suffixes: tuple[str, ...]  # of those that have no fixed first bytes
    library: str
    read: Callable[[Path, Options], pd.DataFrame]
    options: tuple[str, ...] = ("encoding",)


_FORMATS = [
    Format("Parquet", (b"PAR1\x15", b"PAR1\0"), (), "pyarrow", _parquet, ()),
    Format("SPSS", (b"$FL2", b"$FL3"), (), "pyreadstat", partial(_labelled, "read_sav")),
    Format("Stata", (b"<stata_dta>",), (".dta",), "pyreadstat", partial(_labelled, "read_dta")),
    Format("SAS", (), (".sas7bdat",), "pyreadstat", partial(_labelled, "read_sas7bdat")),
    Format("SAS", (b"HEADER RECORD*******",), (), "pyreadstat", partial(_labelled, "read_xport")),
    Format("R", (), (".rds", ".rda", ".rdata"), "rdata", _r_objects, ("encoding", "sheet")),
]


def format_of(file: Path, start: bytes) -> Format | None:
    suffix = file.suffix.lower()
    return next((f for f in _FORMATS if start.startswith(f.starts) or suffix in f.suffixes), None)


def read_stored(file: Path, kind: Format, options: Options) -> pd.DataFrame:
    if importlib.util.find_spec(kind.library) is None:
        raise SamefitError(f"{kind.name} files need another library: pip install {kind.library}")
    try:
        frame = kind.read(file, options).iloc[: options.n_max]
    except (SamefitError, MemoryError):
        raise
    except Exception as error:  # these libraries raise whatever a bad byte leads to
        raise SamefitError(
            f"It is a damaged {kind.name} file, or not one at all. Save it again. ({error!r})"
        ) from None
    position = row_name_position(list(frame.columns), options.row_names)
    if position is None:
        return frame
    labels = frame.iloc[:, position]
    text = Column.of_text(labels.astype(str).where(labels.notna(), "").tolist())
    others = [j for j in range(frame.shape[1]) if j != position]
    return frame.iloc[:, others].set_axis(row_names(text))
