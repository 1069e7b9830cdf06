"""Whether each number is the same as R's, differs for a reason that R confirms, or just differs."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import SamefitError
from ..experiments.aov import AovModel
from ..models.protocols import TriangleModel
from ..recipes.checks import MODEL_CHECKS
from ..recipes.recipe import Recipe
from ..recipes.script import Assignment, Repeatable, Script
from .answers import Answers, Failure, Scoped, answers
from .comparison import LABELS, TOLERANCE, Pair, digits_in_common, paired

SAME, KNOWN, NOT_CHECKED, DIFFERENT = "same", "known difference", "not checked", "DIFFERENT"
_COARSEST = 1e-6  # R's own rounding excuses no more than this


class Verdict(NamedTuple):
    quantity: str
    ours: float
    R: float
    digits: float
    verdict: str
    reason: str


class _Confirmation(NamedTuple):
    """A quantity's pairs once R's script is amended for a `reason`, and R's `rounding` there."""

    reason: str
    pairs: dict[str, Pair]
    rounding: float


def verdicts(result: Repeatable) -> list[Verdict]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user had them when the result was made
        return list(_Judge(result).verdicts())


class _Judge:
    """Runs the script in R as it stands, and again with departures only where numbers differ."""

    def __init__(self, result: Repeatable) -> None:
        self.script = script = Script()
        recipe = _recipe(result, script)
        self.quantities = recipe.quantities
        script.assignments.append(Assignment("result", recipe))
        self.departures = [
            Scoped(name, departure)
            for name, own in script.assignments
            for departure in own.departures
            if departure.excuses
        ]
        self.causes = [departure for departure in recipe.departures if not departure.excuses]
        self.runs: dict[tuple[int, ...], Answers] = {}

    def answers(self, chosen: Sequence[int] = ()) -> Answers:
        """R's answers under the departures at these positions."""
        if (key := tuple(chosen)) not in self.runs:
            amended = [self.departures[position] for position in chosen]
            codes = {name: quantity.code for name, quantity in self.quantities.items()}
            for _, departure in amended:
                codes |= departure.instead
            self.runs[key] = answers(self.script, codes, amended)
        return self.runs[key]

    def pairs(self, name: str, chosen: Sequence[int] = ()) -> dict[str, Pair] | Failure:
        theirs = self.answers(chosen).values[name]
        if isinstance(theirs, Failure):
            return theirs
        return paired(self.quantities[name], theirs, self.script.renamed)

    def verdicts(self) -> Iterator[Verdict]:
        for name, quantity in self.quantities.items():
            found = self.pairs(name)
            failure = found if isinstance(found, Failure) else None
            if isinstance(found, Failure):
                if np.isnan(np.asarray(quantity.values, dtype=float)).all():
                    continue  # neither has an answer
                found = paired(quantity, np.full(np.shape(quantity.values), np.nan), {})
            confirmations = None
            for label, pair in found.items():
                verdict, reason = SAME, ""
                if failure or pair.excess > 1:
                    if confirmations is None:
                        confirmations = list(self.confirmations(name))
                    verdict, reason = self.judged(label, pair, failure, confirmations)
                if verdict == DIFFERENT:
                    reason = " ".join(c.reason for c in self.causes if c.applies_to(name))
                title = f"{name}: {label}" if label else name
                yield Verdict(
                    title, pair.ours, pair.theirs, digits_in_common(pair), verdict, reason
                )

    def confirmations(self, name: str) -> Iterator[_Confirmation]:
        """Under each departure that touches `name`, and then under all of them together."""
        touching = [
            position
            for position, (_, departure) in enumerate(self.departures)
            if departure.applies_to(name)
        ]
        choices = [[position] for position in touching]
        if len(touching) > 1:
            choices.append(touching)
        for chosen in choices:
            pairs = self.pairs(name, chosen)
            if isinstance(pairs, Failure):
                continue
            departures = [self.departures[position].departure for position in chosen]
            reason = " ".join(dict.fromkeys(departure.reason for departure in departures))
            tolerance = max(TOLERANCE, *(departure.tolerance for departure in departures))
            for label, pair in pairs.items():
                pairs[label] = pair._replace(excess=pair.excess * TOLERANCE / tolerance)
            yield _Confirmation(reason, pairs, self.answers(chosen).rounding)

    def judged(
        self,
        label: str,
        pair: Pair,
        failure: Failure | None,
        confirmations: list[_Confirmation],
    ) -> tuple[str, str]:
        """The verdict and reason for a pair that does not agree as it stands."""
        attempts = [
            (reason, _excess_of(label, pairs), rounding)
            for reason, pairs, rounding in confirmations
        ]
        for reason, excess, _ in attempts:
            if excess <= 1:
                return KNOWN, reason
        if not failure:
            attempts.insert(0, ("", pair.excess, self.answers().rounding))
        for reason, excess, rounding in attempts:
            if excess * TOLERANCE <= rounding <= _COARSEST:
                shows = f"R's own rounding, up to {rounding:.0e} in this fit, shows."
                return KNOWN, reason or shows
        for reason, excess, rounding in attempts:
            names_differ = label == LABELS and not reason  # rounding alone cannot change a name
            if not names_differ and (excess * TOLERANCE <= rounding or rounding >= 1):
                return NOT_CHECKED, "R's own rounding is too coarse in this fit to check these."
        return (NOT_CHECKED, f"R stopped: {failure.message}") if failure else (DIFFERENT, "")


def _excess_of(label: str, pairs: dict[str, Pair]) -> float:
    """A label that one of the two comparisons lacks is settled by all the pairs of the other."""
    if label in pairs:
        return pairs[label].excess
    return max((pair.excess for pair in pairs.values()), default=0.0)


def _recipe(m: Repeatable, script: Script) -> Recipe:
    """A model is fitted under its own name, and what is made from it is checked too."""
    if not isinstance(m, TriangleModel):
        return m.recipe(script)
    if isinstance(m, AovModel):  # the script holds it as an lm
        m = replace(m.as_lm, path=m.path)
    name = script.name(m)
    quantities = dict(next(own for key, own in script.assignments if key == name).quantities)
    departures = []
    for check in sorted(MODEL_CHECKS, key=lambda own: own.name):
        with contextlib.suppress(SamefitError):  # it has no meaning for this model
            quantities[check.name] = check.quantity(m)
            own = check.departures(m, script) if check.departures else []
            departures += [departure._replace(touches=[check.name]) for departure in own]
    if m.path is not None:
        search = m.path.recipe(script)
        path = script.assign("path", search)
        for column, quantity in search.quantities.items():
            code = f"local({{ result <- {path}; {quantity.code} }})"
            quantities[f"step {column}"] = quantity._replace(code=code)
    return Recipe(name, quantities, departures)
