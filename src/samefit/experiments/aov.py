"""`aov`: the linear model, shown in the language of the analysis of variance."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self, TypeVar

import pandas as pd

from .. import generics
from ..data.source import checks_data_once
from ..design.rows import Rows
from ..display import html
from ..errors import SamefitError, check_flags
from ..generics import method
from ..inference.intervals import positions_of, wald_intervals
from ..inference.manova import Manova
from ..inference.summary import Summary
from ..models.by_row import dropped_lines
from ..models.estimators import chosen_covariance, labelled
from ..models.lm import LinearModel
from ..models.mlm import MultivariateModel, has_several_responses
from ..models.protocols import Fit, require
from ..models.specification import check_contrasts, shown_call, specify
from ..recipes.recipe import Recipe
from ..recipes.script import Script
from ..rlang.deparse import deparse, deparse_lines
from ..rlang.tree import Call, Node
from .strata import ARGUMENT_ORDER, StratifiedModel
from .tables import AovSummary, terms_lines, tidy_summary, variance_table

Kind = TypeVar("Kind", bound=LinearModel)


@dataclass(frozen=True, eq=False, repr=False)
class AovModel(LinearModel):
    """What `aov` returns for a formula without `Error()`. All that takes a `fit` takes it."""

    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Self:
        return fitted_aov(written, rows)  # type: ignore[return-value]

    def call(self) -> Call:
        return shown_call("aov", ARGUMENT_ORDER, self.written, self.settings)

    @cached_property
    def as_lm(self) -> LinearModel:
        """The same fit, as `fit` returns it."""
        return _as(LinearModel, self)

    def _table(self) -> pd.DataFrame:
        return variance_table(self.solution, self.design.assign, self.terms.labels)

    def summary(self, vcov: object = None, correlation: bool = False) -> AovSummary:  # type: ignore[override]
        if vcov is not None or correlation:
            raise SamefitError(
                "The summary of an aov has no coefficients. For those use summary_lm(m, vcov), "
                "and for robust tests of terms anova(m, type=2, vcov=...)."
            )
        self.warn_if_degenerate()
        return AovSummary(self._table(), self)

    def recipe(self, script: Script) -> Recipe:
        # R's functions all take an lm, and `aov(model)` makes an aov of it where one is needed.
        return self.as_lm.recipe(script)

    def _lines(self) -> list[str]:
        first, *rest = deparse_lines(self.call())
        terms = terms_lines(self._table(), self.solution)
        if self.rank > self.design.intercept:  # R says nothing of missing rows without a term
            terms += dropped_lines(self, layout="{}")
        return ["Call:", f"   {first}", *rest, "", *terms]

    def _repr_html_(self) -> str:
        table = html.table(self._table()[["Df", "Sum Sq"]])
        return html.page("Analysis of variance model", html.code(deparse(self.call())), table)


@dataclass(frozen=True, eq=False, repr=False)
class MultivariateAov(Manova):
    """What `aov` returns for several responses. Its summary has a table for each."""

    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Fit:  # type: ignore[override]
        return fitted_aov(written, rows)

    def call(self) -> Call:
        return shown_call("aov", ARGUMENT_ORDER, self.written, self.settings)


def _as(kind: type[Kind], m: LinearModel) -> Kind:
    return kind(**{field.name: getattr(m, field.name) for field in fields(LinearModel)})


def fitted_aov(written: Node, rows: Rows) -> AovModel | StratifiedModel:
    if rows.terms.error:
        return StratifiedModel.of(written, rows)
    if has_several_responses(rows):
        return MultivariateAov.of(written, rows)  # type: ignore[return-value]
    return AovModel.of(written, rows)


@checks_data_once
def aov(
    formula: str | LinearModel | StratifiedModel,
    data: object = None,
    *,
    weights: object = None,
    subset: object = None,
    offset: object = None,
    na_action: str = "omit",
    contrasts: Mapping[str, object] | None = None,
    env: Mapping[str, object] | None = None,
    tol: float = 1e-7,
    **others: object,
) -> AovModel | StratifiedModel:
    """Fit an analysis of variance, from a formula and the arguments of `fit`, or from a fitted model.

    A term such as `Error(subject/time)` gives the strata of repeated measures or a split plot.

    R: `aov(breaks ~ wool * tension, warpbreaks)`

    >>> m = aov("breaks ~ wool * tension", dataset("warpbreaks"))
    >>> summary(m)["F value"].round(2).tolist()
    [3.77, 8.5, 4.19, nan]
    """
    optional = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    optional |= {"env": env, **others}
    if not isinstance(formula, str):
        given = [value for value in (data, *optional.values()) if value is not None]
        if given or (na_action, tol) != ("omit", 1e-7):
            raise SamefitError("aov(m) takes no other arguments. Use aov(update(m, ...)).")
        if isinstance(formula, StratifiedModel):
            return formula
        return _as(AovModel, require(formula, LinearModel))
    m = fitted_aov(*specify(formula, data, na_action=na_action, tol=tol, **optional))
    check_contrasts(m.settings, m.design)
    return m


def summary_lm(m: LinearModel, vcov: object = None, correlation: bool = False) -> Summary:
    """The regression summary of an `aov`: its coefficients, with their tests.

    R: `summary.lm(m)`

    >>> round(summary_lm(aov("weight ~ group", dataset("PlantGrowth"))).r_squared, 3)
    0.264
    """
    check_flags(correlation=correlation)
    return _as(LinearModel, require(m, LinearModel)).summary(vcov, correlation)


@method(generics.summary, MultivariateAov)
def summary_aov(m: LinearModel | MultivariateModel) -> AovSummary:
    """The analysis of variance of each response of a `manova`, or of any least-squares model.

    R: `summary.aov(m)`

    >>> m = manova("cbind(Sepal.Length, Petal.Length) ~ Species", dataset("iris"))
    >>> summary_aov(m)["F value"].dropna().round(1).tolist()
    [119.3, 1180.2]
    """
    if not isinstance(m, MultivariateModel):
        return _as(AovModel, require(m, LinearModel)).summary()
    tables = [_as(AovModel, m.at(j)).summary().table for j in range(len(m.labels))]
    names = [name or str(j) for j, name in enumerate(m.given_names, 1)]
    if len(set(names)) < len(names):
        raise SamefitError("Two responses have one name. Name them, as in cbind(a = y, b = z).")
    return AovSummary(pd.concat(tables, keys=names), m)


method(generics.summary, AovModel)(AovModel.summary)


# In these three, R leaves out an aov's aliased coefficients.
@method(generics.coef, AovModel)
def _coef(m: AovModel) -> pd.Series:
    return m.coefficients.iloc[m.kept]


@method(generics.vcov, AovModel)
def _vcov(m: AovModel, type: str | None = None, cluster: object = None) -> pd.DataFrame:
    return labelled(m, chosen_covariance(m, type, cluster), complete=False)


@method(generics.confint, AovModel)
def _confint(
    m: AovModel, parm: object = None, level: float = 0.95, vcov: object = None
) -> pd.DataFrame:
    table = wald_intervals(m, level=level, vcov=vcov).iloc[m.kept]
    return table if parm is None else table.iloc[positions_of(list(table.index), parm)]


@method(generics.tidy, AovModel, StratifiedModel)
def _tidy(m: AovModel | StratifiedModel) -> pd.DataFrame:
    return tidy_summary(m.summary())


@method(generics.glance, AovModel)
def _glance(m: AovModel) -> pd.DataFrame:
    return generics.glance(m.as_lm)[["logLik", "AIC", "BIC", "deviance", "nobs", "r_squared"]]
