"""One column of any library and dtype, as an R vector."""

import copy
import sys
from collections.abc import Iterator, Sized
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import SamefitError
from .collation import collated
from .vector import LARGEST_EXACT, SECONDS_PER_DAY, ColumnUnit, Vector, coded, integers, matrix

if TYPE_CHECKING:
    import narwhals as nw

_PLAIN = {"f": "double", "i": "integer", "u": "integer", "b": "logical"}
_SECOND = np.timedelta64(1, "s")


def as_vector(values: object, name: str) -> Vector:
    """A Series, an array or a list. The result may share memory with `values`."""
    if type(values) is np.ndarray:
        return _from_array(values, name)
    if isinstance(values, pd.Series):
        plain = isinstance(values.dtype, np.dtype)
        return _from_array(values.to_numpy(), name) if plain else _from_extension(values, name)
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return as_vector(pd.Series(values, copy=False), name)
    if isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    if is_foreign(values):
        import narwhals as nw

        return from_narwhals(nw.from_native(values, series_only=True), name)  # type: ignore[call-overload]
    if isinstance(values, np.ma.MaskedArray):
        return _from_array(np.array(values.tolist(), dtype=object), name)
    if isinstance(values, np.ndarray):
        return _from_array(np.asarray(values), name)
    if isinstance(values, list | tuple | range):
        series = pd.Series(values)
        if series.dtype == float and (series.abs() >= LARGEST_EXACT).any():
            series = pd.Series(values, dtype=object)  # or pandas rounds long IDs beside a None
        return as_vector(series, name)
    if hasattr(values, "__dask_graph__"):
        raise SamefitError(f"This needs {name} in memory. Call .compute() on it if it fits.")
    if hasattr(values, "to_pandas"):
        return as_vector(values.to_pandas(), name)
    raise SamefitError(
        f"{name!r} must be a list, an array or a Series, not {type(values).__name__}."
    )


def as_vector_or_matrix(values: object, name: str) -> Vector:
    """As `as_vector`, but a DataFrame or an array with two axes is a matrix."""
    if not isinstance(values, pd.DataFrame | np.ndarray) or values.ndim != 2:
        return as_vector(values, name)
    try:
        numbers = pd.DataFrame(values, copy=False).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise SamefitError(f"{name!r} has several columns, so they must all be numbers.") from None
    if not numbers.shape[1]:
        raise SamefitError(f"{name!r} has no columns.")
    names = list(map(str, values.columns)) if isinstance(values, pd.DataFrame) else None
    is_logical = all(dtype.kind == "b" for dtype in pd.DataFrame(values, copy=False).dtypes)
    return matrix(numbers.T, names, "logical" if is_logical else "double")


def own_copy(values: object) -> object:
    """A copy of a column, a matrix or a table that no change to the original can reach."""
    if isinstance(values, Iterator):
        return list(values)
    if isinstance(values, pd.Series) and isinstance(values.dtype, pd.ArrowDtype):
        copied = values.array.take(np.arange(len(values)))  # `copy` would share Arrow's memory
        return pd.Series(copied, values.index)
    if isinstance(values, pd.Series | pd.DataFrame | np.ndarray):
        return values.copy()
    if type(values).__module__.startswith("polars") and (is_frame(values) or is_foreign(values)):
        return values[np.arange(len(values))]  # type: ignore[index,arg-type]
    if type(values).__module__.startswith("pyarrow"):
        return copy.deepcopy(values)
    return copy.copy(values)


def is_column(values: object) -> TypeGuard[Sized]:
    if isinstance(values, np.ndarray):
        return values.ndim == 1
    pandas = pd.Series | pd.Index | pd.api.extensions.ExtensionArray
    return isinstance(values, list | tuple | range | pandas | pa.Array) or is_foreign(values)


def is_frame(values: object) -> TypeGuard[Sized]:
    """Whether this is a table in memory."""
    polars = getattr(sys.modules.get("polars"), "DataFrame", ())
    return isinstance(values, (pd.DataFrame, pa.Table, polars))


