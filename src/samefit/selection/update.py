"""Refitting with a changed formula or changed arguments."""

from ..data.source import checks_data_once
from ..design.rows import Rows
from ..formula.terms import Terms, expand, parse_formula, sides, substitute
from ..models.protocols import Fit, Kind, require
from ..models.specification import ARGUMENTS, as_data, check_contrasts, check_names
from ..rlang.tree import Chain, Node


def updated(old: Terms, change: Node) -> Terms:
    """In `change`, a dot stands for the same side of `old`."""
    left, right = sides(change)
    assert old.response is not None
    left = old.response if left is None else substitute(left, old.response, inside_calls=True)
    right = substitute(right, old.right, inside_calls=True)
    return expand(expand(Chain((left, right), ("~",))).simplified())


@checks_data_once
def update(
    m: Kind, formula: str | None = None, *, data: object = None, **arguments: object
) -> Kind:
    """Refit with a formula such as ". ~ . - hp", other data, or other arguments of the model's call.

    `drop` leaves out the rows with these labels: those that tables and plots show.

    R: `update(m, . ~ . - hp)`

    >>> m = fit("mpg ~ wt + hp", dataset("mtcars"))
    >>> nobs(update(m, ". ~ . - hp", drop=["Fiat 128"]))
    31
    """
    m = require(m, Fit)  # type: ignore[assignment]
    check_names(arguments, [*ARGUMENTS, "drop", "data", *m.own_arguments])
    own = {name: arguments.pop(name) for name in m.own_arguments if name in arguments}
    source = m.rows.data if data is None else as_data(data)
    settings = m.settings.updated(source, arguments)
    if formula is None:
        written, terms = m.written, expand(m.written, source.names)
    else:
        terms = updated(m.terms, parse_formula(formula))
        written = terms.formula
    changed = m.fitted_to(written, Rows(source, terms, settings), **own)
    if "contrasts" in arguments:
        check_contrasts(settings, changed.design)
    return changed
