"""The fitted generalized linear model."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
from statsmodels.genmod.generalized_linear_model import GLMResultsWrapper

from ... import generics
from ...design.coding import CodedTerm
from ...design.frame import Frame
from ...design.rows import Rows
from ...design.settings import Settings
from ...design.solving import aliasing_rule
from ...errors import warn
from ...linalg.aliasing import AliasingRule
from ...linalg.least_squares import Solution
from ...recipes.recipe import Quantity, Recipe
from ...recipes.script import Script
from ...rlang.deparse import deparse
from ...rlang.parse import parse
from ...rlang.tree import Call, Node
from ..by_row import for_fitted_rows
from ..call_in_r import fitting_call
from ..covariance import Covariance
from ..in_r import COLUMN_ROUNDING, coefficient_quantities
from ..predictor import Predictor
from ..protocols import TriangleModel
from ..specification import shown_call
from . import printing, sums
from .checks import checked_survey, warn_of_trouble
from .families import Family
from .options import Options
from .scoring import Problem, Scores, fisher_scoring, plain_solver
from .statsmodels_view import statsmodels_results

if TYPE_CHECKING:
    from ...inference.glm_summary import GlmSummary

_ARGUMENT_ORDER = "formula family data weights subset na.action start offset contrasts".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedLinearModel(TriangleModel):
    """What `glm` returns. Its triangle is that of the last step of Fisher scoring."""

    description: ClassVar[str] = "a model from glm()"
    own_arguments: ClassVar[tuple[str, ...]] = ("family", "start", "epsilon", "maxit")

    options: Options
    scores: Scores

    @classmethod
    def of(cls, written: Node, rows: Rows, options: Options) -> Self:
        survey = checked_survey(rows, options.family)
        design = survey.design
        problem = Problem(rows.terms, options.family, design.terms)
        solver = plain_solver(design.intercept, _rule(rows, problem, options))
        start = options.starting_coefficients(design)
        scores = fisher_scoring(rows, problem, options.control, solver, start)
        warn_of_trouble(rows, problem, scores)
        solution = _at_coefficients(scores.solution, scores.coefficients)
        return cls(
            written, rows, design, survey.dropped, scores.triangle, solution, options, scores
        )

    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Self:
        if rows.terms.labels != self.terms.labels:
            changed = {"start": None} | changed  # it was for other columns
        return self.of(written, rows, self.options.changed(**changed))

    def submodel(self, terms: Sequence[int]) -> Scores:
        """The fit to the same rows of only the terms at these positions, coded as they are here."""
        return self.scores_of([self.design.terms[j] for j in terms], self.rows)

    def scores_of(self, terms: Sequence[CodedTerm], rows: Rows) -> Scores:
        """The fit of other columns. `rows` are this model's own, with any further variables."""
        return self._scores(self.refit_problem(terms), rows)

    def refit_problem(self, terms: Sequence[CodedTerm]) -> Problem:
        """Where scoring starts decides where it stops, and so about the eighth digit of a deviance."""
        return Problem(self.terms, self.family, tuple(terms), self.family.first_mean_of_refit)

    def _scores(self, problem: Problem, rows: Rows) -> Scores:
        solver = plain_solver(self.design.intercept, _rule(rows, problem, self.options))
        scores = fisher_scoring(rows, problem, self.options.control, solver)
        if not scores.converged:
            warn(
                "A model under comparison did not converge, so its deviance is not reliable. Raise maxit."
            )
        return scores

    def call(self) -> Call:
        own = {name: parse(text) for name, text in self.options.shown().items()}
        if deparse(self.family.written) != "gaussian":
            own["family"] = self.family.written
        return shown_call("glm", _ARGUMENT_ORDER, self.written, self.settings, **own)

    @property
    def family(self) -> Family:
        return self.options.family

    @property
    def problem(self) -> Problem:
        return Problem(self.terms, self.family, self.design.terms)

    @property
    def frame(self) -> Frame:
        """Its response is numbers, and for a binomial its weights count the trials."""
        return self.problem.observed(self.rows.frame)

    def working(self, frame: Frame) -> Frame:
        return sums.working_frame(
            self.problem, self.scores.coefficients, self.scores.previous, frame
        )

    @property
    def iter(self) -> int:
        return self.scores.iterations if self.design.names else 0

    @property
    def converged(self) -> bool:
        return self.scores.converged

    @property
    def deviance(self) -> float:
        return self.scores.deviance

    @property
    def df_null(self) -> int:
        return self.nobs - self.design.intercept

    @cached_property
    def null_deviance(self) -> float:
        """Of the model with only the intercept and any offset."""
        problem = self.problem._replace(terms=())
        if self.has_offset and self.design.intercept:  # R's fit of it starts from the fitted means.
            fitted = partial(sums.mean_at, self.problem, self.scores.coefficients)
            return self._scores(problem._replace(first_mean=fitted), self.rows).deviance
        constant = np.zeros(1)
        if self.design.intercept:
            total, weight = self.rows.reduce(partial(sums.totals, problem), partial(np.sum, axis=0))
            if total == 0 or (total == weight and self.family.distribution == "binomial"):
                return 0.0  # the response is constant, at the edge of its range
            constant = self.family.link(np.array([total / weight]))
        deviance = self.rows.total(partial(sums.deviance_at, problem, constant))
        is_of_counts = self.family.distribution in ("binomial", "poisson")
        if np.isnan(deviance) and is_of_counts and not self.has_offset:
            return np.inf  # a link of zero gives a mean at the edge, which rules out the counts
        return deviance

    @cached_property
    def dispersion(self) -> float:
        """One for the binomial and Poisson families; else Pearson's statistic over the residual df."""
        if self.family.has_fixed_dispersion:
            return 1.0
        scores = self.scores
        pearson = self.rows.total(
            partial(sums.pearson_statistic, self.problem, scores.coefficients, scores.previous)
        )
        return pearson / self.df_residual if self.df_residual else math.nan

    @property
    def sigma(self) -> float:
        return math.sqrt(self.dispersion)

    @property
    def covariance(self) -> Covariance:
        return Covariance(self.solution.cov_root, self.sigma)

    @property
    def df_test(self) -> float:
        return math.inf if self.family.has_fixed_dispersion else self.df_residual

    def log_likelihood(self) -> tuple[float, int]:
        """NaN for a quasi family. As in R, a dispersion is estimated here from the deviance."""
        family, problem = self.family, self.problem
        if not family.has_likelihood:
            return math.nan, self.rank
        if self._has_zero_dispersion:
            return math.inf, self.rank + 1
        dispersion = 1.0
        if family.name == "gaussian":
            dispersion = self.deviance / self.nobs
        elif not family.has_fixed_dispersion:
            total_weight = self.rows.total(lambda frame: sums.totals(problem, frame)[1])
            dispersion = self.deviance / total_weight
        likelihood = partial(sums.log_likelihood_at, problem, self.scores.coefficients, dispersion)
        parameters = self.rank if family.has_fixed_dispersion else self.rank + 1
        return self.rows.total(likelihood), parameters

    @property
    def _has_zero_dispersion(self) -> bool:
        """Whether the fit is saturated, so that the dispersion in its likelihood is zero."""
        return not self.df_residual and not self.family.has_fixed_dispersion

    @property
    def aic(self) -> float:
        likelihood, parameters = self.log_likelihood()
        return 2 * (parameters - likelihood)

    @property
    def linear_predictors(self) -> pd.Series:
        return for_fitted_rows(self, Predictor.linear)

    @property
    def y(self) -> pd.Series:
        """The response as numbers: for a binomial, the share of successes."""
        return self._observed(Frame.response_at_rows)

    @property
    def prior_weights(self) -> pd.Series:
        """For a binomial, they count the trials."""
        return self._observed(Frame.weights_at_rows)

    def _observed(self, values_of: Callable[[Frame], np.ndarray]) -> pd.Series:
        observed = self.problem.observed
        return for_fitted_rows(self, lambda _, frame: np.array(values_of(observed(frame))))

    @property
    def statsmodels(self) -> GLMResultsWrapper:
        """New statsmodels results, for the columns that are not aliased and the rows with weight."""
        return statsmodels_results(self)

    def summary(self, vcov: object = None, correlation: bool = False) -> GlmSummary:
        return generics.summary(self, vcov, correlation)

    def recipe(self, script: Script) -> Recipe:
        call, departures = fitting_call(self, script)
        quantities = coefficient_quantities(self)
        quantities["null deviance"] = Quantity(self.null_deviance, "result$null.deviance", 1e-13)
        quantities["iterations"] = Quantity(self.iter, "result$iter")
        # Signed squares, as the root of rounding noise is 1e-8.
        residuals = generics.residuals(self, "deviance")
        squares = "residuals(result) * abs(residuals(result))"
        noise = 1e-13 * (1 + self.deviance)
        quantities["deviance residuals"] = Quantity(residuals * abs(residuals), squares, noise)
        rounding = "Inf" if self._has_zero_dispersion else COLUMN_ROUNDING
        return Recipe(call, quantities, departures, rounding if self.rank else "0")

    def _lines(self) -> list[str]:
        return printing.lines(self)

    def _repr_html_(self) -> str:
        return printing.page(self)


def _rule(rows: Rows, problem: Problem, options: Options) -> AliasingRule:
    """R's glm takes its tolerance for aliasing from `epsilon`. A `tol` that was given comes first."""
    rule = aliasing_rule(rows, problem.terms)
    if rows.settings.tol != Settings.tol:
        return rule
    return replace(rule, tol=min(Settings.tol, options.control.epsilon / 1000))


def _at_coefficients(solution: Solution, coefficients: np.ndarray) -> Solution:
    """The last step's solution with the final coefficients, which differ if it was shortened."""
    final = coefficients[solution.block_columns[solution.kept]]
    change = final - solution.coefficients
    centred = solution.centred_coefficients + change
    if solution.intercept:
        centred[0] += solution.kept_centre @ change
    return replace(solution, coefficients=final, centred_coefficients=centred)
