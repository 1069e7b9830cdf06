"""Vectors, matrices and data frames as R lays them out at width 80."""

import unicodedata
from collections.abc import Sequence

import pandas as pd

from .numbers import format_numbers

WIDTH = 80
MAX_CELLS = 99_999  # R's max.print
_ESCAPES = dict(zip("\\\a\b\f\n\r\t\v", "\\abfnrtv"))


def text_width(text: str) -> int:
    """Columns taken in a terminal: two for a Chinese character, none for an accent."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if unicodedata.category(char) not in ("Mn", "Me", "Cf")
    )


def escaped(text: str) -> str:
    """`text` with backslashes and control characters spelt out, as R prints a string."""
    if text.isprintable() and "\\" not in text:
        return text
    return "".join(_escaped_character(char) for char in text)


def _escaped_character(char: str) -> str:
    if char in _ESCAPES:
        return "\\" + _ESCAPES[char]
    if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp"):
        return f"\\{ord(char):03o}" if char.isascii() else f"\\u{ord(char):04x}"
    return char


def pad(text: str, width: int, right: bool = True) -> str:
    space = " " * (width - text_width(text))
    return space + text if right else text + space


def row_names(index: pd.Index) -> list[str]:
    return [str(label) for label in index]


def named_vector(names: Sequence[str], cells: Sequence[str], gap: int = 1) -> list[str]:
    names = [escaped(name) for name in names]
    width = max(map(text_width, [*names, *cells]))
    per_line = max(1, WIDTH // (width + gap))
    return [
        "".join(pad(text, width) + " " * gap for text in texts[start : start + per_line])
        for start in range(0, len(cells), per_line)
        for texts in (names, cells)
    ]


def matrix(
    rows: Sequence[str],
    headers: Sequence[str],
    columns: Sequence[Sequence[str]],
    right: bool = True,
    gap: int = 1,
) -> list[str]:
    """Columns of text beside their row names, continued below where they pass the width."""
    shown = min(len(rows), MAX_CELLS // max(1, len(columns)))
    stub = ["", *map(escaped, rows[:shown])]
    stub_width = max(map(text_width, stub))
    stub = [pad(text, stub_width, right=False) for text in stub]
    panels: list[list[list[str]]] = []
    used = WIDTH
    for header, cells in zip(headers, columns):
        texts = [escaped(header), *cells[:shown]]
        width = max(map(text_width, texts))
        if used + width + gap >= WIDTH:
            panels.append([stub])
            used = stub_width
        panels[-1].append([pad(text, width, right) for text in texts])
        used += width + gap
    lines = [(" " * gap).join(line) for panel in panels for line in zip(*panel)]
    if omitted := len(rows) - shown:
        count = "1 row" if omitted == 1 else f"{omitted} rows"
        lines.append(f" [ reached 'max' / getOption(\"max.print\") -- omitted {count} ]")
    return lines


def number_table(table: pd.DataFrame, digits: int = 7, nan: str = "NA") -> list[str]:
    """A numeric matrix or data frame: each column has its own layout."""
    columns = [format_numbers(column, digits, nan) for column in table.to_numpy(float).T]
    return matrix(row_names(table.index), row_names(table.columns), columns)
