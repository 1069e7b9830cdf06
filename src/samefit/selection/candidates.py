"""What the searches of all kinds of model share: the columns and rows of the models near one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from scipy import special

from ..design.coding import CodedTerm, Design
from ..design.frame import Frame
from ..design.rows import Rows, why_rows_differ
from ..design.settings import Settings
from ..errors import SamefitError, choose
from ..formula.terms import Term, Terms
from ..models.protocols import TriangleModel
from ..models.specification import design_of
from .scope import term_node, with_terms

Kind = TypeVar("Kind", bound=TriangleModel)
# The columns of R's table, with a row for the model as it is and then one for each candidate.
Columns: TypeAlias = dict[str, np.ndarray]


class Standing(NamedTuple):
    """How one model fits. `aic` is the criterion of `extract_aic`."""

    df_residual: int
    deviance: float
    aic: float


class Larger(NamedTuple):
    """The columns of models with one term more. If they are `nested`, that term's come last."""

    base: list[CodedTerm]
    models: list[list[CodedTerm]]
    nested: bool


class Candidates(ABC, Generic[Kind]):
    """The models within `upper`, on the rows of `model`, judged with the penalty `k` and a `test`."""

    tests: ClassVar[tuple[str, ...]]

    def __init__(self, model: Kind, upper: Terms | None, k: float, test: str) -> None:
        if not (isinstance(k, int | float | np.number) and 0 <= k < math.inf):
            raise SamefitError(
                f"k must be a number of zero or more, such as 2 or log(n), not {k!r}."
            )
        self.model = model
        self.k = float(k)
        self.test = choose("test", test, self.tests)
        self.rows = model.rows
        self.widest = model.design
        if upper and not upper.used <= model.design.variables.keys():
            nodes = [term_node(upper, term) for term in upper.terms]
            self.rows = self.same_rows(with_terms(model.terms, "+", nodes, simplify=False))
            design = partial(_design, self.rows.terms, model.settings)
            self.widest = self.rows.reduce(design, itemgetter(0))  # all partitions have the same

    @abstractmethod
    def standing(self, terms: Terms) -> Standing: ...

    @abstractmethod
    def deletions(self, terms: Terms, candidates: Sequence[Term]) -> Columns:
        """As in R, the other terms keep the columns that they have."""

    @abstractmethod
    def additions(self, terms: Terms, upper: Terms, candidates: Sequence[Term]) -> Columns: ...

    def refit(self, terms: Terms) -> Kind:
        return self.model.refit(terms)

    def same_rows(self, terms: Terms) -> Rows:
        """The rows of a model with these terms. Missing values must not make them differ."""
        fitted = self.model.rows
        rows = Rows(fitted.data, terms, fitted.settings)
        if rows.total(_length) != fitted.total(_length):
            why = why_rows_differ(fitted, rows)
            raise SamefitError(f"The models to compare would be fitted to different rows. {why}")
        return rows

    def coded(self, terms: Terms) -> dict[frozenset[str], CodedTerm]:
        """Each term's columns in a model with these terms."""
        variables = {label: self.widest.variables[label] for label in terms.used}
        design = design_of(terms, self.model.settings, variables)
        return dict(zip(map(frozenset, terms.terms), design.terms))

    def larger(self, terms: Terms, upper: Terms, candidates: Sequence[Term]) -> Larger:
        """As in R, each candidate has the columns that it would have with all of them added."""
        nodes = [term_node(upper, term) for term in candidates]
        current = self.coded(terms)
        base = list(current.values())
        with_all = self.coded(with_terms(terms, "+", nodes))
        if all(coding_of(with_all[term]) == coding_of(current[term]) for term in current):
            models = [[*base, with_all[frozenset(term)]] for term in candidates]
            return Larger(base, models, nested=True)
        # Adding recodes the terms that are in, so each model is coded by itself.
        models = [list(self.coded(with_terms(terms, "+", [node])).values()) for node in nodes]
        return Larger(base, models, nested=False)


def coding_of(term: CodedTerm) -> frozenset[tuple[str, bool]]:
    """Equal for terms that have the same columns, in any order."""
    return frozenset((part.variable, part.full) for part in term)


def chisq_test(statistics: np.ndarray, df: np.ndarray) -> np.ndarray:
    """A term with no degrees of freedom has no test."""
    return np.where(df > 0, special.chdtrc(df, statistics), np.nan)


def _length(frame: Frame) -> int:
    return frame.with_weight.length


def _design(terms: Terms, settings: Settings, frame: Frame) -> Design:
    return design_of(terms, settings, frame.values)
