"""The result of `emmeans`, `emtrends` and `contrast`, and the verbs that show it differently."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import EllipsisType
from typing import Self

import numpy as np
import pandas as pd

from .. import generics
from ..errors import SamefitError, choose, probability
from ..generics import method
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Code, Script
from ..result import TableResult
from .adjustments import adjustment, means_with
from .grid import check_predictor
from .in_r import WRONG_FAMILY, adjustment_noise, quantities_of
from .inference import Combinations, View, groups_of, infer
from .printing import note_lines, table_html, table_lines

Names = str | Sequence[str] | None
_SIDES = {"<": -1, "-": -1, "left": -1, -1: -1, ">": 1, "+": 1, "right": 1, 1: 1}
_SIDES |= {"=": 0, "!=": 0, "two-sided": 0, "both": 0, 0: 0, 2: 0}
_TIDY_NAMES = {
    "emmean": "estimate",
    "SE": "std_error",
    "lower.CL": "conf_low",
    "asymp.LCL": "conf_low",
    "upper.CL": "conf_high",
    "asymp.UCL": "conf_high",
    "t.ratio": "statistic",
    "z.ratio": "statistic",
    "p.value": "p_value",
}


@dataclass(frozen=True, repr=False, eq=False)
class MarginalMeans(TableResult):
    """Means, slopes or contrasts. `table` has R's columns, with NaN for what cannot be estimated.

    Its columns are the predictors in `primary` and `by`, then `estimate_name`, "SE", "df", and
    any of the interval's ends (`interval_names`), the statistic and "p.value".
    """

    combinations: Combinations
    view: View
    adjust: str  # the method that was used
    messages: tuple[str, ...]  # above the table
    notes: tuple[str, ...]  # under it

    @classmethod
    def of(cls, combinations: Combinations, view: View) -> Self:
        found = infer(combinations, view)
        notes = [*_opening_notes(combinations, view), *found.notes]
        messages = (*combinations.messages, *found.messages)
        return cls(found.table, combinations, view, found.adjust, messages, tuple(notes))

    @property
    def by(self) -> tuple[str, ...]:
        """The predictors that split the table into blocks, each adjusted by itself."""
        return self.view.by

    @property
    def primary(self) -> tuple[str, ...]:
        """The predictors that vary within a block."""
        return tuple(name for name in self.combinations.labels if name not in self.by)

    @property
    def estimate_name(self) -> str:
        return str(self.table.columns[self.combinations.labels.shape[1]])

    @property
    def interval_names(self) -> tuple[str, ...]:
        """The columns of the lower and upper ends; none if the table has no intervals."""
        return tuple(name for name in self.table if _TIDY_NAMES.get(name, "").startswith("conf"))

    def summary(
        self,
        infer: bool | Sequence[bool] | None = None,
        level: float | None = None,
        adjust: str | None = None,
        by: Names | EllipsisType = ...,
        type: str | None = None,
        null: float | None = None,
        side: str | int | None = None,
    ) -> "MarginalMeans":
        """The same estimates, shown differently. What is not given stays as it is.

        `infer` says whether to show intervals and tests: one value for both, or a pair. `null` is
        on the scale of the linear predictor. `side` is "<" or ">". `by=None` makes one family.
        """
        changes = checked_arguments(level=level, adjust=adjust, type=type)
        if infer is not None:
            changes["intervals"], changes["tests"] = _intervals_and_tests(infer)
        if by is not ...:
            changes["by"] = predictor_names(by, dict(self.combinations.labels), "by")
        if null is not None:
            if not isinstance(null, numbers.Real) or not np.isfinite(float(null)):
                raise SamefitError(f"null must be one number, not {null!r}.")
            changes["null"] = float(null)
        if side is not None:
            if not isinstance(side, str | int) or side not in _SIDES:
                raise SamefitError(f"side must be '<', '>' or '=', not {side!r}.")
            changes["side"] = _SIDES[side]
        return self._shown_as(changes)

    def _shown_as(self, changes: Mapping[str, object]) -> "MarginalMeans":
        return MarginalMeans.of(self.combinations, self.view.changed(changes))

    def _lines(self) -> list[str]:
        table = table_lines(self.table, self.by, self.estimate_name)
        return [*self.messages, *table, *note_lines(self.notes)]

    def _repr_html_(self) -> str:
        title = "Contrasts" if self.combinations.contrast_columns else "Estimated marginal means"
        return table_html(title, self.table, self.by, [*self.messages, *self.notes])

    def recipe(self, script: Script) -> Recipe:
        own = self.combinations.r_call(script)
        departures = list(own.departures)
        if self.combinations.is_nested and self.by and self.adjust == "tukey":
            pairs = len(groups_of(self.table, self.by)[0])
            resized = script.call("update", Code(own.call), famSize=means_with(pairs))
            amendments = {"result": self._summary_call(resized, script)}
            departures.append(
                Departure(WRONG_FAMILY, ["p.value", *self.interval_names], amendments)
            )
        noise = adjustment_noise(self.table, self.estimate_name, self.interval_names, self.adjust)
        quantities = quantities_of(self.table, noise, self.estimate_name)
        return Recipe(self._summary_call(own.call, script), quantities, departures)

    def _summary_call(self, grid: str, script: Script) -> str:
        view = self.view
        return script.call(
            "summary",
            Code(grid),
            infer=[view.intervals, view.tests],
            level=view.level if view.intervals and view.level != 0.95 else None,
            adjust=view.adjust,
            by=view.by or Code("NULL"),
            type=None if view.type == "link" else view.type,
            null=view.null or None,
            side=view.side or None,
        )


@dataclass(frozen=True, repr=False, eq=False)
class MeansAndContrasts(MarginalMeans):
    """What "pairwise ~ a" gives. It prints both parts, and is otherwise the means."""

    emmeans: MarginalMeans = field(kw_only=True)
    contrasts: MarginalMeans = field(kw_only=True)

    @classmethod
    def joining(cls, means: MarginalMeans, contrasts: MarginalMeans) -> Self:
        own = {part.name: getattr(means, part.name) for part in fields(means)}
        return cls(**own, emmeans=means, contrasts=contrasts)

    @property
    def emtrends(self) -> MarginalMeans:
        """R's name for `emmeans` where they are slopes."""
        return self.emmeans

    def _shown_as(self, changes: Mapping[str, object]) -> MarginalMeans:
        return self.joining(self.emmeans._shown_as(changes), self.contrasts._shown_as(changes))

    def _lines(self) -> list[str]:
        lines = list(dict.fromkeys([*self.messages, *self.contrasts.messages]))
        first = "emmeans" if self.combinations.heading == "emmean" else "emtrends"
        for name, part in ((first, self.emmeans), ("contrasts", self.contrasts)):
            lines += [f"${name}", *part._lines()[len(part.messages) :], ""]
        return lines

    def _repr_html_(self) -> str:
        return self.emmeans._repr_html_() + self.contrasts._repr_html_()

    def recipe(self, script: Script) -> Recipe:
        means, contrasts = super().recipe(script), self.contrasts.recipe(script)
        quantities = {
            f"{part} {name}": own._replace(code=f"(function(result) {own.code})(result${part})")
            for part, recipe in (("emmeans", means), ("contrasts", contrasts))
            for name, own in recipe.quantities.items()
        }
        call = script.call("list", emmeans=Code(means.call), contrasts=Code(contrasts.call))
        departures = list(means.departures)
        for own in contrasts.departures:
            if "result" in own.amendments:
                amended = f"{{ result$contrasts <- {own.amendments['result']}; result }}"
                departures.append(Departure(own.reason, None, {"result": amended}))
        return Recipe(call, quantities, departures)


