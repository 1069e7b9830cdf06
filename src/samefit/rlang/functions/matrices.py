"""Making matrices, and summing across their columns."""

import numpy as np

from ...data.vector import Unnamed, Vector, doubles, kind_of_cells, matrix
from ...errors import SamefitError
from ..arguments import Function, common_length, count
from ..learning import Learner, long_sum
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
    cells = kind_of_cells(values)
    if not any(names) or (cells == "logical" and len(columns) == 1):
        return matrix(np.array(columns), cells=cells)
    return Vector("matrix", np.array(columns), tuple(names), cells=cells)


def _as_matrix(learner: Learner, x: Vector) -> Vector:
    if x.coded:
        return x.as_text()
    return doubles(x.data) if x.is_dated else x


def _matrix(
    learner: Learner,
    data: Vector,
    nrow: Vector | None = None,
    ncol: Vector | None = None,
    byrow: bool = False,
) -> Vector:
    learner.works_across(data, may_grow=not byrow)  # matrix(c(x, z), ncol = 2) is cbind(x, z)
    values = data.numbers().ravel()
    size = len(values)
    implied_width = 1 if nrow is None else size // count(nrow, 1, "nrow", size)
    width = count(ncol, implied_width, "ncol", size)
    if count(nrow, size // width, "nrow", size) * width != size:
        raise SamefitError(f"{size} values do not fill a matrix of that shape.")
    if width > MAX_WIDTH:
        raise SamefitError(f"matrix() makes at most {MAX_WIDTH:,} columns.")
    columns = values.reshape(-1, width).T if byrow else values.reshape(width, -1)
    return matrix(columns, cells=kind_of_cells([data]))


def _row_sums(learner: Learner, x: Vector, na_rm: bool = False) -> Vector:
    sums = long_sum(np.atleast_2d(x.numbers()).T)
    return doubles(sums if na_rm else np.where(x.missing(), np.nan, sums))


def _row_means(learner: Learner, x: Vector, na_rm: bool = False) -> Vector:
    rows = np.atleast_2d(x.numbers()).T
    means = long_sum(rows) / np.sum(~np.isnan(rows), axis=-1)
    return doubles(means if na_rm else np.where(x.missing(), np.nan, means))


FUNCTIONS: dict[str, Function] = {
    "as.matrix": _as_matrix,
    "matrix": _matrix,
    "rowSums": _row_sums,
    "rowMeans": _row_means,
}
