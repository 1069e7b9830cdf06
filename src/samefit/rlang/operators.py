"""R's operators, with its logic for NA."""

import operator as py
from collections.abc import Callable

import numpy as np

from ..data.collation import collated
from ..data.vector import Unnamed, Vector, logical, matrix
from ..errors import SamefitError, suggestion
from .arguments import common_length, number
from .learning import Learner
from .times import dated_like, in_one_unit, shift_for, span

MAX_SEQUENCE = 100_000_000


def _power(x: np.ndarray, y: np.ndarray | float) -> np.ndarray:
    """In R a negative number has only whole powers, even where it or the power is infinite."""
    is_whole = np.mod(y, 1) == 0
    if is_whole.all():
        return x**y
    # On some processors, numpy's ** makes 27^(1/3) a little less than 3.
    return np.where((x < 0) & ~is_whole, np.nan, np.float_power(x, y))


_ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    "+": py.add,
    "-": py.sub,
    "*": py.mul,
    "/": py.truediv,
    "^": _power,
    "%%": np.mod,
    "%/%": lambda x, y: np.where(np.isinf(x), x / y, x // y),
}
_COMPARISONS = {"==": py.eq, "!=": py.ne, "<": py.lt, ">": py.gt, "<=": py.le, ">=": py.ge}
_WHOLE = {"integer", "logical"}


def unary(operator: str, x: Vector) -> Vector:
    if operator == "!":
        return x.with_truths(np.where(np.isnan(x.numbers()), np.nan, x.data == 0))
    sign = -1.0 if operator == "-" else 1.0
    kind = "integer" if x.kind in _WHOLE else x.kind
    return x.with_numbers(sign * x.numbers())._replace(kind=kind)


def binary(learner: Learner, operator: str, a: Vector, b: Vector) -> Vector:
    if operator == "%in%":
        return _member(learner, a, b)
    if operator == ":":
        return _sequence(a, b)
    if operator == "%*%":
        return _matrix_product(a, b)
    common_length(a, b)
    if operator in _ARITHMETIC:
        return _arithmetic(learner, operator, a, b)
    if operator in _COMPARISONS:
        return _compare(operator, a.single_column(), b.single_column())
    if operator in ("&", "|"):
        return _and_or(operator, a.single_column().numbers(), b.single_column().numbers())
    hint = f" Use {operator[0]} to combine columns." if operator in ("&&", "||") else ""
    raise SamefitError(f"The operator {operator} is not supported here.{hint}")


def _and_or(operator: str, x: np.ndarray, y: np.ndarray) -> Vector:
    """NA & FALSE is FALSE, and NA | TRUE is TRUE."""
    missing = np.isnan(x) | np.isnan(y)
    if operator == "&":
        is_false = (x == 0) | (y == 0)
        return logical(~is_false, missing & ~is_false)
    is_true = (np.abs(x) > 0) | (np.abs(y) > 0)
    return logical(is_true, missing & ~is_true)


def _arithmetic(learner: Learner, operator: str, a: Vector, b: Vector) -> Vector:
    if a.data.ndim == b.data.ndim == 2 and len(a.data) != len(b.data):
        raise SamefitError("These matrices have different numbers of columns.")
    if operator == "-" and a.unit and b.is_dated:
        raise SamefitError("A date or a time cannot be subtracted from a span of time.")
    if operator in ("+", "-"):
        a, b = shift_for(a, b), shift_for(b, a)
    a, b = in_one_unit([a, b])
    x, y = a.numbers(), b.numbers()
    data = _ARITHMETIC[operator](x, y.item() if y.size == 1 else y)
    if data.ndim == 2:
        named = [v.labels for v in (a, b) if v.labels and not isinstance(v.labels, Unnamed)]
        return Vector("matrix", data, named[0] if named else a.labels or b.labels)
    dated = [v for v in (a, b) if v.is_dated]
    if len(dated) == 2 and operator == "-":
        return span(learner, a.kind, data)
    if len(dated) == 1 and operator in ("+", "-"):
        return dated[0]._replace(data=data)
    if {a.kind, b.kind} <= _WHOLE and operator not in ("/", "^"):
        return Vector("integer", np.where(np.isinf(data), np.nan, data))
    is_span = operator in ("+", "-", "*") or (operator == "/" and not b.unit)
    return Vector("double", data, unit=(a.unit or b.unit) if is_span else None)


def _matrix_product(a: Vector, b: Vector) -> Vector:
    left, right = np.atleast_2d(a.numbers()), np.atleast_2d(b.numbers())
    if len(left) != b.length:
        raise SamefitError(f"%*% cannot multiply {len(left)} columns by {b.length} rows.")
    return matrix(right @ left)._replace(labels=b.labels if len(right) > 1 else ())


def _compare(operator: str, a: Vector, b: Vector) -> Vector:
    a, b = in_one_unit([dated_like(a, b), dated_like(b, a)])
    missing = a.missing() | b.missing()
    if not (a.coded or b.coded):
        x, y = (v.data if v.exact is None else v.exact for v in (a, b))
        return logical(_COMPARISONS[operator](x, y), missing)
    ranked = next((v for v in (a, b) if v.kind == "ordered"), None)
    if operator not in ("==", "!=") and not ranked and not a.kind == b.kind == "text":
        raise SamefitError(
            f"{operator} needs numbers, an ordered factor, or text on both sides. "
            "Convert the column, as with as.numeric(as.character(...))."
        )
    a, b = a.as_text(), b.as_text()
    if operator in ("==", "!="):
        labels = tuple(dict.fromkeys(a.labels + b.labels))
    else:
        labels = ranked.labels if ranked else collated({*a.labels, *b.labels})
        if unknown := sorted({*a.labels, *b.labels}.difference(labels)):
            raise SamefitError(f"{unknown[0]!r} is not a level. {suggestion(unknown[0], labels)}")
    return logical(_COMPARISONS[operator](a.recoded(labels).data, b.recoded(labels).data), missing)


def _member(learner: Learner, x: Vector, choices: Vector) -> Vector:
    x, choices = x.single_column(), dated_like(choices.single_column(), x)
    if x.is_dated and choices.kind in ("integer", "double"):
        raise SamefitError("%in% cannot find a date among numbers. Convert them with as.Date().")
    if x.coded or choices.coded:
        x, choices = x.as_text(), choices.as_text()

    def distinct() -> set[object]:
        present = choices.used_labels() if choices.coded else choices.data[~choices.missing()]
        return {*present, None} if choices.missing().any() else {*present}

    wanted = learner.learn("choices", distinct, py.or_)
    if x.coded:
        return logical(x.lookup([label in wanted for label in x.labels], None in wanted))
    return logical(np.isin(x.data, list(wanted - {None})) | (x.missing() & (None in wanted)))


def _sequence(a: Vector, b: Vector) -> Vector:
    if a.coded and b.coded:
        raise SamefitError("Inside a function, cross factors with interaction(a, b), not a:b.")
    first, last = number(a, 0, "The start of a:b"), number(b, 0, "The end of a:b")
    data = first + np.sign(last - first) * steps(abs(last - first))
    return Vector("integer" if first.is_integer() else "double", data)


def steps(last: float) -> np.ndarray:
    """0, 1, ... up to `last`, allowing for its rounding."""
    if not 0 <= last < MAX_SEQUENCE:
        raise SamefitError(f"A sequence must have from 1 to {MAX_SEQUENCE:,} values.")
    return np.arange(int(last + 1e-10) + 1.0)
