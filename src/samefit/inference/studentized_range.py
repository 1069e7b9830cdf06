"""The studentized range distribution. scipy's adaptive integration takes milliseconds a value.

The integrals are taken by the trapezoid rule, which converges geometrically for these integrands.
`means` and `df` need not be whole numbers, and `df` may be infinite.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import interpolate, optimize, special

_NARROWEST = 1e-14  # The chance of a narrower range is rounding.
_WIDEST = 50.0  # The chance of a wider range underflows.
_MOST_AT_ONCE = 5_000


def survival(q: np.ndarray, means: float, df: float) -> np.ndarray:
    """P(range / s > q)."""
    if not df > 0:
        return np.full(len(q), np.nan)
    s, chances = _error_distribution(means, df)
    log_tail = _log_tail_of_range(means)
    tails = np.empty(len(q))
    for start in range(0, len(q), _MOST_AT_ONCE):
        span = slice(start, start + _MOST_AT_ONCE)
        ranges = np.outer(q[span], s)
        given_s = np.exp(log_tail(ranges.clip(_NARROWEST, _WIDEST)))
        tails[span] = np.where(ranges > _WIDEST, 0, given_s) @ chances
    return np.minimum(tails, 1)


def quantile(level: float, means: float, df: float) -> float:
    # It lies between the bounds that one comparison and Bonferroni's correction give.
    tails = (1 - level) / np.array([2, means * (means - 1)])
    low, high = -math.sqrt(2) * special.stdtrit(df, tails)
    if means == 2 or not df > 0:
        return float(low)

    def gap(q: float) -> float:
        return math.log(survival(np.array([q]), means, df)[0] / (1 - level))

    return float(optimize.brentq(gap, low, high * 1.001, rtol=1e-13))


def _sharpness(means: float) -> float:
    """The largest of many normal values has a spread of about one over this."""
    return math.sqrt(2 * math.log(means + 1))


def _error_distribution(means: float, df: float) -> tuple[np.ndarray, np.ndarray]:
    """Values of s, evenly spaced in their logarithm, and the chance of each."""
    if math.isinf(df):
        return np.ones(1), np.ones(1)
    step = min(0.45 / math.sqrt(df), 0.35 / _sharpness(means) ** 2)
    log_s = np.arange(-38 / df - 6.5 / math.sqrt(df), 6.5 / math.sqrt(df), step)
    density = np.exp(df * (log_s - np.expm1(2 * log_s) / 2))
    matters = density > 1e-17
    return np.exp(log_s[matters]), density[matters] / density.sum()


@lru_cache(maxsize=32)
def _log_tail_of_range(means: float) -> interpolate.BSpline:
    """log P(range > w) for standard normal values, as a spline in w that is good to 11 digits."""
    # Near zero it goes as w^(means - 1), which needs close knots unless `means` is a whole number.
    narrow = np.geomspace(_NARROWEST, 0.5, 400, endpoint=False)
    wide = np.geomspace(12, _WIDEST, 100)
    ranges = np.concatenate([narrow, np.arange(0.5, 11.99, 0.04), wide])[:, None]
    step = 0.5 / _sharpness(means)
    largest = ranges / 2 + np.arange(-7, 9, step)
    below = special.ndtr(largest)
    density = means * np.exp(-(largest**2) / 2) / math.sqrt(2 * math.pi) * below ** (means - 1)
    # The chance that one of the others lies further below the largest than the range.
    outside = np.minimum(special.ndtr(largest - ranges) / below, 1)
    with np.errstate(divide="ignore"):
        any_outside = -np.expm1((means - 1) * np.log1p(-outside))
    tails = step * (density * any_outside).sum(axis=1)
    return interpolate.make_interp_spline(ranges[:, 0], np.log(tails), k=7)
