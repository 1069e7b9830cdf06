"""Straight lines added to a plot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..data.vector import SECONDS_PER_DAY
from ..errors import SamefitError, choose, warn
from ..models.protocols import Fit, Model, adopted, require
from .canvas import canvas
from .marks import ACCENT, colour_of, straight
from .variables import column_of, places

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_LINE_TYPES = {"solid": "-", "dashed": "--", "dotted": ":", "dotdash": "-."}
_NUMBERED_LINE_TYPES: dict[object, str] = dict(enumerate(_LINE_TYPES, start=1))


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
    col = colour_of(col)
    named = _NUMBERED_LINE_TYPES.get(lty, lty) if isinstance(lty, int) else lty
    dashes = _LINE_TYPES[choose("lty", named, list(_LINE_TYPES))]
    line = None if a is None and b is None else _intercept_and_slope(a, b)
    heights = _positions(h, "h")
    sides = _positions(v, "v")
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
    return intercept, slope * SECONDS_PER_DAY if is_time else slope
