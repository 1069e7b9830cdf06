"""Tests of whether the errors' variance is constant: Breusch and Pagan's, in two forms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from ..data.vector import Vector
from ..design.settings import Settings, checked_settings
from ..display.numbers import format_number, format_p_values
from ..errors import SamefitError
from ..formula.terms import expand, parse_formula, sides
from ..inference.htest import HypothesisTest
from ..linalg.least_squares import norms
from ..models.in_r import data_of, define_names, zero_weights
from ..models.lm import LinearModel
from ..models.protocols import require
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Code, Script
from ..rlang.deparse import deparse
from ..rlang.tree import Chain, Unary
from .auxiliary import as_fitted, lmtest_departures, regress, unit_residuals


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
    m = require(m, LinearModel)
    excess = _excess_variance(m)
    regressors = m if varformula is None else _variance_model(m, varformula, env, "varformula")
    df = regressors.rank - 1
    if df < 1:
        raise SamefitError("The Breusch-Pagan test needs an intercept and a regressor.")
    explained = regress(regressors, excess, weighted=False).explained_norm ** 2
    statistic = explained / (float(np.mean(excess**2)) if studentize else 2)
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


def _variance_model(
    m: LinearModel, formula: str, env: Mapping[str, object] | None, argument: str
) -> LinearModel:
    """A model of `m`'s rows that have weight, whose columns are those of the one-sided `formula`."""
    table = m.frame.table
    right = sides(parse_formula(formula, argument))[1]
    assert m.terms.response is not None
    terms = expand(Chain((m.terms.response, right), ("~",)), table.names)
    names = {**m.settings.env, **checked_settings(table, {"env": env})["env"]}
    rows = Vector("integer", m.frame.with_weight.positions + 1)
    model = m.refit(terms, Settings(subset=rows, env=names, tol=m.settings.tol))
    if model.dropped:
        raise SamefitError(
            f"{argument} is missing in {model.dropped} of the rows that were fitted."
        )
    return model


def _formula_in_r(regressors: LinearModel, script: Script) -> tuple[str, str]:
    """The one-sided formula of a `_variance_model`, and its data."""
    define_names(regressors, regressors.terms.variables.values(), script)
    return Code(script.code(Unary("~", regressors.terms.right))), data_of(regressors, script)


def _bptest_of_columns(columns: str, studentize: bool) -> str:
    """For `as_fitted`: lmtest's test against the matrix `columns`."""
    data = f"data.frame(Z = I({columns}))"
    return f"lmtest::bptest(weighted, ~ 0 + Z, {str(studentize).upper()}, data = {data})"


def _bptest_recipe(
    m: LinearModel, regressors: LinearModel, studentize: bool, script: Script
) -> Recipe:
    formula, data, columns = None, None, "X"
    if regressors is not m:
        formula, data = _formula_in_r(regressors, script)
        columns = f"model.matrix({script.name(regressors)})"
    call = script.call("lmtest::bptest", m, varformula=formula, studentize=studentize, data=data)
    test = _bptest_of_columns(columns, studentize)
    return Recipe(call, departures=lmtest_departures(m, script, test))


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
        regressors, formula = None, "fitted.values"
        df, explained = _explained_by_fit(m, excess)
    else:
        regressors = _variance_model(m, var_formula, env, "var_formula")
        formula = deparse(regressors.terms.right)
        if not regressors.design.intercept:
            raise SamefitError("var_formula needs its intercept, which is the constant variance.")
        df = regressors.rank - 1
        explained = regress(regressors, excess, weighted=False).explained_norm ** 2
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


def _ncv_recipe(m: LinearModel, regressors: LinearModel | None, script: Script) -> Recipe:
    if regressors is None:
        departures = zero_weights(m, script, ["statistic", "p"])
        return Recipe(script.call("car::ncvTest", m), departures=departures)
    call = script.call("car::ncvTest", m, _formula_in_r(regressors, script)[0])
    if m.frame.with_weight.rows is None:
        return Recipe(call)
    test = _bptest_of_columns(f"model.matrix({script.name(regressors)})", studentize=False)
    test = f"with({test}, list(ChiSquare = statistic, Df = parameter, p = p.value))"
    reason = (
        "With a formula, car stops at a subset and counts rows of zero weight. "
        "The same test in lmtest, on the rows that were fitted, agrees."
    )
    amended = {"result": as_fitted(m, script, test)}
    return Recipe(call, departures=[Departure(reason, ["statistic", "parameter", "p"], amended)])
