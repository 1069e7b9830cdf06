"""Refitting with a changed formula or changed arguments."""

from dataclasses import replace
from typing import Any, TypeVar

from ..design.rows import Rows
from ..design.settings import Settings, checked_settings
from ..errors import SamefitError, suggestion
from ..formula.terms import Terms, expand, parse_formula, sides, substitute
from ..models.fitted import Fitted, as_data, require_model
from ..rlang.tree import Chain, Node

Model = TypeVar("Model", bound=Fitted)


def updated(old: Terms, change: Node) -> Terms:
    """In `change`, a dot stands for the same side of `old`."""
    left, right = sides(change)
    response: Any = old.response
    left = response if left is None else substitute(left, response, inside_calls=True)
    return expand(
        expand(Chain((left, substitute(right, old.right, inside_calls=True)), ("~",))).simplified()
    )


def update(m: Model, formula: str | None = None, *, data: Any = None, **arguments: Any) -> Model:
    """Refit with a formula such as ". ~ . - hp", other data, or other arguments of `fit`."""
    require_model(m)
    for name in arguments.keys() - (known := vars(Settings()).keys()):
        raise SamefitError(f"update has no argument {name!r}. {suggestion(name, [*known, 'data'])}")
    source = m.rows.data if data is None else as_data(data)
    settings = replace(m.settings, **checked_settings(source, arguments))
    if formula is None:
        written, terms = m.written, expand(m.written, source.names)
    else:
        terms = updated(m.terms, parse_formula(formula))
        written = terms.formula
    return m.of(written, Rows(source, terms, settings), check_contrasts="contrasts" in arguments)
