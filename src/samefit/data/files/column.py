"""One column of a file, held by Arrow until it becomes a pandas Series."""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import ChunkedArray

NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}
PROBE = 100  # cells tried first, since a failure over a whole column is slow


@dataclass(frozen=True)
class Column:
    """Cells as `text`, or as values that are `stored` or were parsed already, or some of each."""

    text: ChunkedArray | None
    stored: ChunkedArray | None = None
    mark: str | None = None  # the decimal mark that the parsed values had

    @classmethod
    def of_text(cls, cells: Sequence[object]) -> Self:
        return cls(pa.chunked_array([cells], pa.string()))

    @classmethod
    def of_arrow(cls, cells: ChunkedArray, mark: str | None = None) -> Self:
        if cells.type == pa.string():
            return cls(_trimmed(cells))
        whole = cast(cells, pa.int64()) if cells.type == pa.float64() else None
        return cls(None, cells, mark) if whole is None else cls(None, whole)

    @classmethod
    def of_sheet(cls, cells: Sequence[object]) -> Self:
        values = [None if isinstance(cell, str) else seconds(cell) for cell in cells]
        kinds = {type(value) for value in values if value is not None}
        if kinds == {dt.date, dt.datetime}:  # midnight comes as a date
            values = [value and pd.Timestamp(value) for value in values]
        elif len(kinds) != 1 and kinds != {int, float}:
            return cls.of_text(list(map(str, cells)))
        column = cls.of_arrow(pa.chunked_array([pa.array(values)]))
        text = [cell if isinstance(cell, str) else "" for cell in cells]
        return replace(column, text=cls.of_text(text).text) if any(text) else column

    @property
    def parts(self) -> list[ChunkedArray]:
        return [part for part in (self.stored, self.text) if part is not None]

    def __len__(self) -> int:
        return len(self.parts[0])

    def take(self, rows: np.ndarray) -> Self:
        text = None if self.text is None else self.text.take(rows)
        stored = None if self.stored is None else self.stored.take(rows)
        return replace(self, text=text, stored=stored)

    def cell(self, position: int) -> str:
        return next((str(part[position]) for part in self.parts if part[position].is_valid), "")

    def as_text(self) -> ChunkedArray:
        return pc.coalesce(*(part.cast(pa.string()) for part in self.parts))

    def equals(self, cell: str) -> ChunkedArray:
        if self.text is None and not cell:
            return self.parts[0].is_null()
        return pc.equal(self.as_text(), cell).fill_null(False)

    def without(self, missing_marks: list[str]) -> Self:
        """With nulls for the text that marks a missing value."""
        text = self.text
        if text is None:
            return self
        for mark in missing_marks:
            if pc.any(absent := pc.equal(text, mark)).as_py():
                text = pc.if_else(absent, None, text)
        only_stored = self.stored is not None and text.null_count == len(text)
        return replace(self, text=None if only_stored else text)

    @property
    def is_row_numbers(self) -> bool:
        """R numbers its rows from 1, and pandas from 0."""
        first = self.cell(0) if len(self) else "0"
        if first not in ("0", "1"):
            return False
        numbers = pa.chunked_array([np.arange(len(self)) + int(first)])
        return bool(self.parts[0].equals(numbers.cast(self.parts[0].type)))


def _trimmed(text: ChunkedArray) -> ChunkedArray:
    """Looking at the bytes at each cell's ends is several times quicker than trimming."""
    for chunk in text.chunks:
        _, offsets, letters = chunk.buffers()
        starts = np.frombuffer(offsets, np.int32, len(chunk) + 1)
        codes = np.frombuffer(letters or b"", np.int8)  # those beyond ASCII are negative
        if len(codes) and any(
            codes.take(at, mode="clip").min() <= 32 for at in (starts, starts - 1)
        ):
            return pc.utf8_trim_whitespace(text)
    return text


def cast(values: ChunkedArray, *types: pa.DataType) -> ChunkedArray | None:
    """As the first of the types that holds every value."""
    for kind in types:
        with suppress(pa.ArrowInvalid):
            values[:PROBE].cast(kind)
            # By chunk, so that the first bad one ends the attempt.
            return pa.chunked_array([chunk.cast(kind) for chunk in values.chunks], kind)
    return None


def all_match(text: ChunkedArray, pattern: str) -> bool:
    matches = (pc.match_substring_regex(part, f"^({pattern})$") for part in (text[:PROBE], text))
    return all(pc.all(match, min_count=0).as_py() for match in matches)


def is_numbers(values: ChunkedArray) -> bool:
    return bool(pa.types.is_integer(values.type) or pa.types.is_floating(values.type))


def has_long_integers(values: ChunkedArray) -> bool:
    """Whether it has whole numbers that floats would run together."""
    first = values[:PROBE]
    whole_floats = values.type == pa.float64() and pc.floor(first).equals(first)
    if not (whole_floats or pa.types.is_integer(values.type)):
        return False
    return any(abs(end.as_py() or 0) >= 2**53 for end in pc.min_max(values).values())


def seconds(value: object) -> object:
    """A time of day or a span of time in seconds. Any other value stays as it is."""
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    return value.total_seconds() if isinstance(value, dt.timedelta) else value


def to_series(values: ChunkedArray | pa.Array) -> pd.Series:
    if values.type == pa.date32():  # a model counts dates in days; datetime64 would give seconds
        return pd.Series(values, dtype=pd.ArrowDtype(pa.date32()))
    # With a missing value, pandas would make floats of IDs and objects of logicals.
    if values.null_count and (values.type == pa.bool_() or has_long_integers(values)):
        return values.to_pandas(types_mapper=NULLABLE.get)
    return values.to_pandas()
