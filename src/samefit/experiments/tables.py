"""The analysis of variance of one stratum, and the summary that prints those of all strata."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.coefficients import anova_table
from ..generics import method
from ..inference.sums import sums_lines
from ..inference.table import sums_table
from ..linalg.least_squares import Solution
from ..linalg.lengths import norms
from ..models.by_row import dropped_lines
from ..models.protocols import Fit
from ..recipes.recipe import Quantity, Recipe, table_quantities
from ..recipes.script import Code, Script
from ..result import TableResult, with_broom_names

RESIDUALS = "Residuals"
# R's summary is a list of tables, with padded names and without the tests that are undefined.
_ONE_TABLE = """function(s) {
  strata <- if (inherits(s, "summary.aovlist")) lapply(s, `[[`, 1) else s
  do.call(rbind, lapply(seq_along(strata), function(i) {
    table <- cbind(as.matrix(strata[[i]]), NA, NA)[, 1:5, drop = FALSE]
    stratum <- sub("^(?:Error:| Response) (.*)", "\\\\1, ", names(strata)[i], perl = TRUE)
    `rownames<-`(table, paste0(stratum, trimws(rownames(table))))
  }))
}"""


def variance_table(solution: Solution, assign: np.ndarray, labels: Sequence[str]) -> pd.DataFrame:
    """A row for each term, and for the residuals, that has degrees of freedom.

    `assign` has the position of each column's term, as in a `Design`.
    """
    term_of = assign[solution.kept]
    present, df = np.unique(term_of[term_of >= 0], return_counts=True)
    roots = [float(norms(solution.effects[term_of == term])) for term in present]
    table = sums_table(solution, [labels[term] for term in present], df, roots)
    return table if solution.df_residual else table.iloc[:-1]


def terms_lines(table: pd.DataFrame, solution: Solution) -> list[str]:
    """What R prints for an `aov` below its call."""
    sums = table["Sum Sq"].to_frame("Sum of Squares").T
    return sums_lines(sums, table["Df"], [solution.sigma], solution)


def aov_in_r(m: Fit, script: Script) -> Code:
    """R code for `m` as an `aov`. The script holds a model with one stratum as an `lm`."""
    return Code(script.name(m) if m.terms.error else script.call("aov", m))


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """With a row's stratum and term as one label."""
    return table.set_axis(table.index.map(", ".join)) if table.index.nlevels > 1 else table


def one_table(summary: str) -> str:
    """R code for a `flat` table, from that for the summary of an `aov`."""
    return f"({_ONE_TABLE})({summary})"


def variance_quantities(table: pd.DataFrame, summary: str) -> dict[str, Quantity]:
    tiny = 1e-13 * table["Sum Sq"].max()  # for a sum of squares that is truly zero
    noise = {"Sum Sq": tiny, "Mean Sq": tiny, "F value": 1e-10}
    return table_quantities(flat(table), one_table(summary), noise)


@dataclass(frozen=True, repr=False, eq=False)
class AovSummary(TableResult):
    """Index it by column, as in `s["Pr(>F)"]`. Rows go by term, within any stratum or response."""

    model: Fit

    def strata(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each stratum's or response's heading and table. If there is only one, it has no heading."""
        if self.table.index.nlevels == 1:
            yield "", self.table
            return
        for name in self.table.index.unique(0):
            heading = f"Error: {name}" if self.model.terms.error else f" Response {name} :"
            yield heading, self.table.xs(name)

    def _lines(self) -> list[str]:
        if self.model.terms.error:
            return [
                line
                for heading, table in self.strata()
                for line in ["", heading, *_table_lines(table)]
            ]
        # R leaves room for the intercept's row, which it does not show.
        width = len("(Intercept)") if self.model.design.intercept else 0
        lines = []
        for heading, table in self.strata():
            own = _table_lines(
                table.rename(index=lambda name: name.ljust(width)), 5 if heading else 4
            )
            lines += [heading, *own, ""] if heading else own
        return [*lines, *dropped_lines(self.model, layout="{}")]

    def _repr_html_(self) -> str:
        parts = [
            html.notes([heading]) + html.table(table, digits=4) for heading, table in self.strata()
        ]
        notes = html.notes(dropped_lines(self.model, layout="{}"))
        return html.page("Analysis of variance", html.code(self.model.formula), *parts, notes)

    def recipe(self, script: Script) -> Recipe:
        if self.table.index.nlevels > 1 and not self.model.terms.error:
            call = script.call("summary.aov", self.model)
        else:
            call = script.call("summary", aov_in_r(self.model, script))
        return Recipe(call, variance_quantities(self.table, "result"))


def _table_lines(table: pd.DataFrame, digits: int = 4) -> list[str]:
    if not len(table) or table.index[-1].strip() != RESIDUALS:
        return anova_table(table.iloc[:, :3], digits=digits)
    return anova_table(table, undefined=range(len(table) - 1), digits=digits)


@method(generics.tidy, AovSummary)
def tidy_summary(s: AovSummary) -> pd.DataFrame:
    outer = "stratum" if s.model.terms.error else "response"
    names = [outer, "term"] if s.table.index.nlevels > 1 else ["term"]
    return with_broom_names(s.table.reset_index(names=names))
