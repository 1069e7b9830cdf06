"""The numbers behind the plots for each term (Fox and Weisberg, 2019, chapter 8)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..data.vector import Vector
from ..models.by_row import by_row
from ..models.protocols import TriangleModel
from .projection import root_weights, unexplained

TUKEY = "Tukey test"
CURVATURE_COLUMNS = ["Test stat", "Pr(>|Test stat|)"]


def residuals_of(m: TriangleModel, kind: str) -> np.ndarray:
    """`residuals(m, kind)` for the rows that have weight, without any padding."""
    frame = m.frame
    is_fitted = by_row(frame, m.settings, np.zeros(frame.length)).notna().to_numpy()
    return np.asarray(generics.residuals(m, kind).to_numpy()[is_fitted][frame.has_weight])


def variable_of(m: TriangleModel, term: int) -> Vector:
    """The one variable of a main effect, in the rows that have weight."""
    frame = m.frame.with_weight
    (label,) = m.terms.terms[term]
    return frame.values[label].take(frame.positions)


def added_variables(m: TriangleModel, columns: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """For each of these kept columns, what the others leave of it, and of the response."""
    solution = m.solution
    errors = solution.unit_errors[columns, None]
    directions = solution.cov_root[columns] / errors / errors
    left = np.empty((len(columns), m.nobs))
    residuals = np.empty(m.nobs)
    for block in m.orthonormal_blocks():
        left[:, block.span] = directions @ block.q
        residuals[block.span] = block.residuals
    roots = root_weights(m)
    left /= roots
    return left, residuals / roots + m.estimates[columns, None] * left


def curvature_tests(m: TriangleModel, terms: Sequence[int], fitted: bool) -> pd.DataFrame:
    """The test of each term's square, added to the model; and Tukey's, of the fit's square.

    There is none for a factor, a term of several columns, or a square that adds nothing.
    """
    names = [m.terms.labels[term] for term in terms]
    variables = {name: variable_of(m, term) for name, term in zip(names, terms)}
    squared = {
        name: v.single_column().numbers()
        for name, v in variables.items()
        if not v.coded and len(v.labels) <= 1
    }
    if fitted:
        names.append(TUKEY)
        squared[TUKEY] = m.predictor.linear(m.frame.with_weight)
    table = pd.DataFrame(np.nan, pd.Index(names), CURVATURE_COLUMNS)
    if squared and m.df_residual > 1:
        t = _t_of_squares(
            m, list(squared.values()), [n != TUKEY or not m.has_offset for n in squared]
        )
        df = [np.inf if name == TUKEY else m.df_residual - 1 for name in squared]
        table.loc[list(squared)] = np.column_stack([t, 2 * special.stdtr(df, -np.abs(t))])
    return table


@np.errstate(divide="ignore", invalid="ignore")
def _t_of_squares(m: TriangleModel, columns: list[np.ndarray], in_model: list[bool]) -> np.ndarray:
    squares = np.array(columns, dtype=float)
    if m.terms.intercept:  # then centring changes no test, and it saves digits
        squares[in_model] -= squares[in_model].mean(axis=1, keepdims=True)
    squares = (squares / np.abs(squares).max(axis=1, keepdims=True)) ** 2 * root_weights(m)
    spare = np.zeros(len(squares))
    products = np.zeros(len(squares))
    for block, left in unexplained(m, lambda span: squares[:, span]):
        spare += np.vecdot(left, left)
        products += left @ block.residuals
    correlation = products / np.sqrt(spare) / m.solution.residual_norm
    t = correlation * np.sqrt((m.df_residual - 1) / (1 - correlation**2))
    return np.where(spare > m.settings.tol**2 * np.vecdot(squares, squares), t, np.nan)
