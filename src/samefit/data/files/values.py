"""What a column of text holds: numbers, logicals, dates or text."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import SamefitError, suggestion, warn
from .options import Options, spelled

# A model counts dates in days, as R does; datetime64 would make them seconds.
DATE = pd.ArrowDtype(pa.date32())

_PROBE = 100  # cells tried first, since a failure over a whole column is slow
_SPACES = " \xa0\u202f\u2009'’"
_OTHER_MARK = {".": ",", ",": "."}
_TRUE, _FALSE = "T|TRUE|True|true", "F|FALSE|False|false"
_CLOCK = r"( \d\d?:\d\d(:\d\d)?)?"


class Column(NamedTuple):
    """`numbers` has a reading for each decimal mark that makes numbers of all the cells."""

    text: pa.ChunkedArray
    numbers: dict[str, pa.ChunkedArray]


def typed_columns(
    names: list[str], texts: list[pa.ChunkedArray], sep: str | None, options: Options
) -> list[pd.Series]:
    missing = pa.array(options.missing_marks())
    marks = options.decimal_mark or ".,"
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list(pool.map(lambda text: _column(text, missing, marks), texts))
    for name in options.as_text or ():
        if name not in names:
            raise SamefitError(f"There is no column {name!r}. {suggestion(name, names)}")
        columns[names.index(name)].numbers.clear()
    proven = {mark for column in columns if len(column.numbers) == 1 for mark in column.numbers}
    # -999 marks -999.0 too.
    codes = [float(m) for m in options.missing_marks() if re.fullmatch(r"-?\d+(\.\d+)?", m)]
    series = []
    for name, column in zip(names, columns):
        if column.numbers:
            values = _numbers(name, column, proven, sep).to_pandas()
            series.append(values.mask(values.isin(codes)) if codes else values)
        elif name in (options.as_text or ()):
            series.append(column.text.to_pandas())
        else:
            series.append(_not_numbers(name, column.text, options.date_format))
    return series


def _column(text: pa.ChunkedArray, missing: pa.Array, marks: str) -> Column:
    if text.type != pa.string():
        return Column(text, dict.fromkeys(".," if text.type == pa.int64() else ".", text))
    text = _nulled(text, missing)
    plain = _cast(text, pa.int64(), pa.float64())
    if plain is None:
        text = _nulled(pc.utf8_trim_whitespace(text), missing)
        plain = _cast(text, pa.int64(), pa.float64())
    if plain is not None and plain.type == pa.int64():
        return Column(text, dict.fromkeys(".,", plain))
    readings = {
        mark: plain if mark == "." and plain is not None else _marked(text, mark) for mark in marks
    }
    numbers = {mark: values for mark, values in readings.items() if values is not None}
    return Column(text, numbers)


def _nulled(text: pa.ChunkedArray, missing: pa.Array) -> pa.ChunkedArray:
    absent = pc.is_in(text, missing)
    return pc.if_else(absent, None, text) if pc.any(absent).as_py() else text


def _cast(text: pa.ChunkedArray, *types: pa.DataType) -> pa.ChunkedArray | None:
    for kind in types:
        try:
            text.slice(0, _PROBE).cast(kind)
            # By chunk, so that the first bad one ends the attempt.
            return pa.chunked_array([chunk.cast(kind) for chunk in text.chunks], kind)
        except pa.ArrowInvalid:
            continue
    return None


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    return all(
        pc.all(pc.match_substring_regex(part, f"^({pattern})$"), min_count=0).as_py()
        for part in (text.slice(0, _PROBE), text)
    )


def _marked(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    """The numbers, if all cells are numbers with this decimal mark and any thousands marks."""
    if mark == "," and (plain := _plain_with_commas(text)) is not None:
        return plain
    group = f"[{_OTHER_MARK[mark]}{_SPACES}]"
    whole = rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"  # the last is India's
    if not _all_match(text, rf"[-+−]?(({whole})([{mark}]\d*)?([eE][-+]?\d+)?|(?i:inf|nan))"):
        return None
    text = pc.replace_substring_regex(text, group, "")
    text = pc.replace_substring(pc.replace_substring(text, mark, "."), "−", "-")
    return _cast(text, pa.int64(), pa.float64())


def _plain_with_commas(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Without patterns, which take several times as long."""
    for part in (text.slice(0, _PROBE), text):
        if pc.any(pc.match_substring(part, ".")).as_py():
            return None
        numbers = _cast(pc.replace_substring(part, ",", "."), pa.int64(), pa.float64())
        if numbers is None:
            return None
    return numbers


