"""The least-squares solution that a factor holds, with R's choice of aliased columns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from .factor import Factor, fold, triangle

EPSILON = 2.0**-52
_NOISE = 4 * EPSILON  # of a value that came out of a few operations
_FACTOR_NOISE = 1e-12  # of the factor itself, at worst


def norms(matrix: np.ndarray, axis: int = 0) -> np.ndarray:
    """Euclidean lengths that neither overflow nor vanish at 1e200 and 1e-200."""
    if matrix.size < 1000:
        return np.asarray(np.hypot.reduce(matrix, axis, initial=0))
    largest = np.abs(matrix).max(axis, keepdims=True, initial=1e-300)
    return np.asarray(np.linalg.norm(matrix / largest, axis=axis) * largest.squeeze(axis))


@dataclass(frozen=True, eq=False)
class Solution:
    """Arrays cover the columns that were kept, about `centre` unless it is said otherwise."""

    intercept: bool
    count: int
    lines: np.ndarray  # where each of the model's columns lies in a block
    kept: np.ndarray  # which of the model's columns are not aliased
    centre: np.ndarray  # of every line of a block; zero without an intercept
    whole: np.ndarray  # a row for each kept column; a column for every column and the response
    r: np.ndarray
    inverse: np.ndarray
    sizes: np.ndarray  # lengths of every column and the response, before centring
    centred_coefficients: np.ndarray
    coefficients: np.ndarray  # for the columns as they are
    residual_norm: float

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def df_residual(self) -> int:
        return self.count - len(self.kept)

    @property
    def sigma(self) -> float:
        return self.residual_norm / math.sqrt(self.df_residual) if self.df_residual else math.nan

    @property
    def rss(self) -> float:
        return self.residual_norm * self.residual_norm

    @property
    def effects(self) -> np.ndarray:
        """What each column adds, in turn, to the fit. The intercept's is about the centre."""
        return self.whole[:, -1]

    @cached_property
    def explained_norm(self) -> float:
        return math.hypot(*self.effects[int(self.intercept) :].tolist())

    @property
    def constant_response(self) -> bool:
        return math.hypot(self.explained_norm, self.residual_norm) <= _NOISE / 2 * self.sizes[-1]

    @cached_property
    def kept_centre(self) -> np.ndarray:
        return np.asarray(self.centre[self.lines[self.kept]])

    @cached_property
    def root(self) -> np.ndarray:
        """For the columns as they are: `root @ root.T` is the inverse of X'WX."""
        root = self.inverse.copy()
        if self.intercept:
            root[0] -= self.kept_centre @ self.inverse
        return root

    @cached_property
    def unit_errors(self) -> np.ndarray:
        """The standard errors that a sigma of one would give."""
        return norms(self.root, axis=1)

    def columns(self, centred: np.ndarray) -> np.ndarray:
        """The kept columns' lines of a block."""
        if self.rank == len(centred) - 2 + self.intercept:
            return centred[1 - self.intercept : -1]
        return np.asarray(centred[self.lines[self.kept]])

    def fit_of(self, centred: np.ndarray) -> np.ndarray:
        """Fitted values of a block, about the response's centre."""
        if not self.rank:
            return np.zeros(centred.shape[1])
        return np.asarray(blas.dgemv(1.0, self.columns(centred).T, self.centred_coefficients))

    def whitened(self, centred: np.ndarray) -> np.ndarray:
        """A block in the basis where the weighted fitted rows are orthonormal. May overwrite it."""
        if not self.rank:
            return centred[:0]
        return np.asarray(
            blas.dtrmm(1.0, self.inverse, self.columns(centred).T, side=1, overwrite_b=1).T
        )

    def estimable(self, centred: np.ndarray, weight: float) -> np.ndarray:
        """Whether each row keeps to the relations that made columns aliased.

        `weight` is the total weight of the fitted rows.
        """
        aliased = np.delete(np.arange(len(self.lines)), self.kept)
        relation = self.inverse @ self.whole[:, aliased]
        own, others = centred[self.lines[aliased]], self.columns(centred)
        typical = norms(self.whole[:, aliased]) / math.sqrt(weight)
        offsets = np.abs(self.centre[self.lines[aliased]]) + np.abs(self.kept_centre) @ np.abs(
            relation
        )
        slack = 1e-6 * (np.abs(relation.T) @ np.abs(others) + typical[:, None])
        gaps = np.abs(own - relation.T @ others)
        return np.asarray(~(gaps > slack + 4 * _NOISE * offsets[:, None]).any(axis=0))


