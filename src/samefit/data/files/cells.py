"""Columns of cells as a data frame, with its names and row names, if all its rows are data."""

from itertools import count

import numpy as np
import pandas as pd

from ...errors import SamefitError, suggestion
from .column import Column, to_series
from .layout import NO_ANSWER, Layout, Row, is_value, not_data
from .options import spelled
from .totals import check_totals
from .values import typed_columns


def columns_of(body: list[Row], layout: Layout) -> list[Column]:
    width = len(layout.names)
    padded = [[*row.cells[:width], *[""] * (width - len(row.cells))] for row in body]
    columns = zip(*padded) if body else [()] * width
    if layout.sep is None:
        return [Column.of_sheet(cells) for cells in columns]
    return [Column.of_text(cells) for cells in columns]


def empty_rows(columns: list[Column]) -> np.ndarray:
    return _rows_equal(columns, [""] * len(columns))


def _rows_equal(columns: list[Column], cells: list[str]) -> np.ndarray:
    """The positions of the rows that have just these cells."""
    # A column of numbers without a gap rules out every row at no cost.
    if any(column.stored is not None and not column.stored.null_count for column in columns):
        return np.array([], dtype=int)
    equal = np.full(len(columns[0]), True)
    for column, cell in zip(columns, cells):
        if equal.any():
            equal &= column.equals(cell).to_numpy()
    return np.flatnonzero(equal)


def data_frame(columns: list[Column], lines: np.ndarray, layout: Layout) -> pd.DataFrame:
    options = layout.options
    if len(empty := empty_rows(columns)):
        kept = np.delete(np.arange(len(lines)), empty)
        columns = [column.take(kept) for column in columns]
        lines = lines[kept]
    names = list(layout.names) if options.header else [""] * len(columns)
    used = [j for j, name in enumerate(names) if name or len(empty_rows([columns[j]])) < len(lines)]
    columns = [columns[j] for j in used]
    names = [names[j] if options.header else f"V{n}" for n, j in enumerate(used, 1)]
    if not names:
        return pd.DataFrame()
    # A spreadsheet that took a semicolon file for CSV pads its lines with commas.
    names[-1] = names[-1].rstrip(",")

    def row(position: int) -> Row:
        return Row(int(lines[position]), [column.cell(position) for column in columns])

    if layout.numeric:
        repeats = [row(i) for i in _rows_equal(columns, names) if not options.keeps(lines[i])]
        if repeats:
            raise not_data(repeats, "is the header again")
    _check_notes([row(i) for i in range(len(lines))[-20:]], len(lines), layout)
    position = row_name_position(names, options.row_names)
    if options.row_names is None and not names[0] and len(names) > 1 and _are_labels(columns[0]):
        position = 0
    data = [j for j in range(len(names)) if j != position]
    spare = (name for n in count() if (name := f"X.{n}" if n else "X") not in names)
    headings = [names[j] or next(spare) for j in data]
    values = typed_columns(headings, [columns[j] for j in data], layout.sep, options)
    labels = [] if position is None or columns[position].text is None else [columns[position].text]
    check_totals([*labels, *values], lines, row, options)
    series = {j: to_series(column) for j, column in enumerate(values)}
    frame = pd.DataFrame(series, index=pd.RangeIndex(len(lines)), copy=False)
    frame.columns = pd.Index(headings)
    return frame if position is None else frame.set_axis(row_names(columns[position]))


def _check_notes(last: list[Row], length: int, layout: Layout) -> None:
    """Refuse lone cells of prose at the foot of a table whose lines are padded, as a sheet's are."""
    body = list(last)
    while body and body[-1].filled == 1:
        body.pop()
    for position, row in enumerate(last[len(body) :] if body else (), len(body)):
        column, note = next((j, cell) for j, cell in enumerate(row.cells) if cell != "")
        no_answer = NO_ANSWER.fullmatch(str(note)) or note in layout.options.missing_marks
        if is_value(note) or no_answer or layout.options.keeps(row.line):
            continue
        above = [str(other.cells[column]) for other in body]
        labelled = ":" in str(note) and not any(":" in cell for cell in above)
        plain_words = sum(word.islower() for word in str(note).split())  # so not a long name
        wordy = plain_words > max(len(cell.split()) for cell in above)
        if labelled or wordy or all(map(is_value, above)):
            rows_above = length - len(last) + position
            raise not_data(last[position:], "looks like a note below the table", rows_above)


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


def row_names(column: Column) -> pd.Index:
    length = len(column)
    if column.is_row_numbers:
        return pd.RangeIndex(length)
    index = pd.Index(column.as_text().fill_null("").to_pandas().array)
    if index.has_duplicates:
        raise SamefitError(
            f"The row name {index[index.duplicated()][0]!r} is repeated. "
            f"Pass {spelled('row_names', False)} to keep the column as data."
        )
    return index


def _are_labels(column: Column) -> bool:
    return column.is_row_numbers or len(column.as_text().fill_null("").unique()) == len(column)
