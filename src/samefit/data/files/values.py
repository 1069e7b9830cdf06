"""What a column of cells holds: numbers, logicals, dates or text."""

import re
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import ChunkedArray

from ...errors import SamefitError, suggestion, warn
from .column import PROBE, Column, all_match, cast, is_numbers
from .options import Options, spelled

_SPACES = " \xa0\u202f\u2009'’"
_CLOCK = r"( \d\d?:\d\d(:\d\d)?)?"
_ISO_TYPES = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns"))


def typed_columns(
    names: list[str], columns: list[Column], sep: str | None, options: Options
) -> list[ChunkedArray]:
    """A sheet has no `sep`."""
    for name in options.as_text:
        if name not in names:
            raise SamefitError(f"There is no column {name!r}. {suggestion(name, names)}")
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        cells = list(
            pool.map(lambda name, column: _Cells(name, column, sep, options), names, columns)
        )
    # A file has one decimal mark, which any column can prove, but none may guess for another.
    points = any(column.only_mark == "." for column in cells)
    proven = {c.only_mark for c in cells if c.only_mark and not c.may_be_ticks(points)}
    return [_without_codes(column.values(proven), options) for column in cells]


class _Cells:
    """A column, with its `readings` as numbers: one for each decimal mark that fits every cell."""

    def __init__(self, name: str, column: Column, sep: str | None, options: Options) -> None:
        self.name = name
        self.column = column.without(options.missing_marks)
        self.sep = sep
        self.options = options
        self.readings = {}
        text = self.column.text
        stores_others = column.stored is not None and not is_numbers(column.stored)
        if not (text is None or stores_others or name in options.as_text):
            self.readings = _readings(text, options.decimal_mark or ".,")
        self.only_mark = next(iter(self.readings)) if len(self.readings) == 1 else column.mark

    def may_be_ticks(self, beside_points: bool) -> bool:
        """Whether cells such as 1 and 1,3 could list the boxes that were ticked in a form."""
        if list(self.readings) != [","] or self.options.decimal_mark:
            return False
        if beside_points and self.sep == ",":
            return True
        text = self.column.as_text()
        some_single = self.sep in (",", None) and not all_match(text, ".,.")
        return (beside_points or some_single) and all_match(text, "[1-9](,[1-9])?")

    def values(self, proven: set[str]) -> ChunkedArray:
        column = self.column
        ticks = self.may_be_ticks("." in proven)
        if self.name in self.options.as_text or (ticks and self.sep == "," and "." in proven):
            return column.as_text()
        if column.text is None:
            return column.stored
        if not self.readings:
            return _not_numbers(self.name, column.as_text(), self.options.date_format)
        if ticks and proven != {","}:
            raise SamefitError(
                f"{self.name!r} has cells such as {self._marked_cell()}, which may be numbers or lists "
                f"of choices. Say which with {spelled('dec', ',')} or {spelled('as_text', self.name)}."
            )
        numbers = self.readings[self.only_mark or self._decimal_mark(proven)]
        return numbers if column.stored is None else pc.coalesce(column.stored, numbers)

    def _marked_cell(self) -> str:
        text = self.column.parts[-1]
        return next(map(str, text.filter(pc.match_substring_regex(text, "[.,]"))), "")

    def _decimal_mark(self, proven: set[str]) -> str:
        """For a column in which every mark is as in 1.234, or every one as in 1,234."""
        if self.readings["."] is self.readings[","] or not (cell := self._marked_cell()):
            return "."
        mark = "." if "." in cell else ","
        usual = self.sep in (",", " ", None) if mark == "." else self.sep == ";"
        if proven == {mark} or (usual and not proven):
            return mark
        if mark == "," and proven == {"."} and self.sep in (",", None):
            return "."
        doubt = f"{self.name!r} has numbers such as {cell}, where {mark!r} may mark decimals or thousands."
        fix = f"Say which with {spelled('dec', mark)} or {spelled('thousands', mark)}."
        if mark == "." and proven == {","}:
            warn(
                f"{doubt} It was read as thousands, since other columns have decimal commas. {fix}"
            )
            return ","
        if mark == "." and not proven and self.sep != ";":
            warn(f"{doubt} It was read as a decimal point. {fix}")
            return "."
        raise SamefitError(f"{doubt} {fix}")


