"""The tables of an experiment's effects or means."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.numbers import format_number, format_numbers, zap_small
from ..display.text import matrix, named_vector, pad, text_width
from ..errors import SamefitError, choose, suggestion
from ..generics import method
from ..models.lm import LinearModel
from ..models.protocols import Fit, require
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from ..rlang.deparse import quote_text
from .aov import aov
from .cells import cells_of, factor_terms
from .strata import StratifiedModel
from .tables import RESIDUALS, aov_in_r

MAX_CELLS = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class ModelTables(Result):
    """Index it by term for a Series by level. `n` has each cell's number of rows, likewise."""

    tables: dict[str, pd.Series]
    n: dict[str, pd.Series]
    grand_mean: float | None
    type: str
    model: Fit

    def __getitem__(self, term: str) -> pd.Series:
        if term not in self.tables:
            raise SamefitError(f"There is no table for {term!r}. {suggestion(term, self.tables)}")
        return self.tables[term]

    @property
    def table(self) -> pd.DataFrame:
        parts = {term: self._with_counts(term) for term in self.tables}
        return pd.concat(parts, names=["term", "level"])

    def _with_counts(self, term: str) -> pd.DataFrame:
        table = pd.DataFrame({self.type: self.tables[term], "rep": self.n[term]})
        return table.set_axis([":".join(levels) for levels in table.index.to_frame().to_numpy()])

    def _lines(self) -> list[str]:
        lines = [f"Tables of {self.type}"]
        if self.grand_mean is not None:
            lines += ["Grand mean", *named_vector([""], [format_number(self.grand_mean)])]
        is_balanced = all(counts.nunique() == 1 for counts in self.n.values())
        for term, values in self.tables.items():
            lines += ["", f" {term} ", *_term_lines(values, None if is_balanced else self.n[term])]
        return lines

    def _repr_html_(self) -> str:
        notes = [] if self.grand_mean is None else [f"Grand mean: {format_number(self.grand_mean)}"]
        parts = (html.code(term) + html.table(self._with_counts(term)) for term in self.tables)
        return html.page(f"Tables of {self.type}", html.notes(notes), *parts)

    def recipe(self, script: Script) -> Recipe:
        quantities = {}
        noise = 1e-12 * self.table[self.type].abs().max()
        if self.grand_mean is not None:
            quantities["Grand mean"] = Quantity(self.grand_mean, "c(result$tables[[1]])", noise)
        for term, values in self.tables.items():
            name = quote_text(term)
            quantities[term] = Quantity(values.to_numpy(), f"c(result$tables[[{name}]])", noise)
            # R gives one number for counts that are all equal.
            counts = f"rep_len(c(result$n[[{name}]]), {len(values)})"
            quantities[f"{term} rep"] = Quantity(self.n[term].to_numpy(), counts)
        call = script.call("model.tables", aov_in_r(self.model, script), self.type)
        return Recipe(call, quantities)


def _term_lines(values: pd.Series, counts: pd.Series | None) -> list[str]:
    names = list(values.index.names)
    levels = [list(values.index.unique(j)) for j in range(len(names))]
    if len(names) == 1 and counts is None:
        return [names[0], *named_vector(levels[0], format_numbers(zap_small(values, 4)))]
    if len(names) == 1 and counts is not None:
        columns = [format_numbers(pair, 4) for pair in zip(values, counts)]
        return matrix(["", "rep"], levels[0], columns)
    numbers = values.to_numpy()
    if counts is not None:  # a row of counts follows each row of values
        numbers = np.column_stack([numbers, counts]).ravel()
        levels[0] = [label for level in levels[0] for label in (level, "rep")]
    cells = np.array(format_numbers(zap_small(numbers, 4), nan=""))
    return list(_array_lines(names, levels, cells.reshape(-1, len(levels[1]), len(levels[0]))))


