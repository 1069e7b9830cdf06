"""R's `summary` of a generalized linear model."""

from dataclasses import dataclass

import pandas as pd

from .. import generics
from ..display import html
from ..display.numbers import format_number, format_numbers
from ..generics import method
from ..models import accessors
from ..models.by_row import dropped_lines
from ..models.estimators import covariance_of
from ..models.glm.model import GeneralizedLinearModel
from ..models.in_r import zero_weights
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Script
from ..rlang.deparse import deparse, deparse_lines
from .coefficients import ModelSummary, coefficient_tests


@dataclass(frozen=True, repr=False, eq=False)
class GlmSummary(ModelSummary):
    model: GeneralizedLinearModel
    dispersion: float
    deviance: float

    @property
    def null_deviance(self) -> float:
        return self.model.null_deviance

    @property
    def aic(self) -> float:
        return self.model.aic

    @property
    def df_residual(self) -> int:
        return self.model.df_residual

    @property
    def df_null(self) -> int:
        return self.model.df_null

    @property
    def iter(self) -> int:
        return self.model.iter

    def _closing_lines(self) -> list[str]:
        family = self.model.family.name
        dispersion = format_number(self.dispersion, nan="NaN")
        null, residual = format_numbers([self.null_deviance, self.deviance], 5)
        df_null, df_residual = format_numbers([self.df_null, self.df_residual], fixed=True)
        return [
            f"(Dispersion parameter for {family} family taken to be {dispersion})",
            "",
            f"    Null deviance: {null}  on {df_null}  degrees of freedom",
            f"Residual deviance: {residual}  on {df_residual}  degrees of freedom",
            *dropped_lines(self.model),
            f"AIC: {format_number(self.aic, 5)}",
            "",
            f"Number of Fisher Scoring iterations: {self.iter}",
            *self.errors_from.notes,
        ]

    def _lines(self) -> list[str]:
        lines = ["", "Call:", *deparse_lines(self.model.call()), "", *self._coefficient_lines()]
        return [*lines, "", *self._closing_lines(), *self._correlation_lines(), ""]

    def _repr_html_(self) -> str:
        call = html.code(deparse(self.model.call()))
        notes = html.notes(self._closing_lines())
        return html.page("Generalized linear model", call, self._html_table(), notes)

    def recipe(self, script: Script) -> Recipe:
        call, quantities = self._table_in_r(script)
        plain = f"summary({script.name(self.model)})" if self.covariance else "result"
        quantities |= {
            "dispersion": Quantity(self.dispersion, f"{plain}$dispersion"),
            "deviance": Quantity(self.deviance, f"{plain}$deviance", 1e-13),
            "null deviance": Quantity(self.null_deviance, f"{plain}$null.deviance", 1e-13),
            "residual df": Quantity(self.df_residual, f"{plain}$df.residual"),
            "AIC": Quantity(self.aic, f"{plain}$aic"),
        }
        return Recipe(call, quantities, zero_weights(self.model, script, ["AIC"]))


@method(generics.summary, GeneralizedLinearModel)
def _summary(
    m: GeneralizedLinearModel, vcov: object = None, correlation: bool = False
) -> GlmSummary:
    covariance = covariance_of(m, vcov)
    table = coefficient_tests(m, covariance)
    return GlmSummary(m, table, covariance, bool(correlation), m.dispersion, m.deviance)


@method(generics.glance, GeneralizedLinearModel, GlmSummary)
def _glance(given: GeneralizedLinearModel | GlmSummary) -> pd.DataFrame:
    m = given.model if isinstance(given, GlmSummary) else given
    row = {
        "null_deviance": m.null_deviance,
        "df_null": m.df_null,
        "logLik": accessors.log_lik(m),
        "AIC": m.aic,
        "BIC": accessors.bic(m),
        "deviance": m.deviance,
        "df_residual": m.df_residual,
        "nobs": m.nobs,
    }
    return pd.DataFrame([row])
