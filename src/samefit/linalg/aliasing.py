"""Which columns are aliased: R's rule, and its one exception.

Columns are taken from left to right. A column's *remainder* is the length of what the kept columns
before it leave unexplained. R drops a column whose remainder is under `tol` times its length as it
stands, weighted and not centred. That also drops nine time stamps a minute apart, only because
they are far from zero, so a column that carries no rounding is kept if its offset is the cause.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .lengths import NOISE, norms
from .triangle import fold

_TRIANGLE_NOISE = 1e-12  # The relative error of a triangle's column, at worst.
# A remainder of this share of a column's spread is its own variation, and not that of rounding.
_REAL_SHARE = 1e-4


class ColumnFacts(NamedTuple):
    """What only the data can tell of each column of a triangle."""

    exact: np.ndarray  # It is made of dates, times, whole numbers and contrasts alone.
    relative_range: np.ndarray  # The share of its size that is not its variables' offsets.


@dataclass(frozen=True)
class AliasingRule:
    """`AliasingRule(tol)` is R's rule. With `facts`, exact columns are excepted from it.

    `facts` is called only when a column is in doubt, as it may read all the rows. `about_mean`
    measures `tol` against a column's spread, for work that a shift must not change.
    """

    tol: float
    facts: Callable[[], ColumnFacts] | None = None
    about_mean: bool = False


class Choice(NamedTuple):
    """The outcome of the rule. Positions count the columns that were offered."""

    kept: np.ndarray
    projections: np.ndarray  # The triangle's rows for the kept columns.
    residuals: np.ndarray  # Its rows below those, in the responses' columns.
    r: np.ndarray  # The triangle of the kept columns alone.
    inverse: np.ndarray
    remainders: np.ndarray
    kept_despite_offset: bool = False
    dropped_for_offset: tuple[int, ...] = ()


class Offered(NamedTuple):
    """The columns to choose from."""

    r: np.ndarray  # Their triangle, with the responses after them.
    uncentred: np.ndarray  # Their part of the triangle about zero. The first row holds the means.
    lengths: np.ndarray  # As they stand.
    block_columns: np.ndarray
    nobs: int
    root_weight: float  # The length of a column of ones.


def choose_columns(offered: Offered, rule: AliasingRule) -> Choice:
    """The columns that the rule keeps, with their triangle and its inverse."""
    r, lengths = offered.r, offered.lengths
    count = len(lengths)
    remainders = np.abs(r.diagonal()[:count])
    if count <= offered.nobs and (remainders > rule.tol * lengths).all():
        square = r[:count, :count]
        inverse = _inverse(square)
        if not _swamped(inverse, NOISE * lengths).any():
            return Choice(
                np.arange(count), r[:count], r[count:, count:], square, inverse, remainders
            )
    noise = np.maximum(NOISE * lengths, min(rule.tol, _TRIANGLE_NOISE) * norms(r[:, :count]))
    scale = norms(offered.uncentred[1:]) if rule.about_mean else lengths
    limits = np.maximum(rule.tol * scale, noise)
    choice = _left_to_right(offered, limits)
    in_doubt = (noise < choice.remainders) & (choice.remainders <= limits)
    if rule.facts is None or not in_doubt.any():
        return choice
    return _with_exception(offered, rule.tol, rule.facts(), noise)


def _with_exception(offered: Offered, tol: float, facts: ColumnFacts, noise: np.ndarray) -> Choice:
    """R's rule, but for the exact columns that it would keep if they had no offset."""
    lengths = offered.lengths
    exact = facts.exact[offered.block_columns]
    relative_range = facts.relative_range[offered.block_columns]
    spread = np.minimum(norms(offered.uncentred[1:]), lengths * relative_range)
    # Whole numbers can be a rounded copy too, which leaves up to half a unit in each row.
    rounded_copy = np.minimum(_REAL_SHARE * spread, offered.root_weight / 2)
    without_offset = np.maximum(tol * spread, rounded_copy)
    r_limits = tol * lengths
    limits = np.where(exact, np.minimum(r_limits, without_offset), r_limits)
    limits = np.maximum(limits, noise)
    while True:
        choice = _left_to_right(offered, limits)
        kept, remainders = choice.kept, choice.remainders
        excepted = remainders[kept] <= r_limits[kept]
        # The remainder of an exact column may be the rounding of an inexact one before it.
        inherited = excepted & _swamped(choice.inverse, np.where(exact, 0, r_limits)[kept])
        if not inherited.any():
            break
        limits[kept[inherited.argmax()]] = np.inf
    # Centring is bad advice for a column that is a copy, or a constant, but for its rounding.
    real = (remainders > max(tol, 10 * _REAL_SHARE) * spread) & (
        np.minimum(remainders, spread) > 250 * noise
    )
    dropped = np.flatnonzero(real & ~exact & (remainders <= r_limits))
    return choice._replace(
        kept_despite_offset=bool(excepted.any()), dropped_for_offset=tuple(dropped.tolist())
    )


def _left_to_right(offered: Offered, limits: np.ndarray) -> Choice:
    """Keep each column whose remainder is over its limit, and over the noise that it inherits."""
    limits, count = limits.copy(), len(limits)
    while True:
        work = offered.r.copy(order="F")
        chosen: list[int] = []
        for j, limit in enumerate(limits):
            later = slice(j + 1, None)
            if abs(work[j, j]) > limit and len(chosen) < offered.nobs:
                chosen.append(j)
            elif work[j, later].any():
                # What the dropped column explained of the later ones goes back to them.
                work[later, later] = fold(work[later, later], work[j : j + 1, later].copy())
        kept = np.array(chosen, dtype=np.intp)
        square = work[np.ix_(kept, kept)]
        inverse = _inverse(square)
        swamped = _swamped(inverse, NOISE * offered.lengths[kept])
        if not swamped.any():
            remainders = np.abs(work.diagonal()[:count])
            return Choice(kept, work[kept], work[count:, count:], square, inverse, remainders)
        limits[kept[swamped.argmax()]] = np.inf


def _inverse(r: np.ndarray) -> np.ndarray:
    return np.asarray(lapack.dtrtri(r)[0]) if len(r) else r


def _swamped(inverse: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Whether each remainder could come from errors of these lengths in the columns up to it."""
    return np.asarray(~(errors @ np.abs(inverse) < 1))
