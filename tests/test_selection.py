import itertools
import re

import checks
import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, awkward_fit, cars
from generate import random_case
from oracle import assert_same
from recipes import check_result

import samefit as sf

CARS = sf.dataset("mtcars")
SAME_OR_KNOWN = ("same", "known difference")


@pytest.mark.parametrize(
    "change",
    [
        ". ~ . - hp",
        ". ~ . + qsec",
        "~ . - 1",
        "log(.) ~ .",
        ". ~ . * am",
        ". ~ . - wt * hp",
        ". ~ 0",
        "qsec ~ . + offset(am)",
        ". ~ (. + drat)^2 - wt:drat",
    ],
)
def test_update(r, change):
    ours = sf.update(sf.fit("mpg ~ wt * hp + offset(vs)", CARS, weights="carb"), change)
    theirs = r(
        f"data <- mtcars; m <- update(lm(mpg ~ wt * hp + offset(vs), data, weights = carb), {change}); list(shown(m), unname(resid(m)))"
    )
    assert_same([str(ours), ours.residuals], theirs)


def test_update_changes_data_and_arguments():
    m = sf.fit("mpg ~ wt + offset(vs)", CARS, subset="cyl > 4")
    assert_same(
        sf.update(m, ". ~ . - offset(vs)", subset=None).coefficients,
        sf.fit("mpg ~ wt", CARS).coefficients,
    )
    assert sf.nobs(sf.update(m, data=CARS[:5], weights="hp")) == 4
    assert sf.update(m, ". ~ . + (am > 0)").formula == "mpg ~ wt + (am > 0) + offset(vs)"
    with pytest.raises(sf.SamefitError, match="Did you mean 'weights'"):
        sf.update(m, weigths="hp")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda m: sf.drop1(m), "drop1(m)"),
        (lambda m: sf.add1(m, ["qsec", "wt:qsec"]), "add1(m, c('qsec', 'wt:qsec'))"),
        (lambda m: sf.drop1(m, "~ .", test="Chisq", k=3), "drop1(m, ~ ., test = 'Chisq', k = 3)"),
        (lambda m: sf.drop1(m, ["hp"], test="F"), "drop1(m, 'hp', test = 'F')"),
        (
            lambda m: sf.add1(m, "~ .^2 + qsec + factor(gear) + I(2 * hp)", test="F"),
            "add1(m, ~ .^2 + qsec + factor(gear) + I(2 * hp), test = 'F')",
        ),
        (
            lambda m: sf.add1(m, "~ . + drat * am", test="Chi"),
            "add1(m, ~ . + drat * am, test = 'Chi')",
        ),
    ],
)
@pytest.mark.parametrize("options", [{}, {"weights": "carb", "offset": "vs"}])
def test_single_terms(r, ours, theirs, options):
    formula = "mpg ~ wt * factor(cyl) + hp"
    result = ours(sf.fit(formula, CARS, **options))
    expected = r(
        f"data <- mtcars; m <- {checks.r_call(formula, options)}; a <- {theirs}; list(as.data.frame(a), shown(a))"
    )
    assert_same(result.table, expected[0])
    checks.compare("text", str(result), expected[1])


@pytest.mark.parametrize(
    ("name", "formula", "options", "theirs"),
    [
        ("mtcars", "mpg ~ .", {}, ""),
        ("mtcars", "mpg ~ wt + am", {"scope": "~ . + hp", "test": "F"}, "~ . + hp, test = 'F'"),
        (
            "mtcars",
            "mpg ~ .",
            {"k": np.log(32), "direction": "both"},
            "k = log(32), direction = 'both'",
        ),
        (
            "mtcars",
            "mpg ~ 1",
            {"scope": "~ wt * hp * factor(am) + qsec", "direction": "forward"},
            "~ wt * hp * factor(am) + qsec, direction = 'forward'",
        ),
        (
            "mtcars",
            "mpg ~ drat + disp + wt",
            {"scope": {"lower": "~ drat", "upper": "~ .^2 + hp"}},
            "list(lower = ~ drat, upper = ~ .^2 + hp)",
        ),
        ("mtcars", "mpg ~ wt + I(2 * wt) + hp + gear + offset(am)", {}, ""),
        ("mtcars", "mpg ~ factor(cyl) * factor(gear) + wt", {}, ""),
        ("mtcars", "scale(mpg) ~ 0 + factor(vs) + factor(cyl) + scale(wt)", {}, ""),
        (
            "mtcars",
            "mpg ~ factor(am):wt + factor(am):qsec + factor(vs):drat",
            {"steps": 1},
            "steps = 1",
        ),
        ("swiss", "Fertility ~ .", {"scope": "~ .^2"}, "~ .^2"),
        ("warpbreaks", "breaks ~ wool * tension", {"k": 8}, "k = 8"),
        ("airquality", "Ozone ~ Wind + Temp + Day + factor(Month)", {}, ""),
    ],
)
def test_step(r, capsys, name, formula, options, theirs):
    m = sf.step(sf.fit(formula, sf.dataset(name)), **options)
    trace, final, path, path_text = (
        r(f"""data <- {name}; trace <- capture.output(s <- step(lm({formula}, data), {theirs}))
        list(paste0(trace, "\\n", collapse = ""), shown(s), transform(s$anova, Step = as.character(Step), check.names = FALSE), shown(s$anova))""")
    )
    checks.compare("trace", capsys.readouterr().out, trace)
    assert str(m) == final
    assert_same(m.steps.set_axis(path.columns, axis=1), path, floor=1e-12)
    checks.compare("path", str(m.path), path_text)


