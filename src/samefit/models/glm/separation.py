"""Finding estimates that do not exist, because some columns predict some responses perfectly.

The likelihood then rises for ever along one direction (Albert and Anderson, 1984), and scoring's
last step points that way: it moves rows only towards their own response, and leaves the rest.
"""

from functools import partial

import numpy as np

from ...design.blocks import term_starts, triangle_of
from ...design.frame import Frame
from ...design.rows import Rows
from ...linalg.aliasing import AliasingRule
from ...linalg.least_squares import solve
from ...linalg.triangle import merge
from .families import family_of
from .scoring import Control, Problem, Scores, fisher_scoring, plain_solver

_LEAST_MOVE = 1e-3  # of the linear predictor; a step along a separating direction is far longer


def separating_terms(rows: Rows, problem: Problem, scores: Scores) -> list[str]:
    """The labels of the terms whose estimates run off to infinity, if any do."""
    family = problem.family
    if family.distribution not in ("binomial", "poisson") or not family.has_asymptote:
        return []
    if family.link_name not in ("logit", "log"):
        # Separation is a matter of the data alone, and the logit's steps show it most clearly.
        step = scores.coefficients - (0 if scores.previous is None else scores.previous)
        if scores.converged and max(_extremes(rows, problem, step)) < _LEAST_MOVE:
            return []
        problem = problem._replace(family=family_of("binomial"))
        solver = plain_solver(scores.solution.intercept, AliasingRule(1e-11))
        scores = fisher_scoring(rows, problem, Control(), solver)
    directions = [] if scores.previous is None else [scores.coefficients - scores.previous]
    if scores.deviance < 1e-3 or not scores.converged:  # the fit itself may separate every row
        directions.append(scores.coefficients)
    for direction in directions:
        if _separates(rows, problem, scores, direction):
            return _terms_along(rows, problem, direction)
    return []


def _extremes(rows: Rows, problem: Problem, direction: np.ndarray) -> np.ndarray:
    """The furthest that any row moves towards its response, and away from it."""

    def extremes(frame: Frame) -> np.ndarray:
        moves = _moves(problem, direction, frame)
        return np.array([moves.max(initial=0), -moves.min(initial=0)])

    return rows.reduce(extremes, partial(np.max, axis=0))


def _separates(rows: Rows, problem: Problem, scores: Scores, direction: np.ndarray) -> bool:
    towards, away = _extremes(rows, problem, direction)
    if towards < _LEAST_MOVE or away > towards / 30:
        return False

    # One far-out row can look like this too. But then the other rows still determine every column.
    def unmoved(frame: Frame) -> Frame:
        still = np.flatnonzero(_moves(problem, direction, frame) <= 3 * away + 1e-9 * towards)
        return problem.observed(frame).with_weight.within(still)

    rest = rows.reduce(lambda frame: triangle_of(problem.terms, unmoved(frame)), merge)
    if not rest.nobs:
        return True
    return solve(rest, scores.solution.intercept, AliasingRule(1e-9)).rank < scores.rank


def _moves(problem: Problem, direction: np.ndarray, frame: Frame) -> np.ndarray:
    """How far each row moves towards its response. Any move of a row inside the range is away."""
    frame = problem.observed(frame).with_weight
    change = problem.linear(frame, direction)
    response = frame.response_at_rows()
    at_top = (response == 1) & (problem.family.link_name != "log")
    # Arithmetic on the conditions is far quicker than choosing by them.
    side = at_top.astype(np.int8) - (response == 0)
    return np.asarray(side * change - (side == 0) * np.abs(change))


def _terms_along(rows: Rows, problem: Problem, direction: np.ndarray) -> list[str]:
    """Those that make up more than a trace of the direction; or the intercept, if that is all."""
    starts = term_starts(problem.terms)

    def largest_parts(frame: Frame) -> np.ndarray:
        frame = problem.observed(frame).with_weight
        sizes = [abs(direction[0])]
        for term, start, end in zip(problem.terms, starts, starts[1:]):
            part = problem._replace(terms=(term,)).linear(frame, np.append(0, direction[start:end]))
            sizes.append(np.abs(part).max(initial=0))
        return np.array(sizes)

    sizes = rows.reduce(largest_parts, partial(np.max, axis=0))
    labels = [name for name, size in zip(rows.terms.labels, sizes[1:]) if size > sizes.max() / 300]
    return labels or ["(Intercept)"]
