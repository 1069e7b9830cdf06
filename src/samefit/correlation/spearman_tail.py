"""The chance, under independence, that Spearman's S = sum (i - rank)^2 is at most a value."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse, special

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

# Edgeworth coefficients of Best and Roberts (1975), Algorithm AS 89.
_C = (0.2274, 0.2531, 0.1745, 0.0758, 0.1033, 0.3932, 0.0879, 0.0151, 0.0072, 0.0831, 0.0131, 4.6e-4)  # fmt: skip
_GRID = 128


def lower_tail(s: np.ndarray, n: int) -> np.ndarray:
    """R's value, except where its series falls to nothing: there the tail itself."""
    if n < 10:
        return _counted(n)[(s // 2).astype(int)]
    p = _series(s, n)
    if (collapsed := _is_impossible(p, n)).any():
        p = np.array(p)
        p[collapsed] = true_tail(s[collapsed], n)
    return p


def collapses(s: np.ndarray, n: int) -> np.ndarray:
    """Where R's series gives less than the chance of a single order."""
    return _is_impossible(_series(s, n), n) & (n >= 10)


def _is_impossible(p: np.ndarray, n: int) -> np.ndarray:
    return p <= math.exp(-math.lgamma(n + 1))


def _series(s: np.ndarray, n: int) -> np.ndarray:
    b = 1 / n
    c = _C
    x = (1 - 6 * (s + 1) / (n**3 - n)) * math.sqrt(n - 1)
    y = x * x
    inner = c[6] + c[7] * b - y * (c[8] - c[9] * b + y * b * (c[10] - c[11] * y))
    series = (
        x * b * (c[0] + b * (c[1] + c[2] * b) + y * (-c[3] + b * (c[4] + c[5] * b) - y * b * inner))
    )
    return np.minimum(series * np.exp(-y / 2) + special.ndtr(-x), 1)


def counted_up_to(n: int) -> int:
    """The largest S up to which the tail is counted exactly."""
    if n < 10:
        return (n**3 - n) // 3
    if n <= 30:
        return min((n**3 - n) // 18, 240)
    return 120 if n <= 62 else -1


def true_tail(s: np.ndarray, n: int) -> np.ndarray:
    p = np.empty(len(s))
    near = s <= counted_up_to(n)
    if near.any():
        p[near] = _counted(n)[(s[near] // 2).astype(int)]
    if not near.all():
        p[~near] = approximate_tail(s[~near], n)
    return p


@lru_cache(maxsize=64)
def _counted(n: int) -> np.ndarray:
    """The distribution function of S / 2, by counting.

    S / 2 adds up, over k, how far the sum of the first k ranks exceeds its least. So it is enough
    to count by the set of ranks used so far, and to drop a set once it cannot finish in time.
    """
    top = counted_up_to(n) // 2
    sets = np.zeros(1, dtype=np.int64)  # a bit for each rank that is used
    counts = np.zeros((1, top + 1))  # for each set, the ways to reach each total
    counts[0, 0] = 1
    ranks = np.arange(n)
    for k in range(1, n + 1):
        parents, added = np.nonzero(((sets[:, None] >> ranks) & 1) == 0)
        grown, child = np.unique(sets[parents] | (1 << added), return_inverse=True)
        used = (grown[:, None] >> ranks) & 1
        excess = used @ ranks - k * (k - 1) // 2
        unused = np.nonzero(used == 0)[1].reshape(len(grown), n - k)
        to_finish = (n - k) * excess + (unused - ranks[k:]) @ (n - ranks[k:])
        so_far = np.full(len(grown), top + 1)
        np.minimum.at(so_far, child, (counts > 0).argmax(axis=1)[parents])
        alive = np.flatnonzero(so_far + excess + to_finish <= top)
        merged = sparse.csr_array((np.ones(len(child)), (child, parents)))[alive] @ counts
        sets = grown[alive]
        counts = np.zeros_like(merged)
        for shift in np.unique(excess[alive]):
            shifted = excess[alive] == shift
            counts[shifted, shift:] = merged[shifted, : top + 1 - shift]
    return np.asarray(counts[0].cumsum() / float(math.factorial(n)))


def approximate_tail(s: np.ndarray, n: int) -> np.ndarray:
    """Barndorff-Nielsen's saddle-point formula."""
    log_tilt, energy, determinant = _generating_function(min(n, _GRID))
    u = np.linspace(log_tilt[0], log_tilt[-1], 2000)
    tilt = np.exp(u) / (n * n - 1)
    k, slope, curvature = (n * energy(u, order) + determinant(u, order) for order in range(3))
    mean = -slope / tilt
    variance = (curvature - slope) / tilt**2
    w = -np.sqrt(-2 * (tilt * mean + k))
    z = w + np.log(-np.sinh(tilt) * np.sqrt(np.abs(variance)) / w) / w
    # S takes even values only, and is zero for just one permutation.
    means = np.append(1, mean[mean > 2][::-1])
    tails = special.log_ndtr(z[mean > 2][::-1])
    return np.asarray(np.exp(np.interp(s + 1, means, np.append(-math.lgamma(n + 1), tails))))


@lru_cache(maxsize=256)
def _generating_function(points: int) -> tuple[np.ndarray, "BSpline", "BSpline"]:
    """log E exp(-tS) is n times one smooth function of log(t n^2), plus another.

    It is the logarithm of a permanent, which McCullagh (2014) approximates from the doubly
    stochastic scaling of the matrix and one determinant.
    """
    from scipy.interpolate import make_interp_spline

    log_tilt = np.linspace(0, math.log(points**2 / 2), 30)
    distances = np.subtract.outer(np.arange(points), np.arange(points)) ** 2 / (points**2 - 1)
    energies = []
    determinants = []
    scale = np.ones(points)
    for tilt in np.exp(log_tilt):
        kernel = np.exp(-tilt * distances) / points
        for _ in range(45):
            scale = np.sqrt(scale / (kernel @ scale))
        spectrum = np.linalg.eigvalsh(kernel * np.outer(scale, scale))[:-1]
        energies.append(-2 * np.log(scale).mean())
        determinants.append(-np.log1p(-(spectrum**2)).sum() / 2)
    return (
        log_tilt,
        make_interp_spline(log_tilt, energies, 5),
        make_interp_spline(log_tilt, determinants, 5),
    )
