"""A variable along an axis: numbers, dates, or a factor's levels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data.columns import as_vector, to_pandas
from ..data.vector import Vector
from ..errors import SamefitError
from ..rlang.functions.factors import factor_of_used
from ..rlang.learning import Learner
from .marks import boxes, name_levels, points

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

DATES = ("date", "time")
MOST_LEVELS = 2_000
_CURVE_POINTS = 200


def column_of(values: object, argument: str) -> tuple[str, Vector, pd.Index]:
    """A column's name, its values and its rows' labels."""
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise SamefitError(f"{argument} must be a column of values, not {type(values).__name__}.")
    name = str(getattr(values, "name", None) or argument)
    column = as_vector(values, name)
    index = values.index if isinstance(values, pd.Series) else pd.RangeIndex(column.length)
    return name, column, index


def as_levels(variable: Vector) -> Vector:
    """A factor of the values that occur, with the levels that a fit would give it."""
    return factor_of_used(Learner({}, "the column", "fit"), variable)


def levels_to_draw(variable: Vector) -> Vector:
    """`as_levels`, for a plot that has a box or a bar for each."""
    if (count := int(variable.used().sum())) > MOST_LEVELS:
        raise SamefitError(
            f"The factor has {count:,} levels, and a plot has room for {MOST_LEVELS:,}. "
            "Leave it out if it is an ID, or convert it if it should be numbers."
        )
    return as_levels(variable)


def span_of(variable: Vector) -> Vector:
    """Even steps from the least of these numbers or dates to the greatest."""
    values = variable.numbers()
    steps = np.linspace(np.nanmin(values), np.nanmax(values), _CURVE_POINTS)
    return variable._replace(data=steps) if variable.kind in DATES else Vector("double", steps)


def places(variable: Vector) -> np.ndarray:
    """Where matplotlib puts these numbers or dates. Levels are at 1, 2, 3 and so on."""
    from matplotlib import dates

    if variable.coded:
        return variable.level_numbers().data
    return dates.date2num(to_pandas(variable)) if variable.kind in DATES else variable.numbers()


def mark_dates(axis: Axis, variable: Vector) -> None:
    """Have the axis show dates, if that is what the variable holds."""
    from matplotlib import dates

    if variable.kind in DATES:
        axis.axis_date(variable.zone)
        axis.set_major_locator(dates.AutoDateLocator(variable.zone, minticks=3, maxticks=7))
        axis.set_major_formatter(
            dates.ConciseDateFormatter(axis.get_major_locator(), variable.zone)
        )


def is_crowded(x: Vector) -> bool:
    """Whether a factor's levels may need more room than a line of text under a panel."""
    return x.coded and len(x.labels) * (max(map(len, x.labels), default=0) + 1) > 30


def against(ax: Axes, x: Vector, y: np.ndarray) -> np.ndarray:
    """A scatter, or a box for each level of a factor. Returns each row's place along the axis."""
    x = levels_to_draw(x) if x.coded else x
    across = places(x)
    if x.coded:
        boxes(ax, x.data, y)
        name_levels(ax, np.arange(1, len(x.labels) + 1), x.labels)
        ax.set_xlim(0.4, len(x.labels) + 0.6)
    else:
        points(ax, across, y)
        mark_dates(ax.xaxis, x)
    return across
