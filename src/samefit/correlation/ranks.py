"""Spearman's and Kendall's correlations, for many pairs of columns at once."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..display.progress import with_progress

_BATCH_VALUES = 150_000


class Ranks(NamedTuple):
    """For each value, how many in its line are smaller, and how many are no larger."""

    below: np.ndarray
    upto: np.ndarray

    def lines(self, which: Any) -> "Ranks":
        return Ranks(self.below[which], self.upto[which])

    def centred(self, n: Any) -> np.ndarray:
        """Mid-ranks less their mean, in lines of `n` values."""
        return np.asarray((self.below + self.upto - n) * 0.5)

    def tie_sums(self) -> np.ndarray:
        """Over the groups of t tied values: the sums of t(t-1) and of t(t-1)(t-2)."""
        sizes = self.upto - self.below
        if sizes.max(initial=0) < 2:
            return np.zeros((2, len(sizes)))
        others = np.maximum(sizes - 1.0, 0)
        return np.array([others.sum(axis=1), np.einsum("ij,ij->i", others, others - 1)])


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    """For each place in sorted lines, the first place that holds the same value."""
    starts = np.zeros(ordered.shape, dtype=np.int32)
    starts[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(
        1, ordered.shape[1], dtype=np.int32
    )
    return np.maximum.accumulate(starts, axis=1, out=starts)


def _rough_order(values: np.ndarray) -> np.ndarray:
    """Right but for the last bits, which give way to positions: numpy sorts quicker than it argsorts."""
    mask = (1 << values.shape[1].bit_length()) - 1
    keys = values.view(np.int64) >> 63 & (1 << 63) - 1
    keys ^= values.view(np.int64)
    keys &= ~mask
    keys |= np.arange(values.shape[1])
    keys.sort(axis=1)
    keys &= mask
    return keys


def ranks_of(values: np.ndarray) -> tuple[Ranks, np.ndarray]:
    """The ranks, and the order that sorts each line. NaN comes last."""
    count, length = values.shape
    (below, upto), order = np.empty((2, count, length), np.int32), np.empty(values.shape, np.intp)
    step = max(1, _BATCH_VALUES // 4 // max(1, length))
    for start in range(0, count, step):
        lines = slice(start, start + step)
        part = values[lines]
        own = _rough_order(part) if part.size > 1000 else part.argsort(axis=1)
        shifts = np.arange(len(part))[:, None] * length
        ordered = part.take(places := own + shifts)
        if (ordered[:, 1:] > ordered[:, :-1]).all():
            below[lines].reshape(-1)[places] = np.arange(length, dtype=np.int32)
            np.add(below[lines], 1, out=upto[lines])
        else:
            if not (ordered[:, 1:] >= ordered[:, :-1]).all():
                own = own.take(ordered.argsort(axis=1, kind="stable") + shifts)
                ordered = part.take(places := own + shifts)
            below[lines].reshape(-1)[places] = _run_starts(ordered)
            upto[lines].reshape(-1)[places] = length - _run_starts(ordered[:, ::-1])[:, ::-1]
        order[lines] = own
    return Ranks(below, upto), order


def _pairs(
    values: np.ndarray, ranks: Ranks, order: np.ndarray, gaps: bool
) -> Iterator[tuple[np.ndarray, np.ndarray, Ranks, Ranks]]:
    """Batches of pairs (i, j), ranked within the rows that each shares. Other rows get 0 and 0."""
    present = ~np.isnan(values) if gaps else None

    def within(own: np.ndarray, shared: np.ndarray) -> Ranks:
        lines, width = np.arange(len(own))[:, None], shared.shape[1]
        counts = np.zeros((len(own), width + 1), dtype=np.int32)
        np.cumsum(shared.take(order[own] + lines * width), axis=1, out=counts[:, 1:])
        return Ranks(*(counts.take(bound[own] + lines * (width + 1)) * shared for bound in ranks))

    first, second = np.nonzero(~np.tri(len(values), dtype=bool))
    step = max(1, _BATCH_VALUES // max(1, values.shape[1]))
    for start in with_progress(range(0, len(first), step), "correlations"):
        i, j = first[start : start + step], second[start : start + step]
        if present is None:
            yield i, j, ranks.lines(i), ranks.lines(j)
        else:
            shared = present[i] & present[j]
            yield i, j, within(i, shared), within(j, shared)


class Association(NamedTuple):
    """Matrices with an entry for each pair. `ties[:, i, j]` is column i's `tie_sums` in that pair.

    `product` is the sum of products of centred ranks, or Kendall's concordant less discordant pairs.
    """

    n: np.ndarray
    r: np.ndarray
    product: np.ndarray
    ties: np.ndarray


def association(values: np.ndarray, gaps: bool, method: str) -> Association:
    """`values` has a line for each column. With `gaps`, each pair uses the rows that it shares."""
    ranks, order = ranks_of(values)
    count, rows = values.shape
    n, product = np.full((count, count), float(rows)), np.empty((count, count))
    ties = np.repeat(ranks.tie_sums()[:, :, None], count, axis=2)
    if gaps:
        np.fill_diagonal(n, rows - np.isnan(values).sum(axis=1))
    if method == "spearman" and not gaps:
        centred = ranks.centred(rows)
        product = centred @ centred.T
    elif not gaps and rows < min(60 + 3 * count, 200):  # few enough to look at every pair of rows
        signs = _signs(ranks).astype(np.float32)
        product[:] = signs.T @ signs
    else:
        for i, j, x, y in _pairs(values, ranks, order, gaps):
            if gaps:
                n[i, j] = n[j, i] = x.upto.max(axis=1)
                ties[:, i, j], ties[:, j, i] = x.tie_sums(), y.tie_sums()
            if method == "kendall":
                own = concordance(x, y, n[i, j], ties[0, i, j] + ties[0, j, i])
            else:
                own = np.einsum(
                    "ij,ij->i", x.centred(n[i, j, None]) * (x.upto > 0), y.centred(n[i, j, None])
                )
            product[i, j] = product[j, i] = own
    squares = self_product(method, n, ties)
    np.fill_diagonal(product, squares.diagonal())
    with np.errstate(divide="ignore", invalid="ignore"):
        return Association(n, np.clip(product / np.sqrt(squares * squares.T), -1, 1), product, ties)


def self_product(method: str, n: Any, ties: Any) -> Any:
    """A column's `product` with itself."""
    pairs = n * (n - 1) - ties[0]
    if method == "kendall":
        return pairs / 2
    return (pairs > 0) * (n**3 - n - ties[1] - 3 * ties[0]) / 12


