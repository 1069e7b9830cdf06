"""R's statistics and p-values for a correlation. Each takes numbers or arrays alike."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from ..errors import SamefitError
from ..inference.alternatives import Values, p_from_tail, sided, t_p_value, tail_chance, toward
from . import spearman_tail

MAX_EXACT_KENDALL = 1_000


@np.errstate(divide="ignore", invalid="ignore")
def pearson(r: Values, df: Values, alternative: str) -> tuple[Values, Values]:
    """t and p."""
    t = r * np.sqrt(np.divide(df, (1 - r) * (1 + r)))
    return t, t_p_value(t, df, alternative)


def fisher_interval(r: float, n: int, alternative: str, level: float) -> tuple[float, float]:
    if math.isnan(r):
        return r, r
    margin = -special.ndtri(tail_chance(alternative, level)) / math.sqrt(n - 3)
    z = math.atanh(r) if abs(r) < 1 else r * math.inf
    return sided(alternative, math.tanh(z - margin), math.tanh(z + margin), least=-1.0, most=1.0)


# The most rows for which R takes the statistic's own distribution, where there are no ties.
MOST_ROWS_COUNTED = {"kendall": 49, "spearman": 1290}


def spearman_counted(r: Values, n: int, alternative: str) -> tuple[Values, Values]:
    """S and p."""
    middle = (n**3 - n) / 6
    s = np.rint(middle * (1 - r))
    tail = spearman_tail.lower_tail(np.asarray(middle - toward(alternative, middle - s)), n)
    return s, p_from_tail(alternative, tail)


def spearman_collapses(r: Values, n: int, alternative: str) -> np.ndarray:
    """Where `spearman_counted` departs from R, whose series falls to nothing."""
    s = np.rint((n**3 - n) / 6 * (1 - toward(alternative, r)))
    return spearman_tail.collapses(np.asarray(s), n)


def spearman_by_t(
    r: Values, n: Values, alternative: str, continuity: bool = False
) -> tuple[Values, Values]:
    """S and p."""
    middle = (n**3 - n) / 6
    s = middle * (1 - r)
    _, p = pearson(1 - s / (middle + 1) if continuity else r, n - 2, alternative)
    return s, p


def kendall_counted(r: Values, n: int, alternative: str) -> tuple[Values, Values]:
    """T, the concordant pairs, and p."""
    half = n * (n - 1) / 4
    against = np.rint(half * (1 - toward(alternative, r))).astype(int)
    return np.rint(half * (1 + r)), p_from_tail(alternative, _inversion_distribution(n)[against])


@np.errstate(divide="ignore", invalid="ignore")
def kendall_by_z(
    score: Values, n: Values, x_ties: np.ndarray, y_ties: np.ndarray, alternative: str
) -> tuple[Values, Values]:
    """z, with Kendall's variance under ties, and p. The ties are each column's `tie_sums`."""
    pairs = n * (n - 1)
    triples = pairs * (n - 2)
    # The textbook's (v0 - vt - vu) / 18 + ..., factored so that heavy ties do not cancel.
    variance = (pairs - x_ties[0]) * (pairs - y_ties[0]) / (2 * pairs)
    variance += (triples - x_ties[1]) * (triples - y_ties[1]) / np.maximum(9 * triples, 1)
    z = score / np.sqrt(variance)
    return z, p_from_tail(alternative, special.ndtr(-toward(alternative, z)))


COUNTED = {"spearman": spearman_counted, "kendall": kendall_counted}


@lru_cache(maxsize=64)
def _inversion_distribution(n: int) -> np.ndarray:
    """The distribution function of the number of inversions in a random permutation."""
    if n > MAX_EXACT_KENDALL:
        raise SamefitError(
            f"The exact test takes at most {MAX_EXACT_KENDALL:,} pairs. Use exact=False."
        )
    chances = np.ones(1)
    for k in range(2, n + 1):
        running = np.pad(chances, (0, k - 1)).cumsum()
        chances = (running - np.pad(running[:-k], (k, 0))) / k
        half = len(chances) // 2
        chances[-half:] = chances[:half][::-1]  # the rising half has not cancelled
    return np.minimum(chances.cumsum(), 1)
