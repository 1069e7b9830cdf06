"""A text file: which separator accounts for its lines, and splitting by it."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...errors import SamefitError, warn
from .layout import HEAD_ROWS, NUMBER, Layout, Row, is_value
from .options import Options, spelled
from .table import frame_of_columns, frame_of_rows
from .values import has_long_integers, is_text

# A table has too little prose to choose among more. Given GBK too, chardet takes Größe for Chinese.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1250 cp1251"
_detect = partial(chardet.detect, include_encodings=_ENCODINGS.split(), compat_names=False)
_ANY_NUMBER = re.compile(NUMBER.pattern + "|[-+−]?(?i:inf|infinity|nan)")
_NO_MARK = "\x1f"  # stands for a separator or a decimal mark that the file does not have


def read_delimited(file: Path, options: Options) -> pd.DataFrame:
    large = file.stat().st_size > 2**22  # copying it would cost a good part of parsing it
    data = pa.memory_map(str(file)).read_buffer() if large else pa.py_buffer(file.read_bytes())
    start = data[:200_000].to_pybytes()
    encoding = options.encoding or _detect(start)["encoding"]
    fix = 'If it is text, give its encoding, such as encoding="cp1252" (--encoding) or "gbk".'
    if encoding is None:
        raise SamefitError(f"Its format is unknown. If it is compressed, unpack it. {fix}")
    limit = csv.field_size_limit(2**31 - 1)
    try:
        if encoding.lower() not in ("ascii", "utf-8", "utf-8-bom"):  # Arrow reads these in place
            data = pa.py_buffer(str(data, encoding).encode())
        layout = _only_layout(data, options)
        frame = _split_by_arrow(data, layout)
        if frame is None:
            frame = frame_of_rows(_rows(data, str(layout.sep), options, strict=True), layout)
    except UnicodeError as error:
        raise SamefitError(f"It is not {encoding} text ({error}). {fix}") from None
    finally:
        csv.field_size_limit(limit)
    if not options.encoding and encoding.startswith("cp"):
        words = re.findall(r"\w{0,20}[^\0-\x7f]{1,20}\w{0,20}|$", str(start, encoding, "ignore"))
        guess = f"The file does not state its encoding. Read as {encoding}, it has {words[0]!r}."
        warn(f'{guess} Confirm {spelled(encoding=encoding)}, or give another: "gbk" for Chinese.')
    return frame


def _lines(data: pa.Buffer) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(data), "utf-8-sig", newline="")


def _rows(data: pa.Buffer, sep: str, options: Options, strict: bool = False) -> Iterator[Row]:
    texts: list[str] = []  # the lines of the row that is being read

    def lines() -> Iterator[str]:
        for text in islice(_lines(data), options.skip or 0, None):
            texts.append(_regular(text, sep))
            yield texts[-1]

    line = (options.skip or 0) + 1
    try:
        for cells in csv.reader(lines(), delimiter=sep, skipinitialspace=True, strict=strict):
            if line > 1 or not re.match('"?sep=', texts[0]):
                yield Row(line, [cell.strip() for cell in cells], texts[0].startswith('"'))
            line += len(texts)
            texts.clear()
    except csv.Error:
        raise SamefitError(f"Line {line} opens a quote that is not closed. Correct it.") from None


def _regular(text: str, sep: str) -> str:
    """A line in the form that the csv module knows."""
    if sep == " ":
        # R's write.table puts a backslash before a quote in a cell, and no quotes around a time stamp.
        text = text.replace("\t", " ").replace('\\"', '""').strip() + "\n"
        if text.startswith('"') and ":" in text:
            stamp = r'("[^"]*")|\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+'
            return re.sub(stamp, lambda found: found[1] or f'"{found[0]}"', text)
    elif '" ' in text:  # spaces after a closing quote
        return re.sub(rf'(?<=[^"{re.escape(sep)} ]") +(?=[{re.escape(sep)}\r\n]|$)', "", text)
    return text


def _only_layout(data: pa.Buffer, options: Options) -> Layout:
    """The first lines, split by the one separator that accounts for them best."""
    above = options.skip or 0
    head = [text.strip() for text in islice(_lines(data), above, above + HEAD_ROWS)]
    if re.match(r'(?i)<[!?]|<html|<table|\[?\{\s*"', "".join(head[:3])):
        raise SamefitError("It holds HTML, XML or JSON. Save the table as CSV or .xlsx.")
    stated = re.match(r'"?sep=([ -~\t])"?[,;]*[\r\n]', next(_lines(data), ""))  # as Excel states it
    if sep := options.sep or (stated and stated[1]):
        return Layout(_rows(data, sep, options), sep, options)
    separators = [sep for sep in ",;\t| " if any(sep in text for text in head)]
    one_column = all(NUMBER.fullmatch(text) for text in head if "," in text)
    if "," in separators and one_column and ("," not in head[0] or options.dec == ","):
        separators.remove(",")  # x above 1,5 and 2,25
    layouts = [Layout(_rows(data, sep, options), sep, options) for sep in separators]
    merits = {layout: _merit(layout) for layout in layouts if _is_plausible(layout)}
    if not merits:
        return Layout(_rows(data, _NO_MARK, options), _NO_MARK, options)
    best, *others = [layout for layout in merits if merits[layout] == max(merits.values())]
    rivals = [other for other in others if other.sep != " " and other.names != best.names]
    if rivals:
        best.check_shape(best.body)
        raise SamefitError(
            f"Line {best.header.line} and those below split evenly in two ways. Pass "
            f"{spelled(sep=best.sep)} or {spelled(sep=rivals[0].sep)}."
        )
    return best


def _is_plausible(layout: Layout) -> bool:
    names_split = len(layout.header.cells) > 1
    most_split = 2 * sum(len(row.cells) > 1 for row in layout.body) > len(layout.body)
    if layout.sep == " ":  # spaces between words separate nothing
        return most_split and (layout.header.quoted or (names_split and bool(layout.numeric)))
    return most_split or (names_split and not layout.titles)


def _merit(layout: Layout) -> tuple[bool, bool, int, float]:
    """First comes accounting for the lines; then numbers, few titles and a high share of values."""
    accounts = not any(re.search('[,;\t| ]"', name) for name in layout.names)  # as in a";"b
    try:
        layout.check_shape(layout.body)
    except SamefitError:
        accounts = False
    has_numbers = layout.sep != " " and bool(layout.numeric)
    values = [is_value(cell) for row in layout.body[:30] for cell in row.cells[:50]]
    return accounts, has_numbers, -len(layout.titles), mean(values or [0])


def _split_by_arrow(data: pa.Buffer, layout: Layout) -> pd.DataFrame | None:
    """The quick way, for a long file in which each line below the header is one plain row."""
    options, sep, head = layout.options, str(layout.sep), layout.body[: HEAD_ROWS // 2]
    if len(head) < HEAD_ROWS // 2 or sep not in ",;\t|" + _NO_MARK:
        return None
    mark, floats = _evident_numbers(layout)
    types = {str(j): "float64" if j in floats else "string" for j in range(len(layout.names))}
    end = data[max(len(data) - 10_000, 0) :].to_pybytes()
    unclosed = re.split(b"[\r\n]", end.rstrip())[-1].count(b'"') % 2  # Arrow would close it
    if unclosed or options.skip_rows or options.n_max is not None:
        return None
    try:
        layout.check(head)
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(data[: len(data) - len(end) + len(end.rstrip(b"\r\n"))]),
            pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=head[0].line - 1),
            pyarrow.csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=options.missing,
                strings_can_be_null=True,
                decimal_point=mark or ".",
            ),
        ).columns
    except (pa.ArrowInvalid, SamefitError):
        return None
    for j, column in enumerate(columns):
        if is_text(column) and not all(map(_is_plain, column.chunks)):
            if pc.any(pc.match_substring_regex(column, r'[\r\n]|^ +"')).as_py():
                return None  # Arrow lets a stray quote swallow lines, and keeps one after a space
            trimmed = pc.utf8_trim_whitespace(column)
            columns[j] = pc.if_else(pc.is_in(trimmed, pa.array(options.missing)), None, trimmed)
    if _needs_rows(columns, layout):
        return None
    lines = range(head[0].line, head[0].line + len(columns[0]))
    return frame_of_columns(columns, lines, layout, {mark} & {".", ","})


def _evident_numbers(layout: Layout) -> tuple[str, list[int]]:
    """The decimal mark, if the first rows settle it, and the columns of plain numbers there.

    If they do not, the mark is "" where a later point is a decimal one, and `_NO_MARK` elsewhere.
    """
    options = layout.options
    heads = {}
    for j, name in enumerate(layout.names):
        cells = {str(row.cells[j]) for row in layout.body if j < len(row.cells)}
        cells -= set(options.missing)
        as_written = name in ("", options.row_names, *options.as_text) or options.row_names == j + 1
        if not as_written and all(map(_ANY_NUMBER.fullmatch, cells)):
            heads[j] = "".join("|" + cell for cell in cells)
    marks = "".join(mark for mark in ".," if mark in "".join(heads.values()))
    # Only a column that Arrow reads as numbers proves a mark: another may yet turn out to be text.
    numbers = "".join(heads[j] for j in _plain_columns(heads, marks))
    # A column that is empty so far may yet prove the other mark.
    filled = all(heads.values())
    usual = filled and (layout.sep, marks) in ((",", "."), (";", ","))
    proven = marks not in (".,", layout.sep) and re.search(r"\b0[.,]|[.,](?!\d{3}\b)", numbers)
    unsettled = "" if filled and layout.sep == "," and "," not in marks else _NO_MARK
    mark = options.dec or (marks if usual or proven else unsettled)
    return mark, _plain_columns(heads, mark)


def _plain_columns(heads: dict[int, str], mark: str) -> list[int]:
    """Arrow reads no grouped digits, and would round an ID of 16 digits."""
    not_plain = re.compile(rf"^$|[^-+\deE|{mark}]|\|-?\d{{16}}")
    return [j for j, head in heads.items() if not not_plain.search(head)]


def _is_plain(text: pa.StringArray) -> bool:
    """Whether no cell has a line break, or may have a space at an end. Bytes show this quickly."""
    _, offsets, letters = text.buffers()
    starts = np.frombuffer(offsets, np.int32, len(text) + 1)
    codes = np.frombuffer(letters or b"", np.uint8)
    ends = (codes.take(at, mode="clip").view(np.int8) for at in (starts, starts - 1))
    return not len(codes) or (codes.min() >= 32 and all(end.min() > 32 for end in ends))


def _needs_rows(columns: list[pa.ChunkedArray], layout: Layout) -> bool:
    """Whether there may be an empty row, a note at the foot, the header again or a rounded ID."""
    gaps = all(column.null_count for column in columns)
    empty = gaps and np.all([column.is_null().to_numpy() for column in columns], axis=0).any()
    note = sum(column[-1].is_valid for column in columns) == 1 < len(columns)
    # A repeated header shows in any column of text, and stops Arrow in one of numbers.
    named = [(column, name) for column, name in zip(columns, layout.names) if is_text(column)]
    again = any(pc.index(column.fill_null(""), name).as_py() >= 0 for column, name in named[:1])
    return bool(empty or note or again) or any(map(has_long_integers, columns))
