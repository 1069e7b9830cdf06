"""Making factors: R's levels, in R's order."""

import itertools
import operator
import re

import numpy as np
import pandas as pd

from ..display.numbers import format_g
from ..errors import SamefitError, listing, suggestion
from .arguments import Function, common_length, count, flag, string, strings
from .collation import collated
from .learning import Learner
from .vector import Vector, coded, parse_number

MAX_CELLS = 1_000_000

_MISSING_MARK = re.compile(r"n[./]?a\.?|nan|null|none|nil|missing|#.*|[\W_]*", re.IGNORECASE)
_SPOILT_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?[-+]?\d[\d.,' \xa0\u202f]*[%$€£)]?")


def as_factor(learner: Learner, x: Vector) -> Vector:
    """R's `as.factor`: a factor keeps all its levels, and anything else gets the values it has."""
    if x.kind in ("factor", "ordered"):
        return x
    return factor_of_used(learner, x)


def factor_of_used(learner: Learner, x: Vector) -> Vector:
    x = x.single_column()
    if x.kind == "text":
        present = learner.learn("values", lambda: set(x.used_labels()), operator.or_)
        return conform(learner.label, x, collated(present))._replace(kind="factor")
    if x.coded:
        used = learner.learn("levels", x.used, operator.or_)
        return conform(learner.label, x, tuple(np.array(x.labels, dtype=object)[used]))
    codes, distinct = pd.factorize(x.data)
    ordered, kind = learner.learn(
        "values", lambda: (np.sort(distinct), x.kind), lambda a, b: (np.union1d(a[0], b[0]), a[1])
    )
    x = x._replace(kind=kind)  # 100000 is "1e+05" or "100000" as it was in the fit
    levels = tuple(dict.fromkeys(x.labels_of(ordered)))
    return conform(learner.label, Vector("factor", codes, tuple(x.labels_of(distinct))), levels)


def conform(label: str, x: Vector, levels: tuple[str, ...]) -> Vector:
    """`x` coded by `levels`, which must hold every value that it has."""
    if x.labels == levels:
        return x
    known = set(levels)
    if not known.issuperset(x.labels) and (new := [v for v in x.used_labels() if v not in known]):
        raise SamefitError(
            f"{label} has a level that the model was not fitted with: {listing(new)}. "
            f"Its levels are {listing(levels)}."
        )
    return x.recoded(levels)


def check_is_not_numbers(name: str, labels: tuple[str, ...]) -> None:
    """Refuse text that is plainly a column of numbers with a few bad cells."""
    values = np.array([parse_number(label) for label in labels])
    others = [label for label, value in zip(labels, values) if np.isnan(value)]
    values = values[~np.isnan(values)]
    spoilt = [label for label in others if _SPOILT_NUMBER.fullmatch(label.strip())]
    marks = [label for label in others if _MISSING_MARK.fullmatch(label.strip())]
    only_strays = len(spoilt) + len(marks) == len(others) and len(values) + len(spoilt) > 1
    measured = len(values) > 20 or (len(values) > 5 and bool((values != np.rint(values)).any()))
    if others and (only_strays or (measured and len(values) > 3 * len(others))):
        raise SamefitError(
            f"{name} looks like numbers, but cells such as {(spoilt or others)[0]!r} make it text. "
            "Correct those cells or declare them missing (na_strings= in read); "
            f"or write factor({name}) if its values are categories."
        )


def _factor(
    learner: Learner,
    x: Vector,
    levels: Vector | None = None,
    labels: Vector | None = None,
    exclude: Vector | None = None,
    ordered: Vector | None = None,
) -> Vector:
    kind = "ordered" if flag(ordered, x.kind == "ordered", "ordered") else "factor"
    if levels is None:
        x = factor_of_used(learner, x)
        names: list[str | None] = list(x.labels)
    else:
        names = strings(levels)
        # Numbers are matched by value: the integer 100000 is the level 1e+05.
        if {x.kind, levels.kind} == {"integer", "double"}:
            x = x._replace(kind="double" if (x.data % 1 > 0).any() else levels.kind)
        x = x.as_text()
    left_out = {None, *(strings(exclude) if exclude else [])}
    kept = tuple(name for name in names if name is not None and name not in left_out)
    if len(set(kept)) < len(kept):
        raise SamefitError("levels has a repeated value.")
    x = x.recoded(kept)
    new = list(kept) if labels is None else [str(name) for name in strings(labels)]
    if len(new) == 1 < len(kept):
        new = [f"{new[0]}{position + 1}" for position in range(len(kept))]
    if len(new) != len(kept):
        raise SamefitError(
            f"There are {len(new)} labels for the {len(kept)} levels {listing(kept)}."
        )
    return coded(kind, x.data, new)


def _ordered(
    learner: Learner, x: Vector, levels: Vector | None = None, labels: Vector | None = None
) -> Vector:
    return _factor(learner, x, levels, labels)._replace(kind="ordered")


def _relevel(learner: Learner, x: Vector, ref: Vector) -> Vector:
    if x.kind not in ("factor", "text"):
        raise SamefitError("relevel() needs an unordered factor: write relevel(factor(x), ...).")
    x = as_factor(learner, x)
    first = (
        string(ref, "", "ref") if ref.coded else x.labels[count(ref, 1, "ref", len(x.labels)) - 1]
    )
    if first not in x.labels:
        raise SamefitError(f"{first!r} is not a level. {suggestion(first, x.labels)}")
    return x.recoded((first, *(label for label in x.labels if label != first)))


def _interaction(
    learner: Learner,
    x: Vector,
    *others: Vector,
    drop: Vector | None = None,
    sep: Vector | None = None,
    lex_order: Vector | None = None,
) -> Vector:
    length, glue = common_length(x, *others), string(sep, ".", "sep")
    parts = [
        as_factor(learner._replace(label=f"argument {position + 1} of {learner.label}"), part)
        for position, part in enumerate((x, *others))
    ]
    if np.prod([float(len(part.labels)) for part in parts]) > MAX_CELLS:
        raise SamefitError(f"This has more than the limit of {MAX_CELLS:,} combinations of levels.")
    codes, labels = np.broadcast_to(parts[0].data, length).astype(np.intp), list(parts[0].labels)
    for part in parts[1:]:
        inner = part.data.astype(np.intp)
        if flag(lex_order, False, "lex.order"):
            both = codes * len(part.labels) + inner
            labels = [a + glue + b for a in labels for b in part.labels]
        else:
            both = codes + len(labels) * inner
            labels = [a + glue + b for b in part.labels for a in labels]
        codes = np.where((codes < 0) | (inner < 0), -1, both)
    if len(set(labels)) < len(labels):
        raise SamefitError('Two combinations of levels have the same name. Add sep = "_".')
    crossed = Vector("factor", codes, tuple(labels))
    return factor_of_used(learner, crossed) if flag(drop, False, "drop") else crossed


def _cut(
    learner: Learner,
    x: Vector,
    breaks: Vector,
    labels: Vector | None = None,
    include_lowest: Vector | None = None,
    right: Vector | None = None,
    dig_lab: Vector | None = None,
    ordered_result: Vector | None = None,
) -> Vector:
    values, edges = x.single_column().numbers(), np.sort(breaks.single_column().numbers())
    if len(edges) == 1:
        edges = _even_edges(*learner.extent(values), count(breaks, 2, "breaks", MAX_CELLS, least=2))
    edges = edges[~np.isnan(edges)]
    if len(edges) < 2 or (edges[1:] == edges[:-1]).any():
        raise SamefitError("breaks must be two or more different numbers.")
    closed_right, closed_end = (
        flag(right, True, "right"),
        flag(include_lowest, False, "include.lowest"),
    )
    bins = len(edges) - 1
    codes = np.searchsorted(edges, values, "left" if closed_right else "right") - 1
    if closed_end:
        codes[values == edges[0 if closed_right else -1]] = 0 if closed_right else bins - 1
    codes[codes == bins] = -1
    if labels is None:
        names = _interval_names(edges, count(dig_lab, 3, "dig.lab", 17), closed_right, closed_end)
    elif labels.kind == "logical" and not flag(labels, False, "labels"):
        return Vector("integer", np.where(codes < 0, np.nan, codes + 1.0))
    elif len(names := [str(name) for name in strings(labels)]) != bins:
        raise SamefitError(f"There are {len(names)} labels for {bins} intervals.")
    return coded(
        "ordered" if flag(ordered_result, False, "ordered_result") else "factor", codes, names
    )


def _even_edges(low: float, high: float, bins: int) -> np.ndarray:
    margin = (high - low or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, bins + 1)
    return np.array([low - margin, *np.linspace(low, high, bins + 1)[1:-1], high + margin])


def _interval_names(
    edges: np.ndarray, digits: int, closed_right: bool, closed_end: bool
) -> list[str]:
    for precision in range(digits, max(12, digits) + 1):
        ends = [format_g(edge, precision).strip() for edge in edges]
        if edges[0] == -np.inf and edges[-1] == np.inf:
            ends[-1] = " Inf"  # R gives the two one width
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{position}" for position in range(1, len(edges))]
    names = [f"({a},{b}]" if closed_right else f"[{a},{b})" for a, b in itertools.pairwise(ends)]
    if closed_end:
        end = 0 if closed_right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names


FUNCTIONS: dict[str, Function] = {
    "factor": _factor,
    "as.factor": as_factor,
    "ordered": _ordered,
    "as.ordered": _ordered,
    "droplevels": factor_of_used,
    "relevel": _relevel,
    "interaction": _interaction,
    "cut": _cut,
}
