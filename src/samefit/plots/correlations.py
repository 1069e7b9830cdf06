"""The scatter-plot matrix and the correlation heat map."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import generics
from ..correlation.corrtest import CorrTest
from ..data.columns import to_pandas
from ..data.table import Table
from ..data.vector import Vector
from ..display.coefficients import stars
from ..errors import SamefitError
from ..formula.terms import terms_of
from ..generics import method
from ..rlang.evaluate import Scope
from .canvas import canvas, panel, plain
from .marks import points
from .variables import as_levels, places

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PAIRS_COLUMNS = 20


@method(generics.pairs, object)
def scatter_matrix(data: object) -> Figure:
    table = Table(data)
    count = len(table.names)
    if not 2 <= count <= MOST_PAIRS_COLUMNS:
        raise SamefitError(
            f"pairs takes 2 to {MOST_PAIRS_COLUMNS} columns, not {count}. "
            "For more, use plot(corrtest(data))."
        )
    columns = [_codes_or_numbers(table[name]) for name in table.names]
    side = min(12, 1.8 * count + 1)
    with canvas(None, (side, side), measured=False) as figure:
        grid = figure.add_gridspec(
            count, count, left=0.6 / side, bottom=0.5 / side, right=0.98, top=0.98
        )
        grid.update(wspace=0.08, hspace=0.08)
        for (row, column), ax in np.ndenumerate(grid.subplots(sharex="col", sharey="row")):
            if row == column:
                name = plain(table.names[row], 16)
                ax.text(0.5, 0.5, name, ha="center", va="center", transform=ax.transAxes)
            else:
                points(ax, columns[column], columns[row], size=10, cells=70)
            ax.locator_params(nbins=3)
            ax.tick_params(labelsize=8, left=column == 0, bottom=row == count - 1)
    return figure


@method(generics.pairs, str)
def _pairs_of_formula(formula: str, data: object = None) -> Figure:
    table = Table(data)
    scope = Scope(table, {}, {}, "fit")
    variables = terms_of(formula, table.names).variables
    columns = {label: scope.variable(node).single_column() for label, node in variables.items()}
    return scatter_matrix({label: to_pandas(column) for label, column in columns.items()})


def _codes_or_numbers(column: Vector) -> np.ndarray:
    if column.kind == "text":
        column = as_levels(column)
    return places(column) if column.coded else column.numbers()


@method(generics.plot, CorrTest)
def heat_map(result: CorrTest, *, ax: Axes | None = None) -> Figure:
    count = len(result.r)
    side = min(11, 3 + 0.5 * count)
    with panel(ax, (side + 1, side)) as (figure, ax):
        image = ax.imshow(result.r, cmap="RdBu", vmin=-1, vmax=1, interpolation="nearest")
        ax.figure.colorbar(image, ax=ax, shrink=0.8, label=f"{result.method.title()} correlation")
        ticks = range(0, count, count // 60 + 1)
        names = [plain(result.r.index[i], 24) for i in ticks]
        ax.set_xticks(ticks, names, rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(ticks, names)
        if count <= 16:
            _write_cells(ax, result)
    return figure


def _write_cells(ax: Axes, result: CorrTest) -> None:
    p_values = result.p_adjusted.to_numpy()
    for (row, column), r in np.ndenumerate(result.r.to_numpy()):
        if row != column and not np.isnan(r):
            text = f"{r:.2f}\n{stars(p_values[row, column])}"
            colour = "white" if abs(r) > 0.6 else "black"
            ax.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
    adjusted = "" if result.adjust == "none" else f", {result.adjust}-adjusted"
    ax.set_title(f"*** p < 0.001, ** 0.01, * 0.05, . 0.1{adjusted}", fontsize=9)
