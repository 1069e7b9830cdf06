"""R's vectors: numbers, logicals, dates, text and factors, each with NA."""

import datetime
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..display.numbers import format_number
from ..errors import SamefitError

CODED = ("text", "factor", "ordered")
LARGEST_EXACT = 2**53  # beyond this, a float cannot tell all whole numbers apart
SECONDS_PER_DAY = 86_400


class Unnamed(tuple[str, ...]):
    """The labels 1, 2, ... of a matrix whose columns have no names of their own."""


class ColumnUnit(int):
    """The unit of a column of time differences. A formula may rescale it, as in wait / 86400."""


class Vector(NamedTuple):
    """A column or a constant.

    Kinds in `CODED` hold positions in `labels`, with -1 for NA. The others (double, integer,
    logical, date in days, time in seconds) hold numbers of any dtype, with NaN for NA; a matrix
    has a column for each of its `labels`, and `data[j]` is column j.
    """

    kind: str
    data: np.ndarray
    labels: tuple[str, ...] = ()
    contrast: object = None  # set by C()
    zone: datetime.tzinfo | str | None = None  # of a time
    exact: np.ndarray | None = None  # long whole numbers, where NA has made `data` floats
    unit: int | None = None  # of a span between dates or times, in seconds
    cells: str = "double"  # the kind of a matrix's cells, which may also be "logical"

    @property
    def length(self) -> int:
        return self.data.shape[-1]

    @property
    def coded(self) -> bool:
        return self.kind in CODED

    @property
    def is_dated(self) -> bool:
        return self.kind in ("date", "time")

    def numbers(self) -> np.ndarray:
        if self.coded:
            what = "text" if self.kind == "text" else "a factor"
            odd = first_non_number(self.labels)
            example = "" if odd is None else f", such as {odd!r}"
            raise SamefitError(
                f"Numbers are needed here, but this is {what}{example}. "
                "Clean the column, or convert it with as.numeric(as.character(...))."
            )
        return self.data.astype(float, copy=False)

    def missing(self) -> np.ndarray:
        if self.coded:
            return self.data < 0
        return np.isnan(self.data).any(axis=0) if self.data.ndim == 2 else np.isnan(self.data)

    def take(self, rows: np.ndarray | slice) -> "Vector":
        data = self.data[..., rows] if isinstance(rows, slice) else self.data.take(rows, axis=-1)
        return self._replace(data=data, exact=None if self.exact is None else self.exact[rows])

    def take_or_na(self, rows: np.ndarray) -> "Vector":
        """As `take`, with NA for a position of -1."""
        if (rows >= 0).all():
            return self.take(rows)
        na = np.full((*self.data.shape[:-1], 1), -1 if self.coded else np.nan)
        exact = None if self.exact is None else np.append(self.exact, self.exact[:1])
        if self.kind == "integer" and self.data.dtype.kind != "f":
            return integers(np.append(self.data, np.zeros(1, self.data.dtype))[rows], rows < 0)
        return self._replace(data=np.append(self.data, na, axis=-1), exact=exact).take(rows)

    def with_numbers(self, data: np.ndarray) -> "Vector":
        """Other numbers of the same kind."""
        return self._replace(data=data, exact=None, cells="double")

    def with_truths(self, truth: np.ndarray) -> "Vector":
        """A logical for each element, or for each cell of a matrix."""
        if truth.size == self.length:
            return Vector("logical", truth.ravel())
        return Vector("matrix", truth.astype(float), self.labels, cells="logical")

    def flattened(self) -> "Vector":
        """The cells of a matrix, down its columns as R counts them."""
        return Vector(self.cells, self.data.ravel()) if self.data.ndim == 2 else self

    def factorized(self) -> tuple[np.ndarray, np.ndarray]:
        """A code for each element, with -1 for NA, and the distinct values that they stand for."""
        if self.exact is None and not self.coded:
            codes, distinct = pd.factorize(self.data)
        else:
            present = ~self.missing()
            codes = np.full(self.length, -1)
            values = self.data if self.exact is None else self.exact
            codes[present], distinct = pd.factorize(values[present])
        whole = self.kind == "integer" and distinct.dtype.kind == "f"
        if whole and (np.abs(distinct) < LARGEST_EXACT).all():
            distinct = distinct.astype(np.int64)
        return codes, distinct

    def level_numbers(self) -> "Vector":
        """R's `as.integer` of a factor, which counts the levels from 1."""
        return Vector("integer", np.where(self.data < 0, np.nan, self.data + 1.0))

    def lookup(self, per_label: Sequence[object] | np.ndarray, na: object) -> np.ndarray:
        """A value for each element, given one for each label."""
        return np.array([*per_label, na]).take(self.data)

    def recoded(self, labels: tuple[str, ...]) -> "Vector":
        """The same elements as positions in `labels`; NA where they are not among them."""
        if labels == self.labels:
            return self
        position = {label: code for code, label in enumerate(labels)}
        codes = self.lookup([position.get(label, -1) for label in self.labels], -1)
        return self._replace(data=codes, labels=labels)

    def used(self) -> np.ndarray:
        """Which labels occur."""
        seen = np.zeros(len(self.labels) + 1, dtype=bool)
        seen[self.data] = True
        return seen[:-1]

    def used_labels(self) -> list[str]:
        return list(compress(self.labels, self.used()))

    def as_text(self) -> "Vector":
        """R's `as.character`."""
        if self.coded:
            return Vector("text", self.data, self.labels)
        if self.data.ndim == 2:
            return self.single_column().as_text()
        codes, distinct = self.factorized()
        return coded("text", codes, self.labels_of(distinct))

    def single_column(self) -> "Vector":
        if self.data.ndim == 1:
            return self
        if len(self.data) > 1:
            raise SamefitError(f"One column is needed here, but this has {len(self.data)}.")
        return self.flattened()

    def labels_of(self, values: np.ndarray) -> list[str]:
        """Numbers of this vector's kind as R names them."""
        if self.kind == "logical":
            return ["TRUE" if value else "FALSE" for value in values]
        if self.kind == "integer" and np.isfinite(values.astype(float)).all():
            return [str(int(value)) for value in values]
        if self.kind == "date":
            return list(map(str, np.floor(values).astype("int64").astype("datetime64[D]")))
        if self.kind == "time":
            times = pd.to_datetime(values, unit="s", utc=True).round("us").tz_convert(self.zone)
            stamps = times.strftime("%Y-%m-%d %H:%M:%S.%f")
            return [stamp.rstrip("0").rstrip(".").removesuffix(" 00:00:00") for stamp in stamps]
        return [format_number(value, 15) for value in values]


