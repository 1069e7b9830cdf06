"""The rows or columns of a text file or a sheet as a data frame, with its names and row names."""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa

from ...errors import SamefitError, suggestion
from .layout import Layout, Row
from .options import position_of, spelled
from .totals import check_totals
from .values import cast, column_of, is_numbers, to_series, typed


def frame_of_rows(rows: Iterable[Row], layout: Layout) -> pd.DataFrame:
    body = layout.rows_of_data(rows)
    layout.check(body)
    columns = []
    for j, name in enumerate(layout.names):
        cells = [row.cells[j] if j < len(row.cells) else "" for row in body]
        columns.append(column_of(cells, name in layout.options.as_text, layout.options))
    return frame_of_columns(columns, [row.line for row in body], layout, set())


def frame_of_columns(
    columns: list[pa.ChunkedArray], lines: Sequence[int], layout: Layout, proven: set[str]
) -> pd.DataFrame:
    """`proven` has the decimal mark of the columns that were parsed already."""
    options = layout.options
    names = layout.names if options.header else [""] * len(columns)
    used = [j for j, name in enumerate(names) if name or columns[j].null_count < len(lines)]
    columns = [columns[j] for j in used]
    names = [names[j] if options.header else f"V{n}" for n, j in enumerate(used, 1)]
    # A spreadsheet that took a semicolon file for CSV pads its lines with commas.
    names[-1:] = [name.rstrip(",") for name in names[-1:]]
    index = pd.RangeIndex(len(lines))
    labels = []
    if options.row_names or (options.row_names is None and names[1:] and not names[0]):
        j = position_of(options.row_names or 1, names, "column")
        found = row_names(columns[j], must_differ=bool(options.row_names))
        if found.is_unique:
            index = found
            labels = [columns.pop(j).cast(pa.string())]
            del names[j]
    spare = (name for n in count() if (name := f"X.{n}" if n else "X") not in names)
    names = [name or next(spare) for name in names]
    if unknown := [name for name in options.as_text if name not in names]:
        raise SamefitError(f"There is no column {unknown[0]!r}. {suggestion(unknown[0], names)}")
    columns = typed(columns, names, layout, proven)
    check_totals([*labels, *columns], lines, options)
    series = {j: to_series(column).set_axis(index) for j, column in enumerate(columns)}
    frame = pd.DataFrame(series, index, copy=False)
    frame.columns = pd.Index(names)
    return frame


def row_names(labels: pa.ChunkedArray, must_differ: bool = True) -> pd.Index:
    """Row numbers, which R counts from 1 and pandas from 0, give the default index."""
    labels = labels.cast(pa.string()).fill_null("NA")
    if labels[:1].to_pylist() in ([], ["0"], ["1"]):
        numbers = cast(labels, pa.int64())
        if is_numbers(numbers) and (np.diff(numbers.to_numpy()) == 1).all():
            return pd.RangeIndex(len(labels))
    index = pd.Index(labels.to_pandas().array)
    if must_differ and index.has_duplicates:
        fix = f"Pass {spelled(row_names=False)} to keep the column as data."
        raise SamefitError(f"The row name {index[index.duplicated()][0]!r} is repeated. {fix}")
    return index
