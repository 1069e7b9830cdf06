"""A glm's intervals from the profile likelihood (Venables and Ripley, 2002, section 8.4).

R does not solve for the limits. It refits on a grid and interpolates, which moves them in about the
fourth digit. The grid and the interpolation here give R's limits, since those are what users compare.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..errors import SamefitError, listing, probability, warn
from ..generics import method
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import Solution, solve
from ..linalg.triangle import Triangle
from ..models.glm.model import GeneralizedLinearModel
from ..models.glm.scoring import Control, fisher_scoring
from ..models.glm.separation import separating_terms
from ..models.statistics import critical_value
from .intervals import interval_table, positions_of, wald_intervals
from .spline import spline

_MOST_STEPS = 9  # on each side of the estimate
_STEPS_EXPECTED = 5  # to reach the end of the grid, if the likelihood is quadratic


@method(generics.confint, GeneralizedLinearModel)
def _intervals(
    m: GeneralizedLinearModel, parm: object = None, level: float = 0.95, vcov: object = None
) -> pd.DataFrame:
    """With any `vcov`, even "const", they are Wald intervals, on z or t as the summary's tests are."""
    if vcov is not None:
        return wald_intervals(m, parm, level, vcov)
    level = probability("level", level)
    wanted = range(len(m.design.names)) if parm is None else positions_of(m.design.names, parm)
    # This only sets the grid. R's counts aliased columns as well.
    df = max(m.nobs - len(m.design.names), 1) if math.isfinite(m.df_test) else math.inf
    reach = float(critical_value(df, 1 - (1 - level) / 4)[0])
    cutoffs = special.ndtri([(1 - level) / 2, (1 + level) / 2])
    limits = np.full((m.rank, 2), np.nan)
    is_wanted = np.isin(m.kept, wanted)
    is_infinite = _without_estimate(m)
    if (is_wanted & is_infinite).any():
        names = listing(m.kept_names[is_wanted & is_infinite])
        warn(f"Owing to separation, there is no estimate of {names}, so the limits are NaN.")
    for column, error in enumerate(m.covariance.errors()):
        if is_wanted[column] and not is_infinite[column] and np.isfinite(reach * error):
            limits[column] = _interpolated(*_profile(m, column, error, reach), cutoffs)
            if np.isnan(limits[column]).any():
                name = m.kept_names[column]
                warn(
                    f"The likelihood is too flat to bound {name} on both sides, so a limit is NaN."
                )
    return interval_table(m.with_aliased(limits), m.names, level, parm)


def _solver(places: np.ndarray) -> Callable[[Triangle], Solution]:
    """Least squares on these columns of the triangle, of which 0 is the intercept. None is aliased."""
    return partial(solve, intercept=0 in places, rule=AliasingRule(0.0), columns=places[places > 0])


def _without_estimate(m: GeneralizedLinearModel) -> np.ndarray:
    """The columns whose estimates run off to infinity: each further step makes their errors grow.

    A grid in units of such an error is so coarse that R's limits tell only where its fit stopped.
    """
    if not separating_terms(m.rows, m.problem, m.scores):
        return np.zeros(m.rank, bool)
    places = m.solution.block_columns[m.kept]
    further = fisher_scoring(
        m.rows, m.problem, Control(maxit=1), _solver(places), m.scores.coefficients
    )
    if further.rank < m.rank:
        return np.ones(m.rank, bool)
    return np.asarray(further.solution.unit_errors > 1.1 * m.solution.unit_errors)


def _profile(
    m: GeneralizedLinearModel, column: int, error: float, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Values of one coefficient, and at each the signed root of the rise in scaled deviance."""
    places = m.solution.block_columns[m.kept]
    solver = _solver(np.delete(places, column))
    roots = {m.estimates[column]: 0.0}
    for sign in (-1, 1):
        step = sign * error * reach / _STEPS_EXPECTED
        coefficients = m.scores.coefficients
        for count in range(1, _MOST_STEPS + 1):
            fixed = np.zeros(len(coefficients))
            fixed[places[column]] = value = m.estimates[column] + count * step
            try:
                scores = fisher_scoring(
                    m.rows, m.problem, m.options.control, solver, coefficients, fixed
                )
            except SamefitError:  # the grid has left the family's range
                break
            rise = (scores.deviance - m.deviance) / m.dispersion
            if rise < -1e-3:
                raise SamefitError("Profiling found a better fit, so this one has not converged.")
            roots[value] = sign * math.sqrt(max(rise, 0))
            coefficients = scores.coefficients
            if abs(roots[value]) >= reach:
                break
    values = np.array(sorted(roots))
    return values, np.array([roots[value] for value in values])


def _interpolated(values: np.ndarray, roots: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Where the roots meet the cutoffs, between the points of a spline on a grid three times as fine."""
    if len(values) < 2:
        return np.full(2, np.nan)
    grid = np.linspace(0, 1, 3 * len(values))
    smooth = spline((values - values[0]) / np.ptp(values), roots, grid)
    order = np.argsort(smooth)
    shares = np.interp(cutoffs, smooth[order], grid[order], left=np.nan, right=np.nan)
    return np.asarray(values[0] + shares * np.ptp(values))
