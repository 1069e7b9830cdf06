"""Folding rows into the triangular factor of [1, X, y]."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

_FEW_MULTIPLICATIONS = 200_000  # below this, reflections cost no more than cross-products
_MERGE_ROWS = 2_048


class Block(NamedTuple):
    """The rows `span` of the matrix, transposed: `values` has a line for each column."""

    span: slice
    values: np.ndarray
    weights: np.ndarray | None


class Factor(NamedTuple):
    """`r`, with the cross-products of the `count` weighted rows after `centre` is subtracted.

    The first column is always ones, and its centre zero, so a change of centre changes only the
    first row of `r`.
    """

    r: np.ndarray
    centre: np.ndarray
    count: int  # type: ignore[assignment]

    def expanded(self, source: np.ndarray, multiple: np.ndarray) -> "Factor":
        """For columns that are multiples of these. It is triangular again after a `merge`."""
        return Factor(self.r[:, source] * multiple, self.centre[source] * multiple, self.count)

    def about(self, centre: np.ndarray | float) -> np.ndarray:
        moved = self.r.copy()
        moved[0] += self.r[0, 0] * (self.centre - centre)
        return moved


def rounding_allowance(count: int) -> float:
    """How far, in units of roundoff, a plain QR of this many rows may stray anyway."""
    return 16 * math.sqrt(count)


def factorize(blocks: Callable[[], Iterable[Block]], count: int, width: int) -> Factor:
    """By cross-products where they lose no digit that matters, and else by reflections."""
    centre = np.zeros(width)
    if count > 2 * width and count * width**2 > _FEW_MULTIPLICATIONS:
        r = _by_cross_products(_centred(blocks(), centre), count, width)
        if r is not None:
            return Factor(r, centre, count)
    r = np.zeros((width, width), order="F")
    for values in _centred(blocks(), centre):
        r = fold(r, values.T)
    return Factor(r, centre, count)


def _centred(blocks: Iterable[Block], centre: np.ndarray) -> Iterator[np.ndarray]:
    """Weighted blocks about the first block's mean, which is written into `centre`."""
    for span, values, weights in blocks:
        if not span.start:
            shares = values[0] if weights is None else weights
            centre[1:] = blas.dgemv(1.0, values[1:].T, shares / shares.sum(), trans=1)
        values -= centre[:, None]
        if weights is not None:
            values *= np.sqrt(weights)
        yield values


def _by_cross_products(blocks: Iterable[np.ndarray], count: int, width: int) -> np.ndarray | None:
    products = np.zeros((width, width), order="F")
    for values in blocks:
        products = blas.dsyrk(1.0, values.T, 1.0, products, trans=1, overwrite_c=1)
    squares = products.diagonal().copy()
    if not 1e-250 < squares.min() <= squares.max() < 1e250:
        return None
    r, failed = lapack.dpotrf(products, overwrite_a=1)
    if failed:
        return None
    # Rounding in the products grows by a column's variance inflation. The response is one of
    # the columns, so a near-perfect fit is turned away too.
    inverse = lapack.dtrtri(r)[0]
    inflation = np.einsum("ij,ij->i", inverse, inverse) * squares
    return np.asarray(r) if inflation.max() <= rounding_allowance(count) else None


def fold(r: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The triangle `r` with `rows` added, by Householder reflections. May overwrite both."""
    panel = min(len(r), 4 if len(r) < 64 else 16)
    return np.asarray(lapack.dtpqrt(0, panel, r, rows, overwrite_a=1, overwrite_b=1)[0])


def triangle(rows: np.ndarray) -> np.ndarray:
    return fold(np.zeros((rows.shape[1],) * 2, order="F"), rows)


def merge(factors: Iterable[Factor]) -> Factor:
    """The factor of all their rows together."""
    pending: list[Factor] = []
    waiting = 0
    for factor in factors:
        pending.append(factor)
        waiting += len(factor.r)
        if waiting > _MERGE_ROWS + 2 * len(factor.centre):
            pending, waiting = [_merged(pending)], 0
    return _merged(pending)


def _merged(factors: list[Factor]) -> Factor:
    filled = [factor for factor in factors if factor.count]
    if not filled:
        return factors[0]
    shares = np.array([factor.r[0, 0] ** 2 for factor in filled])
    centre = np.average([factor.centre for factor in filled], axis=0, weights=shares)
    rows = np.vstack([factor.about(centre) for factor in filled])
    return Factor(triangle(rows), centre, sum(factor.count for factor in filled))
