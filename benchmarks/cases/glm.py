"""Generalized linear models."""

from functools import partial

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression
from tables import formula, numeric
from timing import Case

import samefit as sf

POISSON = "y ~ x0 + a + b + offset(log(time))"


def binary(rows, columns):
    d = numeric(rows, columns)
    noise = np.random.default_rng(1).logistic(size=rows)
    return d.assign(y=1.0 * (d.y / d.y.std() + noise > 0))


def counts(rows):
    rng, d = np.random.default_rng(1), numeric(rows, 1)
    a, b, time = rng.integers(0, 40, rows), rng.integers(0, 8, rows), rng.uniform(1, 3, rows)
    d = d.assign(y=rng.poisson(time * np.exp(a / 40 - b / 8 + d.x0 / 4)), time=time, a=a, b=b)
    return d.astype({"a": "category", "b": "category"})


def table(text, family):
    return lambda d: sf.summary(sf.glm(text, d, family)).coefficients


def without_errors(model):
    return lambda d: model.fit(d.iloc[:, :-1], d.y)


def after_a_fit(name, ours, in_r, rows):
    peers = {"R": f"m <- glm({formula(3)}, binomial, d); {in_r}"}
    return Case(
        f"Logistic fit and {name}, {rows:,} × 3",
        partial(binary, rows, 3),
        lambda d: ours(sf.glm(formula(3), d, "binomial")),
        peers,
    )


CASES = [
    Case(
        "Logistic table, 1,000,000 × 20",
        partial(binary, 1_000_000, 20),
        table(formula(20), "binomial"),
        {
            "scikit-learn, no errors": without_errors(
                LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
            ),
            "glum, no errors": without_errors(GeneralizedLinearRegressor(family="binomial")),
            "speedglm": f"summary(speedglm::speedglm({formula(20)}, d, binomial()))",
        },
    ),
    Case(
        "Poisson table, 300,000 rows, factors of 40 and 8 levels, an offset",
        partial(counts, 300_000),
        table(POISSON, "poisson"),
        {
            "fixest": f"fixest::coeftable(fixest::fepois({POISSON}, d, notes = FALSE))",
            "speedglm": f"summary(speedglm::speedglm({POISSON}, d, poisson()))",
        },
    ),
    Case(
        "Logistic table, 100 × 3",
        partial(binary, 100, 3),
        table(formula(3), "binomial"),
        {
            "R": f"coef(summary(glm({formula(3)}, binomial, d)))",
            "statsmodels": lambda d: (
                smf.glm(formula(3), d, family=sm.families.Binomial()).fit().pvalues
            ),
        },
    ),
    *(
        after_a_fit(name, ours, in_r, rows)
        for name, ours, in_r, sizes in [
            ("`anova`", sf.anova, "anova(m)", (100, 100_000)),
            ("`drop1`", sf.drop1, "drop1(m)", (100, 100_000)),
            ("profile `confint`", sf.confint, "confint(m)", (100, 20_000)),
            (
                "`predict`",
                partial(sf.predict, se_fit=True),
                "predict(m, se.fit = TRUE)",
                (100, 100_000),
            ),
        ]
        for rows in sizes
    ),
]
