"""The profile likelihood of a power of the response (Box and Cox, 1964)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..display import html
from ..display.numbers import format_number
from ..errors import SamefitError, check_flags, warn
from ..generics import method
from ..inference.spline import spline
from ..models.lm import LinearModel
from ..models.protocols import require
from ..recipes import literals
from ..recipes.recipe import Departure, Quantity, Recipe, all_values
from ..recipes.script import Code, Script
from ..result import Result
from .projection import counted_rows_in_r, root_weights, unexplained_lengths

MOST_LAMBDAS = 10_000
_INTERPOLATED = 100
_AT_ONCE = 128
_WEIGHTED_IN_R = """(function(m, lambda, x) {
  y <- model.response(model.frame(m))
  y <- y / exp(mean(log(y)))
  rss <- sapply(lambda, function(power) {
    z <- if (abs(power) < 1e-20) log(y) else expm1(power * log(y)) / power
    sum(m$weights * lm.wfit(model.matrix(m), z, m$weights)$residuals^2)
  })
  list(x = x, y = spline(lambda, -length(y) / 2 * log(rss), xout = x)$y)
})"""


@dataclass(frozen=True, repr=False, eq=False)
class BoxCox(Result):
    """The log likelihood `y` at each power `x`."""

    x: np.ndarray
    y: np.ndarray
    lambdas: np.ndarray  # the powers that were fitted
    model: LinearModel

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"x": self.x, "y": self.y})

    @property
    def best(self) -> float:
        """The `x` of greatest likelihood."""
        return float(self.x[self.y.argmax()])

    @property
    def cutoff(self) -> float:
        """The log likelihood at the ends of the 95% interval."""
        return float(self.y.max() - special.chdtri(1, 0.05) / 2)

    @property
    def conf_int(self) -> tuple[float, float]:
        """Where the curve crosses `cutoff`. An end beyond the powers tried is NaN."""
        inside = np.flatnonzero(self.y > self.cutoff)
        return self._crossing(inside[0] - 1, inside[0]), self._crossing(inside[-1] + 1, inside[-1])

    def _crossing(self, outside: int, inside: int) -> float:
        if not 0 <= outside < len(self.x):
            return np.nan
        pair = [outside, inside]
        return float(np.interp(self.cutoff, self.y[pair], self.x[pair]))

    def _figures(self) -> list[str]:
        lower, upper = (format_number(end, 4) for end in self.conf_int)
        if np.isnan(self.conf_int[0]):
            lower = f"below {format_number(self.x[0], 4)}"
        if np.isnan(self.conf_int[1]):
            upper = f"above {format_number(self.x[-1], 4)}"
        return [
            f"best lambda: {format_number(self.best, 4)}",
            f"95 percent confidence interval: {lower} to {upper}",
        ]

    def _lines(self) -> list[str]:
        return [f"Box-Cox power for {self.model.formula}", *self._figures()]

    def _repr_html_(self) -> str:
        return html.page(
            "Box-Cox power", html.code(self.model.formula), html.notes(self._figures())
        )

    def recipe(self, script: Script) -> Recipe:
        model = counted_rows_in_r(self.model, script)
        lambdas = Code(literals.numbers(self.lambdas))
        interp = len(self.x) != len(self.lambdas)
        call = script.call("MASS::boxcox", model, lambdas, plotit=False, interp=interp)
        quantities = {
            "x": all_values(self.x, "result$x"),
            "y": all_values(self.y, "result$y"),
            "best": Quantity(self.best, "result$x[which.max(result$y)]", 1e-12),
        }
        if not self.model.has_weights:
            return Recipe(call, quantities)
        reason = (
            "MASS weights the predictors but not the response. With R's weighted fits it agrees."
        )
        refitted = script.call(_WEIGHTED_IN_R, model, lambdas, Code("result$x"))
        return Recipe(call, quantities, [Departure(reason, ["y", "best"], {"result": refitted})])


def boxcox(
    m: LinearModel, lambdas: Iterable[float] | None = None, *, interp: bool = True
) -> BoxCox:
    """How well each power of the response fits the model. `plot` draws the result.

    `lambdas` is -2 to 2 in steps of 0.1 unless given. With `interp`, fewer than 100 of them are
    joined by a spline and reported at 100 points, as when R draws them.

    R: `MASS::boxcox(m)`

    >>> round(boxcox(fit("dist ~ speed", dataset("cars"))).best, 3)
    0.424
    """
    check_flags(interp=interp)
    m = require(m, LinearModel)
    powers = np.arange(-20, 21) / 10 if lambdas is None else _checked(lambdas)
    batches = np.split(powers, range(_AT_ONCE, len(powers), _AT_ONCE))
    logs = _scaled_logs(m)
    x = powers
    y = np.concatenate([_profile(m, logs, batch) for batch in batches])
    if not np.isfinite(y).all():
        worst = format_number(powers[~np.isfinite(y)][0])
        raise SamefitError(f"The likelihood is not finite at lambda = {worst}. Narrow lambdas.")
    if interp and 1 < len(x) < _INTERPOLATED:
        x = np.linspace(powers[0], powers[-1], _INTERPOLATED)
        y = spline(powers, y, x)
    if len(x) > 1 and y.argmax() in (0, len(y) - 1):
        warn("The likelihood is greatest at an end of lambdas, so the best power may lie beyond.")
    return BoxCox(x, y, powers, m)


def _checked(lambdas: Iterable[float]) -> np.ndarray:
    try:
        powers = np.unique(np.fromiter(lambdas, dtype=float))
    except (TypeError, ValueError):
        powers = np.empty(0)
    if not (0 < len(powers) <= MOST_LAMBDAS and np.isfinite(powers).all()):
        raise SamefitError(
            f"lambdas must be 1 to {MOST_LAMBDAS:,} numbers, such as np.linspace(-1, 1, 21)."
        )
    return powers


def _scaled_logs(m: LinearModel) -> np.ndarray:
    """Of the response over its geometric mean, which makes the powers' fits comparable."""
    frame = m.frame.with_weight
    response = frame.response_at_rows().astype(float)
    if m.has_offset:
        raise SamefitError("An offset is in the response's units, which a power changes. Drop it.")
    if (response <= 0).any():
        row = frame.table.row(frame.positions[response.argmin()])
        raise SamefitError(
            f"boxcox needs a positive response, and {m.terms.response_label} is "
            f"{format_number(response.min())} in {row}. Add a constant to it."
        )
    if not m.df_residual or m.solution.constant_response:
        raise SamefitError("Every power of the response fits perfectly, so none is best.")
    logs = np.log(response)
    return np.asarray(logs - logs.mean())


@np.errstate(all="ignore")
def _profile(m: LinearModel, logs: np.ndarray, powers: np.ndarray) -> np.ndarray:
    roots = root_weights(m)
    # A tiny power gives the logarithm to every digit, with no division by zero.
    powers = np.where(np.abs(powers) < 1e-20, 1e-20, powers)[:, None]

    def transformed(span: slice) -> np.ndarray:
        values = powers * logs[span]
        np.expm1(values, out=values)
        return np.asarray(values * roots[span] if m.has_weights else values)

    lengths = unexplained_lengths(m, transformed, len(powers)) / np.abs(powers[:, 0])
    return np.asarray(-len(logs) * np.log(lengths))


@method(generics.tidy, BoxCox)
def _tidy(result: BoxCox) -> pd.DataFrame:
    return result.table
