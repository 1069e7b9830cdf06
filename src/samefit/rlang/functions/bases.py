"""Numeric transforms that learn from the data: scaling, polynomials and splines."""

import itertools
import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...data.vector import Vector, matrix
from ...errors import SamefitError, warn
from ..arguments import Function, common_length, count, flag, number
from ..learning import Learner

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

MAX_DEGREE = 50
MAX_KNOTS = 1_000


def _scale(
    learner: Learner, x: Vector, center: Vector | None = None, scale: Vector | None = None
) -> Vector:
    values = x.numbers()
    middle: np.ndarray | float
    unit: np.ndarray | float
    if center is not None and center.kind != "logical":
        middle = _per_column(center, values, "center")
    else:
        middle = learner.mean(values) if flag(center, True, "center") else 0.0
    if scale is not None and scale.kind != "logical":
        unit = _per_column(scale, values, "scale")
    else:
        unit = learner.spread(values, middle) if flag(scale, True, "scale") else 1.0
    if not np.all(np.abs(unit) > 0):
        raise SamefitError("A constant cannot be scaled, nor can an infinite value.")
    data = (values - np.expand_dims(middle, -1)) / np.expand_dims(unit, -1)
    return Vector("matrix" if data.ndim == 2 else "double", data, x.labels)


def _per_column(given: Vector, values: np.ndarray, name: str) -> np.ndarray:
    if given.data.size != math.prod(values.shape[:-1]):
        raise SamefitError(f"{name} must be TRUE, FALSE or a number for each column.")
    return given.numbers().reshape(values.shape[:-1])


def _standardize(learner: Learner, x: Vector) -> Vector:
    """patsy's, which divides by n and not n - 1."""
    centred = x.single_column().numbers() - learner.mean(x.single_column().numbers())
    return Vector("double", centred / np.sqrt(learner.mean(centred**2, "variance")))


def _poly(
    learner: Learner, x: Vector, *others: Vector, degree: Vector | None = None, raw: bool = False
) -> Vector:
    if len(others) == 1 and degree is None and others[0].length == 1:
        degree, others = others[0], ()
    top = count(degree, 1, "degree", MAX_DEGREE)
    common_length(x, *others)
    columns = [column for v in (x, *others) for column in np.atleast_2d(v.numbers())]
    if math.comb(top + len(columns), top) > MAX_KNOTS or (top + 1) ** len(columns) > 10**6:
        raise SamefitError(f"This polynomial has more than the limit of {MAX_KNOTS:,} columns.")
    bases = []
    for j, column in enumerate(columns):
        if raw:
            bases.append([column**power for power in range(top + 1)])
        else:
            own = learner._replace(label=f"{learner.label} [{j + 1}]")
            bases.append(_orthogonal(own, column, top))
    grid = (powers[::-1] for powers in itertools.product(range(top + 1), repeat=len(columns)))
    chosen = [powers for powers in grid if 0 < sum(powers) <= top]
    products = [math.prod(basis[power] for basis, power in zip(bases, powers)) for powers in chosen]
    return matrix(np.array(products), [".".join(map(str, powers)) for powers in chosen])


def _orthogonal(learner: Learner, x: np.ndarray, degree: int) -> list[np.ndarray]:
    """Orthonormal polynomials by Stieltjes' three-term recurrence, after a constant 1."""
    if learner.has_missing(Vector("double", x)):
        raise SamefitError("poly() takes no missing values. Drop those rows, or add raw = TRUE.")
    centred = x - learner.mean(x)
    low, high = learner.extent(centred)
    u = centred / max(high, -low)
    previous = np.zeros_like(u)
    current = np.ones_like(u)
    basis = [current]
    for power in range(degree + 1):
        terms = partial(_recurrence_terms, u, current)
        total, squares, moment = learner.total(f"degree {power}", terms)
        norm = np.sqrt(squares)
        if not norm > 1e-9:
            raise SamefitError(f"A degree of {degree} needs {degree + 1} different, finite values.")
        # Each column sums to zero, unless the recurrence has lost its digits at a far value.
        if power and abs(total) > 1e-8 * norm:
            raise SamefitError(
                f"The values are too unevenly spread for a degree of {degree}. "
                "Lower it, or transform them."
            )
        current = current / norm
        basis.append(current)
        previous, current = current, (u - moment / squares) * current - norm * previous
    return [basis[0], *basis[2:]]  # the constant stays 1, and is not normalized


