"""R's functions that look at all the rows, such as `mean` and `rank`."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...data.vector import Vector, doubles
from ...errors import SamefitError
from ..arguments import Function
from ..learning import Learner


def _summary(
    statistic: Callable[[Learner, np.ndarray], ArrayLike], keeps_kind: bool = True
) -> Function:
    def apply(learner: Learner, x: Vector, *, na_rm: bool = False) -> Vector:
        value = doubles(statistic(learner, x.numbers().ravel()))
        if not na_rm and learner.has_missing(x):
            raise SamefitError(
                f"{learner.label} is NA, since values are missing. Add na.rm = TRUE."
            )
        dated = keeps_kind and (x.unit or x.kind in ("date", "time"))
        return x._replace(data=value.data) if dated else value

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


def _across_rows(function: Callable[[Vector], ArrayLike]) -> Function:
    def apply(learner: Learner, x: Vector) -> Vector:
        learner.require_row_wise(lambda: False)
        return doubles(function(x.single_column()))

    return apply


def _ranks(x: Vector) -> np.ndarray:
    if x.missing().any():
        raise SamefitError("Missing values have no rank. Drop those rows from the data first.")
    return np.asarray(pd.Series(x.numbers()).rank())


FUNCTIONS: dict[str, Function] = {
    "mean": _summary(Learner.mean),
    "sd": _summary(lambda learner, x: learner.spread(x, learner.mean(x)), keeps_kind=False),
    "var": _var,
    "sum": _summary(lambda learner, x: learner.total("sum", lambda: x[~np.isnan(x)])),
    "min": _summary(lambda learner, x: learner.extent(x)[0]),
    "max": _summary(lambda learner, x: learner.extent(x)[1]),
    "range": _summary(Learner.extent),
    "median": _summary(lambda learner, x: learner.quantiles(x, np.array([0.5]))),
    "quantile": _quantile,
    "length": lambda learner, x: doubles(learner.total("length", lambda: [x.data.size])),
    "rank": _across_rows(_ranks),
    "cumsum": _across_rows(lambda x: np.cumsum(x.numbers())),
    "seq_along": _across_rows(lambda x: np.arange(x.length) + 1),
}
