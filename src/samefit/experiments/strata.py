"""The analysis of variance with Error() strata: one least-squares fit in each stratum."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from .. import generics
from ..design.blocks import triangle_of
from ..design.coding import INTERCEPT
from ..design.frame import Frame, numeric_response
from ..design.rows import Rows
from ..design.solving import solve_rows
from ..display import html
from ..display.numbers import format_number
from ..errors import SamefitError, warn
from ..formula.terms import Terms, expand
from ..generics import method
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import Solution, solve
from ..linalg.lengths import norms
from ..linalg.triangle import Triangle, triangulate
from ..models.call_in_r import data_of, fitting_call
from ..models.lm import LinearModel
from ..models.predictor import design_matrix
from ..models.protocols import Fit
from ..models.specification import design_of, shown_call
from ..recipes import literals
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..rlang.deparse import deparse, deparse_lines, quote_name, quote_text
from ..rlang.tree import Call, Node, Unary, column_name
from .projection import Projection, projections
from .tables import AovSummary, flat, terms_lines, variance_quantities, variance_table

ARGUMENT_ORDER = ("formula", "data", "contrasts")
# R was seen to leave a column out of a stratum in which its sum of squares is under this.
_SMALLEST_SUM_OF_SQUARES = 1e-5


class Stratum(NamedTuple):
    """`columns` has the positions of the model's columns that vary in it, which `solution` fits."""

    name: str
    columns: np.ndarray
    solution: Solution

    @property
    def kept(self) -> np.ndarray:
        return np.asarray(self.columns[self.solution.kept])


@dataclass(frozen=True, eq=False, repr=False)
class StratifiedModel(Fit):
    """What `aov` returns for a formula with `Error()`. It prints as R's does, and never changes."""

    description: ClassVar[str] = "a model from aov() with Error()"

    strata: tuple[Stratum, ...]  # the intercept's comes first

    @classmethod
    def of(cls, written: Node, rows: Rows) -> Self:
        terms, frame = rows.terms, rows.frame
        if frame.weights is not None:
            raise SamefitError("As in R, a model with Error() cannot have weights.")
        if frame.offset is not None:
            raise SamefitError(
                "A model with Error() cannot have an offset, which R ignores there. "
                "Subtract it from the response, as in I(y - z) ~ x."
            )
        response = frame.at_rows(numeric_response(terms, frame))
        if response.min() == response.max():
            warn(f"{terms.response_label} is constant, so the tests are undefined.")
        design = design_of(terms, rows.settings, frame.values)
        values = np.column_stack([design_matrix(design, frame), response])
        thresholds = _thresholds(values[:, :-1])
        strata = tuple(
            _fitted_stratum(projection, thresholds, rows.settings.tol)
            for projection in projections(_error_terms(terms, frame), frame, values)
        )
        return cls(written, rows, design, frame.dropped, strata)

    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Self:
        from .aov import fitted_aov  # which imports this module

        return fitted_aov(written, rows)  # type: ignore[return-value]

    def call(self) -> Call:
        return shown_call("aov", ARGUMENT_ORDER, self.written, self.settings)

    @property
    def nobs(self) -> int:
        return self.frame.length

    @property
    def error_strata(self) -> tuple[Stratum, ...]:
        return tuple(stratum for stratum in self.strata if stratum.name != INTERCEPT)

    @property
    def coefficients(self) -> pd.Series:
        """By stratum and name. Those that a stratum cannot estimate are left out, as in R."""
        parts = {
            s.name: pd.Series(s.solution.coefficients, self.names[s.kept]) for s in self.strata
        }
        return pd.concat(parts, names=["stratum", "term"])

    @cached_property
    def without_strata(self) -> LinearModel:
        """The least-squares fit of the same columns to the same rows. Its errors do not hold."""
        triangle = triangle_of(self.design.terms, self.frame)
        solution = solve_rows(self.rows, self.design, triangle)
        return LinearModel(self.written, self.rows, self.design, self.dropped, triangle, solution)

    def _table(self, stratum: Stratum) -> pd.DataFrame:
        assign = self.design.assign[stratum.columns]
        return variance_table(stratum.solution, assign, self.terms.labels)

    def summary(self) -> AovSummary:
        tables = {stratum.name: self._table(stratum) for stratum in self.error_strata}
        return AovSummary(pd.concat(tables, names=["stratum", "term"]), self)

    def _lines(self) -> list[str]:
        lines = ["", "Call:", *deparse_lines(self.call())]
        if self.design.intercept:
            lines += ["", f"Grand Mean: {format_number(self.strata[0].solution.coefficients[0])}"]
        for number, stratum in enumerate(self.error_strata, 1):
            lines += ["", f"Stratum {number}: {stratum.name}", ""]
            lines += terms_lines(self._table(stratum), stratum.solution)
        return lines

    def _repr_html_(self) -> str:
        table = flat(self.summary().table[["Df", "Sum Sq"]])
        return html.page("Error strata", html.code(deparse(self.call())), html.table(table))

    def recipe(self, script: Script) -> Recipe:
        call, departures = fitting_call(self, script)
        departures += [*_missing_predictors(self, call), *_small_units(self, script)]
        quantities = variance_quantities(self.summary().table, "summary(result)")
        response = self.frame.response_at_rows()
        for stratum in self.strata:
            solution = stratum.solution
            quantities[f"coef in {stratum.name}"] = Quantity(
                pd.Series(solution.coefficients, self.names[stratum.kept]),
                f"coef(result)[[{quote_text(stratum.name)}]]",
                noise=1e-13 * norms(response) * solution.unit_errors,
                itemized=True,
            )
        return Recipe(call, quantities, departures)