def _numbers(name: str, column: Column, proven: set[str], sep: str | None) -> pa.ChunkedArray:
    """Choose between the readings of a column whose cells are all like 1.234, or all like 1,234."""
    first, *other = column.numbers.values()
    if not other or first is other[0]:
        return first
    marked = column.text.filter(pc.match_substring_regex(column.text, "[.,]"))
    if not len(marked):
        return first
    cell = marked[0].as_py()
    mark = "." if "." in cell else ","
    point_is_sure = sep is None or (sep == "," and "," not in proven)
    if proven == {mark} or (mark == "." and point_is_sure):
        return column.numbers[mark]
    if mark == "," and proven == {"."}:
        return column.numbers["."]
    doubt = f"{name!r} has numbers such as {cell}, where {mark!r} may mark decimals or thousands."
    fix = f"Say which with {spelled('dec', mark)} or {spelled('thousands', mark)}."
    if mark == "." and proven == {","}:
        warn(f"{doubt} It was read as thousands, since other columns have decimal commas. {fix}")
        return column.numbers[","]
    if mark == "." and sep != ";":
        warn(f"{doubt} It was read as a decimal point. {fix}")
        return column.numbers["."]
    raise SamefitError(f"{doubt} {fix}")


def _not_numbers(name: str, text: pa.ChunkedArray, date_format: str | None) -> pd.Series:
    if _all_match(text, f"{_TRUE}|{_FALSE}"):
        truth = pc.match_substring_regex(text, "^[Tt]").to_pandas()
        return truth.astype("boolean") if text.null_count else truth
    if date_format and (dates := _dates(text, date_format)) is not None:
        return dates
    iso = _cast(
        text, pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns")
    )
    if iso is not None:
        return pd.Series(iso, dtype=DATE) if iso.type == pa.date32() else iso.to_pandas()
    if _all_match(text, rf"(\d{{4}}|\d\d?)[-/.]\d\d?[-/.](\d{{4}}|\d\d?){_CLOCK}"):
        return _local_dates(name, text)
    if _all_match(text, r"(\d\d?[- ]\pL{3,9}|\pL{3,9} \d\d?,)[- ]\d{4}"):
        for form in ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"):
            if (dates := _dates(text, form)) is not None:
                return dates
    return text.to_pandas()


def _local_dates(name: str, text: pa.ChunkedArray) -> pd.Series:
    """Dates such as 31/01/2024, if only one order of day and month fits them all."""
    cell = text.drop_null()[0].as_py()
    between = re.sub(r"\d", "", cell)[0]
    clock = ["", " %H:%M", " %H:%M:%S"][cell.count(":")]
    orders = ["%Y %m %d"] if cell[:4].isdecimal() else ["%d %m %Y", "%m %d %Y"]
    formats = [order.replace(" ", between) + clock for order in orders]
    readings = [dates for form in formats if (dates := _dates(text, form)) is not None]
    if len(readings) == 1 or (readings and readings[0].equals(readings[1])):
        return readings[0]
    if not re.search(r"\d{4}", cell):
        formats = [form.replace("Y", "y") for form in formats]
    warn(
        f"{name!r} was left as text: its cells, such as {cell!r}, look like dates, but not in one "
        f"clear order. Pass {' or '.join(spelled('date_format', form) for form in formats)}."
    )
    return text.to_pandas()


def _dates(text: pa.ChunkedArray, form: str) -> pd.Series | None:
    try:
        times = pd.to_datetime(text.to_pandas(), format=form)
    except ValueError:
        return None
    return times if re.search("%[HI]", form) else times.dt.date.astype(DATE)
