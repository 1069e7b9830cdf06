"""Tests of whether the errors' variance is constant: Breusch and Pagan's, in two forms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from ..display.numbers import format_number, format_p_values
from ..errors import SamefitError, check_flags
from ..inference.htest import HypothesisTest
from ..linalg.lengths import norms
from ..models.lm import LinearModel
from ..models.protocols import require
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Script
from ..rlang.deparse import deparse
from .auxiliary import departure_as_fitted, lmtest_departures, regress, unit_residuals
from .variance_formula import VarianceFormula


def bptest(
    m: LinearModel,
    varformula: str | None = None,
    studentize: bool = True,
    env: Mapping[str, object] | None = None,
) -> HypothesisTest:
    """The Breusch-Pagan test of whether the variance depends on the regressors, or on `varformula`.

    `studentize` gives Koenker's form, which does not assume normal errors. `env` has the other
    names that `varformula` uses, as in `bptest(m, "~ fitted(m)", env={"m": m})`.

    R: `lmtest::bptest(m, ~ wt + I(wt^2), data = data)`

    >>> round(bptest(fit("mpg ~ wt", dataset("mtcars"))).p_value, 4)
    0.8406
    """
    check_flags(studentize=studentize)
    m = require(m, LinearModel)
    excess = _excess_variance(m)
    if varformula is None:
        regressors = None
        auxiliary = regress(m, excess, weighted=False)
    else:
        regressors = VarianceFormula(m, varformula, env, "varformula")
        auxiliary = regressors.regress(excess)
    df = auxiliary.rank - 1
    if df < 1:
        raise SamefitError("The Breusch-Pagan test needs an intercept and a regressor.")
    statistic = auxiliary.explained_norm**2 / (float(np.mean(excess**2)) if studentize else 2)
    return HypothesisTest(
        method="studentized Breusch-Pagan test" if studentize else "Breusch-Pagan test",
        data_name="m",
        statistic_name="BP",
        statistic=statistic,
        p_value=float(special.chdtrc(df, statistic)),
        parameters={"df": df},
        r_call=partial(_bptest_recipe, m, regressors, bool(studentize)),
    )


def _excess_variance(m: LinearModel) -> np.ndarray:
    """Each squared residual over their mean, less 1."""
    return m.nobs * unit_residuals(m) ** 2 - 1


def _bptest_of_columns(columns: str, studentize: bool) -> str:
    """For `as_fitted`: lmtest's test against the matrix `columns`."""
    data = f"data.frame(Z = I({columns}))"
    return f"lmtest::bptest(weighted, ~ 0 + Z, {str(studentize).upper()}, data = {data})"


def _bptest_recipe(
    m: LinearModel, regressors: VarianceFormula | None, studentize: bool, script: Script
) -> Recipe:
    if regressors is None:
        departures = lmtest_departures(m, script, _bptest_of_columns("X", studentize))
        return Recipe(
            script.call("lmtest::bptest", m, studentize=studentize), departures=departures
        )
    formula, data, columns = regressors.in_r(script)
    call = script.call("lmtest::bptest", m, formula, studentize=studentize, data=data)
    test = _bptest_of_columns(columns, studentize)
    departures = lmtest_departures(m, script, test)
    if m.frame.rows is not None and not departures:
        reason = "lmtest pairs values such as fitted(m) with the wrong rows. Lined up, they agree."
        departures = [departure_as_fitted(m, script, reason, test)]
    return Recipe(call, departures=departures)


@dataclass(frozen=True, repr=False, eq=False)
class ScoreTest(HypothesisTest):
    """A test that prints as car's does. `data_name` is the formula for the variance."""

    def _lines(self) -> list[str]:
        figures = f"Chisquare = {format_number(self.statistic)}, Df = {self.parameter}"
        p = format_p_values([self.p_value], 5)[0]
        return [f"{self.method} ", f"Variance formula: {self.data_name} ", f"{figures}, p = {p}"]

    def recipe(self, script: Script) -> Recipe:
        assert self.r_call is not None
        quantities = {
            "statistic": Quantity(self.statistic, "result$ChiSquare", 1e-10),
            "parameter": Quantity(self.parameters["Df"], "result$Df"),
            "p": Quantity(self.p_value, "result$p", is_p_value=True),
        }
        return replace(self.r_call(script), quantities=quantities)


def ncv_test(
    m: LinearModel, var_formula: str | None = None, env: Mapping[str, object] | None = None
) -> ScoreTest:
    """Cook and Weisberg's score test of whether the variance changes with the fitted values.

    With `var_formula`, such as "~ wt + hp", it tests those regressors instead.

    R: `car::ncvTest(m)`

    >>> round(ncv_test(fit("mpg ~ wt", dataset("mtcars"))).p_value, 4)
    0.8456
    """
    m = require(m, LinearModel)
    excess = _excess_variance(m)
    if var_formula is None:
        regressors = None
        formula = "fitted.values"
        df, explained = _explained_by_fit(m, excess)
    else:
        regressors = VarianceFormula(m, var_formula, env, "var_formula")
        formula = deparse(regressors.terms.right)
        if not regressors.terms.intercept:
            raise SamefitError("var_formula needs its intercept, which is the constant variance.")
        auxiliary = regressors.regress(excess)
        df = auxiliary.rank - 1
        explained = auxiliary.explained_norm**2
    if not df:
        raise SamefitError(f"{formula} is constant, so the variance cannot change with it.")
    return ScoreTest(
        method="Non-constant Variance Score Test",
        data_name=f"~ {formula}",
        statistic_name="Chisquare",
        statistic=explained / 2,
        p_value=float(special.chdtrc(df, explained / 2)),
        parameters={"Df": df},
        r_call=partial(_ncv_recipe, m, regressors),
    )


def _explained_by_fit(m: LinearModel, excess: np.ndarray) -> tuple[int, float]:
    """The df and the sum of squares of the regression of `excess` on the fitted values."""
    fitted = m.predictor.linear(m.frame.with_weight)
    centred = fitted - fitted.mean()
    length = norms(centred)
    if length <= 1e-14 * norms(fitted):
        return 0, 0.0
    return 1, float(excess @ (centred / length)) ** 2


def _ncv_recipe(m: LinearModel, regressors: VarianceFormula | None, script: Script) -> Recipe:
    formula = None
    columns = f"cbind(1, {script.name(m)}$fitted.values[used])"
    if regressors is not None:
        formula, _, columns = regressors.in_r(script)
    call = script.call("car::ncvTest", m, var_formula=formula)
    if regressors is None and m.frame.with_weight.rows is None:
        return Recipe(call)
    test = _bptest_of_columns(columns, studentize=False)
    test = f"with({test}, list(ChiSquare = statistic, Df = parameter, p = p.value))"
    reason = (
        "car goes back to the model's data frame, and so can take other rows or miss a variable. "
        "The same test in lmtest, on the rows that have weight, agrees."
    )
    return Recipe(call, departures=[departure_as_fitted(m, script, reason, test)])
