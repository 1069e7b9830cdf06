"""From the triangle of a fit's rows to its solution."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import TypeVar

import numpy as np

from ..errors import SamefitError
from ..linalg import refine
from ..linalg.least_squares import AliasingRule, Solution, solve
from ..linalg.triangle import Block, Triangle
from ..rlang.deparse import deparse
from .blocks import blocks, relative_spread
from .coding import CodedTerm, Design
from .rows import Rows

T = TypeVar("T")


def solve_rows(rows: Rows, design: Design, triangle: Triangle) -> Solution:
    """The least-squares solution, refined from the rows where digits are at risk."""
    if not triangle.nobs:
        raise SamefitError("No rows are left: each is missing, left out or of zero weight.")
    if not np.isfinite(triangle.r).all():
        formula = deparse(rows.terms.formula)
        raise SamefitError(f"The columns of {formula} overflow. Rescale the variables.")
    rule = aliasing_rule(rows, design.terms)
    solution = solve(triangle, design.intercept, rule)
    if design.intercept and solution.constant_response:
        triangle.r[1:, -1] = 0  # This is rounding noise, from which R makes an R squared.
        return solve(triangle, True, rule)
    if refine.at_risk(solution):
        return refine.refine(solution, partial(_over_blocks, rows, design.terms))
    return solution


def aliasing_rule(rows: Rows, terms: Sequence[CodedTerm]) -> AliasingRule:
    """The rule for a triangle of these terms. It reads the rows only if a column is in doubt."""
    if not any(len(term) > 1 and any(part.matrix is None for part in term) for term in terms):
        return AliasingRule(rows.settings.tol)
    spread = partial(rows.reduce, partial(relative_spread, terms), partial(np.min, axis=0))
    return AliasingRule(rows.settings.tol, cache(spread))


def _over_blocks(
    rows: Rows,
    terms: Sequence[CodedTerm],
    function: Callable[[Iterable[Block]], T],
    combine: Callable[[Sequence[T]], T],
) -> T:
    return rows.reduce(lambda frame: function(blocks(terms, frame.with_weight)), combine)
