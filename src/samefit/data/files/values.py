"""What a column of cells holds: numbers, logicals, dates or text."""

import datetime as dt
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import SamefitError, suggestion, warn
from .options import Options, spelled

Array = pa.ChunkedArray
Readings = dict[str, Array]  # a column's numbers, for each decimal mark that fits all its cells

NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}
_PROBE = 100  # cells tried first, since a failure over a whole column is slow
_EXACT = 2**53  # a float holds every whole number below this
_SPACES = " \xa0\u202f\u2009'’"
_CLOCK = r"( \d\d?:\d\d(:\d\d)?)?"
_TICKS = "|".join(rf"{n}(,[{n + 1}-9])?" for n in range(1, 9)) + "|9"


@dataclass
class Column:
    """Cells as `text`, or as values that are `stored` or were parsed already, or some of each."""

    text: Array | None
    stored: Array | None = None
    mark: str | None = None  # the decimal mark that the parsed values had

    @classmethod
    def from_arrow(cls, cells: Array, mark: str) -> "Column":
        if cells.type == pa.string():
            return cls(cells)
        whole = _cast(cells, pa.int64())
        return cls(None, cells, mark) if whole is None else cls(None, whole)

    @classmethod
    def from_sheet(cls, cells: Sequence[object]) -> "Column":
        values = [None if isinstance(cell, str) else seconds(cell) for cell in cells]
        kinds = {type(value) for value in values} - {type(None)}
        if kinds == {dt.date, dt.datetime}:  # midnight is stored as a date
            values = [value and pd.Timestamp(value).to_pydatetime() for value in values]
        elif not kinds or (len(kinds) > 1 and kinds != {int, float}):
            return cls(pa.chunked_array([list(map(str, cells))], pa.string()))
        stored = pa.chunked_array([pa.array(values)])
        if stored.type == pa.float64() and (whole := _cast(stored, pa.int64())) is not None:
            stored = whole
        text = [cell if isinstance(cell, str) else "" for cell in cells]
        return cls(pa.chunked_array([text], pa.string()) if any(text) else None, stored)

    def __len__(self) -> int:
        return len(self.stored if self.text is None else self.text)

    def take(self, rows: np.ndarray) -> "Column":
        text, stored = (
            None if part is None else part.take(rows) for part in (self.text, self.stored)
        )
        return Column(text, stored, self.mark)

    def cell(self, position: int) -> str:
        part = (
            self.text if self.stored is None or not self.stored[position].is_valid else self.stored
        )
        return "" if part is None else str(part[position].as_py()).strip()

    def written(self) -> Array:
        """Every cell as text."""
        parts = [part.cast(pa.string()) for part in (self.stored, self.text) if part is not None]
        return _trimmed(pc.coalesce(*parts, "") if self.stored is not None else self.text)

    def equals(self, cell: str) -> Array:
        if self.text is None and not cell:
            return self.stored.is_null()
        return pc.equal(self.written(), cell)

    @property
    def is_rounded(self) -> bool:
        """Whether parsing as floats may have run whole numbers together."""
        if self.stored is None or not _all(pc.equal(pc.floor(head := self.stored[:_PROBE]), head)):
            return False
        return has_long_integers(self.stored)

    @property
    def is_row_numbers(self) -> bool:
        """R numbers its rows from 1, and pandas from 0."""
        first = self.cell(0) if len(self) else "0"
        if first not in ("0", "1"):
            return False
        numbers = pa.chunked_array([np.arange(len(self)) + int(first)])
        if self.text is None:
            return bool(self.stored.equals(numbers))
        return bool(self.written().equals(numbers.cast(pa.string())))


def seconds(value: object) -> object:
    """A time of day or a span of time in seconds. Any other value stays as it is."""
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    return value.total_seconds() if isinstance(value, dt.timedelta) else value


def to_series(values: Array) -> pd.Series:
    if values.type == pa.date32():  # a model counts dates in days; datetime64 would give seconds
        return pd.Series(values, dtype=pd.ArrowDtype(pa.date32()))
    if needs_nullable(values):
        return values.to_pandas(types_mapper=NULLABLE.get)
    return values.to_pandas()


def needs_nullable(values: Array) -> bool:
    """Whether the plain way to hold a missing value, as a float's NaN, would spoil the others."""
    return (
        bool(values.null_count)
        and values.type in NULLABLE
        and (values.type == pa.bool_() or has_long_integers(values))
    )


def has_long_integers(values: Array) -> bool:
    return any(abs(end.as_py() or 0) >= _EXACT for end in pc.min_max(values).values())


