"""Robust inference, the bootstrap and the tests of the residuals, each with its fit."""

import numpy as np
import tables
from timing import Case

import samefit as sf


def each(*functions):
    return lambda m: [function(m) for function in functions]


FORMULA = tables.formula(5)
SHARED = 'assign("d", d, globalenv()); '  # where lmtest and car look when they refit
FIT = f"{SHARED}m <- lm({FORMULA}, d); "
CALLS = {
    "coeftest with HC4": (
        lambda m: sf.coeftest(m, "HC4"),
        "lmtest::coeftest(m, sandwich::vcovHC(m, 'HC4'))",
    ),
    "newey_west": (sf.newey_west, "sandwich::NeweyWest(m)"),
    "waldtest": (lambda m: sf.waldtest(m, "x1"), "lmtest::waldtest(m, . ~ . - x1)"),
    "lrtest": (lambda m: sf.lrtest(m, "x1"), "lmtest::lrtest(m, . ~ . - x1)"),
    "robust type II table": (
        lambda m: sf.anova(m, type=2, vcov="HC3"),
        "suppressMessages(car::Anova(m, vcov. = sandwich::vcovHC(m)))",
    ),
    "delta_method": (lambda m: sf.delta_method(m, "x1 / x3"), "car::deltaMethod(m, 'x1 / x3')"),
    "ncv_test": (sf.ncv_test, "car::ncvTest(m)"),
    "alias": (sf.alias, "alias(m)"),
    "influence_measures": (sf.influence_measures, "influence.measures(m)"),
    "rstandard, rstudent, dffits, covratio and dfbeta": (
        each(sf.rstandard, sf.rstudent, sf.dffits, sf.covratio, sf.dfbeta),
        "rstandard(m); rstudent(m); dffits(m); covratio(m); dfbeta(m)",
    ),
    "nobs, df_residual, sigma, deviance and multiple_r": (
        each(sf.nobs, sf.df_residual, sf.sigma, sf.deviance, sf.multiple_r),
        "nobs(m); df.residual(m); sigma(m); deviance(m); sqrt(summary(m)$r.squared)",
    ),
    "log_lik, bic and extract_aic": (
        each(sf.log_lik, sf.bic, sf.extract_aic),
        "logLik(m); BIC(m); extractAIC(m)",
    ),
}


def with_fit(function):
    return lambda d: function(sf.fit(FORMULA, d))


def counts():
    d = tables.numeric(100, 5)
    return d.assign(y=np.random.default_rng(2).poisson(np.exp(1 + d.x1 / 2)))


CASES = [
    Case(f"{name}, {rows:,} rows", tables.of(rows, 5), with_fit(ours), {"R": FIT + theirs})
    for name, (ours, theirs) in CALLS.items()
    for rows in (100, 100_000)
] + [
    Case(
        "Newey-West with 20 lags, 200,000 × 10",
        tables.of(200_000, 10),
        lambda d: sf.newey_west(sf.fit(tables.formula(10), d), lag=20, prewhite=False),
        {"sandwich": f"sandwich::NeweyWest(lm({tables.formula(10)}, d), 20, prewhite = FALSE)"},
    ),
    Case(
        "2,000 case resamples, 500 × 5",
        tables.of(500, 5),
        with_fit(lambda m: sf.boot(m, R=2000, seed=1)),
        {"car": FIT + "car::Boot(m, R = 2000)"},
    ),
    Case(
        "100 case resamples of a glm, 100 rows",
        counts,
        lambda d: sf.boot(sf.glm(FORMULA, d, "poisson"), R=100, seed=1),
        {"car": f"{SHARED}car::Boot(glm({FORMULA}, poisson, d), R = 100)"},
    ),
    Case(
        "shapiro_test, 100 values",
        tables.of(100, 1),
        lambda d: sf.shapiro_test(d["y"]),
        {"R": "shapiro.test(d$y)"},
    ),
]
