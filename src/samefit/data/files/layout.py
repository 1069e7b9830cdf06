"""Where the table lies among the rows of a file or a sheet, and whether it accounts for them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise, takewhile
from statistics import mode
from typing import NamedTuple

from ...errors import SamefitError
from .options import Options, spelled

HEAD_ROWS = 200
NUMBER = re.compile(
    r"[-+−]?(\d+|\d{1,3}([.,' \xa0\u202f]\d{3})+|(?=[.,]\d))(\.\d*|,\d+)?([eE][-+]?\d+)?"
)
_OTHER_VALUE = re.compile(r"NA|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|(?i:-?inf|nan|true|false)")
# These are text unless na_strings= says otherwise, but they are never taken for names or notes.
_NO_ANSWER = re.compile(r"(?i)[-.?*]*|n\.?/?[ad]\.?|#n/a|null|none|missing|[<>]\s*[\d.,]+")


class Row(NamedTuple):
    line: int
    cells: Sequence[object]  # text, or values that a sheet stores as such; an empty one is ""
    quoted: bool = False  # whether the line starts with a quote

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def __str__(self) -> str:
        shown = " | ".join(str(cell) for cell in self.cells if cell != "")
        return f"Line {self.line} ({shown[:60]!r})"


def is_value(cell: object) -> bool:
    """Whether it is a number, a date or a logical, as opposed to a word."""
    return not isinstance(cell, str) or bool(NUMBER.fullmatch(cell) or _OTHER_VALUE.fullmatch(cell))


def wanted(rows: Iterable[Row], options: Options) -> Iterable[Row]:
    """The rows that are not empty, and that the options do not leave out."""
    above = options.skip or 0
    return (r for r in rows if r.line > above and r.line not in options.skip_rows and r.filled)


def not_data(rows: list[Row], why: str, n_max: int | None = None) -> SamefitError:
    """The refusal of rows that may not be data. `n_max` is given if they end the table."""
    lines = [row.line for row in rows[:500]]
    fix = (f"{spelled(n_max=n_max)} or " if n_max else "") + spelled(skip_rows=lines)
    keep = spelled(keep_rows=lines) if len(lines) < 10 else "keep_rows=True (--keep-rows all)"
    others = f" ({len(rows)} such lines in all)" if len(rows) > 1 else ""
    return SamefitError(f"{rows[0]} {why}{others}. If it is data, pass {keep}. If not, pass {fix}.")


class Layout:
    """The titles, the header and the first rows of data, for one way of splitting the lines."""

    def __init__(self, rows: Iterable[Row], sep: str | None, options: Options) -> None:
        head = list(islice(wanted(rows, options), HEAD_ROWS))
        if not head:
            after = f" after {spelled(skip=options.skip)}" if options.skip else ""
            raise SamefitError(f"It is empty{after}. Check that the table was saved to it.")
        self.sep = sep  # a sheet has none
        self.options = options
        # Titles come first, so the later rows show the table's shape.
        width = mode([len(row.cells) for row in reversed(head) if len(row.cells) > 1] or [1])
        full = [row for row in head if len(row.cells) == width]
        sample = [row.cells for row in full[1 + len(full) // 4 :][-30:]]
        self.numeric = [j for j, cells in enumerate(zip(*sample)) if _mostly_values(cells)]
        self._double_spaced = all(_apart(*pair) for pair in pairwise(full[-10:]))
        start = 0 if options.skip is not None else self._header_position(head, full or head)
        self.titles = head[:start]
        self.header = head[start]
        self.body = self.rows_of_data(head)
        self.names = [str(cell) for cell in self.header.cells]
        if sep == " " and self.names[0] == "#" and len(self.names) == width + 1:
            del self.names[0]  # numpy's savetxt writes the names as a comment
        # R's write.table gives the row names no heading.
        longer = all(len(row.cells) == len(self.names) + 1 for row in self.body)
        self.lacks_a_name = options.header and longer and any(r.cells[-1] != "" for r in self.body)
        if self.lacks_a_name:
            self.names.insert(0, "")

    def rows_of_data(self, rows: Iterable[Row]) -> list[Row]:
        first = self.header.line + 1 if self.options.header else self.header.line
        below = (row for row in wanted(rows, self.options) if row.line >= first)
        return list(islice(below, self.options.n_max))

    def _is_word(self, cell: object) -> bool:
        no_answer = cell in self.options.missing or _NO_ANSWER.fullmatch(str(cell))
        return not (no_answer or is_value(cell))

    def _over_numbers(self, cells: Sequence[object]) -> tuple[list[str], list[str]]:
        """A row's words and its values, in the columns of numbers."""
        cells = [cells[j] for j in self.numeric if j < len(cells)]
        return [str(c) for c in cells if self._is_word(c)], [str(c) for c in cells if is_value(c)]

    def _header_position(self, head: list[Row], full: list[Row]) -> int:
        usually_filled = mode(row.filled for row in reversed(full))
        named = []  # the rows of words above the first complete row of numbers
        for row in full:
            words, values = self._over_numbers(row.cells)
            if len(words) > len(values):
                named.append(head.index(row))
            elif values and not words and row.filled >= usually_filled:
                break
        for i, later in pairwise(named):
            if not self._is_title(head[i], head[i + 1], head[later]):
                return i
        if named and self.options.header and (head[named[-1]].filled > 1 or usually_filled < 3):
            return named[-1]
        # Nothing proves a header, so only a lone cell is a title. One name may head two columns.
        for i, (row, following) in enumerate(pairwise(head)):
            above_words = not (row.quoted or any(map(is_value, following.cells)))
            set_off = _apart(row, following) or following.filled == 1 or above_words
            title = row.filled == 1 and (usually_filled > 2 or (usually_filled == 2 and set_off))
            comment = row.cells[0] == following.cells[0] == "#"
            if not (title or comment):
                return i
        return len(head) - 1

    def _is_title(self, row: Row, following: Row, names: Row) -> bool:
        """Whether `row` is no header, given the row of words `names` further down."""
        unnamed = 1 if row.cells[0] == "" and (row.filled > 1 or names.filled == 2) else 0
        comment = str(row.cells[0]).startswith("# ")
        prose = self.sep == " " and any(str(cell).endswith((",", ":")) for cell in row.cells)
        set_apart = _apart(row, following) and not self._double_spaced
        return row.filled + unnamed < names.filled or comment or prose or set_apart

    def check_shape(self, body: list[Row]) -> None:
        """Refuse unless the header is plainly names, and each row has a cell under each."""
        if self.options.header and self.options.skip is None:
            self._check_header()
        # Unquoted decimal commas also give each row a cell too many.
        sure = self.header.quoted or (self.sep != "," and self.numeric)
        distinct = len({row.cells[0] for row in self.body}) == len(self.body)
        if self.lacks_a_name and self.options.row_names is None and not (sure and distinct):
            raise SamefitError(
                f"{body[0]} and those below have one cell more than the header. If the first is "
                f"a row name, pass {spelled(row_names=1)}. Otherwise add the missing name, pass "
                f"{spelled(skip=self.header.line)} for a title, or check {spelled(sep=self.sep)}."
            )
        width = len(self.names)
        if long := [row for row in body if len(row.cells) > width and any(row.cells[width:])]:
            raise SamefitError(
                f"Line {long[0].line} has {len(long[0].cells)} cells, but line {self.header.line} has "
                f"{width}. Quote any cell that holds the separator, pass {spelled(skip_rows=[long[0].line])}, "
                f"or correct {spelled(sep=self.sep)} or {spelled(skip=self.header.line - 1)}."
            )
        needed = max((j + 1 for j, name in enumerate(self.names) if name), default=0)
        if short := [row for row in body if len(row.cells) < needed]:
            self._refuse(short, f"has {len(short[0].cells)} of the {needed} cells", body)

    def _check_header(self) -> None:
        for title in self.titles:
            as_full = title.filled >= self.header.filled and len(title.cells) == len(self.names)
            could_be_names = as_full and not self._is_title(title, self.header, self.header)
            could_be_data = all(is_value(cell) for cell in title.cells if cell != "")
            if title.filled > 1 and (could_be_names or could_be_data):
                raise SamefitError(
                    f"{title} may be a title, the header or data. Pass "
                    f"{spelled(skip=self.header.line - 1)} if the names are on line "
                    f"{self.header.line}, or {spelled(skip=title.line - 1)} if they are on this one."
                )
        # Numbers are names if they are years, count on from words (id, 1, 2), or head row names.
        words, values = self._over_numbers(self.names)
        years = self._has_years(self.header) and not any(map(self._has_years, self.body[:1]))
        counted = words and len(values) > 1 and values == [str(n + 1) for n in range(len(values))]
        numbered = [str(row.cells[0]) for row in self.body[:2]] in (["0", "1"], ["1", "2"])
        labelled = not self.names[0] and (0 not in self.numeric or numbered or self.header.quoted)
        if values and len(values) >= len(words) and not (years or counted or labelled):
            raise SamefitError(
                f"{self.header} holds numbers, not names. Pass {spelled(header=False)} if it is "
                f"data, {spelled(skip=self.header.line - 1)} if it is the header, or a larger skip= for a title."
            )

    def _has_years(self, row: Row) -> bool:
        values = self._over_numbers(row.cells)[1]
        if not all(re.fullmatch(r"(18|19|20|21)\d\d", value) for value in values):
            return False
        years = sorted(set(map(int, values)))
        return len(years) > 1 and all(later - year <= 25 for year, later in pairwise(years))

    def check(self, body: list[Row]) -> None:
        """Refuse a wrong shape, and rows that have the right one but are plainly not data."""
        self.check_shape(body)
        if self.options.header and self.numeric and len(body) > 1:
            self._check_first_rows(body)
            again = [row for row in body if row.cells == self.header.cells]
            self._refuse(again, "is the header again", body)
            for i, (above, row) in enumerate(pairwise(body), 1):
                after_gap = _apart(above, row) and not self._double_spaced
                if after_gap and self._is_all_words(row) and not self.options.keeps(row.line):
                    why = f"may head another table, which {spelled(skip=row.line - 1)} reads"
                    self._refuse(body[i:], why, body)
        # Notes at the foot are lone cells, whose lines may be padded as a sheet's are.
        end = next((i + 1 for i in reversed(range(len(body))) if body[i].filled > 1), len(body))
        for i, row in enumerate(body[end:], end):
            if self._is_note(row, body[max(end - 20, 0) : end]):
                self._refuse(body[i:], "looks like a note below the table", body)

    def _is_all_words(self, row: Row) -> bool:
        words, values = self._over_numbers(row.cells)
        return bool(words) and not values

    def _check_first_rows(self, body: list[Row]) -> None:
        """Refuse a header of several rows. A row of words alone may be marks for missing values."""
        first, *rest = self.body
        leading = list(takewhile(self._is_all_words, self.body))
        words = [word for row in leading for word in self._over_numbers(row.cells)[0]]
        # Units and the like leave the label empty, which no other row does.
        unlabelled = first.cells[0] == "" and all(row.cells[0] != "" for row in rest)
        evident = any(re.match(r"[(\[{]|.* .*\?$", word) for word in words)  # (cm), How old?
        all_differ = len(leading) > 1 and len(set(words)) == len(words)  # marks would repeat
        if unlabelled or evident or all_differ:
            self._refuse(leading, "has words above the numbers, as units or questions do", body)
        only_years = self._has_years(first) and not any(map(self._has_years, rest))
        no_numbers = not self._over_numbers(first.cells)[1] and "-" in first.cells  # no unit
        names_repeat = len(set(self.names)) < len(self.names)
        if sum([only_years, no_numbers, unlabelled, names_repeat]) > 1:
            self._refuse([first], "looks like a second row of the header", body)

    def _is_note(self, row: Row, above: list[Row]) -> bool:
        j, note = next((j, str(cell)) for j, cell in enumerate(row.cells) if cell != "")
        cells = [str(other.cells[j]) for other in above if j < len(other.cells)]
        labelled = ":" in note and not any(":" in cell for cell in cells)
        plain_words = sum(word.islower() for word in note.split())  # so not a long name
        wordy = all(plain_words > len(cell.split()) for cell in cells)
        return self._is_word(row.cells[j]) and (labelled or wordy or all(map(is_value, cells)))

    def _refuse(self, rows: list[Row], why: str, body: list[Row]) -> None:
        """Refuse those of the rows that the user has not vouched for, if there are any."""
        if rows := [row for row in rows if not self.options.keeps(row.line)]:
            at_end = rows == body[-len(rows) :]
            raise not_data(rows, why, len(body) - len(rows) if at_end else None)


def _apart(row: Row, following: Row) -> bool:
    return following.line > row.line + 1


def _mostly_values(cells: Sequence[object]) -> bool:
    cells = [cell for cell in cells if cell not in ("", "NA")]
    return 2 * sum(map(is_value, cells)) > len(cells)
