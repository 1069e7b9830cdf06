"""The share of variance that each term explains, with its interval.

The estimates are those of Olejnik and Algina (2003). An interval inverts the noncentral F test, as
in Steiger (2004), at the F for which partial eta squared would equal the estimate.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from .. import generics
from ..display import html
from ..display.numbers import format_number
from ..display.text import pad, text_width
from ..errors import SamefitError, check_flags, choose, probability, suggestion
from ..formula.terms import expand
from ..generics import method
from ..inference.table import Anova
from ..models.lm import LinearModel
from ..models.protocols import require
from ..recipes.recipe import Departure, Recipe, table_quantities
from ..recipes.script import Code, Script
from ..result import TableResult
from ..rlang.tree import Unary
from .aov import aov
from .strata import StratifiedModel
from .tables import RESIDUALS, AovSummary, aov_in_r, flat, one_table

Source: TypeAlias = LinearModel | StratifiedModel | AovSummary | Anova

_ALTERNATIVES = ("greater", "less", "two.sided")
_MOST_NONCENTRALITY = 1e9  # scipy's series fails to converge not far beyond this
# effectsize searches for each limit only roughly. This takes its estimates, and searches finely.
_PRECISE = """local({{
  table <- {table}; residual <- grepl("Residuals$", rownames(table))
  shown <- !residual & rownames(table) != "(Intercept)"
  df <- table[shown, "Df"]; error <- table[residual, "Df"][cumsum(residual)[shown] + 1]
  limit <- function(size, df, error, p) {{
    if (is.na(size)) return(NA)
    gap <- function(ncp) pf(size / df / ((1 - size) / error), df, error, ncp) - p
    ncp <- if (gap(0) <= 0) 0 else uniroot(gap, c(0, 9), extendInt = "downX", tol = 1e-12)$root
    ncp / (ncp + error)
  }}
  {steps}
  result
}})"""
_PRECISE_STEP = "result${column} <- mapply(limit, result${name}, df, error, {p!r})"


@dataclass(frozen=True, repr=False, eq=False)
class EffectSizes(TableResult):
    """A row for each term, or each stratum and term. Index it by column, as in `e["Eta2_partial"]`."""

    title: str
    source: AovSummary | Anova
    ci: float | None
    alternative: str
    observed: tuple[str, ...] = ()  # the factors that were not manipulated

    @property
    def name(self) -> str:
        return str(self.table.columns[0])

    def _cells(self) -> pd.DataFrame:
        sizes = [f"{x:.2e}" if 0 < x < 0.01 else _two_decimals(x) for x in self.table[self.name]]
        cells = pd.DataFrame({re.sub("_(.*)", r" (\1)", self.name): sizes}, self.table.index)
        if self.ci is not None:
            limits = zip(self.table["CI_low"], self.table["CI_high"])
            header = f"{format_number(100 * self.ci)}% CI"
            cells[header] = [
                f"[{_two_decimals(low)}, {_two_decimals(high)}]" for low, high in limits
            ]
        return cells

    def _notes(self) -> list[str]:
        notes = []
        if self.name.endswith("generalized"):  # effectsize writes All where none was named
            notes.append(f"- Observed variables: {', '.join(self.observed) or 'All'}")
        if self.ci is not None and self.alternative == "greater":
            notes.append("- One-sided CIs: upper bound fixed at [1.00].")
        if self.ci is not None and self.alternative == "less":
            notes.append("- One-sided CIs: lower bound fixed at [0.00].")
        return notes

    def _lines(self) -> list[str]:
        cells = self._cells().reset_index().to_dict("list")
        return [f"# {self.title}", "", *effect_size_lines(cells, self._notes())]

    def _repr_html_(self) -> str:
        return html.page(self.title, html.table(flat(self._cells())), html.notes(self._notes()))

    def recipe(self, script: Script) -> Recipe:
        if isinstance(self.source, Anova):
            sums = self.source.recipe(script)
            # Whatever changes the sums of squares changes every effect size.
            departures = [own._replace(touches=None) for own in sums.departures]
            source = Code(script.assign("sums", replace(sums, departures=departures)))
            table = str(source)
        else:
            source = aov_in_r(self.source.model, script)
            table = one_table(f"summary({source})")
        measure, _, kind = self.name.partition("2")
        call = script.call(
            f"effectsize::{measure.lower()}_squared",
            source,
            partial=kind == "_partial",
            generalized=(self.observed or True) if kind == "_generalized" else None,
            ci=Code(script.code(self.ci)),
            alternative=self.alternative,
            verbose=False,
        )
        columns = script.code(list(self.table.columns))
        labels = "paste(result$Group, result$Parameter, sep = ', ')"
        if self.table.index.nlevels == 1:
            labels = "result$Parameter"
        code = f"`rownames<-`(as.matrix(as.data.frame(result)[{columns}]), {labels})"
        # R's noncentral F is accurate to 1e-9, as its help page says.
        noise = {self.name: 1e-13, "CI_low": 1e-8, "CI_high": 1e-8}
        steps = [
            _PRECISE_STEP.format(column=column, name=self.name, p=p)
            for column, p in _tails(self.ci, self.alternative).items()
        ]
        precise = _PRECISE.format(table=table, steps="; ".join(steps))
        reason = "effectsize finds the limits only roughly. With a finer search it agrees."
        departure = Departure(reason, ["CI_low", "CI_high"], {"result": precise})
        return Recipe(call, table_quantities(flat(self.table), code, noise), [departure])


def effect_size_lines(cells: Mapping[str, Sequence[str]], notes: Sequence[str]) -> list[str]:
    """A table as effectsize prints it, from the texts under each heading."""
    columns = []
    for j, (heading, texts) in enumerate(cells.items()):
        width = max(map(text_width, [heading, *texts]))
        columns.append([pad(text, width, right=j > 0) for text in [heading, *texts]])
    header, *rows = map(" | ".join, zip(*columns))
    lines = [header, "-" * text_width(header), *rows]
    return [*lines, "", *notes] if notes else lines


def _two_decimals(value: float) -> str:
    return "    " if np.isnan(value) else f"{value:.2f}"


def eta_squared(
    m: Source,
    partial: bool = True,
    generalized: bool | str | Sequence[str] = False,
    ci: float | None = 0.95,
    alternative: str = "greater",
) -> EffectSizes:
    """Each term's share of the variance: of its own and its error's if `partial`, else of all.

    `m` is a model, whose sums of squares are sequential, or a table such as `anova(m, type=2)`.
    `generalized` is True, or the names of the factors that were observed and not manipulated.

    R: `effectsize::eta_squared(m)`

    >>> m = aov("breaks ~ wool * tension", dataset("warpbreaks"))
    >>> eta_squared(m)["Eta2_partial"].round(3).to_dict()
    {'wool': 0.073, 'tension': 0.261, 'wool:tension': 0.149}
    """
    check_flags(partial=partial)
    alternative = choose("alternative", alternative, _ALTERNATIVES)
    source = _source(m)
    terms, errors = _sums(source)
    sums = terms["Sum Sq"]
    observed = _observed(generalized, terms)
    if generalized:
        labels = terms.index.get_level_values("Parameter")
        is_observed = np.array([not set(label.split(":")).isdisjoint(observed) for label in labels])
        # All the variance but that of the other terms that were manipulated.
        variance = sums * ~is_observed + _total(terms[is_observed], errors)
        sizes = (sums / variance).rename("Eta2_generalized")
    elif partial and not _is_one_way(terms):
        sizes = (sums / (sums + terms["error Sum Sq"])).rename("Eta2_partial")
    else:
        sizes = (sums / _total(terms, errors)).rename("Eta2")
    table = _with_intervals(sizes, terms, ci, alternative)
    title = _title(source, partial and _is_one_way(terms))
    return EffectSizes(table, title, source, ci, alternative, observed)


def omega_squared(
    m: Source, partial: bool = True, ci: float | None = 0.95, alternative: str = "greater"
) -> EffectSizes:
    """As `eta_squared`, less the share that chance alone would explain. It is never below zero.

    R: `effectsize::omega_squared(m)`

    >>> omega_squared(aov("weight ~ group", dataset("PlantGrowth")))["Omega2"].round(3).to_dict()
    {'group': 0.204}
    """
    check_flags(partial=partial)
    alternative = choose("alternative", alternative, _ALTERNATIVES)
    source = _source(m)
    terms, errors = _sums(source)
    sums = terms["Sum Sq"]
    excess = (sums - terms["Df"] * terms["error Sum Sq"] / terms["error Df"]).clip(lower=0)
    _check_one_kind_of_subject(source, errors.index[0])
    subjects = errors.iloc[0]  # the first stratum's error, or the only one
    between = subjects["Sum Sq"] / subjects["Df"]
    if not partial or _is_one_way(terms):
        sizes = (excess / (_total(terms, errors) + between)).rename("Omega2")
    elif terms.index.nlevels == 1:
        count = terms["Df"].sum() + subjects["Df"] + 1
        sizes = (excess / (sums + (count - terms["Df"]) * between)).rename("Omega2_partial")
    else:
        is_within = terms.index.get_level_values("Group") != errors.index[0]
        variance = sums + terms["error Sum Sq"] * is_within + subjects["Sum Sq"] + between
        sizes = (excess / variance).rename("Omega2_partial")
    table = _with_intervals(sizes, terms, ci, alternative)
    title = _title(source, partial and _is_one_way(terms))
    return EffectSizes(table, title, source, ci, alternative)


def _title(source: AovSummary | Anova, without_type: bool) -> str:
    if without_type:
        return "Effect Size for ANOVA"
    found = re.search(r"Type I+", source.heading[0]) if isinstance(source, Anova) else None
    return f"Effect Size for ANOVA ({found[0] if found else 'Type I'})"


def _check_one_kind_of_subject(source: AovSummary | Anova, first_stratum: str) -> None:
    if isinstance(source, AovSummary) and (error := source.model.terms.error):
        subjects, *others = expand(Unary("~", error)).terms
        is_nested = len(subjects) == 1 and all(subjects[0] in term for term in others)
        if not is_nested or first_stratum != subjects[0]:
            raise SamefitError(
                "Omega squared needs every stratum to lie within one factor of subjects, "
                "as in Error(subject/time). Use eta_squared."
            )


def _source(m: Source) -> AovSummary | Anova:
    if isinstance(m, AovSummary):
        return m
    if not isinstance(m, Anova):
        return (m if isinstance(m, StratifiedModel) else aov(require(m, LinearModel))).summary()
    if "Sum Sq" not in m.table or m.table.index[-1] != RESIDUALS:
        raise SamefitError("This needs the sums of squares of one model's terms, as from anova(m).")
    return m


def _sums(source: AovSummary | Anova) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each term's sum of squares and df, beside its error's; and those of each stratum's error."""
    table = source.table[["Sum Sq", "Df"]]
    labels = table.index.get_level_values(-1)
    has_strata = table.index.nlevels > 1
    strata = table.index.get_level_values(0) if has_strata else pd.Index([""] * len(table))
    is_term = ~labels.isin([RESIDUALS, "(Intercept)"])
    errors = table.set_axis(strata)[labels == RESIDUALS]
    errors = errors[errors["Df"] > 0]
    if not is_term.any() or not strata[is_term].isin(errors.index).all():
        raise SamefitError("This needs terms, and residual degrees of freedom to judge each by.")
    terms = table[is_term].rename_axis(["Group", "Parameter"] if has_strata else "Parameter")
    terms = terms.rename(index=lambda label: label.replace("`", ""))  # as effectsize shows names
    terms[["error Sum Sq", "error Df"]] = errors.loc[strata[is_term]].to_numpy()
    return terms, errors


