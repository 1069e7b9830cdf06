"""How much each row sways the fit, in closed form (Belsley, Kuh and Welsch, 1980).

Rows of zero weight are left out. A row of leverage 1 has no residual to scale, and gets NaN.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import blas

from ..display import html
from ..display.names import abbreviate, syntactic
from ..display.numbers import format_numbers
from ..display.text import MAX_CELLS, matrix, row_names
from ..errors import SamefitError, choose
from ..models.by_row import by_row
from ..models.lm import LinearModel
from ..models.protocols import require
from ..result import Result
from ..rlang.deparse import deparse_lines


class Deletions:
    """What leaving out each row would do. `changes` is filled with a line for each coefficient."""

    def __init__(self, m: LinearModel, changes: np.ndarray | None = None) -> None:
        m = require(m, LinearModel)
        self.model, self.solution = m, m.solution
        self.leverage, self.residuals = np.empty((2, m.solution.nobs))
        directions = np.asfortranarray(m.solution.cov_root / m.solution.unit_errors[:, None])
        for span, q, residuals, leverage in m.orthonormal_blocks():
            self.leverage[span], self.residuals[span] = leverage, residuals
            if changes is not None and len(q):
                moves = blas.dtrmm(1.0, directions, q.T, side=1, trans_a=1, overwrite_b=1).T
                np.multiply(
                    moves, residuals / np.where(leverage < 1, 1 - leverage, 1), out=changes[:, span]
                )
        self.free = np.where(self.leverage < 1, 1 - self.leverage, np.nan)

    @np.errstate(divide="ignore", invalid="ignore")
    def standardized(self) -> np.ndarray:
        return np.asarray(self.residuals / self.solution.sigma / np.sqrt(self.free))

    @np.errstate(divide="ignore", invalid="ignore")
    def sigma_ratio(self) -> np.ndarray:
        """Sigma without the row, over sigma."""
        df, own = self.solution.df_residual, np.nan_to_num(self.standardized() ** 2)
        return np.sqrt(np.maximum(df - own, 0) / (df - 1 if df > 1 else np.nan))

    @np.errstate(divide="ignore", invalid="ignore")
    def studentized(self) -> np.ndarray:
        return np.asarray(self.standardized() / self.sigma_ratio())

    @np.errstate(divide="ignore", invalid="ignore")
    def cooks_distance(self) -> np.ndarray:
        return np.asarray(self.standardized() ** 2 * self.leverage / self.free / self.solution.rank)

    @np.errstate(divide="ignore", invalid="ignore")
    def dffits(self) -> np.ndarray:
        return np.asarray(self.studentized() * np.sqrt(self.leverage / self.free))

    def covratio(self) -> np.ndarray:
        return np.asarray(self.sigma_ratio() ** (2 * self.solution.rank) / self.free)

    def labelled(self, values: np.ndarray, columns: Any = None, excluded: Any = np.nan) -> Any:
        m = self.model
        return by_row(
            m.frame, m.settings, values, columns, only_with_weight=True, excluded=excluded
        )


def hatvalues(m: LinearModel) -> pd.Series:
    """Leverages."""
    rows = Deletions(m)
    return rows.labelled(rows.leverage, excluded=0)


def rstandard(m: LinearModel, type: str = "sd.1") -> pd.Series:
    """Residuals over their standard errors; with `type="predictive"`, leave-one-out residuals."""
    rows = Deletions(m)
    predictive = choose("type", type, ["sd.1", "predictive"]) == "predictive"
    return rows.labelled(rows.residuals / rows.free if predictive else rows.standardized())


def rstudent(m: LinearModel) -> pd.Series:
    """Residuals over standard errors estimated without their own row."""
    rows = Deletions(m)
    return rows.labelled(rows.studentized())


def cooks_distance(m: LinearModel) -> pd.Series:
    """Cook's distances."""
    rows = Deletions(m)
    return rows.labelled(rows.cooks_distance())


def dffits(m: LinearModel) -> pd.Series:
    """The change in each row's own fit when it is left out, in standard errors."""
    rows = Deletions(m)
    return rows.labelled(rows.dffits())


