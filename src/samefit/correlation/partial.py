"""Partial and semi-partial correlations, each pair given all the other columns (Kim, 2015)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..display import html
from ..display.names import labels
from ..display.text import number_table
from ..errors import SamefitError, choose, listing
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import Solution, solve
from ..linalg.lengths import norms
from ..linalg.threads import spans_in
from ..linalg.triangle import Block, Triangle, triangle_of_blocks
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from . import significance
from .association import association
from .inputs import METHODS, Columns, columns_of, rows_to_use
from .ranks import ranks_of

_BLOCK_ROWS = 4000
_UNITS = "ppcor takes columns in small units for singular, and agrees once they are scaled."


@dataclass(frozen=True, repr=False, eq=False)
class PartialCorrelation(Result):
    """In a semi-partial `r`, the others are taken out of the column's variable and not the row's."""

    r: pd.DataFrame
    statistic: pd.DataFrame
    p: pd.DataFrame
    n: int
    gp: int  # how many columns each pair is given
    method: str
    semi: bool
    source: Columns

    @property
    def table(self) -> pd.DataFrame:
        return self.r

    @property
    def title(self) -> str:
        return "Semi-partial correlations" if self.semi else "Partial correlations"

    def _lines(self) -> list[str]:
        parts = {
            "estimate": number_table(self.r),
            "p.value": number_table(self.p),
            "statistic": number_table(self.statistic),
            "n": [f"[1] {self.n}"],
            "gp": [f"[1] {self.gp}"],
            "method": [f'[1] "{self.method}"'],
        }
        return [line for name, lines in parts.items() for line in ("$" + name, *lines, "")]

    def _repr_html_(self) -> str:
        note = f"{self.method.title()}; n = {self.n}; each pair given {self.gp} other columns"
        tables = html.table(self.r.round(4)), html.code("p-values"), html.table(self.p, digits=3)
        return html.page(self.title, html.notes([note]), *tables)

    def recipe(self, script: Script) -> Recipe:
        function = "ppcor::spcor" if self.semi else "ppcor::pcor"
        data = f"na.omit({self.source.in_r(script)})"
        quantities = {
            "r": Quantity(self.r.to_numpy(), "result$estimate", 1e-12),
            "statistic": Quantity(self.statistic.to_numpy(), "result$statistic", 1e-10),
            "p": Quantity(self.p.to_numpy(), "result$p.value", is_p_value=True),
            "n and gp": Quantity([self.n, self.gp], "c(result$n, result$gp)"),
        }
        # Its test of singularity is a determinant, which these units keep far from zero.
        scaled = {"result": f'{function}(1000 * scale({data}), "{self.method}")'}
        return Recipe(
            f'{function}({data}, "{self.method}")',
            quantities,
            [Departure(_UNITS, ["r", "statistic", "p"], scaled)],
            rounding=f'1e-15 * kappa(cor({data}, method = "{self.method}"), exact = TRUE)',
        )


@generics.method(generics.tidy, PartialCorrelation)
def _tidy(result: PartialCorrelation) -> pd.DataFrame:
    """A row for each pair; for semi-partial correlations, one for each order of the pair."""
    others = ~np.eye(len(result.r), dtype=bool)
    i, j = np.nonzero(others if result.semi else np.triu(others))
    parts = {"estimate": result.r, "statistic": result.statistic, "p_value": result.p}
    figures = {name: part.to_numpy()[i, j] for name, part in parts.items()}
    return pd.DataFrame({"x": result.r.index[i], "y": result.r.index[j], **figures})


@generics.method(generics.glance, PartialCorrelation)
def _glance(result: PartialCorrelation) -> pd.DataFrame:
    return pd.DataFrame([{"n": result.n, "gp": result.gp, "method": result.method}])


def pcor(data: object, method: str = "pearson") -> PartialCorrelation:
    """Partial correlations, over the complete rows.

    R: `ppcor::pcor(data)`

    >>> pcor(dataset("trees")).r["Girth"].round(3).tolist()
    [1.0, -0.291, 0.959]
    """
    return _partial(data, method, semi=False)


def spcor(data: object, method: str = "pearson") -> PartialCorrelation:
    """Semi-partial correlations, over the complete rows.

    R: `ppcor::spcor(data)`

    >>> spcor(dataset("trees")).r["Girth"].round(3).tolist()
    [1.0, -0.233, 0.768]
    """
    return _partial(data, method, semi=True)


def _partial(data: object, method: str, semi: bool) -> PartialCorrelation:
    method = choose("method", method, METHODS)
    columns = columns_of(data, "data")
    values, _ = rows_to_use(columns, "complete.obs", method)
    count, n = values.shape
    if not 2 <= count < n:
        raise SamefitError(
            "This needs two or more columns, and more complete rows than columns: "
            f"there are {n} and {count}."
        )
    rule = AliasingRule(1e-7, about_mean=True)
    solution = solve(_triangle(values, method), intercept=True, rule=rule)
    if solution.rank <= count:
        raise _dependence_error(solution, columns.names)
    # A partial correlation is minus the correlation in the inverse of the covariance matrix.
    inverse = solution.inverse[1:, 1:]
    root_precision = norms(inverse, axis=1)
    directions = inverse / root_precision[:, None]
    r = np.clip(-directions @ directions.T, -1, 1)
    effective_n = n - (count - 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        if semi:
            root_inflation = root_precision * norms(solution.r[1:, 1:])
            r = r / root_inflation[:, None] / np.sqrt((1 - r) * (1 + r))
        if method == "kendall":
            variance = 2 * (2 * effective_n + 5) / (9 * effective_n * (effective_n - 1))
            statistic = r / np.sqrt(variance)
            p = 2 * special.ndtr(-np.abs(statistic))
        else:
            statistic, p = significance.pearson(r, effective_n - 2, "two.sided")
    index = labels(columns.names)

    def labelled(square: np.ndarray, diagonal: float) -> pd.DataFrame:
        np.fill_diagonal(square, diagonal)
        return pd.DataFrame(square, index.view(), index.view(), copy=False)

    return PartialCorrelation(
        r=labelled(r, 1),
        statistic=labelled(statistic, 0),
        p=labelled(p, 0),
        n=n,
        gp=count - 2,
        method=method,
        semi=semi,
        source=columns,
    )


def _dependence_error(solution: Solution, names: tuple[str, ...]) -> SamefitError:
    """Names the first column that is redundant, and those that it depends on."""
    first = int(np.delete(np.arange(len(names) + 1), solution.kept)[0])
    slopes = (solution.inverse @ solution.projections[:, first])[1:]
    shares = np.abs(slopes) * norms(solution.r[1:, 1:])
    others = [names[j - 1] for j in solution.kept[1:][shares > 1e-6 * shares.max(initial=0)]]
    why = f"a linear function of {listing(others)}" if others else "constant"
    return SamefitError(
        f"{names[first - 1]!r} is {why}, so partial correlations are undefined. Leave it out."
    )


def _triangle(values: np.ndarray, method: str) -> Triangle:
    """Of ones, the columns, and a response that nothing reads."""
    count, n = values.shape
    if method == "kendall":
        eigenvalues, axes = np.linalg.eigh(association(values, False, method).product)
        eigenvalues[eigenvalues <= 1e-13 * eigenvalues[-1]] = 0
        r = np.eye(count + 2)
        r[1:-1, 1:-1] = np.linalg.qr((axes * np.sqrt(eigenvalues)).T, mode="r")
        return Triangle(r, np.zeros(count + 2), n)
    if method == "spearman":
        values = ranks_of(values).centred(n)

    def blocks(places: np.ndarray | None, share: slice | None = None) -> Iterator[Block]:
        chosen = values if places is None else values[:, places]
        for span in spans_in(share or slice(0, chosen.shape[1]), _BLOCK_ROWS):
            rows = np.arange(span.start, span.stop)
            block = np.vstack([np.ones(len(rows)), chosen[:, span], np.cos(rows)])
            yield Block(span, np.ascontiguousarray(block), None)

    return triangle_of_blocks(blocks, n, count + 2)
