"""Splitting columns into their parts in each stratum of an Error() model.

A stratum is what a term of the Error() model adds to the terms before it. Factors are projected
by cell means, so the Error() model's own matrix, with a column for each subject, is never made.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..design.blocks import triangle_of
from ..design.coding import INTERCEPT, MAX_COLUMNS, lay_out
from ..design.frame import Frame
from ..errors import SamefitError, warn
from ..formula.terms import Term, Terms
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import solve
from ..models.predictor import design_matrix

WITHIN = "Within"


class Projection(NamedTuple):
    """`values` has the cross-products of the columns' parts in this stratum."""

    name: str
    df: int
    values: np.ndarray


def projections(error: Terms, frame: Frame, values: np.ndarray) -> Iterator[Projection]:
    """The parts of `values` in each stratum that has degrees of freedom, the intercept's too."""
    rank = 0
    if error.intercept:
        means = values.mean(axis=0)
        values = values - means
        rank = 1
        yield Projection(INTERCEPT, 1, math.sqrt(len(values)) * means[None])
    only_factors = all(frame.values[label].coded for label in error.used)
    project = _by_cell_means if only_factors else _by_matrix
    for name, (new_rank, left) in zip(error.labels, project(error, frame, values)):
        if new_rank > rank:
            yield Projection(name, new_rank - rank, values - left)
            rank = new_rank
            values = left
    if rank < _column_count(error, frame):
        warn(
            "Error() model is singular. Some cells of its factors are empty, or it names a factor "
            "that does not vary within the units before it."
        )
    if rank < len(values):
        yield Projection(WITHIN, len(values) - rank, values)


def _column_count(error: Terms, frame: Frame) -> int:
    """The columns that the Error() model's matrix would have."""
    count = int(error.intercept)
    replaces_intercept = not error.intercept  # the first factor then has a column for each level
    for term, margins in zip(error.terms, error.has_margin):
        sizes = []
        for label, has_margin in zip(term, margins):
            variable = frame.values[label]
            by_contrasts = variable.coded and has_margin and not replaces_intercept
            replaces_intercept = replaces_intercept and not variable.coded
            levels = len(variable.labels)
            sizes.append(max(1, levels - 1 if by_contrasts else levels))
        count += math.prod(sizes)
    return count


def _by_matrix(error: Terms, frame: Frame, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """After each term, the rank so far and what is left of `values`."""
    design = lay_out(error, frame.values, {})
    kept = solve(triangle_of(design.terms, frame), design.intercept, AliasingRule(1e-7)).kept
    basis = np.linalg.qr(design_matrix(design, frame)[:, kept]).Q
    for position in range(len(design.terms)):
        so_far = basis[:, design.assign[kept] <= position]
        yield so_far.shape[1], values - so_far @ (so_far.T @ values)


def _by_cell_means(
    error: Terms, frame: Frame, values: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """As `_by_matrix`, where each term divides the rows into cells."""
    finest: list[np.ndarray] = []
    for term in error.terms:
        cells = _cells(term, frame)
        if not any(is_nested(earlier, cells) for earlier in finest):
            finest = [cells, *(earlier for earlier in finest if not is_nested(cells, earlier))]
        yield _residuals(sorted(finest, key=np.max, reverse=True), values)


def _cells(term: Term, frame: Frame) -> np.ndarray:
    """Each row's cell, numbered without gaps."""
    cells = np.zeros(frame.length, np.int64)
    for label in term:
        factor = frame.values[label]
        crossed = cells * len(factor.labels) + frame.at_rows(factor.data)
        cells = np.unique(crossed, return_inverse=True)[1]
    return cells


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether each cell of `inner` lies within one cell of `outer`."""
    enclosing = np.empty(inner.max(initial=0) + 1, outer.dtype)
    enclosing[inner] = outer
    return np.array_equal(enclosing[inner], outer)


def _indicators(cells: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(cells)), cells, np.arange(len(cells) + 1)))


def _residuals(divisions: Sequence[np.ndarray], values: np.ndarray) -> tuple[int, np.ndarray]:
    """The rank of the cells' indicators, and the residuals of `values` on them.

    The first division is removed by its means. Any others are then fitted to what is left.
    """
    first = _indicators(divisions[0])
    sizes = np.bincount(divisions[0])[:, None]

    def less_means(columns: np.ndarray) -> np.ndarray:
        return np.asarray(columns - (first.T @ columns / sizes)[divisions[0]])

    residuals = less_means(values)
    if len(divisions) == 1:
        return len(sizes), residuals
    crossed = sparse.hstack([_indicators(cells) for cells in divisions[1:]], format="csr")
    shared = first.T @ crossed
    rank, inverse = _pseudo_inverse(crossed.T @ crossed - shared.T @ shared.multiply(1 / sizes))
    for _ in range(2):  # the second pass wins back the digits that normal equations lose
        residuals -= less_means(crossed @ (inverse @ (crossed.T @ residuals)))
    return len(sizes) + rank, residuals


def _pseudo_inverse(products: sparse.csr_array) -> tuple[int, sparse.csr_array]:
    """With its rank. The matrix falls into blocks, such as one for each subject."""
    products = sparse.csr_array(products)
    block_of = connected_components(products, directed=False)[1]
    sizes = np.bincount(block_of)
    if sizes.max() > MAX_COLUMNS:
        raise SamefitError(
            f"Error() crosses a factor with {sizes.max():,} cells of others, "
            f"and the limit is {MAX_COLUMNS:,}."
        )
    in_order = block_of.argsort(kind="stable")
    rank = 0
    inverse = sparse.csr_array(products.shape)
    for size in np.unique(sizes):  # blocks of one size are inverted together
        members = in_order[sizes[block_of[in_order]] == size].reshape(-1, size)
        rows = np.repeat(members, size, axis=1).ravel()
        columns = np.tile(members, size).ravel()
        eigenvalues, vectors = np.linalg.eigh(products[rows, columns].reshape(-1, size, size))
        # The entries are made of counts, so an eigenvalue is either far above this or rounding.
        is_real = eigenvalues > 1e-11 * np.maximum(eigenvalues[:, -1:], 1000)
        blocks = vectors / np.where(is_real, eigenvalues, np.inf)[:, None] @ vectors.mT
        inverse += sparse.csr_array((blocks.ravel(), (rows, columns)), products.shape)
        rank += int(is_real.sum())
    return rank, inverse
