"""Pieces of a notebook view. All text is escaped here; colours come from the page's theme."""

import numbers
from collections.abc import Callable, Iterable
from html import escape

import pandas as pd

from .coefficients import LEGEND, stars
from .numbers import format_number, format_p_values

MOST_ROWS, MOST_COLUMNS = 60, 24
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


def table(frame: pd.DataFrame, decorate: Decoration | None = None, blank: str = "") -> str:
    """A long or wide table keeps its two ends. A column named `Pr(...)` gets stars."""
    rows, columns = _ends(len(frame), MOST_ROWS), _ends(frame.shape[1], MOST_COLUMNS)
    names = [str(name) for name in frame.columns]
    starred = any(name.startswith("Pr(") for name in names)

    def cell(i: int | None, j: int | None) -> str:
        if i is None or j is None:
            return _cell("td", "…")
        value = frame.iat[i, j]
        text, style = _text(value, names[j], blank), ""
        if decorate:
            text, style = decorate(i, j, text)
        mark = (
            _cell("td", "" if isinstance(value, str) else stars(value), "padding-left:0", "left")
            if _starred(names, j)
            else ""
        )
        return _cell("td", text, style) + mark

    rule = f"border-bottom:{_RULE}"
    head = _cell("th", "", rule) + "".join(
        _cell("th", "…" if j is None else names[j], rule)
        + _cell("th", "", rule) * _starred(names, j)
        for j in columns
    )
    body = "".join(
        "<tr>"
        + _cell("th", "…" if i is None else str(frame.index[i]), "font-weight:400", "left")
        + "".join(cell(i, j) for j in columns)
        + "</tr>"
        for i in rows
    )
    style = f"border-collapse:collapse;margin:.4em 0;color:inherit;{rule};border-top:{_RULE}"
    cut = None in rows or None in columns
    footer = [LEGEND] * starred + [f"{len(frame):,} rows × {len(names):,} columns"] * cut
    return (
        f'<table style="{style}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        + notes(footer)
    )


def _starred(names: list[str], j: int | None) -> bool:
    return j is not None and names[j].startswith("Pr(")


def _ends(count: int, most: int) -> list[int | None]:
    if count <= most:
        return [*range(count)]
    return [*range(most // 3), None, *range(count - most // 3, count)]


def _cell(tag: str, text: str, style: str = "", align: str = "right") -> str:
    return f'<{tag} style="{_CELL}text-align:{align};{style}">{escape(text)}</{tag}>'


def _text(value: object, column: str, blank: str) -> str:
    if pd.isna(value):
        return blank
    if isinstance(value, numbers.Integral) or not isinstance(value, numbers.Real):
        return str(value)
    if column.startswith("Pr("):
        return format_p_values([float(value)], 3)[0]
    return format_number(float(value), 5)
