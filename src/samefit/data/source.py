"""The columns of the user's table, held so that no later change to it passes unnoticed.

A short table is copied. A long one shares its memory with the user's, and each column that is read
gets a checksum.
"""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from ..errors import SamefitError
from ..linalg.threads import by_chunk
from .columns import as_vector, as_vector_or_matrix, from_narwhals, own_copy
from .vector import Vector

if TYPE_CHECKING:
    import narwhals as nw

P = ParamSpec("P")
T = TypeVar("T")
Data: TypeAlias = "pd.DataFrame | nw.DataFrame[pa.Table] | list[object]"

_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_MOST_CELLS_COPIED = 100_000
_HEAD_ROWS = 100
_FLOAT = np.dtype(float)
# Within a call that `checks_data_once`: the sources that it has checked.
_checked: ContextVar["set[Source] | None"] = ContextVar("checked", default=None)


def checks_data_once(function: Callable[P, T]) -> Callable[P, T]:
    """Saves time in a function that reads the rows often: they cannot change while it runs."""

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        if _checked.get() is not None:
            return function(*arguments, **options)
        token = _checked.set(set())
        try:
            return function(*arguments, **options)
        finally:
            _checked.reset(token)

    return call


class Source:
    """`data` is a pandas or narwhals frame, or a list of columns that are already our own."""

    def __init__(self, data: Data, names: tuple[str, ...], length: int) -> None:
        self._names = names
        self._is_short = length <= _HEAD_ROWS or length * len(names) <= _MOST_CELLS_COPIED
        self._columns: dict[int, Vector] = {}
        self._checksums: dict[int, int] = {}
        self._finite: set[int] = set()  # the ids of arrays in `_columns`
        self._head = None
        if isinstance(data, list):
            self._data: Data = data
        elif self._is_short or (isinstance(data, pd.DataFrame) and not _COPY_ON_WRITE):
            self._data = _copy_of_rows(data, length)
        else:
            # While this view lives, pandas and polars copy a column before they write to it.
            self._data = data.copy(deep=False) if isinstance(data, pd.DataFrame) else data.clone()
            self._head = _copy_of_rows(data, _HEAD_ROWS)

    def __getstate__(self) -> dict[str, object]:
        if self._checksums:
            self.check_unchanged()
        return vars(self) | {"_columns": {}, "_checksums": {}, "_finite": set(), "_head": None}

    def column(self, position: int) -> Vector:
        if position not in self._columns:
            column = _column_of(self._data, position, self._names[position])
            if self._checksums:
                self._check_head(position, column)
            values = column.data.view()
            values.flags.writeable = False
            self._columns[position] = column._replace(data=values)
        return self._columns[position]

    def check_unchanged(self) -> None:
        """Compare each column read so far with its checksum, or take its first."""
        if self._is_short:
            return
        positions = [*self._columns]
        checked = _checked.get()
        if checked is not None and self in checked:
            positions = [position for position in positions if position not in self._checksums]
        arrays = [self._columns[position].data for position in positions]
        for position, array, (checksum, finite) in zip(positions, arrays, _scan(arrays)):
            if self._checksums.setdefault(position, checksum) != checksum:
                raise self._changed(position)
            if finite:
                self._finite.add(id(array))
        if checked is not None:
            checked.add(self)

    def is_known_finite(self, array: np.ndarray) -> bool:
        """Whether this is a column in which taking the checksum found no NaN and no Inf."""
        return id(array) in self._finite

    def _check_head(self, position: int, column: Vector) -> None:
        """A column that the fit did not read has no checksum, but its first rows were copied."""
        if self._head is None:
            return
        before = _column_of(self._head, position, self._names[position])
        now = column.take(slice(_HEAD_ROWS))
        if before.coded != now.coded:
            return  # a column of objects, whose first rows do not show its type
        if not np.array_equal(now.recoded(before.labels).data, before.data, equal_nan=True):
            raise self._changed(position)

    def _changed(self, position: int) -> SamefitError:
        return SamefitError(
            f"The data has changed since the fit: column {self._names[position]!r} was written "
            "to in place. Fit again, or fit a copy of the data if you mean to change it."
        )


def _column_of(data: Data, position: int, name: str) -> Vector:
    if isinstance(data, list):
        held = data[position]
        return held if isinstance(held, Vector) else as_vector_or_matrix(held, name)
    if not isinstance(data, pd.DataFrame):
        return from_narwhals(data.get_column(name), name)
    by_name = data.columns.is_unique and name in data.columns  # which is twice as quick
    return as_vector(data[name] if by_name else data.iloc[:, position], name)


def _copy_of_rows(data: "pd.DataFrame | nw.DataFrame[pa.Table]", count: int) -> Data:
    """The first rows, in memory of their own."""
    if isinstance(data, pd.DataFrame):
        head = data if count == len(data) else data.head(count)
        dtypes = data.dtypes.tolist()
        is_long = head.size > _MOST_CELLS_COPIED
        if not is_long and all(dtype == _FLOAT for dtype in dtypes):  # no column needs a Series
            return list(np.array(head.to_numpy().T, order="C"))
        # pandas' own copy shares Arrow's memory, and takes three times a long table's to make.
        if is_long or any(isinstance(dtype, pd.ArrowDtype) for dtype in dtypes):
            return [own_copy(series) for _, series in head.items()]
        return head.copy()
    if not data.implementation.is_pyarrow():
        return data[np.arange(count)]
    return [
        pa.chunked_array([pa.concat_arrays([chunk]) for chunk in column.chunks], column.type)
        for column in data.to_native().slice(0, count).columns
    ]


@np.errstate(all="ignore")
def _scan(arrays: Sequence[np.ndarray]) -> list[tuple[int, bool]]:
    """Each array's checksum, and whether it is surely finite: NaN and Inf survive a sum."""

    def of_part(part: np.ndarray) -> tuple[int, bool]:
        part = np.ascontiguousarray(part)
        return xxh3_64_intdigest(part.data), part.dtype == float and math.isfinite(part.sum())

    # Rows are the outer loop, for the sake of a table that is stored row by row.
    length = arrays[0].shape[-1] if arrays else 0
    chunks = by_chunk(lambda rows: [of_part(own[..., rows]) for own in arrays], length, len(arrays))
    return [(hash(parts), all(finite for _, finite in parts)) for parts in zip(*chunks)]
