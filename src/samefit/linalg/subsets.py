"""The best subsets of each size, by branch and bound on triangular factors.

A node has some columns chosen, and the triangle of its remaining candidates and the response
with the chosen ones projected out. Its children choose one candidate each and keep those before
it, so the RSS with all of those bounds the whole branch (Furnival and Wilson, 1974). Nodes with
the same number of candidates are handled together, as one array.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .triangle import triangulate

_MOST_VALUES = 4_000_000  # So many numbers are held at one depth of the search.


class _Nodes(NamedTuple):
    chosen: np.ndarray  # By node and depth.
    r: np.ndarray  # By row, column and node.


class _Parents(NamedTuple):
    """Nodes, with the least RSS that a branch of each can reach, and those worth following."""

    nodes: _Nodes
    bounds: np.ndarray
    promising: np.ndarray


def best_subsets(
    r: np.ndarray, largest: int, keep: int, advance: Callable[[float], object]
) -> list[list[tuple[float, tuple[int, ...]]]]:
    """For each size, the `keep` smallest RSS with their columns. `r` is a full-rank [X y].

    `advance` hears of each share of all the subsets that has been settled.
    """
    order = _weakest_first(r)
    r = triangulate(r[:, [*order, -1]])
    search = _Search(len(order), largest, keep, advance)
    # Good subsets at the start let the search rule out more branches.
    for size, (chosen, rss) in enumerate(_greedy(r, largest, beam=16 + keep), 1):
        search.record(size, chosen, rss)
    search.descend([_Nodes(np.empty((1, 0), dtype=np.int16), r[:, :, None])])
    return [
        sorted((rss, tuple(sorted(order[list(chosen)]))) for chosen, rss in best.items())
        for best in search.best[1:]
    ]


def _weakest_first(r: np.ndarray) -> np.ndarray:
    """The reverse of forward selection, which makes the bounds tight where branches are large."""
    *_, (chosen, _) = _greedy(r, len(r) - 1, beam=1)
    return chosen[0, ::-1]


def _greedy(r: np.ndarray, largest: int, beam: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Forward selection that follows the best `beam` subsets: for each size, those and their RSS."""
    residuals = r.T[None]  # Of each column on each subset: by subset, column and row.
    chosen = np.empty((1, 0), dtype=np.int16)
    for _ in range(largest):
        squares = np.einsum("ijk,ijk->ij", residuals, residuals)
        np.put_along_axis(squares, chosen, np.nan, axis=1)  # No column is chosen twice.
        products = (residuals[:, :-1] @ residuals[:, -1, :, None])[..., 0]
        rss = squares[:, -1:] - products**2 / squares[:, :-1]
        possible = np.count_nonzero(~np.isnan(rss))
        ranked = np.argsort(rss, axis=None)[: min(4 * beam, possible)]
        parent, pick = np.divmod(ranked, rss.shape[1])
        grown = np.column_stack([chosen[parent], pick])
        # One subset can be reached from several parents.
        places = {frozenset(subset): i for i, subset in enumerate(grown.tolist())}
        distinct = list(places.values())[:beam]
        parent, pick, chosen = parent[distinct], pick[distinct], grown[distinct]
        direction = residuals[parent, pick] / np.sqrt(squares[parent, pick])[:, None]
        residuals = residuals[parent]
        residuals -= residuals @ direction[:, :, None] * direction[:, None]
        yield chosen, np.square(residuals[:, -1]).sum(axis=1)


