"""Columns to correlate, as numbers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.columns import as_vector
from ..data.table import Table, check_alignment, is_dask
from ..data.vector import Vector, first_non_number
from ..errors import SamefitError, choose
from ..recipes.script import Code, Script

METHODS = ["pearson", "kendall", "spearman"]
COMPLETE_ROWS = ("complete.obs", "na.or.complete")
_USES = ["everything", "all.obs", *COMPLETE_ROWS, "pairwise.complete.obs"]


class Columns(NamedTuple):
    """`values[j]` is column j, with NaN for NA. `rows` labels the rows, where the data does."""

    names: tuple[str, ...]
    values: np.ndarray
    rows: pd.Index | None = None

    @property
    def length(self) -> int:
        return self.values.shape[1]

    @property
    def names_in_r(self) -> tuple[str, ...]:
        if len(set(self.names)) == len(self.names) and all(self.names):
            return self.names
        return _numbered_names(len(self.names))

    def table_in_r(self, script: Script) -> str:
        """The name of a data frame that has these columns, and perhaps others."""
        vectors = {name: Vector("double", own) for name, own in zip(self.names_in_r, self.values)}
        return script.data(vectors, self.rows)

    def in_r(self, script: Script) -> Code:
        """R code for a data frame of just these columns."""
        data = self.table_in_r(script)
        stand_ins = {name: stand_in for stand_in, name in script.renamed.items()}
        names = [stand_ins.get(name, name) for name in self.names_in_r]
        return Code(f"{data}[{script.code(names)}]")


def _numbered_names(count: int) -> tuple[str, ...]:
    return tuple(f"V{j + 1}" for j in range(count))


def choose_use(use: object) -> str:
    return choose("use", use.replace("_", ".") if isinstance(use, str) else use, _USES)


def is_table(data: object) -> bool:
    return isinstance(data, Mapping) or is_dask(data) or len(getattr(data, "shape", ())) == 2


def numbers(vector: Vector, name: str) -> np.ndarray:
    if vector.coded:
        odd = first_non_number(vector.labels)
        example = "" if odd is None else f", as it holds {odd!r}"
        raise SamefitError(
            f"{name!r} is not numbers{example}. Leave the column out, or correct it."
        )
    return vector.single_column().data


def columns_of(data: object, name: str, copy: bool = True) -> Columns:
    """A table, or one column. Without `copy`, the values may share memory with the data."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = pd.DataFrame(data, columns=_numbered_names(data.shape[1]), copy=False)
    if isinstance(data, pd.DataFrame) and _is_plain_numbers(data):
        names = tuple(map(str, data.columns.tolist()))
        columns = Columns(names, data.to_numpy(float, copy=copy).T, data.index)
    elif is_table(data):
        columns = table_columns(Table(data, name))
    else:
        name = str(getattr(data, "name", None) or name)
        values = np.array([numbers(as_vector(data, name), name)], dtype=float)
        columns = Columns((name,), values, data.index if isinstance(data, pd.Series) else None)
    if not columns.names:
        raise SamefitError(f"{name} has no columns.")
    return columns


def _is_plain_numbers(frame: pd.DataFrame) -> bool:
    return all(isinstance(own, np.dtype) and own.kind in "fiub" for own in frame.dtypes.tolist())


def table_columns(table: Table) -> Columns:
    values = np.empty((len(table.names), table.length))
    for j, name in enumerate(table.names):
        values[j] = numbers(table.column(j), name)
    return Columns(table.names, values, table.index)


def side_by_side(x: object, y: object) -> tuple[Columns, int]:
    """The columns of x and then those of y, and how many are x's."""
    first = columns_of(x, "x", copy=False)
    second = columns_of(y, "y", copy=False)
    if first.length != second.length:
        raise SamefitError(
            f"x has {first.length} values and y has {second.length}. They must pair up."
        )
    check_alignment(first.rows, y, "y")
    values = np.concatenate([first.values, second.values])
    rows = second.rows if first.rows is None else first.rows
    return Columns(first.names + second.names, values, rows), len(first.names)


def _has_gaps(columns: Columns, method: str) -> bool:
    """Whether any value is missing. Only ranks can be taken of an infinite one."""
    if np.isfinite(columns.values).all():
        return False
    if method == "pearson" and (infinite := np.argwhere(np.isinf(columns.values))).size:
        column, row = infinite[0].tolist()
        label = row if columns.rows is None else columns.rows[[row]].tolist()[0]
        raise SamefitError(
            f"{columns.names[column]!r} is infinite in row {label!r}. Correct it, or make it NaN."
        )
    return bool(np.isnan(columns.values).any())


def rows_to_use(columns: Columns, use: str, method: str) -> tuple[np.ndarray, bool]:
    """The values that `use` keeps, and whether some are still missing."""
    if not _has_gaps(columns, method):
        return columns.values, False
    if use == "all.obs":
        name = columns.names[np.isnan(columns.values).any(axis=1).argmax()]
        raise SamefitError(f'{name!r} has missing values. Pass use="complete.obs" or "pairwise".')
    if use in COMPLETE_ROWS:
        return columns.values.compress(~np.isnan(columns.values).any(axis=0), axis=1), False
    return columns.values, True
