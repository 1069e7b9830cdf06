"""Influence and the tests of the residuals, as `verify` checks them in R."""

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
MEASURES = ["hatvalues", "rstandard", "rstudent", "cooks_distance"]
MEASURES += ["dffits", "covratio", "dfbeta", "dfbetas"]
RESULTS = {
    "influence": sf.influence_measures,
    "outliers": sf.outlier_test,
    "all outliers": lambda m: sf.outlier_test(m, np.inf, 4),
    "bptest": sf.bptest,
    "bptest with a formula": lambda m: sf.bptest(m, "~ disp + I(disp^2)", studentize=False),
    "ncv_test": sf.ncv_test,
    "ncv_test with a formula": lambda m: sf.ncv_test(m, "~ disp + log(qsec)"),
    "dwtest": sf.dwtest,
    "approximate dwtest": lambda m: sf.dwtest(m, "two.sided", exact=False),
    "bgtest": sf.bgtest,
    "bgtest by F": lambda m: sf.bgtest(m, 2, "F"),
    "resettest": sf.resettest,
    "resettest of regressors": lambda m: sf.resettest(m, 2, "regressor"),
    "shapiro_test": lambda m: sf.shapiro_test(sf.residuals(m)),
}
NO_SLOPES = {"bptest", "ncv_test", "resettest", "resettest of regressors"}
REFUSED = {
    "no residual df": set(RESULTS),
    "intercept only": NO_SLOPES,
    "no coefficients": NO_SLOPES | {"influence"},
    "empty cell": {"resettest", "resettest of regressors"},
}


@pytest.mark.live_r
@pytest.mark.parametrize("fit", AWKWARD)
def test_results_on_the_awkward_fits(fit):
    m = awkward_fit(fit)
    for name, function in RESULTS.items():
        if name in REFUSED.get(fit, ()):
            with pytest.raises(sf.SamefitError):
                function(m)
        elif fit == "no coefficients" and "dwtest" in name:  # lmtest stops
            assert set(sf.verify(function(m)).table.verdict) == {"not checked"}
        else:
            spoil = fit in ("plain", "zero weights") or name == "dwtest"
            check_result(function(m), EITHER, settings=["cutoff"], spoil=spoil)


@pytest.mark.live_r
def test_a_plain_fit_needs_no_excuse():
    m = sf.fit("Ozone ~ Wind + Temp", sf.dataset("airquality"))
    results = [sf.influence_measures, sf.outlier_test, sf.bptest, sf.ncv_test, sf.dwtest, sf.bgtest]
    for function in [*results, sf.resettest]:
        check_result(pickle.loads(pickle.dumps(function(m))), spoil=False)


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("formula", "options", "departing"),
    [
        ("mpg ~ wt + factor(carb)", {}, []),
        ("mpg ~ wt + hp", {"weights": "am * carb"}, []),
        ("mpg ~ wt + gappy", {"na_action": "exclude"}, []),
        ("mpg ~ wt + hp", {"na_action": "exclude", "subset": "gappy > 3"}, MEASURES),
        ("mpg ~ wt + gappy", {"na_action": "exclude", "weights": "am"}, MEASURES),
        (
            "mpg ~ wt + hp",
            {"subset": "c(1, 3, 4, 5)"},
            ["rstudent", "dffits", "covratio", "dfbetas"],
        ),
    ],
)
def test_verify_checks_each_measure_of_a_model(formula, options, departing):
    verdicts = sf.verify(sf.fit(formula, CARS, **options)).table.set_index("quantity").verdict
    for name in [*MEASURES, "vif"]:
        own = verdicts[verdicts.index.str.split(":").str[0] == name]
        assert set(own) == {"known difference" if name in departing else "same"}, own


@pytest.mark.live_r
@pytest.mark.parametrize("alternative", ["greater", "less", "two.sided"])
def test_r_confirms_the_exact_durbin_watson_test(alternative):
    noise = pd.DataFrame(np.random.default_rng(86).normal(size=(85, 2)), columns=["x", "y"])
    for data in (noise, noise.cumsum()):
        check_result(sf.dwtest(sf.fit("y ~ x", data), alternative), EITHER, spoil=False)


@pytest.mark.live_r
def test_r_confirms_that_a_dummys_powers_add_nothing():
    check = check_result(sf.resettest(sf.fit("mpg ~ wt + am", CARS), type="regressor"), EITHER)
    assert "add nothing" in str(check)


