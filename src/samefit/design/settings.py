"""The arguments of `fit` after the formula and the data."""

import copy
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import as_vector, is_column, is_frame, own_copy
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
    contrasts: Mapping[str, object] = field(default_factory=dict)
    env: Mapping[str, object] = field(default_factory=dict)
    tol: float = 1e-7
    drop: tuple[Hashable, ...] = ()  # the labels of rows to leave out
    has_data: bool = True  # or else the variables are the caller's own

    def updated(self, data: Table | Partitions, given: Mapping[str, object]) -> "Settings":
        """With these arguments of `update`. Rows to drop add to the earlier ones; None clears."""
        checked = checked_settings(data, given)
        if given.get("drop") is not None:
            checked["drop"] = tuple(dict.fromkeys(self.drop + checked["drop"]))
        return replace(self, **checked)


def per_row_argument(value: object, name: str, table: Table) -> str | Vector | None:
    if value is None or isinstance(value, str):
        return value
    if name == "subset" and isinstance(value, pd.Index) and value.dtype != bool:
        _check_labels(SUBSET, value.tolist(), table)
        return Vector("integer", table.index.get_indexer_for(value) + 1)
    check_alignment(table.index, value, name)
    vector = as_vector(value, name)
    if name == "subset" and vector.kind in ("integer", "double"):
        raise SamefitError(
            f"Numbers in {SUBSET} could count from 0 or from 1. Pass booleans, labels as a "
            'pandas Index, or R\'s row numbers in a string: "c(1, 5)".'
        )
    return vector._replace(data=vector.data.copy())


def _labels_to_drop(value: object, data: Table | Partitions) -> tuple[Hashable, ...]:
    if value is None:
        return ()
    if not isinstance(data, Table):
        raise SamefitError("With a Dask frame, leave rows out with a condition in subset=.")
    is_one_label = isinstance(value, str) or (isinstance(value, tuple) and data.index.nlevels > 1)
    listed = list(value) if isinstance(value, Iterable) and not is_one_label else [value]
    labels = [label.item() if isinstance(label, np.number | np.bool) else label for label in listed]
    if not all(isinstance(label, Hashable) and not isinstance(label, bool) for label in labels):
        raise SamefitError("drop= takes the labels of rows. Pass a condition as subset=.")
    _check_labels("drop=", labels, data)
    return tuple(labels)


def _check_labels(argument: str, labels: list[Hashable], table: Table) -> None:
    # Not `in`, which would also accept the start of a date or of a label with several levels.
    known = pd.Index(labels, dtype=object, tupleize_cols=False).isin(table.index.to_flat_index())
    if not known.all():
        raise SamefitError(
            f"{argument} names a row that is not in the data: {labels[known.argmin()]!r}. "
            "Rows go by the labels of the table's index."
        )


def check_length(label: str, value: Vector, table: Table) -> None:
    if value.length != table.length:
        raise SamefitError(
            f"{label} has {value.length} values, but the data has {table.length} rows."
        )


def checked_settings(data: Table | Partitions, given: Mapping[str, object]) -> dict[str, Any]:
    """Arguments of `fit`, checked, and copied so that later changes to them do not reach us."""
    checked: dict[str, object] = {}
    for key, value in given.items():
        if key in ("contrasts", "env"):
            if value is not None and not isinstance(value, Mapping):
                raise SamefitError(f"{key} must be a dict, not {type(value).__name__}.")
            kept = kept_value if key == "env" else snapshot
            value = {name: kept(item) for name, item in (value or {}).items()}
        elif key == "na_action":
            value = choose(key, str(value).removeprefix("na."), ["omit", "exclude", "fail"])
        elif key == "tol":
            is_zero = isinstance(value, int | float) and value == 0
            value = 0.0 if is_zero else probability(key, value)
        elif key == "drop":
            value = _labels_to_drop(value, data)
        elif isinstance(data, Table):
            value = per_row_argument(value, key, data)
        elif not isinstance(value, str | None):
            raise SamefitError(
                f"With a Dask frame, {key} must be a column or an expression, as a string."
            )
        checked[key] = value
    return checked


def kept_value(item: object) -> object:
    """A value of `env`, safe from later changes. Of a table, only what is read gets copied."""
    return Table(item) if is_frame(item) else snapshot(item)


def snapshot(item: object) -> object:
    """A copy of data. Functions, contrasts and models are kept as they are."""
    if isinstance(item, Mapping):
        return {key: snapshot(value) for key, value in item.items()}
    if isinstance(item, list):
        return copy.deepcopy(item) if item and isinstance(item[0], list) else item.copy()
    is_data = isinstance(item, np.ndarray) or is_column(item) or is_frame(item)
    return own_copy(item) if is_data else item
