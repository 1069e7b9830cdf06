"""The test of every correlation in a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import generics
from ..data.vector import Vector
from ..display import html
from ..display.coefficients import LEGEND, stars
from ..display.names import labels
from ..display.numbers import round_to
from ..display.text import number_table
from ..errors import SamefitError, choose
from ..recipes.recipe import Recipe, table_quantities
from ..recipes.script import Code, Script
from ..result import Result, with_broom_names
from . import significance
from .inputs import METHODS, Columns, choose_use, is_table
from .matrices import pairs_of
from .ranks import Association

_ADJUSTMENTS = {
    "holm": "holm",
    "hochberg": "simes-hochberg",
    "hommel": "hommel",
    "bonferroni": "bonferroni",
}
_ADJUSTMENTS |= {"BH": "fdr_bh", "BY": "fdr_by", "fdr": "fdr_bh", "none": ""}
_IN_R = """function(data, method, use, adjust) {
cell <- function(i, j) {
  x <- data[[i]]; y <- data[[j]]; n <- sum(!is.na(x + y))
  if (n < 2 + (method == "pearson") || (use == "everything" && n < length(x))) return(c(NA, NA, NA))
  test <- suppressWarnings(cor.test(x, y, method = method))
  unname(c(test$estimate, test$statistic, test$p.value))
}
if (use %in% c("complete.obs", "na.or.complete")) data <- na.omit(data)
pairs <- combn(ncol(data), 2)
cells <- mapply(cell, pairs[1, ], pairs[2, ])
data.frame(x = names(data)[pairs[1, ]], y = names(data)[pairs[2, ]], r = cells[1, ],
                     statistic = cells[2, ], p = cells[3, ], p_adjusted = p.adjust(cells[3, ], adjust))
}"""


@dataclass(frozen=True, repr=False, eq=False)
class CorrTest(Result):
    """Square frames. A column is not tested against itself, so those tests are NaN."""

    r: pd.DataFrame
    statistic: pd.DataFrame
    p: pd.DataFrame
    p_adjusted: pd.DataFrame
    n: pd.DataFrame
    method: str
    adjust: str
    statistic_name: str
    source: Columns | None
    use: str

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each pair."""
        i, j = np.triu_indices(len(self.r), 1)
        figures = {
            key: getattr(self, key).to_numpy()[i, j]
            for key in ("r", "statistic", "p", "p_adjusted", "n")
        }
        return pd.DataFrame({"x": self.r.index[i], "y": self.r.index[j], **figures})

    def recipe(self, script: Script) -> Recipe:
        if self.source is None:
            raise SamefitError("R needs the data in memory, and this came from a Dask frame.")
        columns = {f"V{j}": Vector("double", own) for j, own in enumerate(self.source.values)}
        data = script.data(columns)
        chosen = Code(f"{data}[{script.code(list(columns))}]")
        call = script.call(f"({_IN_R})", chosen, self.method, self.use, self.adjust)
        table = self.table[["r", "statistic", "p", "p_adjusted"]]
        noise = {"r": 1e-13, "statistic": 1e-10}
        return Recipe(call, table_quantities(table, "unname(as.matrix(result[-(1:2)]))", noise))

    def _adjusted(self) -> str:
        return "" if self.adjust == "none" else f" ({self.adjust}-adjusted)"

    def _lines(self) -> list[str]:
        both = np.tril(self.statistic.to_numpy(), -1) + np.triu(self.p_adjusted.to_numpy(), 1)
        table = number_table(pd.DataFrame(round_to(both, 4), self.r.index, self.r.columns))
        return [
            "corr test: ",
            *table,
            f"lower is {self.statistic_name} value, upper is p value{self._adjusted()} ",
        ]

    def _repr_html_(self) -> str:
        def shaded(i: int, j: int, text: str) -> tuple[str, str]:
            r = self.r.iat[i, j]
            if i == j or np.isnan(r):
                return text, "opacity:.5;text-align:center"
            colour = "214,96,77" if r < 0 else "67,147,195"
            style = f"text-align:center;background:rgba({colour},{abs(r) * 0.6:.2f})"
            return f"{r:.3f}{stars(self.p_adjusted.iat[i, j])}", style

        counts = self.n.to_numpy()
        size = " to ".join(f"{n:,}" for n in sorted({counts.min(), counts.max()}))
        notes = html.notes([f"n = {size}; two-sided p-values{self._adjusted()}", LEGEND])
        return html.page(
            f"{self.method.title()} correlations", html.table(self.r, shaded, "NA"), notes
        )


def corrtest(
    data: Any, method: str = "pearson", use: str = "pairwise", adjust: str = "none"
) -> CorrTest:
    """`cor_test` for every pair of columns. `adjust` is a method of R's `p.adjust`, such as "holm"."""
    method, use = choose("method", method, METHODS), choose_use(use)
    adjust = choose("adjust", adjust, list(_ADJUSTMENTS))
    if not is_table(data) or len((pairs := pairs_of(data, use, method)).names) < 2:
        raise SamefitError(
            "corrtest needs a table of two or more columns. For x and y, use cor_test."
        )
    r, found = pairs.r(), pairs.found
    upper = ~np.tri(len(r), dtype=bool)
    own, n = r[upper], found.n[upper]
    if isinstance(found, Association):
        ties = found.ties[:, upper], found.ties.transpose(0, 2, 1)[:, upper]
        name, statistic, p = _rank_tests(method, own, n, found.product[upper], ties)
    else:
        name, (statistic, p) = (
            "t",
            significance.pearson(own, np.where(n > 2, n - 2, np.nan), "two.sided"),
        )
    index = labels(pairs.names)

    def square(values: np.ndarray) -> pd.DataFrame:
        if values.ndim == 1:
            grid = np.full(r.shape, np.nan)
            grid[upper] = grid.T[upper] = values
            values = grid
        return pd.DataFrame(values, index.view(), index.view(), copy=False)

    frames = map(square, (r, statistic, p, p_adjust(p, adjust), found.n.astype(int)))
    return CorrTest(*frames, method, adjust, name, pairs.source, use)  # type: ignore[call-arg]


def _rank_tests(
    method: str, r: np.ndarray, n: np.ndarray, product: np.ndarray, ties: tuple[Any, Any]
) -> tuple[str, np.ndarray, np.ndarray]:
    counted = (ties[0][0] + ties[1][0] == 0) & (r == r) & significance.counts_by_default(method, n)
    if method == "spearman":
        name, (statistic, p) = "S", significance.spearman_by_t(r, n, "two.sided")
    else:
        name = "T" if counted.all() else "T or z" if counted.any() else "z"
        statistic, p = significance.kendall_by_z(product + 0 * r, n, ties, "two.sided")
    for size in set(n[counted].tolist()):
        own = counted & (n == size)
        statistic[own], p[own] = significance.COUNTED[method](r[own], int(size), "two.sided")
    return name, statistic, p


def p_adjust(p: np.ndarray, method: str) -> np.ndarray:
    """Over the values that are not NaN."""
    adjusted, known = p.copy(), ~np.isnan(p)
    if method != "none" and known.any():
        from statsmodels.stats.multitest import multipletests

        adjusted[known] = multipletests(p[known], method=_ADJUSTMENTS[method])[1]
    return adjusted


@generics.method(generics.tidy, CorrTest)
def _tidy(result: CorrTest) -> pd.DataFrame:
    return with_broom_names(result.table)
