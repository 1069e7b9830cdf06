"""The cross-products of a block's columns, on which a large fit spends most of its time."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import blas

NARROW = 80  # Blocks of up to this many columns are multiplied by numpy, and wider ones by scipy.
_BAND = 16  # columns
_MOST_PIECE_ROWS = 1_000
# BLAS does a product of this few multiplications on one thread, and often without copying it.
_SMALL_PRODUCT = 500_000


def cross_products(blocks: Iterable[np.ndarray], width: int) -> np.ndarray:
    """Summed over the blocks. Only the upper half is to be read."""
    total = np.zeros((width, width))
    for values in blocks:
        total[:-1] += _of_narrow(values) if width <= NARROW else _of_wide(values)
        # numpy sums in pairs, which saves the last digit of the residual sum of squares.
        total[-1, -1] += np.square(values[-1]).sum()
    return total


def _of_wide(values: np.ndarray) -> np.ndarray:
    # BLAS fills the lower half up to a third quicker than the upper.
    return np.asarray(blas.dsyrk(1.0, values.T, trans=1, lower=1).T[:-1])


def _of_narrow(values: np.ndarray) -> np.ndarray:
    """Small products, of a band of columns over a piece of the rows, take half the time of one."""
    width, rows = values.shape
    piece_rows = min(_SMALL_PRODUCT // (_BAND * width), _MOST_PIECE_ROWS)
    count = rows // piece_rows
    end = count * piece_rows
    pieces = values[:, :end].reshape(width, count, piece_rows).swapaxes(0, 1)
    rest = values[:, end:]
    products = np.zeros((width - 1, width))
    for first in range(0, width - 1, _BAND):
        band = slice(first, min(first + _BAND, width - 1))
        of_pieces = pieces[:, band] @ pieces[:, first:].mT
        products[band, first:] = of_pieces.sum(axis=0) + rest[band] @ rest[first:].T
    return products


def combination(multipliers: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`multipliers @ values`, by the library that takes the cross-products of such a block."""
    if len(values) < NARROW:
        return np.asarray(multipliers @ values)
    return np.asarray(blas.dgemv(1.0, values.T, multipliers))
