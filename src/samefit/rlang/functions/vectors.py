"""Making vectors, and moving their elements about."""

import numpy as np

from ...data.vector import Vector, coded, doubles, texts
from ...errors import SamefitError
from ..arguments import Function, count, highest_kind, number, strings
from ..learning import Learner
from ..operators import MAX_SEQUENCE, binary, steps
from ..times import in_one_unit
from .factors import MAX_CELLS


def _concatenate(learner: Learner, *given: Vector) -> Vector:
    parts = in_one_unit([x.flattened() for x in given])
    factors = [part for part in parts if part.kind in ("factor", "ordered")]
    if factors and len(factors) < len(parts):
        raise SamefitError("c() of a factor and other values is unclear. Use as.character().")
    if not any(part.coded for part in parts):
        data = np.concatenate([[], *(part.data for part in parts)])
        if parts and (parts[0].is_dated or parts[0].unit):  # the first decides, as in R
            return parts[0].with_numbers(data)
        return Vector(highest_kind(*parts), data)
    if any(part.is_dated or part.unit for part in parts):
        raise SamefitError("c() of text and dates or spans of time is unclear. Convert the text.")
    joined = texts([text for part in parts for text in strings(part)])
    if not factors:
        return joined
    levels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
    is_ordered = all(part.kind == "ordered" and part.labels == levels for part in parts)
    return joined.recoded(levels)._replace(kind="ordered" if is_ordered else "factor")


def _seq(
    learner: Learner,
    from_: Vector | None = None,
    to: Vector | None = None,
    by: Vector | None = None,
    length_out: Vector | None = None,
    along_with: Vector | None = None,
) -> Vector:
    is_alone = to is None and by is None and length_out is None
    if from_ is not None and from_.length != 1 and is_alone:  # seq(x) is seq_along(x)
        learner.works_across(from_)
        return _seq_len(learner, doubles(from_.data.size))
    if along_with is not None:
        learner.works_across(along_with)
        length_out = doubles(along_with.data.size)
    first = number(from_, 1, "from")
    if length_out is not None:
        size = count(doubles(np.ceil(length_out.numbers())), 1, "length.out", MAX_SEQUENCE)
        span = (size - 1) * number(by, 1, "by")
        if from_ is None and to is not None:
            first = number(to, 1, "to") - span
        return doubles(np.linspace(first, number(to, first + span, "to"), size))
    last = number(to, first, "to")
    if to is None:  # seq(n) counts from 1
        first = 1
    step = number(by, 1 if last >= first else -1, "by")
    data = first + step * steps(np.divide(last - first, step))
    is_whole = (by is None or by.kind == "integer") and first % 1 == 0
    data = np.minimum(data, last) if step > 0 else np.maximum(data, last)
    return Vector("integer" if is_whole else "double", data)


def _rep(
    learner: Learner,
    x: Vector,
    times: Vector | None = None,
    length_out: Vector | None = None,
    each: Vector | None = None,
) -> Vector:
    x = x.flattened()
    room = MAX_SEQUENCE // max(1, x.length)
    copies = count(each, 1, "each", room)
    positions = np.arange(x.length).repeat(copies)
    if length_out is not None and x.length:
        return x.take(np.resize(positions, count(length_out, 1, "length.out", MAX_SEQUENCE)))
    if times is None or times.length == 1:
        return x.take(np.tile(positions, count(times, 1, "times", room // copies)))
    repeats = times.single_column().numbers()
    if len(repeats) != len(positions) or not (repeats >= 0).all() or repeats.sum() > MAX_SEQUENCE:
        raise SamefitError("times must be one count, or a count for each value.")
    return x.take(positions.repeat(repeats.astype(np.intp)))


def _gl(
    learner: Learner,
    n: Vector,
    k: Vector,
    length: Vector | None = None,
    labels: Vector | None = None,
    ordered: bool = False,
) -> Vector:
    levels = count(n, 1, "n", MAX_CELLS)
    run = count(k, 1, "k", MAX_SEQUENCE // levels)
    codes = np.arange(count(length, levels * run, "length", MAX_SEQUENCE)) // run % levels
    names = range(1, levels + 1) if labels is None else strings(labels)
    if len(names) < levels:
        raise SamefitError(f"There are {len(names)} labels for {levels} levels.")
    return coded("ordered" if ordered else "factor", codes, map(str, names))


def _rev(learner: Learner, x: Vector) -> Vector:
    learner.works_across(x)
    return x.single_column().take(slice(None, None, -1))


def _diff(
    learner: Learner, x: Vector, lag: Vector | None = None, differences: Vector | None = None
) -> Vector:
    learner.works_across(x)
    gap = count(lag, 1, "lag", MAX_SEQUENCE)
    for _ in range(count(differences, 1, "differences", 100)):
        x = binary(learner, "-", x.take(slice(gap, None)), x.take(slice(None, -gap)))
    return x


def _shift(direction: int) -> Function:
    """dplyr's `lag` and `lead`."""

    def apply(learner: Learner, x: Vector, n: Vector | None = None) -> Vector:
        learner.works_across(x)
        sources = np.arange(x.length) - direction * count(n, 1, "n", MAX_SEQUENCE, least=0)
        return x.take_or_na(np.where((sources >= 0) & (sources < x.length), sources, -1))

    return apply


def _end(is_head: bool) -> Function:
    """R's `head` and `tail`. A negative `n` is the number to leave out."""

    def apply(learner: Learner, x: Vector, n: float = 6) -> Vector:
        learner.works_across(x)
        wanted = int(n)
        size = min(wanted, x.length) if wanted >= 0 else max(x.length + wanted, 0)
        return x.take(slice(size) if is_head else slice(x.length - size, None))

    return apply


def _order(learner: Learner, x: Vector, *, decreasing: bool = False) -> Vector:
    learner.works_across(x)
    keys = x.single_column().numbers()
    return Vector("integer", np.argsort(-keys if decreasing else keys, stable=True) + 1)


def _sort(learner: Learner, x: Vector, decreasing: bool = False) -> Vector:
    positions = _order(learner, x, decreasing=decreasing).data - 1
    return x.take(positions[~x.missing()[positions]])


def _which(learner: Learner, x: Vector) -> Vector:
    learner.works_across(x)
    if x.kind != "logical":
        raise SamefitError("which() needs a condition.")
    return Vector("integer", np.flatnonzero(x.data == 1) + 1)


def _as_vector(learner: Learner, x: Vector) -> Vector:
    if x.coded:
        return x.as_text()
    return doubles(x.data) if x.unit or x.is_dated else x.flattened()


def _seq_len(learner: Learner, length_out: Vector) -> Vector:
    return Vector("integer", np.arange(count(length_out, 1, "length.out", MAX_SEQUENCE)) + 1)


FUNCTIONS: dict[str, Function] = {
    "c": _concatenate,
    "seq": _seq,
    "seq_len": _seq_len,
    "rep": _rep,
    "gl": _gl,
    "rev": _rev,
    "diff": _diff,
    "dplyr::lag": _shift(1),
    "dplyr::lead": _shift(-1),
    "head": _end(is_head=True),
    "tail": _end(is_head=False),
    "order": _order,
    "sort": _sort,
    "which": _which,
    "as.vector": _as_vector,
    "unlist": lambda learner, x: x.flattened(),
}
