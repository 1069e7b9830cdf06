"""R's mathematics and conversions."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import special

from ...data.vector import Vector, doubles, first_non_number, logical, parse_number, texts
from ...display.numbers import round_to
from ...errors import warn
from ..arguments import Function, common_length, count, flag, number, string, strings
from ..learning import Learner
from ..operators import MAX_SEQUENCE, parse_times, steps
from . import summaries
from .factors import as_factor

_TRUTHS = dict.fromkeys(["T", "TRUE", "True", "true"], 1.0)
_TRUTHS |= dict.fromkeys(["F", "FALSE", "False", "false"], 0.0)
_ANGLES = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
_ELEMENTWISE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    **{name: getattr(np, name) for name in ["abs", "sign", "sqrt", "floor", "trunc", *_ANGLES]},
    **{name: getattr(np, name) for name in ["exp", "expm1", "log2", "log10", "log1p"]},
    **{"a" + name: getattr(np, "arc" + name) for name in _ANGLES},
    "ceiling": np.ceil,
    "gamma": special.gamma,
    "lgamma": special.gammaln,
    "factorial": lambda x: special.gamma(x + 1),
    "pnorm": special.ndtr,
    "qnorm": special.ndtri,
    "plogis": special.expit,
    "qlogis": special.logit,
}


def _mapped(learner: Learner, x: Vector, data: np.ndarray) -> Vector:
    undefined = np.isnan(data)
    if undefined.any() and (new := int((undefined & ~np.isnan(x.data)).sum())):
        warn(f"{learner.label} is not a number in {new} of the rows; they count as missing.")
    return Vector("matrix", data, x.labels) if data.ndim == 2 else Vector("double", data)


def _elementwise(function: Callable[[np.ndarray], np.ndarray]) -> Function:
    def apply(learner: Learner, x: Vector) -> Vector:
        return _mapped(learner, x, function(x.numbers()))

    return apply


def _log(learner: Learner, x: Vector, base: Vector | None = None) -> Vector:
    radix = number(base, np.e, "base")
    exact = {np.e: np.log, 2: np.log2, 10: np.log10}.get(radix)
    return _mapped(learner, x, exact(x.numbers()) if exact else np.log(x.numbers()) / np.log(radix))


def _round(learner: Learner, x: Vector, digits: Vector | None = None) -> Vector:
    return x.with_numbers(round_to(x.numbers(), np.floor(number(digits, 0, "digits") + 0.5)))


def _signif(learner: Learner, x: Vector, digits: Vector | None = None) -> Vector:
    values = x.numbers()
    places = max(1, round(number(digits, 6, "digits"))) - 1 - np.floor(np.log10(np.abs(values)))
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    rounded = np.rint(values * up / down) * down / up
    return x.with_numbers(np.where(np.isfinite(rounded), rounded, values))


def _parallel(strict: np.ufunc, lenient: np.ufunc) -> Function:
    def apply(learner: Learner, x: Vector, *others: Vector, na_rm: Vector | None = None) -> Vector:
        common_length(x, *others)
        values = (v.single_column().numbers() for v in (x, *others))
        data = reduce(lenient if flag(na_rm, False, "na.rm") else strict, values)
        return Vector(_highest_kind(x, *others), data)

    return apply


def _highest_kind(*vectors: Vector) -> str:
    kinds = {vector.kind for vector in vectors}
    if len(kinds) == 1 and kinds != {"matrix"}:
        return kinds.pop()
    return "integer" if kinds <= {"integer", "logical"} else "double"


def _ifelse(learner: Learner, test: Vector, yes: Vector, no: Vector) -> Vector:
    test, yes, no = (v.single_column() for v in (test, yes, no))
    common_length(test, yes, no)
    # As in R, a factor gives its codes and a date its number.
    yes, no = (v if v.kind in ("text", "logical") else _codes(learner, v) for v in (yes, no))
    condition = test.numbers()
    if not (yes.coded or no.coded):
        data = np.where(np.isnan(condition), np.nan, np.where(condition != 0, yes.data, no.data))
        return Vector(_highest_kind(yes, no), data)
    yes, no = yes.as_text(), no.as_text()
    labels = tuple(dict.fromkeys(yes.labels + no.labels))
    codes = np.where(condition != 0, yes.recoded(labels).data, no.recoded(labels).data)
    return Vector("text", np.where(np.isnan(condition), -1, codes), labels)


def _codes(learner: Learner, x: Vector) -> Vector:
    if x.coded:
        return Vector("integer", np.where(x.data < 0, np.nan, x.data + 1.0))
    return x if x.kind == "integer" else Vector("double", x.numbers())


def _as_numeric(learner: Learner, x: Vector) -> Vector:
    if x.kind != "text":
        return Vector("double", _codes(learner, x.single_column()).numbers())
    if (odd := first_non_number(x.used_labels())) is not None:
        warn(f"{learner.label} makes NA of text that is not a number, such as {odd!r}.")
    return Vector("double", x.lookup([parse_number(label) for label in x.labels], np.nan))


def _as_date(learner: Learner, x: Vector, format: Vector | None = None) -> Vector:
    if x.coded:
        return parse_times(x, "date", layout=string(format, "ISO8601", "format"))
    return Vector("date", x.single_column().numbers() // (86400 if x.kind == "time" else 1))


def _as_logical(learner: Learner, x: Vector) -> Vector:
    if x.coded:
        return Vector("logical", x.lookup([_TRUTHS.get(text, np.nan) for text in x.labels], np.nan))
    return logical(x.single_column().numbers() != 0, x.missing())


def _concatenate(learner: Learner, *parts: Vector) -> Vector:
    parts = tuple(part.single_column() for part in parts)
    if any(part.coded for part in parts):
        return texts([text for part in parts for text in strings(part)])
    return Vector(_highest_kind(*parts), np.concatenate([[], *(part.data for part in parts)]))


def _seq(
    learner: Learner,
    from_: Vector,
    to: Vector | None = None,
    by: Vector | None = None,
    length_out: Vector | None = None,
) -> Vector:
    first = number(from_, 1, "from")
    if length_out is not None:
        size = count(length_out, 1, "length.out", MAX_SEQUENCE)
        return doubles(
            np.linspace(first, number(to, first + (size - 1) * number(by, 1, "by"), "to"), size)
        )
    first, last = (1, first) if to is None else (first, number(to, 1, "to"))
    step = number(by, 1 if last >= first else -1, "by")
    data = first + step * steps(np.divide(last - first, step))
    return doubles(np.minimum(data, last) if step > 0 else np.maximum(data, last))


def _rep(
    learner: Learner, x: Vector, times: Vector | None = None, each: Vector | None = None
) -> Vector:
    room = MAX_SEQUENCE // max(1, x.length)
    copies = count(each, 1, "each", room)
    positions = np.arange(x.length).repeat(copies)
    return x.single_column().take(np.tile(positions, count(times, 1, "times", room // copies)))


def _paste(separator: str) -> Function:
    def apply(learner: Learner, x: Vector, *others: Vector, sep: Vector | None = None) -> Vector:
        length, glue = common_length(x, *others), string(sep, separator, "sep")
        parts = [strings(part) * (length if part.length == 1 else 1) for part in (x, *others)]
        return texts([glue.join("NA" if t is None else t for t in row) for row in zip(*parts)])

    return apply


FUNCTIONS: dict[str, Function] = {
    **{name: _elementwise(function) for name, function in _ELEMENTWISE.items()},
    "I": lambda learner, x: x,
    "offset": lambda learner, object: object,
    "log": _log,
    "round": _round,
    "signif": _signif,
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "ifelse": _ifelse,
    "is.na": lambda learner, x: logical(x.missing()),
    "is.finite": lambda learner, x: logical(np.isfinite(x.single_column().numbers())),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": lambda learner, x: Vector("integer", np.trunc(_as_numeric(learner, x).data)),
    "as.logical": _as_logical,
    "as.character": lambda learner, x: x.as_text(),
    "as.Date": _as_date,
    "levels": lambda learner, x: texts(as_factor(learner, x).labels),
    "c": _concatenate,
    "seq": _seq,
    "rep": _rep,
    "paste": _paste(" "),
    "paste0": _paste(""),
    **summaries.FUNCTIONS,
}

# What users of statsmodels type, and the R code that means the same.
SYNONYMS = {"np." + name: name for name in ["log", "round", *_ELEMENTWISE] if name in vars(np)}
SYNONYMS |= {"np.arc" + name: "a" + name for name in _ANGLES}
SYNONYMS |= {"np.ceil": "ceiling", "np.minimum": "pmin", "np.maximum": "pmax", "np.where": "ifelse"}
SYNONYMS |= {"np.mean": "mean", "np.median": "median", "np.isnan": "is.na", "np.absolute": "abs"}
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in SYNONYMS.items()}
