"""The fit with one term more or less: `add1` and `drop1`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from ..data.source import checks_data_once
from ..design.rows import Rows
from ..errors import SamefitError, suggestion
from ..formula.terms import Term, Terms
from ..inference.table import Anova, table_of
from ..models.call_in_r import data_of, define_names
from ..models.glm.model import GeneralizedLinearModel
from ..models.in_r import zero_weights
from ..models.lm import LinearModel
from ..models.protocols import TriangleModel, require
from ..recipes.checks import model_check
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..result import RCall
from ..rlang.deparse import deparse_lines
from .candidates import Columns
from .glm_candidates import GlmCandidates
from .lm_candidates import LinearCandidates
from .scope import Scope, addable, droppable, lacking, scope_terms

AnyCandidates: TypeAlias = LinearCandidates | GlmCandidates

# R's drop1, after the offset has been taken from the response.
DROP1_WITH_OFFSET = """function(object, ...) {
  object$model[[1]] <- object$model[[1]] - object$offset
  object$fitted.values <- object$fitted.values - object$offset
  object$model[c(attr(terms(object), "offset"), which(names(object$model) == "(offset)"))] <- 0
  object$offset <- NULL
  stats::drop1(object, ...)
}"""
FORGETS_OFFSET = "R forgets the offset where it drops the last column. With that mended it agrees."
# The score tests of R's anova, in place of those of its drop1 or add1. Like those, they
# start from the smaller model's fit to its numeric response and prior weights.
_SCORE_TESTS = """local({{
  score <- sapply(rownames(result)[-1], function(term) {{
    other <- do.call(update, list({model}, paste("~ . {sign}", term), subset = {rows}, start = NULL))
    models <- list({model}, other)[{order}]
    smaller <- models[[1]]
    again <- with(smaller, glm.fit(model.matrix(smaller), y, prior.weights, offset = offset,
                                   family = family, control = control))
    smaller[c("residuals", "weights")] <- again[c("residuals", "weights")]
    anova(smaller, models[[2]], test = "Rao")$Rao[2] / summary({model})$dispersion
  }})
  result[-1, ncol(result) - 1:0] <- cbind(score, pchisq(score, result$Df[-1], lower.tail = FALSE))
  result
}})"""


def candidates_of(
    m: TriangleModel, upper: Terms | None = None, k: float = 2, test: str = "none"
) -> AnyCandidates:
    m = require(m, TriangleModel)
    if isinstance(m, GeneralizedLinearModel):
        return GlmCandidates(m, upper, k, test)
    return LinearCandidates(require(m, LinearModel), upper, k, test)


@checks_data_once
def drop1(m: TriangleModel, scope: Scope | None = None, test: str = "none", k: float = 2) -> Anova:
    """The fit without each term in `scope`, or without each that no other contains.

    `test` is "F" or "Chisq"; for a glm also "LRT", which is "Chisq", or "Rao".

    R: `drop1(m, test = "F")`

    >>> drop1(fit("mpg ~ wt + hp", dataset("mtcars")))["AIC"].round(1).to_dict()
    {'<none>': 63.8, 'wt': 88.4, 'hp': 73.2}
    """
    m = require(m, TriangleModel)
    terms = droppable(m.terms) if scope is None else _as_in_model(m, scope_terms(m, scope))
    candidates = candidates_of(m, None, k, test)
    recipe = partial(_drop1_recipe, m, None if scope is None else terms, _options(candidates))
    return _table("Single term deletions", m, candidates.deletions(m.terms, terms), terms, recipe)


def _as_in_model(m: TriangleModel, wanted: Terms) -> list[Term]:
    """The `wanted` terms, with their variables in the model's order."""
    if unknown := lacking(m.terms, wanted):
        label = ":".join(unknown[0])
        hint = suggestion(label, m.terms.labels)
        raise SamefitError(f"{label!r} is not a term of the model. {hint}")
    by_variables = {frozenset(term): term for term in m.terms.terms}
    return [by_variables[frozenset(term)] for term in wanted.terms]


