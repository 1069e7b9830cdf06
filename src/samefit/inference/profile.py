"""A glm's intervals from the profile likelihood (Venables and Ripley, 2002, section 8.4).

R does not solve for the limits. It refits on a grid and interpolates, which moves them in about the
fourth digit. The grid and the interpolation here give R's limits, since those are what users compare.
"""

import math
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..errors import SamefitError, listing, probability, warn
from ..generics import method
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import solve
from ..models.glm.model import GeneralizedLinearModel
from ..models.glm.scoring import Control, fisher_scoring
from ..models.glm.separation import separating_terms
from ..models.statistics import critical_value
from .coefficients import chosen_columns, interval_table, wald_intervals

_MOST_STEPS = 9  # on each side of the estimate
_STEPS_EXPECTED = 5  # to reach the end of the grid, if the likelihood is quadratic


@method(generics.confint, GeneralizedLinearModel)
def _intervals(
    m: GeneralizedLinearModel, parm: object = None, level: float = 0.95, vcov: object = None
) -> pd.DataFrame:
    """With any `vcov`, even "const", they are Wald intervals, as from R's `confint.default`."""
    if vcov is not None:
        return wald_intervals(m, parm, level, vcov)
    level = probability("level", level)
    wanted = range(len(m.design.names)) if parm is None else chosen_columns(m, parm)
    # This only sets the grid. R's counts aliased columns as well.
    df = max(m.nobs - len(m.design.names), 1) if math.isfinite(m.df_test) else math.inf
    reach = float(critical_value(df, 1 - (1 - level) / 4)[0])
    cutoffs = special.ndtri([(1 - level) / 2, (1 + level) / 2])
    limits = np.full((m.rank, 2), np.nan)
    is_wanted, is_infinite = np.isin(m.kept, wanted), _without_estimate(m)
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
    return interval_table(m, limits[:, 0], limits[:, 1], level, parm)


def _without_estimate(m: GeneralizedLinearModel) -> np.ndarray:
    """The columns whose estimates run off to infinity: each further step makes their errors grow.

    A grid in units of such an error is so coarse that R's limits tell only where its fit stopped.
    """
    if not separating_terms(m.rows, m.problem, m.scores):
        return np.zeros(m.rank, bool)
    places = m.solution.block_columns[m.kept]
    solver = partial(
        solve, intercept=0 in places, rule=AliasingRule(0.0), columns=places[places > 0]
    )
    further = fisher_scoring(m.rows, m.problem, Control(maxit=1), solver, m.scores.coefficients)
    if further.rank < m.rank:
        return np.ones(m.rank, bool)
    return np.asarray(further.solution.unit_errors > 1.1 * m.solution.unit_errors)


def _profile(
    m: GeneralizedLinearModel, column: int, error: float, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Values of one coefficient, and at each the signed root of the rise in scaled deviance."""
    places = m.solution.block_columns[m.kept]
    others = np.delete(places, column)
    has_intercept = 0 in others
    solver = partial(
        solve, intercept=has_intercept, rule=AliasingRule(0.0), columns=others[others > 0]
    )
    roots = {m.estimates[column]: 0.0}
    for sign in (-1, 1):
        step, coefficients = sign * error * reach / _STEPS_EXPECTED, m.scores.coefficients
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
            roots[value], coefficients = sign * math.sqrt(max(rise, 0)), scores.coefficients
            if abs(roots[value]) >= reach:
                break
    values = np.array(sorted(roots))
    return values, np.array([roots[value] for value in values])


def _interpolated(values: np.ndarray, roots: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Where the roots meet the cutoffs, between the points of a spline on a grid three times as fine."""
    if len(values) < 2:
        return np.full(2, np.nan)
    grid = np.linspace(0, 1, 3 * len(values))
    smooth = _spline((values - values[0]) / np.ptp(values), roots, grid)
    order = np.argsort(smooth)
    shares = np.interp(cutoffs, smooth[order], grid[order], left=np.nan, right=np.nan)
    return np.asarray(values[0] + shares * np.ptp(values))


def _spline(x: np.ndarray, y: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Forsythe, Malcolm and Moler's: each end has the third derivative of a cubic through four points."""
    from scipy.interpolate import make_interp_spline

    if len(x) <= 4:
        return np.polyval(np.polyfit(x, y, len(x) - 1), grid)
    ends = [[(3, 6 * np.polyfit(x[own], y[own], 3)[0])] for own in (slice(4), slice(-4, None))]
    return np.asarray(make_interp_spline(x, y, 3, bc_type=ends)(grid))
