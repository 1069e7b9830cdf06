"""Models near a given one, all solved from one triangular factor."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..design.blocks import term_starts, triangle_of
from ..design.coding import CodedTerm
from ..design.frame import Frame
from ..design.rows import Rows, why_rows_differ
from ..design.solving import aliasing_rule
from ..errors import SamefitError
from ..formula.terms import Term, Terms, expand
from ..linalg.least_squares import Solution, solve
from ..linalg.nested import gain, gain_within, loss_norms
from ..linalg.triangle import merge
from ..models.lm import LinearModel
from ..models.specification import design_of
from ..rlang.tree import Chain, Node, joined


class Changes(NamedTuple):
    """For each candidate: the rank it gains or loses, and the roots of that sum and of its RSS."""

    base: Solution
    df: np.ndarray
    roots: np.ndarray
    residual_norms: np.ndarray


def with_terms(terms: Terms, sign: str, nodes: list[Node], simplify: bool = True) -> Terms:
    """`terms` plus or minus the given ones."""
    response: Node = terms.response  # type: ignore[assignment]
    changed = expand(Chain((response, Chain((terms.right, *nodes), (sign,) * len(nodes))), ("~",)))
    return expand(changed.simplified()) if simplify else changed


def term_node(terms: Terms, term: Term) -> Node:
    return joined(":", [terms.variables[label] for label in term])


def _key(term: CodedTerm) -> frozenset[tuple[str, bool]]:
    return frozenset((part.variable, part.full) for part in term)


def _length(frame: Frame) -> int:
    return frame.with_weight.length


class Pool:
    """Holds the columns of every term met so far, in each coding that it has had.

    Dropping a term can change how another is coded. Only then are the rows read again.
    """

    def __init__(self, m: LinearModel, upper: Terms | None = None) -> None:
        self.model, self.rows, self.variables = m, m.rows, m.design.variables
        self.coded = {_key(term): term for term in m.design.terms}
        self.triangle = m.triangle
        if upper and not {v for term in upper.terms for v in term} <= self.variables.keys():
            nodes = [term_node(upper, term) for term in upper.terms]
            self.rows = self.same_rows(with_terms(m.terms, "+", nodes, simplify=False))
            design = self.rows.reduce(
                lambda frame, t=self.rows.terms, s=m.settings: design_of(t, s, frame.values),  # type: ignore[misc]
                lambda designs: designs[0],
            )
            self.variables = design.variables
            self._extend(design.terms)
        else:
            self._index()

    def same_rows(self, terms: Terms) -> Rows:
        m = self.model
        rows = Rows(m.rows.data, terms, m.settings)
        if rows.total(_length) != m.solution.nobs:
            raise SamefitError(
                "The models to compare would be fitted to different rows. "
                + why_rows_differ(m.rows, rows)
            )
        return rows

    def _index(self) -> None:
        ends = term_starts(self.coded.values())
        self.lines = {key: range(start, end) for key, start, end in zip(self.coded, ends, ends[1:])}
        self.rule = aliasing_rule(self.rows, list(self.coded.values()))

    def _extend(self, terms: Sequence[CodedTerm]) -> None:
        self.coded = self.coded | {
            _key(term): term for term in terms if _key(term) not in self.coded
        }
        self.triangle = self.rows.reduce(partial(triangle_of, list(self.coded.values())), merge)
        self._index()

    def columns(self, terms: Terms) -> dict[frozenset[str], range]:
        """For each term, its columns in the factor."""
        used = {label: self.variables[label] for term in terms.terms for label in term}
        coded = design_of(terms, self.model.settings, used).terms
        keys = [_key(term) for term in coded]
        if not self.lines.keys() >= set(keys):
            self._extend(coded)
        return {frozenset(term): self.lines[key] for term, key in zip(terms.terms, keys)}

    def solve(self, groups: Sequence[range]) -> Solution:
        m, columns = self.model, [line for group in groups for line in group]
        return solve(self.triangle, m.design.intercept, self.rule, columns)

    def deletions(self, terms: Terms, candidates: Sequence[Term]) -> Changes:
        """As in R, the other terms keep the columns that they have."""
        columns = self.columns(terms)
        base = self.solve(list(columns.values()))
        if base.rank == len(base.block_columns):
            ends = np.cumsum([base.intercept, *map(len, columns.values())])
            places = {
                term: np.arange(start, end) for term, start, end in zip(columns, ends, ends[1:])
            }
            groups = [places[frozenset(term)] for term in candidates]
            df, roots = np.array([len(group) for group in groups]), loss_norms(base, groups)
        else:
            tables = []
            for term in map(frozenset, candidates):
                last = self.solve(
                    [*(own for other, own in columns.items() if other != term), columns[term]]
                )
                tables.append(gain_within(base, last, len(last.block_columns) - len(columns[term])))
            df, roots = np.array(tables).reshape(-1, 2).T
        return Changes(base, df, roots, np.hypot(base.residual_norm, roots))

    def additions(self, terms: Terms, upper: Terms, candidates: Sequence[Term]) -> Changes:
        """As in R, each candidate has the columns that it would have with all of them added."""
        columns = self.columns(
            with_terms(terms, "+", [term_node(upper, term) for term in candidates])
        )
        present = [columns[frozenset(term)] for term in terms.terms]
        own = list(self.columns(terms).values())
        base = self.solve(own)
        if present != own:  # adding recodes the terms that are in, so each model is solved whole
            models = (with_terms(terms, "+", [term_node(upper, term)]) for term in candidates)
            larger = [self.solve(list(self.columns(model).values())) for model in models]
            norms = np.array([solution.residual_norm for solution in larger])
            roots = np.sqrt((base.residual_norm - norms).clip(0)) * np.sqrt(
                base.residual_norm + norms
            )
            return Changes(base, np.array([s.rank - base.rank for s in larger]), roots, norms)
        larger = [self.solve([*present, columns[frozenset(term)]]) for term in candidates]
        df, roots = (
            np.array([gain(solution, len(base.block_columns)) for solution in larger])
            .reshape(-1, 2)
            .T
        )
        return Changes(base, df, roots, np.array([solution.residual_norm for solution in larger]))


def droppable(terms: Terms, lower: Terms | None = None) -> list[Term]:
    """Terms that no other contains, and that `lower` does not hold."""
    crossed = [set(term) for term in terms.terms if len(term) > 1]
    fixed = {frozenset(term) for term in lower.terms} if lower else set()
    return [
        t for t in terms.terms if frozenset(t) not in fixed and not any(set(t) < o for o in crossed)
    ]


def addable(terms: Terms, upper: Terms) -> list[Term]:
    """Terms of `upper` that contain no other term still to be added."""
    present = {frozenset(term) for term in terms.terms}
    absent = {frozenset(term): term for term in upper.terms if frozenset(term) not in present}
    return [
        term for own, term in absent.items() if len(own) == 1 or not any(o < own for o in absent)
    ]
