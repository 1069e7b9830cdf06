"""The plot of a `modelsummary`: each model's estimates with their intervals."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from .. import generics
from ..errors import SamefitError
from ..generics import method
from ..plots import canvas, marks
from ..plots.intervals import height_for, intervals, name_rows
from .side_by_side import ModelTable, coefficients_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@method(generics.plot, ModelTable)
def _plot(models: ModelTable, *, ax: Axes | None = None) -> Figure:
    options = models.options
    count = len(models.summaries)
    table = models.shown(
        {n: coefficients_of(s, options, True) for n, s in models.summaries.items()}
    )
    terms = list(table.drop_duplicates("row")["term"])
    if not terms:
        raise SamefitError("There is no coefficient to plot: coef_omit has left out all of them.")
    height = max(2.6, height_for(math.ceil(len(terms) * (1 + count / 3))))
    with canvas.panel(ax, (6.8, height)) as (figure, ax):
        points = []
        for position, name in enumerate(models.summaries):
            own = table[table["model"] == name]
            heights = own["row"].to_numpy() + 0.7 * ((position + 0.5) / count - 0.5)
            colour = f"C{position}" if count > 1 else marks.ink()
            points.append(
                intervals(ax, heights, own[["estimate", "conf_low", "conf_high"]], colour)
            )
        name_rows(ax, terms)
        if options.exponentiate:
            ax.set_xscale("log")
        ax.axvline(int(options.exponentiate), color=marks.FAINT, linestyle="--", linewidth=1)
        what = "Exponentiated estimates" if options.exponentiate else "Estimates"
        ax.set_xlabel(f"{what}, with {100 * options.conf_level:g}% intervals")
        if count > 1:
            names = [canvas.plain(name, 30) for name in models.summaries]
            ax.legend(points, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
