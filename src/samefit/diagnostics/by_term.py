"""The numbers behind the plots for each term (Fox and Weisberg, 2019, chapter 8)."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..data.vector import Vector
from ..errors import SamefitWarning, warn
from ..models.glm.families import prior_weights
from ..models.glm.model import GeneralizedLinearModel
from ..models.lm import LinearModel
from ..models.predictor import design_matrix
from ..models.protocols import TriangleModel
from ..models.specification import specify
from .deletions import residuals_of
from .projection import root_weights, unexplained

TUKEY = "Tukey test"
CURVATURE_COLUMNS = ["Test stat", "Pr(>|Test stat|)"]


def variable_of(m: TriangleModel, term: int) -> Vector:
    """The one variable of a main effect, in the rows that have weight."""
    frame = m.frame.with_weight
    (label,) = m.terms.terms[term]
    return frame.values[label].take(frame.positions)


class AddedVariable(NamedTuple):
    """What the other columns leave of one column and of the response, and the line through them."""

    x: np.ndarray
    y: np.ndarray
    line: tuple[float, float]  # the intercept and the slope


def added_variables(m: TriangleModel, columns: Sequence[int]) -> Iterator[AddedVariable]:
    """For each of these kept columns. A glm's y is as in Wang (1985)."""
    roots = root_weights(m)
    errors = m.solution.unit_errors[columns, None]
    directions = m.solution.cov_root[columns] / errors / errors
    left = np.hstack([directions @ block.q for block in m.orthonormal_blocks()]) / roots
    if isinstance(m, GeneralizedLinearModel):
        matrix = design_matrix(m.design, m.frame.with_weight)[:, m.kept]
        for x, column in zip(left, columns):
            y = residuals_of(_refitted(m, np.delete(matrix, column, axis=1)), "pearson")
            slope, intercept = np.polyfit(x, y, 1, w=roots)
            yield AddedVariable(x, y, (intercept, slope))
    else:
        residuals = residuals_of(m, "working")
        for x, slope in zip(left, m.estimates[columns]):
            yield AddedVariable(x, residuals + slope * x, (0, slope))


def _refitted(m: GeneralizedLinearModel, matrix: np.ndarray) -> GeneralizedLinearModel:
    """The fit of another model matrix to the rows that have weight. Any intercept stays first."""
    frame = m.frame.with_weight
    assert frame.response is not None
    columns = {f"x{j}": matrix[:, j] for j in range(m.terms.intercept, matrix.shape[1])}
    formula = " + ".join([f"y ~ {int(m.terms.intercept)}", *columns])
    written, rows = specify(
        formula,
        {"y": frame.at_rows(frame.response), **columns},
        weights=prior_weights(frame),
        offset=None if frame.offset is None else frame.at_rows(frame.offset),
    )
    with warnings.catch_warnings():  # they would name columns that the user has never seen
        warnings.simplefilter("ignore", SamefitWarning)
        refitted = m.fitted_to(written, rows, start=None)
    if not refitted.converged:
        warn("A model with one column more or less did not converge. Raise maxit.")
    return refitted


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
    if fitted and isinstance(m, LinearModel):
        names.append(TUKEY)
        squared[TUKEY] = m.predictor.linear(m.frame.with_weight)
    table = pd.DataFrame(np.nan, pd.Index(names), CURVATURE_COLUMNS)
    if not squared or m.df_residual < 2:
        return table
    # Centring a column that is in the model changes no test, and it saves digits.
    squares = np.array(
        [
            _square(values, centre=m.terms.intercept and not (name == TUKEY and m.has_offset))
            for name, values in squared.items()
        ]
    )
    statistics = _t_of_columns(m, squares)
    if isinstance(m, GeneralizedLinearModel):
        for j in np.flatnonzero(~np.isnan(statistics)):
            statistics[j] = _likelihood_ratio(m, squares[j])
        p_values = special.chdtrc(1, statistics)
    else:
        df = [np.inf if name == TUKEY else m.df_residual - 1 for name in squared]
        p_values = 2 * special.stdtr(df, -np.abs(statistics))
    table.loc[list(squared)] = np.column_stack([statistics, p_values])
    return table


def _square(values: np.ndarray, centre: bool) -> np.ndarray:
    values = values - values.mean() if centre else values
    return np.asarray((values / (np.abs(values).max() or 1)) ** 2)


@np.errstate(divide="ignore", invalid="ignore")
def _t_of_columns(m: TriangleModel, columns: np.ndarray) -> np.ndarray:
    """The t value that each would have if added to the least-squares problem; NaN if aliased."""
    columns = columns * root_weights(m)
    spare = np.zeros(len(columns))
    products = np.zeros(len(columns))
    for block, left in unexplained(m, lambda span: columns[:, span]):
        spare += np.vecdot(left, left)
        products += left @ block.residuals
    correlation = products / np.sqrt(spare) / m.solution.residual_norm
    t = correlation * np.sqrt((m.df_residual - 1) / (1 - correlation**2))
    return np.where(spare > m.settings.tol**2 * np.vecdot(columns, columns), t, np.nan)


def _likelihood_ratio(m: GeneralizedLinearModel, column: np.ndarray) -> float:
    matrix = design_matrix(m.design, m.frame.with_weight)[:, m.kept]
    larger = _refitted(m, np.column_stack([matrix, column]))
    return max(m.deviance - larger.deviance, 0) / larger.dispersion
