"""The model frame: each variable evaluated, and the rows that the fit uses."""

import operator
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from ..data.table import Table
from ..data.vector import Vector, first_non_number
from ..errors import SamefitError
from ..formula.terms import Terms
from ..rlang.evaluate import Scope, chooses_rows
from ..rlang.functions.factors import as_factor, conform, text_as_factor
from ..rlang.learning import Shares, Unlearned
from ..rlang.parse import parse
from ..rlang.tree import SUBSCRIPTS, Call, Node, column_name, names_in
from .kept_rows import chosen_rows, complete_rows, no_rows_error, without_labels
from .settings import OFFSET, SUBSET, WEIGHTS, Settings, check_length

LEVELS_IN_USE = "levels in use"


@dataclass(frozen=True, eq=False)
class Frame:
    """Vectors keep the table's length; `rows` says which of its rows count (None for all).

    `chosen` is the rows before those with missing values were dropped. `response_values` is the
    response of any kind; `response` is its numbers, and None for a factor or a matrix.
    """

    table: Table
    values: dict[str, Vector]
    response: np.ndarray | None = None
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None
    rows: np.ndarray | None = None
    chosen: np.ndarray | None = None
    response_values: Vector | None = None

    @property
    def length(self) -> int:
        return self.table.length if self.rows is None else len(self.rows)

    @property
    def dropped(self) -> int:
        return (self.table.length if self.chosen is None else len(self.chosen)) - self.length

    @property
    def positions(self) -> np.ndarray:
        return np.arange(self.table.length) if self.rows is None else self.rows

    @property
    def index(self) -> pd.Index:
        return self.table.index if self.rows is None else self.table.index.take(self.rows)

    def at_rows(self, values: np.ndarray) -> np.ndarray:
        return values if self.rows is None else values.take(self.rows, axis=-1)

    def in_span(self, values: np.ndarray, span: slice) -> np.ndarray:
        """`values` at a stretch of the rows."""
        return values[..., span] if self.rows is None else values.take(self.rows[span], axis=-1)

    def response_at_rows(self) -> np.ndarray:
        assert self.response is not None
        return self.at_rows(self.response)

    def weights_at_rows(self) -> np.ndarray:
        """Ones, if there are no weights."""
        return np.ones(self.length) if self.weights is None else self.at_rows(self.weights)

    @cached_property
    def has_weight(self) -> np.ndarray | slice:
        """Which of the rows have weight."""
        if self.weights is None or (positive := self.at_rows(self.weights) > 0).all():
            return slice(None)
        return np.flatnonzero(positive)

    @property
    def with_weight(self) -> "Frame":
        """Without the rows of zero weight."""
        return self.within(None if isinstance(self.has_weight, slice) else self.has_weight)

    def within(self, places: np.ndarray | None) -> "Frame":
        """With only the rows at these places among its own."""
        if places is None:
            return self
        return replace(self, rows=places if self.rows is None else self.rows[places])


def model_frame(scope: Scope, terms: Terms, settings: Settings) -> Frame:
    table = scope.table
    used = terms.used
    sources: dict[str, Node | Vector] = dict(terms.variables)
    if table.is_part:
        _require_columns(scope, sources, "the rows to refit")
    elif scope.mode == "fit" and terms.response and not _is_column(scope, terms.response):
        scope, sources[terms.response_label] = _with_rows_of(terms.response, scope)
    per_row = {WEIGHTS: settings.weights, OFFSET: settings.offset, SUBSET: settings.subset}
    for key, given in per_row.items():
        if given is not None:
            sources[key] = parse(given) if isinstance(given, str) else given
    values = _evaluate(scope, sources, used | {terms.response_label})
    if scope.mode == "fit":
        table.check_unchanged()
    if scope.index is not table.index:
        table = Table.of_rows(scope.index)
        if isinstance(settings.subset, Vector) and settings.subset.kind == "integer":
            raise SamefitError(f"{SUBSET} must be a condition where the response chooses rows.")
    for label in (WEIGHTS, OFFSET):
        if label in values:
            check_length(label, values[label], table)
    if scope.mode == "partition" and SUBSET in values and values[SUBSET].kind != "logical":
        raise SamefitError(f"{SUBSET} must be a condition, as the rows have no numbers.")
    chosen = chosen_rows(values.pop(SUBSET), table) if SUBSET in values else None
    if settings.drop:
        chosen = without_labels(chosen, settings.drop, table)
    needed = used | {terms.response_label, *terms.offsets, WEIGHTS, OFFSET}
    rows = complete_rows(table, values, needed, chosen, settings.na_action)
    frame = Frame(table, {}, rows=rows, chosen=chosen)
    weights = checked_weights(frame, values[WEIGHTS]) if WEIGHTS in values else None
    if scope.mode == "fit" and not frame.length:
        raise no_rows_error(values, chosen)
    coded = _drop_unused(scope, frame, {label: v for label, v in values.items() if label in used})
    label = terms.response_label
    response = values[label]
    if response.coded:
        response = _drop_unused(scope, frame, {label: response})[label]
    one_column = not response.coded and len(response.labels) <= 1
    return replace(
        frame,
        values=coded,
        response=response.single_column().data if one_column else None,
        response_values=response,
        weights=weights,
        offset=_offset(terms, values),
    )


