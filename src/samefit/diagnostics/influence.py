"""How much each row sways the fit: R's measures, one by one and in a table."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..display import html
from ..display.names import abbreviate, syntactic
from ..display.numbers import format_numbers
from ..display.text import MAX_CELLS, matrix, row_names
from ..errors import SamefitError, choose
from ..generics import method
from ..models.lm import LinearModel
from ..models.protocols import TriangleModel
from ..recipes.checks import model_check
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from ..rlang.deparse import deparse_lines
from .deletions import Deletions

Measure = Callable[[TriangleModel], pd.Series | pd.DataFrame]

# R's own influence, with another sigma for each row. Its measures take that as `infl`.
_WITH_SIGMA = "within(influence({model}), sigma[] <- {sigma})"


def hatvalues(m: TriangleModel) -> pd.Series:
    """The leverages: how far each row's own response moves its fit.

    R: `hatvalues(m)`

    >>> hatvalues(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Lincoln Continental'
    """
    rows = Deletions(m)
    return rows.labelled(rows.leverage, excluded=0)


def rstandard(m: TriangleModel, type: str | None = None) -> pd.Series:
    """The residuals over their standard errors.

    For least squares, `type="predictive"` gives the leave-one-out residuals instead. For a glm,
    `type` is "deviance", the default, or "pearson".

    R: `rstandard(m)`

    >>> round(float(rstandard(fit("mpg ~ wt", dataset("mtcars"))).max()), 3)
    2.335
    """
    rows = Deletions(m)
    types = ["sd.1", "predictive"] if rows.is_least_squares else ["deviance", "pearson"]
    kind = types[0] if type is None else choose("type", type, types)
    if kind == "predictive":
        return rows.labelled(rows.residuals / rows.complement)
    return rows.labelled(rows.standardized(kind))


def rstudent(m: TriangleModel) -> pd.Series:
    """The residuals over standard errors that are estimated without their own row.

    R: `rstudent(m)`

    >>> rstudent(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Fiat 128'
    """
    rows = Deletions(m)
    return rows.labelled(rows.studentized())


def cooks_distance(m: TriangleModel) -> pd.Series:
    """Cook's distances: how far the coefficients move when each row is left out.

    R: `cooks.distance(m)`

    >>> cooks_distance(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    rows = Deletions(m)
    return rows.labelled(rows.cooks_distance())


def dffits(m: TriangleModel) -> pd.Series:
    """The change in each row's own fit when it is left out, in standard errors.

    R: `dffits(m)`

    >>> dffits(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    rows = Deletions(m)
    return rows.labelled(rows.dffits())


def covratio(m: TriangleModel) -> pd.Series:
    """The determinant of the coefficients' covariance without each row, over that with it.

    R: `covratio(m)`

    >>> covratio(fit("mpg ~ wt", dataset("mtcars"))).idxmin()
    'Fiat 128'
    """
    rows = Deletions(m)
    return rows.labelled(rows.covratio())


def dfbeta(m: TriangleModel) -> pd.DataFrame:
    """The change that each row makes to each coefficient.

    R: `dfbeta(m)`

    >>> dfbeta(fit("mpg ~ wt", dataset("mtcars")))["wt"].idxmax()
    'Chrysler Imperial'
    """
    rows = Deletions(m)
    changes = rows.changes(1.0)
    changes *= rows.model.solution.unit_errors[:, None]
    return rows.labelled(changes.T, rows.model.kept_names, excluded=0)


def dfbetas(m: TriangleModel) -> pd.DataFrame:
    """The change that each row makes to each coefficient, in standard errors.

    R: `dfbetas(m)`

    >>> round(float(dfbetas(fit("mpg ~ wt", dataset("mtcars")))["wt"].max()), 3)
    1.006
    """
    rows = Deletions(m)
    return rows.labelled(rows.changes(rows.sigma).T, rows.model.kept_names, excluded=0)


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
        if changed := sigma_departure(self.model, script):
            reason, influence = changed
            amended = f"influence.measures({script.name(self.model)}, {influence})"
            departures.append(Departure(reason, list(quantities), {"result": amended}))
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
    m, rank = rows.model, rows.model.rank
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


def deletion_departures(
    m: TriangleModel, script: Script, touches: Collection[str] | None
) -> list[Departure]:
    """Where R's measures land on the wrong rows."""
    frame = m.frame
    if m.settings.na_action != "exclude" or not frame.dropped:
        return []
    chosen = np.arange(frame.table.length) if frame.chosen is None else frame.chosen
    without_weight = np.delete(frame.positions, frame.has_weight)
    rows = chosen[(chosen >= 0) & ~np.isin(chosen, without_weight)]
    if len(rows) == len(chosen):
        return []
    reason = (
        "With na.exclude, R pads the wrong rows if a weight is zero or the subset is NA. "
        "Without those rows it agrees."
    )
    return [Departure(reason, touches, {script.name(m): script.call("update", m, subset=rows + 1)})]


def sigma_departure(m: TriangleModel, script: Script) -> tuple[str, str] | None:
    """Where R's sigma without a row is wrong: the reason, and code for its influence put right."""
    model = script.name(m)
    df = f"df.residual({model})"
    if m.df_residual < 2:
        reason = (
            "Without a row, no degrees of freedom are left, and R's figures are rounding noise."
        )
        sigma = f"if ({df} < 2) NaN else sigma"
    elif not m.rank:
        reason = "For a model with no coefficients, R leaves each row in its own sigma."
        sigma = f"sqrt((deviance({model}) - weighted.residuals({model})^2) / ({df} - 1))"
    else:
        return None
    return reason, _WITH_SIGMA.format(model=model, sigma=sigma)


def _check(function: Measure, uses_sigma: bool) -> None:
    """Adds a row to `verify(m)` for one of the measures."""
    name = function.__name__
    in_r = name.replace("_", ".")

    def departures(m: TriangleModel, script: Script) -> list[Departure]:
        found = deletion_departures(m, script, None)
        if uses_sigma and (changed := sigma_departure(m, script)):
            reason, influence = changed
            found.append(Departure(reason, None, instead={name: f"{in_r}(result, {influence})"}))
        return found

    model_check(name, partial(_quantity, function, f"{in_r}(result)"), departures)


def _quantity(measure: Measure, code: str, m: TriangleModel) -> Quantity:
    if not (m.rank and m.df_residual):
        raise SamefitError("R's measures need coefficients and residual degrees of freedom.")
    # Where R keeps a column with a large offset, it has only about eight digits of each change.
    share = 1e-7 if m.solution.kept_despite_offset else 1e-11
    unit = m.covariance.errors() if measure is dfbeta else 1.0
    values = measure(m).to_numpy()
    # A glm's deviance residual is a root, so where it is truly zero its rounding is near 1e-8.
    is_zero = (np.abs(values) < 1e-6 * unit) & (not isinstance(m, LinearModel))
    return Quantity(values, f"unname({code})", np.where(is_zero, 1e-6, share) * unit)


for measure in (hatvalues, rstandard, cooks_distance, dfbeta):
    _check(measure, uses_sigma=False)
for measure in (rstudent, dffits, covratio, dfbetas):
    _check(measure, uses_sigma=True)
