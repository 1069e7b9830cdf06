"""Formulas as people type them: their own variables, subscripts, matrices and fitted models."""

import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import assert_same

import samefit as sf

# The formulas below find these, as they would in a notebook.
d, air, flowers = sf.dataset("mtcars"), sf.dataset("airquality"), sf.dataset("iris")
y, x, n = d.mpg.to_numpy(), d.wt.tolist(), 32
g = np.array(list("abca") * 8)
unnamed = pd.Series(g)
X = d[["hp", "disp", "qsec"]].to_numpy()
polar = pl.from_pandas(d)
parts = {"y": y, "X": X}
m = sf.fit("mpg ~ wt", d)
gappy = sf.fit("Ozone ~ Temp", air, na_action="exclude")

IN_R = """d <- polar <- mtcars; air <- airquality; flowers <- iris; y <- d$mpg; x <- d$wt; n <- 32
g <- rep(c("a", "b", "c", "a"), 8); X <- unname(as.matrix(d[c("hp", "disp", "qsec")]))
parts <- list(y = y, X = X); m <- lm(mpg ~ wt, d); logit <- qlogis
gappy <- lm(Ozone ~ Temp, air, na.action = na.exclude)
"""
FORMULAS = [
    "y ~ x * g",
    "d$mpg ~ d$wt + factor(d$cyl) + I(d$hp^2)",
    "d[, 1] ~ d[['wt']] + d[, 'hp'] + d[[7]] + d$'drat' + d$ge",
    "polar$mpg ~ polar[, 6]",
    "parts$y ~ parts$X",
    "y[-1] ~ y[-n] + x[2:n] + g[-(32:40)]",
    "y[g == 'a'] ~ x[g == 'a']",
    "y[c(1, 1, 5:9, 40)] ~ x[0:8]",
    "air$Ozone[air$Solar.R > 100] ~ air[air$Solar.R > 100, ]$Wind",
    "air[air$Month == 5, 1] ~ air[which(air$Month == 5), 'Temp']",
    "flowers[1:100, 1] ~ flowers$Species[1:100]",
    "y ~ X",
    "y ~ X[, 2:3] * g + X[, 1]",
    "y ~ poly(x, 3)[, -1] + scale(X[, c(TRUE, FALSE, TRUE)])",
    "y ~ as.matrix(d[, 3:5]) + as.matrix(d[, 6, drop = FALSE]) + scale(d[7:8])",
    "y ~ cbind(X[, 1:2], x) + I(X %*% c(1, 2, 3))",
    "y ~ rowMeans(d[, 3:4]) + rowSums(X) + matrix(c(x, x^2), ncol = 2)",
    "abs(residuals(m)) ~ fitted(m) + I(hatvalues(m)^2)",
    "m$residuals^2 ~ m$fitted.values + I(m$fit^2) + offset(coef(m)['wt'] * x / m$df.residual)",
    "resid(m)[-1] ~ rstandard(m)[-n] + predict(m)[-1]",
    "gappy$residuals ~ I(gappy$fitted^2)",
    "residuals(gappy, type = 'pearson') ~ air$Wind",
    "diff(y) ~ diff(log(x)) + head(x, -1) + tail(y, 31)",
    "diff(y, 2, 2) ~ seq_len(28)",
    "y ~ dplyr::lag(y) + dplyr::lead(g, 2) + rev(x)",
    "sort(y) ~ x[order(y, decreasing = TRUE)] + I(1:nrow(d))",
    "y ~ reorder(g, x) + reorder(factor(d$cyl), y, median) + ave(x, d$gear, FUN = max)",
    "y ~ factor(g, rev(levels(factor(g)))) + substr(d$hp, 1, 1)",
    "log(y) ~ gl(2, 16) + gl(4, 1, 32, labels = c('z', 'y', 'x', 'w')) + gl(2, 4, n, ordered = TRUE)",
    "y ~ rep(c('u', 'v'), c(10, 22)) + rep(1:3, length.out = n) + seq(along = x)",
    "y ~ polym(x, d$hp, degree = 2) + unclass(factor(g))",
    "logit(d$qsec / 100) ~ car::logit(d$am) + car::logit(y) + boot::logit(x / 10)",
    "y ~ C(ordered(d$cyl), , 1)",
    "c(y, x) ~ c(factor(g), factor(d$cyl))",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_names_and_numbers_are_rs(r, formula):
    ours = sf.fit(formula)
    theirs = r(f"{IN_R}own <- lm({formula}); list(coef(own), unname(fitted(own)), shown(own))")
    assert_same([ours.coefficients, ours.fitted_values, str(ours)], theirs, floor=1e-12)


@pytest.mark.live_r
@pytest.mark.parametrize("formula", FORMULAS[:12] + FORMULAS[17:23:2] + ["y ~ m$fitted_values"])
def test_verify(formula):
    check = sf.verify(sf.summary(sf.fit(formula)))
    assert set(check.table.verdict) == {"same"}, str(check)


@pytest.mark.live_r
def test_a_script_refits_the_models_that_a_formula_names(tmp_path):
    data = d[["hp", "mpg"]]
    model = sf.fit("data[, 2] ~ data[, 1]")
    second = sf.fit("mpg ~ wt", d, weights="1 / fitted(model)^2", env={"model": model})
    lagged = sf.fit("mpg[-1] ~ wt[-32]", d)
    assert sf.verify(second).ok and sf.verify(lagged).ok and sf.verify(model).ok
    script = sf.r_script([second, lagged], tmp_path)
    assert "lm(data[, 2] ~ data[, 1]" in script.read_text()
    printed = subprocess.run(["Rscript", script], capture_output=True, text=True, check=True).stdout
    for own in (second, lagged):
        assert str(own).strip().splitlines()[-1].strip() in printed
    assert list(data) == ["hp", "mpg"]


def test_with_data(r):
    models = [
        sf.fit("mpg ~ wt", d, weights="1 / fitted(m)^2", env={"m": m}),
        sf.fit("diff(mpg) ~ wt[-1]", d, weights=np.arange(1, 32), subset="cyl[-1] > 4"),
        sf.fit("d$mpg ~ .", d, env={"d": d}),
        sf.fit("y ~ X", parts),
    ]
    calls = """lm(mpg ~ wt, d, weights = 1 / fitted(m)^2),
        lm(diff(mpg) ~ wt[-1], d, weights = 1:31, subset = cyl[-1] > 4),
        lm(d$mpg ~ ., d), lm(y ~ X, parts)"""
    assert_same([own.coefficients for own in models], r(f"{IN_R}lapply(list({calls}), coef)"))


def test_rows_keep_their_labels():
    for formula, labels in {
        "d$mpg ~ x": d.index,
        "log(d$mpg[-1]) ~ x[-1]": d.index[1:],
        "diff(d$mpg) ~ 1": d.index[1:],
        "d$mpg[32:1] ~ x[32:1]": d.index[::-1],
        "residuals(m) ~ x": d.index,
        "y ~ x": pd.RangeIndex(32),
    }.items():
        assert sf.fit(formula).residuals.index.equals(labels), formula
    fewer = sf.update(sf.fit("d$mpg[-1] ~ x[-1]"), drop="Valiant")
    assert fewer.residuals.index.equals(d.index[1:].drop("Valiant"))


def test_local_variables_come_first_and_are_copied():
    y, z = d.hp.to_numpy(copy=True), d.qsec.to_numpy()
    (local,) = [sf.fit(formula) for formula in ["y ~ x"]]
    nested = (lambda: sf.fit("y ~ x"))()
    y *= 10
    for own in (local, nested):
        assert_same(own.residuals.to_numpy(), sf.fit("hp ~ wt", d).residuals.to_numpy())
    larger = sf.update(local, ". ~ . + z")
    expected = sf.fit("hp ~ wt + z", d.assign(z=z))
    assert_same(larger.coefficients.to_numpy(), expected.coefficients.to_numpy())


def test_new_data_stands_in_for_plain_variables():
    assert_same(sf.predict(sf.fit("y ~ x"), {"x": [3]}), sf.predict(m, {"wt": [3]}).to_numpy())
    slopes = np.array([1.0, 2, 4])
    for formula in ("y ~ X", "y ~ X[, 2] + I(x - mean(d$wt))", "y ~ slopes[factor(g)]"):
        own = sf.fit(formula, env={"slopes": slopes})
        assert_same(sf.predict(own, {"X": X[:2], "x": x[:2], "g": g[:2]}), own.fitted_values[:2])


@pytest.mark.parametrize("rows", [1, 5, 32])
@pytest.mark.parametrize(
    "right", ["d$wt", "I(x + d$wt)", "X", "fitted(m)", "gl(2, 16)", "dplyr::lag(x)", "I(x - x[1])"]
)
def test_new_data_that_the_formula_cannot_use_is_refused(right, rows):
    own = sf.fit(f"y ~ {right}")
    with pytest.raises(sf.SamefitError, match=r"newdata|new rows"):
        sf.predict(own, d.assign(x=d.wt + 1)[:rows])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ .", "pass data"),
        ("mpg ~ wt", "no variable 'mpg'.*pass data"),
        ("d.mpg ~ x", r"Write d\$mpg"),
        ("y ~ d$wtt", "Did you mean 'wt'"),
        ("y ~ d$d", "no column 'd'"),
        ("y ~ d$shape", "no column 'shape'"),
        ("y ~ m$rows", "no field 'rows'"),
        ("y ~ m$`__class__`", "no field"),
        ("y ~ X$T", "needs a table"),
        ("y ~ np$pi", "no variable 'np'"),
        ("y ~ assert_same(x)", "no function 'assert_same'"),
        ("y ~ m", r"fitted\(\) or residuals"),
        ("y ~ fitted(x)", "needs a fitted model"),
        ("y ~ d['wt']", r"Write d\$x"),
        ("y ~ d[, 0]", "counts from 1"),
        ("y ~ d[, 12]", "columns 1 to 11"),
        ("y ~ d[:, 1]", "both its ends"),
        ("y ~ x[-1]", "31 values, but the data has 32"),
        ("y[-1] ~ x", "32 values, but the response has 31"),
        ("y ~ x[-1:3]", "cannot be mixed"),
        ("y ~ lag(x)", "does not shift.*dplyr::lag"),
        ("y ~ lug(x)", r"no function 'lug'\. Your own"),
        ("y ~ logit(x)", "car::logit"),
        ("y ~ as.matrix(flowers)", "'Species'"),
        ("d$mpg ~ unnamed", "labels.*to_numpy"),
        ("d$mpg[unnamed == 'a'] ~ 1", "labels.*to_numpy"),
        ("y ~ x" + "[1]" * 200, "nests deeper"),
    ],
)
def test_mistakes(formula, message):
    with pytest.raises(sf.SamefitError, match=message):
        sf.fit(formula)


