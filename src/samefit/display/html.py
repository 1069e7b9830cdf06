"""Pieces of a notebook view. All text is escaped here; colours come from the page's theme."""

import numbers
from collections.abc import Callable, Iterable
from html import escape

import numpy as np
import pandas as pd

from .coefficients import LEGEND, format_statistics, is_p_value, is_statistic, stars
from .numbers import format_numbers, format_p_values

MOST_ROWS = 60
MOST_COLUMNS = 24
_RULE = "1px solid rgba(128,128,128,.5)"
_CELL = "padding:.2em .7em;white-space:nowrap;border:0;"
# Keeps MathJax from reading a name such as "$ per $" as mathematics.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"

# Given a cell's row and column positions and its text: the text to show, and extra CSS.
Decoration = Callable[[int, int, str], tuple[str, str]]


def page(title: str, *parts: str) -> str:
    heading = f'<div style="font-weight:600;margin-bottom:.2em">{escape(title)}</div>'
    style = "font-variant-numeric:tabular-nums;overflow-x:auto;line-height:1.45"
    return f'<div class="samefit {_NO_MATHS}" style="{style}">{heading}{"".join(parts)}</div>'


def code(text: str) -> str:
    text = text if len(text) <= 600 else text[:600] + " …"
    return f'<div style="font-family:monospace;opacity:.85">{escape(text)}</div>'


def notes(lines: Iterable[str]) -> str:
    texts = (escape(line.strip()) for line in lines if line.strip())
    return "".join(f'<div style="opacity:.85;font-size:.92em">{text}</div>' for text in texts)


def table(
    frame: pd.DataFrame, decorate: Decoration | None = None, blank: str = "", digits: int = 5
) -> str:
    """Each column has one layout, so that its decimals line up, and p-values get stars.

    A long or wide table keeps its two ends.
    """
    rows = _ends(len(frame), MOST_ROWS)
    columns = _ends(frame.shape[1], MOST_COLUMNS)
    shown = [i for i in rows if i is not None]
    rule = f"border-bottom:{_RULE}"
    head = _cell("th", "", rule)
    body = {i: _cell("th", str(frame.index[i]), "font-weight:400", "left") for i in shown}
    footer = []
    for j in columns:
        name = "…" if j is None else str(frame.columns[j])
        values = ["…"] * len(shown) if j is None else frame.iloc[shown, j].tolist()
        head += _cell("th", name, rule)
        for i, text in zip(shown, _column_texts(name, values, blank, digits)):
            style = ""
            if decorate and j is not None:
                text, style = decorate(i, j, text)
            body[i] += _cell("td", text, style)
        if is_p_value(name):
            head += _cell("th", "", rule)
            footer = [LEGEND]
            for i, p in zip(shown, values):
                mark = stars(p) if isinstance(p, float) else ""
                body[i] += _cell("td", mark, "padding-left:0", "left")
    gap = _cell("td", "…") * head.count("<th ")
    lines = "".join(f"<tr>{gap if i is None else body[i]}</tr>" for i in rows)
    if None in rows or None in columns:
        footer.append(f"{len(frame):,} rows × {frame.shape[1]:,} columns")
    style = f"border-collapse:collapse;margin:.4em 0;color:inherit;{rule};border-top:{_RULE}"
    contents = f"<thead><tr>{head}</tr></thead><tbody>{lines}</tbody>"
    return f'<table style="{style}">{contents}</table>{notes(footer)}'


def _ends(count: int, most: int) -> list[int | None]:
    if count <= most:
        return [*range(count)]
    return [*range(most // 3), None, *range(count - most // 3, count)]


def _cell(tag: str, text: str, style: str = "", align: str = "right") -> str:
    return f'<{tag} style="{_CELL}text-align:{align};{style}">{escape(text)}</{tag}>'


def _column_texts(name: str, values: list, blank: str, digits: int) -> list[str]:
    """The column's numbers in one layout. It may also hold text and missing values."""
    texts = [blank if pd.isna(value) else str(value) for value in values]
    positions = [i for i, value in enumerate(values) if _is_number(value)]
    if all(isinstance(values[i], numbers.Integral) for i in positions):
        return texts
    column = np.array([values[i] for i in positions], dtype=float)
    if is_p_value(name):
        formatted = format_p_values(column, 3)
    elif is_statistic(name):
        formatted = format_statistics(column, digits)
    else:
        formatted = format_numbers(column, digits, fixed=name.lower().endswith("df"))
    for i, text in zip(positions, formatted):
        texts[i] = text.strip()
    return texts


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and not pd.isna(value)
