"""The fitted generalized linear model, and its values by row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
from statsmodels.genmod.generalized_linear_model import GLM, GLMResults, GLMResultsWrapper

from ... import generics
from ...design.coding import CodedTerm, Design
from ...design.frame import Frame, refuse_error_term
from ...design.rows import Rows
from ...design.settings import Settings
from ...design.solving import aliasing_rule
from ...display import html
from ...display.numbers import format_numbers, format_significant
from ...display.text import named_vector
from ...errors import SamefitError, choose, listing, warn
from ...formula.terms import Terms
from ...generics import method
from ...linalg.aliasing import AliasingRule
from ...linalg.least_squares import Solution
from ...recipes.recipe import Quantity, Recipe
from ...recipes.script import Script
from ...rlang.deparse import deparse, deparse_lines
from ...rlang.parse import parse
from ...rlang.tree import Call, Node
from ..by_row import dropped_lines, for_fitted_rows
from ..call_in_r import fitting_call
from ..covariance import Covariance
from ..in_r import COLUMN_ROUNDING, coefficient_quantities
from ..prediction import partial_residuals
from ..predictor import Predictor, design_matrix
from ..protocols import TriangleModel
from ..specification import design_of, shown_call
from . import sums
from .families import Family, family_of, is_whole, prior_weights
from .options import Options
from .scoring import Problem, Scores, fisher_scoring, plain_solver
from .separation import separating_terms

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
        family = options.family
        look = partial(_first_look, rows.terms, rows.settings, family)
        design, dropped, count, whole = rows.reduce(look, _merge_looks)
        if not count:
            raise SamefitError("No rows are left: each is missing, left out or of zero weight.")
        if not whole:
            warn(_NOT_WHOLE[family.name])
        problem = Problem(rows.terms, family, design.terms)
        solver = plain_solver(design.intercept, _rule(rows, problem, options))
        start = options.starting_coefficients(design)
        scores = fisher_scoring(rows, problem, options.control, solver, start)
        _warn_of_trouble(rows, problem, scores)
        solution = _at_coefficients(scores.solution, scores.coefficients)
        return cls(written, rows, design, dropped, scores.triangle, solution, options, scores)

    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Self:
        if rows.terms.labels != self.terms.labels:
            changed = {"start": None} | changed  # it was for other columns
        return self.of(written, rows, self.options.changed(**changed))

    def submodel(self, terms: Sequence[int]) -> Scores:
        """The fit to the same rows of only the terms at these positions, coded as they are here."""
        return self.scores_of([self.design.terms[j] for j in terms], self.rows)

    def scores_of(self, terms: Sequence[CodedTerm], rows: Rows) -> Scores:
        """The fit of other columns. `rows` are this model's own, with any further variables."""
        problem = self.problem._replace(terms=tuple(terms))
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
        if self.has_offset and self.design.intercept:
            return self.submodel([]).deviance
        problem, constant = self.problem._replace(terms=()), np.zeros(1)
        if self.design.intercept:
            total, weight = self.rows.reduce(partial(sums.totals, problem), partial(np.sum, axis=0))
            if total == 0 or (total == weight and self.family.distribution == "binomial"):
                return 0.0  # the response is constant, at the edge of its range
            constant = self.family.link(np.array([total / weight]))
        return self.rows.total(partial(sums.deviance_at, problem, constant))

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
        if self._has_no_error:
            return math.inf, self.rank + 1
        dispersion = 1.0
        if family.name == "gaussian":
            dispersion = self.deviance / self.nobs
        elif not family.has_fixed_dispersion:
            dispersion = self.deviance / self.rows.total(
                lambda frame: sums.totals(problem, frame)[1]
            )
        likelihood = partial(sums.log_likelihood_at, problem, self.scores.coefficients, dispersion)
        return self.rows.total(likelihood), self.rank + (not family.has_fixed_dispersion)

    @property
    def _has_no_error(self) -> bool:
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
        return for_fitted_rows(self, partial(_observed, self.problem, "response"))

    @property
    def prior_weights(self) -> pd.Series:
        """For a binomial, they count the trials."""
        return for_fitted_rows(self, partial(_observed, self.problem, "weights"))

    @property
    def statsmodels(self) -> GLMResultsWrapper:
        """New statsmodels results, for the columns that are not aliased and the rows with weight."""
        frame = self.frame.with_weight
        assert frame.response is not None
        columns = design_matrix(self.design, frame)[:, self.kept]
        model = GLM(
            pd.Series(frame.at_rows(frame.response), frame.index, name=self.terms.response_label),
            pd.DataFrame(columns, frame.index, self.kept_names),
            family=family_of(deparse(self.family.written)).statsmodels,
            offset=None if frame.offset is None else frame.at_rows(frame.offset),
            var_weights=None if frame.weights is None else prior_weights(frame),
        )
        model.scaletype = self.dispersion
        unscaled = self.covariance._replace(unit=1.0).matrix()
        use_t = not self.family.has_fixed_dispersion
        results = GLMResults(model, self.estimates.copy(), unscaled, self.dispersion, use_t=use_t)
        results.method, results.converged = "IRLS", self.converged
        results.fit_history = {"iteration": self.iter}
        return GLMResultsWrapper(results)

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
        rounding = "Inf" if self._has_no_error else COLUMN_ROUNDING
        return Recipe(call, quantities, departures, rounding if self.rank else "0")

    def _closing_lines(self) -> list[str]:
        null, residual, aic = (
            format_significant(value, 4) for value in (self.null_deviance, self.deviance, self.aic)
        )
        return [
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            *dropped_lines(self),
            f"Null Deviance:\t    {null} ",
            f"Residual Deviance: {residual} \tAIC: {aic}",
        ]

    def _lines(self) -> list[str]:
        first, *rest = deparse_lines(self.call())
        lines = ["", f"Call:  {first}", *rest, ""]
        if self.design.names:
            cells = format_numbers(self.coefficients, 4)
            lines += ["Coefficients:", *named_vector(self.design.names, cells, gap=2)]
        else:
            lines += ["No coefficients", ""]
        return [*lines, "", *self._closing_lines()]

    def _repr_html_(self) -> str:
        table = html.table(self.coefficients.to_frame("Estimate"), blank="NA")
        call, notes = html.code(deparse(self.call())), html.notes(self._closing_lines())
        return html.page("Generalized linear model", call, table, notes)


