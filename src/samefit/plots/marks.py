"""What figures are made of: points, smooth curves, rows' labels and factors' levels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .canvas import plain
from .lowess import lowess

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 10_000
MOST_LEVEL_NAMES = 40
ACCENT = "#d1492f"
FAINT = "#8a949e"


def ink() -> str:
    """The colour of data: dark, or light in a style whose text is light."""
    from matplotlib import colors, rcParams

    is_light = np.mean(colors.to_rgb(rcParams["text.color"])) > 0.6
    return "#c9d4df" if is_light else "#3b4a5a"


def points(
    ax: Axes,
    x: np.ndarray,
    y: np.ndarray,
    colour: str | None = None,
    size: float = 16,
    cells: int = 200,
) -> None:
    """A scatter; or, of very many points, their density, in which a lone point still shows."""
    shown = np.isfinite(x) & np.isfinite(y)
    if not shown.all():
        x, y = x[shown], y[shown]
    colour = colour or ink()
    if len(x) <= MOST_POINTS:
        ax.scatter(x, y, s=size, color=colour, alpha=0.75 if len(x) < 500 else 0.35, linewidths=0)
        return
    rows, counts = one_per_cell(x, y, cells)
    shades = 0.5 + 0.5 * np.log(counts) / np.log(counts.max(initial=2))
    # One call for each shade is much quicker than a shade for each point.
    shades = np.round(shades * 8) / 8
    for shade in np.unique(shades):
        own = rows[shades == shade]
        ax.scatter(
            x[own], y[own], s=size / 3, color=colour, alpha=shade, linewidths=0, rasterized=True
        )


def one_per_cell(x: np.ndarray, y: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """For each occupied cell of a square grid, one of its rows and how many it has."""

    def place(values: np.ndarray) -> np.ndarray:
        return ((values - values.min()) * ((cells - 1) / (np.ptp(values) or 1))).astype(np.int32)

    cell = place(x) * cells + place(y)
    member = np.empty(cells * cells, dtype=np.intp)
    member[cell] = np.arange(len(x))
    counts = np.bincount(cell, minlength=cells * cells)
    return member[counts > 0], counts[counts > 0]


def smooth(ax: Axes, x: np.ndarray, y: np.ndarray, iterations: int = 3) -> None:
    """R's lowess curve."""
    shown = np.isfinite(x + y)
    x, y = x[shown], y[shown]
    if len(x) > 2 and np.ptp(x) > 1e-10 * np.abs(x).max():
        ax.plot(*lowess(x, y, iterations), color=ACCENT, linewidth=1.3, label="_smooth")


def zero_line(ax: Axes) -> None:
    ax.axhline(0, color=FAINT, linestyle=":")


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` values of greatest size, greatest first. The first wins a tie."""
    sizes = np.nan_to_num(np.abs(values), nan=-1)
    count = min(count, int((sizes >= 0).sum()))
    if not count:
        return np.empty(0, dtype=np.intp)
    rows = np.flatnonzero(sizes >= np.partition(sizes, -count)[-count])
    return rows[np.argsort(-sizes[rows], kind="stable")][:count]


def label_rows(ax: Axes, x: np.ndarray, y: np.ndarray, index: pd.Index, rows: np.ndarray) -> None:
    """Write these rows' labels beside their points, on the side that has more room."""
    ax.margins(y=0.08)
    rows = rows[np.isfinite(x[rows] + y[rows])]
    if not len(rows):
        return
    middle = (np.nanmin(x) + np.nanmax(x)) / 2
    near_x = (np.nanmax(x) - np.nanmin(x)) / 2
    near_y = (np.nanmax(y) - np.nanmin(y)) * 0.16 * ax.figure.dpi / ax.bbox.height  # a line of text
    written: list[tuple[float, float]] = []
    for row in sorted(set(rows), key=lambda row: -y[row]):
        height = y[row]
        for other_x, other_y in written:
            if abs(other_x - x[row]) <= near_x:
                height = min(height, other_y - near_y)
        written.append((x[row], height))
        on_left = x[row] > middle
        label = ax.annotate(
            plain(index[row : row + 1].tolist()[0], 24),
            xy=(x[row], height),
            xytext=(-4 if on_left else 4, 0),
            textcoords="offset points",
            annotation_clip=False,
            fontsize=8,
            va="center",
            ha="right" if on_left else "left",
        )
        label.set_in_layout(False)


def name_levels(ax: Axes, places: np.ndarray, levels: Sequence[object]) -> None:
    """Put a factor's levels along the x axis, slanted if they are crowded."""
    step = math.ceil(len(levels) / MOST_LEVEL_NAMES)
    names = [plain(level, 24) for level in levels[::step]]
    room = 11 * ax.bbox.width / ax.figure.dpi  # characters
    if len(names) * (max(map(len, names)) + 1) <= room:
        ax.set_xticks(places[::step], names)
    else:
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(places[::step], names, minor=False, fontsize=8, **slanted)
