"""The arguments of `fit` after the formula and the data."""

import copy
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..data.columns import as_vector, is_column, is_frame, own_copy
from ..data.partitions import Partitions
from ..data.table import Table, check_alignment
from ..data.vector import Vector
from ..errors import SamefitError, choose, probability

# Their labels, in a frame's values and in messages.
WEIGHTS = "weights="
OFFSET = "offset="
SUBSET = "subset="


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
        """With these arguments, checked, and copied so that later changes do not reach them."""
        checked = {name: self._checked(name, value, data) for name, value in given.items()}
        return replace(self, **checked)  # type: ignore[arg-type]

    def _checked(self, name: str, value: object, data: Table | Partitions) -> object:
        if name in ("contrasts", "env"):
            if value is not None and not isinstance(value, Mapping):
                raise SamefitError(f"{name} must be a dict, not {type(value).__name__}.")
            kept = kept_value if name == "env" else snapshot
            return {key: kept(item) for key, item in (value or {}).items()}
        if name == "na_action":
            return choose(name, str(value).removeprefix("na."), ["omit", "exclude", "fail"])
        if name == "tol":
            is_zero = isinstance(value, int | float) and value == 0
            return 0.0 if is_zero else probability(name, value)
        if name == "drop":  # Rows to drop add to the earlier ones, and None clears them all.
            if value is None:
                return ()
            return tuple(dict.fromkeys(self.drop + _labels_to_drop(value, data)))
        if isinstance(data, Table):
            return per_row_argument(value, name, data)
        if not isinstance(value, str | None):
            raise SamefitError(
                f"With a Dask frame, {name} must be a column or an expression, as a string."
            )
        return value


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


def kept_value(item: object) -> object:
    """A value of `env`, safe from later changes. Of a table, only what is read gets copied."""
    return Table(item) if is_frame(item) else snapshot(item)


def snapshot(item: object, within: tuple[int, ...] = ()) -> object:
    """A copy of data. Functions, contrasts and models are kept as they are."""
    if isinstance(item, Mapping):
        if id(item) in within:  # a dict that holds itself, as `globals()` can
            return {}
        return {key: snapshot(value, (*within, id(item))) for key, value in item.items()}
    if isinstance(item, list):
        return copy.deepcopy(item) if item and isinstance(item[0], list) else item.copy()
    is_data = isinstance(item, np.ndarray) or is_column(item) or is_frame(item)
    return own_copy(item) if is_data else item
