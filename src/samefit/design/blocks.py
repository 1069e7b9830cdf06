"""The model matrix, a few thousand rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from ..linalg.triangle import Block, Triangle, merge, triangle_of_blocks
from .coding import CodedTerm, Part, width
from .frame import Frame

_BLOCK_VALUES = 96_000  # fits a core's own cache
_LONG_BLOCK_VALUES = 384_000  # for the factor, which makes no copies and gains from fewer calls
_LEAST_ROWS = 2_040  # lines a power of two apart would evict each other from the cache
_MOST_ROWS = 14_000  # keeps sums short; refinement needs fewer than 2**16


def term_starts(terms: Iterable[CodedTerm]) -> list[int]:
    """The line of a block on which each term starts, and then the response's."""
    return list(accumulate(map(width, terms), initial=1))


def blocks(terms: Sequence[CodedTerm], frame: Frame, size: int = _BLOCK_VALUES) -> Iterator[Block]:
    """Each block has a line of ones, a line for each design column, and the response less offset.

    The memory is used again for the next block, and the reader may overwrite it.
    """
    starts = term_starts(terms)
    lines, length = starts[-1] + 1, frame.length
    step = min(max(_LEAST_ROWS, size // lines), _MOST_ROWS)
    memory = np.empty(lines * min(step, length))
    for start in range(0, length, step):
        span = slice(start, min(start + step, length))
        rows = span if frame.rows is None else frame.rows[span]
        values = memory[: lines * (span.stop - start)].reshape(lines, -1)
        values[0] = 1
        for term, first, end in zip(terms, starts, starts[1:]):
            values[first:end] = _product(term, frame, rows)
        values[-1] = 0 if frame.response is None else frame.response[rows]
        if frame.offset is not None and frame.response is not None:
            values[-1] -= frame.offset[rows]
        yield Block(span, values, None if frame.weights is None else frame.weights[rows])


def _product(term: CodedTerm, frame: Frame, rows: slice | np.ndarray) -> np.ndarray:
    product = _lines(term[0], frame, rows)
    for part in term[1:]:
        pairs = np.multiply(_lines(part, frame, rows)[..., None, :], product, dtype=float)
        product = pairs.reshape(-1, pairs.shape[-1])
    return product


def _lines(part: Part, frame: Frame, rows: slice | np.ndarray) -> np.ndarray:
    data = frame.values[part.variable].data
    data = data[rows] if data.ndim == 1 else data[:, rows]
    if part.matrix is None:
        return data
    lines = part.matrix.take(data, axis=1)
    if frame.response is None:  # only new rows can still hold NA
        lines[:, data < 0] = np.nan
    return lines


def triangle_of(terms: Sequence[CodedTerm], frame: Frame) -> Triangle:
    """The triangular factor of the rows that have weight."""
    frame = frame.with_weight
    lines = sum(map(width, terms)) + 2
    factors = {p.variable: p.matrix.shape[1] for t in terms for p in t if p.matrix is not None}
    if factors and frame.length * lines**2 > 1e6:
        group = max(factors, key=factors.__getitem__)
        rest = {_key(t): t for t in (_without(group, term) for term in terms) if t}
        narrow = sum(map(width, rest.values())) + 2
        # Rough costs in multiplications, with filling a value and starting a level priced in.
        by_level = factors[group] * (4e6 + 8 * narrow * lines**2)
        if by_level + frame.length * narrow * (narrow + 150) < frame.length * lines * (lines + 50):
            return merge(_level_factors(terms, frame, group, list(rest.values())))
    return triangle_of_blocks(
        lambda rows: blocks(terms, frame.within(rows), _LONG_BLOCK_VALUES), frame.length, lines
    )


def _level_factors(
    terms: Sequence[CodedTerm], frame: Frame, group: str, rest: list[CodedTerm]
) -> Iterator[Triangle]:
    """Within a level of `group`, each column is a multiple of a column of the narrower `rest`."""
    levels = len(frame.values[group].labels)
    starts = dict(zip(map(_key, rest), term_starts(rest)))
    sources, multiples = [np.zeros(1, int)], [np.ones((1, levels))]
    for term in terms:
        shape = [len(part.suffixes) for part in term]
        places = np.unravel_index(np.arange(width(term)), shape, order="F")
        source = np.full(width(term), starts.get(_key(_without(group, term)), 0))
        multiple, stride = np.ones((width(term), levels)), 1
        for part, place in zip(term, places):
            if part.variable == group and part.matrix is not None:
                multiple = part.matrix[place]
            else:
                source, stride = source + stride * place, stride * len(part.suffixes)
        sources.append(source)
        multiples.append(multiple)
    source, multiple = np.concatenate([*sources, [-1]]), np.vstack([*multiples, np.ones(levels)])
    codes = frame.at_rows(frame.values[group].data).astype(
        np.int16
    )  # which numpy sorts in linear time
    order = codes.argsort(kind="stable")
    order = order if frame.rows is None else frame.rows[order]
    for level, rows in enumerate(np.split(order, np.bincount(codes).cumsum()[:-1])):
        if len(rows):
            yield triangle_of(rest, replace(frame, rows=rows)).expanded(source, multiple[:, level])


def _without(variable: str, term: CodedTerm) -> CodedTerm:
    return tuple(part for part in term if part.variable != variable)


def _key(term: CodedTerm) -> tuple[tuple[str, bool], ...]:
    return tuple((part.variable, part.full) for part in term)
