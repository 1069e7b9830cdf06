"""What all figures share: making them, drawing many points, and keeping text as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..errors import SamefitError

MOST_POINTS = 10_000
INK, ACCENT, FAINT = "#3b4a5a", "#c8432f", "#8a949e"
_WIDE_FONTS = [
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "Arial Unicode MS",
]


@contextmanager
def canvas(
    rows: int, columns: int, size: tuple[float, float], ax: Any = None, **options: Any
) -> Iterator[tuple[Any, Any]]:
    """A figure and its flat array of axes; or the caller's own `ax`."""
    from matplotlib import font_manager, pyplot

    if ax is not None and not isinstance(ax, pyplot.Axes):
        raise SamefitError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    if ax is not None and rows * columns > 1:
        raise SamefitError("ax takes one panel. Choose it, as in which=1.")
    installed = set(font_manager.get_font_names())
    fonts = [*pyplot.rcParams["font.family"], *(font for font in _WIDE_FONTS if font in installed)]
    with pyplot.rc_context({"font.family": fonts, "text.usetex": False}):
        if ax is not None:
            yield ax.figure, np.array([ax])
            return
        options = {"layout": "constrained"} | options
        figure, axes = pyplot.subplots(rows, columns, figsize=size, squeeze=False, **options)
        yield figure, axes.ravel()
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)  # a notebook would show it twice: as the value, and as left open


def plain(text: object, most: int = 60) -> str:
    """Short, and with no dollar sign that matplotlib would read as mathematics."""
    text = str(text)
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def points(
    ax: Any, x: np.ndarray, y: np.ndarray, colour: Any = INK, size: float = 16, cells: int = 200
) -> None:
    """A scatter; or, of very many points, their density, in which a lone point still shows."""
    shown = np.isfinite(x) & np.isfinite(y)
    if not shown.all():
        x, y = x[shown], y[shown]
    if len(x) > MOST_POINTS:
        places = [
            ((v - v.min()) * ((cells - 1) / (np.ptp(v) or 1))).astype(np.int32) for v in (x, y)
        ]
        cell = places[0] * cells + places[1]
        member = np.empty(cells * cells, dtype=np.intp)
        member[cell] = np.arange(len(x))
        counts = np.bincount(cell, minlength=cells * cells)
        member, counts = member[counts > 0], counts[counts > 0]
        shades = 0.25 + 0.75 * np.log(counts) / np.log(counts.max(initial=2))
        ax.scatter(
            x[member],
            y[member],
            s=size / 5,
            color=colour,
            alpha=shades,
            linewidths=0,
            rasterized=True,
        )
    else:
        ax.scatter(x, y, s=size, color=colour, alpha=0.75 if len(x) < 500 else 0.35, linewidths=0)
