"""R's statistics and p-values for a correlation. Each takes numbers or arrays alike."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from ..errors import SamefitError
from . import spearman_tail

ALTERNATIVES = ["two.sided", "less", "greater"]
MAX_EXACT_KENDALL = 1_000
_SIGNS = {"less": -1.0, "greater": 1.0}


def _toward(alternative: str, value: Any) -> Any:
    """`value`, signed so that larger is stronger evidence for the alternative."""
    return abs(value) if alternative == "two.sided" else _SIGNS[alternative] * value


def _sides(alternative: str, tail: Any) -> Any:
    return np.minimum(2 * tail, 1) if alternative == "two.sided" else tail


@np.errstate(divide="ignore", invalid="ignore")
def pearson(r: Any, df: Any, alternative: str) -> tuple[Any, Any]:
    """t and p."""
    t = r * np.sqrt(np.divide(df, (1 - r) * (1 + r)))
    return t, _sides(alternative, special.stdtr(df, -_toward(alternative, t)))


def fisher_interval(r: float, n: int, alternative: str, level: float) -> tuple[float, float]:
    if not abs(r) < 1:
        return (-1.0 if alternative == "less" else r), (1.0 if alternative == "greater" else r)
    reach = special.ndtri((1 + level) / 2 if alternative == "two.sided" else level) / math.sqrt(
        n - 3
    )
    lower, upper = math.tanh(math.atanh(r) - reach), math.tanh(math.atanh(r) + reach)
    return (-1.0 if alternative == "less" else lower), (1.0 if alternative == "greater" else upper)


def counts_by_default(method: str, n: Any) -> Any:
    """Whether R takes the statistic's own distribution, where there are no ties."""
    return n < 50 if method == "kendall" else n <= 1290


def spearman_counted(r: Any, n: int, alternative: str) -> tuple[Any, Any]:
    """S and p."""
    middle = (n**3 - n) / 6
    s = np.rint(middle * (1 - r))
    tail = spearman_tail.lower_tail(middle - _toward(alternative, middle - s), n)
    return s, _sides(alternative, tail)


def spearman_by_t(r: Any, n: Any, alternative: str, continuity: bool = False) -> tuple[Any, Any]:
    """S and p."""
    middle = (n**3 - n) / 6
    s = middle * (1 - r)
    return s, pearson(1 - s / (middle + 1) if continuity else r, n - 2, alternative)[1]


def kendall_counted(r: Any, n: int, alternative: str) -> tuple[Any, Any]:
    """T, the concordant pairs, and p."""
    half = n * (n - 1) / 4
    against = np.rint(half * (1 - _toward(alternative, r))).astype(int)
    return np.rint(half * (1 + r)), _sides(alternative, _inversions(n)[against])


def kendall_by_z(
    score: Any, n: Any, ties: tuple[Any, Any], alternative: str, continuity: bool = False
) -> tuple[Any, Any]:
    """z, with Kendall's variance under ties, and p."""
    (x2, x3), (y2, y3), pairs = *ties, n * (n - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The same as (v0 - vt - vu) / 18 + ..., factored so that heavy ties do not cancel.
        triples = pairs * (n - 2)
        variance = (pairs - x2) * (pairs - y2) / (2 * pairs)
        variance += (triples - x3) * (triples - y3) / np.maximum(9 * triples, 1)
        z = (score - continuity * np.sign(score)) / np.sqrt(variance)
    return z, _sides(alternative, special.ndtr(-_toward(alternative, z)))


COUNTED = {"spearman": spearman_counted, "kendall": kendall_counted}


@lru_cache(maxsize=64)
def _inversions(n: int) -> np.ndarray:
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
