"""A text file: which separator accounts for its lines, and splitting by it."""

import csv
import io
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import SamefitError, warn
from .cells import columns_of, data_frame, empty_rows
from .column import Column, has_long_integers
from .layout import HEAD_ROWS, NUMBER, Layout, Row, is_value, wanted
from .options import Options, spelled

Bytes = bytes | mmap.mmap

# A table holds too little prose to choose among all the encodings there are.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1250 cp1251 gb18030"
_NO_SEPARATOR = "\x1f"
_QUOTED_OR_TIME = re.compile(r'("[^"]*")|\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+')
_LARGE = 1 << 22  # copying a file this big costs a good part of parsing it


def read_delimited(file: Path, options: Options) -> pd.DataFrame:
    with file.open("rb") as stream:
        large = file.stat().st_size > _LARGE
        contents = (
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) if large else stream.read()
        )
    encoding = options.encoding or _detected(contents)
    limit = csv.field_size_limit(2**31 - 1)
    try:
        frame = _table(_as_utf8(contents, encoding), options)
    except UnicodeError as error:
        raise SamefitError(
            f"It is not {encoding} text ({error}). Give its encoding, such as "
            f"{spelled('encoding', 'cp1252')}, or save it as UTF-8."
        ) from None
    finally:
        csv.field_size_limit(limit)
    if not (options.encoding or encoding.startswith("utf")):
        word = re.search(
            r"\w{0,20}[^\0-\x7f]+\w{0,20}|$", str(contents[:200_000], encoding, "ignore")
        )
        warn(
            f"The file does not state its encoding. Read as {encoding}, it has {word and word[0][:40]!r}. "
            f"Confirm that with {spelled('encoding', encoding)}, or give another encoding."
        )
    return frame


def _detected(contents: Bytes) -> str:
    found = chardet.detect(
        contents[:200_000], include_encodings=_ENCODINGS.split(), compat_names=False
    )
    if found["encoding"] is None:
        raise SamefitError(
            "It is not text or another format that is read. Unpack it if it is compressed, or save "
            f"it as CSV. If it is text, give its encoding, such as {spelled('encoding', 'utf-8')}."
        )
    return found["encoding"].replace("ascii", "utf-8")


def _as_utf8(contents: Bytes, encoding: str) -> Bytes:
    """Arrow reads UTF-8 in place."""
    if encoding.lower() in ("utf-8", "utf-8-sig", "utf-8-bom"):  # the last is R's name
        return contents
    try:
        return str(contents, encoding).encode()
    except LookupError:
        raise SamefitError(
            f'{spelled("encoding", encoding)} is unknown. Try "utf-8" or "cp1252".'
        ) from None


def _table(data: Bytes, options: Options) -> pd.DataFrame:
    first = "".join(islice(_lines(data), 2))
    if re.match(r'\s*(<[!?]|<html|<table|\[?\s*\{\s*")', first, re.IGNORECASE):
        raise SamefitError("It holds HTML, XML or JSON. Save the table as CSV or .xlsx.")
    stated = re.match(r'"?sep=([ -~\t])"?[,;]*[\r\n]', first)  # as Excel states it
    given = options.sep or (stated[1] if stated else None)
    reading = _reading(data, given, options) if given else _only_reading(data, options)
    if reading.fault:
        raise reading.fault
    layout = reading.layout
    layout.check_first_rows()
    if whole := _split_by_arrow(data, layout):
        return data_frame(*whole, layout)
    body = layout.rows_of_data(wanted(_rows(data, str(layout.sep)), options))
    layout.check(body)
    return data_frame(columns_of(body, layout), np.array([row.line for row in body]), layout)


def _lines(data: Bytes) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(data), "utf-8-sig", newline="")


