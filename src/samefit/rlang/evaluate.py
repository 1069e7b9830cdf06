"""The value of an expression. Only columns, `env` and the listed functions are in reach."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..data.collation import collated
from ..data.table import Table, check_alignment
from ..data.vector import Vector, doubles, logical, texts
from ..errors import SamefitError, suggestion
from . import operators
from .arguments import call_as_r, common_length
from .deparse import deparse
from .functions import bases, contrast_calls, elementwise, factors
from .functions.cut import cut
from .learning import Learner, Memory
from .tree import (
    Call,
    Chain,
    Keyword,
    Name,
    Node,
    Number,
    Text,
    Unary,
    column_name,
    names_in,
)
from .user_values import call_python, from_python

FUNCTIONS = elementwise.FUNCTIONS | factors.FUNCTIONS | bases.FUNCTIONS | contrast_calls.FUNCTIONS
FUNCTIONS["cut"] = cut
CONSTANTS = {"T": True, "F": False, "True": True, "False": False, "pi": np.pi, "np.pi": np.pi}
NOT_COLUMNS = {*CONSTANTS, *contrast_calls.NAMES}
_KEYWORDS = {"TRUE": logical(np.ones(1, bool)), "FALSE": logical(np.zeros(1, bool))}
_KEYWORDS |= {"NA": Vector("logical", np.full(1, np.nan)), "NA_real_": doubles(np.nan)}
_KEYWORDS |= {"NA_integer_": Vector("integer", np.full(1, np.nan)), "NA_character_": texts([None])}


class Scope:
    """Evaluates expressions on one table. `mode` is the `Learner`'s."""

    def __init__(self, table: Table, env: Mapping[str, Any], memory: Memory, mode: str) -> None:
        self.table, self.env, self.memory, self.mode = table, env, memory, mode

    def learner(self, label: str) -> Learner:
        return Learner(self.memory, label, self.mode)

    def variable(self, node: Node) -> Vector:
        """An expression that must have a value for each row."""
        if isinstance(node, Name):
            value = self.value(node)
        else:
            with np.errstate(all="ignore"):
                value = self.value(node)
        if value.length != self.table.length:
            raise node.place.error(
                f"{deparse(node)} has {value.length} values, but the data has {self.table.length} rows."
            )
        return value

    def value(self, node: Node) -> Vector:
        if (name := column_name(node)) is not None:
            return self._named(node, name)
        match node:
            case Number(value, integer):
                return Vector("integer" if integer else "double", np.array([value]))
            case Text(text):
                return texts([text])
            case Keyword(word) if word in _KEYWORDS:
                return _KEYWORDS[word]
            case Unary("(", operand):
                return self.value(operand)
            case Unary(operator, operand) if operator != "~":
                return _at(node, operators.unary, operator, self.value(operand))
            case Chain(operands, signs):
                result, learner = self.value(operands[0]), self._learner_at(node)
                for step, (sign, operand) in enumerate(zip(signs, operands[1:])):
                    own = learner._replace(label=f"{learner.label} [{step}]")
                    result = _at(node, operators.binary, own, sign, result, self.value(operand))
                return result
            case Call():
                return self._call(node)
        raise node.place.error("This has no value here.")

    def _learner_at(self, node: Node) -> Learner:
        if self.mode == "partition" and not any(name in self.table for name in names_in(node)):
            return Learner({}, deparse(node), "fit")  # a constant is the same in every partition
        return self.learner(deparse(node))

    def _named(self, node: Node, name: str) -> Vector:
        # At predict, a name means what it meant in the fit, whichever columns the new rows have.
        was_column = (name, "kind") in self.memory
        if name in self.table and (was_column or self.mode != "predict" or name in self.env):
            return self._column(name)
        if was_column:
            raise SamefitError(f"newdata has no column {name!r}, which the model needs.")
        if name in self.env or name in CONSTANTS:
            value = self.env.get(name, CONSTANTS.get(name))
            check_alignment(self.table.index, value, f"env[{name!r}]")
            return from_python(value, name)
        if name in self.table:
            return self._column(name)
        known = [*self.table.names, *self.env]
        raise node.place.error(f"There is no column {name!r}. {suggestion(name, known)}")

    def _column(self, name: str) -> Vector:
        column = self.table[name]
        if self.mode == "fit":
            kind = self.memory[name, "kind"] = column.kind
        else:
            own = lambda: "" if column.missing().all() else column.kind  # noqa: E731
            kind = self.learner(name).learn("kind", own, _merged_kinds) or column.kind
            column = _as_fitted(name, column, kind)
        if kind not in ("factor", "ordered"):
            return column
        levels = self.learner(name).learn("categories", lambda: column.labels, _merged_levels)
        return factors.conform(name, column, levels)._replace(kind=kind)

    def _call(self, node: Call) -> Vector:
        name, learner = node.function.rpartition("::")[2], self._learner_at(node)
        if callable(self.env.get(node.function)):
            values = [self.value(argument) for argument in node.arguments]
            return _at(node, call_python, learner, self.env[node.function], node.names, values)
        if name == "C":
            return _at(
                node,
                call_as_r,
                contrast_calls.with_contrast,
                (self.value, learner),
                node.names,
                [*node.arguments],
            )
        if name == "cbind":
            return _at(node, _bind, node, [self.value(argument) for argument in node.arguments])
        if name not in FUNCTIONS:
            known = [*FUNCTIONS, "C", "cbind", *(key for key, f in self.env.items() if callable(f))]
            raise node.place.error(
                f"There is no function {name!r}. {suggestion(name, known)} Your own go in env=."
            )
        if ("exclude", Keyword("NULL")) in zip(node.names, node.arguments):
            raise node.place.error(
                'NA cannot be a level. Use ifelse(is.na(x), "none", ...) to name it.'
            )
        given = [None if a == Keyword("NULL") else self.value(a) for a in node.arguments]
        names = [None] * len(given) if name == "c" else node.names
        return _at(node, call_as_r, FUNCTIONS[name], learner, names, given)


