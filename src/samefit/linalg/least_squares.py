"""The least-squares solution that a triangle holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from ..errors import SamefitError
from .aliasing import AliasingRule, Offered, choose_columns
from .lengths import NOISE, norms
from .triangle import Triangle, triangulate


@dataclass(frozen=True, eq=False)
class Solution:
    """Arrays cover the columns that were kept, about `centre`, unless it is said otherwise."""

    intercept: bool
    nobs: int
    block_columns: np.ndarray  # Where each of the model's columns lies in a block.
    kept: np.ndarray  # Which of the model's columns are not aliased.
    centre: np.ndarray  # Of every column of a block. It is zero without an intercept.
    projections: np.ndarray  # Of every column and the response, on each kept column in turn.
    r: np.ndarray
    inverse: np.ndarray
    column_norms: np.ndarray  # The lengths of every column and the response, before centring.
    remainders: np.ndarray  # The length of what those before it leave of every column.
    centred_coefficients: np.ndarray
    coefficients: np.ndarray  # For the columns as they are.
    residual_norm: float
    kept_despite_offset: bool  # Whether a column was kept that R drops.
    dropped_for_offset: tuple[int, ...]  # The aliased columns that centring would save.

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
        variation = math.hypot(self.explained_norm, self.residual_norm)
        return bool(variation <= NOISE / 2 * self.column_norms[-1])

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
        """The part of a block that holds the kept columns."""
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
        actual = centred[self.block_columns[aliased]]
        others = self.kept_columns(centred)
        gaps = np.abs(actual - relation.T @ others)
        spread = norms(self.projections[:, aliased]) / math.sqrt(weight)
        offsets = np.abs(self.centre[self.block_columns[aliased]])
        offsets += np.abs(self.kept_centre) @ np.abs(relation)
        # A rounded copy keeps to its relation only roughly, in the fitted rows and in new ones.
        fitted_gaps = self.remainders[aliased] / math.sqrt(weight)
        slack = 1e-6 * spread + 4 * NOISE * offsets + 100 * fitted_gaps
        row_slack = 1e-6 * np.abs(relation.T) @ np.abs(others)
        return np.asarray(~(gaps > slack[:, None] + row_slack).any(axis=0))


def check_coefficients(coefficients: np.ndarray) -> None:
    if np.isinf(coefficients).any():
        raise SamefitError(
            "A coefficient overflows, as the response is so large beside a predictor. "
            "Rescale the variables."
        )


def solve(
    triangle: Triangle,
    intercept: bool,
    rule: AliasingRule,
    columns: Sequence[int] | np.ndarray | None = None,
) -> Solution:
    """Regress the triangle's last column on `columns`, or on all the others but the ones."""
    last = len(triangle.centre) - 1
    if columns is None:
        block_columns = np.arange(0 if intercept else 1, last)
    else:
        block_columns = np.array([0, *columns] if intercept else columns, dtype=np.intp)
    r, uncentred = triangle.r, triangle.about(0.0)
    if columns is not None or not intercept:
        chosen = np.append(block_columns, last)
        uncentred = uncentred[:, chosen]
        r = triangulate(r[:, chosen] if intercept else uncentred.copy())
    centre = triangle.centre if intercept else np.zeros(last + 1)
    column_norms = norms(uncentred)
    offered = Offered(
        r=r,
        uncentred=uncentred[:, :-1],
        lengths=column_norms[:-1],
        block_columns=block_columns,
        nobs=triangle.nobs,
        root_weight=abs(triangle.r[0, 0]),
    )
    choice = choose_columns(offered, rule)
    rank = len(choice.kept)
    centred = lapack.dtrtrs(choice.r, choice.projections[:, -1])[0] if rank else np.empty(0)
    check_coefficients(centred)
    coefficients = centred.copy()
    if intercept:
        coefficients[0] += centre[-1] - centre[block_columns[choice.kept]] @ centred
    return Solution(
        intercept=intercept,
        nobs=triangle.nobs,
        block_columns=block_columns,
        kept=choice.kept,
        centre=centre,
        projections=choice.projections,
        r=choice.r,
        inverse=choice.inverse,
        column_norms=column_norms,
        remainders=choice.remainders,
        centred_coefficients=centred,
        coefficients=coefficients,
        residual_norm=abs(float(choice.residuals[0, 0])) if triangle.nobs > rank else 0.0,
        kept_despite_offset=choice.kept_despite_offset,
        dropped_for_offset=choice.dropped_for_offset,
    )
