"""A variable along an axis: numbers, dates, or a factor's levels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data.collation import collated
from ..data.columns import to_pandas
from ..data.vector import Vector

if TYPE_CHECKING:
    from matplotlib.axis import Axis

DATES = ("date", "time")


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


def places(variable: Vector) -> np.ndarray:
    """Where matplotlib puts these numbers or dates."""
    from matplotlib import dates

    return dates.date2num(to_pandas(variable)) if variable.kind in DATES else variable.numbers()


def mark_dates(axis: Axis, variable: Vector) -> None:
    """Have the axis show dates, if that is what the variable holds."""
    from matplotlib import dates

    if variable.kind in DATES:
        axis.axis_date(variable.zone)
        axis.set_major_formatter(
            dates.ConciseDateFormatter(axis.get_major_locator(), variable.zone)
        )
