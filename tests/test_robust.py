"""Robust covariances and the tests that rest on them, against sandwich, lmtest and car."""

import pickle

import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, awkward_fit, cars
from oracle import assert_same
from recipes import check_result

import samefit as sf

pytestmark = pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
CARS = cars()
EITHER = ("same", "known difference")
RESULTS = {
    "coeftest": sf.coeftest,
    "HC4": lambda m: sf.coeftest(m, "HC4"),
    "HC4m": lambda m: sf.coeftest(m, "HC4m", df=0),
    "HC5": lambda m: sf.coeftest(m, "HC5", df=7),
    "newey_west": lambda m: sf.coeftest(m, sf.newey_west),
    "plain newey_west": lambda m: sf.coeftest(m, sf.newey_west(m, 3, False, adjust=True)),
    "waldtest": sf.waldtest,
    "robust waldtest": lambda m: sf.waldtest(m, len(m.terms.labels), vcov="HC1", test="Chisq"),
    "lrtest": sf.lrtest,
    "type 2": lambda m: sf.anova(m, type=2, vcov="HC1"),
    "type 3": lambda m: sf.anova(m, type=3, vcov="HC1"),
    "delta_method": lambda m: sf.delta_method(m, f"log(`{m.kept_names[-1]}`^2)", "HC1", rhs=1),
    "alias": sf.alias,
}
OF_TERMS = {"waldtest", "robust waldtest", "type 2", "type 3"}
REFUSED = {
    "aliased": OF_TERMS,
    "empty cell": OF_TERMS | {"newey_west"},
    "leverage one": {"newey_west"},
    "intercept only": {"waldtest", "robust waldtest", "lrtest"},
    "no residual df": OF_TERMS | {"newey_west", "plain newey_west", "lrtest"},
}


@pytest.mark.live_r
@pytest.mark.parametrize("fit", [name for name in AWKWARD if name != "no coefficients"])
def test_results_on_the_awkward_fits(fit):
    m = awkward_fit(fit)
    for name, function in RESULTS.items():
        if name in REFUSED.get(fit, ()):
            with pytest.raises(sf.SamefitError):
                function(m)
        elif name.startswith("HC") and sf.hatvalues(m).max() == 1:
            assert function(m).table["Std. Error"].isna().all()
        elif (fit, name) == ("empty cell", "plain newey_west"):
            # The intercept rests on one row, so its variance is zero and its t is rounding noise.
            verdicts = sf.verify(function(m)).table.set_index("quantity").verdict
            assert set(verdicts[~verdicts.index.str.contains("Intercept")]) == {"same"}
        else:
            spoil = fit == ("aliased" if name == "alias" else "interaction")
            verdicts = EITHER if fit == "zero weights" or name == "type 3" else ["same"]
            result = pickle.loads(pickle.dumps(function(m)))
            check_result(result, verdicts, settings=["level", "rhs", "df"], spoil=spoil)


def test_a_model_with_no_coefficients_has_nothing_to_test():
    m = awkward_fit("no coefficients")
    for function in (sf.coeftest, sf.newey_west, sf.waldtest, sf.lrtest, RESULTS["type 2"]):
        with pytest.raises(sf.SamefitError):
            function(m)
    assert str(sf.alias(m)) == "Model :\nmpg ~ 0\n"


@pytest.mark.live_r
@pytest.mark.parametrize("family", ["poisson", "Gamma(link = 'log')"])
def test_results_of_a_glm(family):
    m = sf.glm("carb ~ wt * factor(am) + qsec", CARS, family, weights="gear")
    for name, function in RESULTS.items():
        check_result(function(m), EITHER if name == "type 3" else ["same"], spoil=False)
    check_result(sf.anova(m, type=2, test="Wald"), spoil=False)


def series(rows):
    """Autocorrelated errors and regressors, in very different units."""
    noise = pd.DataFrame(np.random.default_rng(rows).normal(size=(rows, 3)), columns=list("xzy"))
    return noise.ewm(alpha=0.3).mean().mul([1, 40, 1]).add([3, 0, 0]).assign(one=1.0).round(4)