def test_step_is_silent_without_trace(capsys):
    assert sf.step(sf.fit("mpg ~ .", CARS), trace=False).formula == "mpg ~ wt + qsec + am"
    assert capsys.readouterr() == ("", "")


def test_zero_weights_count_as_no_rows(capsys):
    sf.step(sf.fit("mpg ~ wt + hp + qsec", CARS, weights="am"))
    weighted = capsys.readouterr().out
    sf.step(sf.fit("mpg ~ wt + hp + qsec", CARS, subset="am == 1"))
    assert weighted == capsys.readouterr().out


def test_dropping_the_last_column_keeps_the_offset():
    table = sf.drop1(sf.fit("mpg ~ 0 + wt + offset(qsec)", CARS)).table
    assert_same(table.loc["wt", "RSS"], ((CARS.mpg - CARS.qsec) ** 2).sum())


def test_missing_values_that_would_change_the_rows():
    air = sf.dataset("airquality")
    for call in (
        lambda: sf.step(sf.fit("Day ~ Wind + Solar.R", air), trace=False, k=20),
        lambda: sf.step(sf.fit("Temp ~ Wind", air), "~ . + Solar.R", trace=False),
        lambda: sf.add1(sf.fit("Temp ~ Wind", air), "~ . + Solar.R"),
        lambda: sf.anova(sf.fit("Temp ~ Wind", air), sf.fit("Temp ~ Wind + Solar.R", air)),
    ):
        with pytest.raises(sf.SamefitError, match=r"different rows.*'Solar.R'"):
            call()


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("mtcars", "mpg ~ .", {}),
        ("swiss", "Fertility ~ .", {"nbest": 3}),
        ("airquality", "Ozone ~ Wind * Temp + factor(Month)", {"nvmax": 4, "nbest": 2}),
        ("mtcars", "mpg ~ .", {"nvmax": 10}),
    ],
)
def test_regsubsets(r, name, formula, options):
    ours = sf.regsubsets(formula, sf.dataset(name), **options)
    extra = "".join(f", {key} = {value}" for key, value in options.items())
    theirs = r(f"""data <- {name}; s <- summary(leaps::regsubsets({formula}, data = data{extra}))
        c(s[c("which", "rss", "rsq", "adjr2", "cp", "bic")], text = shown(s))""")
    # The Call is that of whichever function called leaps, which here is the bridge.
    call = re.search(r"Call: .*?\n(?=\d+ Variables)", str(ours), re.S)[0]
    theirs["text"] = re.sub(r"Call: .*?\n(?=\d+ Variables)", call, theirs["text"], flags=re.S)
    assert_same({key: getattr(ours, key, str(ours)) for key in theirs}, theirs)


def test_coefficients_of_a_subset_and_its_offset(r):
    assert_same(
        sf.coef(sf.regsubsets("mpg ~ .", CARS), 3), r("coef(leaps::regsubsets(mpg ~ ., mtcars), 3)")
    )
    ours = sf.regsubsets("mpg ~ wt + hp + qsec + offset(drat)", CARS).rss
    assert_same(ours, r("summary(leaps::regsubsets(mpg - drat ~ wt + hp + qsec, mtcars))$rss"))


