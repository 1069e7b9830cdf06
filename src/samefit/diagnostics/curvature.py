"""Tests of curvature: does a term's square add to the fit? (Fox and Weisberg, 2019, chapter 8)"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from ..models.glm.model import GeneralizedLinearModel
from ..models.lm import LinearModel
from ..models.predictor import design_matrix
from ..models.protocols import TriangleModel
from ..recipes.recipe import Departure
from .by_term import glm_on_columns, variable_of
from .projection import root_weights, unexplained

TUKEY = "Tukey test"
_COLUMNS = ["Test stat", "Pr(>|Test stat|)"]

# Each of these puts R's test of the added square in place of each of car's.
_SQUARES_IN_R = """(function(m, tests) {
  frame <- model.frame(m)
  for (term in rownames(tests)[!is.na(tests[, 1])]) {
    is_tukey <- term == "Tukey test"
    x <- if (is_tukey) fitted(m) else model.matrix(m)[, term]
    larger <- lm(model.response(frame) ~ 0 + model.matrix(m) + I(x^2),
                 weights = model.weights(frame), offset = model.offset(frame))
    t <- unname(coef(larger)["I(x^2)"] / sqrt(vcov(larger)["I(x^2)", "I(x^2)"]))
    tests[term, ] <- c(t, 2 * pt(-abs(t), if (is_tukey) Inf else larger$df.residual))
  }
  tests
})"""
_GLM_SQUARES_IN_R = """(function(m, tests) {
  for (term in rownames(tests)[!is.na(tests[, 1])]) {
    columns <- cbind(model.matrix(m), model.matrix(m)[, term]^2)
    larger <- glm.fit(columns, m$y, m$prior.weights, offset = m$offset, family = m$family)
    dispersion <- summary.glm(larger)$dispersion
    statistic <- if (larger$rank > m$rank) (m$deviance - larger$deviance) / dispersion else NA
    tests[term, ] <- c(statistic, pchisq(statistic, 1, lower.tail = FALSE))
  }
  tests
})"""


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
    table = pd.DataFrame(np.nan, pd.Index(names), _COLUMNS)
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
    left_squares = np.zeros(len(columns))
    products = np.zeros(len(columns))
    for block, left in unexplained(m, lambda span: columns[:, span]):
        left_squares += np.vecdot(left, left)
        products += left @ block.residuals
    correlation = products / np.sqrt(left_squares) / m.solution.residual_norm
    t = correlation * np.sqrt((m.df_residual - 1) / (1 - correlation**2))
    return np.where(left_squares > m.settings.tol**2 * np.vecdot(columns, columns), t, np.nan)


def _likelihood_ratio(m: GeneralizedLinearModel, column: np.ndarray) -> float:
    matrix = design_matrix(m.design, m.frame.with_weight)[:, m.kept]
    larger = glm_on_columns(m, np.column_stack([matrix, column]))
    return max(m.deviance - larger.deviance, 0) / larger.dispersion


def curvature_departures(m: TriangleModel, tests: pd.DataFrame, model: str) -> list[Departure]:
    """Where car's tests are not those of the added squares. `model` is R code for `m`."""
    if not isinstance(m, LinearModel):
        reason = "car leaves out the dispersion, and tests aliased squares. R's anova agrees."
        function = _GLM_SQUARES_IN_R
    elif m.has_weights or tests.isna().any(axis=None):
        reason = (
            "car's test is not that of the added square if there are weights, or if the square "
            "is aliased. With the square added in R it agrees."
        )
        function = _SQUARES_IN_R
    else:
        return []
    return [Departure(reason, _COLUMNS, {"result": f"{function}({model}, result)"})]
