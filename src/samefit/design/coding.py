"""Which columns each term has, and what R calls them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..data.vector import Vector
from ..errors import SamefitError, listing, suggestion
from ..formula.terms import Terms
from ..linalg.large_factor import identity
from ..rlang.contrasts import Contrast, coding, default_contrast, dummies
from ..rlang.deparse import label_of, quote_name
from ..rlang.parse import parse

MAX_COLUMNS = 5_000
MAX_LEVELS = 1_000_000  # Of one factor's main effect, which may come on top of MAX_COLUMNS.
MANY_LEVELS = 300  # From here on, a factor's dummies are worth not writing out.
INTERCEPT = "(Intercept)"
_ADVICE = (
    "Leave it out if it is an ID, or convert it if it should be numbers. "
    "To absorb large factors as fixed effects, use pyfixest."
)


class Part(NamedTuple):
    """One variable within a term. For a factor, `matrix[j]` is design column j at each level."""

    variable: str
    suffixes: tuple[str, ...]
    matrix: np.ndarray | None = None
    full: bool = False  # a dummy for each level
    many_dummies: bool = False  # treatment or full dummies, for MANY_LEVELS or more

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        # Pickling, as Dask does between processes, would write out the square of many dummies.
        if self.many_dummies:
            return _many_dummies, (self.variable, self.suffixes, self.full)
        return Part, tuple(self)


CodedTerm = tuple[Part, ...]


def width(term: CodedTerm) -> int:
    return math.prod(len(part.suffixes) for part in term)


@dataclass(frozen=True, eq=False)
class Design:
    """`variables` holds each variable's type and levels, without its rows."""

    terms: tuple[CodedTerm, ...]
    intercept: bool
    variables: Mapping[str, Vector]

    @cached_property
    def names(self) -> list[str]:
        names = [INTERCEPT] if self.intercept else []
        for first, *rest in self.terms:
            columns = [first.variable + suffix for suffix in first.suffixes]
            for part in rest:  # the first variable varies fastest
                columns = [
                    f"{name}:{part.variable}{suffix}"
                    for suffix in part.suffixes
                    for name in columns
                ]
            names += columns
        return names

    @cached_property
    def assign(self) -> np.ndarray:
        """The position of each column's term; -1 for the intercept."""
        widths = [int(self.intercept), *map(width, self.terms)]
        return np.repeat(np.arange(-1, len(self.terms)), widths)


def lay_out(
    terms: Terms, values: Mapping[str, Vector], contrasts: Mapping[str, Contrast]
) -> Design:
    """`contrasts` is keyed by the labels of variables, as `resolve_contrasts` leaves it."""
    full = _full_dummies(terms, values)
    if any(value.labels for value in values.values()):
        _check_levels(terms, values, full, contrasts)

    @cache
    def part(label: str, is_full: bool) -> Part:
        return _part(label, is_full, values[label], contrasts.get(label))

    coded = tuple(tuple(map(part, term, flags)) for term, flags in zip(terms.terms, full))
    shapes = {
        label: Vector(v.kind, np.empty((*v.data.shape[:-1], 0), int), v.labels, v.contrast)
        for label, v in values.items()
    }
    return Design(coded, terms.intercept, shapes)


def resolve_contrasts(
    contrasts: Mapping[str, Contrast], values: Mapping[str, Vector], strict: bool
) -> dict[str, Contrast]:
    """Keys as the formula's labels, however they were spaced or quoted."""
    resolved = {}
    factors = [label for label, value in values.items() if value.coded]
    for key, contrast in contrasts.items():
        label = quote_name(str(key))
        if label not in values and "(" in str(key):
            label = label_of(parse(key))
        label = key if key in values else label
        if strict and label not in factors:
            raise SamefitError(
                f"contrasts names {key!r}, which is not a factor in the model. {suggestion(key, factors)}"
            )
        resolved[label] = contrast
    return resolved


