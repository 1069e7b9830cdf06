"""Tables of types II and III whose tests are Wald tests under a robust covariance."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..errors import SamefitError, choose, listing
from ..models.covariance import Covariance
from ..models.estimate import LinearEstimate
from ..models.estimators import Supplied, covariance_of
from ..models.lm import LinearModel
from ..models.protocols import Model
from ..models.statistics import WaldTest
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Code, Script
from . import nesting
from .table import Anova, table_of

# The same table from car's linearHypothesis: each term's test is that of its columns and its
# relatives', less that of its relatives' alone. The coefficients are in standard errors, and
# the residuals, which the test does not use, are set to a size that car does not refuse.
_BY_HYPOTHESES = """local({{
  v <- {vcov}; df <- {df}; columns <- {columns}
  m <- {model}; m$residuals[] <- 1
  wald <- function(j) if (!length(j)) 0 else car::linearHypothesis(m, diag(nrow(v))[j, , drop = FALSE],
    test = "Chisq", coef. = coef(m) / sqrt(diag(v)), vcov. = cov2cor(v))$Chisq[2]
  count <- lengths(columns)
  chisq <- mapply(function(a, b) wald(c(a, b)) - wald(b), columns, {relatives})
  p <- pf(chisq / count, count, df, lower.tail = FALSE)
  if (df == Inf) cbind(count, chisq, p) else rbind(cbind(count, chisq / count, p), Residuals = c(df, NA, NA))
}})"""


class _Term(NamedTuple):
    """The positions of a term's columns, and of those of the terms that contain it."""

    columns: list[int]
    relatives: list[int]


def wald_table(given: Model, kind: str, vcov: object, test: object = None) -> Anova:
    """F tests for least squares, and chi-squared tests for a glm, as in car."""
    if kind not in ("2", "3"):
        raise SamefitError(
            "vcov needs one model and type=2 or 3. To compare models, use waldtest(a, b, vcov=)."
        )
    statistic = "F" if isinstance(given, LinearModel) else "Chisq"
    choose("With vcov, test", test or statistic, ["Wald", statistic])
    check_testable(given)
    covariance = covariance_of(given, vcov)
    is_type_3 = kind == "3" or not given.terms.terms
    m, words = nesting.for_type_3(given) if is_type_3 else (given, "Type II tests")
    recoded = covariance if m is given else _recoded(covariance, m)

    df = m.df_residual if statistic == "F" else math.inf
    terms = _terms(m, is_type_3)
    tests = {label: _term_test(m, recoded, term, df) for label, term in terms.items()}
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
    r_call = partial(_recipe, (given, covariance), (m, recoded), int(kind), terms)
    return Anova(table, tuple(heading), r_call)


def _terms(m: Model, is_type_3: bool) -> dict[str, _Term]:
    terms = {}
    if is_type_3 and m.design.intercept:
        terms["(Intercept)"] = _Term([0], [])
    everything = set(range(len(m.terms.terms)))
    for term, before in nesting.type_2_terms(m):
        containing = [] if is_type_3 else sorted(everything - {term, *before})
        relatives = [int(column) for j in containing for column in m.term_columns[j]]
        terms[m.terms.labels[term]] = _Term(m.term_columns[term].tolist(), relatives)
    return terms


def check_testable(m: Model) -> None:
    if m.aliased:
        aliased = listing(m.aliased_names)
        raise SamefitError(f"Wald tests of terms are undefined, as {aliased} is aliased.")
    if not m.rank:
        raise SamefitError("The model has no coefficients to test.")
    nesting.check_residual_df(m)


def covariance_notes(covariance: Covariance, tests: list[WaldTest]) -> list[str]:
    """Lines for a heading: the name of a robust covariance, and why any test is blank."""
    problems = dict.fromkeys(test.problem for test in tests if test.problem)
    return covariance.notes + [f"A test cannot be computed: {problem}." for problem in problems]


def _recoded(covariance: Covariance, m: Model) -> Covariance:
    """The same estimator's covariance for `m`, which has other contrasts."""
    if isinstance(covariance.estimator, Supplied):
        raise SamefitError(
            "Type III tests need sum-to-zero contrasts, and this matrix is for the model's own. "
            'Fit with contrasts={"g": "contr.sum"}, or name the covariance, as in vcov="HC3".'
        )
    return covariance_of(m, covariance.estimator)


def _term_test(m: Model, covariance: Covariance, term: _Term, df: float) -> WaldTest:
    """The test of a term's coefficients, given that those of its relatives are zero."""
    columns, relatives = term
    weights = m.selecting(np.array(columns))
    if relatives:
        others = m.selecting(np.array(relatives))
        both = LinearEstimate(np.vstack([others, weights]), m, covariance._replace(unit=1.0))
        if problem := both.joint_test(df).problem:
            return WaldTest(math.nan, len(columns), math.nan, problem)
        # Take out of the term's estimates their regression on those of its relatives.
        matrix = both.matrix()
        count = len(relatives)
        slopes = np.linalg.solve(matrix[:count, :count], matrix[:count, count:])
        weights = weights - slopes.T @ others
    return LinearEstimate(weights, m, covariance).joint_test(df)


def _recipe(
    given: tuple[Model, Covariance],
    tested: tuple[Model, Covariance],
    kind: int,
    terms: dict[str, _Term],
    script: Script,
) -> Recipe:
    """`tested` is `given`, or the same with sum-to-zero contrasts."""

    def matrix(m: Model, covariance: Covariance) -> str:
        return Code(covariance.in_r(m, script) or script.call("vcov", m))

    m = tested[0]
    is_f = isinstance(m, LinearModel)
    car = partial(script.call, "car::Anova", type=kind, test_statistic=None if is_f else "Wald")
    call = car(given[0], vcov_=matrix(*given))
    reason = "car misjudges ranks in very large or small units. Its linearHypothesis agrees."
    departures = []
    if m is not given[0]:
        agreeing = {"result": car(m, vcov_=matrix(*tested))}
        words = f"{nesting.TYPE_3_CONTRASTS} With those it agrees."
        departures.append(Departure(words, None, agreeing, in_script=True))
        reason = f"{nesting.TYPE_3_CONTRASTS} With those, {reason}"
    by_hypotheses = _BY_HYPOTHESES.format(
        model=script.name(m),
        vcov=matrix(*tested),
        df=f"df.residual({script.name(m)})" if is_f else "Inf",
        columns=script.code({name: np.add(own.columns, 1) for name, own in terms.items()}),
        relatives=script.code({name: np.add(own.relatives, 1) for name, own in terms.items()}),
    )
    departures.append(Departure(reason, None, {"result": by_hypotheses}))
    return Recipe(call, departures=departures)