def _rows(data: Bytes, sep: str, above: int = 0) -> Iterator[Row]:
    texts: list[str] = []  # the lines of the row that is being read

    def lines() -> Iterator[str]:
        for text in islice(_lines(data), above, None):
            text = _regular(text, sep) if sep == " " or '" ' in text else text
            texts.append(text)
            yield text

    line = above + 1
    try:
        for cells in csv.reader(lines(), delimiter=sep, skipinitialspace=True, strict=True):
            yield Row(line, [cell.strip() for cell in cells], texts[0].startswith('"'))
            line += len(texts)
            texts.clear()
    except csv.Error as error:
        raise SamefitError(
            f'Line {line} opens a quote (") that is not closed properly ({error}). '
            "Close it or remove it."
        ) from None


def _regular(text: str, sep: str) -> str:
    """A line in the form that the csv module knows."""
    if sep != " ":  # spaces after a closing quote
        return re.sub(rf'(?<=[^"{re.escape(sep)} ]") +(?=[{re.escape(sep)}\r\n]|$)', "", text)
    # R's write.table puts a backslash before a quote in a cell, and no quotes around a time stamp.
    text = text.replace("\t", " ").replace('\\"', '""').strip() + "\n"
    if text.startswith('"') and ":" in text:
        return _QUOTED_OR_TIME.sub(lambda found: found[1] or f'"{found[0]}"', text)
    return text


class Reading(NamedTuple):
    """The first lines, split by one separator. `fault` is why that does not account for them."""

    layout: Layout
    fault: SamefitError | None

    @property
    def is_plausible(self) -> bool:
        layout = self.layout
        split = [len(row.cells) > 1 for row in layout.body]
        if layout.sep == " ":  # spaces between words separate nothing
            evident = layout.header.quoted or (
                bool(layout.numeric) and len(layout.header.cells) > 1
            )
            return evident and 2 * sum(split) > len(split)
        return (len(layout.header.cells) > 1 and not layout.titles) or 2 * sum(split) > len(split)

    @property
    def merit(self) -> tuple[bool, bool, int, float]:
        layout = self.layout
        values = [is_value(cell) for row in layout.body[:30] for cell in row.cells[:50]]
        evident = layout.sep != " " and bool(layout.numeric)
        return self.fault is None, evident, -len(layout.titles), mean(values or [0])


def _reading(data: Bytes, sep: str, options: Options) -> Reading:
    rows: list[Row] = []
    try:
        rows.extend(islice(wanted(_rows(data, sep, options.skip or 0), options), HEAD_ROWS))
    except SamefitError as error:
        if not rows:
            raise
        return Reading(Layout(rows, sep, options), error)
    if rows and re.match("sep=.?$", str(rows[0].cells[0])):
        del rows[0]
    layout = Layout(rows, sep, options)
    try:
        layout.check(layout.body)
    except SamefitError as error:
        return Reading(layout, error)
    return Reading(layout, None)


def _only_reading(data: Bytes, options: Options) -> Reading:
    above = options.skip or 0
    head = [text.strip() for text in islice(_lines(data), above, above + HEAD_ROWS)]
    separators = [sep for sep in ",;\t| " if any(sep in text for text in head)]
    one_column = all(NUMBER.fullmatch(text) for text in head if "," in text)
    if "," in separators and one_column and ("," not in head[0] or options.dec == ","):
        separators.remove(",")  # x above 1,5 and 2,25
    readings: list[Reading] = []
    for sep in separators:
        if sep == " " and any(
            r.is_plausible and r.layout.numeric and not r.fault for r in readings
        ):
            break  # white space could not have more merit
        with suppress(SamefitError):
            readings.append(_reading(data, sep, options))
    readings = [reading for reading in readings if reading.is_plausible]
    if not readings:
        return _reading(
            data, _NO_SEPARATOR if any(text.strip(",") for text in head) else ",", options
        )
    best, *others = sorted(readings, key=lambda reading: reading.merit, reverse=True)
    for other in others:
        rival = other.merit == best.merit and other.layout.names != best.layout.names
        if rival and not best.fault and other.layout.sep != " ":
            raise SamefitError(
                f"Line {best.layout.header.line} and those below split evenly in two ways. Pass "
                f"{spelled('sep', best.layout.sep)} or {spelled('sep', other.layout.sep)}."
            )
    return best


