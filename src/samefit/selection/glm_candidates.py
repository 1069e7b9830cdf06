"""The generalized linear models near a given one, each fitted by Fisher scoring."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..design.blocks import triangle_of
from ..design.coding import CodedTerm
from ..design.frame import Frame
from ..errors import warn
from ..formula.terms import Term, Terms
from ..inference.table import f_test
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import solve
from ..linalg.triangle import Triangle, merge
from ..models.glm.model import GeneralizedLinearModel
from ..models.glm.scoring import Problem, Scores, with_working
from .candidates import Candidates, Columns, Standing, chisq_test


class GlmCandidates(Candidates[GeneralizedLinearModel]):
    tests = ("none", "Rao", "LRT", "Chisq", "F")

    def __init__(
        self, model: GeneralizedLinearModel, upper: Terms | None, k: float, test: str
    ) -> None:
        super().__init__(model, upper, k, test)
        self.current = model
        if self.test == "F" and model.family.has_fixed_dispersion:
            warn(f'The F test assumes the quasi{model.family.name} family. Use test="LRT".')

    def refit(self, terms: Terms) -> GeneralizedLinearModel:
        if terms is not self.current.terms:
            self.current = self.model.refit(terms)
        return self.current

    def standing(self, terms: Terms) -> Standing:
        m = self.refit(terms)
        return Standing(m.df_residual, m.deviance, m.aic + (self.k - 2) * m.rank)

    def deletions(self, terms: Terms, candidates: Sequence[Term]) -> Columns:
        m = self.refit(terms)
        coded = self.coded(terms)
        fits, score_tests = [], []
        for term in map(frozenset, candidates):
            smaller = [columns for other, columns in coded.items() if other != term]
            fits.append(m.scores_of(smaller, m.rows))
            if self.test == "Rao":
                score_tests.append(self._score_test(smaller, fits[-1], m.design.terms))
        return self._columns(terms, [m.scores, *fits], score_tests, adding=False)

    def additions(self, terms: Terms, upper: Terms, candidates: Sequence[Term]) -> Columns:
        m = self.refit(terms)
        larger = self.larger(terms, upper, candidates).models
        # As in R, the model itself is fitted again, from the same start as the larger ones.
        fits = [m.scores_of(model, self.rows) for model in [m.design.terms, *larger]]
        score_tests = []
        if self.test == "Rao":
            score_tests = [self._score_test(m.design.terms, fits[0], model) for model in larger]
        return self._columns(terms, fits, score_tests, adding=True)

    def _score_test(
        self, smaller: Sequence[CodedTerm], fit: Scores, larger: Sequence[CodedTerm]
    ) -> float:
        """What the larger model's columns explain of the smaller one's working residuals."""
        problem = self.model.refit_problem(smaller)
        triangle = self.rows.reduce(partial(_residual_triangle, problem, fit, larger), merge)
        rule = AliasingRule(self.model.settings.tol)
        return solve(triangle, self.model.design.intercept, rule).explained_norm ** 2

    @np.errstate(divide="ignore", invalid="ignore")
    def _columns(
        self, terms: Terms, fits: list[Scores], score_tests: list[float], adding: bool
    ) -> Columns:
        """The first of the `fits` is that of `terms` themselves."""
        m = self.refit(terms)
        family = m.family
        sign = 1 if adding else -1
        ranks = np.array([fit.rank for fit in fits])
        deviances = np.array([fit.deviance for fit in fits])
        df = np.append(np.nan, sign * (ranks[1:] - m.rank))
        # Twice the log-likelihood that each loses. As in R, only a gaussian's dispersion is refitted.
        if family.name == "gaussian":
            losses = m.nobs * np.log(deviances / deviances[0])
        else:
            losses = (deviances - deviances[0]) / m.dispersion
        columns = {"Df": df, "Deviance": deviances}
        if family.has_likelihood:
            columns["AIC"] = self.standing(terms).aic + losses + self.k * (ranks - m.rank)
        if self.test == "F":  # the error is that of the larger of the two models
            df_tested = np.where(df > 0, df, np.nan)
            df_error = m.nobs - np.maximum(ranks, m.rank)
            error = (deviances if adding else m.deviance) / df_error
            f = (sign * (deviances[0] - deviances)).clip(0) / df_tested / error
            columns |= {"F value": f, "Pr(>F)": f_test(f, df_tested, df_error)}
        elif self.test != "none":
            if self.test == "Rao":
                name = "Rao score" if family.has_fixed_dispersion else "scaled Rao sc."
                statistics = np.array([np.nan, *score_tests]) / m.dispersion
            else:
                name = "LRT" if family.has_fixed_dispersion else "scaled dev."
                statistics = np.append(np.nan, -sign * losses[1:]).clip(0)
            columns |= {name: statistics, "Pr(>Chi)": chisq_test(statistics, df)}
        return columns


def _residual_triangle(
    problem: Problem, fit: Scores, terms: Sequence[CodedTerm], frame: Frame
) -> Triangle:
    """Of these terms and the fit's working residuals, with the weights of its last step."""
    frame = problem.observed(frame).with_weight
    response = problem.working(frame, fit.coefficients).response
    # The offset is still in these, as a triangle takes it off.
    residuals = response - problem.linear(frame, fit.coefficients)
    weights = problem.working(frame, fit.previous).weights
    return triangle_of(terms, with_working(frame, residuals, weights))
