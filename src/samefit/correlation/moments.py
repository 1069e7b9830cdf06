"""Pearson's correlation, for one pair and for every pair of columns."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas


class Moments(NamedTuple):
    """Entry [i, j] describes column i over the rows that it shares with column j.

    Lengths about the mean stand in for sums of squares, which would overflow at 1e200.
    """

    n: np.ndarray
    centre: np.ndarray
    mean: np.ndarray  # less `centre`, to keep its last digits
    length: np.ndarray
    r: np.ndarray


def _centred(x: np.ndarray) -> tuple[np.ndarray, float, float]:
    """About the mean and in some unit; its sum of squares; the unit."""
    centred = x - x[0]  # exactly zero for a constant
    centred -= centred.sum() / len(x)
    squares = blas.ddot(centred, centred)
    if 1e-140 < squares < 1e140 or not (unit := float(np.abs(centred).max())):
        return centred, squares, 1.0
    centred /= unit
    return centred, float(centred @ centred), unit


def pair(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """r and the two lengths, of columns with nothing missing."""
    (a, aa, a_unit), (b, bb, b_unit) = _centred(x), _centred(y)
    r = max(-1.0, min(1.0, blas.ddot(a, b) / math.sqrt(aa * bb))) if aa and bb else math.nan
    return r, math.sqrt(aa) * a_unit, math.sqrt(bb) * b_unit


@np.errstate(all="ignore")
def moments(values: np.ndarray, gaps: bool) -> Moments:
    """`values` has a line for each column. With `gaps`, each pair uses the rows that it shares."""
    count, rows = values.shape
    if gaps:
        missing = np.isnan(values)
        z, present = np.where(missing, 0, values), (~missing).astype(float)
        centre = z.sum(axis=1) / np.maximum(present.sum(axis=1), 1)
        z -= centre[:, None]
        z *= present
    else:
        centre = values.sum(axis=1) / max(rows, 1)
        z = values - centre[:, None]
    unit, products = np.ones((count, 1)), z @ z.T
    if not 1e-140 < products.diagonal().min() <= products.diagonal().max() < 1e140:
        unit[:, 0] = np.ldexp(1.0, np.frexp(np.abs(z).max(axis=1, initial=0))[1].clip(-1000, 1000))
        z /= unit
        products = z @ z.T
    if gaps:
        n, sums, squares = present @ present.T, z @ present.T, np.square(z, out=z) @ present.T
    else:
        n, sums, squares = np.empty((3, count, count))
        n[:], sums.T[:], squares.T[:] = rows, z.sum(axis=1), products.diagonal()
    mean = sums / np.maximum(n, 1)
    variation = squares - sums * mean
    r = (products - sums * mean.T) / np.sqrt(variation * variation.T)
    r = np.maximum(np.minimum(np.minimum(r, r.T), 1), -1)  # symmetric to the last bit
    length = np.sqrt(variation) * unit
    # Where a pair's own mean is far from the column's, the subtraction above cancels.
    doubtful = (variation <= 1e-2 * squares) & (squares > 0)
    for i, j in zip(*np.nonzero(np.triu(doubtful | doubtful.T))) if doubtful.any() else ():
        shared = ~(missing[i] | missing[j]) if gaps else slice(None)
        r[i, j], length[i, j], length[j, i] = pair(values[i, shared], values[j, shared])
        r[j, i] = r[i, j]
    r.flat[:: count + 1] = length.diagonal() / length.diagonal()  # NaN for a constant
    return Moments(n, centre[:, None], mean * unit, length, r)


def merge(parts: Sequence[Moments]) -> Moments:
    """The moments of all their rows together, after Chan, Golub and LeVeque (1979)."""
    return reduce(_merged, parts)


@np.errstate(all="ignore")
def _merged(a: Moments, b: Moments) -> Moments:
    n = a.n + b.n
    share = b.n / np.maximum(n, 1)
    centre = np.where(a.n.diagonal()[:, None] > 0, a.centre, b.centre)
    a_mean, b_mean = (np.where(m.n > 0, m.centre - centre + m.mean, 0) for m in (a, b))
    gap = (b_mean - a_mean) * np.sqrt(a.n * share)
    length = np.hypot(np.hypot(a.length, b.length), gap)
    parts = [(np.nan_to_num(a.r), a.length), (np.nan_to_num(b.r), b.length), (1, gap)]
    r = sum(own * (size / length) * (size / length).T for own, size in parts)
    return Moments(n, centre, a_mean + (b_mean - a_mean) * share, length, np.clip(r, -1, 1))
