"""R's `cut`: numbers to a factor of intervals."""

import numpy as np

from ...data.vector import Vector, coded
from ...errors import SamefitError
from ..arguments import count, flag, strings
from ..learning import Learner
from .factors import MAX_CELLS

_MOST_DIGITS = 12  # ?cut: labels get more digits than dig.lab if they need them, up to this


def cut(
    learner: Learner,
    x: Vector,
    breaks: Vector,
    labels: Vector | None = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: Vector | None = None,
    ordered_result: Vector | None = None,
) -> Vector:
    if x.is_dated:
        raise SamefitError("cut of dates is not supported. Make the groups as a column first.")
    values = x.single_column().numbers()
    edges = np.sort(breaks.single_column().numbers())
    if len(edges) == 1:
        edges = _even_edges(*learner.extent(values), count(breaks, 2, "breaks", MAX_CELLS, least=2))
    edges = edges[~np.isnan(edges)]
    if len(edges) < 2 or (edges[1:] == edges[:-1]).any():
        raise SamefitError("breaks must be two or more different numbers.")
    bins = len(edges) - 1
    codes = np.searchsorted(edges, values, "left" if right else "right") - 1
    if include_lowest and right:
        codes[values == edges[0]] = 0
    elif include_lowest:
        codes[values == edges[-1]] = bins - 1
    codes[codes == bins] = -1
    if labels is None:
        names = _interval_names(edges, count(dig_lab, 3, "dig.lab", 17), right, include_lowest)
    elif labels.kind == "logical" and not flag(labels, False, "labels"):
        return Vector("factor", codes).level_numbers()
    else:
        names = [str(name) for name in strings(labels)]
    if len(names) != bins:
        raise SamefitError(f"There are {len(names)} labels for {bins} intervals.")
    kind = "ordered" if flag(ordered_result, False, "ordered_result") else "factor"
    return coded(kind, codes, names)


def _even_edges(low: float, high: float, bins: int) -> np.ndarray:
    margin = (high - low or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, bins + 1)
    return np.array([low - margin, *np.linspace(low, high, bins + 1)[1:-1], high + margin])


def _interval_names(
    edges: np.ndarray, least_digits: int, right: bool, include_lowest: bool
) -> list[str]:
    """Intervals such as (1,2.5], or just their numbers if the edges are too close to tell apart."""
    bins = len(edges) - 1
    precisions = [least_digits, *range(least_digits + 1, _MOST_DIGITS + 1)]
    attempts = (_edge_texts(edges, digits) for digits in precisions)
    texts = next((texts for texts in attempts if len(set(texts)) == len(edges)), None)
    if texts is None:
        return [f"Range_{number}" for number in range(1, bins + 1)]
    names = []
    for j in range(bins):
        opening = "[" if not right or (include_lowest and j == 0) else "("
        closing = "]" if right or (include_lowest and j == bins - 1) else ")"
        names.append(f"{opening}{texts[j]},{texts[j + 1]}{closing}")
    return names


def _edge_texts(edges: np.ndarray, digits: int) -> list[str]:
    # R leaves room for a sign before Inf only if -Inf is there too.
    infinities = {-np.inf: "-Inf", np.inf: " Inf" if edges[0] == -np.inf else "Inf"}
    return [infinities.get(edge) or f"{edge:z.{digits}g}" for edge in edges.tolist()]
