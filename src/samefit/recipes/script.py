"""An R script under construction. Each table and each model appears in it once."""

import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple, Protocol, TypeVar, cast

import numpy as np
import pandas as pd

from ..data.table import Table
from ..data.vector import Vector
from ..errors import SamefitError
from ..rlang.deparse import deparse, quote_name, quote_text
from ..rlang.tree import Name, Node
from . import literals
from .recipe import Recipe

T = TypeVar("T")
_DOTS = re.compile(r"\.\.(\.|\d+)")


class Repeatable(Protocol):
    def recipe(self, script: "Script") -> Recipe: ...


class Code(str):
    """Text that is R code already, and so is not quoted."""


class Assignment(NamedTuple):
    name: str
    recipe: Recipe


@dataclass
class DataFrame:
    """A data frame for R. `index` gives its row names, and `factors` its text used only as factors."""

    index: pd.Index
    columns: dict[str, Vector] = field(default_factory=dict)
    factors: set[str] = field(default_factory=set)

    def row_names(self) -> Vector | None:
        """None where R would refuse them, as it does repeated labels."""
        index = self.index
        if index.dtype.kind in "iu" and index.is_unique and np.abs(index).max() < 2**31:
            return Vector("integer", index.to_numpy(np.int64))
        names = tuple(map(str, index))
        return Vector("text", np.arange(len(names)), names) if len({*names}) == len(names) else None


class Script:
    """`assignments` run in order, once `frames` have been loaded under their names."""

    def __init__(self) -> None:
        self.frames: dict[str, DataFrame] = {}
        self.assignments: list[Assignment] = []
        self.renamed: dict[str, str] = {}  # from a stand-in to the column's own name
        self.reserved: set[str] = set()  # the user's own variables
        self._redefined_at = 0  # the calls before this assignment may have meant other things
        self._defined: set[str] = set()
        self._named: dict[int, tuple[object, str]] = {}  # holds each object, so that ids stay valid

    def name(self, result: Repeatable, stem: str = "model") -> str:
        """The variable that holds `result`. Its recipe joins the script if it is not there yet."""
        if id(result) not in self._named:
            self._named[id(result)] = result, self.assign(stem, result.recipe(self))
        return self._named[id(result)][1]

    def assign(self, stem: str, recipe: Recipe) -> str:
        """A variable with `recipe`'s value: a new one, unless the same call is there already."""
        for earlier in self.assignments[self._redefined_at :]:
            if earlier.recipe.call == recipe.call and earlier.name.startswith(stem):
                return earlier.name
        self.assignments.append(Assignment(self._unused(stem), recipe))
        return self.assignments[-1].name

    def define(self, name: str, code: str) -> None:
        """A constant or function that a formula names."""
        current = [own.recipe.call for own in self.assignments if own.name == name]
        if code == name or current[-1:] == [code]:
            return
        if name in self.frames or (current and name not in self._defined):
            raise SamefitError(
                f"The script has a variable {name!r} of its own. Rename yours, or put the model "
                "that names it first."
            )
        if current:
            self._redefined_at = len(self.assignments)
        self._defined.add(name)
        self.assignments.append(Assignment(name, Recipe(code)))

    def data(self, columns: Mapping[str, Vector], index: pd.Index | None = None) -> str:
        """The name of a data frame with these columns. One with the same rows is used again."""
        columns = {self._usable(name): vector for name, vector in columns.items()}
        if index is None:
            index = pd.RangeIndex(next(iter(columns.values())).length)
        for name, frame in self.frames.items():
            shared = frame.columns.keys() & columns.keys()
            if frame.index.equals(index) and all(
                _same(frame.columns[key], columns[key]) for key in shared
            ):
                frame.columns |= columns
                return name
        name = self._unused("data")
        self.frames[name] = DataFrame(index, columns)
        return name

    def table(self, table: Table, names: Iterable[str]) -> str:
        """The name of a data frame with those of `names` that are columns of `table`."""
        columns = {name: table[name] for name in names if name in table}
        vectors = {name: column for name, column in columns.items() if column.kind != "matrix"}
        # A data frame is loaded with as many rows as its columns have, so it needs one.
        return self.data(
            vectors or {".row": Vector("integer", np.arange(table.length))}, table.index
        )

    def call(self, function: str, /, *arguments: object, **named: object) -> str:
        """A call in R. Underscores in names become dots, and named arguments of None are left out."""
        parts = [self.code(argument) for argument in arguments]
        parts += [
            f"{name.replace('_', '.')} = {self.code(value)}"
            for name, value in named.items()
            if value is not None
        ]
        return Code(f"{function}({', '.join(parts)})")

    def code(self, value: object) -> str:
        """Any value as R code: a result by its variable, a formula by its text, a string in quotes."""
        if isinstance(value, Code):
            return value
        if isinstance(value, str):
            return quote_text(value)
        if value is None or isinstance(value, bool | np.bool_):
            return "NULL" if value is None else str(value).upper()
        if isinstance(value, numbers.Real):
            return literals.number(float(value))
        if isinstance(value, Node):
            return deparse(self._with_usable_names(value), exact=True)
        if isinstance(value, Vector):
            return literals.vector(value)
        if isinstance(value, Mapping):
            entries = (f"{quote_name(str(key))} = {self.code(own)}" for key, own in value.items())
            return f"list({', '.join(entries)})"
        if hasattr(value, "recipe"):
            return self.name(value, getattr(value, "r_variable", "result"))
        if isinstance(value, np.ndarray) and value.ndim == 2:
            return f"matrix({literals.numbers(value.T.ravel())}, nrow = {len(value)})"
        assert isinstance(value, Iterable)
        return f"c({', '.join(map(self.code, value))})"

    def _unused(self, stem: str) -> str:
        taken = {*self.frames, *self.reserved, *(own.name for own in self.assignments)}
        names = (stem + (str(number) if number > 1 else "") for number in range(1, len(taken) + 2))
        return next(name for name in names if name not in taken)

    def _usable(self, name: str) -> str:
        """R keeps `...` and `..1` for a function's arguments, even in backticks."""
        if not _DOTS.fullmatch(name):
            return name
        self.renamed["dots" + name] = name
        return "dots" + name

    def _with_usable_names(self, part: T) -> T:
        if isinstance(part, Name):
            return replace(part, name=self._usable(part.name))
        if isinstance(part, Node):
            inner = {own.name: getattr(part, own.name) for own in fields(part) if own.compare}
            return replace(part, **{key: self._with_usable_names(v) for key, v in inner.items()})
        if isinstance(part, tuple):
            return cast(T, tuple(map(self._with_usable_names, part)))
        return part


def _same(a: Vector, b: Vector) -> bool:
    return (a.kind, a.labels) == (b.kind, b.labels) and np.array_equal(a.data, b.data, True)