def _total(terms: pd.DataFrame, errors: pd.DataFrame) -> float:
    if terms["Sum Sq"].isna().any():
        raise SamefitError(
            "An aliased term has no sum of squares here, so there is no total. "
            "Use partial=True, or pass the model itself."
        )
    return float(terms["Sum Sq"].sum() + errors["Sum Sq"].sum())


def _is_one_way(terms: pd.DataFrame) -> bool:
    """Then a partial measure is the plain one, and goes by its name."""
    return len(terms) == 1 and terms.index.nlevels == 1


def _observed(generalized: bool | str | Sequence[str], terms: pd.DataFrame) -> tuple[str, ...]:
    if isinstance(generalized, str):
        generalized = [generalized]
    names = tuple(generalized) if np.iterable(generalized) else ()
    known = [name for label in terms.index.get_level_values(-1) for name in label.split(":")]
    for name in names:
        if name not in known:
            raise SamefitError(f"{name!r} is not in the model. {suggestion(name, known)}")
    return names


def _tails(ci: float | None, alternative: str) -> dict[str, float]:
    """For each limit that is not fixed, the chance there of an F below the one observed."""
    if ci is None:
        return {}
    if alternative == "two.sided":
        return {"CI_low": (1 + ci) / 2, "CI_high": (1 - ci) / 2}
    return {"CI_low": ci} if alternative == "greater" else {"CI_high": 1 - ci}