@pytest.mark.live_r
@pytest.mark.parametrize("fit", ["plain", "missing", "excluded", "few rows", "zero weights"])
def test_a_variance_formula_may_use_the_fit(fit):
    m = awkward_fit(fit)
    formula, env = "~ fitted(m) + I(qsec > w) + poly(disp, 2)", {"m": m, "w": 18}
    check_result(sf.bptest(m, formula, env=env), EITHER, spoil=False)
    check_result(sf.ncv_test(m, formula, env), EITHER, spoil=False)
    assert_same(sf.ncv_test(m, "~ fitted(m)", env).statistic, sf.ncv_test(m).statistic)


@pytest.mark.live_r
def test_a_variance_formula_may_have_text_or_a_dot():
    m = sf.fit(
        "breaks ~ wool", sf.dataset("warpbreaks").astype({"tension": str}), subset="tension != 'M'"
    )
    for formula in ("~ tension", "~ .", "~ 0 + wool:tension"):
        check_result(sf.bptest(m, formula), EITHER, spoil=False)


@pytest.mark.parametrize("n", [3, 4, 5, 6, 11, 12, 101, 5000])
def test_shapiro_test_at_each_size_where_its_formulas_change(r, n):
    steps = np.arange(1, n + 1)
    samples = {"sin(1:n)": np.sin(steps), "(1:n / n)^9": (steps / n) ** 9, "1:n": steps}
    samples["c(rep(0, n - 1), 1)"] = (steps == n) * 1.0
    for code, x in samples.items():
        test = sf.shapiro_test(x)
        w, p = r(f"n <- {n}; with(shapiro.test({code}), unname(c(statistic, p.value)))")
        assert_same(test.statistic, w)
        # With three values, p is a difference of angles, which near 0 is rounding noise.
        assert test.p_value == pytest.approx(p, rel=1e-8, abs=1e-13 if n == 3 else 0)


@pytest.mark.live_r
@pytest.mark.parametrize("test", [sf.bptest, sf.dwtest, sf.bgtest, sf.resettest])
def test_r_confirms_the_tests_of_a_fit_to_time_stamps(test):
    m = sf.fit("mpg ~ stamp + hp", CARS.assign(stamp=1.7e9 + 6 * np.arange(32)))
    check_result(test(m), EITHER, spoil=False)


@pytest.mark.live_r
def test_ncv_test_keeps_to_the_rows_of_the_fit():
    """car's regains the rows that a removed variable's NAs dropped."""
    air = sf.dataset("airquality")
    test = sf.ncv_test(sf.fit("Ozone ~ Wind - Solar.R", air))
    assert_same(test.statistic, sf.ncv_test(sf.fit("Ozone ~ Wind", air.dropna())).statistic)
    assert "other rows" in str(check_result(test, EITHER))


@pytest.mark.live_r
def test_outliers_that_tie_may_come_in_another_order_in_r():
    # The two residuals in a group of two are equal and opposite.
    values = np.random.default_rng(1).normal(size=(4, 16))
    verdicts = set()
    for y in values:
        m = sf.fit("y ~ g", {"y": y, "g": list("aabbccddeeffgghh")})
        for test in (sf.outlier_test(m), sf.outlier_test(m, np.inf, 7)):
            verdicts |= set(check_result(test, EITHER, spoil=False).table.verdict)
    assert "known difference" in verdicts
    check_result(test, EITHER, settings=["cutoff"])


X = np.arange(10.0)


@pytest.mark.live_r
@pytest.mark.parametrize(
    "y",
    [0.1 + 0.3 * X, 1.1 + np.pi * X, 0.3 * X + (X == 3), np.sin(X) * 1e200, np.sin(X) * 1e-200],
    ids=["perfect", "perfect again", "perfect but for a row", "huge", "tiny"],
)
def test_outliers_that_r_cannot_compute_do_not_differ(y):
    check = sf.verify(sf.outlier_test(sf.fit("y ~ x", {"x": X, "y": y})))
    assert "DIFFERENT" not in set(check.table.verdict), f"\n{check}"


def test_a_row_has_one_label():
    air = sf.dataset("airquality").sort_values("Temp")
    m = sf.fit("Ozone ~ Temp + Wind", air)
    test, measures = sf.outlier_test(m), sf.influence_measures(m)
    assert air.loc[116, "Ozone"] == 168
    assert [sf.rstudent(m).idxmax(), test.table.index[0], sf.tidy(test).row[0]] == [116, 116, 116]
    assert str(test).splitlines()[1].startswith("116 ") and ">116<" in test._repr_html_()
    assert measures.table["cov.r"].idxmin() == sf.augment(m)["_std_resid"].idxmax() == 116


@pytest.mark.parametrize(
    ("formula", "theirs"), [(None, ""), ("~ wt + I(qsec^2)", ", ~ wt + I(qsec^2)")]
)
def test_ncv_test_prints_as_cars_does(r, formula, theirs):
    ours = sf.ncv_test(sf.fit("mpg ~ wt + hp", CARS, weights="carb"), formula)
    code = f"shown(car::ncvTest(lm(mpg ~ wt + hp, mtcars, weights = carb){theirs}))"
    assert_same(str(ours), r(code))


