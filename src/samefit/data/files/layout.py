"""Where the table lies among the rows of a file or a sheet."""

import re
from statistics import median_high
from typing import NamedTuple

import pyarrow as pa

from ...errors import SamefitError, warn
from .options import Options, spelled

HEAD_ROWS = 200

_NUMBER = re.compile(
    r"[-+−]?(\d+|\d{1,3}([.,' \xa0\u202f]\d{3})+|(?=[.,]\d))([.,]\d*)?([eE][-+]?\d+)?"
)
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        return max((j + 1 for j, cell in enumerate(self.cells) if cell), default=0)


class Cells(NamedTuple):
    """A table that starts with the row `first`, on `line`. A sheet has no `sep`.

    The columns leave that row out if it is the header. They are text, or numbers beyond doubt.
    """

    first: list[str]
    columns: list[pa.ChunkedArray]
    line: int
    sep: str | None


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and not cell.endswith(",")


def is_value(cell: str) -> bool:
    return cell == "NA" or is_number(cell) or bool(_DATE.fullmatch(cell))


def is_data(first: Row, body: list[Row]) -> bool:
    """Whether a would-be header has numbers wherever the rows below it do."""
    above = [cell for j, cell in enumerate(first.cells) if cell and mostly_values(body, j)]
    if not above or not all(map(is_value, above)):
        return False
    if all(cell.isdecimal() for cell in above) and len(above) > 1:
        whole = [int(cell) for cell in above]
        years = whole == sorted(set(whole)) and whole[0] >= 1800 and whole[-1] <= 2100
        below = [cell for cell in body[0].cells if cell.isdecimal() and len(cell) == 4]
        return not years or len(below) == len(above)
    return True


def mostly_values(rows: list[Row], position: int) -> bool:
    cells = [cell for row in rows[:20] for cell in row.cells[position : position + 1] if cell]
    return 2 * sum(map(is_value, cells)) > len(cells)


def find_header(rows: list[Row], options: Options) -> int:
    """The position of the table's first row, below any titles, notes and empty rows."""
    used = [i for i, row in enumerate(rows[:HEAD_ROWS]) if row.filled]
    if not used:
        after = f" after {spelled('skip', options.skip)}" if options.skip else ""
        raise SamefitError(f"It is empty{after}. Check that the table was saved to it.")
    if options.skip is not None:
        return used[0]
    first = next(i for i, after in zip(used, [*used[1:], None]) if not _is_title(rows, i, after))
    if not options.header:
        return first
    # Notes of several cells, such as "Source,NASA", give way to a row of names above numbers.
    used = used[used.index(first) :][:40]
    for k in range(1, len(used) - 1):
        i, row = used[k], rows[used[k]]
        below = [rows[j] for j in used[k + 1 :]]
        numeric = (j for j, cell in enumerate(below[0].cells) if is_value(cell))
        if _is_names(row) and any(mostly_values(below, j) for j in numeric):
            above = [rows[j] for j in used[:k]]
            set_apart = k == 1 and not rows[i - 1].filled and used[k + 1] == i + 1
            if set_apart or all(a.filled < row.filled or a.cells[0][:1] == "#" for a in above):
                return i
            break
    return first


def _is_title(rows: list[Row], i: int, after: int | None) -> bool:
    """Whether this is a lone cell above a wider table."""
    if after is None or rows[i].filled > 1:
        return False
    below = [row for row in rows[after : after + HEAD_ROWS] if row.filled]
    width = median_high(row.filled for row in below)
    following = rows[after]
    if width == 2 == following.filled and is_value(following.cells[following.extent - 1]):
        return False  # the name of one column, beside row names
    return width > 1 or any(row.filled > 1 and _is_names(row) for row in below[:-1][:20])


def _is_names(row: Row) -> bool:
    names = [cell for cell in row.cells if cell]
    return len(set(names)) == len(names) and all(
        not is_value(name) and any(map(str.isalpha, name)) for name in names
    )


def cells_of(
    rows: list[Row], options: Options, sep: str | None, short_header_ok: bool = True
) -> Cells:
    """Rows of any lengths, the first being the header, made into columns."""
    header, *body = _without_notes(rows)
    body = [row for row in body if row.filled]
    width = len(header.cells)
    if not options.header:
        width = max(width, median_high(len(row.cells) for row in body or [header]))
    elif all(len(row.cells) == width + 1 for row in body) and any(row.cells[-1] for row in body):
        # R's write.table gives the row names no heading. Unquoted decimal commas look the same.
        labels = {row.cells[0] for row in body}
        if options.row_names is None and not (short_header_ok and len(labels) == len(body)):
            raise SamefitError(
                f"Line {body[0].line} and those below have one cell more than the header. "
                "If the first is a row name, pass row_names=True. Otherwise add the missing name, "
                f"or check {spelled('sep', sep)} and that no cell holds it unquoted."
            )
        header, width = header._replace(cells=["", *header.cells]), width + 1
    if long := next((r for r in body if len(r.cells) > width and r.extent > width), None):
        raise SamefitError(
            f"Line {long.line} has {long.extent} cells, but line {header.line} has {width}: "
            f"{str(sep).join(long.cells)[:80]!r}. Quote any cell that holds the separator, "
            f"or correct {spelled('sep', sep)} or {spelled('skip', header.line - 1)}."
        )
    if short := [row for row in body if len(row.cells) < header.extent]:
        warn(
            f"Line {short[0].line} has {len(short[0].cells)} of the {header.extent} cells "
            f"(short lines: {len(short)}). The last cells were taken as missing; "
            "check that no earlier one was left out."
        )
    padded = [row.cells + [""] * (width - len(row.cells)) for row in (header, *body)]
    start = 1 if options.header else 0
    columns = [pa.chunked_array([column[start:]], pa.string()) for column in zip(*padded)]
    return Cells(padded[0], columns, header.line, sep)


def _without_notes(rows: list[Row]) -> list[Row]:
    """Without comment lines, and without the lines of text set apart below the table."""
    width = rows[0].filled
    if width < 2:
        return rows
    end = len(rows)
    for i in range(len(rows) - 1, 1, -1):
        row = rows[i]
        if row.filled > max(1, width // 2) or any(map(is_number, row.cells)):
            break
        if row.filled and (not rows[i - 1].filled or row.filled == len(row.cells) == 1):
            end = i
    kept = rows[:1]
    notes: list[Row] = []
    for i, row in enumerate(rows[1:], 1):
        comment = row.cells and row.cells[0].startswith("#") and len(row.cells) < width
        (notes if row.filled and (i >= end or comment) else kept).append(row)
    if notes:
        left_out(f"line {notes[0].line}", notes[0].cells, "a note", len(notes) - 1)
    return kept


def left_out(where: str, cells: list[str], what: str, more: int = 0, fix: str = "") -> None:
    shown = " | ".join(cell for cell in cells if cell)[:60]
    others = f" and {more} more like it" if more else ""
    warn(f"Left out {where} ({shown!r}){others}, which looks like {what}. {fix}".strip())
