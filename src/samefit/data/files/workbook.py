"""One sheet of an Excel or OpenDocument workbook."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...errors import SamefitError, listing, warn
from .cells import columns_of, data_frame
from .layout import HEAD_ROWS, Layout, Row, wanted
from .options import Options, chosen_sheet, spelled


def read_workbook(file: Path, options: Options) -> pd.DataFrame:
    try:
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheet = _sheet(book, options.sheet)
        values = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise SamefitError(
            "It is not a workbook, or it is damaged or has a password. "
            f"Unpack it, or save it again as .xlsx or CSV. ({error})"
        ) from None
    trimmed = (
        [cell.strip() if isinstance(cell, str) else cell for cell in cells] for cells in values
    )
    rows = list(wanted((Row(line, cells) for line, cells in enumerate(trimmed, 1)), options))
    layout = Layout(rows[:HEAD_ROWS], None, options)
    body = layout.rows_of_data(rows)
    layout.check(body)
    layout.check_first_rows()
    with suppress(MergedCellsNotSupported):  # as in OpenDocument
        _check_merged(sheet, layout.header.line)
    return data_frame(columns_of(body, layout), np.array([row.line for row in body]), layout)


def _check_merged(sheet: CalamineSheet, header_line: int) -> None:
    for (top, _), (bottom, _) in sheet.merged_cell_ranges:
        if bottom > top >= header_line:
            warn(
                f"Rows {top + 1} to {bottom + 1} have a merged cell. Its value goes to the first "
                "row and is missing in the others. Unmerge it and fill it down."
            )
            return


def _sheet(book: CalamineWorkbook, given: str | int | None) -> CalamineSheet:
    def load(name: str) -> CalamineSheet:
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:
            return book.get_sheet_by_name(name, load_merged_cells=False)

    names = book.sheet_names
    if given is not None:
        return load(chosen_sheet(names, given))
    shown = (
        load(about.name)
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
    )
    first, *others = [sheet for sheet in shown if sheet.height] or [load(names[0])]
    if others:
        warn(
            f"Read the sheet {first.name!r}, but the workbook also has "
            f"{listing(sheet.name for sheet in others)}. "
            f"Choose with {spelled('sheet', first.name)}."
        )
    return first
