"""R's `summary` of a linear model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..display import html
from ..display.coefficients import coefficient_table
from ..display.names import labels
from ..display.numbers import format_g, format_number, format_numbers, format_p_values, zap_small
from ..display.text import named_vector, row_names
from ..errors import warn
from ..models import accessors
from ..models.covariance import resolve
from ..models.fitted import Fitted, require_model
from ..models.results import results_of
from ..models.rowwise import Predictor
from ..result import Origin, Result
from ..rlang.deparse import deparse, deparse_lines
from ..rlang.learning import quantiles
from .hypothesis import wald_f
from .standardized import standardized
from .table import f_test

COLUMNS = ("Estimate", "Std. Error", "t value", "Pr(>|t|)")


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Result):
    """`coefficients` leaves out aliased columns, as R's does. `covariance` names a robust one."""

    coefficients: pd.DataFrame
    sigma: float
    df: tuple[int, int, int]
    r_squared: float
    adj_r_squared: float
    f_value: float | None
    p_value: float | None
    covariance: str | None
    origin: Origin

    @property
    def _model(self) -> Fitted:
        model: Fitted = self.origin.inputs[0]
        return model

    @property
    def table(self) -> pd.DataFrame:
        return self.coefficients

    @property
    def fstatistic(self) -> pd.Series | None:
        """None for a model with no slopes."""
        if self.f_value is None:
            return None
        figures = [self.f_value, self.df[0] - self._model.design.intercept, self.df[1]]
        return pd.Series(figures, ["value", "numdf", "dendf"], dtype=float)

    @property
    def residuals(self) -> Any:
        """Times root weights."""
        return accessors.residuals(self._model, "pearson")

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        names = self._model.kept_names
        return pd.DataFrame(results_of(self._model).normalized_cov_params, names, names)

    def coef_of(self, id: object) -> pd.DataFrame:
        return self.coefficients

    def with_aliased(self) -> pd.DataFrame:
        return pd.DataFrame(
            self._model.with_aliased(self.coefficients.to_numpy()), self._model.names, COLUMNS
        )

    def _lines(self) -> list[str]:
        m = self._model
        lines = ["", "Call:", *deparse_lines(m.call()), ""]
        if m.rows.in_memory:
            lines += [*self._residual_lines(), ""]
        if aliased := self.df[2] - self.df[0]:
            lines += [f"Coefficients: ({aliased} not defined because of singularities)"]
        else:
            lines += ["Coefficients:" if self.df[2] else "No Coefficients"]
        lines += coefficient_table(self.with_aliased()) if self.df[2] else []
        return [*lines, "", *self._closing_lines(), ""]

    def _residual_lines(self) -> list[str]:
        frame = self._model.frame
        residuals = Predictor.of(self._model).residuals(frame, weighted=True)
        uneven = frame.weights is not None and np.ptp(frame.at_rows(frame.weights)) > 0
        lines = ["Weighted Residuals:" if uneven else "Residuals:"]
        if self.df[1] > 5:
            quartiles = zap_small(quantiles(residuals, np.linspace(0, 1, 5)), 5)
            return lines + named_vector(
                ["Min", "1Q", "Median", "3Q", "Max"], format_numbers(quartiles, 4)
            )
        if self.df[1]:
            names = row_names(frame.index, frame.table.numbered)
            return lines + named_vector(names, format_numbers(residuals, 4))
        return [*lines, f"ALL {self.df[0]} residuals are 0: no residual degrees of freedom!"]

    def _closing_lines(self) -> list[str]:
        sigma = format_number(float(f"{self.sigma:.4g}"), nan="NaN")
        lines = [f"Residual standard error: {sigma} on {self.df[1]} degrees of freedom"]
        if dropped := self._model.dropped:
            lines += [f"  ({dropped} observation{'s' * (dropped > 1)} deleted due to missingness)"]
        if self.f_value is not None and self.p_value is not None:
            lines += [
                f"Multiple R-squared:  {format_g(self.r_squared, 4)},"
                f"\tAdjusted R-squared:  {format_g(self.adj_r_squared, 4)} ",
                f"F-statistic: {format_g(self.f_value, 4)} on "
                f"{self.df[0] - self._model.design.intercept} and {self.df[1]} DF,  "
                f"p-value: {format_p_values([self.p_value], 4)[0]}",
            ]
        if self.covariance:
            lines += [f"Standard errors, t and F: {self.covariance}"]
        return lines

    def _repr_html_(self) -> str:
        m, table = self._model, self.with_aliased()
        table.insert(1, "Standardized", m.with_aliased(standardized(m)))
        table = table.astype(object)
        table.iloc[np.isnan(m.with_aliased(m.solution.coefficients))] = "NA"
        notes = [" ".join(line.split()) for line in self._closing_lines()]
        if self.f_value is not None:
            notes.insert(
                1 + bool(m.dropped), f"Multiple R: {format_g(math.sqrt(self.r_squared), 4)}"
            )
        if m.aliased:
            notes.insert(0, f"{self.df[2] - self.df[0]} not defined because of singularities")
        return html.page(
            "Linear model", html.code(deparse(m.call())), html.table(table), html.notes(notes)
        )


def summary(m: Any, vcov: Any = None) -> Any:
    """The coefficient table, R squared and F. `vcov` is "HC0" to "HC3" or a covariance matrix."""
    if getattr(m, "is_own_summary", False):
        return m
    require_model(m)
    solution, covariance = m.solution, resolve(m, vcov)
    results = results_of(m, covariance)
    values = np.array([results.params, results.bse, results.tvalues, results.pvalues]).T
    table = pd.DataFrame(values, m.kept_names, labels(COLUMNS), copy=False)
    slopes, df = solution.rank - solution.intercept, solution.df_residual
    r_squared = adjusted = 0.0
    f_value = p_value = None
    if slopes:
        r_squared = results.rsquared
        adjusted = 1 - (1 - r_squared) * (solution.nobs - solution.intercept) / (df or math.nan)
        if covariance is None:
            f_value = _ratio(solution.explained_norm, solution.sigma) / slopes
        else:
            tested = slice(int(solution.intercept), None)
            f_value = wald_f(solution.cov_root[tested], solution.coefficients[tested], covariance)
        p_value = float(f_test(f_value, slopes, df))
    warn_if_degenerate(m)
    origin = Origin("summary", (m,), {"vcov": vcov, "covariance": covariance})
    dfs, kind = (solution.rank, df, len(m.design.names)), covariance.kind if covariance else None
    return Summary(table, solution.sigma, dfs, r_squared, adjusted, f_value, p_value, kind, origin)


def _ratio(explained: float, sigma: float) -> float:
    ratio = explained / sigma if sigma else explained * math.inf
    return ratio * ratio


def warn_if_degenerate(m: Fitted) -> None:
    solution = m.solution
    if solution.constant_response:
        warn(f"{m.terms.response_label} is constant, so R squared and the tests are undefined.")
    elif solution.df_residual and solution.residual_norm < 1e-15 * solution.column_norms[-1]:
        warn("The fit is essentially perfect, so its errors and tests are rounding noise.")
