"""The stepwise search by AIC."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..display.coefficients import anova_table
from ..display.numbers import format_number, round_to
from ..display.progress import progress_bar
from ..errors import SamefitError, choose, listing, whole_number
from ..formula.terms import Term, Terms
from ..inference.table import table_of
from ..models.lm import LinearModel, information
from ..models.protocols import require
from ..rlang.deparse import deparse_lines
from .candidates import Pool, addable, droppable, term_node, with_terms
from .single_terms import change_columns, penalty, scope_terms


def step(
    m: LinearModel,
    scope: Any = None,
    direction: str | None = None,
    k: float = 2,
    trace: bool = True,
    steps: int = 1000,
    test: str = "none",
) -> LinearModel:
    """Add or drop one term at a time while that lowers the AIC. The path is in the result's `steps`.

    `scope` is the largest model, or a dict of "lower" and "upper". `direction` is "backward",
    "forward" or "both", which is the default when there is a scope. `k=log(n)` gives the BIC.
    """
    m = require(m, LinearModel)
    default = "backward" if scope is None else "both"
    direction = choose("direction", direction or default, ["both", "backward", "forward"])
    lower, upper = _bounds(m, scope)
    search = _Search(
        m,
        lower,
        None if direction == "backward" else upper,
        direction != "forward",
        penalty(k),
        trace,
        test,
    )
    terms, solution = m.terms, m.solution
    if not solution.residual_norm:
        raise SamefitError(
            "The fit is perfect, so its AIC is minus infinity. Start from a smaller model."
        )
    aic = search.announce("Start", terms, solution)
    path = [("", solution.df_residual, solution.rss, aic)]
    with progress_bar("step", unit=" steps", wanted=not trace) as bar:
        while len(path) <= whole_number("steps", steps, least=0) and (
            move := search.best_move(terms)
        ):
            label, terms = move
            solution = search.pool.solve(list(search.pool.columns(terms).values()))
            previous, aic = aic, search.announce("\nStep", terms, solution)
            if aic >= previous + 1e-7:  # recoding can undo the gain
                break
            path.append((label, solution.df_residual, solution.rss, aic))
            bar.update()
    labels, df, rss, aics = zip(*path)
    table = {
        "Step": labels,
        "Df": np.diff(df, prepend=np.nan),
        "Deviance": np.abs(np.diff(rss, prepend=np.nan)),
    }
    table |= {"Resid. Df": df, "Resid. Dev": rss, "AIC": aics}
    final = replace(m, written=terms.formula) if terms is m.terms else m.refit(terms)
    return replace(final, path=pd.DataFrame(table, range(1, len(path) + 1)))


def _bounds(m: LinearModel, scope: Any) -> tuple[Terms | None, Terms | None]:
    if scope is None:
        return None, m.terms
    given = scope if isinstance(scope, Mapping) else {"upper": scope}
    if given.keys() - {"lower", "upper"}:
        raise SamefitError(f'The keys of scope are "lower" and "upper", not {listing(given)}.')
    lower, upper = (
        None if given.get(key) is None else scope_terms(m, given[key]) for key in ("lower", "upper")
    )
    for inner, outer, words in ((lower, m.terms, "The model"), (m.terms, upper, "The upper scope")):
        held = {frozenset(term) for term in outer.terms} if outer else set()
        if (
            inner
            and outer
            and (lacking := [":".join(t) for t in inner.terms if frozenset(t) not in held])
        ):
            raise SamefitError(
                f"{words} must hold {listing(lacking)}. In a scope, a dot stands for the model."
            )
    return lower, upper


class _Search:
    def __init__(
        self,
        m: LinearModel,
        lower: Terms | None,
        upper: Terms | None,
        backward: bool,
        k: float,
        trace: bool,
        test: str,
    ) -> None:
        self.lower, self.upper, self.backward, self.k, self.trace = lower, upper, backward, k, trace
        self.pool, self.test = Pool(m, upper), test

    def announce(self, word: str, terms: Terms, solution: Any) -> float:
        aic = float(information(solution.residual_norm, solution.rank, solution.nobs, self.k))
        if self.trace:
            print(
                f"{word}:  AIC={format_number(float(round_to(aic, 2)))}",
                *deparse_lines(terms.formula),
                "",
                sep="\n",
            )
        return aic

    def best_move(self, terms: Terms) -> tuple[str, Terms] | None:
        moves: list[tuple[str, Term]] = []
        tables = []
        if self.backward and (candidates := droppable(terms, self.lower)):
            changes = self.pool.deletions(terms, candidates)
            if not changes.df.all():  # a term that adds no column goes first
                return self._moved(terms, "-", candidates[np.flatnonzero(changes.df == 0)[-1]])
            moves += [("-", term) for term in candidates]
            tables.append(change_columns(changes, -1, self.k, self.test))
        if self.upper and (candidates := addable(terms, self.upper)):
            moves += [("+", term) for term in candidates]
            tables.append(
                change_columns(
                    self.pool.additions(terms, self.upper, candidates), 1, self.k, self.test
                )
            )
        if not tables:
            return None
        columns = {
            key: np.concatenate([own, *(t[key][1:] for t in tables[1:])])
            for key, own in tables[0].items()
        }
        # Ties go to the first, and rounding must not break them.
        order = [
            i for i in np.argsort(columns["AIC"].round(9), kind="stable") if columns["Df"][i] != 0
        ]
        if self.trace:
            names = ["<none>", *(f"{sign} {':'.join(term)}" for sign, term in moves)]
            print(*anova_table(table_of(columns, names).iloc[order]), sep="\n")
        return self._moved(terms, *moves[order[0] - 1]) if order[0] else None

    def _moved(self, terms: Terms, sign: str, term: Term) -> tuple[str, Terms]:
        changed = with_terms(
            terms, sign, [term_node(terms if sign == "-" else self.upper or terms, term)]
        )
        if self.pool.model.dropped and terms.variables.keys() - changed.variables.keys():
            self.pool.same_rows(changed)
        return f"{sign} {':'.join(term)}", changed
