"""From the triangle of a fit's rows to its solution."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from ..errors import SamefitError, listing, warn
from ..linalg import refine
from ..linalg.aliasing import AliasingRule, ColumnFacts
from ..linalg.large_factor import solve_within_levels
from ..linalg.least_squares import Solution, solve
from ..linalg.triangle import Block, Triangle
from ..rlang.deparse import deparse
from .blocks import blocks
from .coding import CodedTerm, Design
from .frame import Frame
from .rows import Rows

T = TypeVar("T")


def solve_rows(rows: Rows, design: Design, triangle: Triangle) -> Solution:
    """The least-squares solution, refined from the rows where digits are at risk."""
    check_triangle(rows, triangle)
    if within_levels := solve_within_levels(triangle, design.intercept, rows.settings.tol):
        return within_levels
    solution = solve(triangle, design.intercept, aliasing_rule(rows, design.terms))
    warn_of_offsets(design, solution)
    return refined(rows, design, triangle, solution)


def check_triangle(rows: Rows, triangle: Triangle) -> None:
    if not triangle.nobs:
        raise SamefitError("No rows are left: each is missing, left out or of zero weight.")
    if not triangle.is_finite:
        formula = deparse(rows.terms.formula)
        raise SamefitError(f"The columns of {formula} overflow. Rescale the variables.")


def warn_of_offsets(design: Design, solution: Solution) -> None:
    if solution.dropped_for_offset:
        names = listing(design.names[j] for j in solution.dropped_for_offset)
        warn(
            f"The coefficient of {names} is NA, as in R, only because the values vary so little "
            "beside their distance from zero. If that variation is not rounding, centre the "
            "variable, as in I(x - mean(x))."
        )


def refined(rows: Rows, design: Design, triangle: Triangle, solution: Solution) -> Solution:
    """`solution` without the rounding that would show in it."""
    if design.intercept and solution.constant_response:
        triangle.r[1:, -1] = 0  # This is rounding noise, from which R makes an R squared.
        return solve(triangle, True, aliasing_rule(rows, design.terms))
    if refine.at_risk(solution):
        return refine.refine(solution, partial(_over_blocks, rows, design.terms))
    return solution


def aliasing_rule(rows: Rows, terms: Sequence[CodedTerm]) -> AliasingRule:
    """The rule for a triangle of these terms. It reads the rows only if a column is in doubt."""
    return AliasingRule(rows.settings.tol, cache(partial(_column_facts, rows, terms)))


class _Extent(NamedTuple):
    """For each column of a numeric variable: its extremes, and whether it carries no rounding."""

    low: np.ndarray
    high: np.ndarray
    exact: np.ndarray


def _column_facts(rows: Rows, terms: Sequence[CodedTerm]) -> ColumnFacts:
    numeric = {part.variable for term in terms for part in term if part.matrix is None}
    extents = rows.reduce(partial(_extents, numeric), _widest)
    exact = [np.ones(1, bool)]
    relative_range = [np.ones(1)]
    for term in terms:
        term_exact = np.ones(1, bool)
        term_range = np.ones(1)
        for part in term:
            part_exact = np.ones(len(part.suffixes), bool)
            part_range = np.ones(len(part.suffixes))
            if part.matrix is None:
                low, high, part_exact = extents[part.variable]
                np.divide(high - low, np.maximum(high, -low), out=part_range, where=high > low)
            # The first variable of a term varies fastest along its columns.
            term_exact = np.outer(part_exact, term_exact).ravel()
            term_range = np.outer(part_range, term_range).ravel()
        exact.append(term_exact)
        relative_range.append(term_range)
    return ColumnFacts(np.concatenate(exact), np.concatenate(relative_range))


def _extents(variables: Iterable[str], frame: Frame) -> dict[str, _Extent]:
    frame = frame.with_weight
    extents = {}
    for label in variables:
        variable = frame.values[label]
        stored = np.atleast_2d(frame.at_rows(variable.data))
        values = stored.astype(float, copy=False)
        # From this size on, a float cannot hold every whole number.
        largest = 2.0 ** (np.finfo(stored.dtype if stored.dtype.kind == "f" else float).nmant + 1)
        whole = ((values == np.rint(values)) & (np.abs(values) < largest)).all(axis=1)
        extents[label] = _Extent(
            low=values.min(axis=1, initial=np.inf),
            high=values.max(axis=1, initial=-np.inf),
            exact=whole | variable.is_dated,
        )
    return extents


def _widest(parts: Sequence[dict[str, _Extent]]) -> dict[str, _Extent]:
    return {
        label: _Extent(
            low=np.min([part[label].low for part in parts], axis=0),
            high=np.max([part[label].high for part in parts], axis=0),
            exact=np.all([part[label].exact for part in parts], axis=0),
        )
        for label in parts[0]
    }


def _over_blocks(
    rows: Rows,
    terms: Sequence[CodedTerm],
    function: Callable[[Iterable[Block]], T],
    combine: Callable[[Sequence[T]], T],
) -> T:
    return rows.reduce(lambda frame: function(blocks(terms, frame.with_weight)), combine)
