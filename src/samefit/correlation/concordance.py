"""Kendall's score: the concordant pairs of rows less the discordant ones."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..linalg.threads import in_threads
from .ranks import Ranks, flat_positions, run_starts, stable_order

_SHORT = 64  # among this many values, comparing every two is quickest
_MOST_RANGES = 32
_LEAST_SHARED = 300_000  # values, for the threads to gain


def signs(ranks: Ranks) -> np.ndarray:
    """For every two rows of short columns: 1, 0 or -1, as the first is larger, equal or smaller."""
    by_row = ranks.below.T.astype(np.int16, order="C")
    first, second = np.nonzero(np.tri(len(by_row), k=-1, dtype=bool))
    return np.asarray(np.sign(by_row.take(first, axis=0) - by_row.take(second, axis=0)))


def concordance(x: Ranks, y: Ranks, n: np.ndarray, tie_sum: np.ndarray) -> np.ndarray:
    """The score of each column of x with that of y, by Knight's (1966) count of inversions.

    Each pair of columns shares `n` rows. `tie_sum` adds up t(t-1) over the ties of both.
    """
    count, rows = x.below.shape
    unshared = rows - n
    if count * rows**2 < 50_000 and not unshared.any():
        return np.asarray((signs(x) * signs(y)).sum(axis=0, dtype=float))
    if not (tie_sum.any() or unshared.any()):
        y_by_x = np.empty_like(y.below)
        y_by_x.reshape(-1)[flat_positions(x.below, rows)] = y.below
        return n * (n - 1) / 2 - 2 * _inversions(y_by_x)
    x_ranks, y_ranks = x.below, y.below
    if unshared.any():  # Such rows go last in both, and so are in no inversion.
        x_ranks, y_ranks = np.where(x.upto == 0, rows, [x_ranks, y_ranks])
    order = stable_order(x_ranks)
    order = order.take(stable_order(y_ranks.take(order)))  # by y, and then by x
    x_by_y = x_ranks.take(order)
    # Rows that are tied in both now stand together.
    cells = y_ranks.take(order) * np.int64(rows + 1) + x_by_y
    tied_in_both = (np.arange(rows, dtype=np.int32) - run_starts(cells)).sum(axis=1)
    tied_in_both = tied_in_both - unshared * (unshared - 1) / 2
    # The order that sorts x, leaving ties as they stand, has as many inversions as x has.
    discordant = _inversions(stable_order(x_by_y) - rows * np.arange(count)[:, None])
    return np.asarray((n * (n - 1) - tie_sum) / 2 + tied_in_both - 2 * discordant)


def _inversions(permutations: np.ndarray) -> np.ndarray:
    """In each permutation of 0, 1, 2, ..., the pairs whose earlier value is the larger.

    The values are cut into equal ranges. Each round counts the inversions between ranges, and
    gathers each range into a shorter permutation for the next round.
    """
    count, rows = permutations.shape
    rounds = math.ceil(math.log(max(rows / _SHORT, 1), _MOST_RANGES))
    ranges = math.ceil((rows / _SHORT) ** (1 / rounds)) if rounds else 1
    length = _SHORT * ranges**rounds
    values = np.tile(np.arange(length, dtype=np.int32), (count, 1))  # padding adds no inversion
    values[:, :rows] = permutations

    def counted(which: np.ndarray) -> np.ndarray:
        within = _within_runs(which, count)
        return within if which.shape[1] == _SHORT else within + _between_runs(which, ranges, count)

    each = in_threads(counted, _rounds(values, ranges), worth_it=values.size > _LEAST_SHARED)
    return np.sum(each, axis=0, dtype=float)


def _rounds(values: np.ndarray, ranges: int) -> Iterator[np.ndarray]:
    """For each round, the range in which each value lies. Last come the short permutations."""
    while (length := values.shape[1]) > _SHORT:
        width = length // ranges
        which = (values // width).astype(np.uint8)
        yield which
        order = which.argsort(axis=1, kind="stable")
        within_range = values - which * np.int32(width)
        values = within_range.take(flat_positions(order, length)).reshape(-1, width)
    yield values.astype(np.uint8)


def _within_runs(values: np.ndarray, count: int) -> np.ndarray:
    """The inversions within each run of `_SHORT` values, as `count` totals."""
    runs = np.ascontiguousarray(values.reshape(-1, _SHORT).T)
    larger_before = np.zeros_like(runs)
    for gap in range(1, _SHORT):
        larger_before[gap:] += (runs[:-gap] > runs[gap:]).view(np.uint8)
    return np.asarray(larger_before.sum(axis=0, dtype=np.uint16).reshape(count, -1).sum(axis=1))


def _between_runs(values: np.ndarray, distinct: int, count: int) -> np.ndarray:
    """The inversions between runs of `_SHORT` values, as `count` totals."""
    cells = flat_positions(values.reshape(-1, _SHORT), distinct)
    tables = np.bincount(cells.ravel(), minlength=len(cells) * distinct)
    discordant = _discordant(tables.reshape(len(values), -1, distinct))
    return np.asarray(discordant.reshape(count, -1).sum(axis=1))


def _discordant(tables: np.ndarray) -> np.ndarray:
    """For each table of counts, the pairs in which one is both above and to the right of the other."""
    above = tables[:, :-1, :0:-1].cumsum(axis=1)
    above_and_right = above.cumsum(axis=2, out=above)[:, :, ::-1]
    return np.asarray(np.einsum("ijk,ijk->i", tables[:, 1:, :-1], above_and_right))


def from_cross_table(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The score and the `tie_sums` of long columns with few distinct values, without a sort.

    None for other columns.
    """
    sample = slice(None, None, 1 + len(x) // 2000)
    if len(x) < 2000 or len(pd.unique(x[sample])) * len(pd.unique(y[sample])) > len(x):
        return None
    x_codes, x_distinct = pd.factorize(x, sort=True)
    y_codes, y_distinct = pd.factorize(y, sort=True)
    cells = len(x_distinct) * len(y_distinct)
    if cells > 4 * len(x):
        return None
    table = np.bincount(x_codes * len(y_distinct) + y_codes, minlength=cells)
    table = table.reshape(len(x_distinct), -1)
    concordant, discordant = _discordant(np.array([table[::-1], table]))
    margins = table.sum(axis=1, dtype=float), table.sum(axis=0, dtype=float)
    ties = [[t @ (t - 1) for t in margins], [t @ ((t - 1) * (t - 2)) for t in margins]]
    return float(concordant - discordant), np.array(ties)
