"""Standardized coefficients and the multiple correlation."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ..design.blocks import triangle_of
from ..errors import warn
from ..linalg.triangle import merge
from ..models.lm import LinearModel
from ..models.protocols import require
from ..models.statistics import SumsOfSquares
from ..recipes.checks import model_check
from ..recipes.recipe import Quantity

# R has no function for them, so this is their definition, from R's own fit and cov.wt.
_COEF_SD = """local({
  columns <- cbind(model.matrix(result), model.response(model.frame(result), "numeric"))
  weights <- if (is.null(result$weights)) rep(1, nrow(columns)) else result$weights
  sds <- sqrt(diag(cov.wt(columns, weights)$cov))
  (coef(result) * head(sds, -1) / tail(sds, 1))[attr(model.matrix(result), "assign") > 0]
})"""


def standardized(m: LinearModel) -> np.ndarray:
    """For the kept columns; NaN for the intercept."""
    spreads = m.triangle.spreads
    response_spread = spreads[-1]
    if m.has_offset:  # the triangle holds the response less the offset
        own = m.rows.reduce(lambda frame: triangle_of((), replace(frame, offset=None)), merge)
        response_spread = abs(own.r[1, 1])
    values = m.estimates * spreads[m.solution.block_columns[m.kept]] / (response_spread or np.nan)
    values[: int(m.design.intercept)] = np.nan
    return np.asarray(values)


def coef_sd(m: LinearModel) -> pd.Series:
    """Each slope times sd(its column) / sd(response), over the rows used and with their weights.

    R: `mvstats::coef.sd(m)`

    >>> coef_sd(fit("mpg ~ wt + hp", dataset("mtcars"))).round(3).to_dict()
    {'wt': -0.63, 'hp': -0.361}
    """
    m = require(m, LinearModel)
    _warn_if_constant(m)
    return pd.Series(m.with_aliased(standardized(m)), m.names).iloc[int(m.design.intercept) :]


def multiple_r(m: LinearModel) -> float:
    """The square root of R squared.

    R: `sqrt(summary(m)$r.squared)`

    >>> round(multiple_r(fit("mpg ~ wt + hp", dataset("mtcars"))), 4)
    0.9093
    """
    m = require(m, LinearModel)
    _warn_if_constant(m)
    return math.sqrt(SumsOfSquares(m.solution).rsquared)


def _warn_if_constant(m: LinearModel) -> None:
    if m.solution.constant_response:
        warn(f"{m.terms.response_label} is constant, so this is undefined.")


model_check("coef_sd", lambda m: Quantity(coef_sd(require(m, LinearModel)), _COEF_SD, 1e-12))
model_check(
    "multiple_r",
    lambda m: Quantity(
        multiple_r(require(m, LinearModel)), "sqrt(summary(result)$r.squared)", 1e-14
    ),
)
