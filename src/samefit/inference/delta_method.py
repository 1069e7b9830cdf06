"""The delta method: the standard error of a function of the coefficients, from its gradient."""

import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..display import html
from ..display.coefficients import coefficient_table
from ..errors import SamefitError, listing, probability, suggestion
from ..generics import method
from ..models.covariance import Covariance
from ..models.estimate import LinearEstimate
from ..models.estimators import covariance_of
from ..models.protocols import Model, require
from ..models.statistics import Estimates
from ..recipes.recipe import Recipe, table_quantities
from ..recipes.script import Code, Script
from ..result import Result, with_broom_names
from ..rlang.deparse import deparse
from ..rlang.parse import parse
from ..rlang.tree import Call, Chain, Name, Node, Number, Unary
from .coefficients import interval_names
from .table import table_of


def _dnorm(x: float) -> float:
    return float(np.exp(-x * x / 2) / math.sqrt(2 * math.pi))


# Each function, and its derivative. R's D() knows all of them.
_FUNCTIONS: dict[str, tuple[Callable[[float], float], Callable[[float], float]]] = {
    "exp": (np.exp, np.exp),
    "expm1": (np.expm1, np.exp),
    "log": (np.log, np.reciprocal),
    "log1p": (np.log1p, lambda x: 1 / (1 + x)),
    "log2": (np.log2, lambda x: 1 / (x * math.log(2))),
    "log10": (np.log10, lambda x: 1 / (x * math.log(10))),
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "tan": (np.tan, lambda x: np.cos(x) ** -2),
    "atan": (np.arctan, lambda x: 1 / (1 + x * x)),
    "pnorm": (special.ndtr, _dnorm),
    "dnorm": (_dnorm, lambda x: -x * _dnorm(x)),
}


class _Dual(NamedTuple):
    """A value with its gradient in the coefficients."""

    value: float
    gradient: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class DeltaMethod(Result):
    """`table` has one row: the estimate, its error and interval, and with `rhs` a z test.

    `names` are what the expression calls the coefficients, and `constants` its other numbers.
    """

    table: pd.DataFrame
    model: Model
    expression: Node
    names: tuple[str, ...]
    constants: Mapping[str, float]
    errors_from: Covariance
    level: float
    rhs: float | None

    def _notes(self) -> list[str]:
        name = self.errors_from.name
        return [f"Standard errors: {name}"] if name else []

    def _lines(self) -> list[str]:
        return [*coefficient_table(self.table, digits=5), *self._notes()]

    def _repr_html_(self) -> str:
        return html.page("Delta method", html.table(self.table), html.notes(self._notes()))

    def recipe(self, script: Script) -> Recipe:
        # Given the model itself, car refuses one with aliased columns, even if they are not used.
        m = self.model
        names = [self.names[j] for j in m.kept]
        estimates = script.call("setNames", Code(f"na.omit(coef({script.name(m)}))"), names)
        matrix = self.errors_from.in_r(m, script) or script.call("vcov", m, complete=False)
        call = script.call(
            "car::deltaMethod",
            Code(f"c({estimates})"),
            deparse(self.expression, exact=True),
            vcov_=Code(f"unname({matrix})"),
            constants=self.constants or None,
            level=self.level,
            rhs=self.rhs,
        )
        error = self.table["SE"].iloc[0]
        noise = dict.fromkeys(self.table.columns[:4], 1e-10 * error) | {"z value": 1e-10}
        table = self.table.reset_index(drop=True)  # car spaces its label in its own way
        quantities = table_quantities(table, "`rownames<-`(result, 0)", noise)
        return Recipe(
            call, {name: own._replace(itemized=False) for name, own in quantities.items()}
        )


@method(generics.tidy, DeltaMethod)
def _tidy(result: DeltaMethod) -> pd.DataFrame:
    lower, upper = result.table.columns[2:4]
    names = {lower: "conf_low", upper: "conf_high", "Hypothesis": "null_value"}
    return with_broom_names(result.table.rename(columns=names)).reset_index(names="term")


