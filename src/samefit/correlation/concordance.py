"""Kendall's score: the concordant pairs of rows less the discordant ones."""

import math

import numpy as np
import pandas as pd

from .ranks import Ranks, flat_positions, run_starts

_SHORT = 64  # among this many values, comparing every two is quickest
_MOST_RANGES = 32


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
    # Two ranks side by side in one integer sort by the first, and then by the second.
    bits = rows.bit_length()
    low_bits = (1 << bits) - 1
    keys = (x.below.astype(np.int64 if bits > 15 else np.int32) << bits) | y.below
    keys[x.upto == 0] = (rows << bits) | rows  # an unshared row is last, and so in no inversion
    keys.sort(axis=1)
    positions = np.arange(rows, dtype=keys.dtype)
    tied_in_both = (positions - run_starts(keys)).sum(axis=1) - unshared * (unshared - 1) / 2
    # The order that sorts y, leaving ties as they stand, has as many inversions as y has.
    order = np.sort(((keys & low_bits) << bits) | positions, axis=1) & low_bits
    return np.asarray((n * (n - 1) - tie_sum) / 2 + tied_in_both - 2 * _inversions(order))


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
    total = np.zeros(count)
    for _ in range(rounds):
        width = length // ranges
        which = (values // width).astype(np.uint8)
        total += _within_runs(which, count) + _between_runs(which, ranges, count)
        order = which.argsort(axis=1, kind="stable")
        within_range = values - which * np.int32(width)
        values = within_range.take(flat_positions(order, length)).reshape(-1, width)
        length = width
    return total + _within_runs(values.astype(np.uint8), count)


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
