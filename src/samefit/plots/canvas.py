"""Making figures, showing each once in a notebook, and keeping text as text."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import SamefitError
from ..result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 60
_COLUMNS_FOR = {1: 1, 2: 2, 3: 3, 4: 2, 5: 3, 6: 3, 9: 3}  # panels
_WIDE_FONTS = [
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "Arial Unicode MS",
]


@contextmanager
def canvas(
    ax: Axes | None, size: tuple[float, float] = (6.4, 4.6), measured: bool = True
) -> Iterator[Figure]:
    """The figure of the caller's `ax`, or a new one of `size` inches, with our fonts in force.

    A `measured` figure fits its margins to its labels, which doubles the time to draw it.
    """
    from matplotlib import font_manager, pyplot
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    if ax is None:
        # The first figure starts the backend, whose settings rc_context would undo.
        figure = pyplot.figure(figsize=size, layout="constrained" if measured else "none")
    elif isinstance(ax, Axes) and isinstance(ax.figure.figure, Figure):
        figure = ax.figure.figure
    else:
        raise SamefitError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    installed = set(font_manager.get_font_names())
    fonts = [*pyplot.rcParams["font.family"], *(font for font in _WIDE_FONTS if font in installed)]
    try:
        with pyplot.rc_context({"font.family": fonts, "text.usetex": False}):
            yield figure
    except BaseException:
        if ax is None:
            pyplot.close(figure)
        raise
    if "inline" in pyplot.get_backend():
        show = partial(_show_once, figure, ours=ax is None, queued=pyplot.isinteractive())
        vars(figure).setdefault("_ipython_display_", show)


def _show_once(figure: Figure, ours: bool, queued: bool) -> None:
    """A notebook shows a cell's value and then every open figure, and ours would be both."""
    from IPython import get_ipython
    from IPython.display import display
    from matplotlib import pyplot
    from matplotlib._pylab_helpers import Gcf

    del vars(figure)["_ipython_display_"]
    # A closed figure's number may have passed to another.
    is_open = any(manager.canvas.figure is figure for manager in Gcf.get_all_fig_managers())
    # ipykernel holds this message only while it shows a cell's value.
    is_value = getattr(get_ipython().displayhook, "msg", None) is not None
    if is_value and is_open and queued:
        return  # the end of the cell shows it, in its turn
    display(figure)
    if ours:
        pyplot.close(figure)


@contextmanager
def panel(
    ax: Axes | None, size: tuple[float, float] = (6.4, 4.6), measured: bool = True
) -> Iterator[tuple[Figure, Axes]]:
    """One panel: the caller's `ax`, or that of a new figure."""
    with canvas(ax, size, measured) as figure:
        if ax is None:
            ax = figure.add_subplot() if measured else _fixed_grid(figure, 1, 1, 1)[0]
        yield figure, ax


@contextmanager
def panels(
    count: int, ax: Axes | None, choice: str, measured: bool = False
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A grid of `count` panels. `choice` is an argument that would choose one of them."""
    if ax is not None and count > 1:
        raise SamefitError(f"ax takes one panel, not {count}. Choose it, as in {choice}.")
    if not count:
        raise SamefitError("The model has no terms of the kind that this plot shows.")
    if count > MOST_PANELS:
        raise SamefitError(
            f"That is {count} panels, and the limit is {MOST_PANELS}. Choose some, as in {choice}."
        )
    columns = _COLUMNS_FOR.get(count, 4)
    rows = math.ceil(count / columns)
    width, height = {1: (6.0, 4.5), 2: (4.5, 3.6)}.get(columns, (3.9, 3.1))
    with canvas(ax, (width * columns, height * rows), measured) as figure:
        if ax is not None:
            yield figure, [ax]
        elif measured:
            yield figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
        else:
            yield figure, _fixed_grid(figure, rows, columns, count)


def _fixed_grid(figure: Figure, rows: int, columns: int, count: int) -> list[Axes]:
    """Panels with room for a title, axis labels and numbers, whose places need no measuring."""
    from matplotlib import rcParams
    from matplotlib.transforms import offset_copy

    em = min(rcParams["font.size"], 18) / 72  # inches
    left, right, bottom, top = np.array([6.2, 1.9, 4.2, 2.8]) * em
    width, height = figure.get_size_inches()
    inner_width = width / columns - left - right
    inner_height = height / rows - bottom - top
    grid = figure.add_gridspec(
        rows,
        columns,
        left=left / width,
        right=1 - right / width,
        bottom=bottom / height,
        top=1 - top / height,
        wspace=(left + right) / inner_width,
        hspace=(bottom + top) / inner_height,
    )
    axes = [figure.add_subplot(grid[i]) for i in range(count)]
    for ax in axes:
        ax.locator_params(nbins=5)
        ax.ticklabel_format(scilimits=(-3, 5))
        ax.set_title("", y=1)
        ax.xaxis.set_label_coords(0.5, 0, offset_copy(ax.transAxes, figure, y=-2.2 * em))
        ax.yaxis.set_label_coords(0, 0.5, offset_copy(ax.transAxes, figure, x=-4.7 * em))
    return axes


def plain(text: object, most: int = 60) -> str:
    """At most `most` characters, and no dollar sign that matplotlib would read as mathematics."""
    text = str(text)
    if len(text) > most:  # long names often differ only at the end
        ending = most // 3
        text = text[: most - ending - 1] + "…" + text[-ending:]
    return text.replace("$", r"\$")


def name_axes(ax: Axes, x: object, y: object, title: str = "") -> None:
    """Label the axes, with no more characters than there is room for."""
    width, height = np.array(ax.bbox.size) / ax.figure.dpi
    per_inch = 140 / float(ax.xaxis.label.get_fontsize())
    ax.set_xlabel(plain(x, max(12, int(width * per_inch))))
    ax.set_ylabel(plain(y, max(26, int(height * per_inch))))
    if title:
        ax.set_title(plain(title), y=1)


@dataclass(frozen=True, repr=False, eq=False)
class Drawn(Result):
    """The result of a plot that also gives a table."""

    table: pd.DataFrame
    figure: Figure

    def savefig(self, path: str, **options: object) -> None:
        """Save the figure, with matplotlib's options."""
        self.figure.savefig(path, **options)  # type: ignore[arg-type]


def unseen(code: str) -> str:
    """R code for the value of `code`, which draws and prints where nobody sees it."""
    return f"local({{ pdf(NULL); on.exit(dev.off()); capture.output(value <- {code}); value }})"
