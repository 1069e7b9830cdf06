"""Values for each row, under the table's own labels: at once in memory, and lazily on Dask."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd

from ..data.table import Table
from ..design.frame import Frame, model_frame
from ..design.rows import Rows
from ..design.settings import Settings
from .predictor import Predictor
from .protocols import Fit
from .specification import as_data

RowFunction = Callable[[Predictor, Frame], np.ndarray]
Names: TypeAlias = Sequence[str] | pd.Index | None


class Predicting(Protocol):
    """A model that can be applied to rows."""

    @property
    def rows(self) -> Rows: ...
    @property
    def predictor(self) -> Predictor: ...


def for_fitted_rows(
    m: Predicting, function: RowFunction, columns: Names = None
) -> pd.Series | pd.DataFrame:
    """`function`'s values, as a Series or as a frame with these `columns`."""
    predictor, data = m.predictor, m.rows.data
    if isinstance(data, Table):
        frame = m.rows.frame
        return by_row(frame, m.rows.settings, function(predictor, frame), columns)

    def on_partition(table: Table) -> pd.Series | pd.DataFrame:
        scope = predictor.scope(table, "partition")
        frame = model_frame(scope, predictor.terms, predictor.settings)
        return by_row(frame, predictor.settings, function(predictor, frame), columns)

    return data.map(m.rows.columns(), on_partition, _empty(columns))


def for_rows(
    m: Predicting,
    newdata: object,
    function: RowFunction,
    columns: Names = None,
    also_reads: Sequence[str] = (),
) -> pd.Series | pd.DataFrame:
    """`function`'s values for each row of `newdata`, or for the fitted rows if that is None."""
    if newdata is None:
        return for_fitted_rows(m, function, columns)
    if isinstance(newdata, pd.Series):  # a row, unless it is named as one of the columns
        is_column = newdata.name in m.rows.columns()
        newdata = newdata.to_frame() if is_column else newdata.to_frame().T
    predictor, data = m.predictor, as_data(newdata, "newdata")

    def on_table(table: Table) -> pd.Series | pd.DataFrame:
        return _labelled(function(predictor, predictor.new_frame(table)), table.index, columns)

    if isinstance(data, Table):
        return on_table(data)
    return data.map([*m.rows.columns(), *also_reads], on_table, _empty(columns))


def by_row(
    frame: Frame,
    settings: Settings,
    values: np.ndarray,
    columns: Names = None,
    only_with_weight: bool = False,
    excluded: float | Sequence[float] = np.nan,
) -> pd.Series | pd.DataFrame:
    """`values` under the rows' labels. With na_action="exclude", dropped rows get `excluded`."""
    rows = frame.with_weight if only_with_weight else frame
    if settings.na_action != "exclude" or not frame.dropped:
        return _labelled(values, rows.index, columns)
    chosen = np.arange(frame.table.length) if frame.chosen is None else frame.chosen
    chosen = chosen[chosen >= 0]
    has_value = np.isin(chosen, rows.positions)
    shown = has_value | ~np.isin(chosen, frame.positions)
    padded = np.full((shown.sum(), *values.shape[1:]), excluded, dtype=float)
    padded[has_value[shown]] = values
    return _labelled(padded, frame.table.index[chosen[shown]], columns)


def _labelled(values: np.ndarray, index: pd.Index, columns: Names) -> pd.Series | pd.DataFrame:
    if columns is None:
        return pd.Series(values, index.view(), copy=False)
    return pd.DataFrame(values, index.view(), columns, copy=False)


def _empty(columns: Names) -> pd.Series | pd.DataFrame:
    return pd.Series(dtype=float) if columns is None else pd.DataFrame(columns=columns, dtype=float)


def dropped_lines(m: Fit, layout: str = "  ({})") -> list[str]:
    """R's note on the rows with missing values, if there were any. An `aov` prints it bare."""
    if not m.dropped:
        return []
    noun = "observation" if m.dropped == 1 else "observations"
    return [layout.format(f"{m.dropped} {noun} deleted due to missingness")]
