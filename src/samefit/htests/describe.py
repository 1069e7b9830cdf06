"""`summary` of a table or a column."""

from abc import ABC
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..data.columns import as_vector
from ..data.table import Table
from ..data.vector import Vector
from ..display import html
from ..display.numbers import format_numbers, zap_small
from ..display.text import escaped, matrix, named_vector, pad, text_width
from ..errors import SamefitError, whole_number
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Script
from ..result import Result
from ..rlang.learning import quantiles
from ..rlang.tree import Name

_NUMBERS = ("Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max.")
_MISSING = "NA's"
_FACTORS = ("factor", "ordered")
_TIMES = ("date", "time")
# Of R's summary of a column, the entries that are numbers.
_IN_R = "local({{ s <- unclass(summary({column}, maxsum = {maxsum})); setNames(as.numeric(s), names(s))[{kept}] }})"


@dataclass(frozen=True, repr=False, eq=False)
class DataSummary(Result):
    """`figures[column]` holds its quartiles and mean, or its counts, under R's names."""

    figures: dict[str, dict[str, float]]
    columns: Mapping[str, Vector]
    source: Table | None  # None for a single column
    maxsum: int
    digits: int

    @property
    def table(self) -> pd.DataFrame:
        """A column for each of the data's, and a row for each figure that any of them has."""
        keys = dict.fromkeys(key for figures in self.figures.values() for key in figures)
        return pd.DataFrame({name: self._values(name) for name in self.figures}).reindex(list(keys))

    def __getitem__(self, key: str) -> pd.Series | float | pd.Timestamp:
        """A table's figures for one column, or a column's one figure."""
        if self.source is not None:
            return self._values(key)
        (name,) = self.figures
        return self._values(name)[key]

    def _values(self, name: str) -> pd.Series:
        figures: dict[str, object] = dict(self.figures[name])
        column = self.columns[name]
        if column.kind in _TIMES:
            unit = "D" if column.kind == "date" else "s"
            for key in _NUMBERS:
                figures[key] = pd.to_datetime(figures[key], unit=unit, utc=True).tz_convert(
                    column.zone
                )
        return pd.Series(figures, name=name)

    def _texts(self, name: str) -> dict[str, str]:
        """The column's entries as R writes them."""
        column, figures = self.columns[name], self.figures[name]
        counts = {key: f"{value:.0f}" for key, value in figures.items()}
        if column.kind == "text":
            return counts | {"Class": "character", "Mode": "character"}
        if column.kind == "logical":
            return {"Mode": "logical"} | counts
        if column.kind in _FACTORS:
            width = max(map(len, counts.values()), default=0)
            return {key: count.rjust(width) for key, count in counts.items()}
        values = np.array([figures[key] for key in _NUMBERS])
        if column.kind in _TIMES:
            return counts | dict(zip(_NUMBERS, _time_texts(column, values)))
        finite = np.isfinite(values)
        values[finite] = zap_small(values[finite], self.digits + 4)
        if np.isnan(values).all():
            return counts | dict.fromkeys(_NUMBERS, " NA") | {"Mean": "NaN"}
        return counts | dict(zip(_NUMBERS, format_numbers(values, self.digits, nan="NaN")))

    def _lines(self) -> list[str]:
        if self.source is None:
            (name,) = self.figures
            texts = self._texts(name)
            quote = '"' if self.columns[name].kind in _TIMES else ""
            cells = [quote + text + quote for text in texts.values()]
            return named_vector(list(texts), cells) if texts else ["integer(0)"]
        headers = []
        columns = []
        for name in self.figures:
            plain = self._texts(name)
            texts = {escaped(key): text for key, text in plain.items()}
            key_width = max(map(text_width, texts), default=0)
            first = next(iter(plain), "")
            colon = key_width - len(escaped(first)) + len(first)  # as R measures it
            is_text = self.columns[name].kind in ("text", "logical")
            value_width = max(map(len, texts.values())) if is_text else 0
            # The name stands over the colons.
            headers.append(" " * int(colon - text_width(name) / 2) + name)
            columns.append(
                [
                    f"{pad(key, key_width, right=False)}:{text.ljust(value_width)}  "
                    for key, text in texts.items()
                ]
            )
        height = max(map(len, columns))
        columns = [cells + [""] * (height - len(cells)) for cells in columns]
        return matrix([""] * height, headers, columns, right=False)

    def _repr_html_(self) -> str:
        """A row for each column, and one table for those that have the same figures."""
        alike: dict[tuple[str, ...], dict[str, dict[str, str]]] = {}
        for name in self.figures:
            texts = self._texts(name)
            alike.setdefault(tuple(key for key in texts if key != _MISSING), {})[name] = texts
        frames = (pd.DataFrame(list(rows.values()), list(rows)) for rows in alike.values())
        return html.page("Summary", *map(html.table, frames))

    def recipe(self, script: Script) -> Recipe:
        index = None
        if self.source is not None:
            self.source.check_unchanged()
            index = self.source.index
        data = script.data(self.columns, index)
        codes = {name: f"{data}${script.code(Name(name))}" for name in self.columns}
        quantities = {}
        for name, figures in self.figures.items():
            kind = self.columns[name].kind
            kept = {"text": "1", "logical": "-1"}.get(kind, "")
            code = _IN_R.format(column=codes[name], maxsum=self.maxsum, kept=kept)
            values = pd.Series(figures, dtype=float)
            if kind in _TIMES and _MISSING in figures:
                code = f'c({code}[1:6], "NA\'s" = sum(is.na({codes[name]})))'
            # A mean of zero has noise in proportion to the values.
            largest = np.nan_to_num(values.abs().max(), posinf=0)
            noise = np.where(values.index == "Mean", 1e-15 * largest, 0)
            quantities[name] = Quantity(values, code, noise, itemized=True)
        if self.source is None:
            (shown,) = codes.values()
        else:
            names = ", ".join(script.code(Name(name)) for name in self.columns)
            shown = f"subset({data}, select = c({names}))"
        return Recipe(f"summary({shown}, maxsum = {self.maxsum})", quantities)