@pytest.mark.parametrize("seed", range(8))
def test_regsubsets_against_every_subset(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, 9)) @ (np.eye(9) + rng.normal(size=(9, 9)) * (seed % 2))
    y = x @ (rng.normal(size=9) * (seed % 4 > 1)) + rng.normal(size=30)
    found = sf.regsubsets(
        "y ~ 0 + .", pd.DataFrame(x).add_prefix("x").assign(y=y), nvmax=seed + 2, nbest=3
    )
    for size in range(1, seed + 3):
        every = [
            np.linalg.lstsq(x[:, own], y, rcond=None)[1][0]
            for own in itertools.combinations(range(9), size)
        ]
        assert_same(found.rss[[size]], np.sort(every)[:3])


def test_a_hopeless_search_is_refused():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 121))).add_prefix("x")
    with pytest.raises(sf.SamefitError, match="Lower nvmax"):
        sf.regsubsets("x0 ~ .", data)
    with pytest.raises(sf.SamefitError, match=r"2,147,483,647 subsets.* limit is 2,000,000,000"):
        sf.regsubsets("x0 ~ .", data.iloc[:, :32], nvmax=None)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("mpg ~ wt + factor(cyl)", {}),
        ("log(mpg) ~ poly(hp, 2) + offset(-wt/4)", {"weights": "carb"}),
        ("mpg ~ ns(wt, 3)", {}),
        ("mpg ~ 0 + scale(wt)", {}),
    ],
)
def test_leave_one_out(r, formula, options):
    extra = "".join(f", {key} = {value}" for key, value in options.items())
    theirs = r(
        f"ns <- splines::ns; boot::cv.glm(mtcars, glm({formula}, data = mtcars{extra}))$delta[[1]]"
    )
    ours = sf.cross_validate(sf.fit(formula, CARS, **options))
    assert_same([ours.mse, ours.rmse**2], [theirs, theirs])


def test_k_fold(r):
    m = sf.fit("mpg ~ ns(wt, 2) + am", CARS, weights=CARS.carb, offset=CARS.vs)
    ours = sf.cross_validate(m, k=5, seed=1)
    code = """ns <- splines::ns; p <- numeric(32); for (k in 1:5) p[d$fold == k] <-
        predict(lm(mpg ~ ns(wt, 2) + am + offset(vs), d[d$fold != k, ], weights = carb), d[d$fold == k, ]); p"""
    theirs = r(code, d=CARS.assign(fold=ours.folds))
    assert_same([ours.predictions, ours.mse], [theirs, np.mean((CARS.mpg - theirs) ** 2)])
    assert sorted(ours.folds.value_counts()) == [6, 6, 6, 7, 7]
    assert sf.cross_validate(m, 5, seed=1).mse == ours.mse != sf.cross_validate(m, 5, seed=2).mse


def test_dropped_rows_stay_out_of_the_folds():
    m = sf.update(sf.fit("mpg ~ ns(wt, 2)", CARS), drop=["Fiat 128"])
    without = sf.fit("mpg ~ ns(wt, 2)", CARS.drop("Fiat 128"))
    assert sf.cross_validate(m, 4, seed=1).mse == sf.cross_validate(without, 4, seed=1).mse


def test_tidy_frames():
    m = sf.step(sf.fit("mpg ~ wt + hp + drat + disp", CARS), trace=False)
    path = sf.tidy(m.path)
    assert list(path) == ["term", "df", "deviance", "df_residual", "residual_deviance", "AIC"]
    assert path.term.tolist() == ["", "- disp", "- drat"]
    result = sf.cross_validate(m, 4, seed=1)
    rows = sf.tidy(result).set_index("row")
    assert_same(rows.observed, CARS.mpg)
    assert_same(sf.glance(result).mse, ((rows.observed - rows.predicted) ** 2).mean())
    for table in (m.path, sf.drop1(m), sf.regsubsets("mpg ~ wt + hp", CARS)):
        with pytest.raises(sf.SamefitError, match="for a table, use tidy"):
            sf.glance(table)


