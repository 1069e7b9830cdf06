"""Where the table lies among the rows of a file or a sheet, and whether it accounts for them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from statistics import mode
from typing import NamedTuple

from ...errors import SamefitError
from .options import Options, spelled

HEAD_ROWS = 200
MOST_NAMED = 500  # lines in one message
NUMBER = re.compile(
    r"[-+−]?(\d+|\d{1,3}([.,' \xa0\u202f]\d{3})+|(?=[.,]\d))(\.\d*|,\d+)?([eE][-+]?\d+)?"
)
_OTHER_VALUE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|(?i:-?inf|nan|true|false)")
# These are text unless na_strings= says otherwise, but they are never taken for names or notes.
NO_ANSWER = re.compile(
    r"[-.?*]*|n\.?/?[ad]\.?|#n/a|null|none|missing|[<>]\s*[\d.,]+", re.IGNORECASE
)


class Row(NamedTuple):
    """A cell is text, or a value that a sheet stores as such. An empty one is ""."""

    line: int
    cells: Sequence[object]
    quoted: bool = False  # whether the line starts with a quote

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def __str__(self) -> str:
        shown = " | ".join(str(cell) for cell in self.cells if cell != "")
        return f"Line {self.line} ({shown[:60]!r})"


def is_value(cell: object) -> bool:
    """Whether it is a number, a date or a logical, as opposed to a word."""
    if not isinstance(cell, str):
        return True
    return cell == "NA" or bool(NUMBER.fullmatch(cell) or _OTHER_VALUE.fullmatch(cell))


def are_years(cells: Iterable[object]) -> bool:
    """Whether these could head columns, as 2019, 2020 and 2021 do."""
    texts = [str(cell).removesuffix(".0") for cell in cells]
    if not all(re.fullmatch(r"(18|19|20|21)\d\d", text) for text in texts):
        return False
    years = sorted(set(map(int, texts)))
    return len(years) > 1 and all(later - year <= 25 for year, later in pairwise(years))


def wanted(rows: Iterable[Row], options: Options) -> Iterable[Row]:
    """The rows that are not empty, and that the options do not leave out."""
    above = options.skip or 0
    return (r for r in rows if r.line > above and r.line not in options.skip_rows and r.filled)


class Layout:
    """The titles, the header and the first rows of the body, for one way of splitting the lines."""

    def __init__(self, rows: list[Row], sep: str | None, options: Options) -> None:
        if not rows:
            after = f" after {spelled('skip', options.skip)}" if options.skip else ""
            raise SamefitError(f"It is empty{after}. Check that the table was saved to it.")
        self.sep = sep
        self.options = options
        # Titles come first, so the later rows show the table's shape.
        usual = mode([len(row.cells) for row in reversed(rows) if len(row.cells) > 1] or [1])
        self._full = [row for row in rows if len(row.cells) == usual]
        sample = self._full[1:][len(self._full) // 4 :][-30:]
        self.numeric = [j for j in range(usual) if _mostly_values(sample, j)]
        start = 0 if options.skip is not None else self._header_position(rows, usual)
        self.titles = rows[:start]
        self.header = rows[start]
        self.body = self.rows_of_data(rows)
        self.names = [_name(cell) for cell in self.header.cells]
        # R's write.table gives the row names no heading.
        self.lacks_a_name = (
            options.header
            and all(len(row.cells) == len(self.names) + 1 for row in self.body)
            and any(row.cells[-1] != "" for row in self.body)
        )
        if self.lacks_a_name:
            self.names.insert(0, "")

    def rows_of_data(self, rows: Iterable[Row]) -> list[Row]:
        first = self.header.line + 1 if self.options.header else self.header.line
        return list(islice((row for row in rows if row.line >= first), self.options.n_max))

    def _over_numbers(self, cells: Sequence[object]) -> tuple[list[object], list[object]]:
        """A row's words and its values, in the columns of numbers."""
        words, values = [], []
        for cell in (cells[j] for j in self.numeric if j < len(cells)):
            if is_value(cell):
                values.append(cell)
            elif not (NO_ANSWER.fullmatch(str(cell)) or cell in self.options.missing_marks):
                words.append(cell)
        return words, values

    def _header_position(self, rows: list[Row], width: int) -> int:
        most_filled = mode(row.filled for row in reversed(self._full))
        named: list[int] = []  # the rows of words above the first complete row of numbers
        for i, row in enumerate(rows):
            words, values = self._over_numbers(row.cells)
            if len(row.cells) == width and len(words) > len(values):
                named.append(i)
            elif len(row.cells) == width and values and row.filled >= most_filled and not words:
                break
        for i, later in pairwise(named):
            if not self._is_title(rows[i], rows[i + 1], rows[later]):
                return i
        if named and self.options.header and (rows[named[-1]].filled > 1 or most_filled < 3):
            return named[-1]
        # Nothing proves a header, so only a lone cell is a title. One name may head two columns.
        for i, (row, following) in enumerate(pairwise(rows)):
            apart = following.line > row.line + 1 or following.filled == 1 < width
            above_words = not (row.quoted or any(map(is_value, following.cells)))
            if row.filled > 1 or most_filled == 1 or not (most_filled > 2 or apart or above_words):
                return i
        return len(rows) - 1

    def _is_title(self, row: Row, following: Row, names: Row) -> bool:
        """Whether `row` is no header, given the row of words `names` further down."""
        unnamed = 1 if row.cells[0] == "" and (row.filled > 1 or names.filled == 2) else 0
        comment = str(row.cells[0]).startswith("# ")
        prose = self.sep == " " and any(str(cell).endswith((",", ":")) for cell in row.cells)
        set_apart = following.line > row.line + 1 and not self._is_double_spaced()
        return row.filled + unnamed < names.filled or comment or prose or set_apart

    def _is_double_spaced(self) -> bool:
        return all(later.line > row.line + 1 for row, later in pairwise(self._full[-10:]))

    def check(self, body: list[Row]) -> None:
        """Refuse unless the header is plainly names, and each row has a cell under each."""
        if self.options.header and self.options.skip is None:
            self._check_header()
        labels = {row.cells[0] for row in self.body}
        # Unquoted decimal commas also give each row a cell too many.
        sure = self.header.quoted or (self.sep != "," and bool(self.numeric))
        if (
            self.lacks_a_name
            and self.options.row_names is None
            and not (sure and len(labels) == len(self.body))
        ):
            raise SamefitError(
                f"{body[0]} and those below have one cell more than the header. If the first is "
                f"a row name, pass {spelled('row_names', 1)}. Otherwise add the missing name, pass "
                f"{spelled('skip', self.header.line)} for a title, or check {spelled('sep', self.sep)}."
            )
        width = len(self.names)
        needed = max((j + 1 for j, name in enumerate(self.names) if name), default=0)
        for position, row in enumerate(body):
            if len(row.cells) > width and any(cell != "" for cell in row.cells[width:]):
                raise SamefitError(
                    f"Line {row.line} has {len(row.cells)} cells, but line {self.header.line} has "
                    f"{width}. Quote any cell that holds the separator, or pass "
                    f"{spelled('skip_rows', [row.line])}, or correct {spelled('sep', self.sep)} "
                    f"or {spelled('skip', self.header.line - 1)}."
                )
            if len(row.cells) < needed and not self.options.keeps(row.line):
                short = [r for r in body[position:] if len(r.cells) < needed]
                why = f"has {len(row.cells)} of the {needed} cells"
                at_end = len(short) == len(body) - position
                raise not_data(short, why, position if at_end else None)

    def _check_header(self) -> None:
        for title in self.titles:
            filled = [cell for cell in title.cells if cell != ""]
            as_full = title.filled >= self.header.filled and len(title.cells) == len(self.names)
            could_be_names = as_full and not self._is_title(title, self.header, self.header)
            if len(filled) > 1 and (could_be_names or all(map(is_value, filled))):
                raise SamefitError(
                    f"{title} may be a title, the header or data. Pass "
                    f"{spelled('skip', self.header.line - 1)} if the names are on line "
                    f"{self.header.line}, or {spelled('skip', title.line - 1)} if they are on this one."
                )
        words, values = self._over_numbers(self.names)
        below = self._over_numbers(self.body[0].cells)[1] if self.body else []
        years = are_years(values) and not are_years(below)
        # Numbers can be names above row names, or if they count on from other names: id, 1, 2, 3.
        counted = len(values) > 1 and values == [str(n + 1) for n in range(len(values))]
        first_cells = [row.cells[0] for row in self.body[:2]]
        labelled = 0 not in self.numeric or first_cells in (["0", "1"], ["1", "2"])
        named = years or (counted and words) or (labelled and not self.names[0])
        if values and len(values) >= len(words) and not named:
            raise SamefitError(
                f"{self.header} holds numbers, not names. Pass {spelled('header', False)} if it "
                f"is data, {spelled('skip', self.header.line - 1)} if it is the header, or a "
                "larger skip= if it is a title."
            )

    def check_first_rows(self) -> None:
        """Refuse a header of several rows. A row of words alone may be marks for missing values."""
        if not (self.options.header and self.numeric and len(self.body) > 1):
            return
        leading: list[Row] = []
        seen: list[object] = []
        for row in self.body:
            words, values = self._over_numbers(row.cells)
            if values or not words or self.options.keeps(row.line):
                break
            leading.append(row)
            seen += words
        first, *rest = self.body
        # Units and the like leave the label empty, which no other row does.
        unlabelled = first.cells[0] == "" and all(row.cells[0] != "" for row in rest)
        evident = any(re.match(r"[(\[{]|.* .*\?$", str(word)) for word in seen)  # (cm), How old?
        all_differ = len(leading) > 1 and len(set(seen)) == len(seen)  # marks would repeat
        if leading and (unlabelled or evident or all_differ):
            raise not_data(leading, "has words above the numbers, as units or questions do")
        years = (are_years(self._over_numbers(row.cells)[1]) for row in self.body)
        only_years = next(years) and not any(years)
        signs = [only_years, unlabelled, len(set(self.names)) < len(self.names)]
        if sum(signs) > 1 and not self.options.keeps(first.line):
            raise not_data([first], "looks like a second row of the header")


def _mostly_values(rows: list[Row], position: int) -> bool:
    cells = [row.cells[position] for row in rows if row.cells[position] not in ("", "NA")]
    return 2 * sum(map(is_value, cells)) > len(cells)


def _name(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def not_data(rows: list[Row], why: str, n_max: int | None = None) -> SamefitError:
    """The refusal of rows that may not be data. `n_max` is given if they end the table."""
    lines = [row.line for row in rows[:MOST_NAMED]]
    fix = spelled("skip_rows", lines)
    if n_max is not None:
        fix = f"{spelled('n_max', n_max)} or {fix}"
    keep = spelled("keep_rows", lines) if len(lines) < 10 else "keep_rows=True (--keep-rows all)"
    others = f" ({len(rows)} such lines in all)" if len(rows) > 1 else ""
    return SamefitError(f"{rows[0]} {why}{others}. If it is data, pass {keep}. If not, pass {fix}.")
