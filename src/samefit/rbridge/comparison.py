"""Pairing our numbers with R's, and measuring how far apart they are."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..recipes.recipe import Quantity

TOLERANCE = 1e-8
LABELS = "places with the same name"


class Pair(NamedTuple):
    """`excess` is the difference, as a multiple of what the tolerance allows."""

    ours: float
    theirs: float
    excess: float


def paired(quantity: Quantity, theirs: object, renamed: Mapping[str, str]) -> dict[str, Pair]:
    """A pair for each value of an itemized quantity, and else one for its worst value.

    Where the labels or the sizes differ there is a pair for that, under `LABELS`.
    """
    ours = quantity.values
    pairs = {}
    if mismatch := _label_mismatch(ours, theirs, renamed):
        pairs[LABELS] = mismatch
        if not (
            quantity.itemized and isinstance(ours, pd.Series) and isinstance(theirs, pd.Series)
        ):
            return pairs
        by_name = dict(zip(_restored(theirs.index, renamed), theirs))
        theirs = [by_name.get(str(label), np.nan) for label in ours.index]
    a = np.asarray(ours, dtype=float)
    b = np.asarray(theirs, dtype=float).reshape(a.shape) if a.size else a
    excess = _excess(a, b, quantity)
    if quantity.itemized and isinstance(ours, pd.Series):
        for label, *figures in zip(map(str, ours.index), a, b, excess):
            while label in pairs:  # two coefficients can have one name
                label += " "
            pairs[label] = Pair(*figures)
    elif a.size:
        worst = np.where(np.isnan(a) & np.isnan(b), -1, excess).argmax()
        pairs[""] = Pair(a.flat[worst], b.flat[worst], excess.flat[worst])
    return pairs


@np.errstate(all="ignore")
def _excess(ours: np.ndarray, theirs: np.ndarray, quantity: Quantity) -> np.ndarray:
    allowed = TOLERANCE * np.abs(theirs)
    if quantity.is_p_value:
        # A far tail magnifies the rounding in its statistic, and near 1e-308 it has few digits left.
        allowed = allowed * np.fmax(1, -2 * np.log(theirs + 1e-320)) + 1e-305
    allowed = allowed + np.nan_to_num(np.asarray(quantity.noise, dtype=float), posinf=0)
    equal = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    excess = np.nan_to_num(np.abs(ours - theirs) / allowed, nan=np.inf, posinf=np.inf)
    return np.where(equal, 0, excess)


def _label_mismatch(ours: object, theirs: object, renamed: Mapping[str, str]) -> Pair | None:
    """The number of our values, beside the number that R has in the same place under the same name."""
    ours_size = np.size(ours)  # type: ignore[arg-type]
    theirs_size = 0 if theirs is None else np.size(theirs)  # type: ignore[arg-type]
    matching = min(ours_size, theirs_size)
    if theirs_size > ours_size:  # R's further values count as a mismatch too
        matching -= 1
    if isinstance(ours, pd.Series | pd.DataFrame) and isinstance(theirs, pd.Series | pd.DataFrame):
        for own, other in zip(ours.axes, theirs.axes):
            # R has no labels where its axis is a plain range, and makes repeated ones unique.
            if not isinstance(other, pd.RangeIndex) and own.is_unique and own.nlevels == 1:
                names = zip(map(str, own), _restored(other, renamed))
                matching -= sum(a != b for a, b in names)
    return None if matching == ours_size else Pair(ours_size, max(matching, 0), np.inf)


def _restored(labels: pd.Index, renamed: Mapping[str, str]) -> list[str]:
    names = [str(label) for label in labels]
    for stand_in, name in renamed.items():
        names = [own.replace(stand_in, name) for own in names]
    return names


def digits_in_common(pair: Pair) -> float:
    ours, theirs = np.float64(pair.ours), np.float64(pair.theirs)
    if ours == theirs or (np.isnan(ours) and pair.excess == 0):
        return 16.0
    with np.errstate(all="ignore"):
        shared = -np.log10(np.abs(ours - theirs) / max(abs(ours), abs(theirs)))
    return round(float(np.clip(np.nan_to_num(shared), 0, 16)), 1)
