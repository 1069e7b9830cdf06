"""The scatter-plot matrix and the correlation heat map."""

from typing import Any

import numpy as np

from ..correlation.corrtest import CorrTest
from ..data.collation import collated
from ..data.table import Table
from ..display.coefficients import stars
from ..errors import SamefitError
from .canvas import canvas, plain, points

MOST_PAIRS_COLUMNS = 20


def pairs(data: Any) -> Any:
    """A scatter plot for every pair of columns, as a Figure. Factors are drawn as their codes."""
    table = Table(data)
    count = len(table.names)
    if not 2 <= count <= MOST_PAIRS_COLUMNS:
        raise SamefitError(
            f"pairs takes 2 to {MOST_PAIRS_COLUMNS} columns, not {count}. For more, use plot(corrtest(data))."
        )
    columns = []
    for vector in (table[name] for name in table.names):
        vector = vector.recoded(collated(vector.labels)) if vector.kind == "text" else vector
        columns.append(
            np.where(vector.data < 0, np.nan, vector.data + 1.0)
            if vector.coded
            else vector.numbers()
        )
    side = min(12, 1.8 * count + 1)
    spacing = {
        "left": 0.6 / side,
        "bottom": 0.5 / side,
        "right": 0.98,
        "top": 0.98,
        "wspace": 0.08,
        "hspace": 0.08,
    }
    with canvas(
        count, count, (side, side), layout=None, gridspec_kw=spacing, sharex="col", sharey="row"
    ) as (figure, axes):
        for (row, column), ax in np.ndenumerate(axes.reshape(count, count)):
            if row == column:
                ax.text(
                    0.5,
                    0.5,
                    plain(table.names[row], 16),
                    ha="center",
                    va="center",
                    transform=ax.transAxes,
                )
            else:
                points(ax, columns[column], columns[row], size=10, cells=70)
            ax.locator_params(nbins=3)
            ax.tick_params(labelsize=8, left=column == 0, bottom=row == count - 1)
    return figure


def heat_map(result: CorrTest, ax: Any) -> Any:
    r, p = result.r.to_numpy(), result.p_adjusted.to_numpy()
    count = len(r)
    side = min(11, 3 + 0.5 * count)
    with canvas(1, 1, (side + 1, side), ax) as (figure, (ax,)):
        image = ax.imshow(r, cmap="RdBu", vmin=-1, vmax=1, interpolation="nearest")
        figure.colorbar(image, ax=ax, shrink=0.8, label=f"{result.method.title()} correlation")
        ticks = range(0, count, count // 60 + 1)
        names = [plain(result.r.index[i], 24) for i in ticks]
        ax.set_xticks(ticks, names, rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(ticks, names)
        if count <= 16:
            for (i, j), value in np.ndenumerate(r):
                if i != j and not np.isnan(value):
                    colour = "white" if abs(value) > 0.6 else "black"
                    ax.text(
                        j,
                        i,
                        f"{value:.2f}\n{stars(p[i, j])}",
                        ha="center",
                        va="center",
                        fontsize=8,
                        color=colour,
                    )
            adjusted = "" if result.adjust == "none" else f", {result.adjust}-adjusted"
            ax.set_title(f"*** p < 0.001, ** 0.01, * 0.05, . 0.1{adjusted}", fontsize=9)
    return figure
