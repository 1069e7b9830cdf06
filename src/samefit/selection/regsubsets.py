"""Exhaustive search for the best subsets of a model's columns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.progress import progress_bar
from ..display.text import matrix
from ..errors import SamefitError, choose, listing, whole_number
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import solve
from ..linalg.lengths import norms
from ..linalg.subsets import best_subsets
from ..models.call_in_r import data_of, fitting_call
from ..models.lm import LinearModel
from ..models.specification import specify
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from ..rlang.deparse import deparse, deparse_lines
from ..rlang.tree import Call, Name, Node, Number

MAX_SUBSETS = 2 * 10**9  # 60 columns with nvmax=7, 50 with 8, or 30 with any
_DEFAULTS = {"nvmax": 8, "nbest": 1}
_BROOM_NAMES = {"rsq": "r_squared", "adjr2": "adj_r_squared", "bic": "BIC", "cp": "mallows_cp"}
# leaps, given the model's own columns and response on the rows that have weight. Without an
# intercept its total sum of squares ignores weights, so it is given the rows times their roots.
_AS_WRITTEN = """local({{
  model <- {model}; frame <- model.frame(model); x <- model.matrix(model)
  w <- if (is.null(model$weights)) rep(1, nrow(x)) else model$weights
  y <- model.response(frame) - if (is.null(model$offset)) 0 else model$offset
  if (!0 %in% model$assign) {{ x <- sqrt(w) * x; y <- sqrt(w) * y; w <- sign(w) }}
  summary(leaps::regsubsets(x[w > 0, model$assign > 0], y[w > 0], weights = w[w > 0],
    intercept = 0 %in% model$assign, {options}))
}})"""


@dataclass(frozen=True, repr=False, eq=False)
class Subsets(Result):
    """A row for each subset, labelled by its size, and best first within a size."""

    which: pd.DataFrame
    rss: pd.Series
    rsq: pd.Series
    adjr2: pd.Series
    cp: pd.Series
    bic: pd.Series
    model: LinearModel  # with all the columns
    options: dict[str, int]

    @property
    def table(self) -> pd.DataFrame:
        names = ("rss", "rsq", "adjr2", "cp", "bic")
        return pd.DataFrame({name: getattr(self, name) for name in names})

    def _marks(self) -> pd.DataFrame:
        """`which`, without the intercept."""
        return self.which.loc[:, self.model.design.assign >= 0]

    def _call(self) -> Call:
        given: dict[str, Node] = {"data": Name("data")}
        for name, value in self.options.items():
            if value != _DEFAULTS[name]:
                given[name] = Number(value)
        return Call("regsubsets.formula", (self.model.written, *given.values()), (None, *given))

    def _lines(self) -> list[str]:
        marks = self._marks()
        names = list(marks.columns)
        ranks = marks.groupby(level=0).cumcount() + 1
        rows = [f"{size}  ( {rank} )" for size, rank in ranks.items()]
        never = ["FALSE"] * len(names)
        first, *rest = deparse_lines(self._call())
        return [
            "Subset selection object",
            f"Call: {first}",
            *rest,
            f"{len(names)} Variables {' (and intercept)' if self.model.design.intercept else ''}",
            *matrix(names, ["Forced in", "Forced out"], [never, never]),
            f"{self.options['nbest']} subsets of each size up to {marks.index.max()}",
            "Selection Algorithm: exhaustive",
            *matrix(rows, names, np.where(marks.T, '"*"', '" "').tolist(), right=False),
        ]

    def _repr_html_(self) -> str:
        marks = self._marks()
        chosen = [", ".join(marks.columns[row]) for row in marks.to_numpy()]
        table = html.table(self.table.assign(columns=chosen))
        return html.page("Best subsets", html.code(deparse(self.model.written)), table)

    def recipe(self, script: Script) -> Recipe:
        m = self.model
        lm_call, departures = fitting_call(m, script)
        options = ", ".join(f"{name} = {value}" for name, value in self.options.items())
        options += ", really.big = TRUE"
        arguments = lm_call.removeprefix("lm(").removesuffix(")")  # leaps takes the same
        leaves_out_weights = m.has_weights and m.nobs < m.frame.table.length
        if m.has_offset or not m.design.intercept or leaves_out_weights:
            reason = (
                "leaps ignores an offset, takes the first column for an intercept, and needs weights "
                "for only the rows that count. Given the model as it is written, it agrees."
            )
            as_written = _AS_WRITTEN.format(model=lm_call, options=options)
            departures.append(Departure(reason, None, {"result": as_written}))
        quantities = {"which": Quantity(self.which.astype(float), "result$which + 0")}
        for name, values in self.table.items():
            quantities[name] = Quantity(values.to_numpy(), f"result${name}")
        call = f"summary(leaps::regsubsets({arguments}, {options}))"
        if m.has_weights:  # leaps does not look for them in the data
            call = f"with({data_of(m, script)}, {call})"
        return Recipe(call, quantities, departures)


def regsubsets(
    formula: str,
    data: object = None,
    nvmax: int | None = 8,
    nbest: int = 1,
    *,
    method: str = "exhaustive",
    weights: object = None,
    subset: object = None,
    env: Mapping[str, object] | None = None,
) -> Subsets:
    """The `nbest` subsets of columns with the least RSS, for each size up to `nvmax`.

    R: `summary(leaps::regsubsets(mpg ~ ., mtcars))`

    >>> best = regsubsets("mpg ~ .", dataset("mtcars"))
    >>> list(coef(best, best.bic.idxmin()).index)
    ['(Intercept)', 'wt', 'qsec', 'am']
    """
    choose("method", method, ["exhaustive"])
    nbest = whole_number("nbest", nbest)
    m = LinearModel.of(*specify(formula, data, weights=weights, subset=subset, env=env))
    intercept = int(m.design.intercept)
    nvmax = m.rank - intercept if nvmax is None else whole_number("nvmax", nvmax)
    _check_searchable(m, nvmax)
    which, unexplained = _search(m, nvmax, nbest)
    used = which.sum(axis=1)
    sizes = used - intercept
    total_norm = np.float64(math.hypot(m.solution.explained_norm, m.solution.residual_norm))
    n = m.nobs
    with np.errstate(all="ignore"):
        return Subsets(
            which=pd.DataFrame(which, sizes, m.names),
            rss=pd.Series(unexplained * total_norm**2, sizes),
            rsq=pd.Series(1 - unexplained, sizes),
            adjr2=pd.Series(1 - unexplained * (n - intercept) / (n - used), sizes),
            cp=pd.Series(unexplained * (total_norm / m.sigma) ** 2 - n + 2 * used, sizes),
            bic=pd.Series(n * np.log(unexplained) + used * math.log(n), sizes),
            model=m,
            options={"nvmax": nvmax, "nbest": nbest},
        )


def _check_searchable(m: LinearModel, nvmax: int) -> None:
    if m.aliased:
        raise SamefitError(
            f"{listing(m.aliased_names)} cannot be estimated beside the columns before: "
            "it is redundant, or there are too few rows. Leave it out of the formula."
        )
    count = m.rank - m.design.intercept
    if not count or m.solution.constant_response:
        raise SamefitError("The search needs a predictor, and a response that varies.")
    largest = min(count, nvmax)
    total = sum(math.comb(count, size) for size in range(1, largest + 1))
    if total > MAX_SUBSETS:
        shown = f"{total:,}" if total < 10**15 else f"more than 10^{int(math.log10(total))}"
        raise SamefitError(
            f"There are {shown} subsets of up to {largest} of {count} columns, and the limit is "
            f"{MAX_SUBSETS:,}. Lower nvmax, name fewer columns, or use step()."
        )


def _search(m: LinearModel, nvmax: int, nbest: int) -> tuple[np.ndarray, np.ndarray]:
    """Which columns each subset has, and the share of the variation that it leaves unexplained."""
    first = int(m.design.intercept)
    count = m.rank - first
    r = np.zeros((count + 1, count + 1))
    r[:-1] = m.solution.projections[first:, first:]
    r[-1, -1] = m.solution.residual_norm
    with progress_bar("regsubsets", total=1) as bar:
        by_size = best_subsets(r / norms(r), min(count, nvmax), nbest, bar.update)
    found = [subset for subsets in by_size for subset in subsets]
    which = np.zeros((len(found), m.rank), dtype=bool)
    which[:, :first] = True
    for row, (_, columns) in zip(which, found):
        row[first + np.array(columns)] = True
    return which, np.array([share for share, _ in found])


@generics.method(generics.summary, Subsets)
def _summary(subsets: Subsets) -> Subsets:
    return subsets


@generics.method(generics.coef, Subsets)
def _coef(subsets: Subsets, id: int | None = None) -> pd.Series:
    """The coefficients of a row, counted from 1."""
    row = whole_number("id", id)
    if row > len(subsets.which):
        raise SamefitError(f"id must be from 1 to the number of subsets, {len(subsets.which)}.")
    m, chosen = subsets.model, subsets.which.iloc[row - 1].to_numpy()
    columns = m.solution.block_columns[chosen & (m.design.assign >= 0)]
    solution = solve(m.triangle, m.design.intercept, AliasingRule(0), columns)
    return pd.Series(solution.coefficients, m.names[chosen])


@generics.method(generics.tidy, Subsets)
def _tidy(subsets: Subsets) -> pd.DataFrame:
    figures = subsets.table[list(_BROOM_NAMES)].rename(columns=_BROOM_NAMES)
    return pd.concat([subsets.which.reset_index(drop=True), figures.reset_index(drop=True)], axis=1)
