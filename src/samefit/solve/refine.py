"""Iterative refinement in doubled precision, for the fits where digits are at risk.

Products are split exactly after Dekker (1971), and sums after Rump, Ogita and Oishi (2008).
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from .factor import Block, rounding_allowance
from .solution import EPSILON, Solution, norms

_MOST_STEPS = 5

Pair = tuple[np.ndarray, np.ndarray]  # a value, and what rounding took from it


def at_risk(solution: Solution) -> bool:
    """Whether cancellation may cost a coefficient more digits than the number of rows does."""
    if not solution.rank:
        return False
    lengths, errors = norms(solution.r), solution.unit_errors
    noise = solution.residual_norm
    with np.errstate(all="ignore"):
        rounding = math.hypot(*(lengths * solution.centred_coefficients).tolist())
        rounding += noise * (lengths * norms(solution.inverse, axis=1)).max()
        # A coefficient near zero by chance is judged against the size that chance gives it.
        scale = np.abs(solution.coefficients / errors).min() + noise
        return bool(rounding > rounding_allowance(solution.count) * scale)


def refine(solution: Solution, residual_sums: Callable[[np.ndarray], Pair]) -> Solution:
    """`residual_sums` applies `gradient` to all the rows."""
    if not 1e-140 < solution.sizes[[*solution.kept, -1]].min() <= solution.sizes.max() < 1e140:
        return solution  # the exact products would overflow or vanish
    lines, coefficients = solution.lines[solution.kept], solution.coefficients
    for _ in range(_MOST_STEPS):
        multipliers = np.zeros(len(solution.centre))
        multipliers[lines], multipliers[-1] = -coefficients, 1
        sums = np.add(*residual_sums(multipliers))
        pull = solution.root.T @ sums[lines]
        step = solution.root @ pull
        coefficients = coefficients + step
        if (np.abs(step) <= 1e3 * EPSILON * np.abs(coefficients)).all():
            break
    # The residuals were taken before the last step, and hold its pull too.
    explained, squares = pull @ pull, sums[-1]
    residual_norm = solution.residual_norm
    if solution.df_residual and (explained < squares / 2 or squares < residual_norm**2):
        residual_norm = math.sqrt(max(squares - explained, 0))
    return replace(solution, coefficients=coefficients, residual_norm=residual_norm)


def gradient(blocks: Iterable[Block], multipliers: np.ndarray) -> Pair:
    """X'Wr and, in the response's place, r'Wr, for the residuals r that `multipliers` give."""
    total = np.zeros(len(multipliers)), np.zeros(len(multipliers))
    column = multipliers[:, None]
    for _, values, weights in blocks:
        halves = _split(values)
        residual, lost = _two_sum(*_sum(*_product(values, halves, column), axis=0))
        values[-1] = residual
        halves[0][-1], halves[1][-1] = _split(residual)
        if weights is not None:
            residual, rounded = _product(residual, _split(residual), weights)
            lost = lost * weights + rounded
        products, errors = _product(values, halves, residual)
        errors += values * lost
        total = add(total, _sum(products, errors, axis=1))
    return total


def add(a: Pair, b: Pair) -> Pair:
    total, lost = _two_sum(a[0], b[0])
    return total, lost + a[1] + b[1]


def _split(x: np.ndarray) -> Pair:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _product(a: np.ndarray, halves: Pair, b: np.ndarray) -> Pair:
    (a_high, a_low), (b_high, b_low), product = halves, _split(b), a * b
    error = a_high * b_high
    error -= product
    error += a_high * b_low
    error += a_low * b_high
    error += a_low * b_low
    return product, error


def _two_sum(a: np.ndarray, b: np.ndarray) -> Pair:
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def _sum(values: np.ndarray, errors: np.ndarray, axis: int) -> Pair:
    """Values rounded to a common grid add exactly; what is left is small enough to add plainly."""
    bound = np.abs(values).sum(axis, keepdims=True)
    grid = np.ldexp(4.0, np.frexp(bound)[1])
    high = values + grid
    high -= grid
    errors += values - high
    return high.sum(axis), errors.sum(axis)
