"""Iterative refinement in doubled precision, for the fits where digits are at risk.

Matrices are cut into slices whose products BLAS sums exactly (Ozaki, Ogita, Oishi and Rump, 2012).
"""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from .least_squares import EPSILON, Solution, norms
from .triangle import Block

_MOST_STEPS = 5
_SLICE_BITS = 18  # so that 2**16 products, more than a block has rows, add up within 53 bits

Pair = tuple[np.ndarray, np.ndarray]  # a value, and what rounding took from it
# Applies a function to the blocks of each part of the rows, and combines what it returns.
OverRows = Callable[[Callable[[Iterable[Block]], Any], Callable[..., Any]], Any]


def at_risk(solution: Solution) -> bool:
    """Whether cancellation may cost a coefficient about two digits; three at a million rows."""
    if not solution.rank:
        return False
    # Plain floats, as this runs on every fit and most have few columns.
    lengths, noise = norms(solution.r).tolist(), solution.residual_norm
    rounding = math.hypot(*map(operator.mul, lengths, solution.centred_coefficients.tolist()))
    rounding += noise * max(map(operator.mul, lengths, norms(solution.inverse, axis=1).tolist()))
    sizes = map(operator.truediv, solution.coefficients.tolist(), solution.unit_errors.tolist())
    # A coefficient near zero by chance is judged against the size that chance gives it.
    return bool(rounding > 25 * solution.nobs**0.25 * (min(map(abs, sizes)) + noise))


def refine(solution: Solution, over_rows: OverRows) -> Solution:
    if (
        not 1e-140
        < solution.column_norms[[*solution.kept, -1]].min()
        <= solution.column_norms.max()
        < 1e140
    ):
        return solution  # the exact products would overflow or vanish
    conditioning = (norms(solution.r) * norms(solution.inverse, axis=1)).max()
    if EPSILON * conditioning > 1e-10 * math.sqrt(solution.nobs):
        solution = _with_exact_triangle(solution, over_rows)
    lines, coefficients = solution.block_columns[solution.kept], solution.coefficients
    growth = 100 * (solution.column_norms[solution.kept] @ np.abs(solution.cov_root)).max()
    for _ in range(_MOST_STEPS):
        multipliers = np.zeros(len(solution.centre))
        multipliers[lines], multipliers[-1] = -coefficients, 1
        sums = np.add(*over_rows(partial(_gradient, multipliers), partial(reduce, _add)))
        pull = solution.cov_root.T @ sums[lines]
        step = solution.cov_root @ pull
        coefficients = coefficients + step
        doubt = np.minimum(
            np.abs(step) / (1e3 * EPSILON), growth * norms(pull) * solution.unit_errors
        )
        if (doubt <= np.abs(coefficients)).all():  # the step was tiny, or its own error is
            break
    # The residuals were taken before the last step, and hold its pull too.
    explained, squares = pull @ pull, sums[-1]
    residual_norm = solution.residual_norm
    if solution.df_residual and (explained < squares / 2 or squares < residual_norm**2):
        residual_norm = math.sqrt(max(squares - explained, 0))
    return replace(solution, coefficients=coefficients, residual_norm=residual_norm)


def _with_exact_triangle(solution: Solution, over_rows: OverRows) -> Solution:
    """For the standard errors: the triangle's error is how far X over it is from orthonormal."""
    basis = np.zeros((solution.rank, len(solution.centre)))
    basis[:, solution.block_columns[solution.kept]] = solution.cov_root.T
    correction, failed = lapack.dpotrf(over_rows(partial(_products, basis), sum))
    if failed:
        return solution
    inverse = blas.dtrsm(1.0, correction, solution.inverse, side=1)
    return replace(
        solution,
        r=correction @ solution.r,
        projections=correction @ solution.projections,
        inverse=inverse,
    )


def _products(basis: np.ndarray, blocks: Iterable[Block]) -> np.ndarray:
    total = np.zeros((len(basis),) * 2)
    for _, values, weights in blocks:
        units, slices = _sliced(values)
        columns = np.add(*_product(basis * units.T, slices))
        total += (columns if weights is None else columns * weights) @ columns.T
    return total


def _gradient(multipliers: np.ndarray, blocks: Iterable[Block]) -> Pair:
    """X'Wr and, in the response's place, r'Wr, for the residuals r that `multipliers` give."""
    total = np.zeros(len(multipliers)), np.zeros(len(multipliers))
    for _, values, weights in blocks:
        units, slices = _sliced(values)
        residual, lost = _product(multipliers * units.T, slices)
        if weights is None:
            weighted = np.vstack([residual, lost])
        else:  # halves of 26 bits multiply exactly (Dekker, 1971)
            (a, b), (c, d) = _halves(residual), _halves(weights)
            weighted = np.vstack([a * c, a * d, b * c, b * d + lost * weights])
        squares = (weighted * residual).sum(axis=1)
        high, low = (part * units.T for part in _product(weighted, [s.T for s in slices]))
        high[:, -1], low[:, -1] = squares, 0
        total = reduce(_add, zip(high, low), total)
    return total


def _sliced(lines: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """A power of two for each line, and three arrays that sum to the lines in those units.

    The first two hold whole multiples of 2**-18 and 2**-36. The last takes the place of `lines`.
    """
    largest = np.maximum(lines.max(axis=1, keepdims=True), -lines.min(axis=1, keepdims=True))
    units = np.ldexp(1.0, np.frexp(largest)[1].clip(-1000))
    lines *= 1 / units
    slices = []
    for bits in (_SLICE_BITS, 2 * _SLICE_BITS):
        part = lines + (shift := 1.5 * 2.0 ** (52 - bits))
        part -= shift
        lines -= part
        slices.append(part)
    return units, [*slices, lines]


def _product(left: np.ndarray, right: list[np.ndarray]) -> Pair:
    """`left` times the sum of the slices `right`, to about 27 digits. Overwrites `left`."""
    units, slices = _sliced(left)
    stacked = np.vstack(slices)
    (aa, ba, ca), (ab, bb, cb), last = ((stacked @ s).reshape(3, len(left), -1) for s in right)
    high, low = _two_sum(aa, ab + ba)
    return _two_sum(high * units, (low + (ca + bb + cb + last.sum(axis=0))) * units)


def _halves(x: np.ndarray) -> Pair:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _add(a: Pair, b: Pair) -> Pair:
    total, lost = _two_sum(a[0], b[0])
    return total, lost + a[1] + b[1]


def _two_sum(a: np.ndarray, b: np.ndarray) -> Pair:
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)
