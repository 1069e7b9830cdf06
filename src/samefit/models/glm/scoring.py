"""Fisher scoring. Each step is a weighted least-squares problem, and goes through the one solve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from ...design.blocks import blocks, level_effects, term_starts, triangle_of
from ...design.coding import CodedTerm
from ...design.frame import Frame
from ...design.rows import Rows
from ...errors import SamefitError
from ...formula.terms import Terms
from ...linalg.aliasing import AliasingRule
from ...linalg.least_squares import Solution, solve
from ...linalg.threads import by_chunk
from ...linalg.triangle import Triangle, merge
from .families import Family

T = TypeVar("T")
_ARRAYS_OF_A_FAMILY = 16  # about as many as its means, weights and deviance make for the rows


class Control(NamedTuple):
    """Scoring stops once the deviance changes by less than `epsilon` of itself, or after `maxit` steps."""

    epsilon: float = 1e-8
    maxit: int = 25


class Working(NamedTuple):
    """The least-squares problem that follows from some coefficients, and their deviance.

    That is NaN where they give means that the family does not allow.
    """

    response: np.ndarray
    weights: np.ndarray
    deviance: float


class Problem(NamedTuple):
    """A family and some columns, without their rows.

    Coefficients here have a place for the intercept and for each column of `terms`, with zero for
    any that is left out. None stands for the start, which is taken from `first_mean`.
    """

    formula: Terms
    family: Family
    terms: tuple[CodedTerm, ...]
    first_mean: Callable[[Frame], np.ndarray] | None = None  # in place of the family's own

    def observed(self, frame: Frame) -> Frame:
        return self.family.observed(self.formula, frame)

    def linear(self, frame: Frame, coefficients: np.ndarray) -> np.ndarray:
        """Without the offset."""
        chunks = self._by_chunk(partial(self._linear_in, frame, coefficients), frame)
        return np.concatenate([np.empty(0), *chunks])

    def _by_chunk(self, function: Callable[[slice], T], frame: Frame) -> list[T]:
        return by_chunk(function, frame.length, len(self.terms) + _ARRAYS_OF_A_FAMILY)

    def _linear_in(self, frame: Frame, coefficients: np.ndarray, span: slice) -> np.ndarray:
        """A term of one variable needs no block of the model matrix."""
        total = np.full(span.stop - span.start, coefficients[0])
        starts = term_starts(self.terms)
        for term, start, end in zip(self.terms, starts, starts[1:]):
            slopes = coefficients[start:end]
            variable = frame.values[term[0].variable]
            if len(term) > 1 or variable.data.ndim > 1:
                of_term = blocks((term,), frame, share=span)
                total += np.concatenate([slopes @ block.values[1:-1] for block in of_term])
            elif term[0].matrix is not None:
                total += level_effects(term[0], slopes)[frame.in_span(variable.data, span)]
            else:
                total += slopes[0] * frame.in_span(variable.data, span)
        return total

    @np.errstate(all="ignore")
    def working(self, frame: Frame, coefficients: np.ndarray | None) -> Working:
        """For an `observed` frame. The working response includes the offset."""
        family = self.family
        observed = frame.response_at_rows()
        start = self.first_mean or family.first_mean
        first_mean = start(frame) if coefficients is None else observed
        response = np.empty(frame.length)
        weights = np.empty(frame.length)

        def fill(span: slice) -> float:
            """Gives the deviance of these rows."""
            if coefficients is None:
                linear = family.link(first_mean[span])
            else:
                linear = self._linear_in(frame, coefficients, span)
                if frame.offset is not None:
                    linear += frame.in_span(frame.offset, span)
            prior = 1.0 if frame.weights is None else frame.in_span(frame.weights, span)
            mean, slope = family.mean(linear), family.slope(linear)
            weights[span] = prior * slope**2 / family.statsmodels.variance(mean)
            response[span] = linear + (observed[span] - mean) / slope
            if not family.is_valid(linear, mean):
                return np.nan
            return float(family.statsmodels.deviance(observed[span], mean, prior))

        return Working(response, weights, sum(self._by_chunk(fill, frame)))


def with_working(frame: Frame, response: np.ndarray, weights: np.ndarray) -> Frame:
    """`frame` with other values for its own rows. A frame's arrays are as long as its table."""
    if frame.rows is not None:
        both = np.zeros((2, frame.table.length))
        both[:, frame.rows] = response, weights
        response, weights = both
    return replace(frame, response=response, weights=weights)


