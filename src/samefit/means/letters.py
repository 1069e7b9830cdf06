"""Compact letter displays: means that share a letter do not differ significantly."""

import string
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .. import generics
from ..errors import SamefitError, check_flags, probability
from ..generics import method
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Code, Script
from ..result import TableResult
from .contrasts import contrast
from .in_r import WRONG_FAMILY, adjustment_noise, quantities_of
from .inference import groups_of
from .printing import note_lines, table_html, table_lines
from .result import MarginalMeans, require_means, tidy_table

SYMBOLS = "1234567890" + string.ascii_uppercase + string.ascii_lowercase
MAX_GROUPS = 1_000
_CAUTION = (
    "NOTE: If two or more means share the same grouping symbol,\n"
    "      then we cannot show them to be different.\n"
    "      But we also did not show them to be the same."
)
# Choosing rows makes R forget the nesting, and the cells that it hid.
_EACH_FAMILY = """local({{
  e <- {means}; e <- e[seq_len(nrow(e@grid))]
  families <- split(seq_len(nrow(e@grid)), e@grid[{by}], drop = TRUE, lex.order = {sort})
  do.call(rbind, lapply(families, function(rows) data.frame({one}, check.names = FALSE)))
}})"""


@dataclass(frozen=True, repr=False, eq=False)
class LetterDisplay(TableResult):
    """`table` is that of `means`, in the order shown, with each row's letters in ".group"."""

    means: MarginalMeans
    notes: tuple[str, ...]
    arguments: tuple[tuple[str, object], ...]  # R's

    def _lines(self) -> list[str]:
        table = table_lines(self.table, self.means.by, self.means.estimate_name)
        return [*self.means.messages, *table, *note_lines(self.notes)]

    def _repr_html_(self) -> str:
        notes = [*self.means.messages, *self.notes]
        return table_html("Means and their groups", self.table, self.means.by, notes)

    def recipe(self, script: Script) -> Recipe:
        e = self.means
        view = self.means.view
        own = e.combinations.r_call(script)
        shown: dict[str, object] = {
            "by": view.by or Code("NULL"),
            "type": view.type,
            "level": view.level,
        }
        shown |= dict(self.arguments)
        call = script.call("multcomp::cld", Code(own.call), **shown)
        if e.combinations.is_nested and view.by:
            one = script.call("multcomp::cld", Code("e[rows]"), **shown)
            each = _EACH_FAMILY.format(
                means=own.call, by=script.code(view.by), sort=script.code(shown["sort"]), one=one
            )
            departure = Departure(WRONG_FAMILY, None, {"result": each})
            own = replace(own, departures=[*own.departures, departure])
        table = self.table
        if shown["sort"]:  # R sorts its frame by the first of `by`, and prints it as we do.
            table = table.iloc[np.concatenate(groups_of(table, view.by[::-1]))]
        noise = adjustment_noise(table, e.estimate_name, e.interval_names, e.adjust)
        return replace(own, call=call, quantities=quantities_of(table, noise, e.estimate_name))


@method(generics.tidy, LetterDisplay)
def _tidy(display: LetterDisplay) -> pd.DataFrame:
    table = tidy_table(display.table, display.means)
    return table.assign(group=table.pop(".group").str.replace(" ", ""))


def cld(
    e: MarginalMeans,
    *,
    alpha: float = 0.05,
    letters: str | Sequence[str] = SYMBOLS,
    adjust: str | None = None,
    sort: bool = True,
    reversed: bool = False,
    type: str | None = None,
) -> LetterDisplay:
    """The means in rising order, with a symbol in common wherever two do not differ at level `alpha`.

    The comparisons take Tukey's adjustment. As in R, another `adjust` applies to the intervals too.
    `letters="abcdef"` is R's `Letters`. `reversed` starts from the largest mean.

    R: `multcomp::cld(e, Letters = letters)`

    >>> e = emmeans(fit("weight ~ group", dataset("PlantGrowth")), "group")
    >>> tidy(cld(e, letters="abc"))["group"].tolist()
    ['a', 'ab', 'b']
    """
    check_flags(sort=sort, reversed=reversed)
    e = require_means(e, "cld").summary(adjust=adjust, type=type)
    alpha = probability("alpha", alpha)
    symbols = "".join(map(str, letters)) if isinstance(letters, Sequence) else ""
    if not symbols or len(set(symbols)) < len(symbols):
        raise SamefitError(
            f"letters must be distinct characters, such as 'abcdef', not {letters!r}."
        )
    comparisons = contrast(e, "pairwise", adjust)
    p_values = comparisons["p.value"].to_numpy()
    values = e[e.estimate_name].to_numpy()
    order, groups = [], []
    for rows in groups_of(e.table, e.by):
        pairs = np.triu_indices(len(rows), 1)
        p = np.full((len(rows), len(rows)), np.nan)
        p[pairs], p_values = np.split(p_values, [len(pairs[0])])
        p.T[pairs] = p[pairs]
        places = np.argsort(values[rows], kind="stable") if sort else np.arange(len(rows))
        # A mean with no test has no letter, unless there is nothing to compare it with.
        known = ~np.isnan(values[rows])
        if known.sum() > 1:
            known &= ~np.isnan(p).all(axis=1)
        marks = _letters(p[np.ix_(places, places)] < alpha, known[places], symbols, reversed)
        direction = -1 if sort and reversed else 1
        order.append(rows[places][::direction])
        groups += marks[::direction]
    table = e.table.iloc[np.concatenate(order)].reset_index(drop=True)
    table[".group"] = groups
    of_tests = [note for note in comparisons.notes if note not in e.notes]
    notes = (*e.notes, *of_tests, f"significance level used: alpha = {alpha:.15g}", _CAUTION)
    arguments = {"alpha": alpha, "adjust": adjust and comparisons.view.adjust, "sort": sort}
    arguments |= {"reversed": reversed, "Letters": None if symbols == SYMBOLS else symbols}
    return LetterDisplay(table, e, notes, tuple(arguments.items()))


def _letters(different: np.ndarray, known: np.ndarray, symbols: str, backwards: bool) -> list[str]:
    """Each mean's symbols, each in a column of its own."""
    sets = sorted(_largest_sets(different, known), key=sorted, reverse=backwards)
    if len(sets) > len(symbols):
        raise SamefitError(
            f"The means fall into {len(sets)} groups, but letters has only {len(symbols)}. "
            "Give more letters, or use pairs()."
        )
    marks = [[s if i in own else " " for s, own in zip(symbols, sets)] for i in range(len(known))]
    return [" " + "".join(own) if is_known else "" for own, is_known in zip(marks, known)]


def _largest_sets(different: np.ndarray, known: np.ndarray) -> set[frozenset[int]]:
    """The largest sets in which no two differ, by Piepho's (2004) insertion and absorption."""
    sets = {frozenset(np.flatnonzero(known).tolist())}
    for mean, row in enumerate(different):
        others = frozenset(np.flatnonzero(row).tolist())
        split = {own for own in sets if mean in own and own & others}
        parts = {part for own in split for part in (own - {mean}, own - others)}
        sets = (sets - split) | parts
        sets -= {part for part in parts if any(part < own for own in sets)}
        if len(sets) > MAX_GROUPS:
            raise SamefitError(f"The means fall into over {MAX_GROUPS:,} groups. Use pairs().")
    return sets
