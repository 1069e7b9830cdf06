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


def pearson(r: Any, df: Any, alternative: str) -> tuple[Any, Any]:
    """t and p."""
    with np.errstate(divide="ignore", invalid="ignore"):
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


def spearman(
    r: np.ndarray, n: np.ndarray, exact: np.ndarray, alternative: str, continuity: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """S and p: from S's own distribution where `exact` allows and n is small, else from t."""
    middle = (n**3 - n) / 6
    s = middle * (1 - r)
    exact = exact & (n <= 1290) & (r == r)
    p = np.empty(len(r))
    if not exact.all():
        p[~exact] = pearson(
            (1 - s / (middle + 1) if continuity else r)[~exact], n[~exact] - 2, alternative
        )[1]
    for size in set(n[exact].tolist()):
        own = exact & (n == size)
        s[own] = s[own].round()
        tail = spearman_tail.lower_tail(
            middle[own] - _toward(alternative, middle[own] - s[own]), int(size)
        )
        p[own] = _sides(alternative, tail)
    return s, p


def kendall(
    score: np.ndarray,
    n: np.ndarray,
    ties: tuple[np.ndarray, np.ndarray],
    exact: np.ndarray,
    alternative: str,
    continuity: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Where `exact`, T (the concordant pairs) and its p; elsewhere z, with Kendall's tied variance."""
    (x2, x3), (y2, y3), pairs = *ties, n * (n - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The same as (v0 - vt - vu) / 18 + ..., factored so that heavy ties do not cancel.
        triples = pairs * (n - 2)
        variance = (pairs - x2) * (pairs - y2) / (2 * pairs) + (triples - x3) * (
            triples - y3
        ) / np.maximum(9 * triples, 1)
        statistic = (score - continuity * np.sign(score)) / np.sqrt(variance)
    tail = special.ndtr(-_toward(alternative, statistic))
    for size in set(n[exact].tolist()):
        own = exact & (n == size)
        statistic[own] = (pairs[own] / 2 + score[own]) / 2
        tail[own] = _inversions(int(size))[
            ((pairs[own] / 2 - _toward(alternative, score[own])) / 2).astype(int)
        ]
    return statistic, _sides(alternative, tail)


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
