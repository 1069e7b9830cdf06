"""Rows in groups: their cross-products are those of the groups' means plus those within groups.

Columns that are constant within each group, such as a factor's, then cost nothing for each row.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .threads import by_share, spans_in
from .triangle import (
    Block,
    BlockSource,
    Triangle,
    fold,
    rough_means,
    triangle_of_blocks,
    triangulate,
)

_BLOCK_GROUPS = 2_040


class Groups(NamedTuple):
    """A summary of the columns that vary within groups. The responses are the last of them."""

    weights: np.ndarray  # The total of each group.
    centre: np.ndarray  # Of each column.
    means: np.ndarray  # By column and group, about `centre`.
    within: np.ndarray  # Rows that have the cross-products of the deviations from those means.
    nobs: int


@np.errstate(all="ignore")  # What overflows shows in the result.
def groups_of_blocks(blocks: BlockSource, codes: np.ndarray, count: int, width: int) -> Groups:
    """`codes` puts each row in one of `count` groups. The blocks' `width` includes the ones."""
    centre = np.zeros(width)
    if len(codes):
        centre[1:] = rough_means(next(iter(blocks(None))))[1:]

    def sums_of(share: slice) -> np.ndarray:
        sums = np.zeros((width, count))
        for span, values, weights in blocks(None, share):
            values -= centre[:, None]
            _add_by_group(sums, values, codes[span], weights)
        return sums

    sums = np.sum(by_share(sums_of, len(codes), width), axis=0)
    divisors = np.where(sums[0] > 0, sums[0], 1)
    means = sums[1:] / divisors
    # The deviations would sum to zero but for the rounding in the means, and so they correct it.
    left_over: dict[int, np.ndarray] = {}  # by the first row of each share

    def deviations(places: np.ndarray | None, share: slice | None = None) -> Iterator[Block]:
        chosen = codes if places is None else codes[places]
        if share is None:  # this reading replaces any before it
            left_over.clear()
        own = left_over[share.start if share else 0] = np.zeros_like(means)
        for block in blocks(places, share):
            span, values, weights = block
            values[1:] -= centre[1:, None]
            values[1:] -= means.take(chosen[span], axis=1)
            _add_by_group(own, values[1:], chosen[span], weights)
            yield block

    within = triangle_of_blocks(deviations, len(codes), width).about(0.0)[:, 1:]
    correction = sum(left_over[start] for start in sorted(left_over)) / divisors
    return Groups(sums[0], centre[1:], means + correction, within, len(codes))


def _add_by_group(
    totals: np.ndarray, values: np.ndarray, codes: np.ndarray, weights: np.ndarray | None
) -> None:
    count = totals.shape[1]
    weights = np.ones(len(codes)) if weights is None else weights
    if count > len(codes):  # A sum for every group would take longer than the rows do.
        for total, column in zip(totals, values):
            np.add.at(total, codes, column * weights)
        return
    # Unlike `add.at`, a sparse product lets other threads run.
    members = sparse.csc_array((weights, codes, np.arange(len(codes) + 1)), (count, len(codes)))
    for total, column in zip(totals, values):
        total += members @ column


@np.errstate(all="ignore")
def merge_groups(a: Groups, b: Groups) -> Groups:
    """The summary of both sets of rows, which have the same groups."""
    if not a.nobs or not b.nobs:
        return a if a.nobs else b
    weights = a.weights + b.weights
    share = b.weights / np.where(weights > 0, weights, 1)
    b_means = b.means + (b.centre - a.centre)[:, None]
    gaps = b_means - a.means
    # The gap between a group's two means becomes variation within it.
    within = np.vstack([a.within, b.within, (gaps * np.sqrt(a.weights * share)).T])
    return Groups(weights, a.centre, a.means + share * gaps, triangulate(within), a.nobs + b.nobs)


@np.errstate(all="ignore")
def triangle_of_groups(groups: Groups, constant: np.ndarray, varying: np.ndarray) -> Triangle:
    """The triangle of all the columns, of which the mask `varying` marks those in `groups`.

    `constant` holds the others by column and group, starting after the ones.
    """
    width = len(varying)
    filled = np.flatnonzero(groups.weights)
    constant_columns = np.flatnonzero(~varying)[1:]

    def mean_rows(places: np.ndarray | None, share: slice | None = None) -> Iterator[Block]:
        chosen = filled if places is None else filled[places]
        for span in spans_in(share or slice(0, len(chosen)), _BLOCK_GROUPS):
            some = chosen[span]
            values = np.ones((width, len(some)))
            values[constant_columns] = constant[:, some]
            values[varying] = groups.means[:, some]
            yield Block(span, values, groups.weights[some])

    between = triangle_of_blocks(mean_rows, len(filled), width)
    offsets = np.zeros(width)
    offsets[varying] = groups.centre
    centre = between.centre + offsets
    within = np.zeros((len(groups.within), width))
    within[:, varying] = groups.within
    # The sum that made the centre was rounded, so the triangle moves to the rounded value.
    return Triangle(fold(between.about(centre - offsets), within), centre, groups.nobs)
