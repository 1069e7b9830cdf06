"""Bonferroni's test of the largest studentized residuals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ..display import html
from ..display.names import labels
from ..display.numbers import format_number
from ..display.text import number_table
from ..errors import SamefitError, whole_number
from ..models.lm import LinearModel
from ..result import Result
from .influence import Deletions


@dataclass(frozen=True, repr=False, eq=False)
class OutlierTest(Result):
    """The rows whose Bonferroni p is under `cutoff` or, if none is, the most extreme row."""

    table: pd.DataFrame
    significant: bool
    cutoff: float
    model: LinearModel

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


def outlier_test(m: LinearModel, cutoff: float = 0.05, n_max: int = 10) -> OutlierTest:
    """t tests of the studentized residuals, with Bonferroni's correction."""
    t, most = (
        Deletions(m).studentized(),
        whole_number("n_max", m.solution.nobs if n_max == np.inf else n_max),
    )
    if not (count := int((t == t).sum())):
        raise SamefitError("The outlier test needs two or more residual degrees of freedom.")
    sizes = np.where(t == t, -np.abs(t), np.inf)
    rows = np.flatnonzero(sizes <= np.partition(sizes, last := min(most, count) - 1)[last])
    rows = rows[sizes[rows].argsort(kind="stable")[:most]]
    p = 2 * special.stdtr(m.solution.df_residual - 1, sizes[rows])
    found = int((count * p <= cutoff).sum())
    figures = np.array([t[rows], p, np.where(count * p > 1, np.nan, count * p)]).T
    shown, names = slice(max(found, 1)), labels(("rstudent", "unadjusted p-value", "Bonferroni p"))
    table = pd.DataFrame(figures[shown], m.frame.with_weight.within(rows[shown]).index, names)
    return OutlierTest(table, found > 0, cutoff, m)
