"""Correlation and covariance matrices."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.partitions import Partitions
from ..data.table import Table, check_alignment, is_dask
from ..display.names import labels
from ..errors import SamefitError, choose, listing, warn
from .inputs import METHODS, Columns, choose_use, columns_of, is_table, rows_to_use, table_columns
from .moments import Moments, merge, moments
from .ranks import Association, association


class Pairs(NamedTuple):
    """Every pair of columns, each over the rows that it shares. `unknown` marks those to be NA."""

    names: tuple[str, ...]
    found: Moments | Association
    unknown: np.ndarray
    source: Columns | None

    def r(self) -> np.ndarray:
        r = np.where(self.unknown, np.nan, self.found.r)
        if (undefined := np.isnan(r) & ~self.unknown).any():
            constant = undefined.diagonal() if undefined.diagonal().any() else undefined.any(axis=0)
            names = listing(name for name, own in zip(self.names, constant) if own)
            warn(f"Some correlations are NaN: there is no variation in {names} over the rows used.")
        return r


def _partition_moments(use: str, table: Table) -> tuple[Moments, int]:
    values, gaps = rows_to_use(table_columns(table), use, "pearson")
    return moments(values, gaps), values.shape[1]


def _merge_partitions(parts: Any) -> tuple[Moments, int]:
    return merge([found for found, _ in parts]), sum(rows for _, rows in parts)


def pairs_of(data: Any, use: str, method: str) -> Pairs:
    found: Moments | Association
    if is_dask(data):
        if method != "pearson":
            raise SamefitError("Ranks need the data in memory. Pass data.compute() if it fits.")
        names, source = (partitions := Partitions(data)).names, None
        found, rows = partitions.reduce(names, partial(_partition_moments, use), _merge_partitions)
    else:
        source = data if isinstance(data, Columns) else columns_of(data)
        names, (values, gaps) = source.names, rows_to_use(source, use, method)
        rows = values.shape[1]
        if gaps and use == "everything":  # these columns' answers are NA, so spare the work
            incomplete = np.isnan(values).any(axis=1)
            values, gaps = np.where(incomplete[:, None], 0, values), False
        found = moments(values, gaps) if method == "pearson" else association(values, gaps, method)
        if use == "everything" and values is not source.values:
            found.n[incomplete] = found.n[:, incomplete] = 0
    if not rows and use in ("all.obs", "complete.obs"):
        raise SamefitError('No row is complete. Leave out a column, or pass use="pairwise".')
    return Pairs(names, found, found.n < (max(rows, 2) if use == "everything" else 2), source)


def _of_both(x: Any, y: Any, use: Any, method: Any) -> tuple[Pairs, tuple[slice, slice]]:
    use, method = choose_use(use), choose("method", method, METHODS)
    if y is None:
        if not is_table(x):
            raise SamefitError("Give a table, or both x and y.")
        return pairs_of(x, use, method), (slice(None), slice(None))
    first, second = columns_of(x, "x"), columns_of(y, "y")
    if first.values.shape[1] != second.values.shape[1]:
        raise SamefitError(
            f"x has {first.values.shape[1]} rows and y has {second.values.shape[1]}. They must pair up."
        )
    check_alignment(getattr(x, "index", None), y, "y")
    both = Columns(first.names + second.names, np.vstack([first.values, second.values]))
    return pairs_of(both, use, method), (slice(len(first.names)), slice(len(first.names), None))


def _labelled(values: np.ndarray, pairs: Pairs, part: tuple[slice, slice], x: Any, y: Any) -> Any:
    if not (is_table(x) or is_table(y)):
        return float(values[part][0, 0])
    return pd.DataFrame(
        values[part], labels(pairs.names[part[0]]), labels(pairs.names[part[1]]), copy=False
    )


def cor(x: Any, y: Any = None, use: str = "everything", method: str = "pearson") -> Any:
    """Correlations within a table, or between x and y: a number for two single columns.

    `use` is "everything", "all.obs", "complete.obs", "na.or.complete" or "pairwise.complete.obs".
    """
    pairs, part = _of_both(x, y, use, method)
    r = pairs.r()
    if y is None and choose_use(use) != "pairwise.complete.obs" and pairs.found.n.max() != 1:
        np.fill_diagonal(
            r, np.where(np.isnan(r).all() and choose_use(use) != "everything", np.nan, 1)
        )
    return _labelled(r, pairs, part, x, y)


def cov(x: Any, y: Any = None, use: str = "everything", method: str = "pearson") -> Any:
    """Covariances, with the arguments of `cor`."""
    pairs, part = _of_both(x, y, use, method)
    found = pairs.found
    with np.errstate(all="ignore"):
        if isinstance(found, Moments):
            values = np.nan_to_num(found.r) * found.length * found.length.T / (found.n - 1)
        else:
            values = (
                2 * found.product if "kendall".startswith(method) else found.product / (found.n - 1)
            )
    return _labelled(np.where(pairs.unknown, np.nan, values), pairs, part, x, y)