@checks_data_once
def add1(m: TriangleModel, scope: Scope, test: str = "none", k: float = 2) -> Anova:
    """The fit with each term that `scope`, such as "~ . + a + b", adds. `test` is as in `drop1`.

    R: `add1(m, ~ . + hp + qsec, test = "F")`

    >>> add1(fit("mpg ~ wt", dataset("mtcars")), "~ . + hp + qsec")["AIC"].round(1).to_dict()
    {'<none>': 73.2, 'hp': 63.8, 'qsec': 63.9}
    """
    m = require(m, TriangleModel)
    if isinstance(scope, list | tuple | str) and "~" not in scope:
        # As in R, terms that are named are all tried, whether or not their margins are in.
        upper = scope_terms(m, [".", scope] if isinstance(scope, str) else [".", *scope])
        terms = lacking(m.terms, upper)
    else:
        upper = scope_terms(m, scope)
        terms = addable(m.terms, upper)
    if not terms:
        raise SamefitError('scope has no term to add. Write it as in "~ . + z".')
    candidates = candidates_of(m, upper, k, test)
    columns = candidates.additions(m.terms, upper, terms)
    recipe = partial(_add1_recipe, m, candidates.rows, terms, _options(candidates))
    return _table("Single term additions", m, columns, terms, recipe)


def _table(title: str, m: TriangleModel, columns: Columns, terms: list[Term], call: RCall) -> Anova:
    table = table_of(columns, ["<none>", *map(":".join, terms)])
    heading = (title, "", "Model:", *deparse_lines(m.terms.formula))
    return Anova(table, heading, call, undefined=tuple(np.flatnonzero(table["Df"] > 0).tolist()))


def _options(candidates: AnyCandidates) -> dict[str, object]:
    return {"test": candidates.test, "k": candidates.k}


def _drop1_recipe(
    m: TriangleModel, terms: list[Term] | None, options: dict[str, object], script: Script
) -> Recipe:
    scope = None if terms is None else [":".join(term) for term in terms]
    call = script.call("drop1", m, scope=scope, **options)
    departures = [*zero_weights(m, script), *_score_tests(m, options, "-", script)]
    if may_forget_offset(m):
        mended = script.call(f"({DROP1_WITH_OFFSET})", m, scope=scope, **options)
        departures.append(Departure(FORGETS_OFFSET, None, {"result": mended}))
    return Recipe(call, departures=departures)


def _add1_recipe(
    m: TriangleModel, rows: Rows, terms: list[Term], options: dict[str, object], script: Script
) -> Recipe:
    provide_variables(m, rows, script)
    call = script.call("add1", m, [":".join(term) for term in terms], **options)
    departures = [*zero_weights(m, script), *_score_tests(m, options, "+", script)]
    return Recipe(call, departures=[*departures, starts_elsewhere(m, script)])


def _score_tests(
    m: TriangleModel, options: dict[str, object], sign: str, script: Script
) -> Iterator[Departure]:
    if options["test"] == "Rao" and (m.has_offset or not m.design.intercept):
        order = "1:2" if sign == "+" else "2:1"
        code = _SCORE_TESTS.format(
            model=script.name(m), sign=sign, order=order, rows=_rows_in_r(m, script)
        )
        reason = (
            "R's score test here is wrong with an offset or without an intercept. "
            'That of anova(smaller, larger, test = "Rao") agrees.'
        )
        yield Departure(reason, ["Rao score", "scaled Rao sc.", "Pr(>Chi)"], {"result": code})


def _rows_in_r(m: TriangleModel, script: Script) -> str:
    return f"match(rownames(model.frame({script.name(m)})), rownames({data_of(m, script)}))"


def starts_elsewhere(m: TriangleModel, script: Script) -> Departure:
    model, rows = script.name(m), _rows_in_r(m, script)
    reason = (
        "R's add1 starts from another model where adding reorders a term's label, or a removed "
        "variable has missing values. With the formula written out, on the same rows, it agrees."
    )
    return Departure(
        reason,
        None,
        {model: f"do.call(update, list({model}, . ~ ., subset = {rows}, start = NULL))"},
    )


def may_forget_offset(m: TriangleModel) -> bool:
    return isinstance(m, LinearModel) and m.has_offset and not m.design.intercept


def provide_variables(m: TriangleModel, rows: Rows, script: Script) -> None:
    """Gives R the columns and functions of `rows`, which has more terms than the model."""
    script.name(m)
    wider = replace(m, rows=rows)
    data_of(wider, script)
    define_names(wider, rows.terms.variables.values(), script)


def extract_aic(m: TriangleModel, k: float = 2) -> tuple[int, float]:
    """The number of coefficients, and the AIC that `step` uses, with a penalty of `k` for each.

    For least squares it differs from `aic(m)` by a constant.

    R: `extractAIC(m)`

    >>> round(extract_aic(fit("mpg ~ wt", dataset("mtcars")))[1], 2)
    73.22
    """
    candidates = candidates_of(m, k=k)
    return candidates.model.rank, candidates.standing(candidates.model.terms).aic


model_check("extract_aic", lambda m: Quantity(extract_aic(m), "extractAIC(result)"), zero_weights)
