"""The ranks of many columns at once. In each array, row j holds the values of column j."""

from typing import NamedTuple

import numpy as np

_BATCH_VALUES = 40_000  # few enough to stay in the cache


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
        others = np.maximum(sizes - 1.0, 0)
        return np.array([others.sum(axis=1), np.einsum("ij,ij->i", others, others - 1)])


def ranks_of(values: np.ndarray) -> tuple[Ranks, np.ndarray]:
    """The ranks, and the order that sorts each column. NaN comes last."""
    count, rows = values.shape
    below, upto = np.empty((2, count, rows), np.int32)
    order = np.empty(values.shape, np.intp)
    step = max(1, _BATCH_VALUES // max(1, rows))
    for start in range(0, count, step):
        batch = slice(start, start + step)
        order[batch], ordered = _sorted(np.ascontiguousarray(values[batch]))
        places = flat_positions(order[batch], rows)
        if (ordered[:, 1:] > ordered[:, :-1]).all():
            below[batch].reshape(-1)[places] = np.arange(rows, dtype=np.int32)
            upto[batch] = below[batch] + 1
        else:
            below[batch].reshape(-1)[places] = run_starts(ordered)
            upto[batch].reshape(-1)[places] = rows - run_starts(ordered[:, ::-1])[:, ::-1]
    return Ranks(below, upto), order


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
