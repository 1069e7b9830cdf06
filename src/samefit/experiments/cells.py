"""The effects and means of a model's factors, cell by cell, as R's tables of an aov have them.

A term's effect is what it adds to the fit of the terms before it. So without balance, its means are
adjusted for the terms before it, and not for those after.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import SamefitError, listing, suggestion, warn
from ..formula.terms import Term
from ..models.lm import LinearModel


class Cells(NamedTuple):
    """The first factor varies fastest. `counts` sums weights, and `means` lacks the grand mean."""

    levels: dict[str, tuple[str, ...]]
    counts: np.ndarray
    effects: np.ndarray
    means: np.ndarray

    def labels(self) -> pd.MultiIndex:
        shape = [len(own) for own in self.levels.values()]
        codes = np.unravel_index(np.arange(len(self.counts)), shape, order="F")
        return pd.MultiIndex(list(self.levels.values()), codes, names=list(self.levels))


def factor_terms(m: LinearModel, wanted: str | Iterable[str] | None, most: int) -> dict[str, Term]:
    """The `wanted` terms, or all, that are made of factors and are not wholly aliased."""
    variables = m.design.variables
    terms = {
        label: term
        for label, term, columns in zip(m.terms.labels, m.terms.terms, m.term_columns)
        if len(columns)
    }
    if wanted is not None:
        labels = [wanted] if isinstance(wanted, str) or not np.iterable(wanted) else list(wanted)
        for label in labels:
            if label not in terms:
                raise SamefitError(
                    f"{label!r} is not a term that the model estimates. {suggestion(label, terms)}"
                )
        terms = {label: terms[label] for label in labels}
    numeric = [name for term in terms.values() for name in term if not variables[name].coded]
    factors = {label: term for label, term in terms.items() if set(term).isdisjoint(numeric)}
    hint = f"factor({numeric[0] if numeric else 'x'})"
    if not factors:
        raise SamefitError(f"This needs a factor in the model, such as {hint}.")
    if numeric:
        left_out = listing(label for label in terms if label not in factors)
        warn(f"Non-factors ignored: {left_out}. To compare its values as groups, write {hint}.")
    for label, term in factors.items():
        if (size := math.prod(len(variables[name].labels) for name in term)) > most:
            raise SamefitError(
                f"{label} has {size:,} means, and the limit is {most:,}. Name the terms that you need."
            )
    return factors


@np.errstate(invalid="ignore")  # an empty cell has no mean
def cells_of(m: LinearModel, terms: dict[str, Term]) -> dict[str, Cells]:
    frame = m.frame.with_weight
    weights = frame.weights_at_rows()
    # What each term adds to each fitted value, times the row's weight.
    parts = np.empty((len(m.terms.terms), frame.length))
    for span, q, _, _ in m.orthonormal_blocks():
        for part, columns in zip(parts, m.term_columns):
            part[span] = m.solution.effects[columns] @ q[columns]
    parts *= np.sqrt(weights)
    found = {}
    for label, term in terms.items():
        levels = {name: frame.values[name].labels for name in term}
        shape = [len(labels) for labels in levels.values()]
        codes = [frame.at_rows(frame.values[name].data) for name in term]
        cell = np.ravel_multi_index(codes, shape, order="F")
        counts = np.bincount(cell, weights, math.prod(shape))
        margins = [set(other) <= set(term) for other in m.terms.terms]
        effects = np.bincount(cell, parts[m.terms.terms.index(term)], len(counts)) / counts
        means = np.bincount(cell, parts[margins].sum(axis=0), len(counts)) / counts
        found[label] = Cells(levels, counts, effects, means)
    return found