_row_pairs = lru_cache(maxsize=16)(lambda rows: np.triu_indices(rows, 1))


def _signs(ranks: Ranks) -> np.ndarray:
    """For every two rows, which is the larger in each line: a column for each line."""
    by_row = ranks.below.T.astype(np.int16, order="C")
    first, second = (by_row.take(rows, axis=0) for rows in _row_pairs(len(by_row)))
    return np.asarray(np.sign(first - second))


def concordance(x: Ranks, y: Ranks, n: Any, tie_sum: Any) -> np.ndarray:
    """Concordant less discordant pairs, by Knight's (1966) count of inversions."""
    rows = x.below.shape[1]
    if x.below.size * rows < 20_000 and np.all(n == rows):
        return np.asarray((_signs(x) * _signs(y)).sum(axis=0, dtype=float))
    bits = rows.bit_length()
    keys = x.below.astype(np.int64 if bits > 15 else np.int32) << bits | y.below
    if np.any(n < rows):
        keys[x.upto == 0] = rows << bits | rows  # last in both, and so in no inversion
    keys.sort(axis=1)
    tied_in_both = 0
    if np.any(tie_sum):
        tied_in_both = (np.arange(rows) - _run_starts(keys)).sum(axis=1) - (rows - n) * (
            rows - n - 1
        ) / 2 * np.any(n < rows)
    return np.asarray(
        (n * (n - 1) - tie_sum) / 2 + tied_in_both - 2 * _inversions(keys & (1 << bits) - 1)
    )


def _inversions(values: np.ndarray) -> np.ndarray:
    """In each line, the pairs whose earlier value is the larger. A merge sort that numpy sorts."""
    lines, rows = values.shape
    levels = max(0, rows.bit_length() - 5)
    width = max(1, -(-rows >> levels))
    padded = np.full((lines, width << levels), rows, dtype=np.int32)
    padded[:, :rows] = values
    runs = np.ascontiguousarray(padded.reshape(-1, width).T)
    within_runs = sum((runs[:i] > runs[i]).sum(axis=0, dtype=np.int16) for i in range(width))
    total = np.reshape(within_runs, (lines, -1)).sum(axis=1).astype(float)
    padded <<= 1
    for _ in range(levels):
        # The low bit marks the right half. Each place that one of those moves up is an inversion.
        padded &= ~1
        padded.reshape(-1, 2, width)[:, 1] |= 1
        halves = padded.reshape(lines, -1, 2 * width)
        halves.sort()
        arrived = (halves & 1).sum(axis=1, dtype=np.int32) @ np.arange(2 * width)
        total += halves.shape[1] * (width * (3 * width - 1) // 2) - arrived
        width *= 2
    return np.asarray(total)
