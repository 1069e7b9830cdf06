"""Correlation and covariance matrices."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol, TypeAlias, overload

import numpy as np
import pandas as pd

from ..data.partitions import Partitions
from ..data.table import Table, is_dask
from ..display.names import labelled
from ..errors import SamefitError, choose, listing, warn
from . import inputs
from .association import Association, association
from .inputs import METHODS, Columns, choose_use, is_table, rows_to_use
from .moments import Moments, merge, moments

Column: TypeAlias = "pd.Series | Sequence[float]"


class Frame(Protocol):
    """A table of pandas, polars, Arrow or Dask."""

    @property
    def columns(self) -> object: ...


class Pairs(NamedTuple):
    """Every pair of columns, each over the rows that it shares. `unknown` marks those to be NA."""

    names: tuple[str, ...]
    found: Moments | Association
    unknown: np.ndarray

    def r(self) -> np.ndarray:
        undefined = np.isnan(self.found.r) & ~self.unknown
        if undefined.any():
            constant = undefined.diagonal() if undefined.diagonal().any() else undefined.any(axis=0)
            names = listing(self.names[j] for j in np.flatnonzero(constant))
            warn(f"Some correlations are NaN: there is no variation in {names} over the rows used.")
        return np.where(self.unknown, np.nan, self.found.r)


def pairs_of(data: object, use: str, method: str) -> Pairs:
    """`data` is `Columns`, or a table of any kind."""
    found: Moments | Association
    if is_dask(data):
        if method != "pearson":
            raise SamefitError("Ranks need the data in memory. Pass data.compute() if it fits.")
        partitions = Partitions(data)
        names = partitions.names
        found, rows = partitions.reduce(names, partial(_partition_moments, use), _merge_partitions)
    else:
        columns = data if isinstance(data, Columns) else inputs.columns_of(data, "x", copy=False)
        names = columns.names
        found, rows = _in_memory(columns, use, method)
    if not rows and use in ("all.obs", "complete.obs"):
        raise SamefitError('No row is complete. Leave out a column, or pass use="pairwise".')
    rows_needed = max(rows, 2) if use == "everything" else 2
    return Pairs(names, found, found.n < rows_needed)


def _in_memory(columns: Columns, use: str, method: str) -> tuple[Moments | Association, int]:
    values, gaps = rows_to_use(columns, use, method)
    if gaps and use == "everything":
        # The answers for columns with gaps are NA, so spare the work of pairing their rows.
        incomplete = np.isnan(values).any(axis=1)
        filled = Columns(columns.names, np.where(incomplete[:, None], 0, values))
        found, rows = _in_memory(filled, use, method)
        found.n[incomplete] = found.n[:, incomplete] = 0
        return found, rows
    if method == "pearson":
        return moments(values, gaps), values.shape[1]
    return association(values, gaps, method), values.shape[1]


def _partition_moments(use: str, table: Table) -> tuple[Moments, int]:
    values, gaps = rows_to_use(inputs.table_columns(table), use, "pearson")
    return moments(values, gaps), values.shape[1]


def _merge_partitions(parts: Sequence[tuple[Moments, int]]) -> tuple[Moments, int]:
    return merge([found for found, _ in parts]), sum(rows for _, rows in parts)


def _pairs_and_part(x: object, y: object, use: str, method: str) -> tuple[Pairs, slice, slice]:
    """All the pairs, and which of the columns make the rows and the columns of the answer."""
    if y is not None:
        both, count = inputs.side_by_side(x, y)
        return pairs_of(both, use, method), slice(count), slice(count, None)
    if not is_table(x):
        raise SamefitError("Give a table, or both x and y.")
    return pairs_of(x, use, method), slice(None), slice(None)


def _part(values: np.ndarray, names: tuple[str, ...], rows: slice, columns: slice) -> pd.DataFrame:
    return labelled(values[rows, columns], names[rows], names[columns])


@overload
def cor(x: object, y: None = None, use: str = ..., method: str = ...) -> pd.DataFrame: ...
@overload
def cor(x: Column, y: Column, use: str = ..., method: str = ...) -> float: ...
@overload
def cor(x: Frame | Mapping, y: object, use: str = ..., method: str = ...) -> pd.DataFrame: ...
@overload
def cor(x: object, y: object, use: str = ..., method: str = ...) -> pd.DataFrame | float: ...
def cor(
    x: object, y: object = None, use: str = "everything", method: str = "pearson"
) -> pd.DataFrame | float:
    """Correlations within a table, or between x and y: a number for two single columns.

    `use` is "everything", "all.obs", "complete.obs", "na.or.complete" or "pairwise.complete.obs".
    `method` is "pearson", "kendall" or "spearman".

    R: `cor(x, y)`

    >>> cars = dataset("mtcars")
    >>> round(cor(cars.mpg, cars.wt), 4)
    -0.8677
    """
    use = choose_use(use)
    pairs, rows, columns = _pairs_and_part(x, y, use, choose("method", method, METHODS))
    r = pairs.r()
    if not (is_table(x) or is_table(y)):
        return float(r[0, 1])
    # R gives a column 1 with itself even if it is constant or has gaps, but not pair by pair.
    if y is None and use != "pairwise.complete.obs" and pairs.found.n.max() != 1:
        nothing_known = use != "everything" and np.isnan(r).all()
        np.fill_diagonal(r, np.nan if nothing_known else 1)
    return _part(r, pairs.names, rows, columns)


@overload
def cov(x: object, y: None = None, use: str = ..., method: str = ...) -> pd.DataFrame: ...
@overload
def cov(x: Column, y: Column, use: str = ..., method: str = ...) -> float: ...
@overload
def cov(x: Frame | Mapping, y: object, use: str = ..., method: str = ...) -> pd.DataFrame: ...
@overload
def cov(x: object, y: object, use: str = ..., method: str = ...) -> pd.DataFrame | float: ...
def cov(
    x: object, y: object = None, use: str = "everything", method: str = "pearson"
) -> pd.DataFrame | float:
    """Covariances, with the arguments of `cor`.

    R: `cov(x, y)`

    >>> cov(dataset("women")).round(1).to_numpy().tolist()
    [[20.0, 69.0], [69.0, 240.2]]
    """
    method = choose("method", method, METHODS)
    pairs, rows, columns = _pairs_and_part(x, y, choose_use(use), method)
    found = pairs.found
    with np.errstate(all="ignore"):
        if isinstance(found, Moments):
            r = np.where(np.isnan(found.r), 0, found.r)  # a constant has a covariance, which is 0
            values = r * found.norm * found.norm.T / (found.n - 1)
        elif method == "kendall":
            values = 2 * found.product
        else:
            values = found.product / (found.n - 1)
    values[pairs.unknown] = np.nan
    if not (is_table(x) or is_table(y)):
        return float(values[0, 1])
    return _part(values, pairs.names, rows, columns)
