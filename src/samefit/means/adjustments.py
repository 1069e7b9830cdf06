"""P-values and critical values for a family of estimates, adjusted for how many there are."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import optimize, special
from scipy.stats import qmc

from ..errors import SamefitError, choose
from ..inference import studentized_range
from ..inference.p_adjust import ADJUSTMENTS, p_adjust
from ..inference.table import f_test
from ..models.estimate import LinearEstimate
from ..models.statistics import critical_value

TWO_SIDED = ["tukey", "scheffe", "dunnettx", "mvt"]
MAX_MVT = 200
_DIRECTIONS = 2**15
_LEAST_DF = 2  # for the studentized range, as in R


def adjustment(given: object) -> str:
    """The method that `given` spells or abbreviates, in any case."""
    methods = {name.lower(): name for name in [*TWO_SIDED, "sidak", *ADJUSTMENTS]}
    return methods[choose("adjust", given.lower() if isinstance(given, str) else given, [*methods])]


def for_intervals(method: str) -> str:
    """Stepwise methods have no intervals, so Bonferroni's stand in."""
    return method if method in (*TWO_SIDED, "sidak", "none") else "bonferroni"


def means_with(pairs: int) -> float:
    """The number of means that would have this many pairs."""
    return (1 + math.sqrt(1 + 8 * pairs)) / 2


@dataclass(frozen=True, eq=False)
class Family:
    """Estimates that are adjusted together. `rows` are those of `group` that can be estimated.

    `df` is that of the rows. `estimate` and its `weights` cover every family.
    """

    group: np.ndarray
    rows: np.ndarray
    df: np.ndarray
    estimate: LinearEstimate
    weights: np.ndarray

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def means(self) -> float:
        return means_with(max(self.size, 1))

    @cached_property
    def rank(self) -> int:
        """As in R, of the whole group."""
        return int(np.linalg.matrix_rank(self.weights[self.group]))

    def _needs(self, method: str) -> bool:
        return self.size > 1 or method == "scheffe"

    def p_values(self, method: str, t: np.ndarray, unadjusted: np.ndarray) -> np.ndarray:
        if not self._needs(method):
            return unadjusted
        if method in ADJUSTMENTS:
            return p_adjust(unadjusted, method)
        if method == "sidak":
            return _sidak(unadjusted, self.size)
        p = np.full(self.size, np.nan)
        for df in np.unique(self.df[self.df > 0]):
            own = self.df == df
            p[own] = self._tail(method, np.abs(t[own]), df)
        return p

    def critical_values(self, method: str, level: float, sides: int) -> np.ndarray:
        """How many standard errors each interval reaches."""
        error_rate = 1 - level
        if method == "bonferroni":
            error_rate /= self.size
        elif method == "sidak":
            error_rate = -math.expm1(math.log(level) / self.size)
        distinct, places = np.unique(self.df, return_inverse=True)
        if method not in TWO_SIDED or not self._needs(method):
            return critical_value(distinct, 1 - error_rate * 2 / sides)[places]
        return np.array([self._critical_value(method, level, df) for df in distinct])[places]

    def _tail(self, method: str, t: np.ndarray, df: float) -> np.ndarray:
        """The chance that the family's most extreme statistic is further from zero than `t`."""
        if method == "scheffe":
            return _tail_of_length(t, self.rank, df)
        if method == "mvt":
            rank, reaches = self._reaches
            return np.asarray(_tail_of_length(t[:, None] / reaches, rank, df).mean(axis=1))
        if df < _LEAST_DF:
            return np.full(len(t), np.nan)
        tukey = studentized_range.survival(math.sqrt(2) * t, self.means, df)
        if method == "tukey":
            return tukey
        # emmeans' approximation to Dunnett's distribution was seen to be this mixture.
        sidak = _sidak(2 * special.stdtr(df, -t), self.size)
        return (sidak + (self.size - 1) * tukey) / self.size

    def _critical_value(self, method: str, level: float, df: float) -> float:
        if not df > 0:
            return math.nan
        if method == "tukey" and df >= _LEAST_DF:
            return _tukey_critical_value(level, self.means, df)
        return _root(lambda t: self._tail(method, np.array([t]), df)[0] - (1 - level))

    @cached_property
    def _reaches(self) -> tuple[int, np.ndarray]:
        """The rank, and quantiles of the largest statistic that a vector of length one gives.

        A multivariate t vector is a length times a direction (Deák 1980). The length has a known
        distribution, so only the directions need to be sampled.
        """
        if self.size > MAX_MVT:
            raise SamefitError(
                f"adjust='mvt' takes at most {MAX_MVT} estimates at once, not {self.size:,}. "
                "Use adjust='sidak'."
            )
        matrix = self.estimate.covariance.matrix(self.estimate.directions[self.rows])
        errors = np.sqrt(matrix.diagonal())
        if not (errors > 0).all():
            return 1, np.full(1, np.nan)
        variances, axes = np.linalg.eigh(matrix / np.outer(errors, errors))
        kept = np.flatnonzero(variances > 1e-10)[::-1]
        loadings = axes[:, kept] * np.sqrt(variances[kept])
        largest = np.abs(loadings @ _unit_vectors(len(kept))).max(axis=0)
        return len(kept), np.sort(largest).reshape(512, -1).mean(axis=1)


@lru_cache(maxsize=4)
def _unit_vectors(dimensions: int) -> np.ndarray:
    """Evenly spread directions, one in each column, and the same ones every time."""
    normal = special.ndtri(qmc.Sobol(dimensions, seed=0, bits=52).random(_DIRECTIONS)).T
    return np.asarray(normal / np.linalg.norm(normal, axis=0))


@lru_cache(maxsize=64)
def _tukey_critical_value(level: float, means: float, df: float) -> float:
    return studentized_range.quantile(level, means, df) / math.sqrt(2)


def _tail_of_length(length: np.ndarray, rank: int, df: float) -> np.ndarray:
    """The chance that a spherical t vector with `rank` elements is longer than this."""
    return f_test(length**2 / rank, rank, df)


@np.errstate(divide="ignore")
def _sidak(p: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(-np.expm1(size * np.log1p(-p)))


def _root(falling: Callable[[float], float]) -> float:
    high = 4.0
    while falling(high) > 0:
        high *= 4
    return float(optimize.brentq(falling, 0, high, rtol=1e-13)) if falling(0) > 0 else math.nan
