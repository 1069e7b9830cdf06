"""Functions that take a statistic within each level of a factor."""

import numpy as np
import pandas as pd

from ...data.vector import Vector
from ...errors import SamefitError, choose
from ..arguments import Function, common_length
from ..learning import Learner
from .factors import as_factor

# R's name for each, and pandas'.
STATISTICS = {name: name for name in ["mean", "median", "sum", "min", "max", "var"]}
STATISTICS |= {"sd": "std", "length": "size"}


def _by_level(values: np.ndarray, group: Vector, function: str, na_rm: bool) -> np.ndarray:
    """The statistic for each level; NaN where a level has no rows."""
    name = choose("FUN", function, list(STATISTICS))
    if len(values) != group.length:
        raise SamefitError(f"There are {len(values)} values for {group.length} rows of the factor.")
    by_level = pd.Series(values).groupby(group.data)
    found = by_level.agg(STATISTICS[name])
    if name in ("sum", "mean"):
        # Again in long doubles, as in R, so that x - ave(x, g) is 0 where x is constant in a level.
        present = np.where(np.isnan(values), 0, values).astype(np.longdouble)
        starts = by_level.size().cumsum() - by_level.size()
        sums = np.add.reduceat(present[np.argsort(group.data, stable=True)], starts.to_numpy())
        found[:] = (sums if name == "sum" else sums / by_level.count().to_numpy()).astype(float)
    if not na_rm and name != "length":
        found = found.mask(pd.Series(np.isnan(values)).groupby(group.data).any())
    return found.reindex(range(len(group.labels))).to_numpy(float)


def _reorder(
    learner: Learner,
    x: Vector,
    X: Vector,
    FUN: str = "mean",
    *,
    na_rm: bool = False,
    decreasing: bool = False,
) -> Vector:
    group = as_factor(learner, x)

    def order() -> np.ndarray:
        scores = _by_level(X.single_column().numbers(), group, FUN, na_rm)
        return np.argsort(-scores if decreasing else scores, stable=True)

    places = learner.learn("order of levels", order, None)
    return group.recoded(tuple(group.labels[place] for place in places))


def _ave(learner: Learner, x: Vector, g: Vector, *, FUN: str = "mean") -> Vector:
    common_length(x, g)
    learner.require_row_wise(lambda: False)
    group = as_factor(learner, g)
    values = x.single_column().numbers()
    averages = group.lookup(_by_level(values, group, FUN, na_rm=False), np.nan)
    stays_whole = x.kind == "integer" and FUN in ("sum", "min", "max", "length")
    kind = x.kind if x.is_dated or stays_whole else "double"
    return Vector(kind, np.where(group.missing(), values, averages), zone=x.zone, unit=x.unit)


FUNCTIONS: dict[str, Function] = {"reorder": _reorder, "ave": _ave}
