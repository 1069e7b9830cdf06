"""The cells of a text file: which separator it has, and splitting by it."""

import csv
import io
import mmap
import re
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import islice
from statistics import mean, median_high

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import SamefitError
from .encoding import as_utf8
from .layout import HEAD_ROWS, Cells, Row, cells_of, find_header, is_data, is_number
from .options import Options

_SEPARATORS = "\t;|,"  # the first wins a tie: a comma is the likeliest to be part of a cell
_NO_SEPARATOR = "\x1f"
_PLAIN_NUMBER = re.compile(r"-?\d*\.?\d+([eE][-+]?\d+)?")
_SURE_POINT = re.compile(r"\.(?!\d{3}$)|^-?0?\.")  # one that cannot mark thousands


def delimited_cells(data: bytes | mmap.mmap, options: Options) -> Cells:
    data = as_utf8(data, options.encoding)
    if re.match(rb"\s*(<[!?]|<html|<table|\[?\s*\{\s*\")", data, re.IGNORECASE):
        raise SamefitError("It holds HTML, XML or JSON. Save the table as CSV or .xlsx.")
    hint = re.match(rb'"?sep=([ -~\t])"?[,;]*[\r\n]', data)  # Excel's way to state the separator
    skip = max(options.skip or 0, 1 if hint else 0)
    head = list(islice(_lines(data), skip, skip + HEAD_ROWS))
    sep = options.sep or (hint[1].decode() if hint else _separator(head, options))
    rows = list(_rows(head, sep, skip))
    header = find_header(rows, options)
    start = rows[header].line - 1
    short_header_ok = sep != "," or head[start - skip].startswith('"')
    plain = sep != " " and sep.isascii() and not any(f'{sep} "' in line for line in head)
    if plain and not re.search("[\r\n]", "".join(rows[header].cells)):
        names, body = rows[header].cells, rows[header + 1 :]
        above = body[0].line - 1 if options.header and body else start
        text = [pa.string()] * len(names)
        types = _evident_types(names, body, options)
        for attempt in (types, text) if types != text else (text,):
            if body and (columns := _rectangle(data, sep, above, attempt, options)):
                return Cells(names, columns, rows[header].line, sep)
    rows = list(_rows(islice(_lines(data), start, None), sep, start))
    if any("\n" in cell or "\r" in cell for row in rows for cell in row.cells):
        # A stray quote swallows the lines after it, which only strict parsing notices.
        rows = list(_rows(islice(_lines(data), start, None), sep, start, strict=True))
    return cells_of(rows, options, sep, short_header_ok)


def _lines(data: bytes | mmap.mmap) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(data), "utf-8", newline="")


def _rows(lines: Iterable[str], sep: str, above: int = 0, strict: bool = False) -> Iterator[Row]:
    if sep == " ":
        # R's write.table puts a backslash before a quote inside a cell.
        lines = (line.replace("\t", " ").replace('\\"', '""').strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)
    line = above + 1
    try:
        for cells in reader:
            yield Row(line, [cell.strip(" \t\xa0") for cell in cells])
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise SamefitError(
            f'Line {line} opens a quote (") that is not closed properly ({error}). '
            "Close it or remove it."
        ) from None


def _separator(head: list[str], options: Options) -> str:
    """The one that gives a header above rows of numbers.

    CleverCSV and DuckDB both split at the decimal commas of some ordinary semicolon files.
    """
    lines = [line.strip() for line in head if line.strip()]
    one_column = all(is_number(line) for line in lines if "," in line)
    candidates = _SEPARATORS
    if lines and one_column and ("," not in lines[0] or options.dec == ","):
        candidates = candidates.replace(",", "")  # x above 1,5 and 2,25
    merits = {sep: merit for sep in candidates if (merit := _merit(head, sep))}
    if not any(named for named, _, _ in merits.values()):
        spaced = _merit(head, " ")
        # Spaces between words separate nothing.
        if spaced and (spaced[1] or '" "' in lines[0]):
            merits[" "] = spaced
    has_text = any(line.strip(",") for line in lines)
    return max(merits, key=merits.__getitem__, default=_NO_SEPARATOR if has_text else ",")


def _merit(head: list[str], sep: str) -> tuple[bool, float, int] | None:
    """Whether `sep` gives a header, its share of numbers, and how many rows it splits."""
    try:
        rows = [row for row in _rows(head, sep) if row.filled]
        header, *body = rows[find_header(rows, Options()) :]
    except SamefitError:
        return None
    width = median_high(len(row.cells) for row in body or [header])
    if width < 2 and len(header.cells) < 2:
        return None
    named = len(header.cells) >= max(2, width - 1) and not is_data(header, body)
    if header.line > rows[0].line and re.search(r"\d,\d", head[header.line - 1]) and sep == ",":
        named = False  # the real header was passed over, and a decimal comma was split
    numbers = [is_number(cell) for row in body[:30] for cell in row.cells[:50] if cell]
    return named, mean(numbers or [0]), sum(len(row.cells) > 1 for row in rows)


def _evident_types(names: list[str], body: list[Row], options: Options) -> list[pa.DataType]:
    """Columns that begin with unmistakable numbers can skip being text, which halves the time."""
    types = [pa.string()] * len(names)
    if len(body) < HEAD_ROWS // 2 or options.row_names or options.decimal_mark == ",":
        return types
    missing = set(options.missing_marks())
    for j, column in enumerate(zip(*(row.cells for row in body if len(row.cells) == len(names)))):
        cells = [cell for cell in column if cell not in missing]
        if (
            names[j] not in ("", *(options.as_text or ()))
            and cells
            and all(map(_PLAIN_NUMBER.fullmatch, cells))
        ):
            if all(cell.lstrip("-").isdecimal() for cell in cells):
                types[j] = pa.int64()
            elif any(map(_SURE_POINT.search, cells)):
                types[j] = pa.float64()
    return types


def _rectangle(
    data: bytes | mmap.mmap, sep: str, above: int, types: list[pa.DataType], options: Options
) -> list[pa.ChunkedArray] | None:
    """The columns, read quickly, if each line after the first `above` is a row of these types."""
    offset = sum(len(line.encode()) for line in islice(_lines(data), above))
    names, quoted = [str(j) for j in range(len(types))], data.find(b'"', offset) >= 0
    try:
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(offset)),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, types)),
                null_values=options.missing_marks(),
                check_utf8=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        return None
    texts = [column for column in columns if column.type == pa.string()]
    if quoted and any(pc.any(pc.match_substring_regex(c, "[\r\n]")).as_py() for c in texts):
        return None
    # A row without any number may be an empty row or a note, and only its text can tell.
    gaps = [column.is_null() for column in columns if column.type != pa.string()]
    return None if gaps and pc.any(reduce(pc.and_, gaps)).as_py() else columns
