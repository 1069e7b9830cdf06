"""Wilcoxon's statistics: their distributions, and the shifts of the data at which they change."""

import math
from functools import lru_cache

import numpy as np

from ..errors import SamefitError

MOST_EXACT_SHIFTS = 50_000
_MOST_LISTED = 100_000


class RankSum:
    """W counts the differences x[i] - y[j] that are positive. Each difference is a shift."""

    name = "rank sum"

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.samples = x, y
        self.count = len(x) * len(y)
        self.mean = self.count / 2

    def variance(self, ties: float) -> float:
        """`ties` is the sum of t^3 - t over the groups of t tied values."""
        n = sum(map(len, self.samples))
        return self.count * max(n**3 - n - ties, 0) / (12 * n * (n - 1))

    def distribution(self) -> np.ndarray:
        _check_size(self.count)
        return _rank_sum_distribution(*sorted(map(len, self.samples)))

    def shift(self, rank: int) -> float:
        x, y = map(np.sort, self.samples)
        return _smallest_sum(x, -y[::-1], np.zeros(len(x), dtype=np.intp), rank)


class SignedRank:
    """V counts the averages (x[i] + x[j]) / 2, for i <= j, that are positive. Each is a shift."""

    name = "signed rank"

    def __init__(self, x: np.ndarray) -> None:
        self.x = x
        self.samples = (x,)
        self.count = len(x) * (len(x) + 1) // 2
        self.mean = self.count / 2

    def variance(self, ties: float) -> float:
        return self.count * (2 * len(self.x) + 1) / 12 - ties / 48

    def distribution(self) -> np.ndarray:
        _check_size(self.count)
        return _signed_rank_distribution(len(self.x))

    def shift(self, rank: int) -> float:
        halves = np.sort(self.x) / 2
        return _smallest_sum(halves, halves, np.arange(len(halves)), rank)


def median_shift(null: RankSum | SignedRank) -> float:
    """The estimate of Hodges and Lehmann."""
    return (null.shift((null.count + 1) // 2) + null.shift(null.count // 2 + 1)) / 2


def _check_size(count: int) -> None:
    if count > MOST_EXACT_SHIFTS:
        raise SamefitError(
            f"The exact test takes at most {MOST_EXACT_SHIFTS:,} pairs of values, and there are "
            f"{count:,}. Use exact=False."
        )


@lru_cache(maxsize=64)
def _rank_sum_distribution(m: int, n: int) -> np.ndarray:
    """The distribution function, from the product of (1 - q^(n + k)) / (1 - q^k) for k up to m."""
    counts = np.ones(1, dtype=object)  # Python's integers, as floats would cancel
    for k in range(1, m + 1):
        product = np.zeros(k * (n + 2), dtype=object)
        product[: len(counts)] = counts
        product[n + k : n + k + len(counts)] -= counts
        counts = product.reshape(-1, k).cumsum(axis=0).ravel()[: k * n + 1]
    return (counts.cumsum() / math.comb(m + n, m)).astype(float)


@lru_cache(maxsize=64)
def _signed_rank_distribution(n: int) -> np.ndarray:
    """The distribution function of a sum to which each rank is added at the toss of a coin."""
    chances = np.zeros(n * (n + 1) // 2 + 1)
    chances[0] = 1
    for rank in range(1, n + 1):
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return np.minimum(chances.cumsum(), 1)


def _smallest_sum(a: np.ndarray, b: np.ndarray, first: np.ndarray, rank: int) -> float:
    """The `rank`th smallest a[i] + b[j] with j >= first[i], for sorted a and b.

    There can be billions of sums. So, after Monahan (1984), each round picks one of them, and
    narrows each i's range of j to the sums on the right side of it.
    """
    low = first
    high = np.full(len(a), len(b))
    rng = np.random.default_rng(0)  # the choice affects only the time taken
    ends = (high - low).cumsum()
    while ends[-1] > _MOST_LISTED:
        place = rng.integers(ends[-1])
        i = np.searchsorted(ends, place, "right")
        pivot = a[i] + b[high[i] - (ends[i] - place)]
        # Subtraction rounds, so sums within this of the pivot count as equal to it.
        slack = 4 * np.finfo(float).eps * (np.abs(a) + abs(pivot))
        below = np.searchsorted(b, pivot - a - slack, "left").clip(low, high)
        upto = np.searchsorted(b, pivot - a + slack, "right").clip(low, high)
        if rank <= (below - first).sum():
            high = below
        elif rank > (upto - first).sum():
            low = upto
        else:
            return float(pivot)
        ends = (high - low).cumsum()
    sizes = high - low
    sums = np.repeat(a, sizes) + b[np.arange(ends[-1]) - np.repeat(ends - high, sizes)]
    place = rank - 1 - (low - first).sum()
    return float(np.partition(sums, place)[place])
