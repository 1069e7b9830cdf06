"""The rows of a fit, in memory or in Dask partitions, behind one interface."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from ..data.partitions import Partitions
from ..data.table import Table
from ..data.vector import Vector
from ..errors import SamefitError, listing
from ..formula.terms import Terms
from ..rlang.evaluate import NOT_COLUMNS, Scope
from ..rlang.learning import Memory, Unlearned
from ..rlang.parse import parse
from ..rlang.tree import Node, names_in
from .callers_variables import with_callers_columns, with_callers_objects
from .frame import LEVELS_IN_USE, Frame, follows_table, model_frame
from .settings import Settings

T = TypeVar("T")
_ABOUT_LEVELS = {"kind", "categories", "values", "levels", "odd cells", LEVELS_IN_USE}


class Rows:
    """`memory` is what the formula's transforms learned from them."""

    def __init__(self, data: Table | Partitions, terms: Terms, settings: Settings) -> None:
        if terms.response is None:
            raise SamefitError("The formula needs a response before the ~, as in y ~ x.")
        if isinstance(data, Table) and data.is_callers and not data.is_part:
            names = mentioned(terms, settings)
            data = with_callers_columns(data, settings.env, names)
            env = with_callers_objects(data, settings.env, names)
            settings = replace(settings, env=env, has_data=False)
        elif not settings.has_data:
            settings = replace(settings, has_data=True)
        self.data = data
        self.terms = terms
        self.settings = settings
        self.memory: Memory = {}
        self._frame = None
        if isinstance(data, Table):
            self._frame = model_frame(
                Scope(data, settings.env, self.memory, "fit"), terms, settings
            )
        else:
            data.require(
                n for n in self.columns() if n not in settings.env and n not in NOT_COLUMNS
            )
            self.memory.update(data.kinds(self.columns()))

    @property
    def in_memory(self) -> bool:
        return self._frame is not None

    @property
    def frame(self) -> Frame:
        if self._frame is None:
            raise SamefitError(
                "This needs the data in memory, and the model was fitted on a Dask frame. "
                "Fit it on data.compute(), or on a sample, for this."
            )
        self._frame.table.check_unchanged()
        return self._frame

    def within(self, places: np.ndarray) -> "Rows":
        """The rows at these places among those of `frame`, with every variable coded as it is here."""
        rows = copy.copy(self)
        rows._frame = self.frame.within(places)
        return rows

    def columns(self) -> list[str]:
        """The names that the formula and the settings mention."""
        return mentioned(self.terms, self.settings)

    def scope(self, table: Table, mode: str = "predict") -> Scope:
        """For evaluating expressions on a table, with what was learned from these rows."""
        return Scope(table, self.settings.env, dict(self.memory), mode)

    def variable(self, node: Node) -> Vector:
        """An expression's value at each row of `frame.table`, the dropped rows too."""
        index = self.frame.table.index
        assert isinstance(self.data, Table)
        return self.scope(self.data, "fit").with_index(index).variable(node)

    def text_columns(self) -> list[str]:
        """The columns in use that hold text, whose levels were therefore sorted here."""
        names = dict.fromkeys(self.columns())
        return [name for name in names if self.memory.get((name, "kind")) == "text"]

    def lost_levels(self, label: str) -> bool:
        """Whether a factor has levels that none of the kept rows has."""
        return not np.asarray(self.memory.get((label, LEVELS_IN_USE), True)).all()

    @property
    def is_row_wise(self) -> bool:
        """Whether the variables can be evaluated on other rows, unlike `rank(x)` and `d$x`."""
        if not all(fact for (_, what), fact in self.memory.items() if what == "independence"):
            return False
        if not isinstance(self.data, Table):
            return True
        scope = self.scope(self.data)
        return all(follows_table(scope, self.terms.variables[label]) for label in self.terms.used)

    def learning_expressions(self) -> list[str]:
        """The expressions that learned more than types and levels, such as a mean or knots."""
        return [label for label, what in self.memory if what not in _ABOUT_LEVELS]

    def reduce(self, function: Callable[[Frame], T], combine: Callable[[Sequence[T]], T]) -> T:
        """`function` of each frame, combined. On partitions, earlier passes learn what is needed."""
        if isinstance(self.data, Table):
            return function(self.frame)
        # The functions below go to Dask's workers, so they must not hold on to `self`.
        terms = self.terms
        settings = self.settings
        while True:
            memory = dict(self.memory)

            def attempt(table: Table, memory: Memory = memory) -> T | Unlearned:
                try:
                    scope = Scope(table, settings.env, dict(memory), "partition")
                    return function(model_frame(scope, terms, settings))
                except Unlearned as unlearned:
                    # A new one has no traceback, which would hold on to the rows.
                    return Unlearned(unlearned.shares)

            def gather(parts: Sequence[T | Unlearned]) -> T | Unlearned:
                if isinstance(parts[0], Unlearned):  # every partition lacks the same facts
                    return Unlearned.merged(cast(Sequence[Unlearned], parts))
                return combine(cast(Sequence[T], parts))

            outcome = self.data.reduce(self.columns(), attempt, gather)
            if not isinstance(outcome, Unlearned):
                return outcome
            self.memory.update({key: value for key, (value, _) in outcome.shares.items()})

    def total(self, function: Callable[[Frame], float]) -> float:
        return self.reduce(function, math.fsum)

    def has_missing(self, label: str) -> bool:
        """Whether a variable is NA anywhere in the table."""
        node = self.terms.variables[label]
        env = self.settings.env
        memory = self.memory

        def check(table: Table, mode: str) -> bool:
            scope = Scope(table, env, dict(memory), mode)
            return bool(scope.variable_of_any_length(node).missing().any())

        if isinstance(self.data, Table):
            return check(self.data, "fit")
        return self.reduce(lambda frame: check(frame.table, "predict"), any)


def mentioned(terms: Terms, settings: Settings) -> list[str]:
    """The names in a formula and in the expressions among the settings."""
    given = (settings.weights, settings.subset, settings.offset)
    nodes = [*terms.variables.values(), *(parse(x) for x in given if isinstance(x, str))]
    return [name for node in nodes for name in names_in(node)]


def why_rows_differ(a: Rows, b: Rows) -> str:
    """Names the variables with missing values that only one of the two has."""
    unshared = [(a, label) for label in a.terms.variables if label not in b.terms.variables]
    unshared += [(b, label) for label in b.terms.variables if label not in a.terms.variables]
    if causes := sorted(label for rows, label in unshared if rows.has_missing(label)):
        return f"Values are missing in {listing(causes)}: drop those rows from the data first."
    return "Use the same data, subset and weights throughout."
