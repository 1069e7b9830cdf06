"""The samples that a test compares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import SamefitError
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Code, Script

# R code for the leading arguments of a test's call.
Arguments = Callable[[Script], list[Code]]


@dataclass(frozen=True)
class Samples:
    """Our own copy of each sample, with NaN for NA.

    `groups` names the variables that split the response, and is empty for separate vectors.
    """

    values: list[np.ndarray]
    labels: list[str]  # of each sample: its level, or its own name
    response: str
    groups: list[str]
    arguments: Arguments
    formula: bool = False
    right: str = ""  # a formula's right side
    paired: bool = False
    numeric_groups: Sequence[str] = ()  # those of a formula that are numbers, and not factors
    departures: Callable[[Script], Iterable[Departure]] | None = None  # in reading the data

    @property
    def is_two_sample(self) -> bool:
        return len(self.values) == 2 and not self.paired

    @property
    def paired_in_r(self) -> bool | None:
        """R's `paired` argument, which it refuses beside a formula."""
        return True if self.paired and not self.formula else None

    @property
    def data_name(self) -> str:
        """As most of R's tests print it."""
        if not self.groups:
            return self.response
        joiner = " by " if self.formula else " and "
        return joiner.join([self.response, *self.groups])

    def complete(self, least: int = 1, finite: bool = True) -> list[np.ndarray]:
        """The samples without their missing values. Pairs give one sample, of their differences."""
        for position, sample in enumerate(self.values):
            if finite and np.isinf(sample).any():
                raise SamefitError(
                    f"{self.described(position)} has an infinite value. Correct it, or make it NaN."
                )
        with np.errstate(invalid="ignore"):
            samples = [self.values[0] - self.values[1]] if self.paired else self.values
        samples = [sample[~np.isnan(sample)] for sample in samples]
        for position, sample in enumerate(samples):
            if len(sample) < least:
                what = self.response if self.paired else self.described(position)
                raise SamefitError(
                    f"This test needs {least} or more values in each sample, "
                    f"and {what} has {len(sample)}."
                )
        return samples

    def described(self, position: int) -> str:
        label = repr(self.labels[position])
        return f"group {label} of {' and '.join(self.groups)}" if self.groups else label

    def pair(self, first: int, second: int) -> "Samples":
        """Two of the groups, paired in the order of their rows."""
        labels = [self.labels[first], self.labels[second]]
        return replace(
            self,
            values=[self.values[first], self.values[second]],
            labels=labels,
            response="the differences between {!r} and {!r}".format(*labels),
            paired=True,
        )

    def with_frame(self, script: Script, code: str, keep_missing: bool = False) -> str:
        """R code in which `frame` holds the response and then the groups."""
        frame = self.call(
            script, "model.frame", na_action=Code("na.pass") if keep_missing else None
        )
        return f"local({{ frame <- {frame}; {code} }})"

    def recipe(self, script: Script, test: Recipe) -> Recipe:
        """A test's recipe, with the ways in which R may read the data differently."""
        if self.departures is None:
            return test
        return replace(test, departures=[*test.departures, *self.departures(script)])

    def plain_recipe(self, function: str, options: Mapping[str, object], script: Script) -> Recipe:
        return self.recipe(script, Recipe(self.call(script, function, **options)))

    def call(self, script: Script, function: str, **options: object) -> str:
        return script.call(function, *self.arguments(script), **options)
