"""R's matching of arguments to the functions that a formula may call."""

import inspect
from collections.abc import Callable, Sequence

import numpy as np

from ..data.vector import Vector
from ..errors import SamefitError, suggestion
from .learning import Learner
from .tree import Node

Function = Callable[..., Vector]


def call_as_r(
    function: Function,
    learner: Learner,
    names: Sequence[str | None],
    values: Sequence[Vector | Node | None],
) -> Vector:
    """Names match exactly or by a prefix, with dots as underscores; the rest go by position.

    An argument that `function` declares as a bool, a float or a str is passed as one.
    """
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())[1:]
    dots = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    known = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
    open_places = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    named: dict[str, object] = {}
    for name, value in zip(names, values):
        if name is not None:
            spelt = name.replace(".", "_")
            matches = [spelt] if spelt in known else [k for k in known if k.startswith(spelt)]
            if len(matches) != 1 or matches[0] in named:
                hint = suggestion(name, map(_in_r, known))
                raise SamefitError(f"Unknown or repeated argument {name!r}. {hint}")
            named[matches[0]] = value
    unnamed = [value for name, value in zip(names, values) if name is None]
    if not dots:
        open_places = [place for place in open_places if place not in named]
        if len(unnamed) > len(open_places):
            raise SamefitError("This call has too many arguments.")
        named.update(zip(open_places, unnamed))
        unnamed = []
    # NULL stands for an argument left out.
    named = {name: value for name, value in named.items() if value is not None}
    unnamed = [value for value in unnamed if value is not None]
    try:
        signature.bind(learner, *unnamed, **named)
    except TypeError as error:
        raise SamefitError(f"This call is {error}.") from None
    readers: dict[type, Callable[..., object]] = {bool: flag, float: number, str: string}
    for p in parameters:
        if p.name in named and p.annotation in readers:
            named[p.name] = readers[p.annotation](named[p.name], p.default, _in_r(p.name))
    return function(learner, *unnamed, **named)


def _in_r(parameter: str) -> str:
    return parameter.replace("_", ".").rstrip(".")


def number(value: Vector | None, default: float, name: str) -> float:
    if value is None:
        return default
    if value.coded or value.data.size != 1 or not np.isfinite(value.data).all():
        raise SamefitError(f"{name} must be a single number.")
    return float(value.data.item())


def count(value: Vector | None, default: int, name: str, most: int, least: int = 1) -> int:
    found = number(value, default, name)
    if not least <= found <= most:
        raise SamefitError(f"{name} must be from {least} to {most:,}, not {found:g}.")
    return int(found)


def flag(value: Vector | None, default: bool, name: str) -> bool:
    return bool(number(value, default, name))


def strings(value: Vector) -> list[str | None]:
    text = value.as_text()
    return [text.labels[code] if code >= 0 else None for code in text.data]


def string(value: Vector | None, default: str, name: str) -> str:
    if value is None:
        return default
    if value.length != 1 or (found := strings(value)[0]) is None:
        raise SamefitError(f"{name} must be a single string.")
    return found


def highest_kind(*vectors: Vector) -> str:
    """The kind that can hold the numbers of all these vectors."""
    kinds = {vector.kind for vector in vectors}
    if len(kinds) == 1 and kinds != {"matrix"}:
        return kinds.pop()
    return "integer" if kinds <= {"integer", "logical"} else "double"


def common_length(*vectors: Vector) -> int:
    """R would recycle a shorter vector, which in a formula is nearly always a slip."""
    lengths = {vector.length for vector in vectors} - {1}
    if len(lengths) > 1:
        raise SamefitError(
            f"Vectors of lengths {min(lengths)} and {max(lengths)} cannot be combined. "
            "To test for one of several values, use %in%."
        )
    return lengths.pop() if lengths else 1
