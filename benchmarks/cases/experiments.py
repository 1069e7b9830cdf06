"""Analyses of variance, and searches among glms, each from the data."""

from functools import partial

import numpy as np
import pandas as pd
from timing import Case

import samefit as sf

STRATA = "y ~ a * b + Error(s/(a * b))"
WORK = {
    "aov": (lambda m: sf.summary(m), "summary({})"),
    "tukey_hsd": (sf.tukey_hsd, "TukeyHSD({})"),
    "model_tables": (lambda m: sf.model_tables(m, "means"), "model.tables({}, 'means')"),
    "eta_squared": (sf.eta_squared, "effectsize::eta_squared({})"),
    "omega_squared": (sf.omega_squared, "effectsize::omega_squared({})"),
    "summary_aov": (sf.summary_aov, "summary.aov({})"),
    "summary_lm": (sf.summary_lm, "summary.lm({})"),
}


def measures(subjects):
    """Each subject in each of 12 cells."""
    levels = [[f"s{n}" for n in range(subjects)], list("abc"), list("wxyz")]
    d = pd.MultiIndex.from_product(levels, names=["s", "a", "b"]).to_frame(index=False)
    return d.astype("category").assign(y=np.random.default_rng(0).normal(size=len(d)))


def outcomes(rows):
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    return d.assign(y=(d.x0 + d.x1 + rng.logistic(size=rows) > 0).astype(int))


def one_stratum(work, d):
    return work(sf.aov("y ~ a * b", d))


CASES = [
    Case(
        f"`aov` with `Error()`, {subjects} subjects × 12 cells",
        partial(measures, subjects),
        lambda d: sf.summary(sf.aov(STRATA, d)),
        {"R": f"summary(aov({STRATA}, d))"},
    )
    for subjects in (10, 300)
]
CASES += [
    Case(
        f"`{name}`, {12 * subjects:,} rows",
        partial(measures, subjects),
        partial(one_stratum, work),
        {"R": code.format("aov(y ~ a * b, d)")},
    )
    for name, (work, code) in WORK.items()
    for subjects in (10, 10_000)
]
CASES += [
    Case(
        f"`step` of a logistic model, {rows:,} × 8",
        partial(outcomes, rows),
        lambda d: sf.step(sf.glm("y ~ .", d, "binomial"), trace=False),
        {"R": "step(glm(y ~ ., binomial, d), trace = 0)"},
    )
    for rows in (100, 20_000)
]
