"""Spearman's and Kendall's correlations, for one pair and for every pair of columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..display.progress import with_progress
from .concordance import concordance, from_cross_table, signs
from .moments import correlation
from .ranks import Ranks, flat_positions, ranks_of, stable_order

_BATCH_VALUES = 150_000


class Association(NamedTuple):
    """Matrices with an entry for each pair. `ties[:, i, j]` is column i's `tie_sums` in that pair.

    `product` is the sum of products of centred ranks, or Kendall's score.
    """

    n: np.ndarray
    r: np.ndarray
    product: np.ndarray
    ties: np.ndarray


def rank_pair(values: np.ndarray, method: str) -> tuple[float, float, np.ndarray]:
    """The correlation, `product` and `tie_sums` of two columns with nothing missing."""
    n = np.array([values.shape[1]], dtype=float)
    tabulated = from_cross_table(*values) if method == "kendall" else None
    if tabulated:
        product, ties = tabulated
    else:
        ranks = ranks_of(values)
        ties = ranks.tie_sums()
        if method == "kendall":
            x, y = ranks.columns(slice(1)), ranks.columns(slice(1, 2))
            product = concordance(x, y, n, ties[0].sum(keepdims=True)).item()
        else:
            product = float(np.dot(*ranks.centred(values.shape[1])))
    return correlation(product, _self_product(method, n, ties).prod()), product, ties


def association(values: np.ndarray, gaps: bool, method: str) -> Association:
    """`values[j]` is column j. With `gaps`, each pair uses the rows that it shares."""
    ranks = ranks_of(values)
    count, rows = values.shape
    n = np.full((count, count), float(rows))
    product = np.empty((count, count))
    ties = np.repeat(ranks.tie_sums()[:, :, None], count, axis=2)
    if gaps:
        order = stable_order(ranks.below) % rows
        present = ~np.isnan(values)
        np.fill_diagonal(n, present.sum(axis=1))
        for i, j in _batches_of_pairs(count, rows):
            shared = present[i] & present[j]
            x = _among(shared, ranks.columns(i), order[i])
            y = _among(shared, ranks.columns(j), order[j])
            n[i, j] = n[j, i] = shared.sum(axis=1)
            ties[:, i, j] = x.tie_sums()
            ties[:, j, i] = y.tie_sums()
            if method == "kendall":
                product[i, j] = concordance(x, y, n[i, j], ties[0, i, j] + ties[0, j, i])
            else:
                sizes = n[i, j, None]
                product[i, j] = np.einsum("ij,ij->i", x.centred(sizes) * shared, y.centred(sizes))
            product[j, i] = product[i, j]
    elif method == "spearman":
        centred = ranks.centred(rows)
        product = centred @ centred.T
    elif rows < min(100 + 3 * count, 200):  # few enough to look at every pair of rows
        directions = signs(ranks).astype(np.float32)
        product[:] = directions.T @ directions
    else:
        for i, j in _batches_of_pairs(count, rows):
            tie_sum = ties[0, i, j] + ties[0, j, i]
            product[i, j] = concordance(ranks.columns(i), ranks.columns(j), n[i, j], tie_sum)
            product[j, i] = product[i, j]
    squares = _self_product(method, n, ties)
    np.fill_diagonal(product, squares.diagonal())
    with np.errstate(divide="ignore", invalid="ignore"):
        return Association(n, np.clip(product / np.sqrt(squares * squares.T), -1, 1), product, ties)


def _batches_of_pairs(count: int, rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    first, second = np.triu_indices(count, 1)
    step = max(1, _BATCH_VALUES // max(1, rows))
    for start in with_progress(range(0, len(first), step), "correlations"):
        yield first[start : start + step], second[start : start + step]


def _among(shared: np.ndarray, ranks: Ranks, order: np.ndarray) -> Ranks:
    """The ranks among the `shared` rows alone, without another sort. Other rows get 0 and 0."""
    count, rows = shared.shape
    shared_so_far = np.zeros((count, rows + 1), dtype=np.int32)
    np.cumsum(shared.take(flat_positions(order, rows)), axis=1, out=shared_so_far[:, 1:])
    below = shared_so_far.take(flat_positions(ranks.below, rows + 1))
    upto = shared_so_far.take(flat_positions(ranks.upto, rows + 1))
    return Ranks(below * shared, upto * shared)


def _self_product(method: str, n: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """A column's `product` with itself."""
    untied = n * (n - 1) - ties[0]
    if method == "kendall":
        return np.asarray(untied / 2)
    return np.where(untied > 0, (n * (n**2 - 1) - ties[1] - 3 * ties[0]) / 12, 0)
