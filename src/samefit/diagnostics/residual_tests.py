"""Tests of whether more columns would explain the residuals: Breusch-Godfrey and RESET."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ..errors import SamefitError, choose, whole_number
from ..inference.htest import HypothesisTest
from ..inference.table import f_columns
from ..linalg.least_squares import Solution
from ..linalg.lengths import norms
from ..linalg.nested import gain
from ..models.lm import LinearModel
from ..models.protocols import require
from ..recipes.recipe import Recipe
from ..recipes.script import Code, Script
from ..result import RCall
from .auxiliary import departure_as_fitted, lmtest_departures, regress, unit_residuals
from .projection import root_weights

# RESET as R's own comparison of two fits, which counts only the columns that add something.
_RESET = """bases <- {bases}
  Z <- do.call(cbind, lapply({powers}, function(power) bases^power))
  a <- anova(lm(y ~ 0 + X, weights = w), lm(y ~ 0 + X + Z, weights = w, tol = 1e-10))
  list(statistic = a$F[2], parameter = c(a$Df[2], a$Res.Df[2]), p.value = a$`Pr(>F)`[2])"""
_FITTED = "as.matrix(lm.wfit(X, y, w)$fitted.values)"
_REGRESSORS = "do.call(cbind, Filter(is.numeric, frame[{positions}]))"


class _Gain(NamedTuple):
    """What some columns add to the fit of residuals of length one."""

    df: int
    root_sum_of_squares: float
    larger: Solution


def _gain(m: LinearModel, residuals: np.ndarray, added: np.ndarray) -> _Gain:
    larger = regress(m, residuals / root_weights(m), weighted=True, added=added)
    df, root = gain(larger, m.rank)
    if not df or not larger.df_residual:
        raise SamefitError(
            "The test has no degrees of freedom: the model already holds the columns that it adds, "
            "or there are too few rows."
        )
    return _Gain(df, root, larger)


def _f_test(method: str, name: str, gained: _Gain, r_call: RCall) -> HypothesisTest:
    df, root, larger = gained
    f, p = f_columns(root, df, larger.sigma, larger.df_residual).values()
    parameters = {"df1": df, "df2": larger.df_residual}
    return HypothesisTest(method, "m", name, float(f), float(p), parameters, r_call=r_call)


def bgtest(m: LinearModel, order: int = 1, type: str = "Chisq") -> HypothesisTest:
    """The Breusch-Godfrey test of serial correlation up to `order`. `type` is "Chisq" or "F".

    R: `lmtest::bgtest(m, order = 2)`

    >>> bgtest(fit("Employed ~ GNP", dataset("longley")), order=2).parameter
    2
    """
    m = require(m, LinearModel)
    residuals = unit_residuals(m)
    order = whole_number("order", order)
    kind = choose("type", type, ["Chisq", "F"])
    if order >= m.df_residual:
        raise SamefitError(
            f"order must be less than the {m.df_residual} residual degrees of freedom."
        )
    lagged = np.zeros((order, m.nobs))
    for lag in range(1, order + 1):
        lagged[lag - 1, lag:] = residuals[:-lag]
    gained = _gain(m, residuals, lagged / root_weights(m))
    method = f"Breusch-Godfrey test for serial correlation of order up to {order}"
    r_call = partial(_bgtest_recipe, m, order, kind)
    if kind == "F":
        return _f_test(method, "LM test", gained, r_call)
    statistic = m.nobs * gained.root_sum_of_squares**2
    p = float(special.chdtrc(gained.df, statistic))
    return HypothesisTest(method, "m", "LM test", statistic, p, {"df": gained.df}, r_call=r_call)


def _bgtest_recipe(m: LinearModel, order: int, kind: str, script: Script) -> Recipe:
    test = partial(script.call, "lmtest::bgtest", order=order, type=kind)
    return Recipe(test(m), departures=lmtest_departures(m, script, test(Code("weighted"))))


def resettest(
    m: LinearModel, power: int | Sequence[int] = (2, 3), type: str = "fitted"
) -> HypothesisTest:
    """Ramsey's RESET: do powers of the fitted values, or of each numeric "regressor", add to the fit?

    R: `lmtest::resettest(m, power = 2:3, type = "fitted")`

    >>> round(resettest(fit("mpg ~ wt", dataset("mtcars"))).p_value, 4)
    0.0126
    """
    m = require(m, LinearModel)
    powers = sorted({whole_number("power", k, least=2) for k in np.atleast_1d(power).tolist()})
    kind = choose("type", type, ["fitted", "regressor"])
    # lmtest centres the fitted values. For regressors that changes nothing but the rounding, so
    # long as all the lower powers are at hand.
    has_lower_powers = powers == list(range(2, len(powers) + 2))
    centred = m.design.intercept and (kind == "fitted" or has_lower_powers)
    added = []
    for base in _bases(m, kind):
        if centred:
            base = base - base.mean()
        scaled = base / (norms(base) or 1)
        added += [scaled**k for k in powers]
    gained = _gain(m, unit_residuals(m), np.array(added).reshape(-1, m.nobs))
    r_call = partial(_reset_recipe, m, powers, kind, centred, gained.df < len(added))
    return _f_test("RESET test", "RESET", gained, r_call)


def _bases(m: LinearModel, kind: str) -> list[np.ndarray]:
    """The columns whose powers are added."""
    frame = m.frame.with_weight
    if kind == "fitted":
        return [m.predictor.linear(replace(frame, offset=None))]
    numeric = [vector.numbers() for vector in frame.values.values() if not vector.coded]
    return [column for values in numeric for column in np.atleast_2d(frame.at_rows(values))]


def _reset_recipe(
    m: LinearModel, powers: list[int], kind: str, centred: bool, redundant: bool, script: Script
) -> Recipe:
    variables = enumerate(m.terms.variables, 1)
    positions = [j for j, label in variables if label in m.frame.values]
    bases = _FITTED if kind == "fitted" else _REGRESSORS.format(positions=script.code(positions))
    bases = script.call("scale", Code(bases), center=centred, scale=False)
    test = _RESET.format(bases=bases, powers=script.code(powers))
    departures = lmtest_departures(m, script, test)
    if redundant and not departures:
        reason = "lmtest counts powers that add nothing, such as a dummy's. anova() agrees."
        departures = [departure_as_fitted(m, script, reason, test)]
    call = script.call("lmtest::resettest", m, power=powers, type=kind)
    return Recipe(call, departures=departures)