def _recurrence_terms(u: np.ndarray, column: np.ndarray) -> list[np.ndarray]:
    return [column, column * column, u * column * column]


def _knots(
    learner: Learner, x: np.ndarray, wanted: int, knots: Vector | None, boundary: Vector | None
) -> tuple[np.ndarray, float, float]:
    ends = learner.extent(x) if boundary is None else np.sort(boundary.single_column().numbers())
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
        raise SamefitError("A spline needs two different, finite boundary knots.")
    low, high = ends
    if knots is not None:
        inner = np.sort(knots.single_column().numbers())
        if len(inner) > MAX_KNOTS or not ((inner >= low) & (inner <= high)).all():
            raise SamefitError(
                f"knots must be at most {MAX_KNOTS:,} numbers from {low:g} to {high:g}."
            )
        return inner, low, high
    if wanted <= 0:
        return np.empty(0), low, high
    probabilities = np.linspace(0, 1, wanted + 2)[1:-1]
    inner = learner.quantiles(x[(x >= low) & (x <= high)], probabilities).copy()
    for end, inward in ((low, inner > low), (high, inner < high)):
        if not inward.any():
            raise SamefitError("Too many values are tied for a spline. Give the knots yourself.")
        # As in R, a knot on the boundary moves an eighth of the way to the next.
        inner[~inward] += (inner[inward][0 if end == low else -1] - end) / 8
    return inner, low, high


def _b_splines(inner: np.ndarray, low: float, high: float, degree: int) -> "BSpline":
    from scipy.interpolate import BSpline

    knots = np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)])
    return BSpline(knots, np.eye(len(knots) - degree - 1), degree)


def _degrees_of_freedom(df: Vector | None) -> int:
    if number(df, 1, "df") % 1:
        raise SamefitError("df must be a whole number.")
    return count(df, 1, "df", MAX_KNOTS)


def _numbered(columns: np.ndarray) -> Vector:
    """The numbers are names, so that ns(x, 4)[, -1] starts at 2."""
    return matrix(columns, [str(j + 1) for j in range(len(columns))])


def _bs(
    learner: Learner,
    x: Vector,
    df: Vector | None = None,
    knots: Vector | None = None,
    degree: Vector | None = None,
    intercept: bool = False,
    Boundary_knots: Vector | None = None,
) -> Vector:
    values = x.single_column().numbers()
    order = count(degree, 3, "degree", MAX_DEGREE)
    first = 0 if intercept else 1
    wanted = _degrees_of_freedom(df) - order - 1 + first
    inner, low, high = _knots(learner, values, wanted, knots, Boundary_knots)
    if ((values < low) | (values > high)).any():
        warn(f"{learner.label} is extrapolated beyond its boundary knots, {low:g} and {high:g}.")
    return _numbered(np.ascontiguousarray(_b_splines(inner, low, high, order)(values).T[first:]))


def _ns(
    learner: Learner,
    x: Vector,
    df: Vector | None = None,
    knots: Vector | None = None,
    intercept: bool = False,
    Boundary_knots: Vector | None = None,
) -> Vector:
    """Cubic B-splines restricted to no curvature at the ends, and straight beyond them."""
    values = x.single_column().numbers()
    first = 0 if intercept else 1
    wanted = _degrees_of_freedom(df) - 2 + first
    inner, low, high = _knots(learner, values, wanted, knots, Boundary_knots)
    splines = _b_splines(inner, low, high, 3)
    inside = np.clip(values, low, high)
    rows = splines(inside)
    beyond = np.flatnonzero(values != inside)
    rows[beyond] += (values - inside)[beyond, None] * splines(inside[beyond], 1)
    straight = np.linalg.qr(splines([low, high], 2).T[first:], mode="complete")[0][:, 2:]
    return _numbered(straight.T @ rows.T[first:])


FUNCTIONS: dict[str, Function] = {
    "scale": _scale,
    "center": lambda learner, x: _scale(learner, x, scale=Vector("logical", np.zeros(1))),
    "standardize": _standardize,
    "poly": _poly,
    "polym": _poly,
    "bs": _bs,
    "ns": _ns,
}
