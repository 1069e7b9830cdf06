"""Columns of text to a data frame: its names, its row names and the rows that are data."""

import re
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import SamefitError, suggestion, warn
from .layout import Cells, Row, is_data, is_number, is_value, left_out, mostly_values
from .options import Options, spelled
from .values import typed_columns

Columns = list[pa.ChunkedArray]

_TOTAL = re.compile(
    r"((grand )?totals?|totale|sum|summe|gesamt|итого|[合总總][计計])\W*|mean|average",
    re.IGNORECASE,
)


def data_frame(cells: Cells, options: Options) -> pd.DataFrame:
    used = [j for j, name in enumerate(cells.first) if name or not _is_blank(cells.columns[j])]
    names, columns = [cells.first[j] for j in used], [cells.columns[j] for j in used]
    columns = _without(columns, _rows_equal(columns, [""] * len(columns)))
    if options.header:
        # A spreadsheet that took a semicolon file for CSV pads its lines with commas.
        names[-1] = names[-1].rstrip(",")
        columns = _below_header(Row(cells.line, names), columns, options)
    else:
        names = [f"V{j + 1}" for j in range(len(columns))]
    columns = _without_footer(columns, cells.sep, options)
    index = pd.RangeIndex(len(columns[0]))
    position = row_name_position(names, options.row_names)
    if options.row_names is None and not names[0] and len(names) > 1 and _are_labels(columns[0]):
        position = 0
    if position is not None:
        del names[position]
        index = row_names(pc.utf8_trim_whitespace(columns.pop(position)).to_pylist())
    taken = set(names)
    spare = (name for n in count() if (name := f"X.{n}" if n else "X") not in taken)
    names = [name or next(spare) for name in names]
    values = typed_columns(names, columns, cells.sep, options)
    frame = pd.DataFrame(dict(enumerate(values)), index=pd.RangeIndex(len(index)), copy=False)
    frame.columns, frame.index = pd.Index(names), index
    return frame


def row_name_position(names: list[str], given: bool | str | int | None) -> int | None:
    if given is None or given is False:
        return None
    if isinstance(given, int) and 1 <= given <= len(names):
        return given - 1
    if isinstance(given, str) and given in names:
        return names.index(given)
    raise SamefitError(
        f"{spelled('row_names', given)} is not a column's name or its number counted from 1. "
        + suggestion(given, map(str, names))
    )


def row_names(labels: list[str]) -> pd.Index:
    index = pd.Index(labels)
    if index.has_duplicates:
        raise SamefitError(
            f"The row name {index[index.duplicated()][0]!r} is repeated. "
            "Pass row_names=False to keep the column as data."
        )
    # R numbers its rows from 1, and pandas from 0.
    if any(all(label == str(n) for n, label in enumerate(labels, first)) for first in (0, 1)):
        return pd.RangeIndex(len(labels))
    return index


def _are_labels(column: pa.ChunkedArray) -> bool:
    measured = pc.all(pc.match_substring_regex(column, r"^[-+\d.,]*$")).as_py() and (
        pc.any(pc.match_substring_regex(column, r"^$|[-.,]")).as_py()
    )
    dates = pc.all(pc.match_substring_regex(column, r"^\d{4}-\d\d-\d\d")).as_py()
    return (dates or not measured) and len(column.unique()) == len(column)


def _below_header(header: Row, columns: Columns, options: Options) -> Columns:
    line, names = header
    body = _rows(columns, 0, 21)
    if options.skip is None and is_data(header, body):
        raise SamefitError(
            f"Line {line} holds numbers, not names: {' | '.join(names)[:60]!r}. "
            f"Pass {spelled('header', False)} if it is data, or {spelled('skip', line - 1)} if it is the header."
        )
    numeric = [j for j in range(len(names)) if mostly_values(body[1:], j)]
    if numeric and _is_units(body[0], numeric, options):
        fix = f"If it holds the names, pass {spelled('skip', line)}."
        left_out("the row under the header", body[0].cells, "units", fix=fix)
        columns = [column.slice(1) for column in columns]
    if numeric and (repeats := _rows_equal(columns, names)).any():
        left_out("a row", names, "the header again", int(repeats.sum()) - 1)
        columns = _without(columns, repeats)
    return columns


def _is_units(row: Row, numeric: list[int], options: Options) -> bool:
    """Whether the row has only words above the columns of numbers."""
    marks = {*options.missing_marks(), "NaN", "nan", "Inf", "inf", "-Inf", "-inf"}
    words = [row.cells[j] for j in numeric if row.cells[j] not in marks]
    if not words or any(re.match(r"\W{0,2}\d", word) for word in words):
        return False
    # One word throughout, beside a label, is more likely a mark for missing values.
    return len(set(words)) > 1 or len(words) == row.filled or words[0][0] in "(["


def _without_footer(columns: Columns, sep: str | None, options: Options) -> Columns:
    length = len(columns[0])
    if length < 3 or len(columns) < 2:
        return columns
    *body, last = _rows(columns, max(0, length - 20), 20)
    label = next(cell for cell in last.cells if cell) if last.filled else ""
    rest = [column.slice(0, length - 1) for column in columns]
    if _TOTAL.fullmatch(label) and not any(label in row.cells for row in body):
        if _adds_up(columns, last, sep, options):
            left_out("the last row", last.cells, "a summary of the others")
            return _without_footer(rest, sep, options)
        warn(f"The last row is labelled {label!r}, and was kept. Remove it if it is not data.")
    elif last.extent == 1 and " " in label and not is_value(label) and mostly_values(body, 0):
        left_out("the last row", last.cells, "a note")
        return _without_footer(rest, sep, options)
    return columns


def _adds_up(columns: Columns, last: Row, sep: str | None, options: Options) -> bool:
    """Whether the last row has the sum or the mean of some column."""
    filled = [column for column, cell in zip(columns, last.cells) if is_number(cell)]
    for values in typed_columns(
        [cell for cell in last.cells if is_number(cell)], filled, sep, options
    ):
        if values.dtype.kind in "if":
            above = values.iloc[:-1]
            if np.isclose(values.iloc[-1], [above.sum(), above.mean()], rtol=1e-3).any():
                return True
    return False


def _rows(columns: Columns, start: int, most: int) -> list[Row]:
    cut = zip(*(column.slice(start, most).to_pylist() for column in columns))
    return [Row(0, ["" if c is None else str(c).strip() for c in cells]) for cells in cut]


def _is_blank(column: pa.ChunkedArray) -> bool:
    return bool(_rows_equal([column], [""]).all())


def _rows_equal(columns: Columns, cells: list[str]) -> np.ndarray:
    equal = np.full(len(columns[0]), all(column.type == pa.string() for column in columns))
    for column, cell in zip(columns, cells):
        if equal.any():
            equal &= pc.equal(pc.utf8_trim_whitespace(column), cell).to_numpy()
    return equal


def _without(columns: Columns, rows: np.ndarray) -> Columns:
    return [column.filter(pa.array(~rows)) for column in columns] if rows.any() else columns