def test_augment_with_zero_weights_is_brooms_but_for_sigma(r):
    m = sf.fit("mpg ~ wt", CARS, weights="am * carb")
    theirs = r("""a <- broom::augment(lm(mpg ~ wt, mtcars, weights = am * carb))
        unname(as.matrix(a[c(".fitted", ".resid", ".hat", ".sigma", ".cooksd", ".std.resid")]))""")
    expected = np.array(theirs)
    expected[CARS.am == 0, 3] = sf.sigma(m)
    assert_same(sf.augment(m).iloc[:, -6:].to_numpy(), expected)


GLMS = {
    "logistic": ("vs ~ wt + drat", "binomial", {}),
    "probit": ("vs ~ wt + drat", "binomial(link = 'probit')", {"weights": "carb"}),
    "trials": ("cbind(carb, 8 - carb) ~ wt + factor(cyl)", "binomial", {}),
    "offset": ("carb ~ wt + qsec + offset(log(gear))", "poisson", {}),
    "aliased": ("carb ~ wt + I(2 * wt) + qsec", "quasipoisson", {}),
    "zero weights": ("carb ~ wt + qsec", "poisson", {"weights": "am * gear"}),
    "excluded": ("mpg ~ wt + gappy", "Gamma(link = 'log')", {"na_action": "exclude"}),
    "leverage one": ("mpg ~ wt + factor(carb)", "Gamma", {}),
    "gaussian": ("mpg ~ wt + hp", "gaussian", {}),
}


@pytest.mark.live_r
@pytest.mark.parametrize("name", GLMS)
def test_a_glms_influence_and_sandwiches(name):
    formula, family, options = GLMS[name]
    m = sf.glm(formula, CARS, family, **options)
    verdicts = sf.verify(m).table.set_index("quantity").verdict
    assert set(verdicts[MEASURES]) == {"same"} and ("vif" in verdicts) != m.aliased
    for result in (sf.influence_measures(m), sf.outlier_test(m), sf.outlier_test(m, np.inf)):
        check_result(result, settings=["cutoff"], spoil=name == "logistic")
    types = ["HC0", "HC1"] if name == "leverage one" else ["HC1", "HC3", "HC5"]
    for vcov in [*types, sf.vcov(m, cluster="gear"), sf.vcov(m, "HC1", cluster="cyl")]:
        verdicts = EITHER if name == "zero weights" else ["same"]
        check_result(sf.summary(m, vcov), verdicts, spoil=False)


@pytest.mark.parametrize("kind", ["deviance", "pearson"])
def test_a_glms_standardized_residuals_and_augment(r, kind):
    m = sf.glm("carb ~ wt + qsec", CARS, "quasipoisson", weights="gear")
    scale = "link" if kind == "deviance" else "response"
    theirs = r(f"""m <- glm(carb ~ wt + qsec, quasipoisson, mtcars, weights = gear)
        a <- broom::augment(m, se_fit = TRUE, type.predict = "{scale}", type.residuals = "{kind}")
        list(rstandard(m, type = "{kind}"), unname(as.matrix(a[-1])), gsub(".", "_", names(a)[-1], fixed = TRUE))""")
    table = sf.augment(m, se_fit=True, type_predict=scale, type_residuals=kind)
    assert_same([sf.rstandard(m, kind), table.to_numpy(float)], theirs[:2])
    assert list(table) == list(theirs[2])
    new = sf.augment(m, CARS[:3], type_predict=scale)
    assert_same(new["_fitted"], table["_fitted"][:3])


@pytest.mark.parametrize("test", [sf.bptest, sf.ncv_test, sf.bgtest, sf.dwtest, sf.resettest])
def test_what_holds_only_for_least_squares_refuses_a_glm(test):
    with pytest.raises(sf.SamefitError, match=r"least-squares model.*glm"):
        test(sf.glm("vs ~ wt", CARS, "binomial"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: sf.rstandard(m, "pearson"), "'sd.1', 'predictive'"),
        (lambda m: sf.outlier_test(m, "0.05"), "cutoff"),
        (lambda m: sf.outlier_test(m, n_max=0), "n_max"),
        (lambda m: sf.bptest(m, "~ gappy"), "varformula is missing in 4"),
        (lambda m: sf.ncv_test(m, "~ wtt"), "Did you mean 'wt'"),
        (lambda m: sf.ncv_test(m, "~ 0 + wt"), "intercept"),
        (lambda m: sf.dwtest(CARS), "not DataFrame"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call(sf.fit("mpg ~ wt + hp", CARS))
