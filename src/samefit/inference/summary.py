"""R's `summary` of a linear model."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.numbers import (
    format_g,
    format_numbers,
    format_p_values,
    format_significant,
    zap_small,
)
from ..display.text import named_vector, row_names
from ..generics import method
from ..models import accessors
from ..models.by_row import dropped_lines
from ..models.estimate import LinearEstimate
from ..models.estimators import covariance_of
from ..models.in_r import has_extreme_scale
from ..models.lm import LinearModel
from ..models.statistics import SumsOfSquares, WaldTest
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..rlang.deparse import deparse, deparse_lines
from ..rlang.learning import quantiles
from .coefficients import ModelSummary, coefficient_tests
from .standardized import standardized

# R's summary of the fit in units in which no square overflows. Errors are scaled back.
_RESCALED = """local({{
  m <- {model}; kept <- seq_len(m$rank); unit <- max(abs(m$effects))
  norms <- apply(qr.R(m$qr)[kept, kept, drop = FALSE], 2, norm, type = "2")
  m$qr$qr[kept, kept] <- t(t(m$qr$qr[kept, kept]) / norms)
  m$coefficients[m$qr$pivot[kept]] <- m$coefficients[m$qr$pivot[kept]] / unit * norms
  for (part in intersect(c("residuals", "fitted.values", "offset"), names(m))) m[[part]] <- m[[part]] / unit
  s <- summary(m); s$sigma <- s$sigma * unit
  s$coefficients[, 1:2] <- s$coefficients[, 1:2] / norms * unit
  s
}})"""


@dataclass(frozen=True, repr=False, eq=False)
class Summary(ModelSummary):
    """`f_value` and `p_value` test all the slopes together, and are None if there are none."""

    model: LinearModel
    sigma: float

    @property
    def r_squared(self) -> float:
        return SumsOfSquares(self.model.solution).rsquared if self._slopes else 0.0

    @property
    @np.errstate(divide="ignore", invalid="ignore")
    def adj_r_squared(self) -> float:
        return float(SumsOfSquares(self.model.solution).rsquared_adj) if self._slopes else 0.0

    @property
    def f_value(self) -> float | None:
        return self._f_test.statistic if self._slopes else None

    @property
    def p_value(self) -> float | None:
        return self._f_test.p_value if self._slopes else None

    @property
    def f_problem(self) -> str | None:
        """Why a robust F is NaN."""
        return self._f_test.problem if self._slopes else None

    @cached_property
    @np.errstate(divide="ignore", invalid="ignore")
    def _f_test(self) -> WaldTest:
        m = self.model
        if self.errors_from.estimator is None:
            sums = SumsOfSquares(m.solution)
            return WaldTest(float(sums.fvalue), self._slopes, float(sums.f_pvalue))
        slopes = m.selecting(np.arange(m.design.intercept, m.rank))
        return LinearEstimate(slopes, m, self.errors_from, trusted=True).joint_test()

    @property
    def _slopes(self) -> int:
        return self.model.rank - self.model.design.intercept

    @property
    def fstatistic(self) -> pd.Series | None:
        """None for a model with no slopes."""
        if self.f_value is None:
            return None
        figures = [self.f_value, self._slopes, self.df[1]]
        return pd.Series(figures, ["value", "numdf", "dendf"], dtype=float)

    @property
    def residuals(self) -> pd.Series:
        """Times root weights."""
        return generics.residuals(self.model, "pearson")

    def _lines(self) -> list[str]:
        m = self.model
        lines = ["", "Call:", *deparse_lines(m.call()), ""]
        if m.rows.in_memory:
            lines += [*self._residual_lines(), ""]
        lines += [*self._coefficient_lines(), "", *self._closing_lines()]
        return [*lines, *self._correlation_lines(), ""]

    def _residual_lines(self) -> list[str]:
        frame = self.model.frame
        df = self.df[1]
        residuals = self.model.predictor.residuals(frame, weighted=True)
        uneven = frame.weights is not None and np.ptp(frame.at_rows(frame.weights)) > 0
        heading = "Weighted Residuals:" if uneven else "Residuals:"
        if df > 5:
            quartiles = zap_small(quantiles(residuals, np.linspace(0, 1, 5)), 5)
            names = ["Min", "1Q", "Median", "3Q", "Max"]
            return [heading, *named_vector(names, format_numbers(quartiles, 4))]
        if df:
            return [heading, *named_vector(row_names(frame.index), format_numbers(residuals, 4))]
        return [heading, f"ALL {self.df[0]} residuals are 0: no residual degrees of freedom!"]

    def _closing_lines(self) -> list[str]:
        sigma = format_significant(self.sigma, 4, nan="NaN")
        lines = [f"Residual standard error: {sigma} on {self.df[1]} degrees of freedom"]
        lines += dropped_lines(self.model)
        if self.f_value is not None and self.p_value is not None:
            lines += [
                f"Multiple R-squared:  {format_g(self.r_squared, 4)},"
                f"\tAdjusted R-squared:  {format_g(self.adj_r_squared, 4)} ",
                f"F-statistic: {format_g(self.f_value, 4)} on {self._slopes} and {self.df[1]} DF,  "
                f"p-value: {format_p_values([self.p_value], 4)[0]}",
            ]
        if self.covariance:
            lines.append(f"Standard errors, t and F: {self.covariance}")
        if self.f_problem:
            lines.append(f"F cannot be computed: {self.f_problem}.")
        return lines

    def _repr_html_(self) -> str:
        m = self.model
        table = self._html_table(Standardized=m.with_aliased(standardized(m)))
        notes = [" ".join(line.split()) for line in self._closing_lines()]
        if self.f_value is not None:
            notes.append(f"Multiple R: {format_g(math.sqrt(self.r_squared), 4)}")
        return html.page("Linear model", html.code(deparse(m.call())), table, html.notes(notes))

    def recipe(self, script: Script) -> Recipe:
        call, quantities = self._table_in_r(script)
        model = script.name(self.model)
        plain = f"summary({model})" if self.covariance else "result"
        quantities["sigma"] = Quantity(self.sigma, f"{plain}$sigma")
        quantities["residual df"] = Quantity(self.df[1], f"{plain}$df[2]")
        if self.f_value is not None and self.p_value is not None:
            f, p = self._f_in_r(script)
            quantities |= {
                "R squared": Quantity(self.r_squared, f"{plain}$r.squared", 1e-14),
                "adjusted R squared": Quantity(self.adj_r_squared, f"{plain}$adj.r.squared", 1e-13),
                "F": Quantity(self.f_value, f, 1e-11),
                "p of F": Quantity(self.p_value, p, is_p_value=True),
            }
        if self.f_problem:
            reason = "The covariance of the slopes is singular, so R's F is rounding noise."
            matrix = self.errors_from.in_r(self.model, script)
            errors = f"na.omit(sqrt(diag(vcov({model}))))"
            scaled = f"{matrix} / outer({errors}, {errors})"
            singular = f"{{ stopifnot(anyNA({scaled}) || rcond({scaled}) < 1e-12); NaN }}"
            instead = dict.fromkeys(["F", "p of F"], singular)
            return Recipe(call, quantities, [Departure(reason, list(instead), instead=instead)])
        if self.covariance or not has_extreme_scale(self.model):
            return Recipe(call, quantities)
        reason = "R squares these very large or very small values, which overflows or vanishes."
        touches = quantities.keys() - {"Estimate", "residual df"}
        rescaled = {"result": _RESCALED.format(model=model)}
        return Recipe(call, quantities, [Departure(reason, touches, rescaled)])

    def _f_in_r(self, script: Script) -> tuple[str, str]:
        """R code for F and for its p-value."""
        m = self.model
        covariance = self.errors_from.in_r(m, script)
        if covariance is None:
            p = "with(as.list(result$fstatistic), pf(value, numdf, dendf, lower.tail = FALSE))"
            return "result$fstatistic[[1]]", p
        model = script.name(m)
        slopes = f"diag({model}$rank)" + ("[-1, , drop = FALSE]" if m.design.intercept else "")
        test = f"car::linearHypothesis({model}, {slopes}, vcov. = {covariance}, singular.ok = TRUE)"
        return f"{test}$F[2]", f"{test}$`Pr(>F)`[2]"


@method(generics.summary, LinearModel)
@np.errstate(divide="ignore", invalid="ignore")
def summarize(m: LinearModel, vcov: object = None, correlation: bool = False) -> Summary:
    covariance = covariance_of(m, vcov)
    table = coefficient_tests(m, covariance)
    m.warn_if_degenerate()
    return Summary(m, table, covariance, bool(correlation), m.sigma)


@method(generics.glance, LinearModel, Summary)
def _glance(given: LinearModel | Summary) -> pd.DataFrame:
    s = given if isinstance(given, Summary) else summarize(given)
    m = s.model
    tested = s.f_value is not None
    row = {
        "r_squared": s.r_squared,
        "adj_r_squared": s.adj_r_squared,
        "sigma": s.sigma,
        "statistic": s.f_value if tested else np.nan,
        "p_value": s.p_value if tested else np.nan,
        "df": s._slopes if tested else np.nan,
        "logLik": accessors.log_lik(m),
        "AIC": accessors.aic(m),
        "BIC": accessors.bic(m),
        "deviance": m.deviance,
        "df_residual": m.df_residual,
        "nobs": m.nobs,
    }
    return pd.DataFrame([row])
