"""Fitting three models and printing them side by side."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.iolib.summary2 import summary_col
from timing import Case

import samefit as sf

FORMULAS = ["y ~ a", "y ~ a + b", "y ~ a + b + c"]


def table(rows: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4)), columns=list("yabc"))


def ours(d: pd.DataFrame) -> str:
    return str(sf.modelsummary([sf.fit(formula, d) for formula in FORMULAS], stars=True))


def in_statsmodels(d: pd.DataFrame) -> str:
    return str(summary_col([smf.ols(formula, d).fit() for formula in FORMULAS], stars=True))


CASES = [
    Case(
        f"modelsummary of 3 fits, {rows:,} rows",
        partial(table, rows),
        ours,
        {"statsmodels": in_statsmodels},
    )
    for rows in (100, 200_000)
]
