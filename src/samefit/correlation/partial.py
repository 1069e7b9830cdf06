"""Partial and semi-partial correlations, each pair given all the other columns (Kim, 2015)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..display import html
from ..display.names import labels
from ..display.text import number_table
from ..errors import SamefitError, choose, listing
from ..linalg.least_squares import AliasingRule, norms, solve
from ..linalg.triangle import Block, Triangle, triangle_of_blocks
from ..result import Result
from . import significance
from .inputs import METHODS, columns_of, rows_to_use
from .ranks import association, ranks_of


@dataclass(frozen=True, repr=False, eq=False)
class PartialCorrelation(Result):
    """In a semi-partial `r`, the others are taken out of the column's variable and not the row's."""

    r: pd.DataFrame
    statistic: pd.DataFrame
    p: pd.DataFrame
    n: int
    gp: int
    method: str
    title: str

    @property
    def table(self) -> pd.DataFrame:
        return self.r

    def _lines(self) -> list[str]:
        parts = {"estimate": self.r, "p.value": self.p, "statistic": self.statistic}
        lines = [
            line for name, part in parts.items() for line in ("$" + name, *number_table(part), "")
        ]
        return [
            *lines,
            "$n",
            f"[1] {self.n}",
            "",
            "$gp",
            f"[1] {self.gp}",
            "",
            "$method",
            f'[1] "{self.method}"',
            "",
        ]

    def _repr_html_(self) -> str:
        note = html.notes(
            [f"{self.method.title()}; n = {self.n}; each pair given {self.gp} other columns"]
        )
        return html.page(
            self.title, note, html.table(self.r), html.code("p-values"), html.table(self.p)
        )


def pcor(data: Any, method: str = "pearson") -> PartialCorrelation:
    """Partial correlations, over the complete rows."""
    return _partial(data, method, semi=False)


def spcor(data: Any, method: str = "pearson") -> PartialCorrelation:
    """Semi-partial correlations, over the complete rows."""
    return _partial(data, method, semi=True)


def _partial(data: Any, method: str, semi: bool) -> PartialCorrelation:
    method, columns = choose("method", method, METHODS), columns_of(data, "data")
    values = rows_to_use(columns, "complete.obs", method)[0]
    (count, n), names = values.shape, columns.names
    if not 2 <= count < n:
        raise SamefitError(
            f"This needs two or more columns, and more complete rows than columns: there are {n} and {count}."
        )
    solution = solve(
        _factor(values, method), intercept=True, rule=AliasingRule(1e-7, about_mean=True)
    )
    if solution.rank <= count:
        first = int(np.delete(np.arange(count + 1), solution.kept)[0])
        shares = np.abs(solution.inverse @ solution.projections[:, first])[1:] * norms(
            solution.r[1:, 1:]
        )
        others = [names[j - 1] for j in solution.kept[1:][shares > 1e-6 * shares.max(initial=0)]]
        why = f"a linear function of {listing(others)}" if others else "constant"
        raise SamefitError(
            f"{names[first - 1]!r} is {why}, so partial correlations are undefined. Leave it out."
        )
    inverse = solution.inverse[1:, 1:]
    precision = norms(inverse, axis=1)
    directions = inverse / precision[:, None]
    r = np.clip(-directions @ directions.T, -1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        if semi:
            r = r / (precision * norms(solution.r[1:, 1:]))[:, None] / np.sqrt((1 - r) * (1 + r))
        free = n - count + 2
        if method == "kendall":
            statistic = r / np.sqrt(2 * (2 * free + 5) / (9 * free * (free - 1)))
            p = 2 * special.ndtr(-np.abs(statistic))
        else:
            statistic, p = significance.pearson(r, free - 2, "two.sided")
    for grid, diagonal in ((r, 1), (statistic, 0), (p, 0)):
        np.fill_diagonal(grid, diagonal)
    r, statistic, p = (
        pd.DataFrame(grid, labels(names), labels(names)) for grid in (r, statistic, p)
    )
    return PartialCorrelation(
        r, statistic, p, n, count - 2, method, f"{'Semi-p' if semi else 'P'}artial correlations"
    )


def _factor(values: np.ndarray, method: str) -> Triangle:
    """Of ones, the columns, and a response that nothing reads."""
    count, n = values.shape
    if method == "kendall":
        spectrum, axes = np.linalg.eigh(association(values, False, method).product)
        r = np.eye(count + 2)
        r[1:-1, 1:-1] = np.linalg.qr(
            (axes * np.sqrt(spectrum * (spectrum > 1e-13 * spectrum[-1]))).T, mode="r"
        )
        return Triangle(r, np.zeros(count + 2), n)
    if method == "spearman":
        values = ranks_of(values)[0].centred(n)

    def blocks(places: np.ndarray | None) -> Iterator[Block]:
        chosen = values if places is None else values[:, places]
        for start in range(0, chosen.shape[1], 4000):
            part = chosen[:, start : start + 4000]
            rows = np.arange(start, start + part.shape[1])
            lines = np.vstack([np.ones(len(rows)), part, np.cos(rows)])
            yield Block(slice(start, start + len(rows)), lines, None)

    return triangle_of_blocks(blocks, n, count + 2)
