"""The variables of a model that has no `data`: those of the code that asked for it."""

from collections.abc import Iterable, Mapping, Sized
from typing import TypeGuard

import numpy as np
import pandas as pd

from ..data.calls import callers_variables
from ..data.columns import is_column, is_frame
from ..data.table import Table, check_alignment
from ..rlang.objects import is_model
from .settings import kept_value


def with_callers_columns(table: Table, env: Mapping[str, object], names: Iterable[str]) -> Table:
    """Variables with a value for each row become columns, so that new data can stand in for them."""
    wanted = [name for name in dict.fromkeys(names) if name not in table]
    known = callers_variables(wanted) | dict(env)
    found = {name: known[name] for name in wanted if name in known}
    is_new = not (table.names or table.length)
    index = _index_of(found.values()) if is_new else table.index
    columns = {
        name: value
        for name, value in found.items()
        if _is_column_or_matrix(value) and len(value) == len(index)
    }
    for name, value in columns.items():
        check_alignment(index, value, name)
    return table.with_columns(columns, index) if columns or is_new else table


def with_callers_objects(
    table: Table, env: Mapping[str, object], names: Iterable[str]
) -> dict[str, object]:
    """`env` with the variables that are not columns: constants, tables and models."""
    theirs = callers_variables(name for name in names if name not in table and name not in env)
    return {**env, **{name: kept_value(value) for name, value in theirs.items()}}


def _is_column_or_matrix(value: object) -> TypeGuard[Sized]:
    is_matrix = isinstance(value, np.ndarray) and value.ndim == 2 and value.shape[1] > 1
    return is_matrix or is_column(value)


def _index_of(values: Iterable[object]) -> pd.Index:
    """As many rows as the first variable has, under the first labels that there are for them."""
    rows = [value.residuals if is_model(value) else value for value in values]  # type: ignore[attr-defined]
    sized = [
        v for v in rows if is_column(v) or is_frame(v) or (isinstance(v, np.ndarray) and v.ndim)
    ]
    length = len(sized[0]) if sized else 0
    for value in sized:
        if isinstance(value, pd.Series | pd.DataFrame) and len(value) == length:
            return value.index
    return pd.RangeIndex(length)