# A Gamma's table only estimates the next AIC. For `carb ~ wt` with k of 6.5 or 7, the refit's is higher.
@pytest.mark.parametrize(
    ("formula", "family", "scope", "k"),
    [
        ("carb ~ wt + hp", "Gamma", "~ . + qsec", 2),
        ("carb ~ wt + hp", "Gamma", "~ . + qsec", 5.9),
        ("mpg ~ wt + I(2 * wt) + I(3 * wt)", "Gamma", "~ . + hp", 2),
        ("disp ~ wt", "inverse.gaussian(link = 'log')", "~ . + qsec + hp + drat + am", 2),
        *[("carb ~ wt", "Gamma(link = 'log')", "~ .", k) for k in (6, 6.5, 7, 7.5, 12)],
        ("hp ~ am", "Gamma(link = 'log')", "~ . + drat", 2),
        ("hp ~ am", "Gamma(link = 'log')", "~ .", 2),
        ("carb ~ wt + hp + factor(cyl)", "poisson", "~ .^2", 2),
        ("vs ~ 1", "binomial", "~ wt + mpg + drat", 2),
        ("mpg ~ wt + drat + qsec + offset(am)", "gaussian", "~ . + hp", 3),
    ],
)
def test_where_a_search_of_glms_stops(r, capsys, formula, family, scope, k):
    m = sf.step(sf.glm(formula, CARS, family), scope, k=k)
    trace, final, path = r(f"""data <- mtcars
        trace <- capture.output(s <- step(glm({formula}, {family}, data), {scope}, k = {k}))
        list(paste0(trace, "\\n", collapse = ""), coef(s), shown(s$anova))""")
    checks.compare("trace", capsys.readouterr().out, trace)
    assert_same(m.coefficients, final)
    checks.compare("path", str(m.path), path)


# R's score tests are wrong for the first two, as test_r_repeats_the_glms confirms.
GLMS = [
    ("carb ~ wt + hp + factor(cyl)", "poisson", {"offset": "log(gear)"}),
    ("vs ~ 0 + wt + drat", "binomial(link = 'probit')", {}),
    ("cbind(carb, gear) ~ wt + I(2 * wt) + hp", "binomial", {}),
    ("mpg ~ wt + hp", "gaussian", {"weights": "gear"}),
    ("mpg ~ wt * hp", "Gamma", {}),
    ("carb ~ wt + hp", "quasipoisson", {"subset": "cyl > 4"}),
]


@pytest.mark.live_r
def test_r_confirms_a_score_test_on_the_same_rows():
    m = sf.glm("carb ~ 0 + wt + gappy", cars(), "poisson")
    assert "score test" in str(check_result(sf.drop1(m, test="Rao"), SAME_OR_KNOWN))


@pytest.mark.filterwarnings("ignore:The F test assumes")
@pytest.mark.parametrize(
    ("formula", "family", "options", "test"),
    [(*case, test) for case in GLMS for test in ("none", "LRT", "Chisq", "F")]
    + [(*case, "Rao") for case in GLMS[2:]],
)
def test_single_terms_of_a_glm(r, formula, family, options, test):
    m = sf.glm(formula, CARS, family, **options)
    call = checks.r_call(formula, options).replace("lm(", f"glm(family = {family}, ", 1)
    theirs = r(f"""data <- mtcars; m <- {call}
        both <- list(drop1(m, test = '{test}', k = 3), add1(m, ~ . + disp + poly(drat, 2), test = '{test}'))
        c(lapply(both, as.data.frame), lapply(both, shown), list(extractAIC(m, k = 3)))""")
    both = [sf.drop1(m, test=test, k=3), sf.add1(m, "~ . + disp + poly(drat, 2)", test=test)]
    assert_same([own.table for own in both], theirs[:2], floor=1e-12)
    for ours, text in zip(both, theirs[2:]):
        checks.compare("text", str(ours), text)
    assert_same(sf.extract_aic(m, k=3), theirs[4])


def test_what_a_glm_cannot_do():
    with pytest.warns(sf.SamefitWarning, match="assumes the quasipoisson"):
        sf.drop1(sf.glm("carb ~ wt", CARS, "poisson"), test="F")
    with pytest.raises(sf.SamefitError, match="no AIC"):
        sf.step(sf.glm("carb ~ wt", CARS, "quasipoisson"))


@pytest.mark.parametrize(
    ("formula", "family"), [("vs ~ mpg", "binomial"), ("carb ~ hp", "poisson")]
)
def test_leave_one_out_of_a_glm(r, formula, family):
    theirs = r(f"boot::cv.glm(mtcars, glm({formula}, {family}, mtcars))$delta[[1]]")
    assert_same(sf.cross_validate(sf.glm(formula, CARS, family)).mse, theirs)


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_r_repeats_the_awkward_fits(name):
    m = awkward_fit(name)
    verdicts = SAME_OR_KNOWN if name == "zero weights" else ["same"]
    check_result(sf.drop1(m, test="F"), verdicts, spoil=name != "no residual df")
    check_result(
        sf.add1(m, "~ . + log(disp) + ns(drat, 2)", "Chisq", k=3),
        verdicts,
        spoil=name != "no residual df",
    )
    check_result(sf.cross_validate(m), spoil=name != "no residual df")
    if name not in ("no residual df", "missing", "excluded"):
        check_result(sf.step(m, "~ . + am + disp", trace=False).path, verdicts, settings=["k"])


