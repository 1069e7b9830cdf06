"""Several responses: R's `mlm` and `manova`."""

import os
import pickle
import tracemalloc
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, cars
from oracle import assert_same, live
from recipes import check_result

import samefit as sf

CARS = sf.dataset("mtcars")
TESTS = ["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]
FORMULAS = [
    "cbind(mpg, hp) ~ wt",
    "cbind(mpg, log(disp), q = qsec) ~ wt + I(2 * wt) + factor(cyl)",
    "cbind(log(mpg), log(hp)) ~ factor(am) * wt + offset(drat)",
    "cbind(mpg, disp, power = hp / 3, drat, qsec, vs, gear, carb, cyl) ~ poly(wt, 2)",
    "cbind(mpg, hp) ~ 0 + factor(cyl)",
    "cbind(mpg, hp) ~ 1",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_prints_as_r_does(r, formula):
    m, v = sf.fit(formula, CARS), sf.manova(formula, CARS)
    theirs = r(
        f"""m <- lm({formula}, data = data); v <- manova({formula}, data = data)
        roy <- summary(v, test = "Roy", intercept = TRUE)
        lapply(list(m, summary(m), anova(m), v, summary(v), roy), shown)""",
        data=CARS,
    )
    ours = [m, sf.summary(m), sf.anova(m), v, sf.summary(v)]
    ours.append(sf.summary(v, test="Roy", intercept=True))
    assert_same([str(result) for result in ours], theirs)


def test_numbers_have_r_names(r):
    m, new = sf.fit(FORMULAS[1], CARS), CARS[:3].assign(wt=[2, np.nan, 4])
    ours = [sf.coef(m), sf.vcov(m), sf.confint(m, level=0.9), sf.confint(m, "q:wt")]
    ours += [sf.fitted(m), sf.residuals(m), sf.predict(m, new), sf.sigma(m), sf.deviance(m)]
    theirs = r(
        f"""m <- lm({FORMULAS[1]}, d)
        list(coef(m), vcov(m), confint(m, level = 0.9), confint(m, "q:wt"), fitted(m), resid(m),
             suppressWarnings(predict(m, new)), sigma(m), deviance(m))""",
        d=CARS,
        new=new,
    )
    assert_same(ours, theirs)
    assert (sf.nobs(m), sf.df_residual(m)) == (32, 28)


@pytest.mark.parametrize("test", TESTS)
def test_nested_models(r, test):
    rights = ["1", "wt", "qsec", "wt + qsec + factor(cyl)", "wt"]
    models = [sf.fit(f"cbind(mpg, hp, disp) ~ {right}", CARS) for right in rights]
    fits = ", ".join(f"lm(cbind(mpg, hp, disp) ~ {right}, d)" for right in rights)
    theirs = r(f'a <- anova({fits}, test = "{test}"); list(a, shown(a))', d=CARS)
    ours = sf.anova(*models, test=test)
    assert_same([ours.table, str(ours)], theirs)


def test_missing_values_drop_a_row_for_every_response(r):
    air = sf.dataset("airquality")
    m = sf.fit("cbind(Temp, Ozone) ~ Wind", air, na_action="exclude")
    v = sf.manova("cbind(Temp, Ozone) ~ Wind", air)
    theirs = r(
        """m <- lm(cbind(Temp, Ozone) ~ Wind, data = data, na.action = na.exclude)
        list(shown(summary(m)), resid(m), shown(manova(cbind(Temp, Ozone) ~ Wind, data = data)))""",
        data=air,
    )
    assert_same([str(sf.summary(m)), m.residuals, str(v)], theirs)
    assert sf.nobs(sf.update(m.for_response("Temp"), ". ~ . + Month")) == 116


def test_a_summary_is_indexed_by_response():
    s = sf.summary(sf.fit("cbind(mpg, log(hp)) ~ wt", CARS))
    alone = sf.summary(sf.fit("log(hp) ~ wt", CARS))
    for table in (s["Y2"].table, s["Response Y2"].table, list(s)[1].table, s.table.loc["Y2"]):
        assert_same(table, alone.table)
    assert_same(s["Y2"].r_squared, alone.r_squared)
    assert_same(sf.cooks_distance(s["Y2"].model), sf.cooks_distance(alone.model))
    assert str(pickle.loads(pickle.dumps(s))) == str(s)
    with pytest.raises(sf.SamefitError, match="Did you mean 'mpg'"):
        s["mgp"]


def test_tidy(r):
    m, v = sf.fit(FORMULAS[0], CARS), sf.manova(FORMULAS[0], CARS)
    theirs = r(
        f"""lapply(list(broom::tidy(lm({FORMULAS[0]}, d), conf.int = TRUE),
                        broom::tidy(manova({FORMULAS[0]}, d), test = "Hotelling-Lawley")),
                   function(t) setNames(as.data.frame(t), chartr(".", "_", names(t))))""",
        d=CARS,
    )
    assert_same([sf.tidy(m, conf_int=True), sf.tidy(v, test="Hotelling-Lawley")], theirs)


def test_the_limits_on_cross_products():
    rng = np.random.default_rng(0)
    m = sf.fit("Y ~ x", env={"x": rng.normal(size=9), "Y": rng.normal(size=(9, 2501))})
    with pytest.raises(sf.SamefitError, match="5,002 rows, and the limit is 5,000"):
        sf.vcov(m)


def test_update():
    m = sf.manova("cbind(mpg, hp) ~ wt", CARS)
    assert str(sf.update(m, ". ~ . + qsec")) == str(sf.manova("cbind(mpg, hp) ~ wt + qsec", CARS))
    assert str(sf.update(m, "mpg ~ .")) == str(sf.fit("mpg ~ wt", CARS))


def test_one_response_refits_as_itself():
    one = sf.fit("cbind(mpg = log(mpg), hp) ~ wt", CARS).for_response("mpg")
    alone = sf.fit("log(mpg) ~ wt", CARS, weights="carb")
    assert_same(sf.update(one, weights="carb").coefficients, alone.coefficients)


@pytest.mark.parametrize("test", TESTS)
def test_on_one_df_every_test_has_the_same_f_however_large(test):
    m = sf.fit("cbind(mpg + 1e6, hp, qsec) ~ wt", CARS)
    assert_same(sf.anova(m, test=test)["approx F"], sf.anova(m, test="Roy")["approx F"], rtol=1e-12)


@pytest.mark.live_r
def test_verify_confirms_where_r_loses_digits_of_pillais_f():
    m = sf.fit("cbind(mpg + 3000, hp, qsec) ~ wt", CARS)
    check = check_result(sf.anova(m), verdicts=("same", "known difference"))
    assert "loses digits" in str(check)


def test_weights_count_in_sigma_and_intervals():
    m = sf.fit("cbind(log(mpg), log(hp)) ~ wt", CARS, weights="carb")
    alone = sf.fit("log(hp) ~ wt", CARS, weights="carb")
    assert_same(sf.sigma(m)[1], sf.sigma(alone))
    assert_same(sf.confint(m).to_numpy()[2:], sf.confint(alone).to_numpy())
    assert_same(sf.vcov(m).to_numpy()[2:, 2:], sf.vcov(alone).to_numpy())
    assert_same(sf.residuals(m, "pearson")[1], sf.residuals(alone, "pearson"))


def test_a_row_that_cannot_be_estimated():
    m = sf.fit("cbind(mpg, hp) ~ factor(cyl) * factor(gear)", CARS)
    with pytest.warns(sf.SamefitWarning, match="cannot estimate 1 of"):
        ours = sf.predict(m, {"cyl": [8, 8], "gear": [4, 5]})
    assert_same(ours.to_numpy(), np.array([[np.nan, np.nan], [15.4, 299.5]]))


@pytest.mark.parametrize("right", ["x + g", "0 + x + I(2 * x) + g", "0"])
@pytest.mark.parametrize("count", [3, 120])
def test_many_responses_and_partitions_equal_single_fits(count, right):
    rng, n = np.random.default_rng(count), 5000
    d = pd.DataFrame(1000 + rng.normal(size=(n, count))).add_prefix("y")
    formula = f"cbind({', '.join(d)}) ~ {right}"
    d = d.assign(
        x=rng.normal(size=n), g=rng.choice(list("abcdefghijkl"), n), w=rng.integers(0, 3, n)
    )
    alone = sf.fit(f"y2 ~ {right}", d, weights="w")
    tables = []
    for data in (d, dd.from_pandas(d, npartitions=3)):
        m = sf.fit(formula, data, weights="w")
        s = sf.summary(m)
        assert_same(s.table.to_numpy()[2 * m.rank : 3 * m.rank], sf.summary(alone).table.to_numpy())
        assert_same(s["y2"].sigma, sf.sigma(alone))
        assert_same(np.asarray(m.residuals["y2"]), alone.residuals, floor=1e-11)
        assert_same(np.asarray(sf.predict(m, data)["y2"]), alone.fitted_values)
        tables.append(sf.anova(m).table)
    assert_same(*tables, rtol=1e-7)  # Without an intercept, the responses are nearly dependent.


def test_thousands_of_responses_need_no_square():
    rng = np.random.default_rng(0)
    env = {"X": rng.normal(size=(50, 4)), "Y": rng.normal(size=(50, 5000))}
    tracemalloc.start()
    table = sf.summary(sf.fit("Y ~ X", env=env)).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # The square would take 200 MB.
    assert_same(table.loc["Y5000"], sf.summary(sf.fit("Y[, 5000] ~ X", env=env)).table)


def test_a_constant_response_warns():
    m = sf.fit("cbind(mpg, k = wt / wt * 7.3) ~ hp", CARS)
    with pytest.warns(sf.SamefitWarning, match="'k' is essentially perfect"):
        assert sf.summary(m).table.loc[("k", "hp"), "Estimate"] == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: sf.manova("mpg ~ wt", CARS), "several responses"),
        (lambda m: sf.anova(sf.update(m, "cbind(mpg, hp, s = mpg + hp) ~ .")), "residuals of s"),
        (lambda m: sf.anova(sf.update(m, subset="c(1, 3, 4)")), "degrees of freedom"),
        (lambda m: sf.anova(m, type=2), "put it last"),
        (lambda m: sf.anova(m, test="F"), "Pillai"),
        (lambda m: sf.anova(m, sf.fit("mpg ~ wt", CARS)), "several responses"),
        (lambda m: sf.anova(m, sf.update(m, subset="cyl > 4")), "different rows"),
        (lambda m: sf.predict(m, CARS, interval="confidence"), "for_response"),
        (lambda m: sf.summary(m, "HC3"), "for_response"),
        (lambda m: sf.vcov(m, cluster="carb"), "for_response"),
        (lambda m: sf.hatvalues(m), "one response"),
        (lambda m: sf.fit("cbind(mpg, hp) ~ wt + Error(cyl)", CARS), "aov"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call(sf.fit("cbind(mpg, hp) ~ wt", CARS))


@pytest.mark.live_r
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_fits_verify(name):
    formula, options = AWKWARD[name]
    formula = formula.replace("mpg ~", "cbind(mpg, log(disp)) ~")
    m, v = sf.fit(formula, cars(), **options), sf.manova(formula, cars(), **options)
    results = [m, v, sf.summary(m)] if m.rank else [m, v]
    if name != "no residual df":
        results += [sf.summary(v), sf.summary(m, test="Wilks")]
    if name not in ("no residual df", "no coefficients", "intercept only"):
        results += [
            sf.anova(m, test="Roy"),
            sf.anova(sf.update(m, ". ~ . - wt - factor(gear):factor(cyl)"), m),
        ]
    for result in results:
        if name == "no residual df" and result is v:
            assert sf.verify(v).ok  # It has no tests to tidy.
        else:
            check_result(result, spoil=name in ("plain", "weighted"))


@pytest.mark.live_r
def test_the_summary_of_one_response_verifies():
    check_result(sf.summary(sf.fit("cbind(mpg, gappy) ~ wt", cars()))["mpg"])


def random_case(seed):
    rng = np.random.default_rng(seed)
    n, count = rng.integers(30, 120), rng.integers(2, 6)
    d = pd.DataFrame({"x": rng.normal(10, 3, n), "z": rng.exponential(size=n)})
    d["g"], d["h"] = rng.choice(list("abcd"), n), rng.choice(["u", "v"], n)
    d["w"] = rng.choice([0, 0.5, 1, 3], n, p=[0.05, 0.3, 0.35, 0.3])
    signal = rng.normal(size=(count, 3)) @ [d.x, d.z, d.g == "a"] * rng.choice([0, 0.1, 1])
    noise = (np.eye(count) + 0.2 * rng.normal(size=(count, count))) @ rng.normal(size=(count, n))
    for j in range(count):
        d[f"y{j}"] = (signal[j] + noise[j] + rng.choice([0, 100])) * 10.0 ** rng.integers(-1, 3)
    if rng.random() < 0.3:
        d.loc[rng.choice(n, 3), rng.choice(["y0", "y1"])] = np.nan
    pool = ["x", "z", "g", "h", "g:h", "x:h", "poly(z, 2)", "I(2 * x)", "log(z)"]
    terms = list(rng.choice(pool, rng.integers(1, 5), replace=False))
    start = rng.choice(["1", "1", "0", "offset(z)"])
    left = f"cbind({', '.join(f'y{j}' for j in range(count))})"
    large, small = (f"{left} ~ {' + '.join([start, *own])}" for own in (terms, terms[:-1]))
    return d, large, small, rng.choice([None, None, "w"]), str(rng.choice(TESTS))


@pytest.mark.live_r
@pytest.mark.parametrize("seed", range(int(os.environ.get("MULTIVARIATE_CASES", "40"))))
def test_random_models(seed):
    d, large, small, weights, test = random_case(seed)
    fit = partial(sf.fit, data=d, weights=weights)
    m = fit(large)
    ours = [m.coefficients, sf.summary(m).table.to_numpy(), m.residuals, sf.predict(m, d[d.w > 0])]
    ours.append(sf.summary(sf.manova(large, d, weights=weights), test=test).table)
    code = f"""m <- lm({large}, d, weights = {weights or "NULL"})
    v <- manova({large}, d, weights = {weights or "NULL"})
    answers <- list(coef(m), do.call(rbind, lapply(summary(m), coef)), resid(m),
                    suppressWarnings(predict(m, d[d$w > 0, ])), summary(v, test = "{test}")$stats)"""
    if not weights:  # R has none of these for a weighted fit.
        ours += [sf.vcov(m), sf.confint(m), sf.anova(m, test=test).table]
        ours.append(sf.anova(fit(small), m, test=test).table.iloc[:, :3])
        code += f"""; nested <- anova(lm({small}, d), m, test = "{test}")
        answers <- c(answers, list(vcov(m), confint(m), anova(m, test = "{test}"), nested[1:3]))"""
        if fit(small).rank < m.rank:  # Otherwise the statistic is rounding noise.
            ours.append(sf.anova(fit(small), m, test=test).table)
            code += "; answers <- c(answers, list(nested))"
    theirs = live(code + "; answers", d=d)
    ours[1] = pd.DataFrame(ours[1], columns=theirs[1].columns)
    # R's F from Pillai's trace has a relative error of epsilon times the square of the largest root.
    largest_root = np.nanmax(sf.anova(m, test="Roy")["Roy"]) if test == "Pillai" else 0
    for j, (own, answer) in enumerate(zip(ours, theirs, strict=True)):
        is_test = "Pillai" in own.columns
        rtol = max(1e-8, 1e-15 * len(d) * largest_root**2) if is_test else 1e-8
        assert_same(own, answer, rtol, floor=1e-11, where=str(j))


@pytest.mark.parametrize("formula", FORMULAS[:3])
def test_a_table_for_each_response(r, formula):
    theirs = r(f"""data <- mtcars; m <- aov({formula}, data = data)
        list(shown(m), shown(summary(m)), shown(summary.aov(manova({formula}, data))))""")
    m = sf.aov(formula, CARS)
    assert_same([str(m), str(sf.summary(m)), str(sf.summary_aov(sf.manova(formula, CARS)))], theirs)


@pytest.mark.live_r
def test_the_tables_for_each_response_verify():
    m = sf.aov("cbind(mpg, log(gappy)) ~ wt + factor(cyl)", cars())
    check_result(sf.summary(m))
    assert sf.verify(m).ok


def test_the_script_of_a_manova_has_only_rs_arguments(tmp_path):
    script = sf.r_script(sf.manova("cbind(mpg, hp) ~ wt", CARS), tmp_path).read_text()
    assert "manova(cbind(mpg, hp) ~ wt, data = data)" in script


def test_fitted_values_are_those_of_fitted_where_a_level_has_no_weight():
    m = sf.fit("cbind(mpg, hp) ~ factor(cyl)", sf.dataset("mtcars"), weights="as.numeric(cyl < 8)")
    assert m.fitted_values.notna().all(axis=None) and m.fitted_values.equals(sf.fitted(m))