def _opening_notes(combinations: Combinations, view: View) -> list[str]:
    notes = list(combinations.remarks)
    if combinations.averaged_over:
        names = ", ".join(combinations.averaged_over)
        notes.insert(0, f"Results are averaged over the levels of: {names}")
    if combinations.scale and view.type == "link":
        name = combinations.scale.name
        notes.append(f"Results are given on the {name} (not the response) scale.")
    return notes


def checked_arguments(
    level: object = None, adjust: object = None, type: object = None
) -> dict[str, object]:
    """Those that are not None, as a `View` holds them."""
    checked: dict[str, object] = {}
    if level is not None:
        checked["level"] = probability("level", level)
    if adjust is not None:
        checked["adjust"] = adjustment(adjust)
    if type is not None:
        checked["type"] = choose("type", type, ["link", "response"])
    return checked


def predictor_names(given: object, known: Mapping[str, object], argument: str) -> tuple[str, ...]:
    """One name, several or None, each of which must be among the `known`."""
    if given is None:
        return ()
    names = list(given) if isinstance(given, list | tuple) else [given]
    for name in names:
        check_predictor(name if isinstance(name, str) else repr(name), known, argument)
    return tuple(dict.fromkeys(map(str, names)))


def require_means(e: object, verb: str) -> MarginalMeans:
    if not isinstance(e, MarginalMeans):
        raise SamefitError(
            f"{verb} takes the result of emmeans() or emtrends(), not {type(e).__name__}."
        )
    return e.emmeans if isinstance(e, MeansAndContrasts) else e


def _intervals_and_tests(infer: object) -> tuple[bool, bool]:
    flags = np.atleast_1d(np.asarray(infer, dtype=object))
    if len(flags) not in (1, 2) or not all(isinstance(own, bool | np.bool_) for own in flags):
        raise SamefitError(
            f"infer must be True, False or a pair of them (intervals, tests), not {infer!r}."
        )
    return bool(flags[0]), bool(flags[-1])


method(generics.summary, MarginalMeans)(MarginalMeans.summary)


@method(generics.confint, MarginalMeans)
def _confint(
    e: MarginalMeans,
    *,
    level: float = 0.95,
    adjust: str | None = None,
    by: Names | EllipsisType = ...,
    type: str | None = None,
    side: str | int | None = None,
) -> MarginalMeans:
    return e.summary((True, False), level, adjust, by=by, type=type, side=side)


@method(generics.tidy, MarginalMeans)
def _tidy(
    e: MarginalMeans, conf_int: bool | None = None, conf_level: float | None = None
) -> pd.DataFrame:
    """As in broom, it always has tests. It has intervals if the printed table does, or if asked."""
    e = e.summary((e.view.intervals if conf_int is None else conf_int, True), conf_level)
    table = tidy_table(e.table, e)
    if not e.combinations.contrast_columns:
        return table
    term = "term1" if "term" in table else "term"  # a predictor keeps its name
    table[term] = "*".join(e.combinations.compared)
    first = [*e.by, term]
    if "contrast" in table:  # broom gives interaction contrasts no null value
        table["null_value"] = e.view.null
        first += ["contrast", "null_value"]
    return table[list(dict.fromkeys([*first, *table]))]


def tidy_table(table: pd.DataFrame, e: MarginalMeans) -> pd.DataFrame:
    """`table`, which has the columns of `e`, under broom's names."""
    names = {e.estimate_name: e.estimate_name.replace(".", "_")} | _TIDY_NAMES
    if e.adjust != "none":
        names["p.value"] = "adj_p_value"
    return table.rename(columns=names)
