"""lmtest's comparisons of each model with the one before: Wald and likelihood ratio tests."""

import itertools
import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..data.vector import Vector
from ..errors import SamefitError, choose, listing, suggestion
from ..formula.terms import parse_formula
from ..inference import nesting
from ..inference.table import Anova, falls
from ..inference.wald_table import check_testable, covariance_notes
from ..models.covariance import Covariance
from ..models.estimate import LinearEstimate
from ..models.estimators import covariance_of
from ..models.in_r import zero_weights
from ..models.protocols import Fit, TriangleModel, adopted, require
from ..recipes.recipe import Recipe
from ..recipes.script import Code, Script
from .update import updated

# waldtest takes a function where there are several larger models. This finds each one's matrix.
_BY_NAMES = "function(m) Find(function(v) identical(rownames(v), names(coef(m))), list({}))"


def waldtest(m: TriangleModel, *others: object, vcov: object = None, test: str = "F") -> Anova:
    """Wald tests between nested models, each under the larger one's covariance.

    Each of `others` is a model, or a change to the one before: a formula such as ". ~ . - hp", or
    the terms to leave out, by name or by number from 1. With none, all the slopes are tested.
    `test` is "F" or "Chisq".

    R: `lmtest::waldtest(m, "hp", vcov = sandwich::vcovHC)`

    >>> m = fit("mpg ~ wt + hp", dataset("mtcars"))
    >>> round(float(waldtest(m, "hp", vcov="HC3")["F"][2]), 2)
    11.46
    """
    test = choose("test", test, ["F", "Chisq"])
    models = _models(m, others)
    tests, covariances = [], []
    for pair in itertools.pairwise(models):
        smaller, larger = sorted(pair, key=lambda model: model.rank)
        check_testable(larger)
        weights = larger.selecting(_added_columns(smaller, larger))
        covariance = covariance_of(larger, vcov)
        df = larger.df_residual if test == "F" else math.inf
        tests.append(LinearEstimate(weights, larger, covariance).joint_test(df))
        covariances.append((larger, covariance))
    df_residual = [model.df_residual for model in models]
    columns: dict[str, ArrayLike] = {
        "Res.Df": df_residual,
        "Df": falls(df_residual),
        test: [np.nan, *(wald.statistic for wald in tests)],
        f"Pr(>{test})": [np.nan, *(wald.p_value for wald in tests)],
    }
    notes = [note for _, used in covariances for note in covariance_notes(used, tests)]
    recipe = partial(_wald_recipe, models, covariances, test)
    table = nesting.comparison_table("Wald test", models, columns, recipe)
    return replace(table, heading=(*table.heading, *dict.fromkeys(notes)))


def _added_columns(smaller: TriangleModel, larger: TriangleModel) -> np.ndarray:
    if smaller.rank == larger.rank:
        raise SamefitError(
            f"{smaller.formula} and {larger.formula} are the same size, so neither is within the other."
        )
    if extra := [name for name in smaller.design.names if name not in larger.design.names]:
        raise SamefitError(f"The models are not nested: only the smaller has {listing(extra)}.")
    offsets = [(set(m.terms.offsets), m.settings.offset is None) for m in (smaller, larger)]
    if offsets[0] != offsets[1]:
        raise SamefitError("The models are not nested: their offsets differ.")
    return np.flatnonzero([name not in smaller.design.names for name in larger.design.names])


def _wald_recipe(
    models: list[TriangleModel],
    covariances: list[tuple[TriangleModel, Covariance]],
    test: str,
    script: Script,
) -> Recipe:
    matrices = [name for m, used in covariances if (name := used.in_r(m, script))]
    vcov = None
    if matrices:
        vcov = Code(matrices[0] if len(matrices) == 1 else _BY_NAMES.format(", ".join(matrices)))
    return Recipe(script.call("lmtest::waldtest", *models, vcov=vcov, test=test))


def lrtest(m: TriangleModel, *others: object) -> Anova:
    """Likelihood ratio tests between nested models. `others` are as for `waldtest`.

    R: `lmtest::lrtest(m, "hp")`

    >>> round(float(lrtest(fit("mpg ~ wt + hp", dataset("mtcars")), "hp")["Chisq"][2]), 2)
    11.38
    """
    models = _models(m, others)
    likelihoods, parameters = np.array([model.log_likelihood() for model in models]).T
    if not np.isfinite(likelihoods).all():
        formula = models[np.isfinite(likelihoods).argmin()].formula
        raise SamefitError(
            f"{formula} has no finite likelihood, as with a quasi family or a perfect fit. "
            "Compare the models with anova() or waldtest()."
        )
    df = np.diff(parameters, prepend=np.nan)
    if (df == 0).any():
        raise SamefitError(
            "Two models in a row have the same number of parameters, so they are not nested. "
            "Compare them with aic()."
        )
    statistics = 2 * np.abs(np.diff(likelihoods, prepend=np.nan))
    columns = {"#Df": parameters, "LogLik": likelihoods, "Df": df, "Chisq": statistics}
    columns["Pr(>Chisq)"] = special.chdtrc(np.abs(df), statistics)
    call = partial(_ratio_recipe, models)
    return nesting.comparison_table("Likelihood ratio test", models, columns, call)


def _models(first: TriangleModel, others: Sequence[object]) -> list[TriangleModel]:
    models = [require(first, TriangleModel)]
    if not others:
        if not models[0].terms.terms:
            raise SamefitError("The model has no terms to test. Give a model to compare it with.")
        others = [models[0].terms.labels]
    for other in others:
        is_model = isinstance(adopted(other), Fit)
        models.append(require(other, TriangleModel) if is_model else _changed(models[-1], other))
    nesting.check_comparable(models)
    return models


def _changed(m: TriangleModel, change: object) -> TriangleModel:
    """`m` with another formula, on the same rows."""
    if isinstance(change, str) and "~" in change:
        terms = updated(m.terms, parse_formula(change))
    else:
        listed = change if isinstance(change, list | tuple | range) else [change]
        removed = "".join(f" - ({_term(m, term)})" for term in listed)
        terms = updated(m.terms, parse_formula(". ~ ." + removed))
    changed = m.refit(terms)
    if changed.dropped < m.dropped and m.rows.in_memory:  # it has regained rows with missing values
        rows = Vector("integer", m.frame.positions + 1)
        changed = m.refit(terms, replace(m.settings, subset=rows, drop=()))
    return changed


def _term(m: Fit, wanted: object) -> str:
    labels = m.terms.labels
    if isinstance(wanted, numbers.Integral) and 1 <= int(wanted) <= len(labels):
        return labels[int(wanted) - 1]
    if isinstance(wanted, str) and wanted in labels:
        return wanted
    raise SamefitError(
        f"{m.formula} has no term {wanted!r}; numbers count from 1. {suggestion(wanted, labels)}"
    )


def _ratio_recipe(models: list[TriangleModel], script: Script) -> Recipe:
    refitted = [own for m in models for own in zero_weights(m, script)]
    return Recipe(script.call("lmtest::lrtest", *models), departures=refitted)