def typed_columns(
    names: list[str], columns: list[Column], sep: str | None, options: Options
) -> list[Array]:
    for name in options.as_text:
        if name not in names:
            raise SamefitError(f"There is no column {name!r}. {suggestion(name, names)}")
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        texts = list(pool.map(lambda column: _without_missing(column.text, options), columns))
        readings = list(pool.map(lambda text: _readings(text, options), texts))
    proofs = [
        next(iter(found)) if len(found) == 1 and name not in options.as_text else column.mark
        for name, column, found in zip(names, columns, readings)
    ]
    # What may be ticked boxes is only a guess at decimal commas, so it proves nothing.
    ticks = [
        proof == ","
        and not options.decimal_mark
        and _may_be_ticks(column, "." in proofs, sep, options)
        for column, proof in zip(columns, proofs)
    ]
    proven = {proof for proof, ticked in zip(proofs, ticks) if proof and not ticked}
    typed = []
    for name, column, text, found, ticked in zip(names, columns, texts, readings, ticks):
        if name in options.as_text or (ticked and sep == "," and "." in proven):
            values = _without_missing(column.written(), options)
        elif text is None or (column.stored is not None and text.null_count == len(text)):
            values = column.stored
        elif found and (column.stored is None or is_numbers(column.stored)):
            values = _numbers(name, text, found, proven, sep, ticked)
            if column.stored is not None:
                values = pc.coalesce(column.stored, values)
        else:
            text = text if column.stored is None else _without_missing(column.written(), options)
            values = _not_numbers(name, text, options.date_format)
        typed.append(_without_codes(values, options))
    return typed


def _may_be_ticks(column: Column, beside_points: bool, sep: str | None, options: Options) -> bool:
    """Whether cells such as 1 and 1,3 could list the boxes that were ticked in a form."""
    if not (beside_points or sep in (",", None)):
        return False
    text = _without_missing(column.written(), options)
    return _all_match(text, _TICKS) and (beside_points or not _all_match(text, ".,."))


def is_numbers(values: Array) -> bool:
    return bool(pa.types.is_integer(values.type) or pa.types.is_floating(values.type))


def _trimmed(text: Array) -> Array:
    """Looking at the bytes at each cell's ends is several times quicker than trimming."""
    for chunk in text.chunks:
        _, offsets, letters = chunk.buffers()
        if letters:
            ends = np.frombuffer(offsets, np.int32)[chunk.offset :][: len(chunk) + 1]
            codes = np.frombuffer(letters, np.int8)  # those beyond ASCII are negative
            if min(
                codes.take(ends, mode="clip").min(), codes.take(ends - 1, mode="clip").min()
            ) <= ord(" "):
                return pc.utf8_trim_whitespace(text)
    return text


def _without_missing(text: Array | None, options: Options) -> Array | None:
    if text is None:
        return None
    text = _trimmed(text)
    shortest = pc.min(pc.binary_length(text)).as_py() or 0
    marks = [mark for mark in options.missing_marks if len(mark.encode()) >= shortest]
    if not marks:
        return text
    absent = pc.is_in(text, pa.array(marks))
    return pc.if_else(absent, None, text) if pc.any(absent).as_py() else text


def _without_codes(values: Array, options: Options) -> Array:
    """-999 marks -999.0 too."""
    codes = [float(mark) for mark in options.missing_marks if re.fullmatch(r"-?\d+(\.\d+)?", mark)]
    if not (codes and is_numbers(values)):
        return values
    return pc.if_else(
        pc.is_in(values.cast(pa.float64(), safe=False), pa.array(codes)), None, values
    )


def _all(truths: Array) -> bool:
    return bool(pc.all(truths, min_count=0).as_py())


def _all_match(text: Array, pattern: str) -> bool:
    return all(
        _all(pc.match_substring_regex(part, f"^({pattern})$"))
        for part in (text.slice(0, _PROBE), text)
    )


def _cast(values: Array, *types: pa.DataType) -> Array | None:
    """As the first of the types that holds every value."""
    for kind in types:
        with suppress(pa.ArrowInvalid):
            values.slice(0, _PROBE).cast(kind)
            # By chunk, so that the first bad one ends the attempt.
            return pa.chunked_array([chunk.cast(kind) for chunk in values.chunks], kind)
    return None


def _parsed(text: Array) -> Array | None:
    numbers = _cast(text, pa.float64())  # first, because Arrow takes 0xFF for a whole number
    if numbers is None:
        return None
    if (whole := _cast(text, pa.int64(), pa.uint64())) is not None:
        return whole
    if _all_match(text, r"\d+") and len(numbers.unique()) < len(text.unique()):
        return None  # IDs so long that floats would run them together
    return numbers


