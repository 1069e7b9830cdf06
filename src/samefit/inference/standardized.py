"""Standardized coefficients and the multiple correlation."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from ..design.blocks import triangle_of
from ..errors import warn
from ..linalg.least_squares import norms
from ..linalg.triangle import merge
from ..models.fitted import Fitted, require_model
from ..models.results import results_of


def standardized(m: Fitted) -> np.ndarray:
    """For the kept columns; NaN for the intercept."""
    solution, triangle = m.solution, m.triangle
    spreads = norms(triangle.r[1:])  # the first row holds the means
    if m.has_offset:
        own = m.rows.reduce(lambda frame: triangle_of((), replace(frame, offset=None)), merge)
        spreads[-1] = abs(own.r[1, 1])
    values = (
        solution.coefficients
        * spreads[solution.block_columns[solution.kept]]
        / (spreads[-1] or np.nan)
    )
    values[: int(solution.intercept)] = np.nan
    return np.asarray(values)


def coef_sd(m: Fitted) -> pd.Series:
    """Each slope times sd(its column) / sd(response), over the rows used and with their weights."""
    require_model(m)
    _warn_if_constant(m)
    return pd.Series(m.with_aliased(standardized(m)), m.names).iloc[int(m.design.intercept) :]


def multiple_r(m: Fitted) -> float:
    """The square root of R squared."""
    require_model(m)
    _warn_if_constant(m)
    return math.sqrt(results_of(m).rsquared)


def _warn_if_constant(m: Fitted) -> None:
    if m.solution.constant_response:
        warn(f"{m.terms.response_label} is constant, so this is undefined.")
