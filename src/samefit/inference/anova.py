"""A linear model's analyses of variance: sequential, overall, types II and III, and between models."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import generics
from ..design.solving import aliasing_rule
from ..errors import choose
from ..generics import method
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import solve
from ..linalg.lengths import norms
from ..linalg.nested import gain_within, loss_norms
from ..models.lm import LinearModel
from ..models.protocols import require
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Script
from ..result import r_call
from . import nesting
from .table import Anova, change_tests, falls, squares, sums_table
from .wald_table import wald_table

_TITLE = "Analysis of Variance Table"
# `before` has, for each term, the numbers of the terms that it is tested after.
_TYPE_2 = """local({{
  m <- {model}; before <- {before}; x <- model.matrix(m); y <- model.response(model.frame(m))
  of <- function(terms) lm(y ~ 0 + cbind(0, x[, m$assign %in% c(0, terms)]), weights = m$weights, offset = m$offset)
  test <- function(term, others) anova(of(others), of(c(others, term)), of(m$assign))[2, c(4, 3, 5, 6)]
  table <- do.call(rbind, Map(test, seq_along(before), before))
  table[table$Df == 0, 1] <- NA
  `rownames<-`(rbind(table, c(deviance(m), m$df.residual, NA, NA)), c(names(before), "Residuals"))
}})"""
# R has no such table, so this gathers the terms of its sequential one.
_OVERALL = """local({{
  parts <- anova({model}); last <- nrow(parts)
  df <- c(sum(parts$Df[-last]), parts$Df[last]); sums <- c(sum(parts[-last, 2]), parts[last, 2])
  f <- (sums[1] / df[1]) / (sums[2] / df[2]); p <- pf(f, df[1], df[2], lower.tail = FALSE)
  table <- data.frame(c(df, sum(df)), c(sums, sum(sums)), c(sums / df, NA), c(f, NA, NA), c(p, NA, NA))
  `dimnames<-`(table, list(c("Regression", "Residuals", "Total"), names(parts)))
}})"""


@method(generics.anova, LinearModel)
def _anova(
    m: LinearModel, *others: object, type: int | str = 1, test: str = "F", vcov: object = None
) -> Anova:
    kind = nesting.table_type(type, others)
    if vcov is not None:
        return wald_table(m, kind, vcov, test)
    test = choose("test", test, ["F", "Chisq"] if others else ["F"])
    if others:
        return _comparison([m, *(require(other, LinearModel) for other in others)], test)
    m.warn_if_degenerate()
    return {"1": _sequential, "2": _type_2, "3": _type_3, "overall": _overall}[kind](m)


def _sequential(m: LinearModel) -> Anova:
    """Each term after those before it. One whose columns are all aliased has no row."""
    terms = {name: own for name, own in zip(m.terms.labels, m.term_columns) if len(own)}
    roots = [norms(m.solution.effects[own]) for own in terms.values()]
    table = sums_table(m.solution, list(terms), [len(own) for own in terms.values()], roots)
    heading = nesting.response_heading(_TITLE, m)
    return Anova(table, heading, r_call("anova", m), undefined=tuple(range(len(table))))


def _overall(m: LinearModel) -> Anova:
    slopes = m.rank - m.design.intercept
    table = sums_table(m.solution, ["Regression"], [slopes], [m.solution.explained_norm])
    table.loc["Total"] = table[["Df", "Sum Sq"]].sum()
    return Anova(table, nesting.response_heading(_TITLE, m), partial(_overall_recipe, m))


def _overall_recipe(m: LinearModel, script: Script) -> Recipe:
    return Recipe(_OVERALL.format(model=script.name(m)))


def _car_table(m: LinearModel, names: list[str], df: ArrayLike, roots: ArrayLike) -> pd.DataFrame:
    nesting.check_residual_df(m)
    table = sums_table(m.solution, names, df, np.where(df, roots, np.nan))
    return table[["Sum Sq", "Df", "F value", "Pr(>F)"]]


def _type_2(m: LinearModel) -> Anova:
    """Each term after all the others but those that contain it."""
    intercept = m.design.intercept
    assign = m.design.assign
    columns = m.solution.block_columns
    if not m.terms.terms and intercept:
        return replace(_type_3(m), r_call=nesting.car_call(m, 2))
    df = [len(own) for own in m.term_columns]
    roots = np.zeros(len(df)) if m.aliased else loss_norms(m.solution, m.term_columns)
    # Where the model's own order aliases nothing, no other order may.
    rule = aliasing_rule(m.rows, m.design.terms) if m.aliased else AliasingRule(0)
    for term, others in nesting.type_2_terms(m):
        if m.aliased or len(others) < len(df) - 1:
            before = columns[np.isin(assign, others)]
            chosen = [*before, *columns[assign == term]]
            reordered = solve(m.triangle, intercept, rule, chosen)
            model = solve(m.triangle, intercept, rule, sorted(chosen)) if m.aliased else reordered
            df[term], roots[term] = gain_within(model, reordered, intercept + len(before))
    heading = nesting.response_heading("Anova Table (Type II tests)", m)
    table = _car_table(m, list(m.terms.labels), df, roots)
    return Anova(table, heading, partial(_type_2_recipe, m))


def _type_2_recipe(m: LinearModel, script: Script) -> Recipe:
    recipe = nesting.car_call(m, 2)(script)
    if not m.aliased:
        return recipe
    reason = (
        "With aliased columns, car refits without the offset= and contrasts= arguments. "
        "R's anova of the model's own columns agrees."
    )
    before = {m.terms.labels[term]: np.add(others, 1) for term, others in nesting.type_2_terms(m)}
    code = _TYPE_2.format(model=script.name(m), before=script.code(before))
    return replace(recipe, departures=[Departure(reason, None, {"result": code})])


def _type_3(given: LinearModel) -> Anova:
    """Each term after all the others."""
    m, words = nesting.for_type_3(given)
    terms = dict(zip(m.terms.labels, m.term_columns))
    if m.design.intercept:
        terms = {"(Intercept)": np.zeros(1, int), **terms}
    groups = list(terms.values())
    table = _car_table(m, list(terms), [len(own) for own in groups], loss_norms(m.solution, groups))
    heading = nesting.response_heading(f"Anova Table ({words})", m)
    return Anova(table, heading, nesting.car_call(given, 3))


@np.errstate(all="ignore")
def _comparison(models: Sequence[LinearModel], test: str) -> Anova:
    nesting.check_comparable(models)
    df_residual = np.array([m.df_residual for m in models])
    roots = np.array([m.solution.residual_norm for m in models])
    largest = min(models, key=lambda m: m.df_residual)
    df = falls(df_residual)
    # A difference of squares is the difference of the roots times their sum.
    differences = falls(roots)
    sums = roots + np.roll(roots, 1)
    f = differences / largest.sigma * (sums / largest.sigma) / np.where(df, df, np.nan)
    columns = {"Res.Df": df_residual, "RSS": squares(roots), "Df": df}
    columns |= {"Sum of Sq": differences * sums, **change_tests(f, df, largest.df_residual, test)}
    call = r_call("anova", *models, test=None if test == "F" else test)
    undefined = [] if largest.df_residual else np.flatnonzero(np.abs(df) > 0).tolist()
    table = nesting.comparison_table(_TITLE, models, columns, call)
    return replace(table, undefined=tuple(undefined))
