"""Several responses, and factors with many levels."""

from functools import partial

import numpy as np
import pandas as pd
from timing import Case

import samefit as sf


def responses(rows, columns, count):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return pd.concat([x, pd.DataFrame(rng.normal(size=(rows, count))).add_prefix("y")], axis=1)


def matrices(d):
    return {"samefit": {name: d.filter(like=name.lower()).to_numpy() for name in "XY"}}


def panel(rows, levels):
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["y", "a", "b", "c"])
    return d.assign(firm=pd.Categorical([f"f{j}" for j in rng.integers(0, levels, rows)]))


def every_table(rows, columns, count):
    return Case(
        f"Every coefficient table of {count:,} responses, {rows:,} × {columns}",
        partial(responses, rows, columns, count),
        lambda env: sf.summary(sf.fit("Y ~ X", env=env)).table,
        {"lm": "lapply(summary(lm(Y ~ X)), coef)"},
        matrices,
        f"X <- as.matrix(d[1:{columns}]); Y <- as.matrix(d[-(1:{columns})])",
    )


def pillai(rows):
    formula = "cbind(y0, y1, y2) ~ x0 + x1 + x2"
    return Case(
        f"`manova` of 3 responses, {rows:,} rows",
        partial(responses, rows, 3, 3),
        lambda d: sf.summary(sf.manova(formula, d)).table,
        {"manova": f"summary(manova({formula}, d))"},
    )


def large_factor(rows, levels, peers):
    return Case(
        f"Coefficient table, {rows:,} rows with a factor of {levels:,} levels",
        partial(panel, rows, levels),
        lambda d: sf.summary(sf.fit("y ~ a + b + c + firm", d)).coefficients,
        peers,
    )


ABSORBED = {"fixest, slopes only": "fixest::coeftable(fixest::feols(y ~ a + b + c | firm, d))"}
CASES = [
    every_table(500, 10, 5_000),
    every_table(100, 3, 3),
    pillai(100),
    pillai(500_000),
    large_factor(5_000, 500, {"lm": "coef(summary(lm(y ~ a + b + c + firm, d)))", **ABSORBED}),
    large_factor(500_000, 5_000, ABSORBED),
]
