"""R's mathematics and conversions."""

import operator
from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import special

from ...data.vector import (
    SECONDS_PER_DAY,
    Vector,
    coded,
    first_non_number,
    logical,
    parse_number,
    texts,
)
from ...display.numbers import round_to
from ...errors import SamefitError, warn
from ..arguments import Function, common_length, flag, highest_kind, number, strings
from ..learning import Learner
from ..operators import binary
from ..times import in_one_unit, parse_times
from . import summaries
from .factors import as_factor

_TRUTHS = dict.fromkeys(["T", "TRUE", "True", "true"], 1.0)
_TRUTHS |= dict.fromkeys(["F", "FALSE", "False", "false"], 0.0)
_ANGLES = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]


def _gamma(x: np.ndarray) -> np.ndarray:
    """NaN at every pole, where scipy may give Inf."""
    return np.where((x <= 0) & (x == np.floor(x)), np.nan, special.gamma(x))


_ELEMENTWISE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    **{name: getattr(np, name) for name in ["abs", "sign", "sqrt", "floor", "trunc", *_ANGLES]},
    **{name: getattr(np, name) for name in ["exp", "expm1", "log2", "log10", "log1p"]},
    **{"a" + name: getattr(np, "arc" + name) for name in _ANGLES},
    "ceiling": np.ceil,
    "gamma": _gamma,
    "lgamma": lambda x: np.where(np.isinf(x), np.inf, special.gammaln(x)),
    "factorial": lambda x: _gamma(x + 1),
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
    "plogis": special.expit,
    "qlogis": special.logit,
    "boot::logit": special.logit,
}


def _mapped(learner: Learner, x: Vector, data: np.ndarray) -> Vector:
    undefined = np.isnan(data)
    if undefined.any() and (new := int((undefined & ~np.isnan(x.data)).sum())):
        warn(f"{learner.label} is not a number in {new} of the rows; they count as missing.")
    return Vector("matrix", data, x.labels) if data.ndim == 2 else Vector("double", data)


def _elementwise(function: Callable[[np.ndarray], np.ndarray]) -> Function:
    def apply(learner: Learner, x: Vector) -> Vector:
        unit = x.unit if function in (np.abs, np.floor, np.ceil, np.trunc) else None
        result = _mapped(learner, x, function(x.numbers()))._replace(unit=unit)
        keeps_kind = (function, x.kind) in ((np.abs, "integer"), (np.trunc, "date"))
        return result._replace(kind=x.kind) if keeps_kind else result

    return apply


def _log(learner: Learner, x: Vector, base: float = np.e) -> Vector:
    exact = {np.e: np.log, 2: np.log2, 10: np.log10}.get(base)
    return _mapped(learner, x, exact(x.numbers()) if exact else np.log(x.numbers()) / np.log(base))


def _round(learner: Learner, x: Vector, digits: float = 0) -> Vector:
    return _rounded(x, round_to(x.numbers(), np.floor(digits + 0.5)))


def _signif(learner: Learner, x: Vector, digits: float = 6) -> Vector:
    values = x.numbers()
    places = max(1, round(digits)) - 1 - np.floor(np.log10(np.abs(values)))
    # A power of ten is exact and its reciprocal is not, so one of these two is always 1.
    up = 10 ** np.maximum(places, 0)
    down = 10 ** np.maximum(-places, 0)
    rounded = np.rint(values * up / down) * down / up
    return _rounded(x, np.where(np.isfinite(rounded), rounded, values))


def _rounded(x: Vector, data: np.ndarray) -> Vector:
    return Vector("double", data) if x.kind in ("integer", "logical") else x.with_numbers(data)


def _parallel(strict: np.ufunc, lenient: np.ufunc) -> Function:
    def apply(learner: Learner, x: Vector, *others: Vector, na_rm: bool = False) -> Vector:
        common_length(x, *others)
        values = (v.single_column().numbers() for v in in_one_unit([x, *others], x.unit or 1))
        data = reduce(lenient if na_rm else strict, values)
        kind = x.kind if x.is_dated else highest_kind(x, *others)
        if kind == "logical" and others:
            kind = "integer"
        return Vector(kind, data, zone=x.zone, unit=x.unit)

    return apply


def _ifelse(learner: Learner, test: Vector, yes: Vector, no: Vector) -> Vector:
    test, yes, no = (v.single_column() for v in (test, yes, no))
    if common_length(test, yes, no) != test.length:
        raise SamefitError("With one condition, R's ifelse() gives one value. Test each row.")
    # As in R, a factor gives its codes and a date its number.
    yes, no = (v if v.kind in ("text", "logical") else _codes(v) for v in (yes, no))
    condition = test.numbers()
    if yes.kind != no.kind and {yes.kind, no.kind} & {"text", "logical"}:
        # In R, a branch that no row takes has no say in the kind of the result.
        taken = np.array([(np.abs(condition) > 0).any(), (condition == 0).any()])
        takes_yes, takes_no = taken | learner.learn("kind", lambda: taken, operator.or_)
        if takes_yes != takes_no:
            yes = no = yes if takes_yes else no
    if not (yes.coded or no.coded):
        data = np.where(np.isnan(condition), np.nan, np.where(condition != 0, yes.data, no.data))
        return Vector(highest_kind(yes, no), data)
    yes, no = yes.as_text(), no.as_text()
    labels = tuple(dict.fromkeys(yes.labels + no.labels))
    codes = np.where(condition != 0, yes.recoded(labels).data, no.recoded(labels).data)
    return Vector("text", np.where(np.isnan(condition), -1, codes), labels)


