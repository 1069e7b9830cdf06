"""The user's table, of whichever library, held so that later changes to it do not reach us."""

import copy
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import SamefitError, suggestion
from .columns import as_vector, from_narwhals
from .vector import Vector

# From pandas 3 on, a shallow copy is isolated from the original by copy-on-write.
_DEEP_COPY = int(pd.__version__.split(".")[0]) < 3


def is_dask(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


class Table:
    """Columns by name. `index` labels the rows; `numbered` says that it is just 0, 1, 2, ..."""

    def __init__(self, data: Any, argument: str = "data") -> None:
        self._convert: Callable[[Any, str], Vector] = as_vector
        self._data: Any
        self._rows: np.ndarray | None = None
        if isinstance(data, pd.DataFrame):
            self._data = data.copy(deep=_DEEP_COPY)
            keys, self.index = data.columns.tolist(), self._data.index
        elif isinstance(data, Mapping):
            self._data, self.index = _from_mapping(data)
            keys = list(data)
        else:
            self._data, self._convert = _from_foreign(data, argument), from_narwhals
            keys, self.index = self._data.columns, pd.RangeIndex(len(self._data))
        self.names = tuple(map(str, keys))
        self._keys = dict(zip(self.names, keys))
        self.length = len(self.index)

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> Vector:
        if name not in self._keys:
            raise SamefitError(f"There is no column {name!r}. {suggestion(name, self.names)}")
        if len(self._keys) < len(self.names) and self.names.count(name) > 1:
            raise SamefitError(f"More than one column is named {name!r}. Rename or drop one.")
        column = self._convert(self._data[self._keys[name]], name)
        return column if self._rows is None else column.take(self._rows)

    def take(self, rows: np.ndarray) -> "Table":
        part = copy.copy(self)
        part._rows = rows if self._rows is None else self._rows[rows]
        part.index, part.length = self.index[rows], len(rows)
        return part

    @property
    def numbered(self) -> bool:
        return bool(self.index.equals(pd.RangeIndex(self.length)))

    def row(self, position: int) -> str:
        """Words that point to a row, for a message."""
        if self.numbered:
            return f"row {position + 1} (index {position})"
        return f"row {self.index[position : position + 1].tolist()[0]!r}"


def check_alignment(index: Any, values: Any, name: str) -> None:
    """Rows are paired by position, which is surely a mistake if the labels say otherwise."""
    other = getattr(values, "index", None)
    if other is index or not (isinstance(other, pd.Index) and isinstance(index, pd.Index)):
        return
    if len(other) != len(index) or other.equals(index):
        return
    if other.nlevels == index.nlevels and other.isin(index).all() and index.isin(other).all():
        raise SamefitError(
            f"{name} has the same row labels as the other data, in another order. Align them "
            "with .reindex(...), or pass arrays (.to_numpy()) to pair the rows by position."
        )


def _from_mapping(data: Mapping[Any, Any]) -> tuple[dict[Any, Any], pd.Index]:
    """Columns of one length. A single value stands for a whole column, as in R's `data.frame`."""
    columns = {key: copy.copy(values) for key, values in data.items()}
    single = [key for key, v in columns.items() if isinstance(v, str) or not hasattr(v, "__len__")]
    lengths = {key: len(values) for key, values in columns.items() if key not in single}
    length = max(lengths.values(), default=int(bool(single)))
    for key, count in lengths.items():
        if count != length:
            raise SamefitError(f"Column {key!r} has {count} values, but another has {length}.")
    series = {key: values for key, values in columns.items() if isinstance(values, pd.Series)}
    index = next((values.index for values in series.values()), pd.RangeIndex(length))
    for key, values in series.items():
        check_alignment(index, values, f"Column {key!r}")
    return columns | {key: [columns[key]] * length for key in single}, index


def _from_foreign(data: Any, argument: str) -> Any:
    if is_dask(data):
        raise SamefitError(
            f"This needs {argument} in memory. Pass {argument}.compute() if it fits."
        )
    import narwhals as nw

    try:
        return nw.from_native(data, eager_only=True).clone()
    except nw.exceptions.DuplicateError as error:
        raise SamefitError(f"Column names are repeated. Rename or drop one. {error}") from None
    except TypeError:
        hint = " Read a file with samefit.read(path)." if isinstance(data, str) else ""
        hint = " Call .collect() on it first." if hasattr(data, "collect") else hint
        raise SamefitError(
            f"{argument} must be a pandas, polars or pyarrow table or a dict of columns, "
            f"not {type(data).__name__}.{hint}"
        ) from None
