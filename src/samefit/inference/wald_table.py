"""Tables of types II and III whose tests are Wald tests under a robust covariance."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..errors import SamefitError, choose, listing
from ..models.covariance import Covariance
from ..models.estimate import LinearEstimate
from ..models.estimators import Supplied, covariance_of
from ..models.lm import LinearModel
from ..models.protocols import Model
from ..models.statistics import WaldTest
from ..recipes.recipe import Recipe
from ..recipes.script import Code, Script
from . import nesting
from .table import Anova, table_of


def wald_table(given: Model, kind: str, vcov: object, test: object = None) -> Anova:
    """F tests for least squares, and chi-squared tests for a glm, as in car."""
    if kind not in ("2", "3"):
        raise SamefitError(
            "vcov needs one model and type=2 or 3. To compare models, use waldtest(a, b, vcov=)."
        )
    statistic = "F" if isinstance(given, LinearModel) else "Chisq"
    choose("With vcov, test", test or statistic, ["Wald", statistic])
    check_testable(given)
    m, covariance, words = given, covariance_of(given, vcov), "Type II tests"
    is_type_3 = kind == "3" or not given.terms.terms
    if is_type_3:
        m, words = nesting.for_type_3(given)
    recoded = covariance if m is given else _recoded(covariance, m)

    df = m.df_residual if statistic == "F" else math.inf
    tests = {}
    if is_type_3 and m.design.intercept:
        tests["(Intercept)"] = _term_test(m, recoded, np.zeros(1, int), [], df)
    for term, before in nesting.type_2_terms(m):
        containing = [] if is_type_3 else sorted({*range(len(m.terms.terms))} - {term, *before})
        relatives = [column for j in containing for column in m.term_columns[j]]
        tests[m.terms.labels[term]] = _term_test(m, recoded, m.term_columns[term], relatives, df)
    columns: dict[str, list[float]] = {
        "Df": [own.df for own in tests.values()],
        statistic: [own.statistic for own in tests.values()],
        f"Pr(>{statistic})": [own.p_value for own in tests.values()],
    }
    table = table_of(columns, list(tests))
    if statistic == "F":
        table.loc["Residuals"] = [m.df_residual, np.nan, np.nan]

    heading = [*nesting.response_heading(f"Analysis of Deviance Table ({words})", m)]
    heading += covariance_notes(covariance, list(tests.values()))
    r_call = partial(_recipe, given, covariance, m, recoded, int(kind))
    return Anova(table, tuple(heading), r_call)


def check_testable(m: Model) -> None:
    if m.aliased:
        aliased = listing(m.names.delete(m.kept))
        raise SamefitError(f"Wald tests of terms are undefined, as {aliased} is aliased.")
    if not m.rank:
        raise SamefitError("The model has no coefficients to test.")
    if not m.df_residual and math.isfinite(m.df_test):
        raise SamefitError(
            "The fit has no residual degrees of freedom, so there is nothing to test with."
        )


def covariance_notes(covariance: Covariance, tests: list[WaldTest]) -> list[str]:
    """Lines for a heading: the name of a robust covariance, and why any test is blank."""
    notes = [f"Standard errors: {covariance.name}"] if covariance.name else []
    problems = dict.fromkeys(test.problem for test in tests if test.problem)
    return notes + [f"A test cannot be computed: {problem}." for problem in problems]


def _recoded(covariance: Covariance, m: Model) -> Covariance:
    """The same estimator's covariance for `m`, which has other contrasts."""
    if isinstance(covariance.estimator, Supplied):
        raise SamefitError(
            "Type III tests need sum-to-zero contrasts, and this matrix is for the model's own. "
            'Fit with contrasts={"g": "contr.sum"}, or name the covariance, as in vcov="HC3".'
        )
    return covariance_of(m, covariance.estimator)


def _term_test(
    m: Model, covariance: Covariance, columns: np.ndarray, relatives: list[int], df: float
) -> WaldTest:
    """The test of these columns, given that those of the terms that contain them are zero."""
    weights = m.selecting(columns)
    if relatives:
        others = m.selecting(np.array(relatives))
        both = LinearEstimate(np.vstack([others, weights]), m, covariance._replace(unit=1.0))
        if problem := both.joint_test(df).problem:
            return WaldTest(math.nan, len(columns), math.nan, problem)
        # Take out of the term's estimates their regression on those of its relatives.
        matrix, count = both.matrix(), len(relatives)
        slopes = np.linalg.solve(matrix[:count, :count], matrix[:count, count:])
        weights = weights - slopes.T @ others
    return LinearEstimate(weights, m, covariance).joint_test(df)


def _recipe(
    given: Model, covariance: Covariance, m: Model, recoded: Covariance, kind: int, script: Script
) -> Recipe:
    def options(model: Model, own: Covariance) -> dict[str, object]:
        matrix = own.in_r(model, script) or script.call("vcov", model)
        statistic = None if isinstance(model, LinearModel) else "Wald"
        return {"vcov_": Code(matrix), "test_statistic": statistic}

    recipe = nesting.car_call(given, kind, **options(given, covariance))(script)
    if m is given:
        return recipe
    # The model with other contrasts needs its own covariance.
    agreeing = script.call("car::Anova", m, type=3, **options(m, recoded))
    reason = (
        "R's type III table tests whatever the model's contrasts code; ours always uses "
        "sum-to-zero contrasts. With those it agrees."
    )
    departure = recipe.departures[0]._replace(reason=reason, amendments={"result": agreeing})
    return replace(recipe, departures=[departure])
