"""Columns to correlate, as numbers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.columns import as_vector
from ..data.table import Table, is_dask
from ..data.vector import Vector, first_non_number
from ..errors import SamefitError, choose

METHODS = ["pearson", "kendall", "spearman"]
_USES = ["everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs"]


class Columns(NamedTuple):
    """Our own copy: a line for each column, with NaN for NA."""

    names: tuple[str, ...]
    values: np.ndarray


def choose_use(use: Any) -> str:
    return choose("use", use.replace("_", ".") if isinstance(use, str) else use, _USES)


def is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or is_dask(data) or len(getattr(data, "shape", ())) == 2


def numbers(vector: Vector, name: str) -> np.ndarray:
    if vector.coded:
        odd = first_non_number(vector.labels)
        raise SamefitError(
            f"{name!r} is not numbers{'' if odd is None else f', as it holds {odd!r}'}. "
            "Leave the column out, or correct it."
        )
    return vector.single_column().data


def columns_of(data: Any, name: str = "x") -> Columns:
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = pd.DataFrame(data, copy=False).rename(columns=lambda j: f"V{j + 1}")
    if not is_table(data):
        name = str(getattr(data, "name", None) or name)
        return Columns((name,), np.array([numbers(as_vector(data, name), name)], dtype=float))
    columns = table_columns(Table(data, name))
    if not columns.names:
        raise SamefitError(f"{name} has no columns.")
    return columns


def table_columns(table: Table) -> Columns:
    values = np.empty((len(table.names), table.length))
    for j, name in enumerate(table.names):
        values[j] = numbers(table.column(j), name)
    return Columns(table.names, values)


def has_gaps(columns: Columns, method: str) -> bool:
    """Whether any value is missing. Only ranks can be taken of an infinite one."""
    if np.isfinite(columns.values).all():
        return False
    if method == "pearson" and (infinite := np.argwhere(np.isinf(columns.values))).size:
        column, row = infinite[0]
        raise SamefitError(
            f"{columns.names[column]!r} is infinite in row {row + 1}. Correct it, or make it NaN."
        )
    return bool(np.isnan(columns.values).any())


def rows_to_use(columns: Columns, use: str, method: str) -> tuple[np.ndarray, bool]:
    """The values that `use` keeps, and whether some are still missing."""
    if not has_gaps(columns, method):
        return columns.values, False
    if use == "all.obs":
        name = columns.names[np.isnan(columns.values).any(axis=1).argmax()]
        raise SamefitError(f'{name!r} has missing values. Pass use="complete.obs" or "pairwise".')
    if use in ("complete.obs", "na.or.complete"):
        return columns.values.compress(~np.isnan(columns.values).any(axis=0), axis=1), False
    return columns.values, True
