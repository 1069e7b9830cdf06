"""A table as a paper shows it: every number rounded to text, whatever the file's format."""

import math
import numbers
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

_P_VALUE = re.compile(r"^Pr?\(|^p$|^p[ _.]adj|\bp$|p[-_. ]?val(ue)?$", re.IGNORECASE)
_DEGREES_OF_FREEDOM = re.compile(r"(\b|_)df(\b|_|\d)", re.IGNORECASE)
_NUMBER = re.compile(r"[(<>]*-?\d+(\.\d+)?(e[-+]\d+)?")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Parts(NamedTuple):
    """Of "-5.34***": "-5", ".34" and "***"."""

    whole: str
    decimals: str
    marks: str


class Numeral(str):
    """A number as text, perhaps with brackets or stars. All other text in a table is a label."""

    def parts(self) -> Parts:
        found = _NUMBER.match(self)
        if found is None:
            return Parts(str(self), "", "")
        is_scientific = bool(found[2])  # and so without a point to line up
        decimals = found[1] if found[1] and not is_scientific else ""
        return Parts(found[0].removesuffix(decimals), decimals, self[found.end() :])


class Layout(NamedTuple):
    """A rule is drawn above each row whose position is in `rules`."""

    header: list[str]
    rows: list[list[str]]
    rules: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    def numerals(self) -> list[list[Numeral]]:
        """Those of each column. A column with none is aligned on the left."""
        columns = ([row[j] for row in self.rows] for j in range(len(self.header)))
        return [[cell for cell in column if isinstance(cell, Numeral)] for column in columns]


def label(value: object) -> str:
    """On one line, and blank if it is missing."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return _CONTROL_CHARACTERS.sub(" ", str(value))


def rounded(value: float, decimals: int) -> str:
    """A number that is not zero never reads as zero: it keeps one digit."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    if abs(value) >= 1e15:
        return f"{value:.{decimals}e}"
    text = f"{value:z.{decimals}f}"
    return f"{value:.1g}" if value and not float(text) else text


def rounded_p(value: float, decimals: int = 3) -> str:
    least = 10.0**-decimals
    return f"<{least:.{decimals}f}" if 0 <= value < least else rounded(value, decimals)


def layout_of(table: pd.DataFrame, labels: int, all_p_values: bool = False) -> Layout:
    """The first `labels` columns name the rows."""
    header = [label(name) for name in table.columns]
    columns = []
    for j, name in enumerate(header):
        values = table.iloc[:, j].tolist()
        is_p_value = all_p_values or bool(_P_VALUE.search(name))
        columns.append(list(map(label, values)) if j < labels else _texts(name, values, is_p_value))
    return Layout(header, [list(row) for row in zip(*columns)])


def _texts(name: str, values: list[object], is_p_value: bool) -> list[str]:
    decimals = _decimals(np.array([value for value in values if isinstance(value, float)]))
    is_df = _DEGREES_OF_FREEDOM.search(name)

    def text(value: object) -> str:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            return label(value)
        if isinstance(value, numbers.Integral):
            return Numeral(value)
        number = float(value)
        if is_p_value:
            return Numeral(rounded_p(number))
        return Numeral(rounded(number, 0 if is_df and number.is_integer() else decimals))

    return list(map(text, values))


def _decimals(values: np.ndarray) -> int:
    """None for whole numbers. Otherwise three, or up to six if a small number needs them for two digits."""
    sizes = np.abs(values[np.isfinite(values)])
    if (sizes == np.round(sizes)).all():
        return 0
    smallest = sizes[sizes >= 1e-5].min(initial=1)
    return max(3, 1 - math.floor(math.log10(smallest)))
