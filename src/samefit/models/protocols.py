"""What the rest of the package may ask of a model. Each class here adds to the one before.

A function asks for the least that it needs, through `require`. One that holds only for least
squares asks for `LinearModel`, from which no other kind of model inherits its solve.
"""

import importlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, singledispatch
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from .. import generics
from ..design.coding import Design
from ..design.frame import Frame
from ..design.rows import Rows
from ..design.settings import Settings
from ..display.names import labels
from ..errors import SamefitError
from ..formula.terms import Terms
from ..linalg.least_squares import Solution
from ..linalg.lengths import EPSILON, norms
from ..linalg.triangle import Triangle
from ..result import Result
from ..rlang.deparse import deparse
from ..rlang.tree import Call, Node
from .covariance import Covariance
from .predictor import Predictor

if TYPE_CHECKING:
    from ..selection.stepwise import StepPath


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result, ABC):
    """A formula fitted to rows. It prints as R's does, and never changes."""

    description: ClassVar[str] = "a model from fit()"
    r_variable: ClassVar[str] = "model"  # its name in an R script
    own_arguments: ClassVar[tuple[str, ...]] = ()  # beside those of `fit`, such as a glm's family

    written: Node  # the formula as it was given
    rows: Rows
    design: Design
    dropped: int  # rows with missing values
    path: "StepPath | None" = field(default=None, kw_only=True)  # of step()

    @abstractmethod
    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Self:
        """This kind of model fitted to other rows or terms, with any of `own_arguments` changed."""

    @abstractmethod
    def call(self) -> Call:
        """The call as R would show it, had the table been named `data`."""

    @property
    @abstractmethod
    def nobs(self) -> int:
        """The rows used that have weight."""

    def refit(self, terms: Terms | None = None, settings: Settings | None = None) -> Self:
        """The same data with other terms or settings."""
        rows = Rows(self.rows.data, terms or self.terms, settings or self.settings)
        return self.fitted_to(terms.formula if terms else self.written, rows)

    def __setstate__(self, state: dict[str, object]) -> None:
        # A pickle can be opened before anything else has made the verbs' methods register.
        importlib.import_module("samefit.api")
        vars(self).update(state)

    @property
    def terms(self) -> Terms:
        return self.rows.terms

    @property
    def settings(self) -> Settings:
        return self.rows.settings

    @property
    def frame(self) -> Frame:
        return self.rows.frame

    @property
    def formula(self) -> str:
        """With any dot written out."""
        return deparse(self.terms.formula)

    @property
    def has_weights(self) -> bool:
        return self.settings.weights is not None

    @property
    def has_offset(self) -> bool:
        return bool(self.terms.offsets) or self.settings.offset is not None

    @property
    def names(self) -> pd.Index:
        """Of the model's columns, the aliased ones too."""
        return labels(tuple(self.design.names))

    @property
    def steps(self) -> pd.DataFrame | None:
        """The path by which `step` reached this model."""
        return None if self.path is None else self.path.table.copy()

    anova = generics.anova
    confint = generics.confint
    predict = generics.predict
    plot = generics.plot


@dataclass(frozen=True, eq=False, repr=False)
class RankedFit(Fit):
    """A fit that knows which of its columns are aliased, however many responses it has."""

    @property
    @abstractmethod
    def kept(self) -> np.ndarray:
        """The positions of the columns that are not aliased."""

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def aliased(self) -> bool:
        return self.rank < len(self.design.names)

    @property
    def kept_names(self) -> pd.Index:
        return self.names[self.kept] if self.aliased else self.names

    @property
    def aliased_names(self) -> pd.Index:
        return self.names.delete(self.kept)

    @cached_property
    def term_columns(self) -> list[np.ndarray]:
        """For each term, the places of its columns among those that were kept."""
        ends = np.searchsorted(self.design.assign[self.kept], np.arange(len(self.design.terms) + 1))
        return [np.arange(start, end) for start, end in itertools.pairwise(ends)]

    def with_aliased(self, values: np.ndarray) -> np.ndarray:
        """`values` of the kept columns, with NaN for the aliased ones."""
        full = np.full((len(self.design.names), *values.shape[1:]), np.nan)
        full[self.kept] = values
        return full


