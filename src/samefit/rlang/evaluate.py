"""The value of an expression. Only columns, `env` and the listed functions are in reach."""

import copy
import difflib
from collections.abc import Callable, Mapping
from functools import partial
from typing import ParamSpec, TypeVar

import numpy as np
import pandas as pd

from ..data.table import Table, check_alignment
from ..data.vector import Vector, doubles, texts
from ..errors import SamefitError
from . import operators, subscripts
from .arguments import call_as_r, flag, string
from .columns import as_in_fit
from .deparse import deparse, quote_name
from .functions import bases, contrast_calls, elementwise, factors, groups, matrices, vectors
from .functions.cut import cut
from .learning import Learner, Memory
from .objects import MODEL_FUNCTIONS, DataFrame, Labelled, Object, as_object, is_model, labelled
from .tree import (
    EMPTY,
    SUBSCRIPTS,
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
from .user_values import call_python

P = ParamSpec("P")
T = TypeVar("T")

FUNCTIONS = {
    **elementwise.FUNCTIONS,
    **factors.FUNCTIONS,
    **bases.FUNCTIONS,
    **contrast_calls.FUNCTIONS,
    **groups.FUNCTIONS,
    **matrices.FUNCTIONS,
    **vectors.FUNCTIONS,
    "cut": cut,
}
CONSTANTS = {"T": True, "F": False, "True": True, "False": False, "pi": np.pi, "np.pi": np.pi}
NOT_COLUMNS = {*CONSTANTS, *contrast_calls.NAMES, *groups.STATISTICS}

_PACKAGES = ("base", "stats", "splines", "utils")  # whose functions need no prefix
_KEYWORDS = {
    "TRUE": ("logical", True),
    "FALSE": ("logical", False),
    "NA": ("logical", np.nan),
    "NA_real_": ("double", np.nan),
    "NA_integer_": ("integer", np.nan),
    "NA_character_": ("text", -1),
}
# In R these make a new factor, without the contrasts that C() gave to the old one.
_FORGET_CONTRASTS = {"droplevels", "relevel", "reorder", "rep"}
_REFUSED = {
    "lag": "R's own lag() does not shift the values in a model. Write dplyr::lag(x).",
    "lead": "Write dplyr::lead(x).",
}


class Scope:
    """Evaluates expressions on one table. `mode` is the `Learner`'s.

    `index` labels the rows for which a variable must have values. They are the table's, unless the
    response has others, as `y[-1]` does.
    """

    def __init__(self, table: Table, env: Mapping[str, object], memory: Memory, mode: str) -> None:
        self.table = table
        self.env = env
        self.memory = memory
        self.mode = mode
        self.index = table.index
        self._objects: dict[Node, Object] = {}  # so that d$x is taken once, however often named

    def learner(self, label: str) -> Learner:
        return Learner(self.memory, label, self.mode, self.table.length)

    def with_index(self, index: pd.Index) -> "Scope":
        scope = copy.copy(self)
        scope.index = index
        return scope

    def variable(self, node: Node) -> Vector:
        """An expression that must have a value for each row."""
        value = self.variable_of_any_length(node)
        if value.length != len(self.index):
            whose = "the data" if self.index is self.table.index else "the response"
            raise node.place.error(
                f"{deparse(node)} has {value.length} values, but {whose} has {len(self.index)} rows."
            )
        return value

    def variable_of_any_length(self, node: Node) -> Vector:
        if isinstance(node, Name):
            return self.value(node)
        with np.errstate(all="ignore"):
            found = self._object(node)
        if isinstance(found, DataFrame):
            raise node.place.error(
                'This is a table. Write d$x or d[, "x"] for one column, and as.matrix() for several.'
            )
        return self._as_vector(node, found)

    def value(self, node: Node) -> Vector:
        return self._as_vector(node, self._object(node))

    def row_labels(self, node: Node, length: int) -> pd.Index | None:
        """The labels that the `length` values of an expression take from what is in it."""
        if column_name(node) is None and not self._gives_object(node):
            if isinstance(node, Call) and node.function == "diff" and node.arguments:
                before = self.row_labels(node.arguments[0], self.table.length)
                return None if before is None else before[len(before) - length :]
            found = (self.row_labels(child, length) for child in node.children)
            return next((labels for labels in found if labels is not None), None)
        try:
            index = _index_of(self._object(node))
        except SamefitError:  # a name that is no variable, such as that of a contrast
            return None
        return index if index is not None and len(index) == length else None

    def _as_vector(self, node: Node, found: Object) -> Vector:
        if not isinstance(found, Labelled | DataFrame):
            hint = "fitted() or residuals()" if is_model(found) else "$"
            raise node.place.error(
                f"{deparse(node)} is not a vector. Take one from it with {hint}."
            )
        if not (found.index is None or found.index is self.index or chooses_rows(node)):
            check_alignment(self.index, found, deparse(node))
        return found.vector if isinstance(found, Labelled) else _at(node, found.as_matrix)

    def _gives_object(self, node: Node) -> bool:
        if not isinstance(node, Call) or callable(self.env.get(node.function)):
            return False
        return node.function in SUBSCRIPTS or _bare(node.function) in MODEL_FUNCTIONS

    def _object(self, node: Node) -> Object:
        if (name := column_name(node)) is not None:
            return self._named(node, name)
        match node:
            case Unary("(", operand):
                return self._object(operand)
            case Call(function) if self._gives_object(node):
                if node not in self._objects:
                    find = self._subscripted if function in SUBSCRIPTS else self._call_on_model
                    self._objects[node] = find(node)
                return self._objects[node]
            case Call():
                return Labelled(self._call(node))
        return Labelled(self._computed(node))

    def _computed(self, node: Node) -> Vector:
        match node:
            case Number(value, integer):
                return Vector("integer" if integer else "double", np.array([value]))
            case Text(text):
                return texts([text])
            case Keyword(word) if word in _KEYWORDS:
                kind, constant = _KEYWORDS[word]
                return Vector(kind, np.array([constant]))
            case Unary(operator, operand) if operator != "~":
                return _at(node, operators.unary, operator, self.value(operand))
            case Chain(operands, signs):
                learner = self._learner_at(node)
                result = self.value(operands[0])
                for step, (sign, operand) in enumerate(zip(signs, operands[1:])):
                    at_step = learner._replace(label=f"{learner.label} [{step}]")
                    result = _at(node, operators.binary, at_step, sign, result, self.value(operand))
                return result
        raise node.place.error("This has no value here.")

    def _mentions_column(self, node: Node) -> bool:
        return any(self.is_column(name) for name in names_in(node))

    def is_column(self, name: str) -> bool:
        """At predict, a name means what it meant in the fit, whichever columns the new rows have."""
        if (name, "kind") in self.memory:
            return True
        is_constant = self.mode == "predict" and name in CONSTANTS and name not in self.env
        return name in self.table and not is_constant

    def _learner_at(self, node: Node) -> Learner:
        if self.mode == "partition" and not self._mentions_column(node):
            return Learner({}, deparse(node), "fit")  # a constant is the same in every partition
        return self.learner(deparse(node))

    def _named(self, node: Node, name: str) -> Object:
        if self.is_column(name):
            if name not in self.table:
                raise SamefitError(f"newdata has no column {name!r}, which the model needs.")
            return Labelled(as_in_fit(self.learner(name), self.table[name]), self.table.index)
        if name in self.env or name in CONSTANTS:
            return as_object(self.env.get(name, CONSTANTS.get(name)), name)
        raise node.place.error(self.table.why_missing(name, self.env))

    def _subscripted(self, node: Call) -> Object:
        match node:
            case Call("$", (Name(owner), Text(name))) if name in self.table:
                if not (owner in self.env or self.is_column(owner) or self.table.is_callers):
                    raise node.place.error(
                        f"With data, only its columns and env= are in reach. Name the column alone, "
                        f"as {quote_name(name)}, or leave data out."
                    )
        target = self._object(node.arguments[0])
        match node:
            case Call("$", (_, Text(name))):
                return _at(node, subscripts.field, target, name)
        # A condition in the brackets must line up with what it chooses from.
        index = _index_of(target)
        inside = self.with_index(pd.RangeIndex(0) if index is None else index)
        given: list[Vector | None] = []
        drop = True
        for label, argument in zip(node.names[1:], node.arguments[1:]):
            if label == "drop":
                drop = _at(node, flag, self.value(argument), True, "drop")
            else:
                given.append(None if argument == EMPTY else inside.value(argument))
        picks_rows = isinstance(target, Labelled) and given and given[0] is not None
        if picks_rows and self._mentions_column(node.arguments[0]):
            _at(node, self._learner_at(node).works_across, self._as_vector(node, target))
        if node.function == "[":
            return _at(node, subscripts.part, target, given, drop)
        return _at(node, subscripts.element, target, given)

    def _call_on_model(self, node: Call) -> Labelled:
        name = _bare(node.function)
        model = self._object(node.arguments[0]) if node.arguments else None
        if not is_model(model):
            raise node.place.error(f"{name}() needs a fitted model from samefit's fit() or glm().")
        if node.names[1:] not in ((), ("type",)):
            raise node.place.error(f"In a formula, {name}() takes only a model and type = ....")
        options = {}
        if len(node.arguments) > 1:
            options["type"] = string(self.value(node.arguments[1]), "", "type")
        try:
            return labelled(_at(node, MODEL_FUNCTIONS[name], model, **options), deparse(node))
        except TypeError as error:
            raise node.place.error(f"{name}() cannot be called like this: {error}") from None

    def _call(self, node: Call) -> Vector:
        name = _bare(node.function)
        learner = self._learner_at(node)
        if callable(function := self.env.get(node.function)):
            values = [self.value(argument) for argument in node.arguments]
            return _at(node, call_python, learner, function, node.names, values)
        if name == "C":
            with_contrast = partial(contrast_calls.with_contrast, self.value)
            nodes = [None if argument == EMPTY else argument for argument in node.arguments]
            return _at(node, call_as_r, with_contrast, learner, node.names, nodes)
        if name == "cbind":
            return _at(node, matrices.bind, node, list(map(self.value, node.arguments)))
        if name in ("nrow", "ncol") and len(node.arguments) == 1:
            return self._size(node, learner)
        if name not in FUNCTIONS:
            raise node.place.error(self._why_no_function(name))
        if ("exclude", Keyword("NULL")) in zip(node.names, node.arguments):
            raise node.place.error(
                'NA cannot be a level. Use ifelse(is.na(x), "none", ...) to name it.'
            )
        given = [self._argument(name, argument) for argument in node.arguments]
        names = [None] * len(given) if name == "c" else node.names
        result = _at(node, call_as_r, FUNCTIONS[name], learner, names, given)
        return result._replace(contrast=None) if name in _FORGET_CONTRASTS else result

    def _argument(self, function: str, argument: Node) -> Vector | None:
        match argument:
            case Keyword("NULL" | ""):
                return None
            case Name(name) if function in groups.FUNCTIONS and name in groups.STATISTICS:
                if not self.is_column(name):
                    return texts([name])
        found = self._object(argument)
        if isinstance(found, DataFrame) and function in ("length", "seq"):
            return doubles(np.arange(len(found.columns)) + 1)  # to R, it is a list of columns
        return self._as_vector(argument, found)

    def _size(self, node: Call, learner: Learner) -> Vector:
        found = self._object(node.arguments[0])
        if isinstance(found, DataFrame):
            rows, columns = len(found.index), len(found.columns)
        else:
            columns, rows = np.atleast_2d(self._as_vector(node, found).data).shape
        if node.function.endswith("ncol"):
            return doubles(columns)
        return Vector("integer", learner.total("rows", lambda: [[rows]]))

    def _why_no_function(self, name: str) -> str:
        if name in _REFUSED:
            return _REFUSED[name]
        known = [*FUNCTIONS, *MODEL_FUNCTIONS, "C", "cbind", "nrow", "ncol"]
        known += [key for key, value in self.env.items() if callable(value)]
        close = difflib.get_close_matches(name.casefold(), known, n=1, cutoff=0.8)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        return f"There is no function {name!r}.{hint} Your own go in env=."


def chooses_rows(node: Node) -> bool:
    """Whether an expression has a subscript for rows, which pairs them by position on purpose."""
    return any(
        isinstance(part, Call) and part.function == "[" and part.arguments[1:2] != (EMPTY,)
        for part in node.walk()
    )


def _index_of(found: Object) -> pd.Index | None:
    return found.index if isinstance(found, Labelled | DataFrame) else None


def _bare(function: str) -> str:
    package, _, name = function.rpartition("::")
    return name if package in _PACKAGES else function


def _at(node: Node, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `function`, and point to `node` in its error."""
    try:
        return function(*args, **kwargs)
    except SamefitError as error:
        if "\n" in str(error):
            raise
        where = "" if node.place.source else f" In {deparse(node)}"
        raise node.place.error(f"{error}{where}") from error.__cause__