def _at(node: Node, function: Callable[..., Vector], *arguments: Any) -> Vector:
    """Call `function`, and point to `node` in its error."""
    try:
        return function(*arguments)
    except SamefitError as error:
        if "\n" in str(error):
            raise
        where = "" if node.place.source else f" In {deparse(node)}"
        raise node.place.error(f"{error}{where}") from error.__cause__


def _merged_kinds(a: str, b: str) -> str:
    return "double" if {a, b} == {"integer", "double"} else a or b


def _merged_levels(a: tuple[str, ...], b: tuple[str, ...]) -> tuple[str, ...]:
    """Partitions that agree on the categories keep their order; else it is as for plain values."""
    if a == b or not (a and b):
        return a or b
    for whole, part in ((a, b), (b, a)):
        if tuple(label for label in whole if label in set(part)) == part:
            return whole
    try:
        return tuple(sorted({*a, *b}, key=float))
    except ValueError:
        return collated({*a, *b})


def _as_fitted(name: str, column: Vector, kind: str) -> Vector:
    """A column of new data, as the kind of vector that it was in the fit."""
    if column.kind == kind or {column.kind, kind} <= {"integer", "double"}:
        return column
    if kind in ("text", "factor", "ordered"):
        return column.as_text()
    if column.missing().all():
        return Vector(kind, np.full(column.length, np.nan))
    if column.kind == "text" and kind in ("date", "time"):
        return operators.parse_times(column, kind)
    if kind == "logical" and column.labels == ("F",):  # as `read` leaves a column that is all F
        return logical(np.zeros(column.length, dtype=bool), column.missing())
    if (column.kind, kind) == ("date", "time"):
        return Vector(kind, column.data * 86400)
    if (column.kind, kind) == ("time", "date"):
        return Vector(kind, column.data / 86400)
    words = {"double": "numbers", "integer": "numbers", "logical": "True and False"}
    raise SamefitError(
        f"Column {name!r} held {words.get(kind, kind + 's')} before, but in these rows it is "
        f"of type {column.kind}. Convert it."
    )


def _bind(node: Call, values: list[Vector]) -> Vector:
    length, rows, labels = common_length(*values), [], list[str]()
    for name, argument, value in zip(node.names, node.arguments, values):
        data = np.atleast_2d(value.numbers())
        rows += list(np.broadcast_to(data, (len(data), length)))
        labels += value.labels or [name or (argument.name if isinstance(argument, Name) else "")]
    if not rows:
        raise SamefitError("cbind() needs columns.")
    return (
        Vector("matrix", np.array(rows), tuple(labels))
        if any(labels)
        else bases.matrix(np.array(rows))
    )
