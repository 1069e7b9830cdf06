"""A variable along an axis: numbers, dates, or a factor's levels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data.collation import collated
from ..data.columns import as_vector, to_pandas
from ..data.vector import Vector
from ..errors import SamefitError
from .marks import boxes, label_rows, name_levels, points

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


def in_order(variable: Vector) -> Vector:
    """Text with its labels in the order of R's `factor`; anything else as it is."""
    return variable.recoded(collated(variable.labels)) if variable.kind == "text" else variable


def as_levels(variable: Vector) -> Vector:
    """A factor of the values that occur, in order."""
    if variable.coded:
        variable = in_order(variable)
        return variable.recoded(tuple(variable.used_labels()))
    codes, distinct = pd.factorize(variable.data, sort=True)
    return Vector("factor", codes, tuple(variable.labels_of(distinct)))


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
    """Where matplotlib puts these numbers or dates."""
    from matplotlib import dates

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


def against(
    ax: Axes,
    x: Vector,
    y: np.ndarray,
    index: pd.Index | None = None,
    labelled: np.ndarray | None = None,
) -> None:
    """A scatter, or a box for each level of a factor. The `labelled` rows are named from `index`."""
    if x.coded:
        x = levels_to_draw(x)
        across = x.data + 1.0
        boxes(ax, x.data, y)
        name_levels(ax, np.arange(1, len(x.labels) + 1), x.labels)
        ax.set_xlim(0.4, len(x.labels) + 0.6)
    else:
        across = places(x)
        points(ax, across, y)
        mark_dates(ax.xaxis, x)
    if index is not None and labelled is not None:
        label_rows(ax, across, y, index, labelled)
