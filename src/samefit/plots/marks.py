"""What figures are made of: points, smooth curves, rows' labels and factors' levels."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import SamefitError
from .canvas import plain
from .lowess import lowess

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

MOST_POINTS = 10_000
MOST_LEVEL_NAMES = 30
MOST_GROUPS = 10  # each with a colour of its own
ACCENT = "#d1492f"
GUIDE = "#3f7fbf"
FAINT = "#8a949e"
_PALETTE = ("black", "red", "green", "blue", "cyan", "magenta", "gold", "gray")  # as R numbers them


def ink() -> str:
    """The colour of data: dark, or light in a style whose text is light."""
    from matplotlib import colors, rcParams

    is_light = np.mean(colors.to_rgb(rcParams["text.color"])) > 0.6
    return "#c9d4df" if is_light else "#3b4a5a"


def colour_of(col: object) -> str:
    """Of the argument `col`: a colour that matplotlib knows, or one of the numbers that R has."""
    from matplotlib import colors

    if isinstance(col, Integral) and 1 <= int(col) <= len(_PALETTE):
        return _PALETTE[int(col) - 1]
    if not colors.is_color_like(col):
        raise SamefitError(f"col must be a colour such as 'red', '#1f77b4' or 1 to 8, not {col!r}.")
    return col if col in colors.CSS4_COLORS else colors.to_hex(col)  # type: ignore[arg-type]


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


def smooth(ax: Axes, x: np.ndarray, y: np.ndarray, robust: bool) -> None:
    """R's lowess curve. A glm's is not `robust`: it would take the rarer outcome for outliers."""
    shown = np.isfinite(x + y)
    x, y = x[shown], y[shown]
    if len(x) > 2 and np.ptp(x) > 1e-10 * np.abs(x).max():
        ax.plot(*lowess(x, y, 3 if robust else 0), color=ACCENT, linewidth=1.3, label="_smooth")


def straight(
    ax: Axes,
    intercept: float,
    slope: float,
    color: str,
    linestyle: str = "-",
    linewidth: float = 1.3,
) -> None:
    """A line across the whole panel. Unlike `axline`, it leaves the limits to the data."""
    from matplotlib.lines import AxLine

    line = AxLine((0, intercept), None, slope, color=color, linestyle=linestyle, lw=linewidth)
    ax.add_artist(line).set_label("_straight")


def boxes(ax: Axes, codes: np.ndarray, y: np.ndarray) -> None:
    """R's box for each code from 0, at that code plus 1. Its ends are Tukey's hinges."""
    shown = (codes >= 0) & np.isfinite(y)
    if not shown.any():
        return
    codes, y = codes[shown], y[shown]
    used, counts = np.unique(codes, return_counts=True)
    groups = np.split(y[np.argsort(codes, kind="stable")], np.cumsum(counts)[:-1])
    low, lower, middle, upper, high = np.array([_box(group) for group in groups]).T
    x = used + 1.0
    left, right = x - 0.35, x + 0.35
    own = np.searchsorted(used, codes)
    beyond = (y < low[own]) | (y > high[own])
    points(ax, codes[beyond] + 1.0, y[beyond])
    ax.hlines(middle, left, right, color=ACCENT, linewidth=2)
    ax.hlines([*lower, *upper], [*left, *left], [*right, *right], color=ink(), linewidth=1)
    ax.vlines([*left, *right], [*lower, *lower], [*upper, *upper], color=ink(), linewidth=1)
    ax.vlines([*x, *x], [*low, *upper], [*lower, *high], color=ink(), linewidth=1)


def _box(values: np.ndarray) -> list[float]:
    """The whiskers' ends, the hinges and the median, from the bottom up."""
    values = np.sort(values)
    half = (len(values) + 1) // 2  # each half of an odd number has the middle value
    lower, upper = np.median(values[:half]), np.median(values[-half:])
    reach = 1.5 * (upper - lower)
    within = values[(values >= lower - reach) & (values <= upper + reach)]
    return [within[0], lower, np.median(values), upper, within[-1]]


def band(ax: Axes, x: np.ndarray, lower: np.ndarray, upper: np.ndarray, colour: str) -> Artist:
    return ax.fill_between(x, lower, upper, color=colour, alpha=0.18, linewidth=0)


def jitter(count: int, reach: float) -> np.ndarray:
    """Small shifts that part the points of one level, the same each time."""
    return np.random.default_rng(0).uniform(-reach, reach, count)


def zero_line(ax: Axes) -> None:
    ax.axhline(0, color=FAINT, linestyle=":")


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
    step = math.ceil(len(levels) / MOST_LEVEL_NAMES) or 1
    names = [plain(level, 24) for level in levels[::step]]
    room = 11 * ax.bbox.width / ax.figure.dpi  # characters
    if len(names) * (max(map(len, names), default=0) + 1) <= room:
        ax.set_xticks(places[::step], names)
    else:
        ax.set_xticks(places[::step], names, fontsize=8, rotation=45, ha="right")


def levels_from_zero(ax: Axes, levels: Sequence[object]) -> None:
    """Make the x axis that of these levels, at 0, 1, 2 and so on."""
    name_levels(ax, np.arange(len(levels)), levels)
    ax.set_xlim(-0.5, len(levels) - 0.5)


def add_legend(ax: Axes, entries: Mapping[str, Artist], rows: int = 0, title: str = "") -> None:
    """In the emptiest corner; or, as that is slow to find among many `rows`, beside the panel."""
    names = [plain(name, 40) for name in entries]
    style = {"frameon": False, "fontsize": 9, "title": plain(title, 30)}
    is_beside = ax.figure.figure.get_constrained_layout() and (rows > 2_000 or len(names) > 6)
    if is_beside:
        ax.legend(entries.values(), names, loc="upper left", bbox_to_anchor=(1, 1), **style)
    else:
        ax.legend(entries.values(), names, loc="best", **style)
