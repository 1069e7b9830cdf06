"""Formulas with subscripts and matrices, as they are typed without `data`."""

from functools import partial

import numpy as np
import pandas as pd
from timing import Case

import samefit as sf

FORMULAS = [
    "d$y ~ d$a + d$b + d$c",
    "d[, 1] ~ as.matrix(d[, 2:4])",
    "d$y[d$a > 0] ~ d$b[d$a > 0]",
]


def table(rows: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4)), columns=list("yabc"))


def fitted(formula: str, d: pd.DataFrame) -> sf.LinearModel:
    return sf.fit(formula)


CASES = [
    Case(
        f"{formula}, {rows:,} rows",
        partial(table, rows),
        partial(fitted, formula),
        {"R": f"lm({formula})"},
    )
    for formula in FORMULAS
    for rows in (100, 1_000_000)
]
