"""The test of every correlation in a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..data.table import is_dask
from ..display import html
from ..display.coefficients import LEGEND, stars
from ..display.names import labels
from ..display.numbers import round_to
from ..display.text import number_table
from ..errors import SamefitError, choose
from ..inference.alternatives import Values
from ..inference.p_adjust import ADJUSTMENTS, p_adjust
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..result import Result, with_broom_names
from . import departures, significance
from .association import Association
from .inputs import COMPLETE_ROWS, METHODS, Columns, choose_use, columns_of, is_table
from .matrices import pairs_of
from .significance import MOST_ROWS_COUNTED

_FIGURES = ("r", "statistic", "p", "p_adjusted", "n")
# R has no such function, so it runs cor.test on each pair.
_IN_R = """local({{
  d <- {data}
  r <- statistic <- p <- n <- matrix(NA, ncol(d), ncol(d), dimnames = list(names(d), names(d)))
  for (j in seq_along(d)) for (i in seq_len(j)) {{
    used <- {used}
    x <- d[used, i]; y <- d[used, j]
    n[i, j] <- n[j, i] <- length(x)
    if (length(x) > 1) r[i, j] <- r[j, i] <- suppressWarnings(cor(x, y, method = "{method}"))
    if (i == j || length(x) < {least} || is.na(r[i, j])) next
    test <- suppressWarnings(cor.test(x, {y}, method = "{method}"))
    statistic[i, j] <- statistic[j, i] <- test$statistic
    p[i, j] <- p[j, i] <- test$p.value
  }}
  p_adjusted <- p
  p_adjusted[upper.tri(p)] <- p.adjust(p[upper.tri(p)], "{adjust}")
  p_adjusted[lower.tri(p)] <- t(p_adjusted)[lower.tri(p)]
  list(r = r, statistic = statistic, p = p, p_adjusted = p_adjusted, n = n)
}})"""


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
    use: str
    source: Columns | None  # None for a Dask table

    @property
    def table(self) -> pd.DataFrame:
        """A row for each pair."""
        i, j = np.triu_indices(len(self.r), 1)
        figures = {key: getattr(self, key).to_numpy()[i, j] for key in _FIGURES}
        return pd.DataFrame({"x": self.r.index[i], "y": self.r.index[j], **figures})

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
                return "NA" if np.isnan(r) else "1", "opacity:.5;text-align:center"
            colour = "214,96,77" if r < 0 else "67,147,195"
            style = f"text-align:center;background:rgba({colour},{abs(r) * 0.6:.2f})"
            return f"{r:.3f}{stars(self.p_adjusted.iat[i, j])}", style

        counts = self.n.to_numpy()
        size = " to ".join(f"{n:,}" for n in sorted({counts.min(), counts.max()}))
        notes = html.notes([f"n = {size}; two-sided p-values{self._adjusted()}", LEGEND])
        return html.page(f"{self.method.title()} correlations", html.table(self.r, shaded), notes)

    def recipe(self, script: Script) -> Recipe:
        if self.source is None:
            raise SamefitError("R needs the data in memory. Pass data.compute() if it fits.")
        used = "complete.cases(d[c(i, j)])"
        if self.use in COMPLETE_ROWS:
            used = "complete.cases(d)"
        elif self.use == "everything":
            used = "rep(!anyNA(d[c(i, j)]), nrow(d))"
        parts = {"used": used, "method": self.method, "adjust": self.adjust}
        parts["data"] = self.source.in_r(script)
        parts["least"] = "3" if self.method == "pearson" else "2"
        call = _IN_R.format(y="y", **parts)
        if self.method == "kendall":
            lower_tails = _IN_R.format(y="if (r[i, j] > 0) -y else y", **parts)
            tail = Departure(departures.KENDALL_TAIL, ["p", "p_adjusted"], {"result": lower_tails})
            ties = departures.near_ties(self.source.table_in_r(script))
            return Recipe(call, self._quantities(), [tail, ties])
        rounding = departures.rounding_near_one("result$r[upper.tri(result$r)]")
        return Recipe(call, self._quantities(), rounding=rounding)

    def _quantities(self) -> dict[str, Quantity]:
        n = self.n.to_numpy(float)
        noise = 1e-15 * n**3 if self.method == "spearman" else 1e-10
        quantities = {
            "r": Quantity(self.r.to_numpy(), "result$r", 1e-13),
            "statistic": Quantity(self.statistic.to_numpy(), "result$statistic", noise),
            "n": Quantity(n, "result$n"),
        }
        # Where R's series for Spearman's p collapses, R has nothing to compare with.
        far = np.zeros(n.shape, dtype=bool)
        if self.method == "spearman":
            for size in np.unique(n[(n > 1) & (n <= MOST_ROWS_COUNTED["spearman"])]):
                cells = (n == size) & self.p.notna().to_numpy()
                r = self.r.to_numpy()[cells]
                far[cells] = significance.spearman_collapses(r, int(size), "two.sided")
        places = ", ".join(map(str, np.flatnonzero(far) + 1))
        for name in ("p", "p_adjusted"):
            values = getattr(self, name).to_numpy()
            code = f"result${name}[-c({places})]" if places else f"c(result${name})"
            quantities[name] = Quantity(values[~far], code, is_p_value=True)
        if places:
            code = departures.unless_collapsed(f"result$p[c({places})]", f"result$n[c({places})]")
            quantities["p in the far tail"] = Quantity(
                self.p.to_numpy()[far], code, is_p_value=True
            )
        return quantities


@generics.method(generics.tidy, CorrTest)
def _tidy(result: CorrTest) -> pd.DataFrame:
    return with_broom_names(result.table)


@generics.method(generics.glance, CorrTest)
def _glance(result: CorrTest) -> pd.DataFrame:
    table = result.table
    row = {"pairs": len(table), "n_min": table.n.min(), "n_max": table.n.max()}
    return pd.DataFrame([row | {"method": result.method, "adjust": result.adjust}])


def corrtest(
    data: object, method: str = "pearson", use: str = "pairwise", adjust: str = "none"
) -> CorrTest:
    """`cor_test` for every pair of columns. `adjust` is a method of R's `p.adjust`, such as "holm".

    R: `cor.test(x, y)` for each pair, and `p.adjust`

    >>> corrtest(dataset("trees")).table["r"].round(3).tolist()
    [0.519, 0.967, 0.598]
    """
    method = choose("method", method, METHODS)
    use = choose_use(use)
    adjust = choose("adjust", adjust, ADJUSTMENTS)
    source = None if is_dask(data) else columns_of(data, "data")
    pairs = pairs_of(data if source is None else source, use, method)
    if not is_table(data) or len(pairs.names) < 2:
        raise SamefitError(
            "corrtest needs a table of two or more columns. For x and y, use cor_test."
        )
    r = pairs.r()
    upper = ~np.tri(len(r), dtype=bool)
    if isinstance(pairs.found, Association):
        name, statistic, p = _rank_tests(method, r[upper], pairs.found, upper)
    else:
        name = "t"
        n = pairs.found.n[upper]
        statistic, p = significance.pearson(r[upper], np.where(n > 2, n - 2, np.nan), "two.sided")
    index = labels(pairs.names)

    def labelled(square: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(square, index.view(), index.view(), copy=False)

    def symmetric(values: Values) -> pd.DataFrame:
        square = np.full(r.shape, np.nan)
        square[upper] = square.T[upper] = values
        return labelled(square)

    return CorrTest(
        r=labelled(r),
        statistic=symmetric(statistic),
        p=symmetric(p),
        p_adjusted=symmetric(p_adjust(np.asarray(p), adjust)),
        n=labelled(pairs.found.n.astype(int)),
        method=method,
        adjust=adjust,
        statistic_name=name,
        use=use,
        source=source,
    )


def _rank_tests(
    method: str, r: np.ndarray, found: Association, upper: np.ndarray
) -> tuple[str, Values, Values]:
    """The statistic's name, its values and their p-values, for the pairs in the `upper` triangle."""
    n = found.n[upper]
    x_ties = found.ties[:, upper]
    y_ties = found.ties.transpose(0, 2, 1)[:, upper]
    untied = (x_ties[0] == 0) & (y_ties[0] == 0)
    counted = untied & ~np.isnan(r) & (n <= MOST_ROWS_COUNTED[method])
    if method == "spearman":
        name = "S"
        statistic, p = np.array(significance.spearman_by_t(r, n, "two.sided"))
    else:
        name = " or ".join(sorted(set(np.where(counted, "T", "z").tolist())))
        score = np.where(np.isnan(r), np.nan, found.product[upper])
        statistic, p = np.array(significance.kendall_by_z(score, n, x_ties, y_ties, "two.sided"))
    for size in set(n[counted].tolist()):
        alike = counted & (n == size)
        statistic[alike], p[alike] = significance.COUNTED[method](r[alike], int(size), "two.sided")
    return name, statistic, p
