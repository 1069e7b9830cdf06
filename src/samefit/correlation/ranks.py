"""The ranks of many columns at once. In each array, row j holds the values of column j."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..linalg.threads import in_threads

_BATCH_VALUES = 40_000  # few enough to stay in the cache
_SAMPLE_ROWS = 4_000
_LEAST_COUNTED = 2_000


class Ranks(NamedTuple):
    """For each value, how many in its column are smaller, and how many are no larger."""

    below: np.ndarray
    upto: np.ndarray

    def columns(self, which: np.ndarray | slice) -> "Ranks":
        return Ranks(self.below[which], self.upto[which])

    def centred(self, n: np.ndarray | int) -> np.ndarray:
        """Mid-ranks less their mean, in columns of `n` values."""
        return np.asarray((self.below + self.upto - n) * 0.5)

    def tie_sums(self) -> np.ndarray:
        """Over the groups of t tied values: the sums of t(t-1) and of t(t-1)(t-2)."""
        sizes = self.upto - self.below
        if sizes.max(initial=0) < 2:
            return np.zeros((2, len(sizes)))
        others = np.maximum(sizes - 1, 0, out=sizes)
        pairs = others.sum(axis=1, dtype=float)
        return np.array([pairs, np.einsum("ij,ij->i", others, others, dtype=float) - pairs])


def ranks_of(values: np.ndarray) -> Ranks:
    """NaN comes last, and is tied with nothing."""
    count, rows = values.shape
    ranks = Ranks(*np.empty((2, count, rows), np.int32))
    step = max(1, _BATCH_VALUES // max(1, rows))

    def fill(start: int) -> None:
        batch = slice(start, start + step)
        columns = np.ascontiguousarray(values[batch])
        if len(columns) == 1 and _has_many_ties(columns[0]):
            _fill_by_counting(ranks.columns(batch), columns)
        else:
            _fill_by_sorting(ranks.columns(batch), columns)

    in_threads(fill, range(0, count, step), worth_it=values.size > 4 * _BATCH_VALUES)
    return ranks


def _has_many_ties(column: np.ndarray) -> bool:
    """Whether a long column's values occur about eight times each or more, by a sample."""
    if len(column) < _BATCH_VALUES / 2:
        return False
    sample = column[:: len(column) // _SAMPLE_ROWS]
    repeats = len(sample) - len(pd.unique(sample))
    expected = min(4 * len(sample) ** 2 / len(column), len(sample) / 2)
    return bool(repeats > max(expected, 5) and not np.isnan(column).any())


def _fill_by_counting(ranks: Ranks, column: np.ndarray) -> None:
    """Only the distinct values are sorted."""
    codes, distinct = pd.factorize(column[0])
    order = distinct.argsort()
    counts = np.bincount(codes).astype(np.int32)
    upto = np.empty_like(counts)
    upto[order] = counts[order].cumsum()
    ranks.below[0] = (upto - counts)[codes]
    ranks.upto[0] = upto[codes]


def _fill_by_sorting(ranks: Ranks, columns: np.ndarray) -> None:
    rows = columns.shape[1]
    order, ordered = _sorted(columns)
    places = flat_positions(order, rows)
    if (ordered[:, 1:] > ordered[:, :-1]).all():
        ranks.below.reshape(-1)[places] = np.arange(rows, dtype=np.int32)
        np.add(ranks.below, 1, out=ranks.upto)
    else:
        ranks.below.reshape(-1)[places] = run_starts(ordered)
        ranks.upto.reshape(-1)[places] = rows - run_starts(ordered[:, ::-1])[:, ::-1]


def stable_order(below: np.ndarray) -> np.ndarray:
    """The flat positions that sort each column of ranks, with ties left as they stand."""
    count, rows = below.shape
    keys = flat_positions(below, rows + 1).ravel()
    if len(keys) < _LEAST_COUNTED:
        return keys.argsort(kind="stable").reshape(count, rows)
    # Turning a sparse matrix from rows to columns is a counting sort, which takes linear time.
    starts = np.arange(len(keys) + 1, dtype=keys.dtype)
    shape = (len(keys), count * (rows + 1))
    table = sparse.csr_array((np.ones(len(keys), bool), keys, starts), shape)
    return np.asarray(table.tocsc().indices.reshape(count, rows))


def flat_positions(positions: np.ndarray, length: int) -> np.ndarray:
    """Positions within columns of `length` values, counted through all the columns instead."""
    if len(positions) == 1:
        return positions
    return positions + length * np.arange(len(positions))[:, None]


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """For each position in sorted columns, the first position that holds the same value."""
    positions = np.arange(1, ordered.shape[1], dtype=np.int32)
    starts = np.zeros(ordered.shape, dtype=np.int32)
    starts[:, 1:] = np.where(ordered[:, 1:] != ordered[:, :-1], positions, 0)
    return np.maximum.accumulate(starts, axis=1, out=starts)


def _sorted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts each column, and the sorted values."""
    rows = values.shape[1]
    order = _rough_order(values) if values.size > 1000 else values.argsort(axis=1)
    ordered = values.take(flat_positions(order, rows))
    if (ordered[:, 1:] >= ordered[:, :-1]).all():
        return order, ordered
    # A stable sort is quick on values that are nearly in order.
    corrected = flat_positions(ordered.argsort(axis=1, kind="stable"), rows)
    return order.take(corrected), ordered.take(corrected)


def _rough_order(values: np.ndarray) -> np.ndarray:
    """The order of the values without their last bits.

    numpy's sort is quicker than its argsort, so those bits are made to hold each value's position.
    """
    rows = values.shape[1]
    last_bits = (1 << rows.bit_length()) - 1
    bits = values.view(np.int64)
    # Floats sort as their bits do, once a negative one has all but its sign flipped.
    keys = bits >> 63
    keys &= np.iinfo(np.int64).max
    keys ^= bits
    keys &= ~last_bits
    keys |= np.arange(rows)
    keys.sort(axis=1)
    keys &= last_bits
    return keys