@pytest.mark.parametrize("rows", [20, 100, 273])
@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ 1", "y ~ 0 + x", "y ~ 0 + x + one"])
def test_newey_west(r, rows, formula):
    d = series(rows)
    m = sf.fit(formula, d)
    ours = [sf.newey_west(m, prewhite=order) for order in (True, False, 2)]
    ours += [sf.newey_west(m, 0), sf.newey_west(m, 4, adjust=True), sf.newey_west(m, 2 * rows)]
    code = f"""m <- lm({formula}, d); nw <- function(...) sandwich::NeweyWest(m, ...)
        list(nw(), nw(prewhite = FALSE), nw(prewhite = 2), nw(0), nw(4, adjust = TRUE), nw({2 * rows}))"""
    assert_same([pd.DataFrame(matrix) for matrix in ours], r(code, d=d))


def test_newey_west_loses_no_digits_to_an_offset_or_a_unit():
    d = series(100)
    errors = [
        sf.coeftest(sf.fit(formula, d), lambda m: sf.newey_west(m, 3)).table["t value"].iloc[1:]
        for formula in ("y ~ x + z", "I(y * 1e120) ~ I(x + 1e4) + I(z * 1e-20)")
    ]
    assert_same(errors[0].to_numpy(), errors[1].to_numpy(), rtol=1e-9)


@pytest.mark.live_r
def test_newey_west_serves_as_any_vcov():
    m = sf.fit("y ~ x * I(z > 0)", series(100))
    matrix = sf.newey_west(m)
    assert "Newey-West (lag " in str(sf.summary(m, matrix))
    assert_same(sf.confint(m, vcov=sf.newey_west), sf.confint(sf.coeftest(m, matrix)))
    results = [sf.summary(m, matrix), sf.linear_hypothesis(m, "x = 1", vcov=matrix)]
    results += [sf.anova(m, type=3, vcov=matrix), sf.waldtest(m, 3, 2, vcov=sf.newey_west)]
    check = sf.verify(results)
    assert check.ok, check


@pytest.mark.live_r
def test_verify_knows_when_sandwich_loses_digits():
    def errors(formula):
        return sf.coeftest(sf.fit(formula, CARS), "HC3")

    shifted = errors("mpg ~ I(hp + 1e8)")
    assert_same(shifted.table.iloc[1].to_numpy(), errors("mpg ~ hp").table.iloc[1].to_numpy())
    assert set(sf.verify(shifted).table.verdict) == {"same", "not checked"}
    assert "DIFFERENT" not in set(sf.verify(errors("mpg ~ I(hp + 1e10)")).table.verdict)


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("formula", "reason"),
    [("mpg ~ I(hp * 1e5) * wt * qsec", "misjudges"), ("I(mpg * 1e-17) ~ wt * factor(am)", "2e-16")],
)
def test_r_confirms_robust_tables_in_extreme_units(formula, reason):
    m = sf.fit(formula, CARS)
    for kind in (2, 3):
        check = check_result(sf.anova(m, type=kind, vcov="HC3"), EITHER, spoil=kind == 2)
        assert kind == 3 or reason in str(check)


