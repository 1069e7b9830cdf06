"""The value of an expression in the coefficients, and its exact gradient."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from ..errors import suggestion
from ..models.protocols import Model
from ..rlang.deparse import deparse
from ..rlang.tree import Call, Chain, Name, Node, Number, Unary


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


class Value(NamedTuple):
    """A value with its gradient in the coefficients."""

    value: float
    gradient: np.ndarray


class Differentiator:
    """Applies the chain rule. `names` are what an expression calls the coefficients."""

    def __init__(self, m: Model, names: tuple[str, ...], constants: Mapping[str, float]) -> None:
        self.names = names
        self.estimates = m.with_aliased(m.estimates)
        self.constants = {"pi": math.pi, **constants}

    def evaluate(self, node: Node) -> Value:
        match node:
            case Number(value):
                return self._constant(value)
            case Name(name):
                return self._named(name, node)
            case Unary("(" | "+", operand):
                return self.evaluate(operand)
            case Unary("-", operand):
                value, gradient = self.evaluate(operand)
                return Value(-value, -gradient)
            case Chain(operands, operators) if set(operators) <= set("+-*/^"):
                result = self.evaluate(operands[0])
                for operator, operand in zip(operators, operands[1:]):
                    result = _combined(operator, result, self.evaluate(operand))
                return result
            case Call(function, (argument,)) if function in _FUNCTIONS:
                value, gradient = self.evaluate(argument)
                own, derivative = _FUNCTIONS[function]
                return Value(np.float64(own(value)), derivative(value) * gradient)
        if (text := deparse(node)) in self.names:
            raise node.place.error(f"Put this coefficient's name in backticks: `{text}`.")
        raise node.place.error(
            f"g may use + - * / ^ and these functions of one argument: {', '.join(_FUNCTIONS)}. "
            "A coefficient's name goes in backticks unless it is a plain word."
        )

    def _constant(self, value: float) -> Value:
        return Value(np.float64(value), np.zeros(len(self.names)))

    def _named(self, name: str, node: Node) -> Value:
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
        return Value(self.estimates[position], np.eye(1, len(self.names), position)[0])


def _combined(operator: str, left: Value, right: Value) -> Value:
    (a, da), (b, db) = left, right
    match operator:
        case "+":
            return Value(a + b, da + db)
        case "-":
            return Value(a - b, da - db)
        case "*":
            return Value(a * b, b * da + a * db)
        case "/":
            return Value(a / b, (da - a / b * db) / b)
    gradient = b * a ** (b - 1) * da
    if db.any():  # a constant power needs no logarithm, so its base may be negative
        gradient = gradient + a**b * np.log(a) * db
    return Value(a**b, gradient)
