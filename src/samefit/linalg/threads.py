"""Sharing a pass over many rows among threads. numpy lets them run side by side."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import TypeVar

import pyarrow

T = TypeVar("T")
Item = TypeVar("Item")

# The same on every machine, so that sums are rounded alike. Python's lock leaves no work for more.
_SHARES = 4
# With fewer of either, the threads would mostly wait for each other.
_LEAST_ROWS = 80_000
_LEAST_VALUES = 1_500_000
_CHUNK_ROWS = 50_000


def by_share(function: Callable[[slice], T], count: int, width: int) -> list[T]:
    """`function` of each share of `count` rows, in their order. A row has `width` values."""
    if not _is_long(count, width):
        return [function(slice(0, count))]
    return in_threads(function, _equal_spans(count, _SHARES))


def by_chunk(function: Callable[[slice], T], count: int, width: int) -> list[T]:
    """As `by_share`, for spans that stay in the cache. These depend on `count` alone."""
    if count <= _CHUNK_ROWS:
        return [function(slice(0, count))] if count else []
    chunks = _equal_spans(count, _SHARES * math.ceil(count / _CHUNK_ROWS / _SHARES))
    return in_threads(function, chunks, worth_it=_is_long(count, width))


def spans_in(share: slice, length: int) -> list[slice]:
    """The rows of `share`, so many at a time."""
    starts = range(share.start, share.stop, length)
    return [slice(start, min(start + length, share.stop)) for start in starts]


def _is_long(count: int, width: int) -> bool:
    return count >= _LEAST_ROWS and count * width >= _LEAST_VALUES


def _equal_spans(count: int, parts: int) -> list[slice]:
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def in_threads(
    function: Callable[[Item], T], items: Iterable[Item], worth_it: bool = True
) -> list[T]:
    """`function` of each item. It must not use the threads itself, or it would wait for ever."""
    # This count heeds OMP_NUM_THREADS, which Dask and joblib set in their workers.
    if not worth_it or pyarrow.cpu_count() == 1:
        return list(map(function, items))
    waiting = [_started(partial(function, item)) for item in items]
    return [result() for result in waiting]


def _started(work: Callable[[], T]) -> Callable[[], T]:
    """A function that waits for the value of `work`."""
    try:
        # The context carries numpy's settings for overflow.
        return _pool(os.getpid()).submit(copy_context().run, work).result
    except RuntimeError:  # The main thread has ended, or this Python has no threads.
        return work


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """New threads crowd on one core, so they are kept. A forked `process` has lost them."""
    return ThreadPoolExecutor(min(pyarrow.cpu_count(), _SHARES), "samefit")