_NOT_WHOLE = {
    "binomial": "The numbers of successes are not whole. For shares, give the trials as weights=; "
    "or use the quasibinomial family.",
    "poisson": "The counts are not whole, so the AIC is infinite. For rates, model the counts with an "
    "offset; or use the quasipoisson family.",
}
_Look = tuple[Design, int, int, bool]


def _first_look(terms: Terms, settings: Settings, family: Family, frame: Frame) -> _Look:
    """The design, the rows dropped, the rows with weight, and whether any counts are whole."""
    refuse_error_term(terms)
    frame = family.observed(terms, frame)
    family.check_range(terms, frame)
    rows, whole = frame.with_weight, True
    assert rows.response is not None
    if family.name in _NOT_WHOLE:
        trials = family.trials(rows) if family.name == "binomial" else 1
        whole = is_whole(trials * rows.at_rows(rows.response))
    return design_of(terms, settings, frame.values), frame.dropped, rows.length, whole


def _merge_looks(looks: Sequence[_Look]) -> _Look:
    designs, dropped, counts, whole = zip(*looks)
    return designs[0], sum(dropped), sum(counts), all(whole)


def _rule(rows: Rows, problem: Problem, options: Options) -> AliasingRule:
    """R's glm takes its tolerance for aliasing from `epsilon`. A `tol` that was given comes first."""
    rule = aliasing_rule(rows, problem.terms)
    if rows.settings.tol != Settings.tol:
        return rule
    return replace(rule, tol=min(Settings.tol, options.control.epsilon / 1000))


def _warn_of_trouble(rows: Rows, problem: Problem, scores: Scores) -> None:
    if terms := separating_terms(rows, problem, scores):
        warn(
            f"There is separation: {listing(terms)} can predict some responses perfectly. Those "
            "estimates do not exist, and the numbers shown for them, with their errors and Wald "
            "tests, only tell where the fitting stopped. Merge levels or leave terms out."
        )
    if not scores.converged:
        warn(
            f"Fisher scoring did not converge in {scores.iterations} steps, so the estimates are "
            "not reliable. Raise maxit, or give start=."
        )
    elif scores.ran_away:
        warn(
            "Fisher scoring did not converge to the best fit: an earlier step had a lower deviance. "
            "The estimates are not reliable. Give start=, or use the family's default link."
        )
    elif scores.at_boundary:
        warn("A step was shortened to keep the means valid: the fit may lie on the boundary.")


def _observed(problem: Problem, part: str, predictor: Predictor, frame: Frame) -> np.ndarray:
    frame = problem.observed(frame)
    assert frame.response is not None
    return np.array(frame.at_rows(frame.response) if part == "response" else prior_weights(frame))


def _at_coefficients(solution: Solution, coefficients: np.ndarray) -> Solution:
    """The last step's solution, unless that step was shortened."""
    final = coefficients[solution.block_columns[solution.kept]]
    centred = solution.centred_coefficients + (change := final - solution.coefficients)
    if solution.intercept:
        centred[0] += solution.kept_centre @ change
    return replace(solution, coefficients=final, centred_coefficients=centred)


@method(generics.fitted, GeneralizedLinearModel)
def _fitted(m: GeneralizedLinearModel) -> pd.Series:
    family = m.family
    return for_fitted_rows(m, lambda predictor, frame: family.mean(predictor.linear(frame)))


@method(generics.residuals, GeneralizedLinearModel)
def _residuals_of(m: GeneralizedLinearModel, type: str = "deviance") -> pd.Series | pd.DataFrame:
    kind = choose("type", type, ["deviance", "pearson", "working", "response", "partial"])
    if kind == "partial":
        return partial_residuals(m)
    problem, is_saturated = m.problem, not m.df_residual

    def residuals(predictor: Predictor, frame: Frame) -> np.ndarray:
        if kind == "deviance" and is_saturated:  # the roots of rounding noise would be 1e-8
            return np.zeros(frame.length)
        return sums.residuals_at(
            problem.family, kind, predictor.linear(frame), problem.observed(frame)
        )

    return for_fitted_rows(m, residuals)
