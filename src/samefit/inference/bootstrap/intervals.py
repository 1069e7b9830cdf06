"""Bootstrap confidence intervals, from chapter 5 of Davison and Hinkley (1997).

Each kind takes the estimates, their replicates (a resample in each row) and the two tail
probabilities, and gives the lower and upper limits in two columns.
"""

import numpy as np
from scipy import linalg, special

from ...errors import warn
from ...linalg.lengths import norms

TIE = 1e-9  # in standard errors


def standard_errors(t: np.ndarray) -> np.ndarray:
    """From lengths, whose squares could overflow."""
    return np.asarray(norms(t - t.mean(axis=0)) / np.sqrt(len(t) - 1))


def normal(estimates: np.ndarray, t: np.ndarray, tails: np.ndarray) -> np.ndarray:
    unbiased = 2 * estimates - t.mean(axis=0)
    return np.asarray(unbiased[:, None] + np.outer(standard_errors(t), special.ndtri(tails)))


def percentile(estimates: np.ndarray, t: np.ndarray, tails: np.ndarray) -> np.ndarray:
    return _quantiles(t, np.tile(tails, (len(estimates), 1)))


def basic(estimates: np.ndarray, t: np.ndarray, tails: np.ndarray) -> np.ndarray:
    return np.asarray(2 * estimates[:, None] - percentile(estimates, t, tails[::-1]))


@np.errstate(divide="ignore", invalid="ignore")
def bca(
    estimates: np.ndarray, t: np.ndarray, tails: np.ndarray, frequencies: np.ndarray
) -> np.ndarray | None:
    """None if the resamples do not determine the bias and acceleration."""
    influence = _empirical_influence(t, frequencies)
    if influence is None:
        return None
    influence /= np.abs(influence).max(axis=0)
    acceleration = (influence**3).sum(axis=0) / (6 * (influence**2).sum(axis=0) ** 1.5)
    # Some resamples give the estimate itself, and rounding must not put those below it.
    bias = special.ndtri((t < estimates - TIE * standard_errors(t)).mean(axis=0))
    if not np.isfinite([acceleration, bias]).all():
        return None
    z = bias[:, None] + special.ndtri(tails)
    return _quantiles(t, special.ndtr(bias[:, None] + z / (1 - acceleration[:, None] * z)))


def _empirical_influence(t: np.ndarray, frequencies: np.ndarray) -> np.ndarray | None:
    """Each row's influence, from the regression of the replicates on its frequency (section 2.7.4)."""
    # The frequencies have a constant sum, so the first is left out and given a slope of zero.
    others = frequencies[:, 1:] - frequencies[:, 1:].mean(axis=0)
    try:
        factor = linalg.cho_factor(others.T @ others)
    except linalg.LinAlgError:
        return None
    slopes = linalg.cho_solve(factor, others.T @ (t - t.mean(axis=0)))
    slopes = np.vstack([np.zeros(t.shape[1]), slopes])
    return np.asarray(slopes - slopes.mean(axis=0))


def _quantiles(t: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Between two order statistics they are interpolated on the normal scale (equation 5.8)."""
    count = len(t)
    ranks = (count + 1) * probabilities
    if not ((ranks > 1) & (ranks < count)).all():
        warn("A limit is the most extreme of the resamples, so it is unreliable. Raise R.")
    scores = special.ndtri(np.arange(1, count + 1) / (count + 1))
    pairs = zip(special.ndtri(probabilities), np.sort(t.T))
    return np.array([np.interp(wanted, scores, ordered) for wanted, ordered in pairs])
