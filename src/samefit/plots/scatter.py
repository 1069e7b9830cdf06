"""`plot` for columns and formulas, and `abline`."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import generics
from ..correlation.inputs import is_table
from ..data.table import check_alignment
from ..data.vector import Vector, doubles
from ..errors import SamefitError, choose, warn
from ..generics import method
from ..models.protocols import Fit, Model, adopted, require
from ..models.specification import specify
from ..result import Result
from .canvas import canvas, name_axes, panels, plain
from .correlations import scatter_matrix
from .marks import ACCENT, FAINT, MOST_GROUPS, add_legend, ink, name_levels, points, straight
from .variables import against, as_levels, column_of, is_crowded, levels_to_draw, mark_dates, places

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LINE_TYPES = {"solid": "-", "dashed": "--", "dotted": ":", "dotdash": "-."}
_PALETTE = ("black", "red", "green", "blue", "cyan", "magenta", "gold", "gray")  # as R numbers them
_ONLY_POINTS = "col colours the points of one scatter, and not boxes, bars or pairs."
_SECONDS_A_DAY = 86_400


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
        y_name, up = x_name, across
        x_name, across = "Position, from 0", doubles(np.arange(up.length))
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
        return Vector("factor", np.zeros(length, np.intp), (_colour(col),))
    groups = as_levels(column_of(col, "col")[1])
    if groups.length != length or len(groups.labels) > MOST_GROUPS:
        raise SamefitError(
            f"col must be one colour, or a column of {length} values in up to {MOST_GROUPS} groups."
        )
    check_alignment(index, col, "col")
    return groups


def _colour(col: object) -> str:
    from matplotlib import colors

    if isinstance(col, Integral) and 1 <= int(col) <= len(_PALETTE):
        return _PALETTE[int(col) - 1]
    if not colors.is_color_like(col):
        raise SamefitError(f"col must be a colour such as 'red', '#1f77b4' or 1 to 8, not {col!r}.")
    return col if col in colors.CSS4_COLORS else colors.to_hex(col)  # type: ignore[arg-type]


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
    heights = np.where(y.missing(), np.nan, y.data + 1.0) if y.coded else places(y)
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


def abline(
    a: object = None,
    b: float | None = None,
    *,
    h: object = None,
    v: object = None,
    col: str | int = ACCENT,
    lty: int | str = "solid",
    lwd: float = 1,
    ax: Axes | None = None,
) -> Figure:
    """Add straight lines to the current plot: a model's, `a + b x`, horizontal or vertical ones.

    `col` is a colour, or R's 1 to 8. `lty` is "solid", "dashed", "dotted" or "dotdash", or 1 to 4.

    R: `plot(dist ~ speed, cars); abline(m); abline(h = 50, lty = 2)`

    >>> cars = dataset("cars")
    >>> figure = plot("dist ~ speed", cars)
    >>> figure = abline(fit("dist ~ speed", cars))
    """
    from matplotlib import pyplot

    if a is None and b is None and h is None and v is None:
        raise SamefitError("abline needs a model, an intercept a and a slope b, h or v.")
    col = _colour(col)
    named = dict(enumerate(_LINE_TYPES, start=1)).get(lty, lty) if isinstance(lty, int) else lty
    dashes = _LINE_TYPES[choose("lty", named, list(_LINE_TYPES))]
    line = None if a is None and b is None else _intercept_and_slope(a, b)
    heights, sides = _positions(h, "h"), _positions(v, "v")
    width = 1.3 * _positions(lwd, "lwd")[0]
    if ax is None and not (pyplot.get_fignums() and pyplot.gcf().axes):
        raise SamefitError(
            "There is no plot to add a line to. Draw one first, in the same cell, or give ax=."
        )
    ax = pyplot.gca() if ax is None else ax
    with canvas(ax) as figure:
        if line is not None:
            if (ax.get_xscale(), ax.get_yscale()) != ("linear", "linear"):
                raise SamefitError("A straight line needs linear axes. Plot the logarithms.")
            straight(ax, *line, color=col, linestyle=dashes, linewidth=width)
        for height in heights:
            ax.axhline(height, color=col, linestyle=dashes, linewidth=width)
        for side in sides:
            ax.axvline(side, color=col, linestyle=dashes, linewidth=width)
    return figure


def _positions(given: object, name: str) -> np.ndarray:
    if given is None:
        return np.empty(0)
    is_single = isinstance(given, str) or not hasattr(given, "__len__")
    column = column_of([given] if is_single else given, name)[1]
    if column.coded or not column.length or not np.isfinite(column.data).all():
        raise SamefitError(f"{name} must be one or more numbers or dates, not {given!r}.")
    return places(column)


def _intercept_and_slope(a: object, b: float | None) -> tuple[float, float]:
    if isinstance(adopted(a), Fit):
        return _line_of(require(a, Model))
    pair = np.r_[_positions(a, "a"), _positions(b, "b")]
    if len(pair) != 2:
        raise SamefitError("A line needs one intercept a and one slope b, as in abline(0, 1).")
    return pair[0], pair[1]


def _line_of(m: Model) -> tuple[float, float]:
    coefficients = m.coefficients.fillna(0).tolist()
    intercept = coefficients.pop(0) if m.terms.intercept else 0.0
    if len(coefficients) > 1:
        warn(
            f"The model has {len(m.names)} coefficients, and the line shows only the first slope. "
            "plot_fit draws the whole fit."
        )
    slope = coefficients[0] if coefficients else 0.0
    # A fit counts times in seconds, and matplotlib in days.
    is_time = any(
        m.design.variables[label].kind == "time" for term in m.terms.terms[:1] for label in term
    )
    return intercept, slope * _SECONDS_A_DAY if is_time else slope