def _time_texts(column: Vector, values: np.ndarray) -> list[str]:
    if np.isnan(values).any():
        return ["NA"] * len(values)
    texts = column.labels_of(np.floor(values))
    if all(len(text) == len(texts[0]) for text in texts):
        return texts
    return [text if " " in text else text + " 00:00:00" for text in texts]


@generics.method(generics.tidy, DataSummary)
def _tidy(summary: DataSummary) -> pd.DataFrame:
    """A row for each figure of each column."""
    rows = [(name, *figure) for name in summary.figures for figure in summary._values(name).items()]
    return pd.DataFrame(rows, columns=["variable", "statistic", "value"])


def _figures(column: Vector, maxsum: int) -> dict[str, float]:
    if column.kind == "text":
        return {"Length": float(column.length)}
    missing = column.missing()
    absent = {_MISSING: float(missing.sum())} if missing.any() else {}
    present = column.data[~missing] if absent else column.data
    if column.kind == "logical":
        counts = np.bincount(present.astype(np.intp), minlength=2)
        return {key: float(n) for key, n in zip(("FALSE", "TRUE"), counts) if n} | absent
    if column.kind in _FACTORS:
        counts = np.bincount(present, minlength=len(column.labels)).astype(float)
        room = maxsum - len(absent)
        if len(counts) <= room:
            return dict(zip(column.labels, counts.tolist())) | absent
        commonest, others = np.split(np.argsort(-counts, kind="stable"), [room - 1])
        shown = {column.labels[j]: float(counts[j]) for j in commonest}
        return shown | {"(Other)": float(counts[others].sum())} | absent
    values = present.astype(float, copy=False)
    with np.errstate(invalid="ignore"):
        figures = quantiles(values, np.array([0, 0.25, 0.5, 0.5, 0.75, 1]))
        figures[_NUMBERS.index("Mean")] = values.mean() if len(values) else np.nan
    return dict(zip(_NUMBERS, figures.tolist())) | absent


class _OtherLibrary(ABC):  # noqa: B024
    """The tables and columns of libraries that we do not import."""

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return other.__module__.partition(".")[0] in ("polars", "pyarrow", "dask", "dask_expr")


_COLUMNS = (pd.Series, pd.Index, pd.api.extensions.ExtensionArray, np.ndarray, list, tuple, range)


@generics.method(generics.summary, pd.DataFrame, Mapping, _OtherLibrary, *_COLUMNS)
def _summary(data: object, maxsum: int | None = None, digits: int = 4) -> DataSummary:
    """`maxsum` is the most counts to show of a factor: 7 in a table, and 100 for a single column."""
    entries = list(data.values()) if isinstance(data, Mapping) else data
    if isinstance(entries, list | tuple) and entries and isinstance(entries[0], Result):
        raise SamefitError("summary takes one model. For several side by side, use modelsummary.")
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = {f"V{j + 1}": column for j, column in enumerate(data.T)}
    table = None
    if isinstance(data, Mapping) or hasattr(type(data), "columns"):
        table = Table(data)
        if not table.names:
            raise SamefitError("The table has no columns.")
        columns = {name: table[name] for name in table.names}
        table.check_unchanged()
    else:
        name = str(getattr(data, "name", None) or "x")
        column = as_vector(data, name)
        columns = {name: column._replace(data=column.data.copy())}
    if maxsum is None:
        maxsum = 7 if table else 100
    maxsum = whole_number("maxsum", maxsum, least=3)
    figures = {name: _figures(column, maxsum) for name, column in columns.items()}
    return DataSummary(figures, columns, table, maxsum, whole_number("digits", digits))