class _Search:
    def __init__(
        self, count: int, largest: int, keep: int, advance: Callable[[float], object]
    ) -> None:
        self.largest = largest
        self.keep = keep
        self.advance = advance
        self.best: list[dict[tuple[int, ...], float]] = [{} for _ in range(largest + 1)]
        self.worst = np.full(largest + 1, np.inf)  # For each size, the RSS to beat.
        self.total = sum(math.comb(count, size) for size in range(1, largest + 1))

    def descend(self, groups: list[_Nodes]) -> None:
        """Search below these nodes, which all have the same number of columns chosen."""
        size = groups[0].chosen.shape[1] + 1
        tail_squares = [np.cumsum(nodes.r[::-1, -1] ** 2, axis=0)[::-1] for nodes in groups]
        children: list[_Nodes] = []
        settled = 0
        for pick in reversed(range(max(len(nodes.r) for nodes in groups) - 1)):
            deepest = min(self.largest, size + pick)
            descendants = sum(math.comb(pick, more) for more in range(1, deepest - size + 1))
            to_beat = self.worst[size : deepest + 1].max()
            parents = []
            for nodes, squares in zip(groups, tail_squares):
                if len(nodes.r) > pick + 1:
                    bounds = squares[pick + 1]
                    settled += (1 + descendants) * len(bounds)
                    promising = (bounds < to_beat).nonzero()[0]
                    if len(promising):
                        parents.append(_Parents(nodes, bounds, promising))
            if not parents:
                continue
            nodes, rss = _children(parents, pick, with_candidates=deepest > size)
            self.record(size, nodes.chosen, rss)
            if deepest > size:
                to_beat = self.worst[size + 1 : deepest + 1].max()
                promising = np.flatnonzero(nodes.r[-1, -1] ** 2 < to_beat)
                settled -= descendants * len(promising)
                if len(promising):
                    children.append(_Nodes(nodes.chosen[promising], nodes.r[:, :, promising]))
            if sum(child.r.size for child in children) > _MOST_VALUES:
                self.descend_in_parts(children)
                children = []
        self.advance(settled / self.total)
        if children:
            self.descend(children)

    def descend_in_parts(self, groups: list[_Nodes]) -> None:
        for nodes in groups:
            step = max(1, _MOST_VALUES // len(nodes.r) ** 2)
            for start in range(0, len(nodes.chosen), step):
                part = slice(start, start + step)
                self.descend([_Nodes(nodes.chosen[part], nodes.r[:, :, part])])

    def record(self, size: int, chosen: np.ndarray, rss: np.ndarray) -> None:
        better = np.flatnonzero(rss < self.worst[size])
        if len(better):
            found = {
                tuple(sorted(chosen[i].tolist())): float(rss[i])
                for i in better[np.argsort(rss[better])[: self.keep]]
            }
            kept = sorted((self.best[size] | found).items(), key=lambda item: item[1])[: self.keep]
            self.best[size] = dict(kept)
            self.worst[size] = kept[-1][1] if len(kept) == self.keep else np.inf


def _children(
    parents: list[_Parents], pick: int, with_candidates: bool
) -> tuple[_Nodes, np.ndarray]:
    """The children that choose candidate `pick`, and their RSS.

    Children at the last depth need only the response, and so come without their candidates.
    """
    candidates = range(pick if with_candidates else 0)
    columns = np.array([*candidates, -1, pick])[:, None]
    block = np.concatenate([p.nodes.r[: pick + 1, columns, p.promising] for p in parents], axis=2)
    bounds = np.concatenate([p.bounds[p.promising] for p in parents])
    chosen = np.concatenate([p.nodes.chosen[p.promising] for p in parents])
    chosen = np.column_stack([chosen, np.full(len(chosen), pick, dtype=np.int16)])
    # Rotations from the bottom up gather the picked column into the top row. This is their result.
    picked, others = block[:, -1], block[:, :-1]
    tail_lengths = np.sqrt(np.cumsum(picked[::-1] ** 2, axis=0))[::-1]
    products = (picked[:, None] * others).reshape(pick + 1, -1)
    r = (np.tri(pick + 1, k=-1).T @ products).reshape(others.shape)  # Each sums the later rows.
    r[:-1] *= (picked[:-1] / (tail_lengths[:-1] * tail_lengths[1:]))[:, None]
    r[:-1] -= (tail_lengths[1:] / tail_lengths[:-1])[:, None] * others[:-1]
    r[pick, -1] = np.sqrt(bounds)
    return _Nodes(chosen, r), bounds + np.square(r[:pick, -1]).sum(axis=0)