def is_foreign(values: object) -> bool:
    """Whether this is a polars or Arrow column. Asks without importing polars."""
    return isinstance(values, (pa.ChunkedArray, getattr(sys.modules.get("polars"), "Series", ())))


def _from_array(array: np.ndarray, name: str) -> Vector:
    if array.ndim != 1:
        raise SamefitError(f"{name!r} must be one column, but its shape is {array.shape}.")
    kind = array.dtype.kind
    if kind in _PLAIN:
        return Vector(_PLAIN[kind], array)
    if kind == "M" and np.datetime_data(array.dtype)[0] in ("Y", "M", "W", "D"):
        days = array.astype("datetime64[D]") - np.datetime64(0, "D")
        return Vector("date", days / np.timedelta64(1, "D"))
    if kind == "M":
        return Vector("time", _seconds(array - np.datetime64(0, "s")))
    if kind == "m" and np.datetime_data(array.dtype)[0] in ("Y", "M"):
        raise _unusable(name, "months or years, which have no fixed length")
    if kind == "m":
        return Vector("double", _seconds(array), unit=ColumnUnit(1))
    return _from_objects(array.astype(object, copy=False), name)


def _seconds(spans: np.ndarray) -> np.ndarray:
    # Whole seconds first: nanoseconds since 1970 do not fit a float.
    whole = spans.astype("timedelta64[s]")
    return np.asarray(whole / _SECOND + (spans - whole) / _SECOND)


