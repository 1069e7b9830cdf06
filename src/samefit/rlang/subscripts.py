"""R's `$`, `[` and `[[`, which count from 1."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ..data.vector import Unnamed, Vector, matrix
from ..errors import SamefitError, suggestion
from .arguments import strings
from .objects import MODEL_FIELDS, DataFrame, Labelled, Object, as_object, labelled

Subscript = Vector | None  # None where it is left empty, as the first in d[, 2]


def field(target: Object, name: str) -> Object:
    """`target$name`. As in R, the start of a name will do if only one name has it."""
    if isinstance(target, Labelled):
        raise SamefitError('$ needs a table or a model. For a column of a matrix, write X[, "a"].')
    if isinstance(target, DataFrame):
        place = _place_of(name, target.names, "column")
        return Labelled(target.column(place), target.index)
    if isinstance(target, Mapping):
        place = _place_of(name, list(map(str, target)), "entry")
        return as_object(list(target.values())[place], name)
    known = MODEL_FIELDS[_place_of(name.replace("_", "."), MODEL_FIELDS, "field")]
    value = getattr(target, known.replace(".", "_"))
    if known in ("residuals", "fitted.values") and isinstance(value, pd.Series | pd.DataFrame):
        value = value.dropna()  # under na.exclude, R pads residuals(m) but not m$residuals
    return labelled(value, name)


def _place_of(name: str, names: Sequence[str], what: str) -> int:
    places = [place for place, known in enumerate(names) if known == name]
    if len(places) > 1:
        raise SamefitError(f"More than one {what} is named {name!r}. Rename or drop one.")
    places = places or [place for place, known in enumerate(names) if known.startswith(name)]
    if len(places) != 1:
        raise SamefitError(f"There is no {what} {name!r}. {suggestion(name, names)}")
    return places[0]


def element(target: Object, subscripts: Sequence[Subscript]) -> Object:
    """`target[[subscript]]`."""
    chosen = subscripts[0] if len(subscripts) == 1 else None
    if chosen is None or chosen.length != 1:
        raise SamefitError("[[ takes one name or one number.")
    if isinstance(target, Labelled):
        return part(target, subscripts, drop=True)
    if isinstance(target, DataFrame):
        return part(target, [None, chosen], drop=True)
    if isinstance(target, Mapping):
        places = _columns(chosen, list(map(str, target)))
        return field(target, str(list(target)[places[0]]))
    return field(target, str(strings(chosen)[0]))


def part(target: Object, subscripts: Sequence[Subscript], drop: bool) -> Object:
    """`target[i]` or `target[i, j]`."""
    if not isinstance(target, DataFrame | Labelled):
        raise SamefitError("[ needs a vector, a matrix or a table. Use $ here.")
    if not 1 <= len(subscripts) <= 2:
        raise SamefitError("[ takes one subscript, or two: the rows and the columns.")
    if isinstance(target, DataFrame):
        return _part_of_table(target, subscripts, drop)
    vector, index = target.vector, target.index
    if len(subscripts) == 1 and subscripts[0] is not None and vector.data.ndim == 2:
        vector = vector.flattened()
        index = None
    if len(subscripts) == 2 and subscripts[1] is not None:
        vector = _columns_of_matrix(vector, subscripts[1])
    if subscripts[0] is not None:
        rows = positions(subscripts[0], vector.length, index)
        vector = vector.take_or_na(rows)
        index = index[rows] if index is not None and len(index) else None
    if drop and vector.data.ndim == 2 and vector.length == 1 and subscripts[0] is not None:
        return Labelled(vector.flattened(), pd.Index(vector.labels))
    return Labelled(vector, index)


def _part_of_table(frame: DataFrame, subscripts: Sequence[Subscript], drop: bool) -> Object:
    if subscripts[-1] is not None:
        frame = frame._replace(columns=frame.columns[_columns(subscripts[-1], frame.names)])
    if len(subscripts) == 1:
        return frame
    if subscripts[0] is not None:
        rows = positions(subscripts[0], len(frame.index), frame.index)
        if not frame.table.length:
            raise SamefitError("This table has no rows.")
        if frame.rows is not None:
            rows = np.append(frame.rows, -1)[rows]
        frame = frame._replace(rows=rows)
    return Labelled(frame.column(0), frame.index) if drop and len(frame.columns) == 1 else frame


def _columns_of_matrix(x: Vector, subscript: Vector) -> Vector:
    if x.data.ndim == 1:  # which is also how a matrix of one column is held
        _columns(subscript, ["1"])
        return x
    places = _columns(subscript, x.labels)
    names = None if isinstance(x.labels, Unnamed) else [x.labels[place] for place in places]
    return matrix(x.data[places], names, x.cells)


def _columns(subscript: Vector, names: Sequence[str]) -> np.ndarray:
    places = positions(subscript, len(names), names)
    if not 0 < len(places) <= len(names) or (places < 0).any():
        raise SamefitError(f"Choose among the columns 1 to {len(names)}.")
    return places


def positions(subscript: Vector, length: int, names: Iterable[object] | None) -> np.ndarray:
    """The positions from 0 that a subscript chooses, with -1 where R gives NA."""
    subscript = subscript.single_column()
    if subscript.kind == "text":
        return _named_positions(subscript, [] if names is None else list(map(str, names)))
    if subscript.kind == "logical":
        if subscript.length not in (1, length):
            raise SamefitError(f"This condition has {subscript.length} values, not {length}.")
        truth = np.broadcast_to(subscript.data, length)
        chosen = np.flatnonzero(truth)
        return chosen if truth.dtype == bool else np.where(np.isnan(truth[chosen]), -1, chosen)
    if subscript.coded:  # a factor counts by its codes
        subscript = subscript.level_numbers()
    numbers = np.trunc(subscript.numbers())
    if len(numbers) and not numbers.any():
        raise SamefitError("A formula counts from 1, as R does, so 0 chooses nothing.")
    numbers = numbers[numbers != 0]
    if not (numbers < 0).any():
        return np.where(numbers <= length, numbers - 1, -1).astype(np.intp)
    if not (numbers < 0).all():
        raise SamefitError(
            "Negative subscripts cannot be mixed with others. Write -(1:3), not -1:3."
        )
    return np.delete(np.arange(length), (-numbers[numbers >= -length] - 1).astype(np.intp))


def _named_positions(subscript: Vector, names: list[str]) -> np.ndarray:
    first = {name: position for position, name in reversed(list(enumerate(names)))}
    for name in subscript.used_labels():
        if name not in first:
            raise SamefitError(f"Nothing here is named {name!r}. {suggestion(name, names)}")
    return subscript.lookup([first.get(name, -1) for name in subscript.labels], -1)
