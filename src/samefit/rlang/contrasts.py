"""Contrast matrices: patsy's numbers under R's column names."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import patsy

from ..data.vector import Vector, parse_number
from ..errors import SamefitError, listing, suggestion

NAMED = {
    "contr.treatment": patsy.Treatment(),
    "contr.sum": patsy.Sum(),
    "contr.helmert": patsy.Helmert(),
    "contr.poly": patsy.Poly(),
    "contr.SAS": patsy.Treatment(-1),
}
PATSY = {name: getattr(patsy, name) for name in ["Treatment", "Sum", "Helmert", "Poly", "Diff"]}

# A name in `NAMED`, a patsy contrast, a matrix, a `Coding` or a `Request`: `coding` checks which.
Contrast: TypeAlias = object


class Coding(NamedTuple):
    """`matrix[j]` holds the value of design column j at each level."""

    matrix: np.ndarray
    suffixes: tuple[str, ...]


class Request(NamedTuple):
    """What `C()` asked for."""

    contrast: Contrast
    width: int | None = None


class _Level(str):
    """Equal to the number that it spells too, so that patsy finds `Treatment(reference=6)`."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if isinstance(other, bool):
            return str(self) == str(other).upper()
        if isinstance(other, int | float):
            return parse_number(self) == other
        return str(self) == other


def default_contrast(factor: Vector) -> str:
    return "contr.poly" if factor.kind == "ordered" else "contr.treatment"


def dummies(levels: tuple[str, ...]) -> Coding:
    return Coding(np.eye(len(levels)), levels)


def coding(label: str, contrast: Contrast, levels: tuple[str, ...]) -> Coding:
    if isinstance(contrast, Request):
        return _resized(coding(label, contrast.contrast, levels), contrast.width or len(levels) - 1)
    if isinstance(contrast, str):
        if contrast not in NAMED:
            raise SamefitError(f"Unknown contrast {contrast!r}. {suggestion(contrast, NAMED)}")
        return _from_patsy(label, NAMED[contrast], levels)
    if hasattr(contrast, "code_without_intercept"):
        return _from_patsy(label, contrast() if isinstance(contrast, type) else contrast, levels)
    given = _from_matrix(label, contrast, levels)
    is_vector = not isinstance(contrast, Coding) and np.asarray(contrast).ndim == 1
    return _resized(given, len(levels) - 1) if is_vector else given  # as R fills it out


def _from_patsy(
    label: str, contrast: patsy.Treatment | patsy.Poly | patsy.Sum, levels: tuple[str, ...]
) -> Coding:
    if isinstance(contrast, patsy.Poly) and len(levels) > 95:
        raise SamefitError(
            f"{label} has too many levels for polynomial contrasts: the limit is 95."
        )
    reference = getattr(contrast, "reference", None)
    by_position = contrast is NAMED["contr.SAS"] or reference is None
    try:
        coded = contrast.code_without_intercept([*(levels if by_position else map(_Level, levels))])
    except patsy.PatsyError as error:
        raise SamefitError(
            f"The contrast does not suit {label} ({listing(levels)}): {error}"
        ) from None
    matrix = np.ascontiguousarray(coded.matrix.T, dtype=float)
    suffixes = [str(j + 1) for j in range(len(matrix))]
    if isinstance(contrast, patsy.Treatment):
        suffixes = [levels[j] for j in matrix.argmax(axis=1)]
    elif isinstance(contrast, patsy.Poly):
        suffixes = [".L", ".Q", ".C", *(f"^{j}" for j in range(4, len(levels)))][: len(matrix)]
    return Coding(matrix, tuple(suffixes))


def _from_matrix(label: str, contrast: Contrast, levels: tuple[str, ...]) -> Coding:
    suffixes = None
    if isinstance(contrast, Coding):
        suffixes = contrast.suffixes
        contrast = contrast.matrix.T
    elif isinstance(contrast, patsy.ContrastMatrix):
        suffixes = tuple(contrast.column_suffixes)
        contrast = contrast.matrix
    elif isinstance(contrast, pd.DataFrame):
        rows = tuple(map(str, contrast.index))
        if rows != levels and sorted(rows) == sorted(levels):
            raise SamefitError(
                f"Put the rows of the contrast for {label} in the order {listing(levels)}."
            )
        if not isinstance(contrast.columns, pd.RangeIndex):
            suffixes = tuple(map(str, contrast.columns))
    try:
        matrix = np.atleast_2d(np.array(contrast, dtype=float).T).copy()
    except (TypeError, ValueError):
        matrix = np.empty((0, 0))
    if matrix.shape[1:] != (len(levels),) or not matrix.size or not np.isfinite(matrix).all():
        raise SamefitError(
            f"The contrast for {label} must be one of {listing(NAMED)}, a patsy contrast, "
            f"or a matrix with a row for each of the levels {listing(levels)}."
        )
    return Coding(matrix, suffixes or tuple(str(j + 1) for j in range(len(matrix))))


def _resized(given: Coding, width: int) -> Coding:
    """The first `width` contrasts; where there are too few, orthogonal ones fill the gap."""
    if width <= len(given.matrix):
        return Coding(given.matrix[:width], given.suffixes[:width])
    taken = np.vstack([np.ones(given.matrix.shape[1]), given.matrix])
    rest = np.linalg.qr(taken.T, mode="complete")[0].T[len(taken) : width + 1]
    numbered = given.suffixes[0] == "1"
    extra = (str(len(taken) + j) if numbered else "" for j in range(len(rest)))
    return Coding(np.vstack([given.matrix, rest]), (*given.suffixes, *extra))
