"""R's `influence.measures`: the measures in one table, with the influential rows marked."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..display import html
from ..display.names import abbreviate, syntactic
from ..display.numbers import format_numbers
from ..display.text import MAX_CELLS, matrix, row_names
from ..errors import SamefitError
from ..generics import method
from ..models.protocols import TriangleModel
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from ..rlang.deparse import deparse_lines
from .deletions import Deletions
from .deletions_in_r import deletion_departures, wrong_sigma


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Result):
    """`table` has the measures, and `is_inf` says which pass R's cut-offs."""

    table: pd.DataFrame
    is_inf: pd.DataFrame
    model: TriangleModel

    @property
    def infmat(self) -> pd.DataFrame:
        return self.table

    def _marks(self) -> np.ndarray:
        return np.where(self.is_inf.to_numpy().any(axis=1), "*", " ")

    def _lines(self) -> list[str]:
        shown = self.table.iloc[: MAX_CELLS // (self.table.shape[1] + 1)]
        columns = [format_numbers(column, 3, nan="NaN") for column in shown.to_numpy().T]
        is_excluded = shown["hat"].eq(0) & shown["dffit"].isna()
        for row in np.flatnonzero(is_excluded):
            for column in columns:
                column[row] = column[row].replace("NaN", " NA")
        headers = [*syntactic(list(shown)), "inf"]
        table = matrix(row_names(self.table.index), headers, [*columns, self._marks().tolist()])
        call = " ".join(deparse_lines(self.model.call()))
        return ["Influence measures of", f"\t {call} :", "", *table]

    def _repr_html_(self) -> str:
        marks = self._marks()
        note = f"{(marks == '*').sum():,} rows pass a cut-off, and are marked *. is_inf says which."
        table = self.table.assign(inf=marks)
        return html.page("Influence measures", html.table(table), html.notes([note]))

    def recipe(self, script: Script) -> Recipe:
        quantities = {
            f"{j}. {name}": Quantity(column, f".column(result$infmat, {j})", 1e-11)
            for j, (name, column) in enumerate(self.table.items(), 1)
        }
        flags = "replace(result$is.inf, is.na(result$is.inf), FALSE)"
        quantities["is_inf"] = Quantity(self.is_inf.astype(float), flags)
        call = script.call("influence.measures", self.model)
        departures = deletion_departures(self.model, script, list(quantities))
        if wrong := wrong_sigma(self.model, script):
            amended = f"influence.measures({script.name(self.model)}, {wrong.influence})"
            departures.append(Departure(wrong.reason, list(quantities), {"result": amended}))
        return Recipe(call, quantities, departures)


@method(generics.tidy, Influence)
def _tidy(measures: Influence) -> pd.DataFrame:
    table = measures.table.rename(columns=lambda name: name.replace(".", "_"))
    return table.assign(influential=measures.is_inf.to_numpy().any(axis=1))


def influence_measures(m: TriangleModel) -> Influence:
    """dfbetas, dffits, covratio, Cook's distance and leverage, with the influential rows marked.

    R: `influence.measures(m)`

    >>> int(influence_measures(fit("mpg ~ wt", dataset("mtcars"))).is_inf["hat"].sum())
    1
    """
    rows = Deletions(m)
    m = rows.model
    rank = m.rank
    if not (rank and m.df_residual):
        raise SamefitError(
            "Influence needs a model with coefficients and residual degrees of freedom."
        )
    measures = np.empty((rank + 4, m.nobs))
    rows.changes(rows.sigma, out=measures[:rank])
    measures[rank:] = rows.dffits(), rows.covratio(), rows.cooks_distance(), rows.leverage
    kept = [m.design.names[j] for j in m.kept]
    short = abbreviate(["1_" if name == "(Intercept)" else name for name in kept])
    names = [*(f"dfb.{name}" for name in short), "dffit", "cov.r", "cook.d", "hat"]
    if_excluded = np.append(np.zeros(rank), [np.nan, 1, np.nan, 0])
    table = rows.labelled(measures.T, names, excluded=if_excluded.tolist())
    return Influence(table, _past_cutoffs(table, rank, int((rows.leverage > 0).sum())), m)


def _past_cutoffs(table: pd.DataFrame, rank: int, count: int) -> pd.DataFrame:
    """`count` is the number of rows with some leverage."""
    df = max(count - rank, 1)
    cutoffs = {
        "dffit": 3 * math.sqrt(rank / df),
        "cov.r": 3 * rank / df,
        "cook.d": special.fdtri(rank, df, 0.5),
        "hat": 3 * rank / count,
    }
    flags = np.empty(table.shape, dtype=bool, order="F")
    for j, (name, values) in enumerate(zip(table.columns, table.to_numpy().T)):
        sizes = np.abs(values - 1 if name == "cov.r" else values)
        flags[:, j] = sizes > cutoffs.get(name, 1)
    return pd.DataFrame(flags, table.index, table.columns, copy=False)
