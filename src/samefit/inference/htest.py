"""The result of a single test: what R calls an `htest`."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from .. import generics
from ..display import html
from ..display.numbers import format_number, format_numbers, format_p_values
from ..display.text import named_vector
from ..generics import method
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Script
from ..result import RCall, Result

_BROOM_NAMES = {"num df": "num_df", "denom df": "den_df"}


@dataclass(frozen=True, repr=False, eq=False)
class HypothesisTest(Result):
    """R's `htest`. `parameter` and `estimate` are numbers, or Series where there are several."""

    method: str
    data_name: str
    statistic_name: str
    statistic: float
    p_value: float
    parameters: Mapping[str, float] = field(default_factory=dict)
    alternative: str | None = None
    hypothesis: str | None = None  # the alternative in words
    estimate_name: str = ""
    estimate: float | pd.Series | None = None
    conf_int: tuple[float, float] | None = None
    conf_level: float | None = None
    r_call: RCall | None = None
    null_value: float | None = None
    stderr: float | None = None  # of the estimate, in a t test

    @property
    def parameter(self) -> float | pd.Series | None:
        if len(self.parameters) > 1:
            return pd.Series(self.parameters)
        return next(iter(self.parameters.values()), None)

    def _estimates(self) -> dict[str, float]:
        if isinstance(self.estimate, pd.Series):
            return dict(self.estimate.items())
        return {} if self.estimate is None else {self.estimate_name: self.estimate}

    def _figures(self) -> dict[str, str]:
        figures = {self.statistic_name: format_number(self.statistic, 5)}
        for name, text in zip(self.parameters, format_numbers(self.parameters.values(), 5)):
            figures[name] = text.strip()
        return figures | {"p-value": format_p_values([self.p_value], 4)[0]}

    def _lines(self) -> list[str]:
        figures = ", ".join(
            f"{name} {text}" if text.startswith("<") else f"{name} = {text}"
            for name, text in self._figures().items()
        )
        lines = ["", *("\t" + line for line in _wrapped(self.method)), ""]
        lines += [f"data:  {self.data_name}", *_wrapped(figures), *self._alternative()]
        if self.conf_int is not None:
            lines += [self._interval_name() + ":", " " + " ".join(format_numbers(self.conf_int))]
        if estimates := self._estimates():
            lines += ["sample estimates:"]
            lines += named_vector(list(estimates), format_numbers(estimates.values()))
        return [*lines, ""]

    def _alternative(self) -> list[str]:
        return [f"alternative hypothesis: {self.hypothesis}"] if self.hypothesis else []

    def _interval_name(self) -> str:
        return f"{format_number(100 * (self.conf_level or 0))} percent confidence interval"

    def _repr_html_(self) -> str:
        estimates = {name: format_number(value, 5) for name, value in self._estimates().items()}
        figures = estimates | self._figures()
        notes = self._alternative()
        if self.conf_int is not None:
            lower, upper = (format_number(end, 5) for end in self.conf_int)
            notes.append(f"{self._interval_name()}: {lower} to {upper}")
        table = html.table(pd.DataFrame(figures, index=[""]))
        return html.page(self.method, html.code(self.data_name), table, html.notes(notes))

    def recipe(self, script: Script) -> Recipe:
        assert self.r_call is not None
        quantities = {
            "statistic": Quantity(self.statistic, "result$statistic", 1e-10),
            "p": Quantity(self.p_value, "result$p.value", is_p_value=True),
        }
        if self.parameters:
            quantities["parameter"] = Quantity(list(self.parameters.values()), "result$parameter")
        if self.estimate is not None:
            quantities["estimate"] = Quantity(self.estimate, "result$estimate", 1e-13)
        if self.stderr is not None:
            quantities["stderr"] = Quantity(self.stderr, "result$stderr")
        if self.conf_int is not None:
            ends = pd.Series(self.conf_int, ["lower", "upper"])
            quantities["interval"] = Quantity(ends, "c(result$conf.int)", 1e-13, itemized=True)
        own = self.r_call(script)
        # A function may give its own R code or noise for a quantity, but the numbers are these.
        for name, given in own.quantities.items():
            quantities[name] = given._replace(values=quantities.get(name, given).values)
        return replace(own, quantities=quantities)


@method(generics.tidy, HypothesisTest)
@method(generics.glance, HypothesisTest)
def _tidy(test: HypothesisTest) -> pd.DataFrame:
    row: dict[str, object] = {"estimate": test.estimate}
    if isinstance(test.estimate, pd.Series):
        first, second = test.estimate
        row = {"estimate": first - second, "estimate1": first, "estimate2": second}
    has_several = len(test.parameters) > 1
    if has_several:
        row |= {_BROOM_NAMES.get(name, name): value for name, value in test.parameters.items()}
    row |= {"statistic": test.statistic, "p_value": test.p_value}
    row["parameter"] = None if has_several else test.parameter
    row |= dict(zip(("conf_low", "conf_high"), test.conf_int or ()))
    row["method"] = test.method
    is_about_a_value = test.estimate is not None or test.null_value is not None
    row["alternative"] = test.alternative if is_about_a_value else test.hypothesis
    return pd.DataFrame([{key: value for key, value in row.items() if value is not None}])


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 71, break_on_hyphens=False)
