"""Exhaustive search for the best subsets of a model's columns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import generics
from ..design.rows import Rows
from ..design.settings import Settings, checked_settings
from ..display import html
from ..display.progress import progress_bar
from ..display.text import matrix
from ..errors import SamefitError, choose, listing, whole_number
from ..formula.terms import parse_formula, terms_of
from ..generics import method
from ..linalg.least_squares import AliasingRule, norms, solve
from ..linalg.subsets import best_subsets
from ..models.lm import LinearModel
from ..models.specification import as_data
from ..result import Result
from ..rlang.deparse import deparse, deparse_lines
from ..rlang.tree import Call, Name, Number

MAX_SUBSETS = 2 * 10**9  # 60 columns with nvmax=7, 50 with 8, or 30 with any


@dataclass(frozen=True, repr=False, eq=False)
class Subsets(Result):
    """A row for each subset, labelled by its size, and best first within a size."""

    which: pd.DataFrame
    rss: pd.Series
    rsq: pd.Series
    adjr2: pd.Series
    cp: pd.Series
    bic: pd.Series
    model: LinearModel

    options: dict[str, int]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {name: getattr(self, name) for name in ("rss", "rsq", "adjr2", "cp", "bic")}
        )

    def coef_of(self, id: object) -> pd.Series:
        """The coefficients of a row, counted from 1."""
        if (row := whole_number("id", id)) > len(self.which):
            raise SamefitError(f"id must be from 1 to the number of subsets, {len(self.which)}.")
        m, chosen = self.model, self.which.iloc[row - 1].to_numpy()
        columns = m.solution.block_columns[chosen][m.design.intercept :]
        return pd.Series(
            solve(m.triangle, m.design.intercept, AliasingRule(0), columns).coefficients,
            m.names[chosen],
        )

    def _marks(self) -> pd.DataFrame:
        return self.which.iloc[:, int(self.model.design.intercept) :]

    def _lines(self) -> list[str]:
        m, options, marks = self.model, self.options, self._marks()
        given = {
            key: Number(value)
            for key, value in options.items()
            if value != {"nvmax": 8, "nbest": 1}[key]
        }
        call = Call(
            "regsubsets.formula", (m.written, Name("data"), *given.values()), (None, "data", *given)
        )
        first, *rest = deparse_lines(call)
        names, sizes = list(marks.columns), list(marks.index)
        ranks = [sizes[: i + 1].count(size) for i, size in enumerate(sizes)]
        rows = [f"{size}  ( {rank} )" for size, rank in zip(sizes, ranks)]
        cells = [['"*"' if chosen else '" "' for chosen in column] for column in marks.to_numpy().T]
        return [
            "Subset selection object",
            f"Call: {first}",
            *rest,
            f"{len(names)} Variables {' (and intercept)' * m.design.intercept}",
            *matrix(names, ["Forced in", "Forced out"], [["FALSE"] * len(names)] * 2),
            f"{options['nbest']} subsets of each size up to {max(sizes)}",
            "Selection Algorithm: exhaustive",
            *matrix(rows, names, cells, right=False),
        ]

    def _repr_html_(self) -> str:
        marks = self._marks()
        table = self.table.assign(
            columns=[", ".join(marks.columns[row]) for row in marks.to_numpy()]
        )
        return html.page("Best subsets", html.code(deparse(self.model.written)), html.table(table))


def regsubsets(
    formula: str, data: Any, nvmax: int | None = 8, nbest: int = 1, *,
    method: str = "exhaustive", weights: Any = None, subset: Any = None, env: Any = None,
) -> Subsets:  # fmt: skip
    """The `nbest` subsets of columns with the least RSS, for each size up to `nvmax`."""
    choose("method", method, ["exhaustive"])
    source, written = as_data(data), parse_formula(formula)
    settings = Settings(
        **checked_settings(source, {"weights": weights, "subset": subset, "env": env})
    )
    m = LinearModel.of(written, Rows(source, terms_of(formula, source.names), settings))
    solution, first = m.solution, int(m.design.intercept)
    count, keep = solution.rank - first, whole_number("nbest", nbest)
    largest = count if nvmax is None else min(count, whole_number("nvmax", nvmax))
    if m.aliased:
        raise SamefitError(
            f"{listing(m.names.delete(solution.kept))} cannot be estimated beside the columns before: "
            "it is redundant, or there are too few rows. Leave it out of the formula."
        )
    if not count or solution.constant_response:
        raise SamefitError("The search needs a predictor, and a response that varies.")
    if (total := sum(math.comb(count, size) for size in range(1, largest + 1))) > MAX_SUBSETS:
        raise SamefitError(
            f"There are about 10^{math.log10(total):.0f} subsets of up to {largest} of {count} columns, and the "
            f"limit is {MAX_SUBSETS:,}. Lower nvmax, name fewer columns, or use step()."
        )
    r = np.zeros((count + 1, count + 1))
    r[:-1], r[-1, -1] = solution.projections[first:, first:], solution.residual_norm
    lengths = norms(r)
    with progress_bar("regsubsets", total=1) as bar:
        found = [
            item for size in best_subsets(r / lengths, largest, keep, bar.update) for item in size
        ]
    which = np.zeros((len(found), solution.rank), dtype=bool)
    which[:, :first] = True
    for row, (_, columns) in zip(which, found):
        row[first + np.array(columns)] = True
    share, used, n = np.array([rss for rss, _ in found]), which.sum(axis=1), solution.nobs
    with np.errstate(all="ignore"):
        figures = [
            share * lengths[-1] ** 2,
            1 - share,
            1 - share * (n - first) / (n - used),
            share * (lengths[-1] / solution.sigma) ** 2 - n + 2 * used,
            n * np.log(share) + used * math.log(n),
        ]
    rss, rsq, adjr2, cp, bic = (pd.Series(figure, used - first) for figure in figures)
    options = {"nvmax": nvmax or count, "nbest": keep}
    return Subsets(pd.DataFrame(which, used - first, m.names), rss, rsq, adjr2, cp, bic, m, options)


@method(generics.summary, Subsets)
def _summary(subsets: Subsets) -> Subsets:
    return subsets


@method(generics.coef, Subsets)
def _coef(subsets: Subsets, id: int | None = None) -> pd.Series:
    return subsets.coef_of(id)


@method(generics.tidy, Subsets)
def _tidy(subsets: Subsets) -> pd.DataFrame:
    names = {"rsq": "r_squared", "adjr2": "adj_r_squared", "bic": "BIC", "cp": "mallows_cp"}
    figures = subsets.table[list(names)].rename(columns=names)
    return pd.concat([subsets.which.reset_index(drop=True), figures.reset_index(drop=True)], axis=1)
