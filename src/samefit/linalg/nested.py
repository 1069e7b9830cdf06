"""What some columns add to a fit, from its triangle alone."""

import math

import numpy as np
from scipy.linalg import lapack

from .least_squares import Solution
from .lengths import norms
from .triangle import triangulate


def wald_norm(directions: np.ndarray, gaps: np.ndarray) -> float:
    """The length of `gaps`, whose covariance is `directions @ directions.T`."""
    if len(gaps) == 1:
        return float(abs(gaps[0]) / norms(directions[0]))
    r = triangulate(directions.T.copy(order="F"))
    return float(norms(lapack.dtrtrs(r, gaps, trans=1)[0]))


def loss_norms(solution: Solution, groups: list[np.ndarray]) -> np.ndarray:
    """For each group of a full-rank fit's columns, the root of the RSS that dropping it adds."""
    singles = np.abs(solution.coefficients) / solution.unit_errors
    return np.array(
        [
            singles[group[0]]
            if len(group) == 1
            else wald_norm(solution.cov_root[group], solution.coefficients[group])
            for group in groups
        ]
    )


def gain(solution: Solution, first: int) -> tuple[int, float]:
    """The rank, and the root of the sum of squares, that the columns from `first` on add."""
    added = solution.effects[np.searchsorted(solution.kept, first) :]
    return len(added), float(norms(added))


def gain_within(model: Solution, reordered: Solution, first: int) -> tuple[int, float]:
    """`gain` of `reordered`, which has `model`'s columns with those in question moved last.

    A rounded copy can be aliased in one order and not in another. The model's own order decides.
    """
    rank, root = gain(reordered, first)
    if reordered.rank == model.rank:
        return rank, root
    without = math.hypot(reordered.residual_norm, root)
    gap = max(without - model.residual_norm, 0)
    root = math.sqrt(gap) * math.sqrt(without + model.residual_norm)
    return max(rank + model.rank - reordered.rank, 0), root
