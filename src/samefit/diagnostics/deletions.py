"""What leaving out each row would do, in closed form (Belsley, Kuh and Welsch, 1980).

For a glm these are the one-step approximations of Williams (1987). Rows of zero weight are left
out. A row of leverage 1 has no residual to scale, and gets NaN.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import blas

from .. import generics
from ..models.by_row import Names, by_row
from ..models.lm import LinearModel
from ..models.protocols import TriangleModel, require


def residuals_of(m: TriangleModel, type: str) -> np.ndarray:
    """The residuals of this `type`, for the fitted rows that have weight."""
    values = generics.residuals(m, type).to_numpy()
    frame = m.frame
    if len(values) > frame.length:  # na_action="exclude" kept the places of the dropped rows
        values = values[by_row(frame, m.settings, np.zeros(frame.length)).notna()]
    return np.asarray(values[frame.has_weight])


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` values of greatest size, greatest first. The first wins a tie."""
    sizes = np.nan_to_num(np.abs(values), nan=-1)
    count = min(count, int((sizes >= 0).sum()))
    if not count:
        return np.empty(0, dtype=np.intp)
    rows = np.flatnonzero(sizes >= np.partition(sizes, -count)[-count])
    return rows[np.argsort(-sizes[rows], kind="stable")][:count]


class Deletions:
    """Each array has a value for each row that has weight.

    `residuals` are the deviance residuals, which for least squares are the weighted ones.
    `complement` is 1 - leverage, the share of a row's variance that is left in its residual.
    """

    def __init__(self, m: TriangleModel) -> None:
        self.model = m = require(m, TriangleModel)
        self.is_least_squares = isinstance(m, LinearModel)
        self.leverage, self.residuals = np.empty((2, m.nobs))
        for block in m.orthonormal_blocks():
            self.leverage[block.span] = block.leverage
            self.residuals[block.span] = block.residuals
        if not self.is_least_squares:
            self.residuals = residuals_of(m, "deviance")
        self.complement = np.where(self.leverage < 1, 1 - self.leverage, np.nan)

    @cached_property
    def pearson(self) -> np.ndarray:
        if self.is_least_squares:
            return self.residuals
        return residuals_of(self.model, "pearson")

    @np.errstate(divide="ignore", invalid="ignore")
    def standardized(self, type: str = "deviance") -> np.ndarray:
        residuals = self.pearson if type == "pearson" else self.residuals
        return np.asarray(residuals / self.model.sigma / np.sqrt(self.complement))

    @property
    def full_sigma(self) -> float:
        """The root of the mean deviance, with all the rows."""
        m = self.model
        if self.is_least_squares or not m.df_residual:
            return m.sigma
        return math.sqrt(m.deviance / m.df_residual)

    @cached_property
    @np.errstate(divide="ignore", invalid="ignore")
    def sigma_ratio(self) -> np.ndarray:
        """Sigma without the row, over sigma."""
        df = self.model.df_residual
        if df < 2:
            return np.full(len(self.leverage), np.nan)
        removed = np.square(self.residuals / self.full_sigma) / self.complement
        left = df - np.where(np.isnan(removed), 0, removed)
        # For least squares only rounding makes this negative. A glm's approximation can fail.
        if self.is_least_squares:
            left = np.maximum(left, 0)
        return np.asarray(np.sqrt(left / (df - 1)))

    @property
    def sigma(self) -> np.ndarray:
        """Sigma without the row."""
        return np.asarray(self.full_sigma * self.sigma_ratio)

    @np.errstate(divide="ignore", invalid="ignore")
    def studentized(self) -> np.ndarray:
        if self.is_least_squares:
            return np.asarray(self.standardized() / self.sigma_ratio)
        # The root of the fall in deviance when the row is left out.
        fall = np.hypot(self.residuals, self.pearson * np.sqrt(self.leverage / self.complement))
        signed = np.sign(self.residuals) * fall
        has_fixed_dispersion = math.isinf(self.model.df_test)
        return np.asarray(signed if has_fixed_dispersion else signed / self.sigma)

    @np.errstate(divide="ignore", invalid="ignore")
    def cooks_distance(self) -> np.ndarray:
        odds = self.leverage / self.complement
        return np.asarray(self.standardized("pearson") ** 2 * odds / self.model.rank)

    @np.errstate(divide="ignore", invalid="ignore")
    def dffits(self) -> np.ndarray:
        return np.asarray(self.residuals / self.sigma * np.sqrt(self.leverage) / self.complement)

    def covratio(self) -> np.ndarray:
        return np.asarray(self.sigma_ratio ** (2 * self.model.rank) / self.complement)

    def changes(self, divisors: np.ndarray | float, out: np.ndarray | None = None) -> np.ndarray:
        """The change in each coefficient j over its unit error and `divisors`, in row j of `out`."""
        m = self.model
        out = np.empty((m.rank, m.nobs)) if out is None else out
        if not m.rank:
            return out
        directions = np.asfortranarray(m.solution.cov_root / m.solution.unit_errors[:, None])
        with np.errstate(divide="ignore", invalid="ignore"):
            predictive = np.where(self.leverage < 1, self.residuals / self.complement, 0)
            multipliers = predictive / divisors
            for block in m.orthonormal_blocks():
                moves = blas.dtrmm(1.0, directions, block.q.T, side=1, trans_a=1, overwrite_b=1)
                np.multiply(moves.T, multipliers[block.span], out=out[:, block.span])
        return out

    def labelled(
        self, values: np.ndarray, columns: Names = None, excluded: float | Sequence[float] = np.nan
    ) -> pd.Series | pd.DataFrame:
        """`values` under the rows' labels. With na_action="exclude", dropped rows get `excluded`."""
        m = self.model
        return by_row(
            m.frame, m.settings, values, columns, only_with_weight=True, excluded=excluded
        )
