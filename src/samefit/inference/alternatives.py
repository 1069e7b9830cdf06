"""One-sided and two-sided alternatives: their p-values, their intervals and their wording."""

import math

import numpy as np
from scipy import special

from ..display.numbers import format_number
from ..errors import choose

Values = float | np.ndarray

_RELATIONS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


def choose_alternative(alternative: object) -> str:
    return choose("alternative", alternative, list(_RELATIONS))


def hypothesis(quantity: str, alternative: str, value: float) -> str:
    return f"true {quantity} is {_RELATIONS[alternative]} {format_number(value, 15)}"


def toward(alternative: str, value: Values) -> Values:
    """`value`, signed so that larger is stronger evidence for the alternative."""
    if alternative == "two.sided":
        return np.abs(value)
    return -value if alternative == "less" else value


def p_from_tail(alternative: str, tail: Values) -> Values:
    return np.minimum(2 * tail, 1) if alternative == "two.sided" else tail


def t_p_value(t: Values, df: Values, alternative: str) -> Values:
    return p_from_tail(alternative, special.stdtr(df, -toward(alternative, t)))


def tail_chance(alternative: str, level: float) -> float:
    """The chance that an interval leaves beyond each end that it has."""
    return (1 - level) / 2 if alternative == "two.sided" else 1 - level


def sided(
    alternative: str, lower: float, upper: float, least: float = -math.inf, most: float = math.inf
) -> tuple[float, float]:
    """An interval that is open on the side of the alternative."""
    return (
        least if alternative == "less" else float(lower),
        most if alternative == "greater" else float(upper),
    )
