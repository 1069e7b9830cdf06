"""`plot` for columns and formulas."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import generics
from ..correlation.inputs import is_table
from ..data.table import check_alignment
from ..data.vector import Vector, doubles
from ..errors import SamefitError
from ..generics import method
from ..models.specification import specify
from ..result import Result
from .canvas import name_axes, panels, plain
from .correlations import scatter_matrix
from .marks import FAINT, MOST_GROUPS, add_legend, colour_of, ink, name_levels, points
from .variables import against, as_levels, column_of, is_crowded, levels_to_draw, mark_dates, places

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ONLY_POINTS = "col colours the points of one scatter, and not boxes, bars or pairs."


@method(generics.plot, object)
def _plot_columns(
    x: object,
    y: object = None,
    *,
    col: object = None,
    xlab: str | None = None,
    ylab: str | None = None,
    main: str = "",
    ax: Axes | None = None,
) -> Figure:
    if is_table(x) and y is None:
        if col is not None:
            raise SamefitError(_ONLY_POINTS)
        return scatter_matrix(x)
    if not hasattr(x, "__len__") or isinstance(x, Result):
        raise SamefitError(
            f"plot has no picture for {type(x).__name__}. It takes a model, columns or a formula."
        )
    x_name, across, _ = column_of(x, "x")
    if y is not None:
        y_name, up, _ = column_of(y, "y")
        if up.length != across.length:
            raise SamefitError(f"x has {across.length} values, but y has {up.length}.")
        check_alignment(getattr(x, "index", None), y, "y")
    elif across.coded:
        if col is not None:
            raise SamefitError(_ONLY_POINTS)
        return _bars(levels_to_draw(across), xlab or x_name, ylab or "Count", main, ax)
    else:
        y_name = x_name
        up = across
        x_name = "Position, from 0"
        across = doubles(np.arange(up.length))
    groups = _colour_groups(col, getattr(x, "index", None), up.length)
    return _scatters([(xlab or x_name, across)], ylab or y_name, up, groups, main, ax)


@method(generics.plot, str)
def _plot_formula(
    formula: str,
    data: object = None,
    *,
    subset: object = None,
    col: object = None,
    xlab: str | None = None,
    ylab: str | None = None,
    main: str = "",
    ax: Axes | None = None,
) -> Figure:
    _, rows = specify(formula, data, subset=subset)
    frame = rows.frame
    if not frame.values:
        raise SamefitError('The formula needs a variable after the ~, as in "y ~ x".')
    variables = [
        (xlab or label, variable.take(frame.positions).single_column())
        for label, variable in frame.values.items()
    ]
    assert frame.response_values is not None
    response = frame.response_values.take(frame.positions).single_column()
    groups = _colour_groups(col, frame.table.index, frame.table.length)
    groups = None if groups is None else groups.take(frame.positions)
    return _scatters(variables, ylab or rows.terms.response_label, response, groups, main, ax)


def _colour_groups(col: object, index: pd.Index | None, length: int) -> Vector | None:
    """A factor with a level for each colour. One colour is a factor of one level."""
    if col is None:
        return None
    if np.isscalar(col):
        return Vector("factor", np.zeros(length, np.intp), (colour_of(col),))
    groups = as_levels(column_of(col, "col")[1])
    if groups.length != length or len(groups.labels) > MOST_GROUPS:
        raise SamefitError(
            f"col must be one colour, or a column of {length} values in up to {MOST_GROUPS} groups."
        )
    check_alignment(index, col, "col")
    return groups


def _coloured_points(ax: Axes, x: Vector, y: np.ndarray, groups: Vector) -> None:
    """Levels that name colours are drawn in them. Others get a colour each, and a legend."""
    from matplotlib import colors

    if x.coded:
        raise SamefitError(_ONLY_POINTS)
    # matplotlib would take the levels "b" and "0.5" for blue and grey.
    are_colours = all(own in colors.CSS4_COLORS or own[:1] == "#" for own in groups.labels)
    are_colours = are_colours and all(map(colors.is_color_like, groups.labels))
    across = places(x)
    legend: dict[str, Artist] = {}
    for code, level in enumerate(groups.labels):
        rows = groups.data == code
        points(ax, across[rows], y[rows], level if are_colours else f"C{code}")
        legend[level] = ax.collections[-1]
    points(ax, across[groups.missing()], y[groups.missing()], FAINT)
    mark_dates(ax.xaxis, x)
    if not are_colours:
        add_legend(ax, legend, len(y))


def _scatters(
    variables: list[tuple[str, Vector]],
    name: str,
    y: Vector,
    groups: Vector | None,
    main: str,
    ax: Axes | None,
) -> Figure:
    y = as_levels(y) if y.coded else y
    heights = places(y)
    measured = y.coded or groups is not None or any(is_crowded(x) for _, x in variables)
    with panels(len(variables), ax, '"y ~ x"', measured) as (figure, axes):
        for axis, (x_name, x) in zip(axes, variables):
            if groups is None:
                against(axis, x, heights)
            else:
                _coloured_points(axis, x, heights, groups)
            mark_dates(axis.yaxis, y)
            if y.coded:
                numbers = range(1, len(y.labels) + 1, len(y.labels) // 30 + 1)
                axis.set_yticks(numbers, [plain(y.labels[number - 1], 24) for number in numbers])
            name_axes(axis, x_name, name, main)
    return figure


def _bars(x: Vector, name: str, y_name: str, main: str, ax: Axes | None) -> Figure:
    with panels(1, ax, "", measured=True) as (figure, (ax,)):
        numbers = np.arange(1, len(x.labels) + 1)
        ax.bar(numbers, np.bincount(x.data[x.data >= 0], minlength=len(numbers)), color=ink())
        name_levels(ax, numbers, x.labels)
        name_axes(ax, name, y_name, main)
    return figure
