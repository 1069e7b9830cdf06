"""R's `alias`: each aliased column as a combination of the columns that were kept."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.numbers import format_number
from ..display.text import matrix, row_names
from ..generics import method
from ..linalg.least_squares import Solution
from ..models.protocols import TriangleModel, require
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from ..rlang.deparse import deparse_lines

# The defaults of MASS::fractions, with which R prints the table.
_MOST_STEPS = 10
_LARGEST_QUOTIENT = 2000


@dataclass(frozen=True, repr=False, eq=False)
class Alias(Result):
    """`table` has a row for each aliased column, with the multiple of each kept column in it."""

    table: pd.DataFrame
    model: TriangleModel

    @property
    def complete(self) -> pd.DataFrame:
        return self.table

    def _lines(self) -> list[str]:
        lines = ["Model :", *deparse_lines(self.model.terms.formula), ""]
        if self.table.empty:
            return lines
        cells = self.table.map(_as_fraction).to_numpy(str)
        columns = np.char.rjust(cells, np.char.str_len(cells).max()).T.tolist()
        table = matrix(row_names(self.table.index), list(self.table), columns, right=False)
        return [*lines, "Complete :", *table, ""]

    def _repr_html_(self) -> str:
        table = html.table(self.table) if len(self.table) else html.notes(["None is aliased."])
        return html.page("Aliased columns", html.code(self.model.formula), table)

    def recipe(self, script: Script) -> Recipe:
        m = self.model
        call = script.call("alias", m)
        quantities = {"aliased columns": Quantity(len(self.table), "NROW(result$Complete)")}
        if not self.table.empty:
            quantities["Complete"] = Quantity(self.table, "unclass(result$Complete)", _noise(m))
        return Recipe(call, quantities)


@method(generics.tidy, Alias)
def _tidy(aliases: Alias) -> pd.DataFrame:
    table = aliases.table
    rows, columns = np.nonzero(table.to_numpy())
    multiples = table.to_numpy()[rows, columns]
    return pd.DataFrame(
        {"term": table.index[rows], "depends_on": table.columns[columns], "estimate": multiples}
    )


def alias(m: TriangleModel) -> Alias:
    """Why a coefficient is NaN: each aliased column as a combination of the other columns.

    R: `alias(m)`

    >>> alias(fit("mpg ~ wt + I(2 * wt + 1)", dataset("mtcars"))).table.round(6).to_numpy()
    array([[1., 2.]])
    """
    m = require(m, TriangleModel)
    aliased = _aliased(m)
    multiples = multiples_in(m.solution, aliased).T
    multiples = np.where(np.abs(multiples) > _noise(m), multiples, 0.0)
    return Alias(pd.DataFrame(multiples, m.names[aliased], m.kept_names), m)


def multiples_in(solution: Solution, aliased: np.ndarray) -> np.ndarray:
    """A column for each of the `aliased`, with the multiple of each kept column in it."""
    multiples = solution.inverse @ solution.projections[:, aliased]
    if solution.intercept:  # from the columns about their centres to the columns as they are
        centres = solution.centre[solution.block_columns[aliased]]
        multiples[0] += centres - solution.kept_centre @ multiples
    return np.asarray(multiples)


def _aliased(m: TriangleModel) -> np.ndarray:
    """In R's order: where the rows ran out, the columns that were never reached come first."""
    aliased = np.delete(np.arange(len(m.design.names)), m.kept)
    if m.df_residual:
        return aliased
    return np.roll(aliased, np.count_nonzero(aliased > m.kept[-1]))


def _noise(m: TriangleModel) -> np.ndarray:
    """What rounding in an aliased column makes of each multiple that is truly zero."""
    solution = m.solution
    return np.asarray(1e-13 * np.outer(solution.column_norms[_aliased(m)], solution.unit_errors))


def _as_fraction(value: float) -> str:
    """The continued fraction that R prints, or decimals where that would be off by 0.1% or more."""
    quotients = [math.floor(value)]
    rest = value % 1
    while len(quotients) <= _MOST_STEPS and rest > 1 / _LARGEST_QUOTIENT:
        quotient, rest = divmod(1 / rest, 1)
        quotients.append(int(quotient))
    fraction = Fraction(quotients.pop())
    for whole in reversed(quotients):
        fraction = whole + 1 / fraction
    if not math.isclose(fraction, value, rel_tol=1e-3):
        return format_number(value)
    numerator = format_number(float(fraction.numerator), 15)
    return numerator if fraction.denominator == 1 else f"{numerator}/{fraction.denominator}"
