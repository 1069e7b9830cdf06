"""The least-squares solution that a triangle holds, with R's choice of aliased columns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from .triangle import Triangle, fold, triangulate

EPSILON = 2.0**-52
_NOISE = 4 * EPSILON  # of a value that came out of a few operations
_FACTOR_NOISE = 1e-12  # of the triangle itself, at worst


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
    nobs: int
    block_columns: np.ndarray  # where each of the model's columns lies in a block
    kept: np.ndarray  # which of the model's columns are not aliased
    centre: np.ndarray  # of every line of a block; zero without an intercept
    projections: (
        np.ndarray
    )  # a row for each kept column; a column for every column and the response
    r: np.ndarray
    inverse: np.ndarray
    column_norms: np.ndarray  # lengths of every column and the response, before centring
    centred_coefficients: np.ndarray
    coefficients: np.ndarray  # for the columns as they are
    residual_norm: float

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def df_residual(self) -> int:
        return self.nobs - len(self.kept)

    @property
    def sigma(self) -> float:
        return self.residual_norm / math.sqrt(self.df_residual) if self.df_residual else math.nan

    @property
    def rss(self) -> float:
        return self.residual_norm * self.residual_norm

    @property
    def effects(self) -> np.ndarray:
        """What each column adds, in turn, to the fit. The intercept's is about the centre."""
        return self.projections[:, -1]

    @cached_property
    def explained_norm(self) -> float:
        return math.hypot(*self.effects[int(self.intercept) :].tolist())

    @property
    def constant_response(self) -> bool:
        return (
            math.hypot(self.explained_norm, self.residual_norm)
            <= _NOISE / 2 * self.column_norms[-1]
        )

    @cached_property
    def kept_centre(self) -> np.ndarray:
        return np.asarray(self.centre[self.block_columns[self.kept]])

    @cached_property
    def cov_root(self) -> np.ndarray:
        """For the columns as they are: `root @ root.T` is the inverse of X'WX."""
        root = self.inverse.copy()
        if self.intercept:
            root[0] -= self.kept_centre @ self.inverse
        return root

    @cached_property
    def unit_errors(self) -> np.ndarray:
        """The standard errors that a sigma of one would give."""
        return norms(self.cov_root, axis=1)

    def kept_columns(self, centred: np.ndarray) -> np.ndarray:
        """The kept columns' block_columns of a block."""
        if self.rank == len(centred) - 2 + self.intercept:
            return centred[1 - self.intercept : -1]
        return np.asarray(centred[self.block_columns[self.kept]])

    def fit_of(self, centred: np.ndarray) -> np.ndarray:
        """Fitted values of a block, about the response's centre."""
        if not self.rank:
            return np.zeros(centred.shape[1])
        return np.asarray(blas.dgemv(1.0, self.kept_columns(centred).T, self.centred_coefficients))

    def whitened(self, centred: np.ndarray) -> np.ndarray:
        """A block in the basis where the weighted fitted rows are orthonormal. May overwrite it."""
        if not self.rank:
            return centred[:0]
        return np.asarray(
            blas.dtrmm(1.0, self.inverse, self.kept_columns(centred).T, side=1, overwrite_b=1).T
        )

    def estimable(self, centred: np.ndarray, weight: float) -> np.ndarray:
        """Whether each row keeps to the relations that made columns aliased.

        `weight` is the total weight of the fitted rows.
        """
        aliased = np.delete(np.arange(len(self.block_columns)), self.kept)
        relation = self.inverse @ self.projections[:, aliased]
        own, others = centred[self.block_columns[aliased]], self.kept_columns(centred)
        typical = norms(self.projections[:, aliased]) / math.sqrt(weight)
        offsets = np.abs(self.centre[self.block_columns[aliased]]) + np.abs(
            self.kept_centre
        ) @ np.abs(relation)
        slack = 1e-6 * (np.abs(relation.T) @ np.abs(others) + typical[:, None])
        gaps = np.abs(own - relation.T @ others)
        return np.asarray(~(gaps > slack + 4 * _NOISE * offsets[:, None]).any(axis=0))


@dataclass(frozen=True)
class AliasingRule:
    """When a column counts as a combination of those before it."""

    tol: float
    spread: Callable[[], np.ndarray] | None = None


def solve(
    triangle: Triangle,
    intercept: bool,
    rule: AliasingRule,
    columns: Sequence[int] | np.ndarray | None = None,
) -> Solution:
    """Regress the triangle's last column on `columns`, or on all but the first.

    Columns are taken left to right. One is aliased if those before explain it to within `tol` of
    its length about its mean, or to within rounding. `spread` gives each of the triangle's columns
    a share of its length to use instead, where that is less.
    """
    tol, spread = rule.tol, rule.spread
    last = len(triangle.centre) - 1
    if columns is None:
        block_columns = np.arange(1 - intercept, last)
    else:
        block_columns = np.array([*[0] * intercept, *columns], dtype=np.intp)
    raw = triangle.about(0.0)
    if columns is None and intercept:
        r, centre = triangle.r, triangle.centre
    else:
        chosen = np.append(block_columns, last)
        raw = raw[:, chosen]
        r = triangulate(triangle.r[:, chosen] if intercept else raw.copy())
        centre = triangle.centre if intercept else np.zeros(last + 1)
    column_norms = norms(raw)
    kept, projections, own = np.arange(len(block_columns)), r, r[:-1, :-1]
    inverse = _inverse(own) if (np.abs(own.diagonal()) > tol * column_norms[:-1]).all() else None
    if (
        inverse is None
        or len(block_columns) > triangle.nobs
        or _first_noise(inverse, column_norms[:-1]) is not None
    ):
        centred = norms(raw[1:, :-1])
        scale = (
            centred
            if spread is None
            else np.minimum(centred, column_norms[:-1] * spread()[block_columns])
        )
        limits = np.maximum(tol * scale, min(tol, _FACTOR_NOISE) * norms(r[:, :-1]) * (scale > 0))
        kept, projections, inverse = _without_aliased(r, limits, column_norms, triangle.nobs)
        own = projections[:-1, kept]
    residual_norm = abs(float(projections[-1, -1])) if triangle.nobs > len(kept) else 0.0
    shifted = lapack.dtrtrs(own, projections[:-1, -1])[0] if len(kept) else np.empty(0)
    coefficients = shifted.copy()
    if intercept:
        coefficients[0] += centre[-1] - centre[block_columns[kept]] @ shifted
    return Solution(
        intercept, triangle.nobs, block_columns, kept, centre, projections[:-1], own, inverse, column_norms,
        shifted, coefficients, residual_norm,
    )  # fmt: skip


def _inverse(r: np.ndarray) -> np.ndarray:
    return np.asarray(lapack.dtrtri(r)[0]) if len(r) else r


def _first_noise(inverse: np.ndarray, column_norms: np.ndarray) -> int | None:
    """The first column whose own part is no more than the rounding in it and those before it."""
    growth = column_norms @ np.abs(inverse)
    return None if growth.max(initial=0) < 1 / _NOISE else int(np.argmin(growth < 1 / _NOISE))


def _without_aliased(
    r: np.ndarray, limits: np.ndarray, column_norms: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The kept columns, their rows of the triangle with the response's, and the inverse."""
    limits = np.maximum(limits, _NOISE * column_norms[:-1])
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
        if (noise := _first_noise(inverse, column_norms[kept])) is None:
            return np.array(kept, dtype=np.intp), work[[*kept, -1]], inverse
        limits[kept[noise]] = np.inf
