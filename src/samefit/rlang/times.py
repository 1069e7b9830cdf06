"""Dates, times and the spans between them, with R's units."""

import datetime
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..data.vector import SECONDS_PER_DAY, ColumnUnit, Vector, doubles
from ..errors import SamefitError
from .learning import Learner


def parse_times(
    text: Vector, kind: str, zone: datetime.tzinfo | str | None = None, layout: str = "ISO8601"
) -> Vector:
    stamps = list(text.labels)
    if kind == "date" and layout == "ISO8601":  # the day as it is written, whatever the zone
        stamps = [re.sub(r"(?<=\d)[ T]\d\d?:.*", "", stamp) for stamp in stamps]
    times = pd.to_datetime(stamps, format=layout, errors="coerce")
    if times.hasnans:
        raise SamefitError(
            f"{text.labels[times.isna().argmax()]!r} is not a date such as '2024-01-31'."
        )
    if times.tz is None:
        times = times.tz_localize(zone or "UTC")
    seconds = (times - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()
    values = seconds // SECONDS_PER_DAY if kind == "date" else seconds
    return Vector(kind, text.lookup(values, np.nan), zone=zone)


def dated_like(x: Vector, other: Vector) -> Vector:
    """Text or a date that meets a date or a time becomes one."""
    if x.kind == "date" and other.kind == "time":
        x = x.as_text()
    if x.kind != "text" or not other.is_dated:
        return x
    return parse_times(x, other.kind, other.zone)


def span(learner: Learner, kind: str, differences: np.ndarray) -> Vector:
    """Of dates, in days; of times, in the largest unit that fits the smallest difference."""
    if kind == "date":
        return Vector("double", differences, unit=SECONDS_PER_DAY)
    smallest = learner.extent(np.abs(differences))[0]
    unit = max((unit for unit in (60, 3600, SECONDS_PER_DAY) if unit <= smallest), default=1)
    return Vector("double", differences / unit, unit=unit)


def shift_for(x: Vector, moved: Vector) -> Vector:
    """A span that is added to a time counts in seconds, and one added to a date in whole days."""
    if not x.unit or not moved.is_dated:
        return x
    if moved.kind == "date":
        _refuse_column(x)
    seconds = x.data * x.unit
    return doubles(seconds if moved.kind == "time" else np.rint(seconds / SECONDS_PER_DAY))


def in_one_unit(vectors: Sequence[Vector], unit: int = 1) -> Sequence[Vector]:
    """Spans whose units differ are all put in `unit`."""
    if {"date", "time"} <= {x.kind for x in vectors}:
        raise SamefitError("A date and a time cannot be combined. Convert the time with as.Date().")
    if len({x.unit for x in vectors if x.unit}) < 2:
        return vectors
    for x in vectors:
        _refuse_column(x)
    return [x._replace(data=x.data * x.unit / unit, unit=unit) if x.unit else x for x in vectors]


def _refuse_column(x: Vector) -> None:
    if isinstance(x.unit, ColumnUnit):
        raise SamefitError(
            "A column of time differences is in seconds, and the other value is not. "
            "Give it the same unit as a plain number, as in as.numeric(wait) / 86400 for days."
        )
