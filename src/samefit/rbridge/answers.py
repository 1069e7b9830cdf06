"""Running a script in R, as it stands or with a departure's amendments."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..data.vector import Vector
from ..recipes.recipe import Departure
from ..recipes.script import Script
from ..rlang.deparse import quote_name, quote_text
from . import session

# Each step is tried by itself, so that what R cannot do spoils only what depends on it.
_PRELUDE = """.failed <- function(x) inherits(x, "failure")
.try <- function(x) tryCatch(x, error = function(e) structure(conditionMessage(e), class = "failure"))
.assign <- function(name, x) {
  x <- .try(x)
  if (.failed(x)) delayedAssign(name, stop(x), environment(), parent.frame()) else assign(name, x, parent.frame())
}
.answer <- function(x) if (.failed(x <- .try(x))) list(failure = unclass(x)) else x
.column <- function(table, j) setNames(as.vector(table[, j]), rownames(table))"""
_NOT_FROM_DATA = 'stop("A covariance given as numbers cannot be rebuilt from the data.")'


class Failure(NamedTuple):
    """R stopped, with this message."""

    message: str


class Scoped(NamedTuple):
    """A departure, with the variable whose recipe it belongs to."""

    variable: str
    departure: Departure


class Answers(NamedTuple):
    values: dict[str, object]
    rounding: float  # R's own bound on its relative error


def answers(script: Script, codes: Mapping[str, str], amended: Sequence[Scoped] = ()) -> Answers:
    """R's value of each of `codes` once the script has run, or the `Failure` that prevented it."""
    objects: dict[str, Vector | session.Columns] = {}
    lines = [_PRELUDE]
    for name, frame in script.frames.items():
        objects[name] = frame.columns
        if (row_names := frame.row_names()) is not None and frame.columns:
            objects[f".rows_of_{name}"] = row_names
            lines.append(f'attr({name}, "row.names") <- .rows_of_{name}')
        lines += _amendments(name, amended)
    bounds = ["0"]
    for name, recipe in script.assignments:
        lines.append(_assignment(name, recipe.call if recipe.from_data else _NOT_FROM_DATA))
        lines += _amendments(name, amended)
        if recipe.rounding != "0":
            bounds.append(f"tryCatch({_about(name, recipe.rounding)}, error = function(e) 0)")
    lines.append(f".rounding <- max({', '.join(bounds)}, na.rm = TRUE)")
    lines.append(
        f"list({', '.join(f'.answer({code})' for code in ['.rounding', *codes.values()])})"
    )
    found = session.run("\n".join(lines), **objects)
    assert isinstance(found, list)
    rounding, *values = (
        Failure(value["failure"][0]) if isinstance(value, dict) else value for value in found
    )
    return Answers(dict(zip(codes, values)), float(rounding[0]))


def _assignment(name: str, code: str) -> str:
    return f".assign({quote_text(name)}, {code})"


def _about(name: str, code: str) -> str:
    """`code`, in which `result` stands for the variable `name`."""
    return code if name == "result" else f"local({{ result <- {quote_name(name)}; {code} }})"


def _amendments(name: str, amended: Sequence[Scoped]) -> list[str]:
    lines = []
    for variable, departure in amended:
        for target, code in departure.amendments.items():
            if target == "result" and variable == name:
                lines.append(_assignment(name, _about(name, code)))
            elif target == name != "result":
                lines.append(_assignment(name, code))
    return lines
