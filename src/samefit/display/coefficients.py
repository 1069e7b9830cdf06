"""R's tables of estimates and tests, with their stars.

The rules come from R's help page for `printCoefmat`, and from tables that R printed
(tests/test_display.py).
"""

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


def is_p_value(name: str) -> bool:
    return name.startswith(("Pr(", "P("))


def is_statistic(name: str) -> bool:
    """Whether R lays out a column of this name as a test statistic. `LRT` and `LR Chisq` are not."""
    return name in ("F", "Cp", "Chisq") or " value" in name


def format_statistics(values: np.ndarray, digits: int) -> list[str]:
    return format_numbers(round_to(values, _test_digits(digits)), digits)


def _test_digits(digits: int) -> int:
    """The decimals of a test statistic, and the significant digits of its p-value."""
    return int(np.clip(digits - 1, 1, 5))


def coefficient_table(table: pd.DataFrame, digits: int = 4) -> list[str]:
    """Estimates, their errors, any more of their kind, a statistic and perhaps its `Pr(...)`.

    A row with no estimate reads NA. `summary` prints with 4 digits, and `coeftest` with 5.
    """
    values = table.to_numpy(float)
    has_p_values = is_p_value(table.columns[-1])
    statistic = table.shape[1] - (2 if has_p_values else 1)  # its column
    cells = np.empty(values.shape, dtype=object)
    cells[:, :statistic] = _format_estimates(values[:, :statistic], digits)
    cells[:, statistic] = format_statistics(values[:, statistic], digits)
    if has_p_values:
        cells[:, -1] = format_p_values(values[:, -1], _test_digits(digits))
    cells[np.isnan(values)] = "NaN"
    cells[np.isnan(values[:, 0])] = "NA"
    return _lines(table, cells, values[:, -1] if has_p_values else None)


def _format_estimates(values: np.ndarray, digits: int) -> np.ndarray:
    """One layout for all the columns, which stops at the last digit that the smallest number needs."""
    smallest = np.abs(values[np.isfinite(values) & (values != 0)]).min(initial=math.inf)
    last_needed = digits - 1 - np.floor(np.log10(smallest))
    rounded = round_to(values.ravel(), max(last_needed, 1))
    return np.array(format_numbers(rounded, digits), dtype=object).reshape(values.shape)


def anova_table(table: pd.DataFrame, undefined: Sequence[int] = (), digits: int = 5) -> list[str]:
    """A table of R's class `anova`, in which a column's name decides its layout.

    A missing value is blank, except in the rows `undefined`, where it was 0/0.
    """
    values = table.to_numpy(float)
    names = list(table.columns)
    has_p_values = is_p_value(names[-1])
    cells = np.empty(values.shape, dtype=object)
    for j, name in enumerate(names):
        if has_p_values and j == len(names) - 1:
            cells[:, j] = format_p_values(values[:, j], _test_digits(digits))
        elif is_statistic(name):
            cells[:, j] = format_statistics(values[:, j], digits)
        elif name.endswith("Df"):
            cells[:, j] = format_numbers(values[:, j], digits)
        else:
            cells[:, j] = format_numbers(zap_small(values[:, j], digits), digits)
    missing = np.isnan(values)
    cells[missing] = ""
    is_test = [is_statistic(name) or is_p_value(name) for name in names]
    for row in undefined:
        cells[row, missing[row]] = "NaN"
        if "approx F" in names and missing[row, -1]:  # a multivariate test without df has no p
            cells[row, -1] = ""
        if table.index[row] == "Residuals":
            cells[row, is_test] = ""
    return _lines(table, cells, values[:, -1] if has_p_values else None)


def _lines(table: pd.DataFrame, cells: np.ndarray, p_values: np.ndarray | None) -> list[str]:
    """The cells under the table's names, with stars if any p-value earns one."""
    rows = row_names(table.index)
    headers = list(table.columns)
    columns = cells.T.tolist()
    if p_values is None or not (p_values < 0.1).any():
        return matrix(rows, headers, columns)
    marks = [stars(p) for p in p_values]
    width = max(map(len, marks))
    columns.append([mark.ljust(width) for mark in marks])
    return [*matrix(rows, [*headers, ""], columns), "---", LEGEND]
