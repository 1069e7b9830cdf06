"""Which rows a fit uses: those of the subset in which nothing is missing."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.linalg import blas

from ..data.table import Table
from ..data.vector import Vector
from ..errors import SamefitError
from ..linalg.threads import spans_in
from .settings import SUBSET, check_length

_SCAN_ROWS = 16_384  # few enough for a table stored row by row to stay in the cache


def chosen_rows(subset: Vector, table: Table) -> np.ndarray:
    """Positions in the table. A row where the condition is NA is -1: R counts it as missing."""
    if subset.kind == "logical":
        check_length(SUBSET, subset, table)
        rows = np.flatnonzero(subset.data)
        return np.where(subset.missing()[rows], -1, rows)
    if subset.coded:
        position = {str(label): i for i, label in enumerate(table.index)}
        if unknown := [label for label in subset.labels if label not in position]:
            raise SamefitError(f"{SUBSET} names a row that is not in the data: {unknown[0]!r}.")
        return subset.lookup([position[label] for label in subset.labels], -1)
    numbers = subset.single_column().numbers()
    sizes = np.abs(numbers)
    if not ((sizes >= 1) & (sizes <= table.length)).all() or len(set(np.sign(numbers))) > 1:
        raise SamefitError(
            f"{SUBSET} must be a condition, or row numbers counted from 1 to {table.length} as in "
            "R (all negative to leave rows out). To leave rows out by label, use "
            "update(m, drop=[...])."
        )
    positions = sizes.astype(np.intp) - 1
    if not (numbers < 0).any():
        return positions
    if _labels_look_like_other_numbers(table.index):
        raise SamefitError(
            f"Negative numbers in {SUBSET} could mean the rows' labels or their places counted "
            "from 1, and here those differ. Leave rows out by label with update(m, drop=[...]); "
            "or number the rows as R does, with d.index += 1 if they count from 0."
        )
    return np.delete(np.arange(table.length), positions)


def _labels_look_like_other_numbers(index: pd.Index) -> bool:
    labels = np.asarray(index)
    if pd.api.types.infer_dtype(labels) not in ("integer", "floating", "mixed-integer-float"):
        return False
    numbers = pd.Series(labels).dropna().to_numpy(float)
    return bool((numbers % 1 == 0).all()) and not np.array_equal(numbers, np.arange(len(index)) + 1)


def without_labels(
    chosen: np.ndarray | None, labels: Sequence[Hashable], table: Table
) -> np.ndarray:
    """The chosen rows, less those that have one of the labels."""
    rows = np.arange(table.length) if chosen is None else chosen
    return rows[~np.isin(rows, np.flatnonzero(table.index.isin(labels)))]


def complete_rows(
    table: Table,
    values: dict[str, Vector],
    needed: frozenset[str],
    chosen: np.ndarray | None,
    action: str,
) -> np.ndarray | None:
    """The chosen rows in which nothing is missing; None if that is every row of the table."""
    # Most columns are finite throughout, and only the others are read row by row.
    unchecked = {
        label: value
        for label, value in values.items()
        if not (table.is_known_finite(value.data) or _surely_finite(value))
    }
    if chosen is None and not unchecked:
        return None
    is_complete = _finite_rows(unchecked.values(), table.length)
    if chosen is None and is_complete.all():
        return None
    rows = np.arange(table.length) if chosen is None else chosen[chosen >= 0]
    if action == "fail" and chosen is not None and len(rows) < len(chosen):
        raise SamefitError(f"{SUBSET} is missing in some rows, and na_action is 'fail'.")
    incomplete = rows[~is_complete[rows]]
    at_incomplete = {label: value.take(incomplete) for label, value in unchecked.items()}
    missing = np.zeros(len(incomplete), dtype=bool)
    for label, value in at_incomplete.items():
        missing |= value.missing()
        if action == "fail" and missing.any():
            row = table.row(incomplete[missing.argmax()])
            raise SamefitError(f"{label} is missing in {row}, and na_action is 'fail'.")
    for label, value in at_incomplete.items():
        infinite = np.atleast_2d(np.isinf(value.data)).any(axis=0) & ~missing
        if label in needed and infinite.any():
            row = table.row(incomplete[infinite.argmax()])
            raise SamefitError(
                f"{label} is infinite in {row}. Correct it, or leave it out with subset=."
            )
    is_complete[incomplete[~missing]] = True  # An infinity does no harm in an unused variable.
    return rows[is_complete[rows]]


def _surely_finite(value: Vector) -> bool:
    """A quick look at a plain column: NaN and Inf survive a sum."""
    data = value.data
    plain = data.dtype == float and data.strides == (8,) and len(data) > 0
    return plain and math.isfinite(blas.dasum(data))


def _finite_rows(values: Iterable[Vector], length: int) -> np.ndarray:
    is_complete = np.ones(length, dtype=bool)
    floats = []
    for value in values:
        if value.coded:
            is_complete &= value.data >= 0
        elif value.data.ndim == 2:
            is_complete &= np.isfinite(value.data).all(axis=0)
        elif value.data.dtype.kind == "f":
            floats.append(value.data)
    for span in spans_in(slice(0, length), _SCAN_ROWS):
        for column in floats:
            is_complete[span] &= np.isfinite(column[span])
    return is_complete


def no_rows_error(values: dict[str, Vector], chosen: np.ndarray | None) -> SamefitError:
    gaps = {label: value.missing() for label, value in values.items()}
    worst = max(gaps, key=lambda label: gaps[label].sum())
    if not len(gaps[worst]):
        return SamefitError("The data has no rows.")
    if chosen is not None and not (chosen >= 0).any():
        return SamefitError(f"No rows are left: {SUBSET} chooses none.")
    return SamefitError(
        f"No rows are left once those with missing values are dropped: {worst} is missing in "
        f"{gaps[worst].sum()} of {len(gaps[worst])}. Leave it out of the model."
    )
