"""The model matrix, a few thousand rows at a time, and its triangle."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
from scipy.linalg import blas

from ..linalg.groups import groups_of_blocks, triangle_of_groups
from ..linalg.large_factor import LargeFactorTriangle
from ..linalg.least_squares import Solution
from ..linalg.threads import spans_in
from ..linalg.triangle import Block, BlockSource, Triangle, merge, triangle_of_blocks
from .coding import CodedTerm, Part, check_square, width
from .frame import Frame

_BLOCK_VALUES = 96_000  # This many fit in a core's own cache.
_LONG_BLOCK_VALUES = 384_000  # Folding makes no copies, and gains from fewer calls.
_LEAST_ROWS = 2_040  # Columns a power of two apart would evict each other from the cache.
_MOST_ROWS = 14_000  # This keeps sums short. Refinement needs fewer than 2**16.
_MOST_SHARED_ROWS = 56_000  # Threads wait for each other between calls, and so need long ones.


def term_starts(terms: Iterable[CodedTerm]) -> list[int]:
    """The column of a block at which each term starts, and then the response's."""
    return list(accumulate(map(width, terms), initial=1))


def _block_width(terms: Iterable[CodedTerm], frame: Frame) -> int:
    return 1 + sum(map(width, terms)) + _response_count(frame)


def _response_count(frame: Frame) -> int:
    return 1 if frame.response is None or frame.response.ndim == 1 else len(frame.response)


