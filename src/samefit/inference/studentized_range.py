"""The studentized range distribution. scipy's adaptive integration takes milliseconds a value."""

import math

import numpy as np
from scipy import optimize, special


def survival(q: np.ndarray, means: int, df: int) -> np.ndarray:
    """P(range / s > q), by the trapezoid rule, which converges geometrically for these integrands."""
    sharpness = math.sqrt(2 * math.log(means + 1))
    # u is log s, and z the largest of the means.
    step = min(0.45 / math.sqrt(df), 0.35 / sharpness**2)
    u = np.arange(-38 / df - 6.5 / math.sqrt(df), 6.5 / math.sqrt(df), step)
    density = np.exp(df * (u - np.expm1(2 * u) / 2))
    u, density = u[density > 1e-17], density[density > 1e-17]
    z = np.arange(-7, 9, 0.5 / sharpness)
    below = special.ndtr(z)
    largest = np.exp(-z * z / 2) * below ** (means - 1)
    matters = largest > 1e-17 * largest.max()
    z, below, largest = z[matters], below[matters], largest[matters]
    tails = np.empty(len(q))
    with np.errstate(divide="ignore"):
        for i, value in enumerate(q):
            outside = np.minimum(special.ndtr(z - value * np.exp(u)[:, None]) / below, 1)
            tails[i] = density @ -np.expm1((means - 1) * np.log1p(-outside)) @ largest
    return np.minimum(tails / (density.sum() * largest.sum()), 1)


def quantile(level: float, means: int, df: int) -> float:
    # Between the bounds that one comparison and Bonferroni's correction give.
    low, high = -math.sqrt(2) * special.stdtrit(
        df, (1 - level) / np.array([2, means * (means - 1)])
    )
    if means == 2:
        return float(low)
    gap = lambda q: math.log(survival(np.array([q]), means, df)[0] / (1 - level))  # noqa: E731
    return float(optimize.brentq(gap, low, high * 1.001, rtol=1e-13))