def _full_dummies(terms: Terms, values: Mapping[str, Vector]) -> list[list[bool]]:
    """For each variable of each term: whether it has a dummy for every level."""
    full = []
    lacks_constant = not terms.intercept  # until the first factor's dummies stand in for it
    for term, margins in zip(terms.terms, terms.has_margin):
        flags = []
        for label, has_margin in zip(term, margins):
            is_factor = values[label].coded
            flags.append(is_factor and (lacks_constant or not has_margin))
            if is_factor:
                lacks_constant = False
        full.append(flags)
    return full


def _check_levels(
    terms: Terms,
    values: Mapping[str, Vector],
    full: list[list[bool]],
    contrasts: Mapping[str, object],
) -> None:
    widths = {}
    large_factor = 0  # the columns of the widest factor whose dummies are not written out
    for name, term, flags in zip(terms.labels, terms.terms, full):
        sizes = []
        for label, is_full in zip(term, flags):
            value = values[label]
            if value.coded and len(value.labels) < 2:
                raise SamefitError(
                    f"{label} has only one level in the rows used ({listing(value.labels)}), "
                    "so it has no effect to estimate. Leave it out of the model."
                )
            size = max(len(value.labels), 1)
            sizes.append(size - 1 if value.coded and not is_full else size)
        widths[name] = math.prod(sizes)
        value = values[term[0]]
        if len(term) == 1 and _has_many_dummies(value, flags[0], contrasts.get(term[0])):
            large_factor = max(large_factor, widths[name])
    if sum(widths.values()) - large_factor > MAX_COLUMNS or large_factor > MAX_LEVELS:
        name = max(widths, key=widths.__getitem__)
        counts = [(v, values[v]) for v in terms.terms[terms.labels.index(name)]]
        levels = ", ".join(f"{v} has {len(x.labels):,} levels" for v, x in counts if x.coded)
        widest = f"{name}: {levels}" if levels else name
        raise SamefitError(
            f"The model would have {sum(widths.values()):,} columns, and the limit is "
            f"{MAX_COLUMNS:,}, beside one factor of up to {MAX_LEVELS:,} levels with the default "
            f"contrasts. The widest term is {widest}. {_ADVICE}"
        )


def check_square(terms: Sequence[CodedTerm]) -> None:
    """Refuse work that needs a large factor's columns written out, if they are too many."""
    if (columns := sum(map(width, terms))) > MAX_COLUMNS:
        factor = max(terms, key=width)[0].variable
        raise SamefitError(
            f"{factor} brings the model to {columns:,} columns. Past {MAX_COLUMNS:,}, there are "
            "only the coefficient table, residuals and plain predictions, for least squares "
            "with one response. The fit must not be perfect or have an aliased column, such as one "
            f"that is constant within each level. {_ADVICE}"
        )


def _has_many_dummies(value: Vector, full: bool, contrast: object) -> bool:
    if not value.coded or len(value.labels) < MANY_LEVELS:
        return False
    chosen = _contrast_of(value, contrast)
    return full or (isinstance(chosen, str) and chosen == "contr.treatment")


def _contrast_of(value: Vector, given: object) -> object:
    if given is not None:
        return given
    return value.contrast or default_contrast(value)


def _many_dummies(label: str, suffixes: tuple[str, ...], full: bool) -> Part:
    matrix = identity(len(suffixes)) if full else identity(len(suffixes) + 1)[1:]
    return Part(label, suffixes, matrix, full, many_dummies=True)


def _part(label: str, full: bool, value: Vector, contrast: Contrast) -> Part:
    if not value.coded:
        return Part(label, value.labels if len(value.labels) > 1 else ("",))
    if _has_many_dummies(value, full, contrast):
        return _many_dummies(label, value.labels if full else value.labels[1:], full)
    contrast = _contrast_of(value, contrast)
    matrix, suffixes = dummies(value.labels) if full else coding(label, contrast, value.labels)
    return Part(label, suffixes, matrix, full)