def blocks(
    terms: Sequence[CodedTerm], frame: Frame, size: int = _BLOCK_VALUES, share: slice | None = None
) -> Iterator[Block]:
    """A block's columns are ones, the design's columns, and the response less the offset.

    A frame's `response` may be a matrix that has one response in each of its rows. The memory is
    used again for the next block, and the reader may overwrite it.
    """
    check_square(terms)
    starts = term_starts(terms)
    columns = starts[-1] + _response_count(frame)
    most_rows = _MOST_ROWS if share is None else _MOST_SHARED_ROWS
    step = min(max(_LEAST_ROWS, size // columns), most_rows)
    memory = np.empty(columns * min(step, frame.length))
    for span in spans_in(share or slice(0, frame.length), step):
        rows = span if frame.rows is None else frame.rows[span]
        values = memory[: columns * (span.stop - span.start)].reshape(columns, -1)
        values[0] = 1
        for term, first, end in zip(terms, starts, starts[1:]):
            values[first:end] = _term_columns(term, frame, rows)
        responses = values[starts[-1] :]
        responses[:] = 0 if frame.response is None else _at(frame.response, rows)
        if frame.offset is not None and frame.response is not None:
            responses -= frame.offset[rows]
        yield Block(span, values, None if frame.weights is None else frame.weights[rows])


def _at(values: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
    return values[rows] if values.ndim == 1 else values[:, rows]


def _term_columns(term: CodedTerm, frame: Frame, rows: slice | np.ndarray) -> np.ndarray:
    if len(term) == 1:
        return _part_columns(term[0], frame, rows)
    return _product([_part_columns(part, frame, rows) for part in term])


def _product(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Each product of one column from every part. The first part varies fastest."""
    product = parts[0]
    for part in parts[1:]:
        pairs = np.multiply(part[..., None, :], product, dtype=float)
        product = pairs.reshape(-1, pairs.shape[-1])
    return product


def _part_columns(part: Part, frame: Frame, rows: slice | np.ndarray) -> np.ndarray:
    data = _at(frame.values[part.variable].data, rows)
    if part.matrix is None:
        return data
    # `take` is the quicker, but would first copy a large factor's matrix.
    columns = part.matrix[:, data] if part.many_dummies else part.matrix.take(data, axis=1)
    if frame.response is None:  # Only new rows can still hold NA.
        columns[:, data < 0] = np.nan
    return columns


def fitted_blocks(
    terms: Sequence[CodedTerm], frame: Frame, solution: Solution
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Each block's span, fitted values and response. Both are about the response's centre.

    A factor's main effect is looked up by level, so its columns are never made.
    """
    coefficients = np.zeros(len(solution.centre))
    coefficients[solution.block_columns[solution.kept]] = solution.centred_coefficients
    narrow = []  # the terms, with one column of effects in place of each factor's own
    multipliers = [coefficients[:1]]
    centres = [np.zeros(1)]
    starts = term_starts(terms)
    for term, start, end in zip(terms, starts, starts[1:]):
        part = term[0]
        slopes = coefficients[start:end]
        centre = solution.centre[start:end]
        if len(term) == 1 and part.matrix is not None:
            effects = level_effects(part, slopes)
            term = (Part(part.variable, ("",), effects[None]),)
            centre = np.array([slopes @ centre])
            slopes = np.ones(1)
        narrow.append(term)
        multipliers.append(slopes)
        centres.append(centre)
    slopes = np.concatenate(multipliers)
    centre = np.concatenate([*centres, solution.centre[-1:]])
    for span, values, _ in blocks(narrow, frame):
        values -= centre[:, None]
        yield span, blas.dgemv(1.0, values[:-1].T, slopes), values[-1]


def level_effects(part: Part, coefficients: np.ndarray) -> np.ndarray:
    """What a factor's own term adds to the linear predictor at each level."""
    if not part.many_dummies:
        return np.asarray(coefficients @ part.matrix)
    return coefficients if part.full else np.append(0, coefficients)


def _source(terms: Sequence[CodedTerm], frame: Frame) -> BlockSource:
    return lambda places, share=None: blocks(terms, frame.within(places), _LONG_BLOCK_VALUES, share)


def triangle_of(terms: Sequence[CodedTerm], frame: Frame, condensed: bool = False) -> Triangle:
    """The triangle of the rows that have weight, by the cheapest way that the factors allow.

    With `condensed`, it leaves out the cross-products of several responses' residuals.
    """
    frame = frame.with_weight
    rows = frame.length
    columns = _block_width(terms, frame)
    if condensed:
        return triangle_of_blocks(_source(terms, frame), rows, columns, term_starts(terms)[-1] + 1)
    levels = {
        part.variable: part.matrix.shape[1]
        for term in terms
        for part in term
        if part.matrix is not None
    }
    if levels and (large_factor := _with_large_factor(terms, frame)):
        return large_factor
    check_square(terms)
    # A cost is a rough count of multiplications. Its constants allow for copying and for calls.
    least_cost = _folding_cost(rows, columns)
    if not levels or least_cost < 1e7:
        return triangle_of_blocks(_source(terms, frame), rows, columns)
    factors = sorted(levels, key=levels.__getitem__, reverse=True)
    crossed: dict[str, int] = {}
    for count in range(1, len(factors) + 1):
        candidate = {factor: levels[factor] for factor in factors[:count]}
        cost = _cost_by_cell(terms, frame, candidate)
        if cost < least_cost:
            least_cost = cost
            crossed = candidate
    narrow = _block_width(_within_level(terms, factors[0]), frame)
    cost_of_a_level = 4e6 + 8 * narrow * columns**2
    if levels[factors[0]] * cost_of_a_level + rows * narrow * (narrow + 250) < least_cost:
        return merge(_level_triangles(terms, frame, factors[0]), height=columns)
    if crossed:
        return _by_cell(terms, frame, crossed)
    return triangle_of_blocks(_source(terms, frame), rows, columns)


def _with_large_factor(terms: Sequence[CodedTerm], frame: Frame) -> Triangle | None:
    """The triangle, if there is one response and a factor has most of the columns."""
    if _response_count(frame) > 1:
        return None
    starts = term_starts(terms)
    for term, start, end in zip(terms, starts, starts[1:]):
        if len(term) == 1 and term[0].many_dummies and 2 * (end - start) > starts[-1]:
            factor = frame.values[term[0].variable]
            others = [other for other in terms if other is not term]
            codes = frame.at_rows(factor.data).astype(np.intp, copy=False)
            columns = _block_width(others, frame)
            groups = groups_of_blocks(_source(others, frame), codes, len(factor.labels), columns)
            return LargeFactorTriangle(groups, slice(start, end), partial(check_square, terms))
    return None


def _folding_cost(rows: int, columns: int) -> float:
    return rows * columns * (columns + 50)


def _is_constant(term: CodedTerm, factors: Mapping[str, int]) -> bool:
    """Whether the term is constant within each cell of these factors."""
    return all(part.variable in factors for part in term)


def _cost_by_cell(terms: Sequence[CodedTerm], frame: Frame, factors: Mapping[str, int]) -> float:
    cells = math.prod(factors.values())
    if cells > frame.length:
        return math.inf
    varying = _block_width([term for term in terms if not _is_constant(term, factors)], frame)
    between = 3 * _folding_cost(cells, _block_width(terms, frame))
    return 5e6 + between + frame.length * varying * (varying + 130)


def _by_cell(terms: Sequence[CodedTerm], frame: Frame, factors: Mapping[str, int]) -> Triangle:
    """Terms of these `factors` alone are folded once for each cell, and not for each row."""
    codes = np.zeros(frame.length, np.intp)
    for factor, levels in factors.items():
        codes *= levels
        codes += frame.at_rows(frame.values[factor].data)
    cells = math.prod(factors.values())
    cell_levels = dict(zip(factors, np.unravel_index(np.arange(cells), list(factors.values()))))
    varying = np.ones(_block_width(terms, frame), bool)
    varying[0] = False
    constant = [np.empty((0, cells))]
    others = []
    for term, start in zip(terms, term_starts(terms)):
        if _is_constant(term, factors):
            varying[start : start + width(term)] = False
            parts = [p.matrix[:, cell_levels[p.variable]] for p in term if p.matrix is not None]
            constant.append(_product(parts))
        else:
            others.append(term)
    groups = groups_of_blocks(_source(others, frame), codes, cells, _block_width(others, frame))
    return triangle_of_groups(groups, np.vstack(constant), varying)


def _level_triangles(terms: Sequence[CodedTerm], frame: Frame, factor: str) -> Iterator[Triangle]:
    """Within one level of `factor`, each column is a multiple of a column of a narrower design."""
    narrow = _within_level(terms, factor)
    sources, multiples = _sources_and_multiples(terms, frame, factor)
    # numpy sorts 16-bit numbers in linear time.
    codes = frame.at_rows(frame.values[factor].data).astype(np.int16)
    order = codes.argsort(kind="stable")
    if frame.rows is not None:
        order = frame.rows[order]
    for level, rows in enumerate(np.split(order, np.bincount(codes).cumsum()[:-1])):
        if len(rows):
            triangle = triangle_of(narrow, replace(frame, rows=rows))
            multiple = multiples[:, level]
            # This has the right cross-products, and is triangular again once it is merged.
            r = triangle.r[:, sources] * multiple
            yield Triangle(r, triangle.centre[sources] * multiple, triangle.nobs)


def _sources_and_multiples(
    terms: Sequence[CodedTerm], frame: Frame, factor: str
) -> tuple[np.ndarray, np.ndarray]:
    """For each column: the narrower design's column, and what each level multiplies that by."""
    narrow = _within_level(terms, factor)
    narrow_starts = dict(zip(map(_key, narrow), term_starts(narrow)))
    starts = term_starts(terms)
    columns = _block_width(terms, frame)
    sources = np.zeros(columns, np.intp)
    sources[starts[-1] :] = np.arange(starts[-1] - columns, 0)  # The responses are last in both.
    multiples = np.ones((columns, len(frame.values[factor].labels)))
    for term, start, end in zip(terms, starts, starts[1:]):
        shape = [len(part.suffixes) for part in term]
        places = np.unravel_index(np.arange(end - start), shape, order="F")
        # A term of the factor alone is a multiple of the ones.
        sources[start:end] = narrow_starts.get(_key(_without(factor, term)), 0)
        stride = 1
        for part, place in zip(term, places):
            if part.variable == factor and part.matrix is not None:
                multiples[start:end] = part.matrix[place]
            else:
                sources[start:end] += stride * place
                stride *= len(part.suffixes)
    return sources, multiples


def _within_level(terms: Sequence[CodedTerm], factor: str) -> list[CodedTerm]:
    """The distinct terms that are left when `factor` is taken out of each."""
    reduced = (_without(factor, term) for term in terms)
    return list({_key(term): term for term in reduced if term}.values())


def _without(variable: str, term: CodedTerm) -> CodedTerm:
    return tuple(part for part in term if part.variable != variable)


def _key(term: CodedTerm) -> tuple[tuple[str, bool], ...]:
    return tuple((part.variable, part.full) for part in term)
