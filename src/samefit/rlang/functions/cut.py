"""R's `cut`: numbers to a factor of intervals."""

import itertools

import numpy as np

from ...data.vector import Vector, coded
from ...display.numbers import format_g
from ...errors import SamefitError
from ..arguments import count, flag, strings
from ..learning import Learner
from .factors import MAX_CELLS


def cut(
    learner: Learner,
    x: Vector,
    breaks: Vector,
    labels: Vector | None = None,
    include_lowest: Vector | None = None,
    right: Vector | None = None,
    dig_lab: Vector | None = None,
    ordered_result: Vector | None = None,
) -> Vector:
    if x.kind in ("date", "time"):
        raise SamefitError("cut of dates is not supported. Make the groups as a column first.")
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
