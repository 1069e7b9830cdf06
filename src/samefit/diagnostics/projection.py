"""Further columns regressed on a model's own, with the decomposition that it already has."""

from collections.abc import Callable, Iterator

import numpy as np

from ..linalg.triangle import fold
from ..models.call_in_r import data_of
from ..models.in_r import with_weight
from ..models.protocols import Orthonormal, TriangleModel
from ..recipes.script import Code, Script


def root_weights(m: TriangleModel) -> np.ndarray:
    """For each row that has weight, the root of its weight in the least-squares problem."""
    frame = m.working(m.frame).with_weight
    return np.sqrt(frame.weights_at_rows())


def unexplained(
    m: TriangleModel, columns: Callable[[slice], np.ndarray]
) -> Iterator[tuple[Orthonormal, np.ndarray]]:
    """Each block of rows, with what the model leaves there of some columns.

    `columns` gives their weighted values in a span of the rows that have weight, a row for each.
    """
    effects = sum(columns(block.span) @ block.q.T for block in m.orthonormal_blocks())
    for block in m.orthonormal_blocks():
        yield block, columns(block.span) - effects @ block.q


def unexplained_lengths(
    m: TriangleModel, columns: Callable[[slice], np.ndarray], count: int
) -> np.ndarray:
    """The lengths of what the model leaves of `count` columns, which are made only once."""
    r = np.zeros((m.rank + 1, m.rank + count), order="F")
    for block in m.orthonormal_blocks():
        r = fold(r, np.vstack([block.q, columns(block.span)]).T)
    return r[-1, m.rank :]


def counted_rows_in_r(m: TriangleModel, script: Script) -> Code:
    """R code for `m` as car and MASS need it: with no rows of zero weight and no padding.

    They refit the model where its data has no name, so its call holds the data itself.
    """
    model = script.name(m) if m.frame.with_weight is m.frame else with_weight(m, script)
    data = data_of(m, script)
    return Code(f"do.call(update, list({model}, . ~ ., data = {data}, na.action = na.omit))")
