"""Pearson's correlation, for one pair and for every pair of columns."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

# Sums of squares between these can be multiplied together without underflow or overflow.
_SAFE_LEAST = 1e-140
_SAFE_MOST = 1e140
_BLOCK_ROWS = 4_000  # few enough to stay in the cache


class Moments(NamedTuple):
    """Entry [i, j] describes column i over the rows that it shares with column j.

    Norms about the mean stand in for sums of squares, which would overflow at 1e200.
    """

    n: np.ndarray
    centre: np.ndarray
    mean: np.ndarray  # less `centre`, to keep its last digits
    norm: np.ndarray
    r: np.ndarray


class _Sums(NamedTuple):
    """Of deviations from a centre, with the entries of `Moments`."""

    n: np.ndarray
    values: np.ndarray
    squares: np.ndarray
    products: np.ndarray


def _centred(x: np.ndarray) -> tuple[np.ndarray, float, float]:
    """About the mean and in some unit; its sum of squares; the unit."""
    centred = x - x[0]  # exactly zero for a constant
    centred -= centred.sum() / len(x)
    squares = blas.ddot(centred, centred)
    if _SAFE_LEAST < squares < _SAFE_MOST or not centred.any():
        return centred, squares, 1.0
    unit = float(np.abs(centred).max())
    centred /= unit
    return centred, float(centred @ centred), unit


def pair(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """r and the two norms about the mean, of columns with nothing missing."""
    x, x_squares, x_unit = _centred(x)
    y, y_squares, y_unit = _centred(y)
    r = correlation(blas.ddot(x, y), x_squares * y_squares)
    return r, math.sqrt(x_squares) * x_unit, math.sqrt(y_squares) * y_unit


def correlation(product: float, product_of_squares: float) -> float:
    """NaN if either column is constant. Rounding never takes it past 1."""
    if not product_of_squares:
        return math.nan
    return max(-1.0, min(1.0, product / math.sqrt(product_of_squares)))


@np.errstate(all="ignore")
def moments(values: np.ndarray, gaps: bool) -> Moments:
    """`values[j]` is column j. With `gaps`, each pair uses the rows that it shares."""
    centre = _rough_means(values, gaps)
    add_up = _sums_over_shared_rows if gaps else _sums_over_all_rows
    sums = add_up(values, centre)
    unit = np.ones_like(centre)
    totals = sums.products.diagonal()
    if not _SAFE_LEAST < totals.min() <= totals.max() < _SAFE_MOST:
        largest = np.nanmax(np.abs(values - centre), axis=1, initial=0, keepdims=True)
        unit = np.ldexp(unit, np.frexp(largest)[1].clip(-1000, 1000))  # a power of 2 loses nothing
        sums = add_up(values / unit, centre / unit)
    mean = sums.values / np.maximum(sums.n, 1)
    variation = sums.squares - sums.values * mean
    r = (sums.products - sums.values * mean.T) / np.sqrt(variation * variation.T)
    r = np.minimum(r, r.T).clip(-1, 1)  # symmetric to the last bit
    norm = np.sqrt(variation) * unit
    # Where a pair's own mean is far from the centre, the subtractions above cancel.
    cancelled = (variation <= 1e-2 * sums.squares) & (sums.squares > 0)
    if cancelled.any():
        for i, j in np.argwhere(np.triu(cancelled | cancelled.T)):
            shared = ~(np.isnan(values[i]) | np.isnan(values[j]))
            r[i, j], norm[i, j], norm[j, i] = pair(values[i, shared], values[j, shared])
            r[j, i] = r[i, j]
    np.fill_diagonal(r, norm.diagonal() / norm.diagonal())  # NaN for a constant
    return Moments(sums.n, centre, mean * unit, norm, r)


def _rough_means(values: np.ndarray, gaps: bool) -> np.ndarray:
    if gaps:
        counts = (~np.isnan(values)).sum(axis=1, keepdims=True)
        return np.nansum(values, axis=1, keepdims=True) / np.maximum(counts, 1)
    sample = values[:, :: 1 + values.shape[1] // 1000]
    return sample.sum(axis=1, keepdims=True) / max(sample.shape[1], 1)


def _sums_over_all_rows(values: np.ndarray, centre: np.ndarray) -> _Sums:
    count, rows = values.shape
    block = np.ones((count + 1, min(rows, _BLOCK_ROWS)))  # its last column of ones gives the totals
    sums = np.zeros((count, count + 1))
    for start in range(0, rows, _BLOCK_ROWS):
        block = block[:, : rows - start]
        np.subtract(values[:, start : start + _BLOCK_ROWS], centre, out=block[:-1])
        # BLAS has a routine for a matrix times itself, but it is slower on a narrow one.
        sums += block[:-1] @ block.T if count < 16 else (block @ block.T)[:-1]
    products, totals = np.hsplit(sums, [count])
    ones = np.ones((count, count))
    return _Sums(rows * ones, totals * ones, products.diagonal()[:, None] * ones, products)


def _sums_over_shared_rows(values: np.ndarray, centre: np.ndarray) -> _Sums:
    missing = np.isnan(values)
    present = (~missing).astype(float)
    deviations = values - centre
    deviations[missing] = 0
    return _Sums(
        n=present @ present.T,
        values=deviations @ present.T,
        squares=np.square(deviations) @ present.T,
        products=deviations @ deviations.T,
    )


def merge(parts: Sequence[Moments]) -> Moments:
    """The moments of all their rows together, after Chan, Golub and LeVeque (1979)."""
    return reduce(_merged, parts)


@np.errstate(all="ignore")
def _merged(a: Moments, b: Moments) -> Moments:
    n = a.n + b.n
    b_share = b.n / np.maximum(n, 1)
    centre = np.where(a.n.diagonal()[:, None] > 0, a.centre, b.centre)
    a_mean = np.where(a.n > 0, a.centre - centre + a.mean, 0)
    b_mean = np.where(b.n > 0, b.centre - centre + b.mean, 0)
    between = (b_mean - a_mean) * np.sqrt(a.n * b_share)
    norm = np.hypot(np.hypot(a.norm, b.norm), between)
    r = (between / norm) * (between / norm).T
    for part in (a, b):
        r += np.nan_to_num(part.r) * (part.norm / norm) * (part.norm / norm).T
    return Moments(n, centre, a_mean + (b_mean - a_mean) * b_share, norm, np.clip(r, -1, 1))
