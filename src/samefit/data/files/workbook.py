"""The cells of one sheet of an Excel or OpenDocument workbook."""

import io
from functools import partial

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...errors import SamefitError, listing, suggestion, warn
from .layout import Cells, Row, cells_of, find_header
from .options import Options, spelled


def workbook_cells(data: bytes, options: Options) -> Cells:
    try:
        sheet = _sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), options.sheet)
        values = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise SamefitError(
            "It is not a workbook, or it is damaged or has a password. "
            f"Unpack it, or save it again as .xlsx or CSV. ({error})"
        ) from None
    mark = options.decimal_mark or "."
    rows = [
        Row(number, [_text(value, mark) for value in cells])
        for number, cells in enumerate(values, 1)
        if number > (options.skip or 0)
    ]
    header = find_header(rows, options)
    for (top, _), (bottom, _) in sheet.merged_cell_ranges or ():
        if bottom > top >= rows[header].line:
            warn(
                f"Rows {top + 1} to {bottom + 1} have a merged cell. Its value goes to the first "
                "row and is missing in the others. Unmerge it and fill it down."
            )
            break
    return cells_of(rows[header:], options, sep=None)


def _sheet(book: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
    names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=True)
    if wanted is not None:
        if isinstance(wanted, str) and wanted in names:
            return load(wanted)
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            return load(names[int(wanted) - 1])
        raise SamefitError(
            f"There is no {spelled('sheet', wanted)}. {suggestion(wanted, names)} "
            f"Sheets are numbered from 1 to {len(names)}."
        )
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


def _text(value: object, decimal_mark: str) -> str:
    """Cells become text, losing no digit, so that a sheet and its CSV are read by one rule."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal_mark)
    return str(value).upper() if isinstance(value, bool) else str(value).strip()
