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

_MOST_VALUES = 4_000_000  # held at one depth


class _Nodes(NamedTuple):
    chosen: np.ndarray  # node, depth
    r: np.ndarray  # row, column, node


def best_subsets(
    r: np.ndarray, largest: int, keep: int, advance: Callable[[float], object]
) -> list[list[tuple[float, tuple[int, ...]]]]:
    """For each size, the `keep` smallest RSS with their columns. `r` is a full-rank [X y].

    `advance` hears of each share of all the subsets that has been settled.
    """
    order = _weakest_first(r)
    r = triangulate(r[:, [*order, -1]])
    search = _Search(len(order), largest, keep, advance)
    for size, (chosen, rss) in enumerate(_greedy(r, largest, beam=16 + keep), 1):
        search.record(size, chosen, rss)  # bounds to start from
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
    rest, chosen = r.T[None], np.empty((1, 0), dtype=np.int16)  # subset, column, row
    for _ in range(largest):
        squares = np.einsum("ijk,ijk->ij", rest, rest)
        np.put_along_axis(squares, chosen, np.nan, axis=1)
        after = (
            squares[:, -1:] - (rest[:, :-1] @ rest[:, -1, :, None])[..., 0] ** 2 / squares[:, :-1]
        )
        ranked = np.argsort(after, axis=None)[: min(4 * beam, int((after == after).sum()))]
        parent, pick = np.divmod(ranked, after.shape[1])
        grown = np.column_stack([chosen[parent], pick])
        distinct = list({frozenset(row): i for i, row in enumerate(grown.tolist())}.values())[:beam]
        parent, pick, chosen = parent[distinct], pick[distinct], grown[distinct]
        unit = rest[parent, pick] / np.sqrt(squares[parent, pick])[:, None]
        rest = rest[parent]
        rest -= rest @ unit[:, :, None] * unit[:, None]
        yield chosen, np.square(rest[:, -1]).sum(axis=1)


class _Search:
    def __init__(
        self, count: int, largest: int, keep: int, advance: Callable[[float], object]
    ) -> None:
        self.largest, self.keep, self.advance = largest, keep, advance
        self.best: list[dict[tuple[int, ...], float]] = [{} for _ in range(largest + 1)]
        self.worst = np.full(largest + 1, np.inf)
        self.total = sum(math.comb(count, size) for size in range(1, largest + 1))

    def descend(self, groups: list[_Nodes]) -> None:
        size = groups[0].chosen.shape[1] + 1
        bounds = [np.cumsum(nodes.r[::-1, -1] ** 2, axis=0)[::-1] for nodes in groups]
        children: list[_Nodes] = []
        settled = 0
        for pick in reversed(range(max(len(nodes.r) for nodes in groups) - 1)):
            reach = min(self.largest, size + pick)
            parents = [(n, b[pick + 1]) for n, b in zip(groups, bounds) if len(n.r) > pick + 1]
            branch = sum(math.comb(pick, more) for more in range(1, reach - size + 1))
            settled += (1 + branch) * sum(len(bound) for _, bound in parents)
            limit = self.worst[size : reach + 1].max()
            if not (
                live := [(n, b, own) for n, b in parents if len(own := (b < limit).nonzero()[0])]
            ):
                continue
            nodes, rss = _choose(live, pick, whole=reach > size)
            self.record(size, nodes.chosen, rss)
            if reach > size:
                open_ = np.flatnonzero(
                    nodes.r[-1, -1] ** 2 < self.worst[size + 1 : reach + 1].max()
                )
                settled -= branch * len(open_)
                if len(open_):
                    children.append(_Nodes(nodes.chosen[open_], nodes.r[:, :, open_]))
            if sum(child.r.size for child in children) > _MOST_VALUES:
                for child in children:
                    step = max(1, _MOST_VALUES // len(child.r) ** 2)
                    for start in range(0, len(child.chosen), step):
                        part = slice(start, start + step)
                        self.descend([_Nodes(child.chosen[part], child.r[:, :, part])])
                children = []
        self.advance(settled / self.total)
        if children:
            self.descend(children)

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


def _choose(
    live: list[tuple[_Nodes, np.ndarray, np.ndarray]], pick: int, whole: bool
) -> tuple[_Nodes, np.ndarray]:
    """The children that choose candidate `pick`, and their RSS.

    `live` holds nodes, their bounds, and the places of those that are still worth following.
    """
    columns = np.array([*range(pick * whole), pick, -1])
    block = np.concatenate([n.r[: pick + 1, columns[:, None], own] for n, _, own in live], axis=2)
    floor = np.concatenate([bound[own] for _, bound, own in live])
    chosen = np.concatenate([nodes.chosen[own] for nodes, _, own in live])
    chosen = np.column_stack([chosen, np.full(len(chosen), pick, dtype=np.int16)])
    # The rotations that gather the chosen column into the top row, from the bottom up, in closed form.
    v = block[:, -2].copy()
    block[:, -2] = block[:, -1]
    others = block[:, :-1]
    lengths = np.sqrt(np.cumsum(v[::-1] ** 2, axis=0))[::-1]
    terms = (v[:, None] * others).reshape(pick + 1, -1)
    r = (np.tri(pick + 1, k=-1).T @ terms).reshape(others.shape)  # the sum of the later rows
    r[:-1] *= (v[:-1] / (lengths[:-1] * lengths[1:]))[:, None]
    r[:-1] -= (lengths[1:] / lengths[:-1])[:, None] * others[:-1]
    r[pick, -1] = np.sqrt(floor)
    return _Nodes(chosen, r), floor + np.square(r[:pick, -1]).sum(axis=0)
