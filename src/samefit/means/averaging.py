"""Averages over the cells of a reference grid: their weights, and factors nested in others."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..experiments.projection import is_nested
from ..rlang.tree import names_in
from .grid import Grid, check_count

WEIGHTINGS = ["equal", "proportional", "outer", "cells", "flat"]

Nesting = dict[str, list[str]]  # for each nested factor, the factors that it is nested in


class Averages(NamedTuple):
    """`shares` has a row for each row of `labels`, and a column for each cell of the grid."""

    labels: pd.DataFrame
    shares: sparse.csc_array
    averaged_over: tuple[str, ...]

    def of_matrix(self, grid: Grid) -> np.ndarray:
        """The averages of the grid's model matrix."""
        check_count(len(self.labels), "means", grid.model)
        return np.asarray(sum(self.shares[:, span] @ rows for span, rows in grid.matrix_blocks()))


def averages(grid: Grid, kept: Sequence[str], weighting: str, nesting: Nesting) -> Averages:
    """An average for each combination of the `kept` predictors. One with no weight is all zero."""
    exists = np.full(grid.size, True)
    for name, outer in nesting.items():
        exists &= grid.totals([name, *outer]) > 0
    weights = exists.astype(float)
    left = [name for name in grid.levels if name in kept or len(grid.levels[name]) > 1]
    averaged_over: list[str] = []
    # Average within the nests first, so that a nest does not count for more by holding more.
    while others := [name for name in left if name not in kept]:
        nests = [outer for outer in left if any(outer in nesting.get(own, ()) for own in others)]
        inner = [name for name in others if name not in nests] or others
        weights *= _weights(grid, weighting, inner, nests, left)
        averaged_over += [name for name in inner if _varies(grid, name, nesting.get(name, []))]
        left = [name for name in left if name not in inner]
        groups = grid.combination_of(left)
        totals = np.bincount(groups, weights)[groups]
        weights /= np.where(totals > 0, totals, 1)
    groups = grid.combination_of(kept)
    labels = grid.labels(kept)
    shares = sparse.csc_array(
        (weights, groups, np.arange(grid.size + 1)), shape=(len(labels), grid.size)
    )
    if not exists.all():
        shown = np.unique(groups[exists])
        labels = labels.iloc[shown].reset_index(drop=True)
        shares = shares[shown]
    return Averages(labels, shares, tuple(averaged_over))


def _weights(
    grid: Grid, weighting: str, inner: list[str], nests: list[str], every: list[str]
) -> np.ndarray | float:
    """Of each cell, in an average over the `inner` predictors. `every` has the others too."""
    match weighting:
        case "proportional":
            return grid.totals([*inner, *nests])
        case "outer":
            return np.asarray(np.prod([grid.totals([name, *nests]) for name in inner], axis=0))
        case "cells":
            return grid.totals(every)
        case "flat":
            return grid.totals(every) > 0
    return 1.0


def _varies(grid: Grid, name: str, outer: list[str]) -> bool:
    """Whether some nest has several levels of this predictor."""
    if not outer:
        return True
    with_data = grid.cell_weights > 0
    return not _determines(grid.combination_of(outer)[with_data], grid.places[name][with_data])


def nesting_of(grid: Grid) -> Nesting:
    """A factor is nested in another if the data say so, or if no term has it without the other."""
    names = [name for name in grid.levels if len(grid.levels[name]) > 1]
    terms = _terms_for_nesting(grid)
    with_data = {name: grid.places[name][grid.cell_weights > 0] for name in names}

    def needs(inner: str, outer: str) -> bool:
        own_terms = [term for term in terms if inner in term]
        return bool(own_terms) and all(outer in term for term in own_terms)

    nesting: Nesting = {}
    for inner, outer in itertools.permutations(names, 2):
        in_formula = needs(inner, outer) and not needs(outer, inner)
        in_data = _determines(with_data[inner], with_data[outer])
        if (in_formula or in_data) and inner not in nesting.get(outer, ()):
            nesting.setdefault(inner, []).append(outer)
    return nesting


def _terms_for_nesting(grid: Grid) -> list[set[str]]:
    """The predictors of each term. As in R, a variable of several, such as I(u * v), gives none."""
    terms = grid.model.terms
    within = {label: grid.levels.keys() & names_in(terms.variables[label]) for label in terms.used}
    return [
        {name for label in term if len(within[label]) == 1 for name in within[label]}
        for term in terms.terms
    ]


def _determines(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether each level of `inner` occurs with only one level of `outer`."""
    return len(inner) > 0 and is_nested(inner, outer)


def nesting_messages(nesting: Nesting) -> list[str]:
    if not nesting:
        return []
    nests = [
        f"{name} %in% " + (outer[0] if len(outer) == 1 else f"({'*'.join(outer)})")
        for name, outer in nesting.items()
    ]
    return [
        "NOTE: A nesting structure was detected in the fitted model:",
        "    " + ", ".join(nests),
    ]