def test_hc5_with_a_row_of_very_high_leverage(r):
    d = series(100)
    d.loc[0, "x"] = 9
    code = "lapply(c('HC4', 'HC4m', 'HC5'), sandwich::vcovHC, x = lm(y ~ x, d))"
    ours = [pd.DataFrame(sf.vcov(sf.fit("y ~ x", d), kind)) for kind in ("HC4", "HC4m", "HC5")]
    assert_same(ours, r(code, d=d))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("coeftest(m)", "coeftest(m)"),
        ("coeftest(m, 'HC3')", "coeftest(m, vcovHC)"),
        ("coeftest(g)", "coeftest(g)"),
        ("coeftest(a)", "coeftest(a)"),
        ("waldtest(m)", "waldtest(m)"),
        ("waldtest(g, test='Chisq')", "waldtest(g, test = 'Chisq')"),
        (
            "waldtest(m, ['hp', 'wt:hp'], vcov='HC3')",
            "waldtest(m, c('hp', 'wt:hp'), vcov = vcovHC)",
        ),
        (
            "waldtest(m, 3, '. ~ . + qsec', vcov='HC3')",
            "waldtest(m, 3, . ~ . + qsec, vcov = vcovHC)",
        ),
        ("waldtest(update(m, '. ~ wt'), m)", "waldtest(update(m, . ~ wt), m)"),
        ("waldtest(update(m, '. ~ . - 1'))", "waldtest(update(m, . ~ . - 1))"),
        ("lrtest(m)", "lrtest(m)"),
        ("lrtest(g, 'wt')", "lrtest(g, 'wt')"),
        # Given only the term's name, lmtest refits on as many rows, but on other ones.
        ("lrtest(air, 'Solar.R')", "lrtest(air, lm(Ozone ~ Wind, na.omit(airquality)))"),
        ("anova(m, type=2, vcov='HC3')", "Anova(m, vcov. = vcovHC)"),
        ("anova(m, type=3, vcov='HC3')", "Anova(m, type = 3, vcov. = vcovHC)"),
        ("anova(g, type=2, vcov='HC3')", "Anova(g, vcov. = vcovHC(g), test.statistic = 'Wald')"),
        ("delta_method(m, 'wt / hp')", "deltaMethod(m, 'wt / hp')"),
        ("delta_method(m, 'wt*`wt:hp`', 'HC3')", "deltaMethod(m, 'wt*`wt:hp`', vcovHC)"),
        (
            "delta_method(m, '(Intercept)/hp', level=0.9, rhs=1)",
            "deltaMethod(m, '(Intercept)/hp', level = 0.9, rhs = 1)",
        ),
        (
            "delta_method(g, 'a^b1 - b0', parameter_names=['b0', 'b1', 'b2'], constants={'a': 2})",
            "deltaMethod(g, 'a^b1 - b0', parameterNames = paste0('b', 0:2), constants = list(a = 2))",
        ),
        ("alias(m)", "alias(m)"),
        ("alias(a)", "alias(a)"),
        (
            "alias(update(m, '~ factor(cyl) * factor(gear)'))",
            "alias(update(m, ~ factor(cyl) * factor(gear)))",
        ),
    ],
)
def test_printed_text(r, ours, theirs):
    aliased = "mpg ~ wt + hp + I(wt/3 - hp * pi + 0.123) + I(wt * 1e+05 - 0.5)"
    models = {
        "m": sf.fit("mpg ~ wt * hp", CARS),
        "a": sf.fit(aliased, CARS),
        "g": sf.glm("am ~ wt + hp", CARS, "binomial"),
        "air": sf.fit("Ozone ~ Wind + Solar.R", sf.dataset("airquality")),
    }
    text = str(eval(ours, {name: getattr(sf, name) for name in sf.__all__} | models))
    expected = r(f"""coeftest <- lmtest::coeftest; waldtest <- lmtest::waldtest; lrtest <- lmtest::lrtest
        Anova <- car::Anova; deltaMethod <- car::deltaMethod; vcovHC <- sandwich::vcovHC
        m <- lm(mpg ~ wt * hp, mtcars); a <- lm({aliased}, mtcars); g <- glm(am ~ wt + hp, binomial, mtcars)
        air <- lm(Ozone ~ Wind + Solar.R, airquality); shown({theirs})""")
    assert ("\nStandard errors: HC3" in text) == ("HC3" in ours)
    assert_same(text.replace("\nStandard errors: HC3", ""), expected)


