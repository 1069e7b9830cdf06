"""Values as R code."""

from collections.abc import Iterable

import numpy as np

from ..data.vector import Vector
from ..rlang.deparse import quote_text


def number(value: float) -> str:
    """Short decimals as they are, and others to 17 digits: R can misread their shortest form by a bit."""
    if np.isnan(value):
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


def restoring(vector: Vector) -> str:
    """R code that gives `plain` numbers `x`, with `labels`, the vector's type."""
    if vector.kind == "integer" and np.nanmax(np.abs(vector.numbers()), initial=0) >= 2**31:
        return "x"
    return {
        "double": "x",
        "integer": "as.integer(x)",
        "logical": "as.logical(x)",
        "date": ".Date(x)",
        "time": f".POSIXct(x, {quote_text(str(vector.zone or 'UTC'))})",
        "text": "c(NA, labels)[x + 1]",
        "factor": "factor(x, seq_along(labels), labels)",
        "ordered": "ordered(x, seq_along(labels), labels)",
    }[vector.kind]


def restored(vector: Vector, code: str) -> str:
    """`restoring`, applied to the plain numbers that `code` gives."""
    if restoring(vector) == "x":
        return code
    labels = f", {strings(vector.labels)}" * vector.coded
    return f"(function(x{', labels' * vector.coded}) {restoring(vector)})({code}{labels})"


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