def _from_objects(array: np.ndarray, name: str) -> Vector:
    try:
        codes, distinct = pd.factorize(array)
    except TypeError:
        raise _unusable(name, "lists or other containers") from None
    holds = pd.api.types.infer_dtype(distinct)
    if holds == "string":
        return coded("text", codes, distinct)
    if holds == "integer":
        fits = all(abs(int(value)) < 2**63 for value in distinct)
        return integers((distinct.astype(np.int64) if fits else distinct)[codes], codes < 0)
    if holds in ("floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        kind = "logical" if holds == "boolean" else "double"
        return Vector(kind, np.append(distinct.astype(float), np.nan)[codes])
    if holds == "date":
        return _from_array(np.array([*distinct, None], dtype="datetime64[D]")[codes], name)
    if holds in ("datetime", "datetime64"):
        return as_vector(pd.Series(pd.to_datetime(array, utc=True)), name)
    if holds in ("timedelta", "timedelta64"):
        return as_vector(pd.Series(pd.to_timedelta(array)), name)
    if holds in ("complex", "bytes"):
        raise _unusable(name, f"{holds} values")
    return coded("text", codes, map(str, distinct))


def _from_extension(series: pd.Series, name: str) -> Vector:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if isinstance(dtype.categories, pd.IntervalIndex | pd.PeriodIndex):
            labels = list(map(str, dtype.categories))
        else:
            levels = as_vector(dtype.categories, name).as_text()
            labels = [levels.labels[code] for code in levels.data]
        return coded("ordered" if dtype.ordered else "factor", series.array.codes, labels)
    if isinstance(dtype, pd.ArrowDtype):
        return as_vector(pa.chunked_array(pa.array(series)), name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return as_vector(series.dt.tz_convert(None), name)._replace(zone=dtype.tz)
    if isinstance(dtype, pd.SparseDtype):
        return as_vector(series.sparse.to_dense(), name)
    if dtype.kind in "iu":
        whole = series.to_numpy(dtype.numpy_dtype, na_value=0)
        return integers(whole, series.isna().to_numpy())
    if dtype.kind in _PLAIN:
        plain = series.to_numpy(float, na_value=np.nan) if series.hasnans else series.to_numpy()
        return Vector(_PLAIN[dtype.kind], plain)
    if isinstance(dtype, pd.StringDtype):
        if dtype.storage == "python":
            return _from_objects(series.to_numpy(object), name)
        return _from_strings(series.array.__arrow_array__())
    if isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype):  # which have an order of their own
        return as_vector(series.astype("category"), name)
    return _from_objects(series.to_numpy(object), name)


def from_narwhals(series: "nw.Series[pa.ChunkedArray]", name: str) -> Vector:
    import narwhals as nw

    dtype = series.dtype
    if dtype.is_float():
        return Vector("double", series.to_numpy())
    if dtype.is_integer() and "128" in str(dtype):  # which numpy does not have
        return _from_objects(np.array(series.to_list(), dtype=object), name)
    if dtype.is_integer() and series.null_count():
        return integers(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype.is_integer():
        return Vector("integer", series.to_numpy())
    if dtype == nw.String:
        return _from_strings(series.to_arrow())
    if dtype == nw.Boolean and series.null_count():
        return Vector("logical", series.cast(nw.Float64).to_numpy())
    if dtype == nw.Date or getattr(series.to_native(), "type", None) == pa.date64():
        return _from_array(series.to_numpy().astype("datetime64[D]"), name)
    if isinstance(dtype, nw.Datetime):
        return _from_array(series.to_numpy(), name)._replace(zone=dtype.time_zone)
    if isinstance(dtype, nw.Enum):
        levels = coded("factor", np.empty(0, int), dtype.categories).labels
        text = _from_strings(series.cast(nw.String).to_arrow())
        return text.recoded(levels)._replace(kind="factor")
    if dtype == nw.Categorical and series.implementation.is_pyarrow():
        return _from_dictionary(series.to_native(), name)
    if dtype == nw.Categorical:
        return _sorted_factor(_from_strings(series.cast(nw.String).to_arrow()))
    if dtype.is_nested():
        raise _unusable(name, "lists or other containers")
    return _from_array(series.to_numpy(), name)


def _from_dictionary(column: pa.ChunkedArray, name: str) -> Vector:
    kind = column.type
    if pa.types.is_string_view(kind.value_type):  # which Arrow can neither decode nor convert
        chunks = [
            pa.DictionaryArray.from_arrays(
                chunk.indices,
                pa.array(chunk.dictionary.to_pylist(), pa.string()),
                ordered=kind.ordered,
            )
            for chunk in column.chunks
        ]
        column = pa.chunked_array(chunks, pa.dictionary(kind.index_type, pa.string(), kind.ordered))
    if kind.ordered:
        return as_vector(column.to_pandas(), name)
    return _sorted_factor(as_vector(column.cast(column.type.value_type), name))


def _sorted_factor(values: Vector) -> Vector:
    """For categories that are listed in order of appearance, which means nothing."""
    if values.coded:
        levels = collated(values.labels)
    else:
        levels = tuple(dict.fromkeys(values.labels_of(np.sort(values.factorized()[1]))))
    return values.as_text().recoded(levels)._replace(kind="factor")


def _from_strings(strings: pa.Array | pa.ChunkedArray) -> Vector:
    """Arrow text, whether it came from pandas, polars or Arrow itself."""
    if not len(strings):
        return Vector("text", np.empty(0, dtype=int))
    encoded = strings.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return coded("text", codes.to_numpy(), encoded.dictionary.to_pylist())


def _unusable(name: str, what: str) -> SamefitError:
    return SamefitError(f"{name!r} holds {what}. Convert it to numbers, text or dates.")


def to_pandas(vector: Vector) -> np.ndarray | pd.api.extensions.ExtensionArray | pd.Index:
    """A copy that pandas can hold as a column."""
    if vector.kind == "text":
        return vector.lookup(vector.labels, None)
    if vector.coded:
        return pd.Categorical.from_codes(
            vector.data, vector.labels, ordered=vector.kind == "ordered"
        )
    if vector.is_dated:
        times = pd.to_datetime(
            vector.data * (SECONDS_PER_DAY if vector.kind == "date" else 1), unit="s"
        )
        return times if vector.zone is None else times.tz_localize("UTC").tz_convert(vector.zone)
    if vector.kind == "logical" and not vector.missing().any():
        return vector.data.astype(bool)
    if vector.exact is not None:
        return pd.array(np.where(vector.missing(), None, vector.exact))  # type: ignore[call-overload]
    return vector.data.copy()
