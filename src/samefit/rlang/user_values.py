"""The constants and functions that users pass in `env`."""

from collections.abc import Callable

import numpy as np

from ..data.columns import as_vector_or_matrix
from ..data.vector import Vector
from ..errors import SamefitError
from .learning import Learner


def from_python(value: object, name: str) -> Vector:
    if callable(value):
        raise SamefitError(f"{name} is a function: call it, as in {name}(x).")
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    is_single = isinstance(value, str) or not np.iterable(value)
    return as_vector_or_matrix([value] if is_single else value, name)


def to_python(value: Vector) -> np.ndarray:
    """A copy for a user's function, with integers as floats so that powers do not overflow."""
    array = value.lookup(value.labels, None) if value.coded else value.data.T
    if value.kind in ("double", "integer"):
        array = value.numbers()
    return array.copy()


def call_python(
    learner: Learner,
    function: Callable[..., object],
    names: tuple[str | None, ...],
    values: list[Vector],
) -> Vector:
    # Remembered, because a column of one new row looks like a constant.
    are_constant = learner._replace(mode="fit").learn(
        "constants", lambda: [value.length == 1 for value in values], None
    )

    def on(rows: slice) -> Vector:
        given = [
            to_python(value).item() if is_constant else to_python(value.take(rows))
            for value, is_constant in zip(values, are_constant)
        ]
        unnamed = [value for name, value in zip(names, given) if name is None]
        try:
            returned = function(*unnamed, **{name: v for name, v in zip(names, given) if name})
        except Exception as error:
            raise SamefitError(f"Your function raised {error!r}.") from error
        return from_python(returned, learner.label)

    def is_row_wise() -> bool:
        """Whether half of the rows give the same values alone as among the others."""
        half = slice(result.length // 2, None)
        try:
            among, alone = to_python(result.take(half)), to_python(on(half))
            return np.array_equal(among, alone) or np.allclose(
                among, alone, rtol=1e-12, atol=0, equal_nan=True
            )
        except (ValueError, TypeError):
            return False

    result = on(slice(None))
    learner.require_row_wise(is_row_wise)
    return result
