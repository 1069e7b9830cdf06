"""Folding rows into the triangular triangle of [1, X, y]."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

_FEW_MULTIPLICATIONS = 100_000  # below this, reflections cost no more than cross-products
_MOST_INFLATION = 16  # up to which cross-products are as exact as R's QR, whose sums are longer
_MERGE_ROWS = 2_048


class Block(NamedTuple):
    """The rows `span` of the matrix, transposed: `values` has a line for each column."""

    span: slice
    values: np.ndarray
    weights: np.ndarray | None


class Triangle(NamedTuple):
    """`r`, with the cross-products of the `nobs` weighted rows after `centre` is subtracted.

    The first column is always ones, and its centre zero, so a change of centre changes only the
    first row of `r`.
    """

    r: np.ndarray
    centre: np.ndarray
    nobs: int

    def expanded(self, source: np.ndarray, multiple: np.ndarray) -> "Triangle":
        """For columns that are multiples of these. It is triangular again after a `merge`."""
        return Triangle(self.r[:, source] * multiple, self.centre[source] * multiple, self.nobs)

    def about(self, centre: np.ndarray | float) -> np.ndarray:
        moved = self.r.copy()
        moved[0] += self.r[0, 0] * (self.centre - centre)
        return moved


@np.errstate(all="ignore")  # what overflows shows in the result
def triangle_of_blocks(
    blocks: Callable[[np.ndarray | None], Iterable[Block]], count: int, width: int
) -> Triangle:
    """By cross-products where they lose no digit, and else by reflections.

    `blocks` gives the rows at some positions, or all of them for None.
    """
    centre, large = np.zeros(width), count > 4 * width and count * width**2 > _FEW_MULTIPLICATIONS
    if large:
        # Steps of the golden ratio spread evenly, and keep time with no period in the data.
        places = np.arange(min(count, 2 * width + 256)) * 0.6180339887498949 % 1 * count
        sample = _centred(blocks(places.astype(np.intp)), centre, set_centre=True)
        r = _by_cross_products(_products(sample, width), _centred(blocks(None), centre))
        if r is not None:
            return Triangle(r, centre, count)
    r = np.zeros((width, width), order="F")
    for values in _centred(blocks(None), centre, set_centre=not large):
        r = fold(r, values.T)
    return Triangle(r, centre, count)


def _centred(
    blocks: Iterable[Block], centre: np.ndarray, set_centre: bool = False
) -> Iterator[np.ndarray]:
    """Weighted blocks about `centre`, into which `set_centre` writes the first block's rough mean."""
    for span, values, weights in blocks:
        if set_centre and not span.start:
            shares = values[0] if weights is None else weights
            centre[1:] = blas.dgemv(1.0, values.T, shares / shares.sum(), trans=1)[1:]
            if len(shares) > 255:
                # A value and a step of few bits: dummies and counts then multiply and add exactly.
                base = values[1:, shares.argmax()]
                fraction, power = np.frexp(centre[1:] - base)
                centre[1:] = base + np.ldexp(np.rint(256 * fraction), power - 8)
        values -= centre[:, None]
        if weights is not None:
            values *= np.sqrt(weights)
        yield values


def _products(blocks: Iterable[np.ndarray], width: int) -> np.ndarray:
    products = np.zeros((width, width), order="F")
    for values in blocks:
        own = blas.dsyrk(1.0, values.T, trans=1, lower=1).T  # up to a third quicker than the upper
        own[-1, -1] = np.square(values[-1]).sum()  # in pairs, for the last digit of the RSS
        products += own
    return products


def _cholesky(products: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The triangle and its inverse."""
    if not all(1e-250 < square < 1e250 for square in products.diagonal().tolist()):
        return None
    r, failed = lapack.dpotrf(products)
    return None if failed else (r, lapack.dtrtri(r)[0])


def _inflation(inverse: np.ndarray, products: np.ndarray) -> float:
    """The largest variance inflation, by which rounding in the products grows."""
    return float((np.vecdot(inverse, inverse) * products.diagonal()[: len(inverse)]).max())


def _by_cross_products(sample: np.ndarray, blocks: Iterable[np.ndarray]) -> np.ndarray | None:
    """Cross-products square the condition number, so they are taken of nearly orthogonal columns.

    The `sample`'s triangle makes them so. Where the predictors are already, only the response
    needs it. The result is checked, so a poor sample costs time and never digits.
    """
    np.fill_diagonal(sample, np.where(sample.diagonal(), sample.diagonal() * (1 + 1e-11), 1))
    if (found := _cholesky(sample)) is None:
        return None
    pilot, inverse = found
    slopes = -inverse[:-1, -1] * pilot[-1, -1]
    mild = _inflation(inverse[:-1, :-1], sample) < _MOST_INFLATION / 2

    def orthogonal(values: np.ndarray) -> np.ndarray:
        if mild:
            values[-1] -= blas.dgemv(1.0, values[:-1].T, slopes)
            return values
        return np.asarray(blas.dtrsm(1.0, pilot, values.T, side=1, overwrite_b=1).T)

    products = _products(map(orthogonal, blocks), len(sample))
    if (found := _cholesky(products)) is None or _inflation(found[1], products) > _MOST_INFLATION:
        return None
    r = found[0]
    if not mild:
        return np.asarray(blas.dtrmm(1.0, r, pilot))
    r[:, -1] += blas.dgemv(1.0, r[:, :-1], slopes)
    return r


def fold(r: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The triangle `r` with `rows` added, by Householder reflections. May overwrite both."""
    panel = min(len(r), 4 if len(r) < 64 else 16)
    return np.asarray(lapack.dtpqrt(0, panel, r, rows, overwrite_a=1, overwrite_b=1)[0])


def triangulate(rows: np.ndarray) -> np.ndarray:
    return fold(np.zeros((rows.shape[1],) * 2, order="F"), rows)


def merge(triangles: Iterable[Triangle]) -> Triangle:
    """The triangle of all their rows together."""
    pending: list[Triangle] = []
    waiting = 0
    for triangle in triangles:
        pending.append(triangle)
        waiting += len(triangle.r)
        if waiting > _MERGE_ROWS + 2 * len(triangle.centre):
            pending, waiting = [_merged(pending)], 0
    return _merged(pending)


def _merged(triangles: list[Triangle]) -> Triangle:
    filled = [triangle for triangle in triangles if triangle.nobs]
    if not filled:
        return triangles[0]
    shares = np.array([triangle.r[0, 0] ** 2 for triangle in filled])
    centre = np.average([triangle.centre for triangle in filled], axis=0, weights=shares)
    rows = np.vstack([triangle.about(centre) for triangle in filled])
    return Triangle(triangulate(rows), centre, sum(triangle.nobs for triangle in filled))
