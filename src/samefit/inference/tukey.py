"""Tukey's honest significant differences."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.numbers import format_number, format_numbers, round_to
from ..display.text import matrix
from ..errors import SamefitError, probability, suggestion
from ..formula.terms import Term
from ..generics import method
from ..models.lm import LinearModel
from ..models.protocols import require
from ..result import Result, with_broom_names
from ..rlang.deparse import deparse, quote_name
from . import studentized_range
from .table import table_of

MAX_MEANS = 500


@dataclass(frozen=True, repr=False, eq=False)
class TukeyHSD(Result):
    """Index it by term for a table of diff, lwr, upr and p adj."""

    tables: dict[str, pd.DataFrame]
    conf_level: float
    model: LinearModel

    def __getitem__(self, term: str) -> pd.DataFrame:
        if term not in self.tables:
            raise SamefitError(f"There is no table for {term!r}. {suggestion(term, self.tables)}")
        return self.tables[term]

    def __iter__(self) -> Any:
        return iter(self.tables)

    @property
    def table(self) -> pd.DataFrame:
        return pd.concat(self.tables, names=["term", "contrast"])

    def _level(self) -> str:
        return f"{format_number(100 * self.conf_level)}% family-wise confidence level"

    def _lines(self) -> list[str]:
        call = deparse(replace(self.model.call(), function="aov"))
        lines = [
            "  Tukey multiple comparisons of means",
            "    " + self._level(),
            "",
            "Fit: " + call,
            "",
        ]
        for term, table in self.tables.items():
            values = table.to_numpy().T
            columns = [format_numbers(column) for column in (*values[:3], round_to(values[3], 7))]
            lines += ["$" + quote_name(term), *matrix(list(table.index), list(table), columns), ""]
        return lines

    def _repr_html_(self) -> str:
        parts = (html.code(term) + html.table(table) for term, table in self.tables.items())
        return html.page("Tukey multiple comparisons of means", html.notes([self._level()]), *parts)


def tukey_hsd(m: LinearModel, which: Any = None, conf_level: float = 0.95) -> TukeyHSD:
    """All pairwise differences between the levels of each term in `which`, or of every factor.

    As in R, a term's means are adjusted for the terms before it, and not for those after.
    """
    m = require(m, LinearModel)
    level, variables = probability("conf_level", conf_level), m.design.variables
    factors = {
        label: term
        for label, term, own in zip(m.terms.labels, m.terms.terms, m.term_columns)
        if len(own) and all(variables[v].coded for v in term)
    }
    if not factors or not m.solution.df_residual:
        raise SamefitError(
            "This needs a factor in the model, such as factor(x), and residual degrees of freedom."
        )
    wanted = (
        list(factors)
        if which is None
        else list(which)
        if isinstance(which, list | tuple)
        else [which]
    )
    for label in wanted:
        if label not in factors:
            raise SamefitError(
                f"{label!r} is not a term made of factors. {suggestion(label, factors)}"
            )
    parts = _projections(m)
    tables = {label: _differences(m, label, factors[label], parts, level) for label in wanted}
    return TukeyHSD(tables, level, m)


def _projections(m: LinearModel) -> dict[Term, np.ndarray]:
    """What each term adds in turn to the fitted values, times root weights."""
    parts = {term: np.empty(m.solution.nobs) for term in m.terms.terms}
    for span, q, _, _ in m.orthonormal_blocks():
        for part, own in zip(parts.values(), m.term_columns):
            part[span] = m.solution.effects[own] @ q[own]
    return parts


def _differences(
    m: LinearModel, label: str, term: Term, parts: dict[Term, np.ndarray], level: float
) -> pd.DataFrame:
    rows, solution = m.frame.with_weight, m.solution
    weights = np.ones(rows.length) if rows.weights is None else rows.at_rows(rows.weights)
    shape = [len(rows.values[v].labels) for v in term]
    if (size := int(np.prod(shape))) > MAX_MEANS:
        raise SamefitError(
            f"{label} has {size:,} means to compare, and the limit is {MAX_MEANS}. Use which=."
        )
    grid = dict(zip(term, np.unravel_index(np.arange(size), shape, order="F")))

    cells = np.ravel_multi_index(
        [rows.at_rows(rows.values[v].data) for v in term], shape, order="F"
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        counts = np.bincount(cells, weights, size)
        fit = sum(part for margin, part in parts.items() if set(margin) <= set(term))
        means = np.bincount(cells, fit * np.sqrt(weights), size) / counts
        first, second = np.triu_indices(size, 1)
        differences = means[second] - means[first]
        errors = solution.sigma * np.sqrt((1 / counts[first] + 1 / counts[second]) / 2)
        p = studentized_range.survival(np.abs(differences) / errors, size, solution.df_residual)
    names = [":".join(rows.values[v].labels[grid[v][cell]] for v in term) for cell in range(size)]
    width = studentized_range.quantile(level, size, solution.df_residual) * errors
    columns = {
        "diff": differences,
        "lwr": differences - width,
        "upr": differences + width,
        "p adj": p,
    }
    return table_of(columns, [f"{names[j]}-{names[i]}" for i, j in zip(first, second)])


@method(generics.tidy, TukeyHSD)
def _tidy(result: TukeyHSD) -> pd.DataFrame:
    table = result.table.reset_index()
    table.insert(2, "null_value", 0.0)
    return with_broom_names(table)
