"""The arguments of `fit` after the formula and the data."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import as_vector
from ..data.partitions import Partitions
from ..data.table import Table, check_alignment
from ..data.vector import Vector
from ..errors import SamefitError, choose, probability

WEIGHTS, OFFSET, SUBSET = "weights=", "offset=", "subset="


@dataclass(frozen=True)
class Settings:
    weights: str | Vector | None = None
    subset: str | Vector | None = None
    offset: str | Vector | None = None
    na_action: str = "omit"
    contrasts: Mapping[str, Any] = field(default_factory=dict)
    env: Mapping[str, Any] = field(default_factory=dict)
    tol: float = 1e-7


def per_row_argument(value: Any, name: str, table: Table) -> str | Vector | None:
    if value is None or isinstance(value, str):
        return value
    if name == "subset" and isinstance(value, pd.Index) and value.dtype != bool:
        for label in value[~value.isin(table.index)].tolist():
            raise SamefitError(f"{SUBSET} names a row that is not in the data: {label!r}.")
        return Vector("integer", table.index.get_indexer_for(value) + 1)
    check_alignment(table.index, value, name)
    vector = as_vector(value, name)
    if name == "subset" and vector.kind in ("integer", "double"):
        raise SamefitError(
            f"Numbers in {SUBSET} could count from 0 or from 1. Pass booleans, labels as a "
            'pandas Index, or R\'s row numbers in a string: "c(1, 5)", "-3".'
        )
    return vector._replace(data=vector.data.copy())


def check_length(label: str, value: Vector, table: Table) -> None:
    if value.length != table.length:
        raise SamefitError(
            f"{label} has {value.length} values, but the data has {table.length} rows."
        )


def checked_settings(data: Table | Partitions, given: dict[str, Any]) -> dict[str, Any]:
    """Arguments of `fit`, checked, and copied so that later changes to them do not reach us."""
    checked = {}
    for key, value in given.items():
        if key in ("contrasts", "env"):
            if value is not None and not isinstance(value, Mapping):
                raise SamefitError(f"{key} must be a dict, not {type(value).__name__}.")
            value = {name: _snapshot(item) for name, item in (value or {}).items()}
        elif key == "na_action":
            value = choose(key, str(value).removeprefix("na."), ["omit", "exclude", "fail"])
        elif key == "tol":
            value = (
                0.0 if isinstance(value, int | float) and value == 0 else probability(key, value)
            )
        elif isinstance(data, Table):
            value = per_row_argument(value, key, data)
        elif not isinstance(value, str | None):
            raise SamefitError(
                f"With a Dask frame, {key} must be a column or an expression, as a string."
            )
        checked[key] = value
    return checked


def _snapshot(item: Any) -> Any:
    return (
        copy.deepcopy(item)
        if isinstance(item, np.ndarray | list | pd.Series | pd.DataFrame)
        else item
    )
