"""Linear models and correlations."""

import itertools

import polars as pl
import polars_ols
import statsmodels.formula.api as smf
from scipy import stats
from tables import formula, of
from timing import Case

import samefit as sf


def coefficient_table(name, data, text, columns=None, weights=None, as_polars=False):
    """Formula and data frame in; estimates, errors, t and p out."""
    in_r = f"{text}, d" + (f", weights = d${weights}" if weights else "")
    peers = {
        "lm": f"coef(summary(lm({in_r})))",
        "fixest": f"fixest::coeftable(fixest::feols({in_r}, notes = FALSE))",
        "speedglm": f"summary(speedglm::speedlm({in_r}))$coefficients",
        "statsmodels": lambda d: (
            smf.wls(text, d, weights=d[weights] if weights else 1.0).fit().pvalues
        ),
    }
    if columns:
        names = [f"x{j}" for j in range(columns)]
        options = {"add_intercept": True, "mode": "statistics"}
        work = polars_ols.compute_least_squares
        peers["polars-ols"] = lambda d: d.select(work("y", *names, **options))

    def forms(d):
        return dict.fromkeys(["polars-ols", *["samefit"] * as_polars], pl.from_pandas(d))

    def ours(d):
        return sf.summary(sf.fit(text, d, weights=weights)).coefficients

    return Case(name, data, ours, peers, forms)


def plain(rows, columns, note="", as_polars=False, **options):
    name = f"Coefficient table, {rows:,} × {columns}{note}"
    data = of(rows, columns, **options)
    return coefficient_table(name, data, formula(columns), columns, None, as_polars)


def after_fit(name, ours, in_r):
    text = formula(20)
    peers = {"R": f"m <- lm({text}, d); {in_r}"}
    return Case(
        f"Fit and {name}, 200,000 × 20",
        of(200_000, 20),
        lambda d: ours(sf.fit(text, d), d),
        peers,
    )


def table_test(name, method, rows, columns, peers, missing=0.0):
    peers = {"pandas, no p": lambda d: d.corr(method), **peers}
    data = of(rows, columns - 1, missing=missing)
    return Case(
        f"`corrtest`, {name}, {rows:,} × {columns}",
        data,
        lambda d: sf.corrtest(d, method).p,
        peers,
    )


def one_test(method, peer, rows):
    peers = {"scipy": lambda d: peer(d.x0, d.y).pvalue}
    if method != "kendall" or rows < 10_000:  # R's takes hours at a million
        peers["R"] = f"cor.test(d$x0, d$y, method = '{method}')"
    return Case(
        f"`cor_test`, {method.title()}, {rows:,}",
        of(rows, 1),
        lambda d: sf.cor_test(d.x0, d.y, method=method),
        peers,
    )


_UNSEEN = (f"{formula(3)} # {number}" for number in itertools.count())
SMALL = plain(50, 3)
PEER_TESTS = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
CASES = [
    SMALL,
    SMALL._replace(
        name=f"{SMALL.name}, a formula not parsed before",
        ours=lambda d: sf.summary(sf.fit(next(_UNSEEN), d)).coefficients,
    ),
    plain(10_000, 10),
    plain(1_000_000, 20),
    coefficient_table(
        "Coefficient table, 500,000 rows, 50 text levels, an interaction",
        of(500_000, 5, levels=50),
        formula(5) + " + g + x0:x1",
    ),
    coefficient_table(
        "The same with the levels in the interaction",
        of(500_000, 5, levels=50),
        formula(5) + " + g + x0:g",
    ),
    plain(10_000, 400),
    Case(
        "`step`, 20,000 × 30",
        of(20_000, 30),
        lambda d: sf.step(sf.fit("y ~ .", d), trace=False),
        {"R": "step(lm(y ~ ., d), trace = 0)"},
    ),
    Case(
        "`regsubsets`, 20,000 × 30",
        of(20_000, 30),
        lambda d: sf.regsubsets("y ~ .", d),
        {"leaps": "summary(leaps::regsubsets(y ~ ., d))"},
    ),
    Case(
        "`regsubsets`, all sizes",
        of(20_000, 30),
        lambda d: sf.regsubsets("y ~ .", d, 30),
        {"leaps": "summary(leaps::regsubsets(y ~ ., d, nvmax = 30))"},
    ),
    after_fit(
        "`influence_measures`", lambda m, d: sf.influence_measures(m), "influence.measures(m)"
    ),
    after_fit(
        "prediction intervals",
        lambda m, d: sf.predict(m, d, "prediction"),
        "predict(m, d, interval = 'prediction')",
    ),
    after_fit("HC3", lambda m, d: sf.vcov(m, "HC3"), "sandwich::vcovHC(m, 'HC3')"),
    table_test("Pearson", "pearson", 5000, 400, {"Hmisc": "Hmisc::rcorr(as.matrix(d))"}),
    table_test("5% missing", "pearson", 5000, 400, {"Hmisc": "Hmisc::rcorr(as.matrix(d))"}, 0.05),
    table_test("Spearman", "spearman", 5000, 400, {"scipy": stats.spearmanr}),
    table_test("Kendall", "kendall", 5000, 20, {}),
    table_test("Kendall", "kendall", 50, 20, {"R, no p": "cor(d, method = 'kendall')"}),
    *(
        one_test(method, peer, rows)
        for rows in (50, 1_000_000)
        for method, peer in PEER_TESTS.items()
    ),
]