def solve(
    factor: Factor,
    intercept: bool,
    tol: float,
    columns: Sequence[int] | np.ndarray | None = None,
    spread: Callable[[], np.ndarray] | None = None,
) -> Solution:
    """Regress the factor's last column on `columns`, or on all but the first.

    Columns are taken left to right. One is aliased if those before explain it to within `tol` of
    its length about its mean, or to within rounding. `spread` gives each of the factor's columns
    a share of its length to use instead, where that is less.
    """
    last = len(factor.centre) - 1
    if columns is None:
        lines = np.arange(1 - intercept, last)
    else:
        lines = np.array([*[0] * intercept, *columns], dtype=np.intp)
    raw = factor.about(0.0)
    if columns is None and intercept:
        r, centre = factor.r, factor.centre
    else:
        chosen = np.append(lines, last)
        raw = raw[:, chosen]
        r = triangle(factor.r[:, chosen] if intercept else raw.copy())
        centre = factor.centre if intercept else np.zeros(last + 1)
    sizes = norms(raw)
    kept, whole, own = np.arange(len(lines)), r, r[:-1, :-1]
    inverse = _inverse(own) if (np.abs(own.diagonal()) > tol * sizes[:-1]).all() else None
    if (
        inverse is None
        or len(lines) > factor.count
        or _first_noise(inverse, sizes[:-1]) is not None
    ):
        centred = norms(raw[1:, :-1])
        scale = centred if spread is None else np.minimum(centred, sizes[:-1] * spread()[lines])
        limits = np.maximum(tol * scale, min(tol, _FACTOR_NOISE) * norms(r[:, :-1]) * (scale > 0))
        kept, whole, inverse = _without_aliased(r, limits, sizes, factor.count)
        own = whole[:-1, kept]
    residual_norm = abs(float(whole[-1, -1])) if factor.count > len(kept) else 0.0
    shifted = lapack.dtrtrs(own, whole[:-1, -1])[0] if len(kept) else np.empty(0)
    coefficients = shifted.copy()
    if intercept:
        coefficients[0] += centre[-1] - centre[lines[kept]] @ shifted
    return Solution(
        intercept, factor.count, lines, kept, centre, whole[:-1], own, inverse, sizes,
        shifted, coefficients, residual_norm,
    )  # fmt: skip


def _inverse(r: np.ndarray) -> np.ndarray:
    return np.asarray(lapack.dtrtri(r)[0]) if len(r) else r


def _first_noise(inverse: np.ndarray, sizes: np.ndarray) -> int | None:
    """The first column whose own part is no more than the rounding in it and those before it."""
    growth = sizes @ np.abs(inverse)
    return None if growth.max(initial=0) < 1 / _NOISE else int(np.argmin(growth < 1 / _NOISE))


def _without_aliased(
    r: np.ndarray, limits: np.ndarray, sizes: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The kept columns, their rows of the triangle with the response's, and the inverse."""
    limits = np.maximum(limits, _NOISE * sizes[:-1])
    while True:
        work, kept = r.copy(order="F"), list[int]()
        for j, limit in enumerate(limits):
            if abs(work[j, j]) > limit and len(kept) < count:
                kept.append(j)
            elif work[j, j + 1 :].any():  # hand the row's share on to the later columns
                work[j + 1 :, j + 1 :] = fold(
                    work[j + 1 :, j + 1 :], work[j : j + 1, j + 1 :].copy()
                )
        inverse = _inverse(work[np.ix_(kept, kept)])
        if (noise := _first_noise(inverse, sizes[kept])) is None:
            return np.array(kept, dtype=np.intp), work[[*kept, -1]], inverse
        limits[kept[noise]] = np.inf