def _array_lines(names: list[str], levels: list[list[str]], cells: np.ndarray) -> Iterator[str]:
    """As R prints an array of text: a matrix for each level of the factors after the second."""
    level_width = max(map(text_width, levels[0]))
    stub_width = max(level_width + 2, text_width(names[0]))
    rows = [" " * (stub_width - level_width) + level for level in levels[0]]
    # The third factor varies fastest, where `product` varies its last one.
    slices = (chosen[::-1] for chosen in itertools.product(*reversed(levels[2:])))
    for others, columns in zip(slices, cells):
        if others:
            yield ", , " + ", ".join(f"{name} = {level}" for name, level in zip(names[2:], others))
            yield ""
        for number, line in enumerate(matrix(rows, levels[1], columns.tolist(), right=False)):
            if number % (len(rows) + 1):
                yield line
            else:  # a wide matrix has a header for each panel
                yield " " * stub_width + names[1]
                yield pad(names[0], stub_width, right=False) + line[stub_width:]
        if others:
            yield ""


def model_tables(
    m: LinearModel | StratifiedModel,
    type: str = "effects",
    *,
    cterms: str | Iterable[str] | None = None,
) -> ModelTables:
    """The "effects" or "means" of the levels of each term in `cterms`, or of every factor.

    Without balance, a term is adjusted for the terms before it, and not for those after.

    R: `model.tables(m, "means")`

    >>> m = aov("breaks ~ wool * tension", dataset("warpbreaks"))
    >>> model_tables(m, "means")["tension"].round(2).to_dict()
    {'L': 36.39, 'M': 26.39, 'H': 21.67}
    """
    type = choose("type", type, ["effects", "means"])
    linear = _orthogonal(m) if isinstance(m, StratifiedModel) else require(m, LinearModel)
    if linear.has_weights:
        raise SamefitError("As in R, these tables are not for weighted fits. Use emmeans(m, ...).")
    terms = factor_terms(linear, cterms, MAX_CELLS)
    grand_mean = None
    if type == "means" and linear.design.intercept:
        frame = linear.frame
        offset = 0 if frame.offset is None else frame.at_rows(frame.offset)
        grand_mean = float(np.mean(frame.response_at_rows() - offset))
    elif type == "means" and not all(set(m.terms.terms[0]) <= set(term) for term in terms.values()):
        raise SamefitError("These means need a model with an intercept. Leave out the 0 or -1.")
    tables, counts = {}, {}
    for label, cells in cells_of(linear, terms).items():
        (name, levels), *others = cells.levels.items()
        index = cells.labels() if others else pd.Index(levels, name=name)
        values = cells.effects if type == "effects" else cells.means + (grand_mean or 0)
        tables[label] = pd.Series(values, index)
        counts[label] = pd.Series(cells.counts.astype(int), index)
    model = m if isinstance(m, StratifiedModel) else linear
    return ModelTables(tables, counts, grand_mean, type, model)


def _orthogonal(m: StratifiedModel) -> LinearModel:
    """The fit without strata. It has the same effects, where each term lies wholly in one stratum."""
    pooled = m.without_strata
    in_strata = _term_sums(m.summary().table.droplevel("stratum"))
    overall = _term_sums(aov(pooled).summary().table)
    has_same_terms = in_strata.index.equals(overall.index)
    if not (has_same_terms and np.allclose(in_strata, overall, 1e-9, 1e-12 * in_strata.max())):
        raise SamefitError(
            "The design is unbalanced, or a term is estimated in several strata, so these tables "
            "are undefined. Use emmeans(m, ...)."
        )
    return pooled


def _term_sums(table: pd.DataFrame) -> pd.Series:
    return table.drop(RESIDUALS, errors="ignore")["Sum Sq"].sort_index()


@method(generics.tidy, ModelTables)
def _tidy(result: ModelTables) -> pd.DataFrame:
    return result.table.reset_index().rename(columns={result.type: "estimate", "rep": "n"})
