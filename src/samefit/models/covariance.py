"""The covariance of a model's coefficients, and what an estimator of it must provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ..linalg.least_squares import Solution
from ..linalg.lengths import NOISE, norms
from ..recipes.recipe import Recipe
from ..recipes.script import Script

if TYPE_CHECKING:
    from .protocols import Model


class Estimator(ABC):
    """A way to estimate the covariance other than the model's own, such as HC3."""

    # Clustering two ways can give a negative variance. A sum of squares does so only by rounding.
    is_sum_of_squares: ClassVar[bool] = True

    @property
    @abstractmethod
    def name(self) -> str:
        """As it is printed under a table."""

    @abstractmethod
    def covariance(self, m: Model) -> Covariance: ...

    @abstractmethod
    def recipe(self, m: Model, script: Script) -> Recipe:
        """R's call for the matrix."""


class Covariance(NamedTuple):
    """The matrix `unit**2 * root @ meat @ root.T`, for the columns that are not aliased.

    `root` leads to the basis in which the model's columns are orthonormal. There a column's offset
    costs no digits, and with `unit` apart nothing overflows. The model's own, classical covariance
    has the identity for its `meat`, written as None, and no `estimator`.

    `basis` is the root, or a solution that has it: with a large factor, it is made only if needed.
    """

    basis: np.ndarray | Solution
    unit: float
    meat: np.ndarray | None = None
    estimator: Estimator | None = None

    @property
    def root(self) -> np.ndarray:
        return self.basis.cov_root if isinstance(self.basis, Solution) else self.basis

    @property
    def name(self) -> str | None:
        return None if self.estimator is None else self.estimator.name

    @property
    def notes(self) -> list[str]:
        """The line that names a robust covariance under a table; none for the classical one."""
        return [f"Standard errors: {self.name}"] if self.name else []

    @np.errstate(over="ignore", invalid="ignore")
    def matrix(self, directions: np.ndarray | None = None) -> np.ndarray:
        """Of the coefficients, or of the combinations `L` for which `directions` is `L @ root`."""
        scaled = self.unit * (self.root if directions is None else directions)
        matrix = scaled @ scaled.T if self.meat is None else scaled @ self.meat @ scaled.T
        np.fill_diagonal(matrix, self._variances(matrix.diagonal()))
        return np.asarray(matrix)

    @np.errstate(over="ignore", invalid="ignore")
    def errors(self, directions: np.ndarray | None = None) -> np.ndarray:
        """The roots of `matrix`'s diagonal, even where their squares would overflow."""
        if directions is None and self.meat is None and isinstance(self.basis, Solution):
            return self.unit * self.basis.unit_errors
        directions = self.root if directions is None else directions
        lengths = norms(directions, axis=1)
        if self.meat is None:
            return np.asarray(self.unit * lengths)
        unit_length = directions / np.where(lengths, lengths, 1)[:, None]
        variances = np.einsum("ij,ij->i", unit_length @ self.meat, unit_length)
        # What is this small beside the largest is the rounding in a variance of zero.
        variances[np.abs(variances) < NOISE * np.abs(self.meat).max(initial=0)] = 0
        return np.asarray(self.unit * lengths * np.sqrt(self._variances(variances)))

    def _variances(self, values: np.ndarray) -> np.ndarray:
        if self.estimator is None or self.estimator.is_sum_of_squares:
            return np.maximum(values, 0)
        return values

    def in_r(self, m: Model, script: Script) -> str | None:
        """The script's variable for this matrix; None for the classical one, which is R's default."""
        if self.estimator is None:
            return None
        return script.assign("covariance", self.estimator.recipe(m, script))


class CovarianceMatrix(pd.DataFrame):
    """What `vcov` returns: a frame that knows its estimator. Arithmetic on it gives a plain frame."""

    covariance: Covariance | None = None
