"""Values as R code."""

import math
from collections.abc import Iterable

import numpy as np

from ..data.vector import Vector
from ..rlang.deparse import quote_text


def number(value: float) -> str:
    """Short decimals as they are, and others to 17 digits: R can misread their shortest form by a bit."""
    if math.isnan(value):
        return "NA"
    short = f"{value:.6g}"
    exact = float(short) == value and "e" not in short
    return (short if exact else f"{value:.17g}").replace("inf", "Inf")


def numbers(values: Iterable[float]) -> str:
    return f"c({', '.join(map(number, values))})"


def strings(values: Iterable[str]) -> str:
    return f"c({', '.join(map(quote_text, values))})"


def plain(vector: Vector) -> np.ndarray:
    """Numbers, or codes from 1 with 0 for NA."""
    return np.array(vector.data + 1.0 if vector.coded else vector.data, dtype=float)


def restoring(vector: Vector, x: str = "x", labels: str = "labels") -> str:
    """R code that gives the vector's type to its `plain` numbers. `x` and `labels` are R code."""
    if vector.kind == "integer" and np.nanmax(np.abs(vector.numbers()), initial=0) >= 2**31:
        return x
    levels = f"{x}, 1:{len(vector.labels)}, {labels}" if vector.labels else f"{x}, NULL"
    return {
        "double": x,
        "integer": f"as.integer({x})",
        "logical": f"as.logical({x})",
        "date": f".Date({x})",
        "time": f".POSIXct({x}, {quote_text(str(vector.zone or 'UTC'))})",
        "text": f"c(NA, {labels})[{x} + 1]",
        "factor": f"factor({levels})",
        "ordered": f"ordered({levels})",
    }[vector.kind]


def restored(vector: Vector, code: str) -> str:
    """`restoring`, with the labels written out."""
    return restoring(vector, code, strings(vector.labels))


def vector(value: Vector) -> str:
    if value.kind == "matrix":
        return matrix(value.data, value.labels)
    return restored(value, numbers(plain(value)))


def matrix(columns: np.ndarray, names: Iterable[str]) -> str:
    """`columns[j]` is column j."""
    labels = f"dimnames = list(NULL, {strings(names)})"
    return f"matrix({numbers(columns.ravel())}, ncol = {len(columns)}, {labels})"


def row_names(labels: Vector) -> str:
    if labels.coded:
        return strings(labels.labels)
    if (np.diff(labels.data) == 1).all():
        return f"{labels.data[0]}:{labels.data[-1]}"
    return f"as.integer({numbers(labels.data)})"
