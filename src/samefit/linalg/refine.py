"""Iterative refinement in doubled precision, for the fits where digits are at risk.

Matrices are cut into slices whose products BLAS sums exactly (Ozaki, Ogita, Oishi and Rump, 2012).
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Protocol, TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from .least_squares import Solution
from .lengths import EPSILON, norms
from .triangle import Block

_MOST_STEPS = 5
_SLICE_BITS = 18  # Then 2**16 products, more than a block has rows, add up within 53 bits.

T = TypeVar("T")
Pair = tuple[np.ndarray, np.ndarray]  # A value, and what rounding took from it.


class OverRows(Protocol):
    """Applies a function to the blocks of each part of the rows, and combines what it returns."""

    def __call__(
        self, function: Callable[[Iterable[Block]], T], combine: Callable[[Sequence[T]], T], /
    ) -> T: ...


def at_risk(solution: Solution) -> bool:
    """Whether cancellation may cost a coefficient about two digits; three at a million rows."""
    if not solution.rank:
        return False
    lengths = norms(solution.r)
    conditioning = (lengths * norms(solution.inverse, axis=1)).max()
    with np.errstate(over="ignore"):
        # Rounding grows with the terms that cancel, and with the residuals of a collinear fit.
        rounding = norms(lengths * solution.centred_coefficients)
        rounding += conditioning * solution.residual_norm
        weakest = np.abs(solution.coefficients / solution.unit_errors).min()
        # A coefficient near zero by chance is judged against the size that chance gives it.
        return bool(rounding > 25 * solution.nobs**0.25 * (weakest + solution.residual_norm))


def refine(solution: Solution, over_rows: OverRows) -> Solution:
    """`solution`, corrected by steps that regress its exactly computed residuals on its columns."""
    smallest = solution.column_norms[[*solution.kept, -1]].min()
    if not 1e-140 < smallest <= solution.column_norms.max() < 1e140:
        return solution  # The exact products would overflow or vanish.
    conditioning = (norms(solution.r) * norms(solution.inverse, axis=1)).max()
    if EPSILON * conditioning > 1e-10 * math.sqrt(solution.nobs):
        solution = _with_exact_triangle(solution, over_rows)
    columns, coefficients = solution.block_columns[solution.kept], solution.coefficients
    growth = 100 * (solution.column_norms[solution.kept] @ np.abs(solution.cov_root)).max()
    for _ in range(_MOST_STEPS):
        multipliers = np.zeros(len(solution.centre))
        multipliers[columns] = -coefficients
        multipliers[-1] = 1
        gradient = np.add(*over_rows(partial(_gradient, multipliers), _total))
        effects = solution.cov_root.T @ gradient[columns]  # Those of the residuals.
        step = solution.cov_root @ effects
        coefficients = coefficients + step
        # Another step is of no use once this one, or the error in it, is lost in rounding.
        step_error = EPSILON * growth * norms(effects) * solution.unit_errors
        if (np.minimum(np.abs(step) / 1e3, step_error) <= EPSILON * np.abs(coefficients)).all():
            break
    # The residuals were taken before the last step, so their squares include what it explained.
    squares, explained = gradient[-1], effects @ effects
    residual_norm = solution.residual_norm
    if solution.df_residual and (explained < squares / 2 or squares < solution.rss):
        residual_norm = math.sqrt(max(squares - explained, 0))
    return replace(solution, coefficients=coefficients, residual_norm=residual_norm)


def _with_exact_triangle(solution: Solution, over_rows: OverRows) -> Solution:
    """For the standard errors: were the triangle R exact, X times its inverse would be orthonormal."""
    basis = np.zeros((solution.rank, len(solution.centre)))
    basis[:, solution.block_columns[solution.kept]] = solution.cov_root.T
    products = over_rows(partial(_products, basis), lambda parts: np.sum(parts, axis=0))
    correction, failed = lapack.dpotrf(products)
    if failed:
        return solution
    return replace(
        solution,
        r=correction @ solution.r,
        projections=correction @ solution.projections,
        inverse=blas.dtrsm(1.0, correction, solution.inverse, side=1),
    )


def _products(basis: np.ndarray, blocks: Iterable[Block]) -> np.ndarray:
    """The weighted cross-products of the combinations of columns that `basis` gives."""
    total = np.zeros((len(basis), len(basis)))
    for _, values, weights in blocks:
        units, slices = _sliced(values)
        columns = np.add(*_product(basis * units.T, slices))
        weighted = columns if weights is None else columns * weights
        total += weighted @ columns.T
    return total


def _gradient(multipliers: np.ndarray, blocks: Iterable[Block]) -> Pair:
    """X'Wr and, in the response's place, r'Wr, for the residuals r that `multipliers` give."""
    total = np.zeros(len(multipliers)), np.zeros(len(multipliers))
    for _, values, weights in blocks:
        units, slices = _sliced(values)
        residuals, lost = _product(multipliers * units.T, slices)
        if weights is None:
            weighted = np.vstack([residuals, lost])
        else:
            # Halves of 26 bits multiply exactly (Dekker, 1971).
            r_high, r_low = _halves(residuals)
            w_high, w_low = _halves(weights)
            smallest = r_low * w_low + lost * weights
            weighted = np.vstack([r_high * w_high, r_high * w_low, r_low * w_high, smallest])
        squares = (weighted * residuals).sum(axis=1)
        high, low = _product(weighted, [part.T for part in slices])
        high *= units.T
        low *= units.T
        high[:, -1] = squares
        low[:, -1] = 0
        total = _total([total, *zip(high, low)])
    return total


def _sliced(values: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """A power of two for each row of `values`, and three arrays that sum to them in those units.

    The first two hold whole multiples of 2**-18 and 2**-36. The last overwrites `values`.
    """
    largest = np.maximum(values.max(axis=1, keepdims=True), -values.min(axis=1, keepdims=True))
    units = np.ldexp(1.0, np.frexp(largest)[1].clip(-1000))
    values *= 1 / units
    slices = []
    for bits in (_SLICE_BITS, 2 * _SLICE_BITS):
        # Adding and then subtracting this large number rounds away the lower bits.
        shift = 1.5 * 2.0 ** (52 - bits)
        part = values + shift
        part -= shift
        values -= part
        slices.append(part)
    return units, [*slices, values]


def _product(left: np.ndarray, right: list[np.ndarray]) -> Pair:
    """`left` times the sum of the slices `right`, to about 27 digits. Overwrites `left`."""
    units, slices = _sliced(left)
    stacked = np.vstack(slices)
    # Each holds the three slices of `left` times one slice of `right`, the largest first.
    first, second, third = ((stacked @ part).reshape(3, len(left), -1) for part in right)
    high, low = _two_sum(first[0], second[0] + first[1])
    low += first[2] + second[1] + second[2] + third.sum(axis=0)
    return _two_sum(high * units, low * units)


def _halves(x: np.ndarray) -> Pair:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _total(pairs: Sequence[Pair]) -> Pair:
    return reduce(_add, pairs)


def _add(a: Pair, b: Pair) -> Pair:
    total, lost = _two_sum(a[0], b[0])
    return total, lost + a[1] + b[1]


def _two_sum(a: np.ndarray, b: np.ndarray) -> Pair:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)