def _error_terms(terms: Terms, frame: Frame) -> Terms:
    assert terms.error is not None
    error = replace(expand(Unary("~", terms.error)), intercept=terms.intercept)
    if not error.terms:
        raise terms.error.place.error("Error() needs a factor, as in Error(subject).")
    for label in error.used:
        if len(frame.values[label].labels) == 1 and frame.values[label].coded:
            raise SamefitError(
                f"{label} has only one level in the rows used, so it makes no strata."
            )
    units = [label for label in error.terms[0] if not frame.values[label].coded]
    if units:
        warn(
            f"{units[0]} in Error() is numbers, so, as in R, its stratum is one straight line. "
            f"If it labels subjects or blocks, write factor({units[0]})."
        )
    return error


def _thresholds(columns: np.ndarray) -> np.ndarray:
    """The length that each column's part must pass, for the column to count in a stratum.

    R's bound ignores units, and so drops a column of small numbers from every stratum. Ours shrinks
    with such a column, and stays above the rounding in a column of large ones.
    """
    spreads = norms(columns - columns.mean(axis=0))
    return np.maximum(
        _SMALLEST_SUM_OF_SQUARES**0.5 * np.minimum(spreads, 1), 1e-13 * norms(columns)
    )


def _fitted_stratum(projection: Projection, thresholds: np.ndarray, tol: float) -> Stratum:
    values = projection.values
    columns = np.flatnonzero(norms(values[:, :-1]) > thresholds)
    if projection.name == INTERCEPT:
        columns = columns[:1]  # its one degree of freedom goes to the grand mean
    # A triangle begins with a column for the intercept, which no stratum has.
    r = triangulate(np.column_stack([np.zeros(len(values)), values[:, [*columns, -1]]]))
    triangle = Triangle(r, np.zeros(len(r)), projection.df)
    return Stratum(projection.name, columns, solve(triangle, False, AliasingRule(tol)))


def _missing_predictors(m: StratifiedModel, call: str) -> Iterator[Departure]:
    predictors = {label for term in m.terms.terms for label in term}
    if m.dropped and any(map(m.rows.has_missing, predictors)):
        rows = literals.numbers(m.frame.positions + 1)
        reason = "With Error(), R stops at a missing predictor. On the complete rows it agrees."
        complete = f"eval(`$<-`(quote({call}), subset, {rows}))"
        yield Departure(reason, None, {"result": complete}, in_script=True)


def _small_units(m: StratifiedModel, script: Script) -> Iterator[Departure]:
    """For each variable of small spread. A change of its units leaves the tables as they are."""
    data = data_of(m, script)
    steps = []
    for label in sorted(m.terms.used):
        variable, name = m.frame.values[label], column_name(m.terms.variables[label])
        if variable.coded or name is None:
            continue
        values = m.frame.at_rows(variable.data)
        if 0 < (spread := float(norms(np.ravel(values - values.mean())))) < 1:
            column = f"{data}[[{quote_text(name)}]]"
            steps.append(f"{column} <- {column} / {spread:.6g}")
    if steps:
        reason = "R drops a column of small numbers from the strata. In larger units it agrees."
        yield Departure(reason, None, {quote_name(data): f"{{ {'; '.join(steps)}; {data} }}"})


method(generics.summary, StratifiedModel)(StratifiedModel.summary)


@method(generics.coef, StratifiedModel)
def _coef(m: StratifiedModel) -> pd.Series:
    return m.coefficients


def _refuse(m: StratifiedModel, *arguments: object, **options: object) -> None:
    raise SamefitError(
        "A model with Error() has a fit in each stratum, so, as in R, this is undefined. "
        "Use summary(m), coef(m), model_tables(m) or emmeans(m, ...)."
    )


_UNDEFINED = "anova augment confint fitted glance plot predict residuals vcov"
for _verb in _UNDEFINED.split():
    method(getattr(generics, _verb), StratifiedModel)(_refuse)
