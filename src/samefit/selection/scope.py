"""Which terms a model may lose or gain."""

from collections.abc import Sequence
from typing import TypeAlias

from ..formula.terms import Term, Terms, expand, parse_formula
from ..models.protocols import Fit
from ..rlang.tree import Chain, Node, joined
from .update import updated

# A formula in which a dot is the model, a list of terms, or a model that stands for its formula.
Scope: TypeAlias = str | Sequence[str] | Fit


def scope_terms(m: Fit, scope: Scope) -> Terms:
    if isinstance(scope, Fit):
        return scope.terms
    if isinstance(scope, list | tuple):
        scope = " + ".join(map(str, scope)) or "1"
    if isinstance(scope, str) and "~" not in scope:
        scope = "~" + scope
    return updated(m.terms, parse_formula(scope, "scope"))


def with_terms(terms: Terms, sign: str, nodes: list[Node], simplify: bool = True) -> Terms:
    """`terms` plus or minus the given ones."""
    assert terms.response is not None
    right = Chain((terms.right, *nodes), (sign,) * len(nodes))
    changed = expand(Chain((terms.response, right), ("~",)))
    return expand(changed.simplified()) if simplify else changed


def term_node(terms: Terms, term: Term) -> Node:
    return joined(":", [terms.variables[label] for label in term])


def lacking(terms: Terms, wanted: Terms) -> list[Term]:
    """The terms of `wanted` that are not in `terms`, whatever the order of their variables."""
    present = set(map(frozenset, terms.terms))
    return [term for term in wanted.terms if frozenset(term) not in present]


def droppable(terms: Terms, lower: Terms | None = None) -> list[Term]:
    """Terms that no other contains, and that `lower` does not hold."""
    interactions = [set(term) for term in terms.terms if len(term) > 1]
    free = terms.terms if lower is None else lacking(lower, terms)
    return [term for term in free if not any(set(term) < other for other in interactions)]


def addable(terms: Terms, upper: Terms) -> list[Term]:
    """Terms of `upper` that contain no other term still to be added."""
    absent = {frozenset(term): term for term in lacking(terms, upper)}
    return [
        term
        for variables, term in absent.items()
        if len(term) == 1 or not any(other < variables for other in absent)
    ]
