"""Making matrices, and summing across their columns."""

import numpy as np

from ...data.vector import Unnamed, Vector, doubles, matrix
from ...errors import SamefitError
from ..arguments import Function, common_length, count
from ..learning import Learner
from ..tree import Call, Name

MAX_WIDTH = 1_000


def bind(node: Call, values: list[Vector]) -> Vector:
    """R's `cbind`, which names a column after its argument if that is a plain name."""
    length = common_length(*values)
    columns: list[np.ndarray] = []
    names: list[str] = []
    for name, argument, value in zip(node.names, node.arguments, values):
        data = np.atleast_2d(value.numbers())
        columns.extend(np.broadcast_to(data, (len(data), length)))
        if isinstance(value.labels, Unnamed):
            names.extend("" for _ in value.labels)
        elif value.labels:
            names.extend(value.labels)
        else:
            names.append(name or (argument.name if isinstance(argument, Name) else ""))
    if not columns:
        raise SamefitError("cbind() needs columns.")
    if not any(names):
        return matrix(np.array(columns))
    return Vector("matrix", np.array(columns), tuple(names))


def _matrix(
    learner: Learner,
    data: Vector,
    nrow: Vector | None = None,
    ncol: Vector | None = None,
    byrow: bool = False,
) -> Vector:
    learner.works_across(data)
    values = data.numbers().ravel()
    size = len(values)
    implied_width = 1 if nrow is None else size // count(nrow, 1, "nrow", size)
    width = count(ncol, implied_width, "ncol", size)
    if count(nrow, size // width, "nrow", size) * width != size:
        raise SamefitError(f"{size} values do not fill a matrix of that shape.")
    if width > MAX_WIDTH:
        raise SamefitError(f"matrix() makes at most {MAX_WIDTH:,} columns.")
    return matrix(values.reshape(-1, width).T if byrow else values.reshape(width, -1))


def _row_sums(learner: Learner, x: Vector, na_rm: bool = False) -> Vector:
    add = np.nansum if na_rm else np.sum
    return doubles(add(np.atleast_2d(x.numbers()), axis=0))


def _row_means(learner: Learner, x: Vector, na_rm: bool = False) -> Vector:
    present = ~np.isnan(np.atleast_2d(x.numbers()))
    return doubles(_row_sums(learner, x, na_rm).data / present.sum(axis=0))


FUNCTIONS: dict[str, Function] = {
    "as.matrix": lambda learner, x: x.as_text() if x.coded else x,
    "matrix": _matrix,
    "rowSums": _row_sums,
    "rowMeans": _row_means,
}