def _with_intervals(
    sizes: pd.Series, terms: pd.DataFrame, ci: float | None, alternative: str
) -> pd.DataFrame:
    table = sizes.to_frame()
    if ci is not None:
        ci = probability("ci", ci)
        table = table.assign(CI_low=0.0, CI_high=1.0)
    for column, chance in _tails(ci, alternative).items():
        rows = zip(sizes, terms["Df"], terms["error Df"])
        table[column] = [_limit(size, df, df_error, chance) for size, df, df_error in rows]
    return table


def _limit(size: float, df: float, df_error: float, chance: float) -> float:
    """The share of variance at which an F below the observed one has this chance."""
    if not size < 1:
        return size
    f = (size / df) / ((1 - size) / df_error)
    if special.fdtr(df, df_error, f) <= chance:
        return 0.0
    if f * df > _MOST_NONCENTRALITY:
        # So large a numerator is all but constant, and only the error's chi-squared varies.
        noncentrality = f * df * special.chdtri(df_error, chance) / df_error - df
    else:
        # scipy's own inverse, ncfdtrinc, has fewer digits, and stops at 10,000 in older versions.
        def gap(noncentrality: float) -> float:
            return float(np.nan_to_num(stats.ncf.cdf(f, df, df_error, noncentrality))) - chance

        upper = f * df + 10
        while gap(upper) > 0:
            upper *= 2
        noncentrality = optimize.brentq(gap, 1e-300, upper, xtol=1e-13)
    return float(noncentrality / (noncentrality + df_error))


@method(generics.tidy, EffectSizes)
def _tidy(result: EffectSizes) -> pd.DataFrame:
    names = {"Group": "stratum", "Parameter": "term", result.name: "estimate"}
    names |= {"CI_low": "conf_low", "CI_high": "conf_high"}
    return result.table.reset_index().rename(columns=names)