def test_with_data_the_callers_variables_are_out_of_reach():
    with pytest.raises(sf.SamefitError, match=r"no column 'x'.*env=\{'x': x\}"):
        sf.fit("mpg ~ x", d)


def test_a_long_table_named_in_a_formula_and_then_changed():
    columns = dict(zip("yx", np.random.default_rng(0).normal(size=(2, 100_000))))
    own = sf.fit("long$y ~ long$x", env={"long": pl.DataFrame(columns)})
    before = own.residuals
    columns["x"][-1] = 50
    assert own.residuals.equals(before)
    with pytest.raises(sf.SamefitError, match="data has changed"):
        sf.update(own, ". ~ . - 1")


@pytest.mark.parametrize("formula", ["y ~ X", "y ~ x + d$hp", "y[-1] ~ x[-1]"])
def test_functions_that_go_back_to_the_variables(formula):
    own = sf.fit(formula)
    assert_same(sf.augment(own)["_resid"].to_numpy(), own.residuals.to_numpy())
    points = sf.plot_fit(own).axes[0].collections[0].get_offsets()
    assert len(points) == sf.nobs(own)


def test_other_models_take_them_too(r):
    theirs = r(f"{IN_R}list(coef(glm(d$am ~ x, binomial)), coef(aov(y[-1] ~ g[-1])))")
    ours = [sf.glm("d$am ~ x", family="binomial"), sf.aov("y[-1] ~ g[-1]")]
    assert_same([own.coefficients for own in ours], theirs)


def test_an_env_may_hold_itself():
    env = {"k": 2}
    env["inner"] = {"outer": env}
    cars = sf.dataset("mtcars")
    assert_same(sf.fit("mpg ~ I(k * wt)", cars, env=env).estimates[1], -5.344471573 / 2)
