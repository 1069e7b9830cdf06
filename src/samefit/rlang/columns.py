"""A column of new rows, or of a partition, as the kind of vector that it is in the fit."""

import numpy as np

from ..data.collation import collated
from ..data.vector import SECONDS_PER_DAY, Vector, logical
from ..errors import SamefitError
from .functions.factors import conform
from .learning import Learner
from .times import parse_times


def as_in_fit(learner: Learner, column: Vector) -> Vector:
    """The learner's label is the column's name."""
    if learner.mode == "fit":
        kind = learner.memory[learner.label, "kind"] = column.kind
    else:
        kind = learner.learn("kind", lambda: _known_kind(column), _merged_kinds) or column.kind
        column = _converted(learner.label, column, kind)
    if kind not in ("factor", "ordered"):
        return column
    levels = learner.learn("categories", lambda: column.labels, _merged_levels)
    return conform(learner.label, column, levels)._replace(kind=kind)


def _known_kind(column: Vector) -> str:
    return "" if column.missing().all() else column.kind


def _merged_kinds(a: str, b: str) -> str:
    return "double" if {a, b} == {"integer", "double"} else a or b


def _merged_levels(a: tuple[str, ...], b: tuple[str, ...]) -> tuple[str, ...]:
    """Partitions that agree on the categories keep their order; else it is as for plain values."""
    if a == b or not (a and b):
        return a or b
    for whole, part in ((a, b), (b, a)):
        if tuple(label for label in whole if label in set(part)) == part:
            return whole
    try:
        return tuple(sorted({*a, *b}, key=float))
    except ValueError:
        return collated({*a, *b})


def _converted(name: str, column: Vector, kind: str) -> Vector:
    if column.kind == kind or {column.kind, kind} <= {"integer", "double"}:
        return column
    if kind in ("text", "factor", "ordered"):
        return column.as_text()
    if column.missing().all():
        return Vector(kind, np.full(column.length, np.nan))
    if column.kind == "text" and kind in ("date", "time"):
        return parse_times(column, kind)
    if kind == "logical" and column.labels == ("F",):  # as `read` leaves a column that is all F
        return logical(np.zeros(column.length, dtype=bool), column.missing())
    if (column.kind, kind) == ("date", "time"):
        return Vector(kind, column.data * SECONDS_PER_DAY)
    if (column.kind, kind) == ("time", "date"):
        return Vector(kind, column.data / SECONDS_PER_DAY)
    words = {"double": "numbers", "integer": "numbers", "logical": "True and False"}
    raise SamefitError(
        f"Column {name!r} held {words.get(kind, kind + 's')} before, but in these rows it is "
        f"of type {column.kind}. Convert it."
    )
