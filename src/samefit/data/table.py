"""The user's table, of whichever library, held so that later changes to it do not reach us."""

import copy
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import SamefitError, suggestion
from .columns import as_vector, from_narwhals
from .vector import Vector

_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3


def is_dask(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


class Table:
    """Columns by name. `index` labels the rows; `numbered` says that it is just 0, 1, 2, ..."""

    def __init__(self, data: Any, argument: str = "data") -> None:
        self._data: Any
        self._rows: np.ndarray | None = None
        self._sharer = None
        if isinstance(data, pd.DataFrame):
            names, self.index = _as_list(data.columns), data.index.view()
            # This private method is 30 times quicker than making a Series of each column.
            self._data = [data._get_column_array(j) for j in range(len(names))]
            if _COPY_ON_WRITE and len(data) > 2000:
                self._sharer = data.copy(deep=False)  # while it lives, pandas copies before writing
            else:
                self._data = [column.copy() for column in self._data]
        elif isinstance(data, Mapping):
            columns, self.index = _from_mapping(data)
            names, self._data = list(columns), list(columns.values())
        else:
            self._data = _from_foreign(data, argument)
            names, self.index = self._data.columns, pd.RangeIndex(len(self._data))
        self.names = tuple(map(str, names))
        self._keys = dict(zip(self.names, range(len(names))))
        self.length = len(self.index)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sharer": None}

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> Vector:
        if name not in self._keys:
            raise SamefitError(f"There is no column {name!r}. {suggestion(name, self.names)}")
        if len(self._keys) < len(self.names) and self.names.count(name) > 1:
            raise SamefitError(f"More than one column is named {name!r}. Rename or drop one.")
        return self.column(self._keys[name])

    def column(self, position: int) -> Vector:
        name, data = self.names[position], self._data
        if isinstance(data, list):
            column = as_vector(data[position], name)
        else:
            column = from_narwhals(data.get_column(name), name)
        return column if self._rows is None else column.take(self._rows)

    def take(self, rows: np.ndarray) -> "Table":
        part = Table.__new__(Table)
        vars(part).update(vars(self))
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


def _as_list(names: pd.Index) -> list[Any]:
    if getattr(names.dtype, "storage", None) == "pyarrow":  # five times quicker than tolist
        listed = names.array.__arrow_array__().to_pylist()
        if None not in listed:  # pandas has its own word for a missing name
            return listed
    return names.tolist()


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
    columns = {
        key: list(values) if isinstance(values, Iterator) else copy.copy(values)
        for key, values in data.items()
    }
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
