"""One factor of many levels, in time and memory that grow only as the rows and the levels do.

The slopes are those of the regression within levels, and each level's coefficient follows from its
means (Frisch, Waugh and Lovell). The square triangle is made only for a call that needs it.
"""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import lapack

from .aliasing import AliasingRule
from .groups import Groups, merge_groups, triangle_of_groups
from .least_squares import Solution, solve
from .lengths import NOISE, norms
from .triangle import Triangle, triangulate


def identity(size: int) -> np.ndarray:
    """A read-only identity matrix that takes the memory of two of its rows."""
    # Each row is a window on one array, which has a single 1 in its middle.
    impulse = np.zeros(2 * size - 1)
    impulse[size - 1] = 1
    return np.lib.stride_tricks.sliding_window_view(impulse, size)[::-1]


class LargeFactorTriangle(Triangle):
    """The columns `dummies` mark a factor's levels: all of them, or all but the first.

    `check_size` raises an error if the square triangle would be too large.
    """

    def __init__(self, groups: Groups, dummies: slice, check_size: Callable[[], None]) -> None:
        self.groups = groups
        self.dummies = dummies
        self.check_size = check_size
        self.first_level = len(groups.weights) - (dummies.stop - dummies.start)
        self.varying = np.ones(1 + dummies.stop - dummies.start + len(groups.centre), bool)
        self.varying[0] = self.varying[dummies] = False
        shares = groups.weights / (self.total_weight or 1)
        centre = np.zeros(len(self.varying))
        centre[dummies] = shares[self.first_level :]
        centre[self.varying] = groups.centre + groups.means @ shares
        vars(self).update(centre=centre, nobs=groups.nobs)  # The parent's fields are frozen.

    @cached_property
    def r(self) -> np.ndarray:  # type: ignore[override]
        self.check_size()
        dummies = identity(len(self.groups.weights))[self.first_level :]
        return triangle_of_groups(self.groups, dummies, self.varying).about(self.centre)

    @property
    def total_weight(self) -> float:
        return float(self.groups.weights.sum())

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.groups.within).all() and np.isfinite(self.centre).all())

    @property
    def spreads(self) -> np.ndarray:
        weights, means = self.groups.weights, self.groups.means
        between = (means - np.average(means, axis=1, weights=weights)[:, None]) * np.sqrt(weights)
        spreads = np.zeros(len(self.varying))
        spreads[self.dummies] = np.sqrt(
            weights[self.first_level :] * (1 - self.centre[self.dummies])
        )
        spreads[self.varying] = np.hypot(norms(self.groups.within), norms(between, axis=1))
        return spreads

    def merged(self, others: Iterable[Triangle], height: int | None) -> Triangle:
        # Whether a factor is large depends on the design alone, so the others are of this class.
        parts = (other.groups for other in others)  # type: ignore[attr-defined]
        groups = reduce(merge_groups, parts, self.groups)
        return LargeFactorTriangle(groups, self.dummies, self.check_size)


class LargeFactorSolution(Solution):
    """A fit of full rank. Its square matrices come from the ordinary solve, when they are read."""

    def __init__(self, triangle: LargeFactorTriangle, **known: object) -> None:
        vars(self).update(
            known, triangle=triangle, kept_despite_offset=False, dropped_for_offset=()
        )

    @cached_property
    def _square(self) -> Solution:
        return solve(vars(self)["triangle"], self.intercept, AliasingRule(0))

    projections = property(lambda self: self._square.projections)  # type: ignore[assignment]
    r = property(lambda self: self._square.r)  # type: ignore[assignment]
    inverse = property(lambda self: self._square.inverse)  # type: ignore[assignment]
    remainders = property(lambda self: self._square.remainders)  # type: ignore[assignment]


@np.errstate(all="ignore")  # A singular fit shows in the errors, and is declined.
def solve_within_levels(triangle: Triangle, intercept: bool, tol: float) -> Solution | None:
    """The solution, or None unless there is a large factor and plainly no column is aliased."""
    if not isinstance(triangle, LargeFactorTriangle) or triangle.first_level != intercept:
        return None
    groups, varying, dummies = triangle.groups, triangle.varying, triangle.dummies
    block_columns = np.arange(0 if intercept else 1, len(varying) - 1)
    within = triangulate(groups.within.copy())
    if triangle.nobs <= len(block_columns) or not within.diagonal().all():
        return None
    # The inverse of [R, effects; 0, 1] holds that of R, and the slopes with their signs changed.
    residual_norm = abs(float(within[-1, -1]))
    inverse = lapack.dtrtri(np.vstack([within[:-1], np.eye(len(within))[-1]]))[0]
    root_weights = np.sqrt(groups.weights)

    # Each column's coefficient is a combination of the slopes and of means of the response.
    level_means = groups.means + groups.centre[:, None]
    combinations = np.zeros((len(varying), len(within)))
    mean_errors = np.zeros(len(varying))  # For a sigma of one.
    if intercept:
        combinations[0] = level_means[:, 0]
        combinations[dummies] = (groups.means[:, 1:] - groups.means[:, :1]).T
        mean_errors[0] = 1 / root_weights[0]
        mean_errors[dummies] = np.hypot(1 / root_weights[1:], mean_errors[0])
    else:
        combinations[dummies] = level_means.T
        mean_errors[dummies] = 1 / root_weights
    combinations[varying] = -np.eye(len(within))
    combined = combinations[block_columns] @ inverse
    coefficients = combined[:, -1].copy()
    if not np.isfinite(coefficients).all():
        return None
    unit_errors = np.hypot(mean_errors[block_columns], norms(combined[:, :-1], axis=1))

    lengths = np.full(len(varying), math.sqrt(triangle.total_weight))
    lengths[dummies] = root_weights[triangle.first_level :]
    lengths[varying] = np.hypot(norms(within), norms(level_means * root_weights, axis=1))
    # What all the other columns leave of one, 1 / unit error, is no more than those before it leave.
    least_shares = 1 / (unit_errors * lengths[block_columns])
    if not (least_shares[int(intercept) :] > max(tol, 1e3 * NOISE)).all():
        return None
    if residual_norm <= 1e3 * NOISE * lengths[-1]:  # A perfect fit needs refinement.
        return None

    centre = triangle.centre if intercept else np.zeros(len(varying))
    centred_coefficients = coefficients.copy()
    between = level_means[-1]
    if intercept:
        grand_means = np.average(groups.means, axis=1, weights=groups.weights)
        centred_coefficients[0] = (grand_means + (groups.centre - centre[varying])) @ inverse[:, -1]
        between = groups.means[-1] - grand_means[-1]
    return LargeFactorSolution(
        triangle,
        intercept=intercept,
        nobs=triangle.nobs,
        block_columns=block_columns,
        kept=np.arange(len(block_columns)),
        centre=centre,
        column_norms=lengths[[*block_columns, -1]],
        centred_coefficients=centred_coefficients,
        coefficients=coefficients,
        residual_norm=residual_norm,
        unit_errors=unit_errors,
        explained_norm=math.hypot(norms(between * root_weights), norms(within[:-1, -1])),
    )