@dataclass(frozen=True, eq=False, repr=False)
class Model(RankedFit):
    """One vector of coefficients with its covariance: all that tests, intervals and means need.

    Arrays cover the columns that were `kept`, unless it is said otherwise.
    """

    description: ClassVar[str] = "a model from fit() or glm(), with one response and no Error()"
    default_cluster_type: ClassVar[str] = "HC0"  # as in sandwich

    @property
    @abstractmethod
    def estimates(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def covariance(self) -> Covariance:
        """The model's own, classical covariance."""

    @property
    @abstractmethod
    def df_test(self) -> float:
        """Of the t distribution on which coefficients are tested; infinite for the normal."""

    @abstractmethod
    def combine(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row of `weights`, over all the columns, times `estimates` and `covariance.root`."""

    @abstractmethod
    def estimable(self, weights: np.ndarray) -> np.ndarray:
        """For each row of `weights`: whether the aliased columns leave its value determined."""

    @abstractmethod
    def log_likelihood(self) -> tuple[float, int]:
        """Its maximum, and the number of parameters."""

    def df_of(self, weights: np.ndarray) -> float | np.ndarray:
        """The degrees of freedom for each row of `weights`, or one number for all."""
        return self.df_test

    def selecting(self, columns: np.ndarray) -> np.ndarray:
        """The `weights` that pick out these kept columns' coefficients."""
        weights = np.zeros((len(columns), len(self.design.names)))
        weights[np.arange(len(columns)), self.kept[columns]] = 1
        return weights

    @property
    def coefficients(self) -> pd.Series:
        return pd.Series(self.with_aliased(self.estimates), self.names, copy=False)

    @property
    def residuals(self) -> pd.Series:
        return generics.residuals(self, "working")

    @property
    def fitted_values(self) -> pd.Series:
        return generics.fitted(self)


class Orthonormal(NamedTuple):
    """Some of the rows that have weight: their part of Q, weighted residuals and leverages."""

    span: slice
    q: np.ndarray
    residuals: np.ndarray
    leverage: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class TriangleModel(Model):
    """A model that ends in a weighted least-squares problem, on which influence and sandwiches rest."""

    triangle: Triangle
    solution: Solution

    @abstractmethod
    def working(self, frame: Frame) -> Frame:
        """`frame`, with the response and weights of that least-squares problem."""

    @property
    @abstractmethod
    def deviance(self) -> float: ...

    @property
    @abstractmethod
    def sigma(self) -> float:
        """The root of the dispersion."""

    @property
    def nobs(self) -> int:
        return self.solution.nobs

    @property
    def kept(self) -> np.ndarray:
        return self.solution.kept

    @property
    def estimates(self) -> np.ndarray:
        return self.solution.coefficients

    @property
    def predictor(self) -> Predictor:
        return Predictor.of(self.rows, self.design, self.triangle, self.solution, self.df_test)

    def combine(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.predictor.combine(weights)

    def estimable(self, weights: np.ndarray) -> np.ndarray:
        return self.predictor.estimable(weights)

    def orthonormal_blocks(self) -> Iterator[Orthonormal]:
        """The Q of the weighted model matrix's QR decomposition, a block of rows at a time."""
        solution = self.solution
        conditioning = norms(solution.r) @ norms(solution.inverse, axis=1)
        nearly_one = 1 - 4 * EPSILON * (conditioning + 16 * np.sqrt(solution.nobs))
        frame = self.working(self.frame).with_weight
        for span, values, weights in self.predictor.centred_blocks(frame):
            if weights is not None:
                values *= np.sqrt(weights)
            residuals = values[-1] - solution.fit_of(values)
            q = solution.whitened(values)
            leverage = np.einsum("ij,ij->j", q, q)
            # The fit passes through these rows, whatever their response.
            exact = leverage > nearly_one
            leverage[exact] = 1
            residuals[exact] = 0
            if not solution.residual_norm:
                residuals[:] = 0
            yield Orthonormal(span, q, residuals, leverage)


Kind = TypeVar("Kind", bound=Fit)


@singledispatch
def adopted(m: object) -> object:
    """Our model for another library's fit, for the types that are registered; else `m` itself."""
    return m


def require(m: object, kind: type[Kind]) -> Kind:
    """`m` as a model of this kind, or an error that says what is needed."""
    if not isinstance(m, kind):
        m = adopted(m)
    if isinstance(m, kind):
        return m
    given = f"this {m.call().function}() model" if isinstance(m, Fit) else type(m).__name__
    hint = " Choose one response with m.for_response(name)." if hasattr(m, "for_response") else ""
    raise SamefitError(f"This needs {kind.description}, not {given}.{hint}")


def with_settings(m: Kind, **changes: object) -> Kind:
    """`m` refitted with some of its `Settings` changed."""
    return m.refit(settings=replace(m.settings, **changes))  # type: ignore[arg-type]
