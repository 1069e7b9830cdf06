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
from ..models.protocols import TriangleModel
from ..models.statistics import Estimates
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from .deletions import Deletions
from .influence import deletion_departures, sigma_departure

# car's test, of residuals that R studentizes with the right sigma.
_WITH_INFLUENCE = """local({{
  t <- na.omit(rstudent({model}, {influence})); t <- t[order(-abs(t))]
  p <- 2 * pt(-abs(t), {df}); bonferroni <- length(t) * p
  shown <- seq_len(max(1, min({most}, sum(bonferroni <= {cutoff}))))
  list(rstudent = t[shown], p = p[shown], bonf.p = bonferroni[shown])
}})"""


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
        departures = deletion_departures(m, script, list(quantities))
        if changed := sigma_departure(m, script):
            reason, influence = changed
            amended = _WITH_INFLUENCE.format(
                model=script.name(m),
                influence=influence,
                df=script.code(_df(Deletions(m))),
                most=self.n_max,
                cutoff=script.code(self.cutoff),
            )
            departures.append(Departure(reason, list(quantities), {"result": amended}))
        call = script.call("car::outlierTest", m, cutoff=self.cutoff, n_max=self.n_max)
        return Recipe(call, quantities, departures)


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
    tested = np.flatnonzero(~np.isnan(studentized))
    if not len(tested):
        raise SamefitError("The outlier test needs two or more residual degrees of freedom.")
    rows = tested[_largest(np.abs(studentized[tested]), most)]
    p = Estimates(studentized[rows], np.ones(len(rows)), _df(deletions)).pvalues
    bonferroni = len(tested) * p
    found = int((bonferroni <= cutoff).sum())
    figures = np.column_stack([studentized[rows], p, np.where(bonferroni > 1, np.nan, bonferroni)])
    shown = slice(max(found, 1))
    index = m.frame.with_weight.within(rows[shown]).index
    columns = labels(("rstudent", "unadjusted p-value", "Bonferroni p"))
    return OutlierTest(pd.DataFrame(figures[shown], index, columns), found > 0, cutoff, most, m)


def _df(deletions: Deletions) -> float:
    return deletions.model.df_residual - 1 if deletions.is_least_squares else math.inf


def _largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` largest, from the largest down. Ties keep their order."""
    below = max(len(sizes) - count, 0)
    candidates = np.flatnonzero(sizes >= np.partition(sizes, below)[below])
    return candidates[np.argsort(-sizes[candidates], kind="stable")[:count]]
