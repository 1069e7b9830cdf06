"""R's functions that look at all the rows, such as `mean` and `rank`."""

from collections.abc import Callable, Container

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...data.vector import Vector, doubles
from ...errors import SamefitError
from ..arguments import Function
from ..learning import Learner, long_sum

_DATED = ("date", "time", "span")
_DATED_OR_WHOLE = (*_DATED, "integer")


def _summary(
    statistic: Callable[[Learner, np.ndarray], ArrayLike], keeps: Container[str] = _DATED
) -> Function:
    """`keeps` lists the kinds of vector whose statistic is of the same kind."""

    def apply(learner: Learner, x: Vector, *, na_rm: bool = False) -> Vector:
        value = doubles(statistic(learner, x.numbers().ravel()))
        if not na_rm and learner.has_missing(x):
            raise SamefitError(
                f"{learner.label} is NA, since values are missing. Add na.rm = TRUE."
            )
        kind = "span" if x.unit else x.kind
        return x.with_numbers(value.data) if kind in keeps else value

    return apply


def _var(learner: Learner, x: Vector, *, na_rm: bool = False) -> Vector:
    """R's is a matrix of covariances if `x` has several columns."""
    return doubles(FUNCTIONS["sd"](learner, x.single_column(), na_rm=na_rm).data ** 2)


def _quantile(
    learner: Learner, x: Vector, probs: Vector | None = None, na_rm: bool = False
) -> Vector:
    shares = np.linspace(0, 1, 5) if probs is None else probs.single_column().numbers()
    if not ((shares >= 0) & (shares <= 1 + 1e-14)).all():
        raise SamefitError("probs must be between 0 and 1.")
    at_shares = _summary(lambda _, values: learner.quantiles(values, np.minimum(shares, 1)))
    return at_shares(learner, x, na_rm=na_rm)


def _across_rows(function: Callable[[Vector], Vector]) -> Function:
    def apply(learner: Learner, x: Vector) -> Vector:
        learner.require_row_wise(lambda: False)
        return function(x.single_column())

    return apply


def _ranks(x: Vector) -> Vector:
    if x.missing().any():
        raise SamefitError("Missing values have no rank. Drop those rows from the data first.")
    return doubles(pd.Series(x.numbers()).rank())


def _running_sums(x: Vector) -> Vector:
    kind = "integer" if x.kind in ("integer", "logical") else "double"
    return Vector(kind, np.cumsum(x.numbers(), dtype=np.longdouble).astype(float))


FUNCTIONS: dict[str, Function] = {
    "mean": _summary(Learner.mean),
    "sd": _summary(lambda learner, x: learner.spread(x, learner.mean(x)), keeps=()),
    "var": _var,
    "sum": _summary(
        lambda learner, x: learner.total("sum", lambda: [long_sum(x)]), _DATED_OR_WHOLE
    ),
    "min": _summary(lambda learner, x: learner.extent(x)[0], _DATED_OR_WHOLE),
    "max": _summary(lambda learner, x: learner.extent(x)[1], _DATED_OR_WHOLE),
    "range": _summary(Learner.extent, _DATED_OR_WHOLE),
    "median": _summary(lambda learner, x: learner.quantiles(x, np.array([0.5]))),
    "quantile": _quantile,
    "length": lambda learner, x: Vector(
        "integer", learner.total("length", lambda: [[x.data.size]])
    ),
    "rank": _across_rows(_ranks),
    "cumsum": _across_rows(_running_sums),
    "seq_along": _across_rows(lambda x: Vector("integer", np.arange(x.length) + 1)),
}
