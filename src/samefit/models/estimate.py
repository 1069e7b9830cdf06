"""Linear combinations of a model's coefficients, with their errors, tests and intervals."""

import math
from functools import cached_property
from typing import Protocol

import numpy as np

from .covariance import Covariance
from .statistics import Estimates, WaldTest, wald_test

_SINGULAR = (
    "its covariance is singular, as it is when there are fewer clusters than restrictions, "
    "or when a row has leverage 1"
)


class Coefficients(Protocol):
    """What a `LinearEstimate` needs of a model."""

    def combine(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
    def estimable(self, weights: np.ndarray) -> np.ndarray: ...
    def df_of(self, weights: np.ndarray) -> float | np.ndarray: ...


class LinearEstimate:
    """`weights @ coefficients - null`, where `weights` (the usual L) has a row for each combination.

    `weights` has a column for each of the model's columns, the aliased ones too. A combination that
    the model cannot estimate is NaN. Rows that were fitted need no such check, and are `trusted`.
    """

    def __init__(
        self,
        weights: np.ndarray,
        model: Coefficients,
        covariance: Covariance,
        null: float | np.ndarray = 0.0,
        trusted: bool = False,
    ) -> None:
        self.covariance = covariance
        self.df = model.df_of(weights)
        values, self.directions = model.combine(weights)
        self.estimable = np.full(len(values), True) if trusted else model.estimable(weights)
        self.values = np.where(self.estimable, values - null, np.nan)

    @cached_property
    def errors(self) -> np.ndarray:
        return np.where(np.isnan(self.values), np.nan, self.covariance.errors(self.directions))

    @cached_property
    def _estimates(self) -> Estimates:
        return Estimates(self.values, self.errors, self.df)

    @property
    def statistics(self) -> np.ndarray:
        """t, or z where `df` is infinite."""
        return np.asarray(self._estimates.tvalues)

    @property
    def p_values(self) -> np.ndarray:
        return np.asarray(self._estimates.pvalues)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        return self._estimates.interval(level)

    def matrix(self) -> np.ndarray:
        """The covariance of the combinations."""
        return self.covariance.matrix(self.directions)

    @cached_property
    def _orthonormal(self) -> tuple[np.ndarray, np.ndarray]:
        # In an orthonormal basis of the directions, inverting the covariance costs no digits.
        return np.linalg.qr(self.directions.T)

    def independent_values(self) -> np.ndarray:
        """The values, recombined so that classically they are uncorrelated, each with error sigma."""
        return np.linalg.solve(self._orthonormal[1].T, self.values)

    @np.errstate(divide="ignore", invalid="ignore")
    def joint_test(self, df: float | None = None) -> WaldTest:
        """The Wald test that all are zero. They must be linearly independent.

        It is an F test on `df`, by default the model's, and a chi-squared test if that is infinite.
        """
        count = len(self.values)
        covariance = self.covariance
        basis = self._orthonormal[0]
        gaps = self.independent_values() / np.float64(covariance.unit)
        precision = np.eye(count)
        if covariance.meat is not None:
            meat = basis.T @ covariance.meat @ basis
            if not np.isfinite(meat).all():
                return WaldTest(math.nan, count, math.nan, "its covariance is undefined")
            variances, axes = np.linalg.eigh(meat)
            if not np.abs(variances).min() > 1e-13 * np.abs(variances).max():
                return WaldTest(math.nan, count, math.nan, _SINGULAR)
            precision = axes / variances @ axes.T
        return wald_test(gaps, precision, float(np.min(self.df)) if df is None else df)