def _is_column(scope: Scope, node: Node) -> bool:
    name = column_name(node)
    return name is not None and scope.is_column(name)


def _with_rows_of(response: Node, scope: Scope) -> tuple[Scope, Vector]:
    """The response, and a scope with its rows: `y[-1]` and `diff(y)` have fewer than the table."""
    value = scope.variable_of_any_length(response)
    if value.length == scope.table.length and not chooses_rows(response):
        return scope, value
    index = scope.row_labels(response, value.length)
    if index is None:
        index = scope.index if value.length == scope.table.length else pd.RangeIndex(value.length)
    if not index.equals(scope.index):
        scope = scope.with_index(index)
    return scope, value


def _require_columns(scope: Scope, sources: Mapping[str, Node | Vector], rows: str) -> None:
    """Refuse variables whose rows are not the table's: R would give the old fit in silence."""
    for label, node in sources.items():
        if isinstance(node, Vector) or follows_table(scope, node):
            continue
        if (name := column_name(node)) is not None:
            raise SamefitError(f"There is no column {name!r} in {rows}, and the model needs it.")
        raise SamefitError(
            f"{label} takes its values from outside the table, so it cannot be applied to "
            f"{rows}. Fit with plain names and data, as in fit('y ~ x', d)."
        )


def follows_table(scope: Scope, node: Node) -> bool:
    """Whether a variable has a value for each row of whichever table it is given."""
    names = names_in(node)
    columns = [name for name in names if scope.is_column(name)]
    outside = [scope.env[name] for name in names if name in scope.env and name not in columns]
    if not columns:
        return False
    if all(map(np.isscalar, outside)) or not all(name in scope.table for name in columns):
        return True  # evaluating it will tell of a column that is missing
    # Values from outside the table may be knots, a lookup or a column of their own. Try a table
    # with no rows: only such a column still gives values, and so fails the check of length.
    learned = Scope(scope.table, scope.env, dict(scope.memory), scope.mode)
    no_rows = Scope(scope.table.take(np.empty(0, int)), scope.env, learned.memory, "predict")
    try:
        if scope.mode == "fit":
            learned.variable(node)
        no_rows.variable(node)
    except SamefitError:
        return False
    return True


def new_frame(
    scope: Scope, terms: Terms, settings: Settings, fitted: Mapping[str, Vector]
) -> Frame:
    """All the rows of new data, with each factor coded as it is in `fitted`."""
    if isinstance(settings.offset, Vector):
        raise SamefitError(
            "The offset was an array, so new rows have none. Fit with an expression: offset='z'."
        )
    sources: dict[str, Node | Vector] = {k: terms.variables[k] for k in (*fitted, *terms.offsets)}
    if settings.offset is not None:
        sources[OFFSET] = parse(settings.offset)
    _require_columns(scope, sources, "newdata")
    values = _evaluate(scope, sources, ())
    for label, known in fitted.items():
        if known.coded:
            values[label] = conform(label, values[label].as_text(), known.labels)
        elif values[label].coded or values[label].data.shape[:-1] != known.data.shape[:-1]:
            raise SamefitError(f"{label} is not of the type that it had in the fit.")
    return Frame(scope.table, values, offset=_offset(terms, values))


