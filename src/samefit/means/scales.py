"""The scale of the linear predictor: a link, a transformed response, or both."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from ..display.numbers import format_number
from ..errors import SamefitError
from ..models.protocols import Model
from ..rlang.tree import Call, Chain, Name, Node, Number

Function = Callable[[np.ndarray], np.ndarray]


def _positive(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(x, 0))


def _angle(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(x, 0, np.pi / 2))


# Each function's inverse, and the slope of that inverse. An interval may reach beyond the values
# that a function takes, and then ends at their limit.
_INVERSES: dict[str, tuple[Function, Function]] = {
    "identity": (lambda x: x, np.ones_like),
    "log": (np.exp, np.exp),
    "log2": (np.exp2, lambda x: math.log(2) * 2**x),
    "log10": (lambda x: 10**x, lambda x: math.log(10) * 10**x),
    "log1p": (np.expm1, np.exp),
    "exp": (lambda x: np.log(_positive(x)), lambda x: 1 / x),
    "sqrt": (lambda x: _positive(x) ** 2, lambda x: 2 * _positive(x)),
    "asin.sqrt": (lambda x: np.sin(_angle(x)) ** 2, lambda x: np.sin(2 * _angle(x))),
    "inverse": (lambda x: 1 / _positive(x), lambda x: -1 / _positive(x) ** 2),
    "1/mu^2": (lambda x: _positive(x) ** -0.5, lambda x: -0.5 * _positive(x) ** -1.5),
    "logit": (special.expit, lambda x: special.expit(x) * special.expit(-x)),
    "probit": (special.ndtr, stats.norm.pdf),
    "cauchit": (stats.cauchy.cdf, stats.cauchy.pdf),
    "cloglog": (lambda x: -np.expm1(-np.exp(x)), lambda x: np.exp(x - np.exp(x))),
}
_LOGARITHMS = ("log", "log2", "log10")
_MEAN_NAMES = {"binomial": "prob", "poisson": "rate"}


class Transform(NamedTuple):
    """`factor * function(y + shift)`, which R calls `name`. `function` is None if it is unknown."""

    name: str
    function: str | None
    factor: float = 1.0
    shift: float = 0.0


@dataclass(frozen=True)
class Scale:
    """`transforms` are in the order in which they are undone: a link comes first."""

    transforms: tuple[Transform, ...]
    heading: str = "response"  # of the estimates, once they are transformed back

    @property
    def name(self) -> str:
        return self.transforms[0].name

    @property
    def full_name(self) -> str:
        return self.name if len(self.transforms) == 1 else f"{self.transforms[1].name}[{self.name}]"

    @np.errstate(all="ignore")
    def undo(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`values` on the scale of the response, and the slope of that change."""
        slopes = np.ones(len(values))
        for name, function, factor, shift in self.transforms:
            if function is None:
                raise SamefitError(
                    f"type='response' cannot undo this use of {name} in the response. It undoes "
                    "log, log2, log10, log1p, sqrt, exp, scale and asin(sqrt()), as in 2 * log(y + 1)."
                )
            inverse, slope = _INVERSES[function]
            slopes = slopes * slope(values / factor) / factor
            values = inverse(values / factor) - shift
        return values, slopes

    def of_differences(self) -> "Scale | None":
        """A difference of logs is the log of a ratio. Other differences cannot be undone."""
        others = self.transforms[1:]
        if any(own.name not in ("identity", "sqrt") for own in others):
            return None  # Only a power of a ratio is a ratio.
        if self.name in ("logit", "log odds ratio"):
            return Scale((Transform("log odds ratio", "log"), *others), "odds.ratio")
        return Scale(self.transforms, "ratio") if self.name in _LOGARITHMS else None


def scale_of(m: Model) -> Scale | None:
    family = getattr(m, "family", None)
    transform = _response_transform(m)
    if family is None or family.link_name == "identity":
        return Scale((transform,)) if transform else None
    heading = _MEAN_NAMES.get(family.name.removeprefix("quasi"), "response")
    link = Transform(family.link_name, family.link_name)
    return Scale((link, transform)) if transform else Scale((link,), heading)


def _response_transform(m: Model) -> Transform | None:
    """The outermost function of the response, with a constant before it or added within it."""
    response = m.terms.response
    assert response is not None
    match response:
        case Call("cbind" | "factor" | "as.factor" | "Q"):
            return None
        case Call("scale", (Name() as column,)):
            values = m.rows.scope(m.frame.table).variable(column).numbers()
            mean, sd = float(np.nanmean(values)), float(np.nanstd(values, ddof=1))
            name = f"scale({format_number(mean, 3)}, {format_number(sd, 3)})"
            return Transform(name, "identity", 1 / sd, -mean)
        case Chain((Number(factor), Call() as call), ("*",)):
            inner = _call_transform(call)
            return inner._replace(name=f"{format_number(factor)}*{inner.name}", factor=factor)
        case Call():
            return _call_transform(response)
    calls = [part for part in response.walk() if isinstance(part, Call)]
    return Transform(calls[0].function, None) if calls else None


def _call_transform(call: Call) -> Transform:
    function = "identity" if call.function == "I" else call.function.removeprefix("np.")
    argument: tuple[Node, ...] = call.arguments
    match function, argument:
        case "asin", (Call("sqrt"),):
            return Transform("asin(sqrt(mu))", "asin.sqrt")
        case _, (Chain((_, Number(shift)), ("+",)),) if function in _INVERSES:
            return Transform(f"{function}(mu + {format_number(shift)})", function, shift=shift)
        case _, (_,) if function in _INVERSES:
            return Transform(function, function)
    return Transform(function, None)
