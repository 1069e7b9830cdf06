"""lmtest's `coeftest`: the coefficient table alone, under any covariance."""

import math
import numbers
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.coefficients import coefficient_table
from ..errors import SamefitError, probability
from ..generics import method
from ..models.covariance import Covariance
from ..models.estimators import covariance_of
from ..models.in_r import coefficient_noise
from ..models.lm import LinearModel
from ..models.protocols import TriangleModel, require
from ..models.statistics import Estimates
from ..recipes.recipe import Numbers, Recipe, table_quantities
from ..recipes.script import Code, Script
from ..result import Result, with_broom_names
from .coefficients import table_of_tests
from .intervals import interval_table


@dataclass(frozen=True, repr=False, eq=False)
class CoefficientTests(Result):
    """`df` is that of the t tests, and infinite for z tests."""

    table: pd.DataFrame
    df: float
    model: TriangleModel
    errors_from: Covariance

    def _title(self) -> str:
        return f"{'t' if math.isfinite(self.df) else 'z'} test of coefficients"

    def _lines(self) -> list[str]:
        table = coefficient_table(self.table, digits=5)
        return ["", f"{self._title()}:", "", *table, *self.errors_from.notes, ""]

    def _repr_html_(self) -> str:
        table = html.table(self.table, blank="NA")
        return html.page(self._title(), table, html.notes(self.errors_from.notes))

    def recipe(self, script: Script) -> Recipe:
        m = self.model
        robust = self.errors_from.in_r(m, script)
        df = None if self.df == _default_df(m) else self.df
        call = script.call("lmtest::coeftest", m, vcov_=robust and Code(robust), df=df)
        noise: dict[str, Numbers] = {self.table.columns[2]: 1e-10}
        if robust:
            noise["Estimate"] = coefficient_noise(m)
            noise["Std. Error"] = 1e-7 * m.covariance.errors()  # the root of a variance of zero
        else:
            noise["Estimate"] = m.with_aliased(coefficient_noise(m))
        return Recipe(call, table_quantities(self.table, noise=noise))


def coeftest(m: TriangleModel, vcov: object = None, df: float | None = None) -> CoefficientTests:
    """Tests of each coefficient: on the residual df for least squares, and z tests for any glm.

    `vcov` is a name such as "HC3", a matrix, or a function of the model such as `newey_west`.
    `df` gives other degrees of freedom; 0 or infinity gives z tests.

    R: `lmtest::coeftest(m, vcov. = sandwich::vcovHC)`

    >>> coeftest(fit("mpg ~ wt", dataset("mtcars")), "HC3").table["Std. Error"].round(3).tolist()
    [2.427, 0.738]
    """
    m = require(m, TriangleModel)
    if not m.rank:
        raise SamefitError("The model has no coefficients to test.")
    if df is None:
        df = _default_df(m)
    elif not (isinstance(df, numbers.Real) and df >= 0):
        raise SamefitError(f"df must be a positive number, or 0 for z tests, not {df!r}.")
    df = df or math.inf
    covariance = covariance_of(m, vcov)
    values = m.estimates
    errors = covariance.errors()
    names = m.kept_names
    if covariance.estimator is None:  # as in R, only the classical table shows aliased columns
        values = m.with_aliased(values)
        errors = m.with_aliased(errors)
        names = m.names
    with np.errstate(divide="ignore", invalid="ignore"):
        table = table_of_tests(Estimates(values, errors, df), names)
    return CoefficientTests(table, df, m, covariance)


def _default_df(m: TriangleModel) -> float:
    return m.df_residual if isinstance(m, LinearModel) and m.df_residual else math.inf


@method(generics.confint, CoefficientTests)
def _confint(tests: CoefficientTests, parm: object = None, level: float = 0.95) -> pd.DataFrame:
    level = probability("level", level)
    values, errors = tests.table.to_numpy().T[:2]
    limits = np.column_stack(Estimates(values, errors, tests.df).interval(level))
    return interval_table(limits, tests.table.index, level, parm)


@method(generics.tidy, CoefficientTests)
def _tidy(
    tests: CoefficientTests, conf_int: bool = False, conf_level: float = 0.95
) -> pd.DataFrame:
    table = with_broom_names(tests.table)
    if conf_int:
        table[["conf_low", "conf_high"]] = _confint(tests, level=conf_level).to_numpy()
    return table.reset_index(names="term")
