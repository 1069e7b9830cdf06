"""Making factors: R's levels, in R's order."""

import operator

import numpy as np

from ...data.collation import collated
from ...data.odd_cells import refuse_converted_objects, refuse_odd_cells, warn_of_look_alikes
from ...data.vector import Vector, coded
from ...errors import SamefitError, listing, suggestion
from ..arguments import Function, common_length, count, flag, string, strings
from ..learning import Learner

MAX_CELLS = 1_000_000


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
    codes, distinct = x.factorized()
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
    new = [] if known.issuperset(x.labels) else [v for v in x.used_labels() if v not in known]
    if new:
        raise SamefitError(
            f"{label} has a level that the model was not fitted with: {listing(new)}. "
            f"Its levels are {listing(levels)}."
        )
    return x.recoded(levels)


def text_as_factor(learner: Learner, name: str, column: Vector) -> Vector:
    """A column of text that a formula names bare, unless it was meant as numbers or dates."""
    factor = as_factor(learner, column)

    def are_rare(labels: list[str]) -> bool:
        is_odd = factor.lookup(np.isin(factor.labels, labels), False)
        odd, rows = learner.total("odd cells", lambda: [is_odd, ~factor.missing()])
        return bool(odd <= max(1, rows / 100) and rows > len(factor.labels))

    refuse_odd_cells(name, factor.labels, are_rare)
    if learner.mode == "fit":
        warn_of_look_alikes(name, factor.labels)
    if learner.mode == "partition":
        refuse_converted_objects(name, factor.labels)
    return factor


def _spelt_like(x: Vector, other: Vector) -> Vector:
    """Numbers are matched by value: the integer 100000 is the level 1e+05, and TRUE is 1."""
    if x.kind == other.kind or not {x.kind, other.kind} <= {"logical", "integer", "double"}:
        return x
    if other.kind == "logical":
        return Vector("logical", np.where(np.isin(x.data, [0, 1]), x.data, np.nan))
    return x._replace(kind="double" if (x.numbers() % 1 > 0).any() else other.kind)


def _factor(
    learner: Learner,
    x: Vector,
    levels: Vector | None = None,
    labels: Vector | None = None,
    exclude: Vector | None = None,
    ordered: Vector | None = None,
) -> Vector:
    kind = "ordered" if flag(ordered, x.kind == "ordered", "ordered") else "factor"
    if exclude and x.kind != "double":
        exclude = _spelt_like(exclude, levels or x)
    if levels is None:
        x = factor_of_used(learner, x)
        names: list[str | None] = list(x.labels)
    else:
        names = strings(levels)
        x = _spelt_like(x, levels).as_text()
    if exclude and None not in strings(exclude) and levels is None and learner.has_missing(x):
        raise SamefitError("NA cannot be a level. Add it to exclude, as in exclude = c(NA, ...).")
    left_out = {None, *(strings(exclude) if exclude else [])}
    kept = tuple(name for name in names if name is not None and name not in left_out)
    if len(set(kept)) < len(kept):
        raise SamefitError("levels has a repeated value.")
    x = x.recoded(kept)
    new = list(kept) if labels is None else [str(name) for name in strings(labels)]
    if len(new) == 1 and len(kept) > 1:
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
    if ref.coded:
        first = string(ref, "", "ref")
    else:
        place = count(ref, 1, "ref", len(x.labels))
        first = x.labels[place - 1]
    if first not in x.labels:
        raise SamefitError(f"{first!r} is not a level. {suggestion(first, x.labels)}")
    return x.recoded((first, *(label for label in x.labels if label != first)))


def _interaction(
    learner: Learner,
    x: Vector,
    *others: Vector,
    drop: bool = False,
    sep: str = ".",
    lex_order: bool = False,
) -> Vector:
    length = common_length(x, *others)
    parts = [
        as_factor(learner._replace(label=f"argument {position + 1} of {learner.label}"), part)
        for position, part in enumerate((x, *others))
    ]
    if np.prod([float(len(part.labels)) for part in parts]) > MAX_CELLS:
        raise SamefitError(f"This has more than the limit of {MAX_CELLS:,} combinations of levels.")
    codes = np.broadcast_to(parts[0].data, length).astype(np.intp)
    labels = list(parts[0].labels)
    for part in parts[1:]:
        inner = part.data.astype(np.intp)
        if lex_order:
            both = codes * len(part.labels) + inner
            labels = [a + sep + b for a in labels for b in part.labels]
        else:
            both = codes + len(labels) * inner
            labels = [a + sep + b for b in part.labels for a in labels]
        codes = np.where((codes < 0) | (inner < 0), -1, both)
    if len(set(labels)) < len(labels):
        raise SamefitError('Two combinations of levels have the same name. Add sep = "_".')
    crossed = Vector("factor", codes, tuple(labels))
    return factor_of_used(learner, crossed) if drop else crossed


FUNCTIONS: dict[str, Function] = {
    "factor": _factor,
    "as.factor": as_factor,
    "ordered": _ordered,
    "as.ordered": lambda learner, x: x if x.kind == "ordered" else _ordered(learner, x),
    "droplevels": factor_of_used,
    "relevel": _relevel,
    "interaction": _interaction,
}
