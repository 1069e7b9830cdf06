"""Bonferroni's test of the largest studentized residuals."""

import math
import numbers
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.names import labels
from ..display.numbers import format_number
from ..display.text import number_table
from ..errors import SamefitError, whole_number
from ..generics import method
from ..models.in_r import has_extreme_scale
from ..models.protocols import TriangleModel
from ..models.statistics import Estimates
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from .deletions import Deletions, largest
from .deletions_in_r import deletion_departures, wrong_sigma

_TIE = 1e-8  # Residuals whose sizes are this close, as a ratio, may come in either order.
# car's test, from residuals that R studentizes. Of those that tie, the rows that we show come first.
_FROM_RSTUDENT = """local({{
  t <- na.omit({rstudent}); ours <- {rows}
  place <- match(names(t), ours, nomatch = length(ours) + 1)
  t <- t[order(-abs(t) * (1 - {tie} * place / length(ours)))]
  p <- 2 * pt(-abs(t), {df}); bonferroni <- length(t) * p
  shown <- seq_len(max(1, min({most}, sum(bonferroni <= {cutoff}, na.rm = TRUE))))
  list(rstudent = t[shown], p = p[shown], bonf.p = bonferroni[shown])
}})"""
# The variance without a row is a difference, which loses its digits if the other rows fit perfectly.
_ROUNDING = """{{
  shrinkage <- max((sigma({model}) / influence({model})$sigma)^2)
  if (is.na(shrinkage)) Inf else 100 * .Machine$double.eps * shrinkage
}}"""


@dataclass(frozen=True, repr=False, eq=False)
class OutlierTest(Result):
    """The rows whose Bonferroni p is under `cutoff` or, if none is, the most extreme row."""

    table: pd.DataFrame
    significant: bool
    cutoff: float
    n_max: int
    model: TriangleModel

    def _heading(self) -> list[str]:
        none = f"No Studentized residuals with Bonferroni p < {format_number(self.cutoff)}"
        return [] if self.significant else [none, "Largest |rstudent|:"]

    def _lines(self) -> list[str]:
        table = self.table.copy()
        table.iloc[:, 1:] = table.iloc[:, 1:].map(lambda p: float(f"{p:.5g}"))
        return self._heading() + number_table(table)

    def _repr_html_(self) -> str:
        return html.page(
            "Bonferroni outlier test", html.notes(self._heading()), html.table(self.table)
        )

    def recipe(self, script: Script) -> Recipe:
        m = self.model
        codes = ["result$rstudent", "result$p", "replace(result$bonf.p, result$bonf.p > 1, NA)"]
        quantities = {
            name: Quantity(column, code, itemized=True, is_p_value=name != "rstudent")
            for (name, column), code in zip(self.table.items(), codes)
        }
        call = script.call("car::outlierTest", m, cutoff=self.cutoff, n_max=self.n_max)
        deletions = Deletions(m)
        model = script.name(m)
        departures = deletion_departures(m, script, list(quantities))
        reasons = []
        rstudent = f"rstudent({model})"
        if wrong := wrong_sigma(m, script):
            reasons.append(wrong.reason)
            rstudent = f"rstudent({model}, {wrong.influence})"
        if _has_ties(deletions, len(self.table)) or _is_beyond_r(deletions):
            reasons.append("Rounding decides the order of residuals that tie. In ours, R agrees.")
        if reasons:
            amended = _FROM_RSTUDENT.format(
                rstudent=rstudent,
                rows=script.code(map(str, self.table.index)),
                tie=_TIE,
                df=script.code(_df(deletions)),
                most=self.n_max,
                cutoff=script.code(self.cutoff),
            )
            departures.append(Departure(" ".join(reasons), list(quantities), {"result": amended}))
        rounding = _ROUNDING.format(model=model) if _is_beyond_r(deletions) else "0"
        return Recipe(call, quantities, departures, rounding)


def _has_ties(deletions: Deletions, shown: int) -> bool:
    """Among the rows that are shown, or between the last of them and the next."""
    studentized = deletions.studentized()
    sizes = np.abs(studentized[largest(studentized, shown + 1)])
    return bool(np.isclose(sizes[:-1], sizes[1:], rtol=_TIE, atol=0).any())


def _is_beyond_r(deletions: Deletions) -> bool:
    """Whether R's squares overflow, or the fit is all but perfect, with or without some row."""
    m = deletions.model
    is_perfect = m.solution.residual_norm < 1e-8 * m.solution.column_norms[-1]
    but_for_a_row = deletions.is_least_squares and (deletions.sigma_ratio < 1e-3).any()
    return bool(has_extreme_scale(m) or is_perfect or but_for_a_row)


@method(generics.tidy, OutlierTest)
def _tidy(test: OutlierTest) -> pd.DataFrame:
    table = test.table.set_axis(["statistic", "p_value", "adj_p_value"], axis=1)
    return table.set_axis(table.index.to_flat_index()).reset_index(names="row")


def outlier_test(m: TriangleModel, cutoff: float = 0.05, n_max: float = 10) -> OutlierTest:
    """Tests of the studentized residuals, with Bonferroni's correction: t, or z for a glm.

    At most `n_max` rows are shown, under the table's own labels.

    R: `car::outlierTest(m)`

    >>> outlier_test(fit("Ozone ~ Wind + Temp", dataset("airquality"))).table.index.tolist()
    [116]
    """
    deletions = Deletions(m)
    m = deletions.model
    if not isinstance(cutoff, numbers.Real) or not cutoff >= 0:
        raise SamefitError(f"cutoff must be a p-value such as 0.05, not {cutoff!r}.")
    most = m.nobs if n_max == math.inf else whole_number("n_max", n_max)
    studentized = deletions.studentized()
    tested = np.count_nonzero(~np.isnan(studentized))
    if not tested:
        raise SamefitError("The outlier test needs two or more residual degrees of freedom.")
    rows = largest(studentized, most)
    p = Estimates(studentized[rows], np.ones(len(rows)), _df(deletions)).pvalues
    bonferroni = tested * p
    found = int((bonferroni <= cutoff).sum())
    figures = np.column_stack([studentized[rows], p, np.where(bonferroni > 1, np.nan, bonferroni)])
    shown = slice(max(found, 1))
    index = m.frame.with_weight.within(rows[shown]).index
    columns = labels(("rstudent", "unadjusted p-value", "Bonferroni p"))
    return OutlierTest(pd.DataFrame(figures[shown], index, columns), found > 0, cutoff, most, m)


def _df(deletions: Deletions) -> float:
    return deletions.model.df_residual - 1 if deletions.is_least_squares else math.inf
