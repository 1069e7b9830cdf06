"""The stepwise search by AIC.

The rules come from R's help page for `step`, and from searches that R printed
(tests/test_selection.py).
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from .. import generics
from ..data.source import checks_data_once
from ..design.rows import Rows
from ..display import html
from ..display.coefficients import anova_table
from ..display.numbers import format_number, format_numbers, round_to
from ..display.progress import progress_bar
from ..display.text import matrix
from ..errors import SamefitError, choose, listing, whole_number
from ..formula.terms import Term, Terms
from ..generics import method
from ..inference.table import table_of
from ..models.in_r import zero_weights
from ..models.protocols import TriangleModel, require
from ..recipes.recipe import Departure, Recipe, table_quantities
from ..recipes.script import Script
from ..result import Result, with_broom_names
from ..rlang.deparse import deparse_lines
from .candidates import Columns, Standing
from .scope import Scope, addable, droppable, lacking, scope_terms, term_node, with_terms
from .single_terms import (
    DROP1_WITH_OFFSET,
    FORGETS_OFFSET,
    AnyCandidates,
    candidates_of,
    may_forget_offset,
    provide_variables,
    starts_elsewhere,
)

Kind = TypeVar("Kind", bound=TriangleModel)

_TIE_DECIMALS = 9  # AICs that agree this far differ only by rounding
_TIES = "Where AICs tie, rounding decides R's order. With that mended it agrees."
# R's own step, given a drop1 and an add1 in whose tables rounding breaks no ties.
_WITH_TIES = """`environment<-`(step, list2env(parent = environment(step), lapply(
  list(drop1 = {drop1}, add1 = add1), function(f) function(object, ...) {{
    table <- f(object, ...); table$AIC <- round(table$AIC, {decimals}); table
  }})))"""


class Bounds(NamedTuple):
    """`lower` stays in the model, and only terms of `upper` may join it."""

    lower: Terms | None
    upper: Terms | None
    direction: str


class Move(NamedTuple):
    sign: str
    term: Term

    def __str__(self) -> str:
        return f"{self.sign} {':'.join(self.term)}"


class Stage(NamedTuple):
    """A model that the search reached. `step` is the move that led to it."""

    step: str
    terms: Terms
    standing: Standing


@dataclass(frozen=True, repr=False, eq=False)
class StepPath(Result):
    """The steps of a search, which R calls the `anova` of the model that it reached."""

    table: pd.DataFrame
    start: TriangleModel
    rows: Rows  # with the variables of the upper scope
    bounds: Bounds
    k: float
    steps: int

    def _lines(self) -> list[str]:
        columns = [format_numbers(column) for _, column in self.table.iloc[:, 1:].items()]
        rows = list(map(str, self.table.index))
        return matrix(rows, list(self.table), [list(self.table["Step"]), *columns])

    def _repr_html_(self) -> str:
        return html.page("Stepwise search", html.code(self.start.formula), html.table(self.table))

    def recipe(self, script: Script) -> Recipe:
        m = self.start
        lower, upper, direction = self.bounds
        provide_variables(m, self.rows, script)
        ends = {"lower": lower, "upper": upper}
        scope = {name: terms.formula for name, terms in ends.items() if terms is not None}
        options = {"scope": scope, "direction": direction, "k": self.k, "steps": self.steps}
        departures = zero_weights(m, script)
        mended = {_TIES: "drop1"}
        if may_forget_offset(m):
            mended[FORGETS_OFFSET] = DROP1_WITH_OFFSET
        for reason, drop1 in mended.items():
            function = _WITH_TIES.format(drop1=drop1, decimals=_TIE_DECIMALS)
            call = script.call(function, m, **options, trace=0)
            departures.append(Departure(reason, None, {"result": f"{call}$anova"}))
        departures.append(starts_elsewhere(m, script))
        # A term that is dropped, added and dropped again gives two rows one label.
        labels = [f"{number} {step}".strip() for number, step in self.table["Step"].items()]
        numbers = self.table.iloc[:, 1:].set_axis(labels)
        code = "`rownames<-`(result[-1], trimws(paste(seq_len(nrow(result)), result$Step)))"
        noise = {"Deviance": 1e-13 * numbers["Resid. Dev"].max()}
        call = script.call("step", m, **options, trace=0)
        return Recipe(f"{call}$anova", table_quantities(numbers, code, noise), departures)


@method(generics.tidy, StepPath)
def _tidy(path: StepPath) -> pd.DataFrame:
    return with_broom_names(path.table.rename(columns={"Step": "term"})).reset_index(drop=True)


@checks_data_once
def step(
    m: Kind,
    scope: Scope | Mapping[str, Scope | None] | None = None,
    direction: str | None = None,
    k: float = 2,
    trace: bool = True,
    steps: int = 1000,
    test: str = "none",
) -> Kind:
    """Add or drop one term at a time while that lowers the AIC. The model's `steps` has the path.

    `scope` is the largest model, or a dict of "lower" and "upper". `direction` is "backward",
    "forward" or "both", which is the default when there is a scope. `k=log(n)` gives the BIC.

    R: `step(m)`

    >>> step(fit("mpg ~ .", dataset("mtcars")), trace=False).formula
    'mpg ~ wt + qsec + am'
    """
    start = require(m, TriangleModel)
    steps = whole_number("steps", steps, least=0)
    bounds = _bounds(start, scope, direction)
    upper = None if bounds.direction == "backward" else bounds.upper
    candidates = candidates_of(start, upper, k, test)
    stages: list[Stage] = []
    with progress_bar("step", unit=" steps", wanted=not trace) as bar:
        for stage in islice(_stages(candidates, bounds, trace), steps + 1):
            # A move is chosen by a table that only foresees the refit. As in R, one that turns out
            # to raise the AIC ends the search, and is not listed.
            if stages and _is_higher(stage.standing.aic, stages[-1].standing.aic):
                break
            stages.append(stage)
            bar.update()
    path = StepPath(_path_table(stages), start, candidates.rows, bounds, candidates.k, steps)
    final = start if stage.terms is start.terms else candidates.refit(stage.terms)
    return replace(final, written=stage.terms.formula, path=path)  # type: ignore[return-value]


def _is_higher(aic: float, other: float) -> bool:
    return aic > other and not math.isclose(aic, other, rel_tol=1e-12, abs_tol=10**-_TIE_DECIMALS)


def _bounds(
    m: TriangleModel, scope: Scope | Mapping[str, Scope | None] | None, direction: str | None
) -> Bounds:
    default = "backward" if scope is None else "both"
    direction = choose("direction", direction or default, ["both", "backward", "forward"])
    if scope is None:
        return Bounds(None, m.terms, direction)
    given = scope if isinstance(scope, Mapping) else {"upper": scope}
    if given.keys() - {"lower", "upper"}:
        raise SamefitError(f'The keys of scope are "lower" and "upper", not {listing(given)}.')
    ends = {name: scope_terms(m, end) for name, end in given.items() if end is not None}
    if "lower" in ends:
        _check_holds("The model", m.terms, ends["lower"])
    if "upper" in ends:
        _check_holds("The upper scope", ends["upper"], m.terms)
    return Bounds(ends.get("lower"), ends.get("upper"), direction)


def _check_holds(name: str, outer: Terms, inner: Terms) -> None:
    if absent := lacking(outer, inner):
        labels = listing(map(":".join, absent))
        raise SamefitError(f"{name} must hold {labels}. In a scope, a dot stands for the model.")


def _stages(candidates: AnyCandidates, bounds: Bounds, trace: bool) -> Iterator[Stage]:
    """The first model and then each that the best move leads to, until the best is to stay."""
    terms = candidates.model.terms
    stage = Stage("", terms, candidates.standing(terms))
    _check_comparable(stage.standing.aic)
    while True:
        if trace:
            print(*_heading(stage), sep="\n")
        yield stage
        move = _best_move(candidates, stage.terms, bounds, trace)
        if move is None:
            return
        source = bounds.upper if move.sign == "+" and bounds.upper else stage.terms
        terms = with_terms(stage.terms, move.sign, [term_node(source, move.term)])
        if candidates.model.dropped and stage.terms.variables.keys() - terms.variables.keys():
            candidates.same_rows(terms)  # without a variable, the rows that it lacks come back
        stage = Stage(str(move), terms, candidates.standing(terms))


def _check_comparable(aic: float) -> None:
    if aic == -math.inf:
        raise SamefitError(
            "The fit is perfect, so its AIC is minus infinity. Start from a smaller model."
        )
    if not math.isfinite(aic):
        raise SamefitError(
            "This model has no AIC to lower: its family has no likelihood, or its counts are not "
            'whole. Compare its terms with drop1(m, test="F").'
        )


def _heading(stage: Stage) -> list[str]:
    aic = format_number(float(round_to(stage.standing.aic, 2)))
    title = ["", f"Step:  AIC={aic}"] if stage.step else [f"Start:  AIC={aic}"]
    return [*title, *deparse_lines(stage.terms.formula), ""]


def _best_move(candidates: AnyCandidates, terms: Terms, bounds: Bounds, trace: bool) -> Move | None:
    moves: list[Move] = []
    tables: list[Columns] = []
    if bounds.direction != "forward" and (leaving := droppable(terms, bounds.lower)):
        tables.append(candidates.deletions(terms, leaving))
        idle = [term for term, df in zip(leaving, tables[0]["Df"][1:]) if df == 0]
        if idle:  # terms that add no column go first, from the right
            return Move("-", idle[-1])
        moves += [Move("-", term) for term in leaving]
    upper = None if bounds.direction == "backward" else bounds.upper
    if upper and (joining := addable(terms, upper)):
        tables.append(candidates.additions(terms, upper, joining))
        moves += [Move("+", term) for term in joining]
    if not moves:
        return None
    # Each table begins with a row for the model as it is, which is kept only once.
    columns = {
        name: np.concatenate([first[:1], *(table[name][1:] for table in tables)])
        for name, first in tables[0].items()
    }
    # A tie goes to staying, and then to the earlier move.
    order = columns["AIC"].round(_TIE_DECIMALS).argsort(kind="stable")
    order = order[columns["Df"][order] != 0]
    if trace:
        table = table_of(columns, ["<none>", *map(str, moves)])
        print(*anova_table(table.iloc[order]), sep="\n")
    return moves[order[0] - 1] if order[0] else None


def _path_table(stages: list[Stage]) -> pd.DataFrame:
    df, deviances, aics = zip(*(stage.standing for stage in stages))
    columns = {
        "Step": [stage.step for stage in stages],
        "Df": np.diff(df, prepend=np.nan),
        "Deviance": np.abs(np.diff(deviances, prepend=np.nan)),
        "Resid. Df": df,
        "Resid. Dev": deviances,
        "AIC": aics,
    }
    return pd.DataFrame(columns, range(1, len(stages) + 1))
