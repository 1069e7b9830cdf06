"""R's tables of estimates and tests, with their stars."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .numbers import format_numbers, format_p_values, round_to, zap_small
from .text import matrix, row_names

LEGEND = "Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


def stars(p: float) -> str:
    return next((mark for bound, mark in _STARS if p <= bound), "")


def coefficient_table(table: pd.DataFrame, digits: int = 4) -> list[str]:
    """Estimates and their errors share one layout. A row with no estimate reads NA."""
    values = table.to_numpy(float)
    pair = values[:, :2]
    sizes = np.abs(pair[np.isfinite(pair) & (pair != 0)])
    decimals = max(1, digits - 1 - math.floor(math.log10(sizes.min()))) if sizes.size else digits
    shared = format_numbers(round_to(pair.T.ravel(), decimals), digits)
    statistic = format_numbers(round_to(values[:, 2], digits - 1), digits)
    columns = [shared[: len(table)], shared[len(table) :], statistic]
    absent = np.broadcast_to(np.isnan(values[:, :1]), values.shape)
    return _finish(table, columns, digits, absent, "NA")


def anova_table(table: pd.DataFrame, undefined: Sequence[int] = (), digits: int = 5) -> list[str]:
    """A missing value is blank, except in the rows `undefined`, where it was 0/0."""
    values = table.to_numpy(float)
    columns = []
    for name, column in zip(table.columns, values.T):
        if name.startswith(("Sum ", "Mean ", "RSS", "AIC")):
            columns.append(format_numbers(zap_small(column, digits), digits))
        elif name in ("F value", "F"):
            columns.append(format_numbers(round_to(column, digits - 1), digits))
        elif not name.startswith("Pr("):
            columns.append(format_numbers(column, digits))
    absent = np.isnan(values)
    for row in undefined:
        tests = table.columns.str.match(r"F|Pr\(") & (table.index[row] == "Residuals")
        absent[row] &= tests
    return _finish(table, columns, digits, absent, "")


def _finish(
    table: pd.DataFrame, columns: list[list[str]], digits: int, absent: np.ndarray, blank: str
) -> list[str]:
    values = table.to_numpy(float)
    cells = np.empty(values.shape, dtype=object)
    for j, column in enumerate(columns):
        cells[:, j] = column
    if blank:  # an estimate or error that rounding wiped out is shown after all, in its own layout
        pair = values[:, :2]
        wiped = np.isfinite(pair) & (pair != 0)
        wiped[wiped] = cells[:, :2][wiped].astype(float) == 0
        cells[:, :2][wiped] = format_numbers(pair[wiped], digits - 1)
    headers, legend = list(table.columns), []
    has_p = len(columns) < len(headers)
    if has_p:
        cells[:, -1] = format_p_values(values[:, -1], digits - 1)
    cells[np.isnan(values)] = "NaN"
    cells[absent] = blank
    columns = cells.T.tolist()
    if has_p and (values[:, -1] < 0.1).any():
        marks = [stars(p) for p in values[:, -1]]
        width = max(map(len, marks))
        columns.append([mark.ljust(width) for mark in marks])
        headers.append("")
        legend = ["---", LEGEND]
    return matrix(row_names(table.index), headers, columns) + legend