def coded(kind: str, codes: np.ndarray, labels: Iterable[str]) -> Vector:
    """A coded vector in which labels that read the same are one."""
    # An accent may be part of its letter, or a character after it.
    vector = Vector(kind, codes, tuple(unicodedata.normalize("NFC", label) for label in labels))
    return vector.recoded(tuple(dict.fromkeys(vector.labels)))


def texts(values: Sequence[str | None]) -> Vector:
    codes, labels = pd.factorize(np.array(values, dtype=object))
    return coded("text", codes, labels)


def integers(values: np.ndarray, missing: np.ndarray) -> Vector:
    """Whole numbers of any size. `values` holds anything where they are `missing`."""
    if values.dtype != object and not missing.any():
        return Vector("integer", values)
    data = np.where(missing, np.nan, values.astype(float))
    is_long = (np.abs(data) >= LARGEST_EXACT).any()
    return Vector("integer", data, exact=values if is_long else None)


def doubles(values: ArrayLike) -> Vector:
    return Vector("double", np.atleast_1d(np.asarray(values, dtype=float)))


def matrix(
    columns: np.ndarray, names: Sequence[str] | None = None, cells: str = "double"
) -> Vector:
    """`columns[j]` is column j. A single column is held as a plain vector."""
    if len(columns) == 1:
        return Vector(cells, columns[0])
    labels = Unnamed(str(j + 1) for j in range(len(columns))) if names is None else tuple(names)
    return Vector("matrix", columns, labels, cells=cells)


def kind_of_cells(vectors: Iterable[Vector]) -> str:
    """For a matrix that is made of these vectors."""
    return "logical" if all("logical" in (x.kind, x.cells) for x in vectors) else "double"


def logical(truth: np.ndarray, missing: np.ndarray | None = None) -> Vector:
    if missing is not None and missing.any():
        return Vector("logical", np.where(missing, np.nan, truth))
    return Vector("logical", truth)


def parse_number(text: str) -> float:
    """R's `as.numeric` of one string."""
    try:
        return np.nan if "_" in text or not text.isascii() else float(text)
    except ValueError:
        return np.nan


def first_non_number(labels: Iterable[str]) -> str | None:
    return next((label for label in labels if np.isnan(parse_number(label))), None)