@pytest.mark.live_r
def test_every_derivative_is_rs():
    m = sf.fit("qsec ~ wt + drat", CARS)
    functions = ["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "sin", "cos", "tan"]
    expressions = [f"{name}(wt / drat)" for name in [*functions, "atan", "pnorm", "dnorm"]]
    expressions += ["-wt^3 + +drat * pi", "Intercept^wt^2", "wt - drat - Intercept / 2 / wt"]
    check = sf.verify([sf.delta_method(m, expression) for expression in expressions])
    assert set(check.table.verdict) == {"same"}, check


@pytest.mark.live_r
def test_alias_shows_a_multiple_that_r_prints_as_zero():
    result = sf.alias(sf.fit("mpg ~ wt + hp + I(wt/5000)", CARS))
    assert "2e-04" in str(result) and check_result(result)
    assert sf.tidy(result).round(12).to_numpy().tolist() == [["I(wt/5000)", "wt", 0.0002]]


@pytest.mark.live_r
def test_alias_with_more_columns_than_rows():
    check_result(sf.alias(sf.fit("mpg ~ wt + I(2 * wt) + hp + qsec + drat", CARS[2:5])))


def test_the_null_model_keeps_the_offset():
    m = sf.fit("mpg ~ wt + offset(hp/10)", CARS)
    assert sf.lrtest(m).models == sf.waldtest(m).models == (m.formula, "mpg ~ offset(hp/10)")


def test_a_singular_covariance_gives_its_reason():
    m = sf.fit("mpg ~ factor(cyl) * wt + hp", CARS)
    clustered = sf.vcov(m, cluster="am")
    for table in (sf.anova(m, type=2, vcov=clustered), sf.waldtest(m, vcov=clustered)):
        assert table["F"].isna().sum() >= 2 and "fewer clusters" in str(table)


def test_tidy_coeftest_is_brooms(r):
    ours = sf.tidy(sf.coeftest(sf.fit("mpg ~ wt", CARS), "HC3"), conf_int=True, conf_level=0.9)
    code = """t <- broom::tidy(lmtest::coeftest(lm(mpg ~ wt, mtcars), sandwich::vcovHC), TRUE, 0.9)
        setNames(as.data.frame(t), gsub(".", "_", names(t), fixed = TRUE))"""
    assert_same(ours, r(code))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: sf.newey_west(m, -1), "lag must"),
        (lambda m: sf.newey_west(m, prewhite=9), "too few rows"),
        (lambda m: sf.coeftest(m, df=-1), "df must"),
        (lambda m: sf.coeftest(m, "HC6"), "'HC5'"),
        (lambda m: sf.anova(m, vcov="HC3"), "type=2 or 3"),
        (lambda m: sf.anova(m, m, vcov="HC3"), "waldtest"),
        (lambda m: sf.anova(m, type=3, vcov=sf.vcov(m) * 2), "contr.sum"),
        (lambda m: sf.waldtest(m, "wtt"), "Did you mean 'wt'"),
        (lambda m: sf.waldtest(m, 0), "count from 1"),
        (lambda m: sf.waldtest(m, m), "same size"),
        (lambda m: sf.waldtest(m, ". ~ qsec"), "only the smaller has 'qsec'"),
        (lambda m: sf.waldtest(m, ". ~ wt + offset(hp)"), "offsets differ"),
        (lambda m: sf.lrtest(m, ". ~ . + gappy"), "different rows"),
        (lambda m: sf.lrtest(m, ". ~ . - hp + qsec"), "same number"),
        (lambda m: sf.lrtest(sf.glm("carb ~ wt", CARS, "quasipoisson")), "quasi"),
        (lambda m: sf.delta_method(m, "wt / hpp"), "Did you mean 'hp'"),
        (lambda m: sf.delta_method(m, "abs(wt)"), "these functions"),
        (lambda m: sf.delta_method(m, "factor(am)1 / wt"), "backticks"),
        (lambda m: sf.delta_method(m, "log(wt)"), "no finite value"),
        (lambda m: sf.delta_method(m, "2 * pi"), "does not change"),
        (lambda m: sf.delta_method(m, "a", parameter_names=["a"]), "4 distinct names"),
        (lambda m: sf.delta_method(m, "wt", constants={"wt": 1}), "both a constant"),
        (lambda m: sf.delta_method(m, ["wt"]), "must be text"),
        (lambda m: sf.delta_method(awkward_fit("aliased"), "`I(2 * wt)`"), "is aliased"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call(sf.fit("mpg ~ wt + hp + factor(am)", CARS))


@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize("cluster", ["~carb", " ~ carb + gear"])
def test_any_vcov_argument_takes_a_formula_of_clusters(family, cluster):
    m = sf.glm("hp ~ wt + qsec", CARS, family) if family else sf.fit("hp ~ wt + qsec", CARS)
    matrix = sf.vcov(m, cluster=cluster)
    for verb in (sf.summary, sf.confint, sf.coeftest, sf.waldtest, sf.tidy):
        assert repr(verb(m, vcov=cluster)) == repr(verb(m, vcov=matrix)) != repr(verb(m))