def _readings(text: Array | None, options: Options) -> Readings:
    if text is None:
        return {}
    plain = _parsed(text)
    if plain is not None and plain.type != pa.float64():
        return {".": plain, ",": plain}
    readings = {}
    for mark in options.decimal_mark or ".,":
        group = f"[{'.' if mark == ',' else ','}{_SPACES}]"
        whole = (
            rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"  # the last is India's
        )
        if mark == "." and plain is not None:
            readings[mark] = plain
        elif _all_match(text, rf"[-+−]?(({whole})([{mark}]\d*)?([eE][-+]?\d+)?|(?i:inf|nan))"):
            digits = pc.replace_substring(pc.replace_substring_regex(text, group, ""), mark, ".")
            if (numbers := _parsed(pc.replace_substring(digits, "−", "-"))) is not None:
                readings[mark] = numbers
    return readings


def _numbers(
    name: str, text: Array, readings: Readings, proven: set[str], sep: str | None, ticked: bool
) -> Array:
    """The one reading of a column that the file allows. `proven` has other columns' marks."""
    first, *other = readings.values()
    if not (other or ticked) or (other and first is other[0]):
        return first
    marked = text.filter(pc.match_substring_regex(text, "[.,]"))
    if not len(marked) or (ticked and proven == {","}):
        return first
    cell = marked[0].as_py()
    if ticked:
        raise SamefitError(
            f"{name!r} has cells such as {cell}, which may be numbers or lists of choices. "
            f"Say which with {spelled('dec', ',')} or {spelled('as_text', name)}."
        )
    mark = "." if "." in cell else ","  # every cell is like 1.234, or every one like 1,234
    usual = sep in (",", " ", None) if mark == "." else sep == ";"
    if proven == {mark} or (usual and not proven):
        return readings[mark]
    if mark == "," and proven == {"."} and sep in (",", None):
        return readings["."]
    doubt = f"{name!r} has numbers such as {cell}, where {mark!r} may mark decimals or thousands."
    fix = f"Say which with {spelled('dec', mark)} or {spelled('thousands', mark)}."
    if mark == "." and proven == {","}:
        warn(f"{doubt} It was read as thousands, since other columns have decimal commas. {fix}")
        return readings[","]
    if mark == "." and not proven and sep != ";":
        warn(f"{doubt} It was read as a decimal point. {fix}")
        return readings["."]
    raise SamefitError(f"{doubt} {fix}")


def _not_numbers(name: str, text: Array, date_format: str | None) -> Array:
    # A column that is all F may well be a sex.
    if _all_match(text, "T|F|(?i:true|false)") and text.drop_null().unique().to_pylist() != ["F"]:
        return pc.match_substring_regex(text, "^[Tt]")
    if date_format and (dates := _dates(text, date_format)) is not None:
        return dates
    if not _all(pc.match_substring_regex(text.slice(0, _PROBE), r"\d[-/., ]")):
        return text
    iso = _cast(
        text, pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns")
    )
    if iso is not None:
        return iso
    if _all_match(text, rf"(\d{{4}}|\d\d?)[-/.]\d\d?[-/.](\d{{4}}|\d\d?){_CLOCK}"):
        return _local_dates(name, text)
    if _all_match(text, r"(\d\d?[- ]\pL{3,9}|\pL{3,9} \d\d?,)[- ]\d{4}"):
        for form in ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"):
            if (dates := _dates(text, form)) is not None:
                return dates
    return text


def _local_dates(name: str, text: Array) -> Array:
    """Dates such as 31/01/2024, if only one order of day and month fits them all."""
    cell = text.drop_null()[0].as_py()
    between = re.sub(r"\d", "", cell)[0]
    clock = ["", " %H:%M", " %H:%M:%S"][cell.count(":")]
    orders = ["%Y %m %d"] if cell[:4].isdecimal() else ["%d %m %Y", "%m %d %Y"]
    formats = [order.replace(" ", between) + clock for order in orders]
    readings = [dates for form in formats if (dates := _dates(text, form)) is not None]
    if readings and readings[0].equals(readings[-1]):
        return readings[0]
    if not re.search(r"\d{4}", cell):
        formats = [form.replace("Y", "y") for form in formats]
    warn(
        f"{name!r} was left as text: its cells, such as {cell!r}, look like dates, but not in one "
        f"clear order. Pass {' or '.join(spelled('date_format', form) for form in formats)}."
    )
    return text


def _dates(text: Array, form: str) -> Array | None:
    try:
        times = pa.chunked_array([pd.to_datetime(text.to_pandas(), format=form)])
    except ValueError:
        return None
    return times if re.search("%[HI]", form) else times.cast(pa.date32())