def _codes(x: Vector) -> Vector:
    if x.coded:
        return x.level_numbers()
    return x if x.kind == "integer" else Vector("double", x.numbers())


def _as_numeric(learner: Learner, x: Vector) -> Vector:
    if x.kind != "text":
        return Vector("double", _codes(x).numbers().ravel())
    if (odd := first_non_number(x.used_labels())) is not None:
        warn(f"{learner.label} makes NA of text that is not a number, such as {odd!r}.")
    return Vector("double", x.lookup([parse_number(label) for label in x.labels], np.nan))


def _as_date(learner: Learner, x: Vector, format: str = "ISO8601") -> Vector:
    if x.coded:
        return parse_times(x, "date", layout=format)
    values = x.single_column().numbers()
    return Vector("date", values // SECONDS_PER_DAY if x.kind == "time" else values)


def _as_integer(learner: Learner, x: Vector) -> Vector:
    values = _as_numeric(learner, x).data
    return Vector("integer", np.where(np.isinf(values), np.nan, np.trunc(values)))


def _levels(learner: Learner, x: Vector) -> Vector:
    if not x.coded:
        raise SamefitError("levels() needs a factor: write levels(factor(x)).")
    return texts(as_factor(learner, x).labels)


def _as_logical(learner: Learner, x: Vector) -> Vector:
    if x.coded:
        return Vector("logical", x.lookup([_TRUTHS.get(text, np.nan) for text in x.labels], np.nan))
    return logical(x.single_column().numbers() != 0, x.missing())


def _unclass(learner: Learner, x: Vector) -> Vector:
    return _codes(x) if x.unit or x.kind in ("factor", "ordered", "date", "time") else x


def _logit(learner: Learner, p: Vector) -> Vector:
    if ((p.numbers() <= 0) | (p.numbers() >= 1)).any():
        raise SamefitError(
            "R's packages disagree on logit() of 0, of 1 and of percentages. "
            "Write car::logit() or qlogis()."
        )
    return _mapped(learner, p, special.logit(p.numbers()))


def _car_logit(
    learner: Learner, p: Vector, percents: Vector | None = None, adjust: Vector | None = None
) -> Vector:
    """Takes percentages too, and moves the proportions inwards if any is 0 or 1."""
    low, high = learner.extent(p.numbers())
    whole = 100 if flag(percents, high > 1, "percents") else 1
    if low < 0 or high > whole:
        raise SamefitError("car::logit() needs proportions or percentages.")
    margin = number(adjust, 0.025 if low == 0 or high == whole else 0, "adjust")
    return _mapped(learner, p, special.logit(margin + (1 - 2 * margin) * p.numbers() / whole))


def _substr(learner: Learner, x: Vector, start: float, stop: float) -> Vector:
    first = max(int(start), 1)
    last = max(int(stop), 0)
    text = x.as_text()
    return coded("text", text.data, (label[first - 1 : last] for label in text.labels))


def _paste(learner: Learner, x: Vector, *others: Vector, sep: str = " ") -> Vector:
    length = common_length(x, *others)
    parts = [np.broadcast_to(np.array(strings(v), object), length) for v in (x, *others)]
    return texts([sep.join("NA" if t is None else t for t in row) for row in zip(*parts)])


FUNCTIONS: dict[str, Function] = {
    **{name: _elementwise(function) for name, function in _ELEMENTWISE.items()},
    "I": lambda learner, x: x,
    "offset": lambda learner, object: object,
    "log": _log,
    "np.square": _elementwise(np.square),
    "np.power": lambda learner, x, y: binary(learner, "^", x, y),
    "round": _round,
    "signif": _signif,
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "ifelse": _ifelse,
    "is.na": lambda learner, x: x.with_truths(x.missing() if x.coded else np.isnan(x.data)),
    "is.finite": lambda learner, x: logical(np.isfinite(x.single_column().numbers())),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": _as_integer,
    "as.logical": _as_logical,
    "as.character": lambda learner, x: x.as_text(),
    "as.Date": _as_date,
    "levels": _levels,
    "unclass": _unclass,
    "logit": _logit,
    "car::logit": _car_logit,
    "substr": _substr,
    "paste": _paste,
    "paste0": lambda learner, x, *others: _paste(learner, x, *others, sep=""),
    **summaries.FUNCTIONS,
}

# What users of statsmodels type, and the R code that means the same.
SYNONYMS = {"np." + name: name for name in ["log", "round", *_ELEMENTWISE] if name in vars(np)}
SYNONYMS |= {"np.arc" + name: "a" + name for name in _ANGLES}
SYNONYMS |= {"np.ceil": "ceiling", "np.minimum": "pmin", "np.maximum": "pmax", "np.where": "ifelse"}
SYNONYMS |= {"np.mean": "mean", "np.median": "median", "np.isnan": "is.na", "np.absolute": "abs"}
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in SYNONYMS.items()}
