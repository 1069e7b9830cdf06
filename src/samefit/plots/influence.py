"""car's bubble plot of residuals, leverages and Cook's distances."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import generics
from ..diagnostics.deletions import Deletions, largest
from ..diagnostics.projection import counted_rows_in_r
from ..display import html
from ..display.text import number_table
from ..errors import SamefitError, whole_number
from ..generics import method
from ..models.protocols import TriangleModel, require
from ..recipes.recipe import Recipe, table_quantities
from ..recipes.script import Script
from .canvas import Drawn, name_axes, panel, unseen
from .marks import FAINT, GUIDE, MOST_POINTS, label_rows, points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LARGEST_AREA = 1_600  # in square points
_MOST_BUBBLES = 200  # among very many rows


@dataclass(frozen=True, repr=False, eq=False)
class InfluencePlot(Drawn):
    """The rows that are labelled, in `table`, and the `figure`."""

    model: TriangleModel
    id_n: int

    def _lines(self) -> list[str]:
        return number_table(self.table, nan="NaN")

    def _repr_html_(self) -> str:
        return html.page("Noteworthy rows", html.table(self.table))

    def recipe(self, script: Script) -> Recipe:
        call = script.call(
            "car::influencePlot", counted_rows_in_r(self.model, script), id={"n": self.id_n}
        )
        return Recipe(unseen(call), table_quantities(self.table))


@method(generics.tidy, InfluencePlot)
def _tidy(result: InfluencePlot) -> pd.DataFrame:
    table = result.table.set_axis(["rstudent", "hat", "cooksd"], axis=1)
    return table.set_axis(table.index.to_flat_index()).reset_index(names="row")


def influence_plot(m: TriangleModel, *, id_n: int = 2, ax: Axes | None = None) -> InfluencePlot:
    """Studentized residuals against leverage, in circles whose area is Cook's distance.

    The `id_n` rows that are largest on each of the three are labelled. The result prints their
    values, and holds the `figure`.

    R: `car::influencePlot(m)`

    >>> list(influence_plot(fit("mpg ~ wt + hp", dataset("mtcars")), id_n=1).table.index)
    ['Chrysler Imperial', 'Toyota Corolla', 'Maserati Bora']
    """
    m = require(m, TriangleModel)
    id_n = whole_number("id_n", id_n, least=0)
    if m.df_residual < 2 or not (m.rank and m.solution.residual_norm):
        raise SamefitError("This needs coefficients, and residuals with two degrees of freedom.")
    deletions = Deletions(m)
    residuals = deletions.studentized()
    hat = deletions.leverage
    distance = deletions.cooks_distance()
    rows = np.unique(np.concatenate([largest(own, id_n) for own in (residuals, hat, distance)]))
    index = m.frame.with_weight.index
    with panel(ax, measured=False) as (figure, ax):
        points(ax, hat, residuals, size=6)
        bubbles = largest(distance, m.nobs if m.nobs <= MOST_POINTS / 10 else _MOST_BUBBLES)
        most = np.nanmax(distance)
        areas = _LARGEST_AREA * distance[bubbles] / most
        ax.scatter(hat[bubbles], residuals[bubbles], areas, color=GUIDE, alpha=0.25)
        for height in (-2, 0, 2):
            ax.axhline(height, color=FAINT, linestyle="--", linewidth=0.8)
        for times in (2, 3):
            if times * m.rank / m.nobs < hat.max():
                ax.axvline(times * m.rank / m.nobs, color=FAINT, linestyle="--", linewidth=0.8)
        label_rows(ax, hat, residuals, index, rows)
        ax.margins(0.1)
        name_axes(ax, "Hat-Values", "Studentized Residuals")
        ax.set_title(f"Area is Cook's distance, up to {most:.3g}", y=1, fontsize=10)
    values = {"StudRes": residuals[rows], "Hat": hat[rows], "CookD": distance[rows]}
    return InfluencePlot(pd.DataFrame(values, index[rows]), figure, m, id_n)
