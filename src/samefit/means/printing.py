"""Tables as emmeans prints them. The rules were found by watching its output."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..display import html, text
from ..display.numbers import format_number, format_numbers, round_to, zap_small
from .grid import level_names
from .inference import groups_of

_THREE_DECIMALS = ("t.ratio", "z.ratio", "F.ratio", "Chisq")


def table_lines(table: pd.DataFrame, by: Sequence[str], estimates: str | None) -> list[str]:
    """A block for each `by` group, each with a blank line after it. `estimates` names a column."""
    digits = _digits(table[estimates].to_numpy(), table["SE"].to_numpy()) if estimates else 7
    unknown = table[estimates].isna().to_numpy() if estimates else np.full(len(table), False)
    cells = {name: _cells(name, table[name], digits, unknown) for name in table}
    if estimates:
        cells[estimates] = np.where(unknown, "nonEst", cells[estimates])
    headers, columns = [], []
    for name in table.columns.difference(by, sort=False):
        width = max(map(text.text_width, [name, *cells[name]]))
        is_number = table[name].dtype.kind in "iuf"
        headers.append(text.pad(name, width, is_number))
        columns.append(np.array([text.pad(cell, width, is_number) for cell in cells[name]]))
    lines = []
    for rows in groups_of(table, by):
        if by:
            lines.append(", ".join(f"{name} = {cells[name][rows[0]]}" for name in by) + ":")
        lines += text.matrix([""] * len(rows), headers, [own[rows].tolist() for own in columns])
        lines.append("")
    return lines


def note_lines(notes: Sequence[str]) -> list[str]:
    return [line for note in notes for line in (note + " ").split("\n")]


def table_html(title: str, table: pd.DataFrame, by: Sequence[str], notes: Sequence[str]) -> str:
    """One table, in the order of the printed blocks, with the `by` predictors first."""
    order = np.concatenate(groups_of(table, by))
    shown = table.iloc[order][[*by, *table.columns.difference(by, sort=False)]]
    shown = shown.set_axis([""] * len(shown))
    return html.page(title, html.table(shown, blank="NA"), html.notes(notes))


@np.errstate(divide="ignore", invalid="ignore")
def _digits(estimates: np.ndarray, errors: np.ndarray) -> int:
    """Enough significant digits to tell apart the ends of the narrowest interval, and at least 3."""
    reach = 2 * _zapped(errors)
    widths = round_to(2 * reach / (np.abs(_zapped(estimates)) + reach), 8)
    return max(3, round(1.51 - math.log10(widths[widths > 0].min(initial=1))))


def _zapped(values: np.ndarray) -> np.ndarray:
    finite = np.isfinite(values)
    return np.where(finite, zap_small(np.where(finite, values, 0), 7), values)


def _cells(name: str, column: pd.Series, digits: int, unknown: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "b":
        names = level_names(column)
        return np.array(names.str.rjust(names.str.len().max()))
    if column.dtype.kind not in "iuf":
        return np.array([text.escaped(label) for label in level_names(column)])
    values = _zapped(column.to_numpy(float))
    if name == "p.value":
        return np.array([_p_value(p) for p in column])
    if name in _THREE_DECIMALS:
        rounded = round_to(values, 3)
        cells = [f"{x:z.3f}" if math.isfinite(x) else format_number(x, nan="NaN") for x in rounded]
    else:
        if name == "SE":
            values = np.array([float(f"{x:.3g}") for x in values])
        elif name in ("df", "df2"):
            values = round_to(values, 2)
        cells = format_numbers(values, digits)
        # R does not widen a column for its NaN.
        cells = ["NaN" if math.isnan(x) else cell for x, cell in zip(values, cells)]
    return np.where(unknown & np.isnan(values), "NA", cells)


def _p_value(p: float) -> str:
    if math.isnan(p):
        return "NA"
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"