def _readings(text: ChunkedArray, marks: str) -> dict[str, ChunkedArray]:
    plain = _parsed(text)
    if plain is not None and plain.type != pa.float64():
        return {".": plain, ",": plain}
    readings = {}
    for mark in marks:
        group = f"[{'.' if mark == ',' else ','}{_SPACES}]"
        # Digits are grouped in threes, or as in India.
        whole = rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"
        if mark == "." and plain is not None:
            readings[mark] = plain
        elif all_match(text, rf"[-+−]?(({whole})([{mark}]\d*)?([eE][-+]?\d+)?|(?i:inf|nan))"):
            digits = pc.replace_substring(pc.replace_substring_regex(text, group, ""), mark, ".")
            if (numbers := _parsed(pc.replace_substring(digits, "−", "-"))) is not None:
                readings[mark] = numbers
    return readings


def _parsed(text: ChunkedArray) -> ChunkedArray | None:
    numbers = cast(text, pa.float64())  # first, because Arrow takes 0xFF for a whole number
    if numbers is None:
        return None
    if (whole := cast(text, pa.int64(), pa.uint64())) is not None:
        return whole
    if all_match(text, r"\d+") and len(numbers.unique()) < len(text.unique()):
        return None  # IDs so long that floats would run them together
    return numbers


def _without_codes(values: ChunkedArray, options: Options) -> ChunkedArray:
    """-999 marks -999.0 too."""
    codes = [float(mark) for mark in options.missing_marks if re.fullmatch(r"-?\d+(\.\d+)?", mark)]
    if not (codes and is_numbers(values)):
        return values
    absent = pc.is_in(values.cast(pa.float64(), safe=False), pa.array(codes))
    return pc.if_else(absent, None, values)


def _not_numbers(name: str, text: ChunkedArray, date_format: str | None) -> ChunkedArray:
    # A column that is all F may well be a sex.
    if all_match(text, "T|F|(?i:true|false)") and not all_match(text, "F"):
        return pc.match_substring_regex(text, "^[Tt]")
    if date_format and (dates := _dates(text, date_format)) is not None:
        return dates
    if not all_match(text[:PROBE], r".*\d[-/., ].*\d.*"):  # spares plain text the patterns below
        return text
    if (iso := cast(text, *_ISO_TYPES)) is not None:
        return iso
    if all_match(text, rf"(\d{{4}}|\d\d?)[-/.]\d\d?[-/.](\d{{4}}|\d\d?){_CLOCK}"):
        return _local_dates(name, text)
    if all_match(text, r"(\d\d?[- ]\pL{3,9}|\pL{3,9} \d\d?,)[- ]\d{4}"):
        for form in ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"):
            if (dates := _dates(text, form)) is not None:
                return dates
    return text


def _local_dates(name: str, text: ChunkedArray) -> ChunkedArray:
    """Dates such as 31/01/2024, if only one order of day and month fits them all."""
    cell = text.drop_null()[0].as_py()
    between = re.sub(r"\d", "", cell)[0]
    clock = ["", " %H:%M", " %H:%M:%S"][cell.count(":")]
    orders = ["%Y %m %d"] if cell[:4].isdecimal() else ["%d %m %Y", "%m %d %Y"]
    formats = [order.replace(" ", between) + clock for order in orders]
    readings = [dates for form in formats if (dates := _dates(text, form)) is not None]
    if readings and readings[0].equals(readings[-1]):
        return readings[0]
    if not re.search(r"\d{4}", cell):
        formats = [form.replace("Y", "y") for form in formats]
    warn(
        f"{name!r} was left as text: its cells, such as {cell!r}, look like dates, but not in one "
        f"clear order. Pass {' or '.join(spelled('date_format', form) for form in formats)}."
    )
    return text


def _dates(text: ChunkedArray, form: str) -> ChunkedArray | None:
    try:
        times = pa.chunked_array([pd.to_datetime(text.to_pandas(), format=form)])
    except ValueError:
        return None
    return times if re.search("%[HI]", form) else times.cast(pa.date32())
