"""Folding rows into a triangle: the R of the QR decomposition of [1, X, y]."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.linalg import blas, lapack

from .lengths import norms
from .products import NARROW, combination, cross_products
from .threads import by_share

_FEW_MULTIPLICATIONS = 100_000  # Below this, reflections cost no more than cross-products.
# Up to this variance inflation, cross-products are as exact as R's QR, whose sums are longer.
_MOST_INFLATION = 16
_MERGE_ROWS = 2_048
_GOLDEN_RATIO = 0.6180339887498949


class Block(NamedTuple):
    """The rows `span` of the matrix, transposed: row j of `values` holds the matrix's column j."""

    span: slice
    values: np.ndarray
    weights: np.ndarray | None


class BlockSource(Protocol):
    """Gives the blocks of the rows at some `places`, or of all the rows for None.

    A `share` limits them to a stretch of those rows. Several threads may each read one.
    """

    def __call__(
        self, places: np.ndarray | None, share: slice | None = None, /
    ) -> Iterable[Block]: ...


@dataclass(frozen=True, eq=False)
class Triangle:
    """`r` has the cross-products of the `nobs` weighted rows, after `centre` is subtracted.

    The first column is always ones, and its centre is zero, so a change of centre changes only the
    first row of `r`. The responses come last. With very many of them `r` is *condensed*: it ends
    with one row that holds the length of each one's residuals, and lacks their cross-products.
    """

    r: np.ndarray
    centre: np.ndarray
    nobs: int

    @property
    def total_weight(self) -> float:
        return float(self.r[0, 0] ** 2)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.r).all())

    @property
    def spreads(self) -> np.ndarray:
        """The length of each column about its mean, which the first row holds."""
        return norms(self.r[1:])

    def about(self, centre: np.ndarray | float) -> np.ndarray:
        """`r` as it would be with another centre."""
        moved = self.r.copy()
        moved[0] += self.r[0, 0] * (self.centre - centre)
        return moved

    def merged(self, others: Iterable["Triangle"], height: int | None) -> "Triangle":
        """With the rows of `others`, of which only a few are held at a time."""
        height = height or len(self.r)
        pending = [self]
        waiting_rows = 0
        for triangle in others:
            pending.append(triangle)
            waiting_rows += len(triangle.r)
            if waiting_rows > _MERGE_ROWS + 2 * height:
                pending = [_stacked(pending, height)]
                waiting_rows = 0
        return _stacked(pending, height)


@np.errstate(all="ignore")  # What overflows shows in the result.
def triangle_of_blocks(
    blocks: BlockSource, count: int, width: int, height: int | None = None
) -> Triangle:
    """The triangle of `count` rows: by cross-products where they lose no digit, else by reflections.

    A `height` under the `width` asks for a condensed triangle with that many rows.
    """
    height = height or width
    centre = np.zeros(width)

    def products(pilot: _Pilot) -> np.ndarray:
        def of_share(share: slice | None) -> np.ndarray:
            centred = _centred(blocks(None, share), centre)
            return cross_products(map(pilot.orthogonal, centred), width)

        # The other cases call scipy's BLAS, which has threads of its own and keeps ours waiting.
        if width <= NARROW and pilot.only_response:
            return np.asarray(sum(by_share(of_share, count, width)))
        return of_share(None)

    large = height == width and count > 4 * width and count * width**2 > _FEW_MULTIPLICATIONS
    if large:
        # Steps of the golden ratio spread evenly, and keep time with no period in the data.
        # They skip the first row, which in sorted data would pull the centre far out.
        steps = 1 + np.arange(min(count, 2 * width + 256))
        places = (steps * _GOLDEN_RATIO % 1 * count).astype(np.intp)
        sample = cross_products(_centred(blocks(places), centre, set_centre=True), width)
        pilot = _Pilot.of(sample)
        if pilot and (r := pilot.triangle(products(pilot))) is not None:
            return Triangle(r, centre, count)
    r = np.zeros((height, width), order="F")
    for values in _centred(blocks(None), centre, set_centre=not large):
        r = fold(r, values.T)
    return Triangle(r, centre, count)


def _centred(
    blocks: Iterable[Block], centre: np.ndarray, set_centre: bool = False
) -> Iterator[np.ndarray]:
    """Weighted blocks about `centre`. `set_centre` first fills that from the first block."""
    for block in blocks:
        if set_centre and not block.span.start:
            centre[1:] = rough_means(block)[1:]
        _, values, weights = block
        values -= centre[:, None]
        if weights is not None:
            values *= np.sqrt(weights)
        yield values


