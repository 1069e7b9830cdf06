"""The constants and functions that users pass in `env`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..data.columns import as_vector
from ..data.vector import Vector
from ..errors import SamefitError
from .functions import bases
from .learning import Learner


def from_python(value: Any, name: str) -> Vector:
    if isinstance(value, pd.DataFrame):
        return bases.matrix(value.to_numpy(float).T, list(map(str, value.columns)))
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return bases.matrix(value.astype(float).T)
    if callable(value):
        raise SamefitError(f"{name} is a function: call it, as in {name}(x).")
    single = isinstance(value, str) or not np.iterable(value)
    return as_vector(
        [value.item() if isinstance(value, np.ndarray) else value] if single else value, name
    )


def to_python(value: Vector) -> Any:
    """A copy for a user's function, with integers as floats so that powers do not overflow."""
    array = value.lookup(value.labels, None) if value.coded else value.data.T
    if value.kind in ("double", "integer"):
        array = value.numbers()
    return array.copy()


def call_python(
    learner: Learner,
    function: Callable[..., Any],
    names: tuple[str | None, ...],
    values: list[Vector],
) -> Vector:
    def on(rows: slice) -> Vector:
        given = [
            to_python(v).item() if c else to_python(v.take(rows)) for v, c in zip(values, constant)
        ]
        unnamed = [value for name, value in zip(names, given) if name is None]
        try:
            returned = function(*unnamed, **{name: v for name, v in zip(names, given) if name})
        except Exception as error:
            raise SamefitError(f"Your function raised {error!r}.") from error
        return from_python(returned, learner.label)

    def row_wise() -> bool:
        half = slice(result.length // 2, None)
        try:
            whole, part = to_python(result.take(half)), to_python(on(half))
            return bool(np.array_equal(whole, part) or np.allclose(whole, part, 1e-12, 0, True))
        except (ValueError, TypeError):
            return False

    # Remembered, because a column of one new row looks like a constant.
    constant = learner.memory.setdefault(
        (learner.label, "constants"), [v.length == 1 for v in values]
    )
    result = on(slice(None))
    learner.require_row_wise(row_wise)
    return result
