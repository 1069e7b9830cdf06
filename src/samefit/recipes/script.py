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
from .defaults import DEFAULTS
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
    is_labelled: bool = True  # False while it has only arrays, whose rows have no labels

    def takes(self, other: "DataFrame") -> bool:
        """Whether `other` has these rows, and the same values in the columns that both have."""
        if len(self.index) != len(other.index):
            return False
        if self.is_labelled and other.is_labelled and not self.index.equals(other.index):
            return False
        shared = self.columns.keys() & other.columns.keys()
        return all(_same(self.columns[key], other.columns[key]) for key in shared)

    def add(self, other: "DataFrame") -> None:
        if not self.is_labelled:
            self.index, self.is_labelled = other.index, other.is_labelled
        for key, vector in other.columns.items():
            if key not in self.columns or vector.kind == "integer":
                self.columns[key] = vector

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
        rows = pd.RangeIndex(next(iter(columns.values())).length) if index is None else index
        wanted = DataFrame(rows, columns, is_labelled=index is not None)
        for name, frame in self.frames.items():
            if frame.takes(wanted):
                frame.add(wanted)
                return name
        name = self._unused("data")
        self.frames[name] = wanted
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
        """A call in R. Underscores in names become dots. None and R's own defaults are left out."""
        parts = [self.code(argument) for argument in arguments]
        for key, value in named.items():
            name, code = key.replace("_", "."), self.code(value)
            if value is None or DEFAULTS.get(function, {}).get(name) == code:
                continue
            parts.append(code if name == "formula" and not parts else f"{name} = {code}")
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
        codes = list(map(self.code, value))
        return codes[0] if len(codes) == 1 else f"c({', '.join(codes)})"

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
    """Correlations and tests take whole numbers as doubles, and that is still the same column."""
    is_same_kind = a.kind == b.kind or {a.kind, b.kind} == {"integer", "double"}
    return is_same_kind and a.labels == b.labels and np.array_equal(a.data, b.data, True)
