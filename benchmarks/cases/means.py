"""Marginal means, with the fit, beside R's emmeans."""

from functools import partial

import numpy as np
import pandas as pd
from timing import Case

import samefit as sf


def cells(rows, first, second):
    rng = np.random.default_rng(0)
    a, b = rng.permutation(rows) % first, rng.permutation(rows) % second
    x = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "a": pd.Categorical([f"a{level:02}" for level in a]),
            "b": pd.Categorical([f"b{level:02}" for level in b]),
            "x": x,
            "y": 0.05 * a + x + rng.normal(size=rows),
        }
    )


CALLS = {
    "`emmeans`": (lambda m: sf.emmeans(m, "~ a | b"), "summary(emmeans::emmeans(m, ~ a | b))"),
    "`emtrends`": (lambda m: sf.emtrends(m, "a", "x"), "summary(emmeans::emtrends(m, 'a', 'x'))"),
    "Dunnett's intervals": (
        lambda m: sf.confint(sf.contrast(sf.emmeans(m, "a"), "trt.vs.ctrl")),
        "confint(emmeans::contrast(emmeans::emmeans(m, 'a'), 'trt.vs.ctrl'))",
    ),
    "Consecutive contrasts": (
        lambda m: sf.contrast(sf.emmeans(m, "a"), "consec"),
        "summary(emmeans::contrast(emmeans::emmeans(m, 'a'), 'consec'))",
    ),
    "`joint_tests`": (sf.joint_tests, "emmeans::joint_tests(m)"),
    "`cld`": (lambda m: sf.cld(sf.emmeans(m, "a")), "multcomp::cld(emmeans::emmeans(m, 'a'))"),
}


def with_fit(call, data):
    return call(sf.fit("y ~ a * x + b", data))


CASES = [
    Case(
        "Fit and pairwise means, 20,000 rows, 20 × 10 cells",
        partial(cells, 20_000, 20, 10),
        lambda d: sf.pairs(sf.emmeans(sf.fit("y ~ a * b", d), "~ a | b")),
        {"emmeans": "summary(pairs(emmeans::emmeans(lm(y ~ a * b, d), ~ a | b)))"},
    ),
    *(
        Case(
            f"{name}, {rows:,} rows",
            partial(cells, rows, 5, 3),
            partial(with_fit, ours),
            {"emmeans": f"m <- lm(y ~ a * x + b, d); suppressMessages({code})"},
        )
        for name, (ours, code) in CALLS.items()
        for rows in (100, 100_000)
    ),
]
