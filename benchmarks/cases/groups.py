"""Summaries of data, tests of groups, and correlations of few rows and of many."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from timing import Case

import samefit as sf

GROUPS = {
    "summary(data)": (sf.summary, "summary(d)"),
    "t_test": (partial(sf.t_test, "y ~ two"), "t.test(y ~ two, d)"),
    "t_test of vectors": (lambda d: sf.t_test(d.x, d.y), "t.test(d$x, d$y)"),
    "wilcox_test": (partial(sf.wilcox_test, "y ~ two"), "wilcox.test(y ~ two, d)"),
    "var_test": (partial(sf.var_test, "y ~ two"), "var.test(y ~ two, d)"),
    "oneway_test": (partial(sf.oneway_test, "y ~ five"), "oneway.test(y ~ five, d)"),
    "kruskal_test": (partial(sf.kruskal_test, "y ~ five"), "kruskal.test(y ~ five, d)"),
    "bartlett_test": (partial(sf.bartlett_test, "y ~ five"), "bartlett.test(y ~ five, d)"),
    "levene_test": (partial(sf.levene_test, "y ~ five"), "car::leveneTest(y ~ five, d)"),
    "pairwise_t_test": (lambda d: sf.pairwise_t_test(d.y, d.five), "pairwise.t.test(d$y, d$five)"),
    "cohens_d": (partial(sf.cohens_d, "y ~ two"), "effectsize::cohens_d(y ~ two, data = d)"),
}


def grouped(rows):
    rng = np.random.default_rng(rows)
    d = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["x", "y"])
    d["two"] = pd.Categorical(rng.choice([*"ab"], rows))
    d["five"] = pd.Categorical(rng.choice([*"abcde"], rows))
    return d


def correlated(rows, columns, decimals=15):
    values = np.random.default_rng(rows).normal(size=(rows, columns)).cumsum(axis=1)
    return pd.DataFrame(values.round(decimals)).add_prefix("x")


CASES = [
    Case(f"`{name}`, {rows:,}", partial(grouped, rows), ours, {"R": theirs})
    for rows in (100, 100_000)
    for name, (ours, theirs) in GROUPS.items()
]
CASES += [
    Case(
        f"`cor_test`, Kendall, 1,000,000, {name}",
        partial(correlated, 1_000_000, 2, decimals),
        lambda d: sf.cor_test(d.x0, d.x1, method="kendall"),
        {"scipy": lambda d: stats.kendalltau(d.x0, d.x1)},
    )
    for name, decimals in [("no ties", 15), ("some ties", 4), ("few values", 1)]
]
CASES.append(
    Case(
        "`cov`, 100,000 × 10, with numpy",
        partial(correlated, 100_000, 10),
        sf.cov,
        {"numpy": lambda d: np.cov(d, rowvar=False), "pandas": pd.DataFrame.cov, "R": "cov(d)"},
    )
)