def _split_by_arrow(data: Bytes, layout: Layout) -> tuple[list[Column], np.ndarray] | None:
    """The columns and each row's line, quickly, if each line below the header is one whole row."""
    options, sep = layout.options, str(layout.sep)
    short = len(layout.body) < HEAD_ROWS // 2
    if short or sep == " " or not sep.isascii() or options.skip_rows or options.n_max is not None:
        return None
    first = layout.body[0].line
    start = sum(len(text.encode()) for text in islice(_lines(data), first - 1))
    if data[:3] == b"\xef\xbb\xbf":
        start += 3
    end = len(data)
    while data[end - 1] in b"\r\n":
        end -= 1
    if data[data.rfind(b"\n", 0, end) + 1 : end].count(b'"') % 2:
        return None  # Arrow would close the last line's quote
    body = pa.py_buffer(data).slice(start, end - start)
    quoted = data.find(b'"', start) >= 0
    mark, numeric = _evident_numbers(layout)
    for as_numbers in (numeric, set()) if numeric else (numeric,):
        types = {
            str(j): pa.float64() if j in as_numbers else pa.string()
            for j in range(len(layout.names))
        }
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=list(types)),
                pyarrow.csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=types, null_values=options.missing_marks, decimal_point=mark
                ),
            )
        except pa.ArrowInvalid:
            continue
        # Arrow lets a stray quote swallow lines, and keeps a quote that follows a space.
        if quoted and (
            len(table) != _count_lines(body) or any(map(_starts_with_a_quote, table.columns))
        ):
            return None
        columns = [Column.of_arrow(cells, mark) for cells in table.columns]
        # Only its text can tell an empty row from a row of NA, or the digits of a long ID.
        rounded = any(has_long_integers(column.parts[0]) for column in columns)
        if not (as_numbers and (rounded or len(empty_rows(columns)))):
            return columns, np.arange(first, first + len(table))
    return None


def _count_lines(body: pa.Buffer) -> int:
    codes = np.frombuffer(body, np.uint8)
    blocks = np.array_split(codes, len(codes) // 2**18 + 1)  # each stays in the cache
    return 1 + sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _starts_with_a_quote(cells: pa.ChunkedArray) -> bool:
    return cells.type == pa.string() and bool(pc.any(pc.starts_with(cells, ' "')).as_py())


def _evident_numbers(layout: Layout) -> tuple[str, set[int]]:
    """The decimal mark, and the columns that Arrow can read as numbers without going by text."""
    options = layout.options
    whole_rows = (row.cells for row in layout.body if len(row.cells) == len(layout.names))
    missing = set(options.missing_marks)
    heads = [[str(cell) for cell in cells if cell not in missing] for cells in zip(*whole_rows)]
    heads = [cells if all(map(NUMBER.fullmatch, cells)) else [] for cells in heads]
    if heads and not layout.names[0] and heads[0][:1] not in (["0"], ["1"]):
        heads[0] = []  # row names stay as they are written
    numbers = " ".join(" ".join(cells) for cells in heads)
    marks = [mark for mark in ".," if mark in numbers]
    mark = options.decimal_mark or (marks[0] if marks else _NO_SEPARATOR)
    usual = (layout.sep, mark) in ((",", "."), (";", ",")) or mark == _NO_SEPARATOR
    proven = options.decimal_mark or usual or re.search(r"[.,](?!\d{3}\b)", numbers)
    if len(marks) > 1 or mark == layout.sep or not proven or options.row_names:
        return ".", set()
    named = (j for j, name in enumerate(layout.names) if name not in options.as_text)
    return mark, {j for j in named if j < len(heads) and heads[j]}
