"""Fitting: from terms and data to the solution."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..data.partitions import Partitions
from ..data.table import Table, is_dask
from ..design.blocks import triangle_of
from ..design.coding import Design, lay_out, resolve_contrasts
from ..design.frame import Frame, numeric_response, refuse_error_term
from ..design.rows import Rows
from ..design.settings import Settings
from ..design.solving import solve_rows
from ..display.names import labels
from ..errors import SamefitError
from ..formula.terms import Terms
from ..linalg.least_squares import Solution
from ..linalg.triangle import Triangle, merge
from ..rlang.parse import parse
from ..rlang.tree import Call, Name, Node, Text


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """What every function of a model reads. The solution's arrays leave out aliased columns."""

    written: Node  # the formula as it was given
    rows: Rows
    design: Design
    triangle: Triangle
    solution: Solution
    dropped: int  # rows with missing values
    path: pd.DataFrame | None = field(default=None, kw_only=True)  # of step()

    @property
    def terms(self) -> Terms:
        return self.rows.terms

    @property
    def settings(self) -> Settings:
        return self.rows.settings

    @property
    def frame(self) -> Frame:
        return self.rows.frame

    @property
    def weighted(self) -> bool:
        return self.settings.weights is not None

    @property
    def has_offset(self) -> bool:
        return bool(self.terms.offsets) or self.settings.offset is not None

    @property
    def aliased(self) -> bool:
        return self.solution.rank < len(self.design.names)

    @property
    def names(self) -> pd.Index:
        return labels(tuple(self.design.names))

    @property
    def kept_names(self) -> pd.Index:
        return self.names[self.solution.kept] if self.aliased else self.names

    @cached_property
    def term_columns(self) -> list[np.ndarray]:
        """For each term, the places of its columns among those that were kept."""
        ends = np.searchsorted(
            self.design.assign[self.solution.kept], np.arange(len(self.design.terms) + 1)
        )
        return [np.arange(start, end) for start, end in itertools.pairwise(ends)]

    def with_aliased(self, values: np.ndarray) -> np.ndarray:
        """`values` of the kept columns, with NaN for the aliased ones."""
        full = np.full((len(self.design.names), *values.shape[1:]), np.nan)
        full[self.solution.kept] = values
        return full

    def call(self) -> Call:
        """The call as R would show it, had the table been named `data`."""
        settings = self.settings
        arguments: dict[str, Node] = {"formula": self.written, "data": Name("data")}
        for key in ("subset", "weights", "na.action", "contrasts", "offset"):
            given = getattr(settings, key.replace(".", "_"))
            if key == "na.action":
                given = None if given == "omit" else "na." + given
            if key == "contrasts" and given:
                shown = tuple(
                    Text(c) if isinstance(c, str) else Name("contrast") for c in given.values()
                )
                arguments[key] = Call("list", shown, tuple(map(str, given)))
            elif key != "contrasts" and given is not None:
                arguments[key] = parse(given) if isinstance(given, str) else Name(key)
        if settings.tol != Settings.tol:
            arguments["tol"] = parse(repr(settings.tol))
        return Call("lm", tuple(arguments.values()), tuple(arguments))

    @classmethod
    def of(cls, written: Node, rows: Rows, check_contrasts: bool = True) -> Self:
        terms, settings = rows.terms, rows.settings
        design, triangle, dropped = rows.reduce(partial(_fold, terms, settings), _combine)
        if check_contrasts and settings.contrasts:
            resolve_contrasts(settings.contrasts, design.variables, strict=True)
        solution = solve_rows(rows, design, triangle)
        return cls(written, rows, design, triangle, solution, dropped)

    def refit(self, terms: Terms | None = None, **settings: Any) -> Self:
        """The same data with other terms or settings."""
        rows = Rows(self.rows.data, terms or self.terms, replace(self.settings, **settings))
        return self.of(terms.formula if terms else self.written, rows, check_contrasts=False)


class _Folded(NamedTuple):
    design: Design
    triangle: Triangle
    dropped: int


def design_of(terms: Terms, settings: Settings, variables: Mapping[str, Any]) -> Design:
    return lay_out(terms, variables, resolve_contrasts(settings.contrasts, variables, strict=False))


def _fold(terms: Terms, settings: Settings, frame: Frame) -> _Folded:
    refuse_error_term(terms)
    numeric_response(terms, frame)
    design = design_of(terms, settings, frame.values)
    return _Folded(design, triangle_of(design.terms, frame), frame.dropped)


def _combine(parts: Sequence[_Folded]) -> _Folded:
    return _Folded(parts[0].design, merge(p.triangle for p in parts), sum(p.dropped for p in parts))


def as_data(data: Any, argument: str = "data") -> Table | Partitions:
    return Partitions(data) if is_dask(data) else Table(data, argument)


def require_model(model: object) -> None:
    if not isinstance(model, Fitted):
        raise SamefitError(f"This needs a model from fit(), not {type(model).__name__}.")