@pytest.mark.live_r
@pytest.mark.parametrize(("formula", "family", "options"), GLMS)
def test_r_repeats_the_glms(formula, family, options):
    m = sf.glm(formula, CARS, family, **options)
    results = [
        sf.drop1(m, test="Rao"),
        sf.add1(m, ["disp"], "Rao"),
        sf.cross_validate(m, 8, seed=1),
    ]
    if "quasi" not in family:
        results.append(sf.step(m, trace=False).path)
    for result in results:
        check_result(result, SAME_OR_KNOWN, settings=["k"], spoil=family == "Gamma")


@pytest.mark.live_r
@pytest.mark.parametrize(
    "name", ["weighted", "zero weights", "offset argument", "few rows", "excluded"]
)
def test_r_repeats_the_folds(name):
    check_result(sf.cross_validate(awkward_fit(name), 4, seed=0))


@pytest.mark.live_r
@pytest.mark.parametrize(
    "name",
    [
        "plain",
        "interaction",
        "weighted",
        "zero weights",
        "offset",
        "no intercept",
        "few rows",
        "missing",
    ],
)
def test_r_repeats_the_best_subsets(name):
    formula, options = AWKWARD[name]
    departs = name in ("zero weights", "offset", "no intercept")
    check_result(
        sf.regsubsets(formula, cars(), nbest=2, **options), SAME_OR_KNOWN if departs else ["same"]
    )


@pytest.mark.live_r
def test_r_repeats_weighted_subsets_of_some_rows():
    result = sf.regsubsets("mpg ~ wt + hp + gappy", cars(), weights="carb", subset="cyl > 4")
    check_result(result, SAME_OR_KNOWN)


@pytest.mark.live_r
def test_r_repeats_a_search_of_the_callers_variables():
    y, x, z = CARS.mpg, CARS.wt, CARS.hp  # noqa: F841
    check_result(sf.add1(sf.fit("y ~ x"), "~ . + z"))
    check_result(sf.step(sf.fit("y ~ x"), "~ . + z", trace=False))


@pytest.mark.live_r
def test_verify_checks_a_models_path_and_its_aic():
    m = sf.step(sf.fit("mpg ~ wt + hp + drat + disp", CARS), trace=False)
    assert {"extract_aic", "step AIC: 2 - disp"} <= set(check_result(m).table.quantity)
    m.path.table["AIC"] *= 1 + 1e-5
    assert not sf.verify(m).ok


@pytest.mark.live_r
def test_r_confirms_the_offset_that_it_forgets():
    m = sf.fit("mpg ~ 0 + wt + offset(qsec)", CARS, offset="am")
    for result in (sf.drop1(m), sf.step(m, k=5, trace=False).path):
        assert sf.verify(result).ok
    assert "forgets the offset" in str(sf.verify(sf.drop1(m)))


@pytest.mark.live_r
def test_ties_go_to_the_earlier_term():
    d = pd.DataFrame(itertools.product([-1, 1], repeat=4), columns=list("dcba"))
    d["y"] = 5 * d.prod(axis=1) + d.sum(axis=1)
    m = sf.step(sf.fit("y ~ 1", d), "~ a + b + c + d", k=0, trace=False)
    assert m.formula == "y ~ a + b + c + d"
    check_result(m.path, SAME_OR_KNOWN, settings=["k"])


@pytest.mark.live_r
@pytest.mark.parametrize("formula", ["mpg ~ wt:hp * factor(am)", "mpg ~ wt + hp - gappy"])
def test_r_confirms_that_its_add1_starts_from_another_model(formula):
    result = sf.add1(sf.fit(formula, cars()), "~ . + qsec")
    assert "another model" in str(check_result(result, SAME_OR_KNOWN))


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
@pytest.mark.parametrize(
    "seed", [65, 79], ids=["R misjudges what is estimable", "excluded rows and zero weights"]
)
def test_r_confirms_the_cross_validation_of_aliased_fits(seed):
    formula, data, options = random_case(seed)
    assert sf.verify(sf.cross_validate(sf.fit(formula, data, **options))).ok