def _evaluate(
    scope: Scope, sources: dict[str, Node | Vector], used: Container[str]
) -> dict[str, Vector]:
    """Text among the `used` variables becomes factors."""
    values: dict[str, Vector] = {}
    shares: Shares = {}
    for label, source in sources.items():
        try:
            if isinstance(source, Vector):
                value = source
            else:
                value = scope.value(source) if label == SUBSET else scope.variable(source)
            if value.kind == "text" and label in used:
                learner = scope.learner(label + " ")
                if isinstance(source, Node) and _is_bare(source):
                    value = text_as_factor(learner, label, value)
                else:
                    value = as_factor(learner, value)
            values[label] = value
        except Unlearned as unlearned:  # go on, so that one pass serves every variable
            shares |= unlearned.shares
    if shares:
        raise Unlearned(shares)
    return values


def _is_bare(node: Node) -> bool:
    """Whether a variable is a column as it stands, such as x or d$x."""
    return column_name(node) is not None or (isinstance(node, Call) and node.function in SUBSCRIPTS)


def _numbers(label: str, value: Vector) -> np.ndarray:
    if value.coded:
        what = "text" if value.kind == "text" else "a factor"
        odd = first_non_number(value.labels)
        example = "" if odd is None else f", with cells such as {odd!r}"
        raise SamefitError(
            f"{label} must be numbers, but it is {what}{example}. Correct such cells, "
            "declare them missing (na_strings= in read), or convert the column."
        )
    return value.single_column().data


def numeric_response(terms: Terms, frame: Frame) -> np.ndarray:
    """The response of a model that needs one column of numbers."""
    if frame.response is not None:
        return frame.response
    node, value = terms.response, frame.response_values
    assert node is not None and value is not None
    if not value.coded:
        raise node.place.error("This needs one response, not several. Fit each one.")
    if len(value.labels) == 2 and first_non_number(value.labels):
        raise SamefitError(
            f"The response {terms.response_label} must be numbers, but it has the two levels "
            f'{value.labels[0]!r} and {value.labels[1]!r}. Use glm with family="binomial".'
        )
    name = column_name(node)
    if name is not None and name in frame.table and frame.table[name].kind == "text":
        value = value.as_text()
    return _numbers(f"The response {terms.response_label}", value)


def refuse_error_term(terms: Terms) -> None:
    if terms.error:
        raise terms.error.place.error("Error strata need aov(), which takes the same arguments.")


def _offset(terms: Terms, values: dict[str, Vector]) -> np.ndarray | None:
    parts = [
        _numbers(label, values[label]) for label in (*terms.offsets, OFFSET) if label in values
    ]
    return np.sum(parts, axis=0, dtype=float) if parts else None


def checked_weights(frame: Frame, value: Vector) -> np.ndarray:
    weights = _numbers(WEIGHTS, value).astype(float, copy=False)
    if (negative := frame.at_rows(weights) < 0).any():
        row = frame.table.row(frame.positions[negative.argmax()])
        raise SamefitError(f"{WEIGHTS} is negative in {row}. Weights must be zero or more.")
    return weights


def _drop_unused(scope: Scope, frame: Frame, values: dict[str, Vector]) -> dict[str, Vector]:
    """Factors keep the levels that the kept rows have; a logical always has both of its own."""
    shares: Shares = {}
    for label, value in values.items():
        if value.kind == "logical":
            codes = np.where(value.missing(), -1, value.data).astype(np.int8)
            values[label] = Vector("factor", codes, ("FALSE", "TRUE"))
        elif value.coded:
            in_use = value._replace(data=frame.at_rows(value.data)).used
            try:
                used = scope.learner(label).learn(LEVELS_IN_USE, in_use, operator.or_)
                if not used.any():
                    raise SamefitError("No rows are left: each is missing or left out.")
                values[label] = value.recoded(tuple(compress(value.labels, used)))
            except Unlearned as unlearned:
                shares |= unlearned.shares
    if shares:
        raise Unlearned(shares)
    return values