def covratio(m: LinearModel) -> pd.Series:
    """The determinant of the coefficients' covariance without each row, over that with it."""
    rows = Deletions(m)
    return rows.labelled(rows.covratio())


def _with_changes(m: LinearModel, spare_lines: int = 0) -> tuple[Deletions, np.ndarray]:
    m = require(m, LinearModel)
    lines = np.empty((m.solution.rank + spare_lines, m.frame.with_weight.length))
    return Deletions(m, lines[: m.solution.rank]), lines


def dfbeta(m: LinearModel) -> pd.DataFrame:
    """The change that each row makes to each coefficient."""
    rows, changes = _with_changes(m)
    changes *= m.solution.unit_errors[:, None]
    return rows.labelled(changes.T, m.kept_names, excluded=0)


@np.errstate(divide="ignore", invalid="ignore")
def dfbetas(m: LinearModel) -> pd.DataFrame:
    """`dfbeta` in standard errors."""
    rows, changes = _with_changes(m)
    changes /= m.solution.sigma * rows.sigma_ratio()
    return rows.labelled(changes.T, m.kept_names, excluded=0)


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Result):
    """`table` has the measures, and `is_inf` says which pass R's cut-offs."""

    table: pd.DataFrame
    is_inf: pd.DataFrame
    model: LinearModel

    @property
    def infmat(self) -> pd.DataFrame:
        return self.table

    def _marks(self) -> np.ndarray:
        return np.where(self.is_inf.to_numpy().any(axis=1), "*", " ")

    def _lines(self) -> list[str]:
        m = self.model
        shown = self.table.iloc[: MAX_CELLS // (self.table.shape[1] + 1)]
        columns = [format_numbers(column, 3, nan="NaN") for column in shown.to_numpy().T]
        for row in np.flatnonzero(shown["hat"].eq(0) & shown["dffit"].isna()):  # excluded rows
            for column in columns:
                column[row] = column[row].replace("NaN", " NA")
        names = row_names(self.table.index)
        table = matrix(names, [*syntactic(list(shown)), "inf"], [*columns, self._marks().tolist()])
        return [
            "Influence measures of",
            "\t " + " ".join(deparse_lines(m.call())) + " :",
            "",
            *table,
        ]

    def _repr_html_(self) -> str:
        marks = self._marks()
        note = f"{(marks == '*').sum():,} rows pass a cut-off, and are marked *. is_inf says which."
        table = self.table.assign(inf=marks)
        return html.page("Influence measures", html.table(table), html.notes([note]))


@np.errstate(divide="ignore", invalid="ignore")
def influence_measures(m: LinearModel) -> Influence:
    """dfbetas, dffits, covratio, Cook's distance and leverage, with the influential rows marked."""
    rows, lines = _with_changes(m, spare_lines=4)
    rank, df = m.solution.rank, m.solution.df_residual
    if not (rank and df):
        raise SamefitError(
            "Influence needs a model with coefficients and residual degrees of freedom."
        )
    lines[:rank] /= m.solution.sigma * rows.sigma_ratio()
    lines[rank:] = rows.dffits(), rows.covratio(), rows.cooks_distance(), rows.leverage
    short = abbreviate(["1_" if name == "(Intercept)" else name for name in m.kept_names])
    names = [*(f"dfb.{name}" for name in short), "dffit", "cov.r", "cook.d", "hat"]
    table = rows.labelled(lines.T, names, excluded=[*[0] * rank, np.nan, 1, np.nan, 0])
    count = int((rows.leverage > 0).sum())
    spare = max(count - rank, 1)
    cutoffs = [
        3 * math.sqrt(rank / spare),
        3 * rank / spare,
        special.fdtri(rank, spare, 0.5),
        3 * rank / count,
    ]
    values = table.to_numpy().T
    flags = np.empty(values.shape, dtype=bool)
    for j, cutoff in enumerate([*[1] * rank, *cutoffs]):
        flags[j] = np.abs(values[j] - 1 if j == rank + 1 else values[j]) > cutoff
    flagged = pd.DataFrame(flags.T, table.index, names, copy=False)
    return Influence(table, flagged, m)
