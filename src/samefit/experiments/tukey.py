"""Tukey's honest significant differences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.numbers import format_number, format_numbers, round_to
from ..display.text import matrix
from ..errors import SamefitError, check_flags, probability, suggestion
from ..generics import method
from ..inference import studentized_range
from ..inference.table import table_of
from ..models.lm import LinearModel
from ..models.protocols import require
from ..recipes.recipe import Departure, Quantity, Recipe, table_quantities
from ..recipes.script import Script
from ..result import Result, with_broom_names
from ..rlang.deparse import deparse, quote_name, quote_text
from .cells import Cells, cells_of, factor_terms
from .strata import StratifiedModel
from .tables import aov_in_r

MAX_MEANS = 500
_TITLE = "Tukey multiple comparisons of means"
# R's qtukey and ptukey integrate over the error's distribution coarsely: they may have only four
# digits with very few or very many degrees of freedom, and have none with one. So this integrates
# R's distribution of the plain range afresh. `{parts}` gives a term's differences and errors.
_PRECISE = """lapply(setNames(nm = {terms}), function(term) {{
  fit <- {fit}; df <- df.residual(fit)
  {parts}
  k <- (1 + sqrt(1 + 8 * length(diff))) / 2
  ends <- log(c(qchisq(1e-14, df), qchisq(1e-14, df, lower.tail = FALSE)))
  beyond <- function(q) if (is.na(q)) NA else integrate(function(u) exp(u) * dchisq(exp(u), df) *
    ptukey(q * sqrt(exp(u) / df), k, Inf, lower.tail = FALSE),
    ends[1], ends[2], rel.tol = 1e-10, stop.on.error = FALSE)$value
  reach <- error * uniroot(function(q) beyond(q) - (1 - {level}), c(0, 9), extendInt = "downX", tol = 1e-11)$root
  table <- cbind(diff, diff - reach, diff + reach, sapply(abs(diff) / error, beyond))
  `rownames<-`(table, labels)
}})"""
# With 100 times the degrees of freedom, the errors are a tenth, and qtukey has a value.
_FROM_TUKEY = """fit$df.residual <- 100 * df
  table <- TukeyHSD(fit, term, ordered = {ordered})[[1]]
  diff <- table[, 1]; labels <- rownames(table)
  error <- 10 * (table[, 3] - diff) / qtukey(0.95, (1 + sqrt(1 + 8 * nrow(table))) / 2, 100 * df)"""
_FROM_WEIGHTS = """frame <- model.frame(fit)[fit$weights > 0, ]; w <- model.weights(frame)
  factors <- attr(terms(fit), "factors") > 0; inside <- factors[, term]
  margins <- which(colSums(factors[!inside, , drop = FALSE]) == 0)
  own <- which(fit$assign[fit$qr$pivot[1:fit$rank]] %in% margins)
  part <- qr.qy(fit$qr, fit$effects * seq_along(w) %in% own) / sqrt(w)
  cell <- interaction(model.frame(fit)[which(inside)], sep = ":")[fit$weights > 0]
  counts <- tapply(w, cell, sum); means <- tapply(w * part, cell, sum) / counts
  pairs <- combn(if ({ordered}) order(means) else seq_along(means), 2); i <- pairs[1, ]; j <- pairs[2, ]
  diff <- c(means[j] - means[i]); labels <- paste0(levels(cell)[j], "-", levels(cell)[i])
  error <- sigma(fit) * sqrt(c(1 / counts[i] + 1 / counts[j]) / 2)"""


@dataclass(frozen=True, repr=False, eq=False)
class TukeyHSD(Result):
    """Index it by term for a table of diff, lwr, upr and p adj."""

    tables: dict[str, pd.DataFrame]
    conf_level: float
    model: LinearModel
    ordered: bool = False

    def __getitem__(self, term: str) -> pd.DataFrame:
        if term not in self.tables:
            raise SamefitError(f"There is no table for {term!r}. {suggestion(term, self.tables)}")
        return self.tables[term]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    @property
    def table(self) -> pd.DataFrame:
        return pd.concat(self.tables, names=["term", "contrast"])

    def _notes(self) -> list[str]:
        level = f"{format_number(100 * self.conf_level)}% family-wise confidence level"
        return [level, "factor levels have been ordered"] if self.ordered else [level]

    def _lines(self) -> list[str]:
        call = deparse(replace(self.model.call(), function="aov"))
        lines = [f"  {_TITLE}", *(f"    {note}" for note in self._notes()), "", f"Fit: {call}", ""]
        for term, table in self.tables.items():
            *limits, p_values = table.to_numpy().T
            columns = [format_numbers(column) for column in (*limits, round_to(p_values, 7))]
            lines += ["$" + quote_name(term), *matrix(list(table.index), list(table), columns), ""]
        return lines

    def _repr_html_(self) -> str:
        parts = (html.code(term) + html.table(table) for term, table in self.tables.items())
        return html.page(_TITLE, html.notes(self._notes()), *parts)

    def recipe(self, script: Script) -> Recipe:
        call = script.call(
            "TukeyHSD",
            aov_in_r(self.model, script),
            which=None if tuple(self.tables) == self.model.terms.labels else list(self.tables),
            ordered=self.ordered or None,
            conf_level=self.conf_level,
        )
        quantities: dict[str, Quantity] = {}
        for term, table in self.tables.items():
            # Even the plain range has only seven digits in R, or fewer beyond 20 means.
            precision = 1e-7 * max(1, len(table) / 150)
            half_width = (table["upr"] - table["diff"]).to_numpy()
            limit = precision * half_width
            noise = {"diff": 1e-12 * half_width, "lwr": limit, "upr": limit, "p adj": precision}
            columns = table_quantities(table, f"result[[{quote_text(term)}]]", noise)
            quantities |= {f"{term} {name}": quantity for name, quantity in columns.items()}
        return Recipe(call, quantities, [self._departure(script, list(quantities))])

    def _departure(self, script: Script, names: list[str]) -> Departure:
        if self.model.has_weights:
            reason = "R's TukeyHSD counts rows in a weighted fit. With sums of weights it agrees."
            parts, fit = _FROM_WEIGHTS, script.name(self.model)
        else:
            reason = "R's qtukey and ptukey are imprecise. With a finer integral it agrees."
            parts, fit = _FROM_TUKEY, aov_in_r(self.model, script)
            names = [name for name in names if not name.endswith(" diff")]
        precise = _PRECISE.format(
            terms=script.code(list(self.tables)),
            fit=fit,
            parts=parts.format(ordered=script.code(self.ordered)),
            level=script.code(self.conf_level),
        )
        return Departure(reason, names, {"result": precise})


def tukey_hsd(
    m: LinearModel,
    which: str | Iterable[str] | None = None,
    conf_level: float = 0.95,
    *,
    ordered: bool = False,
) -> TukeyHSD:
    """All pairwise differences between the levels of each term in `which`, or of every factor.

    As in R, a term's means are adjusted for the terms before it, and not for those after: without
    balance, use `pairs(emmeans(m, ...))`. `ordered` sorts the levels by their means first.

    R: `TukeyHSD(m)`

    >>> tukey_hsd(aov("weight ~ group", dataset("PlantGrowth")))["group"]["p adj"].round(3).to_dict()
    {'trt1-ctrl': 0.391, 'trt2-ctrl': 0.198, 'trt2-trt1': 0.012}
    """
    check_flags(ordered=ordered)
    if isinstance(m, StratifiedModel):
        raise SamefitError(
            'As in R, this needs a model without Error(). Use pairs(emmeans(m, "~ factor")).'
        )
    m = require(m, LinearModel)
    level = probability("conf_level", conf_level)
    terms = factor_terms(m, which, MAX_MEANS)
    if not m.df_residual:
        raise SamefitError("This needs residual degrees of freedom, and the fit has none.")
    cells = cells_of(m, terms)
    tables = {label: _differences(m, own, level, ordered) for label, own in cells.items()}
    return TukeyHSD(tables, level, m, bool(ordered))


@np.errstate(divide="ignore", invalid="ignore")
def _differences(m: LinearModel, cells: Cells, level: float, ordered: bool) -> pd.DataFrame:
    """The errors are Tukey and Kramer's, from the counts alone, and so not a `LinearEstimate`'s."""
    count = len(cells.means)
    order = np.arange(count)
    if ordered:  # equal means keep the order of their levels, whatever their rounding
        order = (cells.means / np.nanmax(np.abs(cells.means))).round(12).argsort(kind="stable")
    first, second = order[np.array(np.triu_indices(count, 1))]
    differences = cells.means[second] - cells.means[first]
    errors = m.sigma * np.sqrt((1 / cells.counts[first] + 1 / cells.counts[second]) / 2)
    half_width = studentized_range.quantile(level, count, m.df_residual) * errors
    columns = {
        "diff": differences,
        "lwr": differences - half_width,
        "upr": differences + half_width,
        "p adj": studentized_range.survival(np.abs(differences) / errors, count, m.df_residual),
    }
    names = [":".join(levels) for levels in cells.labels()]
    return table_of(columns, [f"{names[j]}-{names[i]}" for i, j in zip(first, second)])


@method(generics.tidy, TukeyHSD)
def _tidy(result: TukeyHSD) -> pd.DataFrame:
    table = result.table.reset_index()
    table.insert(2, "null_value", 0.0)
    return with_broom_names(table)
