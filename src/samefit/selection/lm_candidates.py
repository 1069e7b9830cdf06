"""The linear models near a given one, all solved from one triangle."""

import math
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..design.blocks import term_starts, triangle_of
from ..design.coding import CodedTerm, width
from ..design.solving import aliasing_rule
from ..formula.terms import Term, Terms
from ..inference.table import f_columns, squares
from ..linalg.least_squares import Solution, solve
from ..linalg.nested import gain, gain_within, loss_norms
from ..linalg.triangle import merge
from ..models.lm import LinearModel
from .candidates import Candidates, Columns, Standing, chisq_test, coding_of


class LinearCandidates(Candidates[LinearModel]):
    """The triangle holds the columns of every term met so far, in each coding that it has had.

    Dropping a term can change how another is coded. Only then are the rows read again.
    """

    tests = ("none", "F", "Chisq")

    def __init__(self, model: LinearModel, upper: Terms | None, k: float, test: str) -> None:
        super().__init__(model, upper, k, test)
        self.held = {coding_of(term): term for term in model.design.terms}
        self.triangle = model.triangle
        self._place_columns()
        self._hold(self.widest.terms)

    def _place_columns(self) -> None:
        starts = term_starts(self.held.values())
        self.places = dict(zip(self.held, map(range, starts, starts[1:])))
        self.rule = aliasing_rule(self.rows, list(self.held.values()))

    def _hold(self, terms: Collection[CodedTerm]) -> None:
        new = {coding_of(term): term for term in terms if coding_of(term) not in self.held}
        if new:
            self.held |= new
            self.triangle = self.rows.reduce(partial(triangle_of, list(self.held.values())), merge)
            self._place_columns()

    def _solve(self, terms: Collection[CodedTerm]) -> Solution:
        self._hold(terms)
        columns = [column for term in terms for column in self.places[coding_of(term)]]
        return solve(self.triangle, self.model.design.intercept, self.rule, columns)

    def standing(self, terms: Terms) -> Standing:
        is_start = terms is self.model.terms
        solution = self.model.solution if is_start else self._solve(self.coded(terms).values())
        aic = _criterion(solution.residual_norm, solution.rank, solution.nobs, self.k)
        return Standing(solution.df_residual, solution.rss, float(aic))

    def deletions(self, terms: Terms, candidates: Sequence[Term]) -> Columns:
        coded = self.coded(terms)
        base = self._solve(coded.values())
        if base.rank == len(base.block_columns):
            starts = np.cumsum([base.intercept, *map(width, coded.values())])
            places = dict(zip(coded, map(np.arange, starts, starts[1:])))
            groups = [places[frozenset(term)] for term in candidates]
            df = np.array([len(group) for group in groups])
            change_norms = loss_norms(base, groups)
        else:  # aliased columns may come back, so each term is solved for in the last place
            losses = []
            for term in candidates:
                leaving = coded[frozenset(term)]
                others = [other for other in coded.values() if other is not leaving]
                last = self._solve([*others, leaving])
                losses.append(gain_within(base, last, len(last.block_columns) - width(leaving)))
            df, change_norms = np.reshape(losses, (-1, 2)).T
        residual_norms = np.hypot(base.residual_norm, change_norms)
        return self._columns(base, -df, change_norms, residual_norms, adding=False)

    def additions(self, terms: Terms, upper: Terms, candidates: Sequence[Term]) -> Columns:
        larger = self.larger(terms, upper, candidates)
        self._hold([term for model in larger.models for term in model])  # in one pass
        base = self._solve(larger.base)
        solutions = [self._solve(model) for model in larger.models]
        residual_norms = np.array([solution.residual_norm for solution in solutions])
        if larger.nested:
            df, change_norms = np.array([gain(fit, len(base.block_columns)) for fit in solutions]).T
        else:
            df = np.array([solution.rank - base.rank for solution in solutions])
            gaps = (base.residual_norm - residual_norms).clip(0)
            change_norms = np.sqrt(gaps) * np.sqrt(base.residual_norm + residual_norms)
        return self._columns(base, df, change_norms, residual_norms, adding=True)

    @np.errstate(invalid="ignore")  # perfect fits have no ratio
    def _columns(
        self,
        base: Solution,
        gained: np.ndarray,
        change_norms: np.ndarray,
        residual_norms: np.ndarray,
        adding: bool,
    ) -> Columns:
        """From the rank that each candidate `gained`. A norm is the root of a sum of squares."""
        ranks = base.rank + np.append(0, gained)
        df = np.append(np.nan, gained if adding else -gained)
        change_norms = np.append(np.nan, change_norms)
        residual_norms = np.append(base.residual_norm, residual_norms)
        columns = {
            "Df": df,
            "Sum of Sq": squares(change_norms),
            "RSS": squares(residual_norms),
            "AIC": _criterion(residual_norms, ranks, base.nobs, self.k),
        }
        if self.test == "F":  # the error is that of the larger of the two models
            df_error = base.nobs - np.maximum(ranks, base.rank)
            error_norms = residual_norms if adding else base.residual_norm
            sigma = error_norms / np.sqrt(np.where(df_error > 0, df_error, np.nan))
            columns |= f_columns(change_norms, df, sigma, df_error)
        elif self.test == "Chisq":
            fits = _criterion(residual_norms, 0, base.nobs, 0)
            columns["Pr(>Chi)"] = chisq_test(np.abs(fits - fits[0]), df)
        return columns


@np.errstate(divide="ignore")
def _criterion(residual_norm: ArrayLike, rank: ArrayLike, nobs: int, k: float) -> np.ndarray:
    """n log(RSS / n) + k rank, the AIC that `step` uses, from the root of the RSS."""
    return np.asarray(nobs * (2 * np.log(residual_norm) - math.log(nobs)) + k * np.asarray(rank))
