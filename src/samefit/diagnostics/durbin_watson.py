"""The Durbin-Watson test, with its p-value."""

import math

import numpy as np
from scipy import linalg, optimize, special
from statsmodels.stats.stattools import durbin_watson

from ..errors import SamefitError, choose
from ..inference.htest import HypothesisTest
from ..models.lm import LinearModel
from .residual_tests import unit_residuals

MAX_EXACT_ROWS = 5_000
_WORDS = {"greater": "greater than", "two.sided": "not", "less": "less than"}


def dwtest(
    m: LinearModel, alternative: str = "greater", exact: bool | None = None
) -> HypothesisTest:
    """Tests first-order autocorrelation: exactly under 100 rows, else by a normal approximation."""
    alternative = choose("alternative", alternative, list(_WORDS))
    statistic, count = float(durbin_watson(unit_residuals(m))), m.solution.nobs
    if m.solution.df_residual < 2:
        raise SamefitError("The Durbin-Watson test needs two or more residual degrees of freedom.")
    if exact and count > MAX_EXACT_ROWS:
        raise SamefitError(
            f"The exact test takes at most {MAX_EXACT_ROWS:,} rows. Use exact=False."
        )
    q = np.empty((m.solution.rank, count))
    for block in m.orthonormal_blocks():
        q[:, block.span] = block.q
    low, high = (_exact_tails if exact or (exact is None and count < 100) else _normal_tails)(
        q, statistic
    )
    p = {"greater": low, "less": high, "two.sided": 2 * min(low, high)}[alternative]
    words = f"true autocorrelation is {_WORDS[alternative]} 0"
    return HypothesisTest("Durbin-Watson test", "m", "DW", statistic, p, {}, alternative, words)


def _normal_tails(q: np.ndarray, statistic: float) -> tuple[float, float]:
    """From the mean and variance that Durbin and Watson (1950) give."""
    count, df = q.shape[1], q.shape[1] - len(q)
    steps = np.diff(q)
    inner = steps @ steps.T
    bends = np.square(np.diff(steps)).sum() + np.square(steps[:, [0, -1]]).sum()
    trace = 2 * (count - 1) - np.trace(inner)
    trace_of_square = 2 * (3 * count - 4) - 2 * bends + np.square(inner).sum()
    z = (statistic - trace / df) / math.sqrt(
        2 * (trace_of_square - trace**2 / df) / (df * (df + 2))
    )
    return float(special.ndtr(z)), float(special.ndtr(-z))


def _exact_tails(q: np.ndarray, statistic: float) -> tuple[float, float]:
    steps = np.diff(linalg.qr(q.T)[0][:, len(q) :] if len(q) else np.eye(q.shape[1]), axis=0)
    weights = linalg.eigvalsh(steps.T @ steps) - statistic
    if weights.sum() > 0:
        return (low := _positive_chance(-weights)), 1 - low
    return 1 - (high := _positive_chance(weights)), high


def _positive_chance(weights: np.ndarray) -> float:
    """P(sum of weights times chi-squared(1) > 0), inverting along a line through the saddle point.

    The integrand does not cancel there, so a far tail keeps its relative accuracy.
    """
    if weights.max() <= 0:
        return 0.0
    w = weights / weights.max()
    saddle = optimize.brentq(lambda t: (w / (1 - t * w)).sum() - 2 / t, 1e-9, 1 - 1e-9, rtol=1e-4)
    scale = 1 / math.sqrt((np.square(w / (1 - saddle * w))).sum() / 2 + saddle**-2)
    u = np.arange(0, 6 + 70 / len(w), 1 / 16)
    t = saddle + 1j * scale * np.sinh(u)
    terms = (np.exp(-np.log(1 - t[:, None] * w).sum(axis=1) / 2) / t).real * np.cosh(u)
    return float((terms.sum() - terms[0] / 2) * scale / 16 / math.pi)
