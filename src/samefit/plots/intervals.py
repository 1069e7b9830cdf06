"""Estimates with their intervals, one above another; and the Box-Cox profile."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import generics
from ..diagnostics.boxcox import BoxCox
from ..errors import SamefitError
from ..experiments.tukey import TukeyHSD
from ..generics import method
from .canvas import MOST_PANELS, canvas, name_axes, panel, plain
from .marks import FAINT, ink

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

_MOST_NAMED_ROWS = 120
_ROW_HEIGHT = 0.24  # inches


def intervals(ax: Axes, heights: np.ndarray, table: pd.DataFrame, colour: str) -> Line2D:
    """`table`'s first three columns are the estimate and the interval's ends."""
    estimate, lower, upper = table.iloc[:, :3].to_numpy(dtype=float).T
    if np.isinf([lower, upper]).any():  # a one-sided interval runs on past all the rest
        finite = np.ma.masked_invalid([estimate, lower, upper])
        beyond = np.ptp(finite.compressed()) / 4
        lower, upper = np.clip([lower, upper], finite.min() - beyond, finite.max() + beyond)
    ax.hlines(heights, lower, upper, color=colour, linewidth=1.5)
    return ax.plot(estimate, heights, "o", color=colour, markersize=4.5)[0]


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Name the heights 0, 1, ... from the top down."""
    shown = range(0, len(names), math.ceil(len(names) / _MOST_NAMED_ROWS))
    ax.set_yticks(shown, [plain(names[row], 40) for row in shown], fontsize=9)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(axis="y", color=FAINT, alpha=0.2)
    ax.set_axisbelow(True)


def height_for(rows: int) -> float:
    """Of a panel with this many names, in inches."""
    return 1 + _ROW_HEIGHT * min(rows, _MOST_NAMED_ROWS)


def interval_panels(
    tables: Mapping[str, pd.DataFrame],
    xlabel: str,
    null: float | None,
    ax: Axes | None,
    ylabel: str = "",
) -> Figure:
    """A panel for each table, under its key. `null` is the value of no effect, if there is one."""
    most = MOST_PANELS if ax is None else 1
    if len(tables) > most:
        raise SamefitError(
            f"This has {len(tables)} tables, and there is room for {most}. Ask for fewer of them."
        )
    heights = [height_for(len(table)) for table in tables.values()]
    with canvas(ax, (6.8, max(2.6, min(sum(heights), 60)))) as figure:
        if ax is None:
            grid = figure.add_gridspec(len(tables), 1, height_ratios=[h - 0.6 for h in heights])
            axes = list(grid.subplots(sharex=True, squeeze=False).flat)
        else:
            axes = [ax]
        for axis, (title, table) in zip(axes, tables.items()):
            intervals(axis, np.arange(len(table)), table, ink())
            name_rows(axis, list(table.index))
            axis.set_title(plain(title), fontsize=10)
            axis.set_ylabel(plain(ylabel, 16))
            if null is not None:
                axis.axvline(null, color=FAINT, linestyle="--", linewidth=1)
        axes[-1].set_xlabel(plain(xlabel, 70))
    return figure


@method(generics.plot, TukeyHSD)
def _plot_tukey(result: TukeyHSD, *, ax: Axes | None = None) -> Figure:
    xlabel = f"Differences in means, with {100 * result.conf_level:g}% family-wise intervals"
    return interval_panels(result.tables, xlabel, null=0, ax=ax)


@method(generics.plot, BoxCox)
def _plot_boxcox(result: BoxCox, *, ax: Axes | None = None) -> Figure:
    with panel(ax, measured=False) as (figure, ax):
        ax.plot(result.x, result.y, color=ink())
        ax.axhline(result.cutoff, color=FAINT, linestyle=":")
        ax.text(result.x[0], result.cutoff, "95%", va="bottom", fontsize=9)
        bottom = ax.get_ylim()[0]
        lower, upper = result.conf_int
        tops = [result.cutoff, result.y.max(), result.cutoff]
        ax.vlines([lower, result.best, upper], bottom, tops, color=FAINT, linestyle=":")
        ax.set_ylim(bottom=bottom)
        name_axes(ax, "λ", "log-Likelihood")
    return figure
