"""Tests that regress the residuals on something: Breusch-Pagan, Breusch-Godfrey and RESET.

They test the model that was fitted, with its weights and offset.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from ..data.vector import Vector
from ..design.blocks import triangle_of
from ..design.coding import Part
from ..design.frame import Frame
from ..design.settings import Settings
from ..errors import SamefitError, choose, whole_number
from ..formula.terms import expand, parse_formula, sides
from ..inference.htest import HypothesisTest
from ..inference.table import f_columns
from ..linalg.least_squares import AliasingRule, Solution, norms, solve
from ..linalg.nested import gain
from ..models.lm import LinearModel
from ..models.protocols import require
from ..rlang.tree import Chain


def unit_residuals(m: LinearModel) -> np.ndarray:
    """The weighted residuals of the rows that have weight, scaled to length one."""
    m = require(m, LinearModel)
    solution, frame = m.solution, m.frame.with_weight
    if solution.residual_norm <= 1e-15 * solution.column_norms[-1]:
        raise SamefitError("The fit is perfect, so there are no residuals to test.")
    return m.predictor.residuals(frame, weighted=True) / solution.residual_norm


def _regress(
    m: LinearModel, response: np.ndarray, weighted: bool, extra: np.ndarray | None = None
) -> Solution:
    """`response` on the model's columns and then on the lines of `extra`."""
    frame, terms = m.frame.with_weight, m.design.terms
    values = {k: v if frame.rows is None else v.take(frame.rows) for k, v in frame.values.items()}
    if extra is not None:
        values[""] = Vector("matrix", extra)
        terms += ((Part("", ("",) * len(extra)),),)
    weights = frame.at_rows(frame.weights) if weighted and frame.weights is not None else None
    table = frame.table if frame.rows is None else frame.table.take(frame.rows)
    triangle = triangle_of(terms, Frame(table, values, response, weights))
    solution = m.solution
    own = solution.block_columns[solution.kept][solution.intercept :]
    columns = [*own, *range(len(solution.centre) - 1, len(triangle.centre) - 1)]
    rule = AliasingRule(min(m.settings.tol, 1e-10), about_mean=True)
    return solve(triangle, solution.intercept, rule, columns)


def _root_weights(m: LinearModel) -> Any:
    frame = m.frame.with_weight
    return 1.0 if frame.weights is None else np.sqrt(frame.at_rows(frame.weights))


def _chi_squared(method: str, name: str, statistic: float, df: int) -> HypothesisTest:
    return HypothesisTest(
        method, "m", name, statistic, float(special.chdtrc(df, statistic)), {"df": df}
    )


def _f_test(method: str, name: str, m: LinearModel, extra: np.ndarray) -> HypothesisTest:
    df, root, larger = _added(m, extra)
    f, p = f_columns(root, df, larger.sigma, larger.df_residual).values()
    return HypothesisTest(
        method, "m", name, float(f), float(p), {"df1": df, "df2": larger.df_residual}
    )


def _added(m: LinearModel, extra: np.ndarray) -> tuple[int, float, Solution]:
    larger = _regress(m, unit_residuals(m) / _root_weights(m), True, extra)
    df, root = gain(larger, m.solution.rank)
    if not df or not larger.df_residual:
        raise SamefitError(
            "The test has no degrees of freedom: the model already holds the columns that it adds, "
            "or there are too few rows."
        )
    return df, root, larger


def bptest(
    m: LinearModel, varformula: str | None = None, studentize: bool = True
) -> HypothesisTest:
    """The Breusch-Pagan test of whether the variance depends on the regressors, or on `varformula`."""
    count = len(squares := unit_residuals(m) ** 2)
    if varformula is not None:
        rows = Vector("integer", m.frame.with_weight.positions + 1)
        right = sides(parse_formula(varformula, "varformula"))[1]
        terms = expand(Chain((sides(m.written)[0] or right, right), ("~",)), m.frame.table.names)
        settings = Settings(subset=rows, env=m.settings.env, tol=m.settings.tol)
        m = m.refit(terms, settings)
        if m.dropped:
            raise SamefitError(
                f"varformula is missing in {m.dropped} of the rows that were fitted."
            )
    if m.solution.rank < 2:
        raise SamefitError("The Breusch-Pagan test needs an intercept and a regressor.")
    excess = count * squares - 1
    auxiliary = _regress(m, excess, weighted=False)
    explained = auxiliary.explained_norm**2
    statistic = count * explained / float(excess @ excess) if studentize else explained / 2
    return _chi_squared(
        "studentized " * studentize + "Breusch-Pagan test", "BP", statistic, m.solution.rank - 1
    )


def bgtest(m: LinearModel, order: int = 1, type: str = "Chisq") -> HypothesisTest:
    """The Breusch-Godfrey test of serial correlation up to `order`. `type` is "Chisq" or "F"."""
    residuals, order = unit_residuals(m), whole_number("order", order)
    if order >= m.solution.df_residual:
        raise SamefitError(
            f"order must be less than the {m.solution.df_residual} residual degrees of freedom."
        )
    lags = np.array(
        [np.pad(residuals[:-lag], (lag, 0)) for lag in range(1, order + 1)]
    ) / _root_weights(m)
    method = f"Breusch-Godfrey test for serial correlation of order up to {order}"
    if choose("type", type, ["Chisq", "F"]) == "F":
        return _f_test(method, "LM test", m, lags)
    df, root, _ = _added(m, lags)
    return _chi_squared(method, "LM test", len(residuals) * root**2, df)


def resettest(m: LinearModel, power: Any = (2, 3), type: str = "fitted") -> HypothesisTest:
    """Ramsey's RESET: do powers of the fitted values, or of each numeric "regressor", add to the fit?"""
    m = require(m, LinearModel)
    powers = sorted({whole_number("power", k, least=2) for k in np.atleast_1d(power).tolist()})
    frame = m.frame.with_weight
    of_fit = choose("type", type, ["fitted", "regressor"]) == "fitted"
    if of_fit:
        bases = [m.predictor.linear(replace(frame, offset=None))]
    else:
        bases = [
            x
            for v in frame.values.values()
            if not v.coded
            for x in np.atleast_2d(frame.at_rows(v.numbers()))
        ]
    extra = []
    for base in bases:
        # R centres the fitted values. For regressors it changes nothing but the rounding, so long
        # as all the lower powers are at hand.
        if m.design.intercept and (of_fit or powers == list(range(2, len(powers) + 2))):
            base = base - base.mean()
        base = base / (norms(base) or 1)
        extra += [base**k for k in powers]
    return _f_test("RESET test", "RESET", m, np.array(extra).reshape(-1, frame.length))
