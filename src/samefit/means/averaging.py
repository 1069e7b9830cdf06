"""Averages over the cells of a reference grid: their weights, and factors nested in others."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import SamefitError
from .grid import Grid

WEIGHTINGS = ["equal", "proportional", "outer", "cells", "flat"]

Nesting = dict[str, list[str]]  # for each nested factor, the factors that it is nested in


class Averages(NamedTuple):
    """`shares` has a row for each row of `labels`, and a column for each cell of the grid."""

    labels: pd.DataFrame
    shares: sparse.csc_array

    def of_matrix(self, grid: Grid) -> np.ndarray:
        """The averages of the grid's model matrix."""
        return np.asarray(sum(self.shares[:, span] @ rows for span, rows in grid.matrix_blocks()))


def averages(grid: Grid, kept: Sequence[str], weighting: str, nesting: Nesting) -> Averages:
    """An average for each combination of the `kept` predictors. One with no weight is all zero."""
    others = [name for name in grid.levels if name not in kept and len(grid.levels[name]) > 1]
    groups, labels = grid.combination_of(kept), grid.labels(kept)
    exists = np.full(grid.size, True)
    for name, outer in nesting.items():
        exists &= grid.totals([name, *outer]) > 0
    weights = exists * _cell_weights(grid, others, weighting, nesting)
    totals = np.bincount(groups, weights, len(labels))
    weights /= np.where(totals > 0, totals, 1)[groups]
    shares = sparse.csc_array(
        (weights, groups, np.arange(grid.size + 1)), shape=(len(labels), grid.size)
    )
    if exists.all():
        return Averages(labels, shares)
    shown = np.unique(groups[exists])
    return Averages(labels.iloc[shown].reset_index(drop=True), shares[shown])


def _cell_weights(grid: Grid, others: list[str], weighting: str, nesting: Nesting) -> np.ndarray:
    """The weight of each cell in an average over the `others`."""
    weights = np.ones(grid.size)
    nested = [name for name in others if name in nesting]
    if weighting == "equal" or not others:
        for name in nested:  # Each nest counts once, however many levels it holds.
            weights /= _levels_in_nest(grid, name, nesting[name])
        return weights
    if nested:
        raise SamefitError(
            f"{nested[0]} is nested in {nesting[nested[0]][0]}, so it can only be averaged over with "
            "equal weights. To ignore the nesting, pass nesting=False."
        )
    prior = _prior_weights(grid)
    if weighting == "proportional":
        return weights * grid.totals(others, prior)
    if weighting == "outer":
        for name in others:
            weights *= grid.totals([name], prior)
        return weights
    totals = grid.totals(list(grid.levels), prior)
    return weights * (totals > 0 if weighting == "flat" else totals)


def _prior_weights(grid: Grid) -> np.ndarray | None:
    frame = grid.model.frame
    return None if frame.weights is None else frame.at_rows(frame.weights)


def _levels_in_nest(grid: Grid, name: str, outer: list[str]) -> np.ndarray:
    """For each cell, how many levels of `name` occur with its levels of the `outer` factors."""
    nests = grid.combination_of(outer)
    occurs = grid.totals([name, *outer]) > 0
    cells_a_level = grid.size / grid.count([name, *outer])
    return np.maximum(np.bincount(nests, occurs)[nests] / cells_a_level, 1)


def nesting_of(grid: Grid) -> Nesting:
    """A factor is nested in another if the data say so, or if no term has it without the other."""
    factors = [name for name in grid.observed if len(grid.levels[name]) > 1]
    terms = grid.predictors_of_terms()

    def is_within(inner: str, outer: str) -> bool:
        own_terms = [term for term in terms if inner in term]
        if own_terms and all(outer in term for term in own_terms):
            return True
        return _determines(grid.observed[inner], grid.observed[outer])

    within = {pair for pair in itertools.permutations(factors, 2) if is_within(*pair)}
    nesting = {
        inner: [own for own in factors if (inner, own) in within and (own, inner) not in within]
        for inner in factors
    }
    return {inner: outer for inner, outer in nesting.items() if outer}


def _determines(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether each level of `inner` occurs with only one level of `outer`."""
    partners = np.zeros(inner.max() + 2, outer.dtype)
    partners[inner] = outer
    return bool((partners[inner] == outer).all())
