"""What all printable results share, and the result of a single test."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .display import html
from .display.numbers import format_number, format_numbers, format_p_values
from .display.text import named_vector


class Origin(NamedTuple):
    """The call behind a result, kept so that R can repeat it."""

    function: str
    inputs: tuple[Any, ...]
    options: Mapping[str, Any]


class Result:
    """Prints as R prints it. Subclasses are frozen dataclasses made with `repr=False, eq=False`."""

    def _lines(self) -> list[str]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


@dataclass(frozen=True, repr=False, eq=False)
class HypothesisTest(Result):
    """R's `htest`. `parameter` is a number, or a Series where there are several."""

    method: str
    data_name: str
    statistic_name: str
    statistic: float
    p_value: float
    parameters: Mapping[str, float] = field(default_factory=dict)
    alternative: str | None = None
    hypothesis: str | None = None  # the alternative in words
    estimate_name: str = ""
    estimate: float | None = None
    conf_int: tuple[float, float] | None = None
    conf_level: float | None = None
    origin: Origin | None = None

    @property
    def parameter(self) -> float | pd.Series | None:
        if len(self.parameters) > 1:
            return pd.Series(self.parameters)
        return next(iter(self.parameters.values()), None)

    def _figures(self) -> dict[str, str]:
        named = {self.statistic_name: self.statistic, **self.parameters}
        figures = {name: format_number(value, 5) for name, value in named.items()}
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
        if self.estimate is not None:
            lines += ["sample estimates:"]
            lines += named_vector([self.estimate_name], [format_number(self.estimate)])
        return [*lines, ""]

    def _alternative(self) -> list[str]:
        return [f"alternative hypothesis: {self.hypothesis}"] if self.hypothesis else []

    def _interval_name(self) -> str:
        return f"{format_number(100 * (self.conf_level or np.nan))} percent confidence interval"

    def _repr_html_(self) -> str:
        figures, notes = self._figures(), self._alternative()
        if self.estimate is not None:
            figures = {self.estimate_name: format_number(self.estimate, 5), **figures}
        if self.conf_int is not None:
            lower, upper = (format_number(end, 5) for end in self.conf_int)
            notes.append(f"{self._interval_name()}: {lower} to {upper}")
        table = html.table(pd.DataFrame(figures, index=[""]))
        return html.page(self.method, html.code(self.data_name), table, html.notes(notes))


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 71, break_on_hyphens=False)
