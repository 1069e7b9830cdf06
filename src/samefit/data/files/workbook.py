"""One sheet of an Excel or OpenDocument workbook."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import python_calamine as calamine

from ...errors import SamefitError, listing, warn
from ..vector import LARGEST_EXACT
from .layout import Layout, Row
from .options import Options, position_of, spelled
from .table import frame_of_rows


def read_workbook(file: Path, options: Options) -> pd.DataFrame:
    try:
        with file.open("rb") as stream:
            sheet = _chosen(calamine.CalamineWorkbook.from_filelike(stream), options.sheet)
        stored = sheet.to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        why = f"It is not a workbook, or it is damaged or has a password ({error})."
        raise SamefitError(f"{why} Unpack it, or save it again as .xlsx or CSV.") from None
    rows = [Row(line, list(map(_cell, cells))) for line, cells in enumerate(stored, 1)]
    layout = Layout(rows, None, options)
    with suppress(calamine.MergedCellsNotSupported):  # as in OpenDocument
        for (top, _), (bottom, _) in sheet.merged_cell_ranges:
            if bottom > top >= layout.header.line:
                loss = "Only its first row gets the value. Unmerge it and fill it down."
                warn(f"Rows {top + 1} to {bottom + 1} have a merged cell. {loss}")
                break
    return frame_of_rows(rows, layout)


def _cell(stored: object) -> object:
    if isinstance(stored, float) and stored.is_integer() and abs(stored) < LARGEST_EXACT:
        return int(stored)
    return stored.strip() if isinstance(stored, str) else stored


def _chosen(book: calamine.CalamineWorkbook, given: str | int | None) -> calamine.CalamineSheet:
    def load(name: str) -> calamine.CalamineSheet:
        with suppress(calamine.MergedCellsNotSupported):
            return book.get_sheet_by_name(name, load_merged_cells=True)
        return book.get_sheet_by_name(name, load_merged_cells=False)

    names = book.sheet_names
    if given is not None:
        return load(names[position_of(given, names, "sheet")])
    usual = (calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet)
    sheets = [load(s.name) for s in book.sheets_metadata if (s.visible, s.typ) == usual]
    first, *others = [sheet for sheet in sheets if sheet.height] or [load(names[0])]
    if others:
        also = f"the workbook also has {listing(sheet.name for sheet in others)}"
        warn(f"Read the sheet {first.name!r}, but {also}. Choose with {spelled(sheet=first.name)}.")
    return first