@dataclass(frozen=True, eq=False)
class Scores:
    """Where scoring ended. As in R, the `triangle` has the weights of the `previous` coefficients."""

    coefficients: np.ndarray
    previous: np.ndarray | None
    deviance: float
    triangle: Triangle
    solution: Solution
    iterations: int
    converged: bool
    at_boundary: bool  # whether a step had to be shortened to keep the means valid
    ran_away: bool  # whether an earlier step had a clearly lower deviance

    @property
    def rank(self) -> int:
        return self.solution.rank


class _Step(NamedTuple):
    """`triangle` is a function, since that of the last step, or of an invalid one, is not needed."""

    deviance: float
    triangle: Callable[[], Triangle]


def fisher_scoring(
    rows: Rows,
    problem: Problem,
    control: Control,
    solver: Callable[[Triangle], Solution],
    start: np.ndarray | None = None,
    fixed: np.ndarray | None = None,
) -> Scores:
    """`fixed` has the coefficients of any columns that `solver` leaves out."""

    def step_at(coefficients: np.ndarray | None) -> _Step:
        return rows.reduce(partial(_step, problem, coefficients, rows.in_memory), _merge)

    current = start
    step = step_at(current)
    if not np.isfinite(step.deviance):
        raise _no_valid_start(problem.family)
    lowest = np.inf
    at_boundary = False
    for iteration in range(1, control.maxit + 1):  # noqa: B007
        previous, previous_deviance = current, step.deviance
        triangle = step.triangle()
        solution = solver(triangle if fixed is None else _less_fixed(triangle, fixed))
        current = np.zeros(len(triangle.centre) - 1) if fixed is None else fixed.copy()
        current[solution.block_columns[solution.kept]] = solution.coefficients
        step = step_at(current)
        halvings = 0
        while not np.isfinite(step.deviance):  # the step went too far
            if previous is None or halvings == control.maxit:
                raise _no_valid_start(problem.family)
            current = (current + previous) / 2
            halvings += 1
            at_boundary = True
            step = step_at(current)
        lowest = min(lowest, step.deviance)
        change = abs(step.deviance - previous_deviance) / (abs(step.deviance) + 0.1)
        converged = change < control.epsilon
        if converged:
            break
    assert current is not None
    return Scores(
        coefficients=current,
        previous=previous,
        deviance=step.deviance,
        triangle=triangle,
        solution=solution,
        iterations=iteration,
        converged=converged,
        at_boundary=at_boundary,
        ran_away=step.deviance > 1.01 * lowest + 0.01,
    )


def plain_solver(intercept: bool, rule: AliasingRule) -> Callable[[Triangle], Solution]:
    return partial(solve, intercept=intercept, rule=rule)


def _step(
    problem: Problem, coefficients: np.ndarray | None, in_memory: bool, frame: Frame
) -> _Step:
    """A Dask partition will be gone later, so its triangle is made at once."""
    frame = problem.observed(frame).with_weight
    response, weights, deviance = problem.working(frame, coefficients)
    triangle = partial(_checked_triangle, problem.terms, with_working(frame, response, weights))
    if in_memory:
        return _Step(deviance, triangle)
    return _Step(deviance, partial(merge, [triangle()] if np.isfinite(deviance) else []))


def _checked_triangle(terms: Sequence[CodedTerm], frame: Frame) -> Triangle:
    triangle = triangle_of(terms, frame)
    if not np.isfinite(triangle.r).all():
        raise SamefitError("The weighted columns overflow. Rescale the variables, or give start=.")
    return triangle


def _merge(steps: Sequence[_Step]) -> _Step:
    deviance = sum(step.deviance for step in steps)
    merged = [merge(step.triangle() for step in steps)] if np.isfinite(deviance) else []
    return _Step(deviance, partial(merge, merged))


def _less_fixed(triangle: Triangle, fixed: np.ndarray) -> Triangle:
    """The triangle of the response less the fixed columns' part."""
    r, centre = triangle.r.copy(), triangle.centre.copy()
    r[:, -1] -= r[:, :-1] @ fixed
    centre[-1] -= centre[:-1] @ fixed
    return Triangle(r, centre, triangle.nobs)


def _no_valid_start(family: Family) -> SamefitError:
    return SamefitError(
        f"No coefficients were found that give valid means for the {family.name} family with the "
        f"{family.link_name} link. Give start=, with a value for each coefficient, or use another link."
    )