def rough_means(block: Block) -> np.ndarray:
    """A value near the weighted mean of each column."""
    _, values, weights = block
    if weights is None:
        weights = np.ones(values.shape[1])
    means = np.asarray(blas.dgemv(1.0, values.T, weights / weights.sum(), trans=1))
    if len(weights) < 256:
        return means
    # About one of their values plus a step of 8 bits, dummies and counts multiply and add exactly.
    observed = values[:, weights.argmax()]
    fraction, power = np.frexp(means - observed)
    return np.asarray(observed + np.ldexp(np.rint(256 * fraction), power - 8))


def _cholesky(products: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The triangle and its inverse, unless the products are singular or out of range."""
    squares = products.diagonal()
    if not 1e-250 < squares.min() <= squares.max() < 1e250:
        return None
    r, failed = lapack.dpotrf(products)
    return None if failed else (r, lapack.dtrtri(r)[0])


def _inflation(inverse: np.ndarray, products: np.ndarray) -> float:
    """The largest variance inflation, by which rounding in the products grows."""
    return float((np.vecdot(inverse, inverse) * products.diagonal()[: len(inverse)]).max())


class _Pilot(NamedTuple):
    """Cross-products square the condition number, so they are taken of nearly orthogonal columns.

    A sample's triangle `r` makes them so. If the predictors are already, only the response needs it,
    through the sample's `slopes`. The result is checked, so a poor sample costs only time.
    """

    r: np.ndarray
    slopes: np.ndarray
    only_response: bool

    @classmethod
    def of(cls, sample: np.ndarray) -> Self | None:
        """From the sample's cross-products."""
        # A small ridge gives a pilot even where the sample is singular, as when it misses a level.
        squares = sample.diagonal()
        np.fill_diagonal(sample, np.where(squares > 0, squares * (1 + 1e-11), 1))
        decomposed = _cholesky(sample)
        if decomposed is None:
            return None
        r, inverse = decomposed
        slopes = -inverse[:-1, -1] * r[-1, -1]
        return cls(r, slopes, _inflation(inverse[:-1, :-1], sample) < _MOST_INFLATION / 2)

    def orthogonal(self, values: np.ndarray) -> np.ndarray:
        if not self.only_response:
            return np.asarray(blas.dtrsm(1.0, self.r, values.T, side=1, overwrite_b=1).T)
        values[-1] -= combination(self.slopes, values[:-1])
        return values

    def triangle(self, products: np.ndarray) -> np.ndarray | None:
        """Of the columns as they were, from the cross-products of the orthogonal ones."""
        decomposed = _cholesky(products)
        if decomposed is None:
            return None
        r, inverse = decomposed
        if _inflation(inverse, products) > _MOST_INFLATION:
            return None
        if not self.only_response:
            return np.asarray(blas.dtrmm(1.0, r, self.r))
        r[:, -1] += blas.dgemv(1.0, r[:, :-1], self.slopes)
        return r


def fold(r: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The triangle `r` with `rows` added, by Householder reflections. May overwrite both."""
    if len(r) == r.shape[1]:
        return np.asarray(
            lapack.dtpqrt(0, _panel(len(r)), r, rows, overwrite_a=1, overwrite_b=1)[0]
        )
    count = len(r) - 1  # The columns before the responses.
    left_over = rows[:, count:]
    if count:
        r[:count, :count], reflections, scales, _ = lapack.dtpqrt(
            0, min(count, 32), r[:count, :count], rows[:, :count]
        )
        r[:count, count:], left_over, _ = lapack.dtpmqrt(
            0, reflections, scales, r[:count, count:], left_over, trans="T", overwrite_b=1
        )
    r[count, count:] = np.hypot(r[count, count:], norms(left_over))
    return r


def _panel(width: int) -> int:
    """How many reflections LAPACK should apply at once."""
    if width < 64:
        return min(width, 4)
    return 16 if width < 512 else 64


def triangulate(rows: np.ndarray, height: int | None = None) -> np.ndarray:
    """The triangle of `rows`, which it may overwrite; condensed, if a `height` is given."""
    width = rows.shape[1]
    return fold(np.zeros((height or width, width), order="F"), rows)


def merge(triangles: Iterable[Triangle], height: int | None = None) -> Triangle:
    """The triangle of all their rows together. It is as high as they are, or as `height`."""
    remaining = iter(triangles)
    return next(remaining).merged(remaining, height)


def _stacked(triangles: list[Triangle], height: int) -> Triangle:
    filled = [triangle for triangle in triangles if triangle.nobs]
    if not filled:
        return triangles[0]
    weights = [triangle.total_weight for triangle in filled]
    centre = np.average([triangle.centre for triangle in filled], axis=0, weights=weights)
    rows = np.vstack([triangle.about(centre) for triangle in filled])
    r = triangulate(rows, height)
    return Triangle(r, centre, sum(triangle.nobs for triangle in filled))