def delta_method(
    m: Model,
    g: str,
    vcov: object = None,
    parameter_names: Sequence[str] | None = None,
    constants: Mapping[str, float] | None = None,
    level: float = 0.95,
    rhs: float | None = None,
) -> DeltaMethod:
    """The estimate, standard error and normal interval of `g`, an expression in the coefficients.

    The intercept is `Intercept`, and a name such as `I(wt^2)` goes in backticks. `parameter_names`
    gives the coefficients other names, such as b0, b1, b2. `rhs` adds a test that `g` equals it.

    R: `car::deltaMethod(m, "wt/hp")`

    >>> m = fit("mpg ~ hp + I(hp^2)", dataset("mtcars"))
    >>> delta_method(m, "-hp / (2 * `I(hp^2)`)").table[["Estimate", "SE"]].round(1).to_numpy()
    array([[253.4,  21.2]])
    """
    m = require(m, Model)
    level = probability("level", level)
    if not isinstance(g, str):
        raise SamefitError(f'g must be text such as "a / b", not {type(g).__name__}.')
    names = _names(m, parameter_names)
    constants = {str(name): _number(name, value) for name, value in (constants or {}).items()}
    if shared := [name for name in constants if name in names]:
        raise SamefitError(f"{listing(shared)} names both a constant and a coefficient.")
    # As in car, the intercept may be written as it is printed.
    expression = parse(re.sub(r"`\(Intercept\)`|(?<![\w.])\(Intercept\)", "Intercept", g))
    with np.errstate(all="ignore"):
        value, gradient = _Differentiator(m, names, constants).evaluate(expression)
    if not np.isfinite([value, *gradient]).all():
        raise SamefitError(f"{g} has no finite value and derivative at the estimates.")
    if not gradient.any():
        raise SamefitError(f"{g} does not change with the coefficients, so it has no error.")
    covariance = covariance_of(m, vcov)
    errors = LinearEstimate(gradient[None], m, covariance, trusted=True).errors
    values = np.array([value])
    columns = {"Estimate": values, "SE": errors}
    columns |= zip(interval_names(level), Estimates(values, errors, math.inf).interval(level))
    if rhs is not None:
        rhs = _number("rhs", rhs)
        test = Estimates(values - rhs, errors, math.inf)
        columns |= {
            "Hypothesis": np.array([rhs]),
            "z value": test.tvalues,
            "Pr(>|z|)": test.pvalues,
        }
    table = table_of(columns, [deparse(expression)])
    return DeltaMethod(table, m, expression, names, constants, covariance, level, rhs)


def _number(name: object, value: object) -> float:
    if not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise SamefitError(f"{name} must be one finite number, not {value!r}.")
    return float(value)


def _names(m: Model, given: Sequence[str] | None) -> tuple[str, ...]:
    own = m.design.names
    if given is None:
        return tuple("Intercept" if name == "(Intercept)" else name for name in own)
    if isinstance(given, str) or len(set(given)) != len(own) or len(given) != len(own):
        raise SamefitError(
            f"parameter_names must be {len(own)} distinct names, for {listing(own)}."
        )
    return tuple(map(str, given))


class _Differentiator:
    """Evaluates an expression and, by the chain rule, its exact gradient."""

    def __init__(self, m: Model, names: tuple[str, ...], constants: Mapping[str, float]) -> None:
        self.names = names
        self.estimates = m.with_aliased(m.estimates)
        self.constants = {"pi": math.pi, **constants}

    def evaluate(self, node: Node) -> _Dual:
        match node:
            case Number(value):
                return self._constant(value)
            case Name(name):
                return self._named(name, node)
            case Unary("(" | "+", operand):
                return self.evaluate(operand)
            case Unary("-", operand):
                value, gradient = self.evaluate(operand)
                return _Dual(-value, -gradient)
            case Chain(operands, operators) if set(operators) <= set("+-*/^"):
                result = self.evaluate(operands[0])
                for operator, operand in zip(operators, operands[1:]):
                    result = _combined(operator, result, self.evaluate(operand))
                return result
            case Call(function, (argument,)) if function in _FUNCTIONS:
                value, gradient = self.evaluate(argument)
                own, derivative = _FUNCTIONS[function]
                return _Dual(np.float64(own(value)), derivative(value) * gradient)
        if (text := deparse(node)) in self.names:
            raise node.place.error(f"Put this coefficient's name in backticks: `{text}`.")
        raise node.place.error(
            f"g may use + - * / ^ and these functions of one argument: {', '.join(_FUNCTIONS)}. "
            "A coefficient's name goes in backticks unless it is a plain word."
        )

    def _constant(self, value: float) -> _Dual:
        return _Dual(np.float64(value), np.zeros(len(self.names)))

    def _named(self, name: str, node: Node) -> _Dual:
        if name not in self.names:
            if name in self.constants:
                return self._constant(self.constants[name])
            raise node.place.error(
                f"There is no coefficient {name!r}. {suggestion(name, self.names)}"
            )
        if self.names.count(name) > 1:
            raise node.place.error("Two coefficients have this name. Give parameter_names.")
        position = self.names.index(name)
        if np.isnan(self.estimates[position]):
            raise node.place.error(f"{name} is aliased, and has no estimate.")
        return _Dual(self.estimates[position], np.eye(1, len(self.names), position)[0])


def _combined(operator: str, left: _Dual, right: _Dual) -> _Dual:
    (a, da), (b, db) = left, right
    match operator:
        case "+":
            return _Dual(a + b, da + db)
        case "-":
            return _Dual(a - b, da - db)
        case "*":
            return _Dual(a * b, b * da + a * db)
        case "/":
            return _Dual(a / b, (da - a / b * db) / b)
    gradient = b * a ** (b - 1) * da
    if db.any():  # a constant power needs no logarithm, so its base may be negative
        gradient = gradient + a**b * np.log(a) * db
    return _Dual(a**b, gradient)
