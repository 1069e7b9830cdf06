"""Tests and robust errors, against car, lmtest, sandwich and stats."""

import checks
import numpy as np
import pandas as pd
import pytest
from oracle import assert_same
from scipy import stats

import samefit as sf
from samefit.inference import studentized_range

CARS = sf.dataset("mtcars")
FIGURES = "list(unname(c(t$statistic, t$parameter, t$p.value)), shown(t))"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (sf.bptest, "lmtest::bptest(m)"),
        (lambda m: sf.bptest(m, studentize=False), "lmtest::bptest(m, studentize = FALSE)"),
        (sf.dwtest, "lmtest::dwtest(m, iterations = 100)"),
        (lambda m: sf.dwtest(m, "two"), "lmtest::dwtest(m, alternative = 'two', iterations = 100)"),
        (
            lambda m: sf.dwtest(m, "less", exact=False),
            "lmtest::dwtest(m, alternative = 'less', exact = FALSE)",
        ),
        (sf.bgtest, "lmtest::bgtest(m)"),
        (lambda m: sf.bgtest(m, 3, "F"), "lmtest::bgtest(m, 3, type = 'F')"),
        (sf.resettest, "lmtest::resettest(m)"),
        (lambda m: sf.resettest(m, 3), "lmtest::resettest(m, 3)"),
        (lambda m: sf.resettest(m, 2, "regressor"), "lmtest::resettest(m, 2, 'regressor')"),
        (lambda m: sf.shapiro_test(m.residuals), "{ x <- resid(m); shapiro.test(x) }"),
    ],
)
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("mtcars", "mpg ~ wt"),
        ("mtcars", "mpg ~ wt + hp + factor(cyl)"),
        ("airquality", "Ozone ~ Wind + Temp"),
        ("trees", "Volume ~ 0 + Girth + Height"),
    ],
)
def test_residual_tests(r, ours, theirs, name, formula):
    test = ours(sf.fit(formula, sf.dataset(name)))
    figures, text = r(f"m <- lm({formula}, {name}); t <- {theirs}; {FIGURES}")
    for pair in zip(checks.figures(test), figures, strict=True):
        assert_same(*pair)
    assert_same(str(test), text)


def test_reset_tests_the_weighted_model_with_its_offset(r):
    m = sf.fit("mpg ~ wt + offset(hp/10)", CARS, weights="carb")
    theirs = r("""m <- lm(mpg ~ wt + offset(hp/10), mtcars, weights = carb); f <- fitted(m) - mtcars$hp / 10
        unname(unlist(anova(m, update(m, . ~ . + I(f^2) + I(f^3)))[2, c(5, 3, 1, 6)]))""")
    assert_same(checks.figures(sf.resettest(m)), theirs, floor=0)


def test_whites_test(r):
    ours = sf.bptest(
        sf.fit("Ozone ~ Wind + Temp", sf.dataset("airquality")), "~ Wind * Temp + I(Wind^2)"
    )
    code = "d <- na.omit(airquality[-2]); t <- lmtest::bptest(Ozone ~ Wind + Temp, ~ Wind * Temp + I(Wind^2), data = d)"
    assert_same(checks.figures(ours), r(f"{code}; {FIGURES}")[0], floor=0)


def test_exact_durbin_watson_where_lmtests_sum_cancels(r):
    """lmtest gives 0.897 for this. The standard here is Imhof's (1961) integral."""
    d = pd.DataFrame(np.random.default_rng(86).normal(size=(85, 2)), columns=["x", "y"])
    code = """m <- lm(y ~ x, d); Z <- diff(qr.Q(m$qr, TRUE)[, -(1:2)])
        w <- eigen(crossprod(Z))$values - sum(diff(resid(m))^2) / deviance(m)
        f <- Vectorize(function(u) sin(sum(atan(w * u)) / 2) / u / prod(1 + (w * u)^2)^0.25)
        0.5 - integrate(f, 0, Inf, rel.tol = 1e-12)$value / pi"""
    assert_same(sf.dwtest(sf.fit("y ~ x", d)).p_value, r(code, d=d))


def test_columns_that_add_nothing_have_no_degrees_of_freedom(r):
    ours = sf.resettest(sf.fit("mpg ~ wt + am", CARS), type="regressor")
    code = "unname(unlist(anova(lm(mpg ~ wt + am, mtcars), lm(mpg ~ poly(wt, 3) + am, mtcars))[2, c(5, 3, 1, 6)]))"
    assert_same(checks.figures(ours), r(code))
    aliased, plain = sf.fit("mpg ~ wt + I(2 * wt) + hp", CARS), sf.fit("mpg ~ wt + hp", CARS)
    for test in (sf.resettest, sf.dwtest, lambda m: sf.bgtest(m, type="F")):
        assert_same(checks.figures(test(aliased)), checks.figures(test(plain)))


def test_an_unused_level_is_no_cluster(r):
    ours = sf.vcov(sf.fit("Sepal.Length ~ Petal.Width", sf.dataset("iris")[50:]), cluster="Species")
    assert_same(
        ours,
        r(
            "d <- droplevels(iris[51:150, ]); sandwich::vcovCL(lm(Sepal.Length ~ Petal.Width, d), d$Species)"
        ),
    )


def test_exact_durbin_watson_with_two_degrees_of_freedom():
    """Then the statistic is a ratio of two chi-squares, whose distribution is an arctangent."""
    m = sf.fit("y ~ 1", {"y": [0.0, 1.0, 3.0]})
    d = sf.dwtest(m).statistic
    assert_same(sf.dwtest(m).p_value, 2 / np.pi * np.arctan(np.sqrt((d - 1) / (3 - d))), rtol=1e-12)


@pytest.mark.parametrize(
    ("formula", "factors"),
    [
        ("mpg ~ wt + hp", []),
        ("mpg ~ wt * factor(cyl)", ["factor(cyl)"]),
        ("mpg ~ factor(am) * factor(vs) + ordered(gear)", ["factor(am)", "factor(vs)"]),
    ],
)
def test_type_3_uses_sum_contrasts(r, formula, factors):
    ours = sf.anova(sf.fit(formula, CARS, weights="carb"), type=3)
    call = checks.r_call(
        formula,
        {"weights": "carb"}
        | ({"contrasts": dict.fromkeys(factors, "contr.sum")} if factors else {}),
    )
    table, text = r(
        f"data <- mtcars; a <- car::Anova({call}, type = 3); list(as.data.frame(a), shown(a))"
    )
    assert_same(ours.table, table)
    assert str(ours) == text.replace(
        "tests)", "tests, sum-to-zero contrasts)" if factors else "tests)"
    )


def test_type_3_does_not_depend_on_the_reference_level():
    formulas = ["mpg ~ wt * factor(cyl)", "mpg ~ wt * relevel(factor(cyl), '8')"]
    first, second = (sf.anova(sf.fit(f, CARS), type="III").table.to_numpy() for f in formulas)
    assert_same(first, second, rtol=1e-11)


@pytest.mark.parametrize(
    "hypothesis",
    [
        ["wt = hp"],
        ["wt = -6.5"],
        ["wt + hp = -2", "2*wt + 3 = (Intercept)"],
        ["-wt + 0.5 hp = 1.25"],
        ["factor(cyl)6 = factor(cyl)8", "wt:hp"],
    ],
)
@pytest.mark.parametrize("vcov", [None, "HC3"])
def test_linear_hypothesis(r, hypothesis, vcov):
    ours = sf.linear_hypothesis(
        sf.fit("mpg ~ wt * hp + factor(cyl)", CARS, weights="carb"), hypothesis, vcov=vcov
    )
    table, text = r(f"""m <- lm(mpg ~ wt * hp + factor(cyl), mtcars, weights = carb)
        a <- car::linearHypothesis(m, c({str(hypothesis)[1:-1]}), vcov. = {"sandwich::vcovHC(m)" if vcov else "NULL"})
        list(as.data.frame(a), shown(a))""")
    assert_same(ours.table, table)
    assert_same(str(ours), text.replace("supplied.\n", "supplied.\nStandard errors: HC3\n"))


def test_hypothesis_as_a_matrix_or_with_awkward_names():
    m = sf.fit("mpg ~ wt + I(wt^2) + I(hp / 2 - 1) + offset(am)", CARS)
    expected = sf.linear_hypothesis(m, [[0, 0, 1, -2]], rhs=1).table
    assert_same(sf.linear_hypothesis(m, "I(wt ^ 2) == 2 * I(hp/2-1) + 1").table, expected)


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("wtt = 0", "Did you mean 'wt'"),
        ("wt * hp = 1", "not a linear"),
        (["wt", "2 wt"], "follows from"),
        ([1, 2], "4 columns"),
        ("I(2 * wt)", "aliased"),
        ("", "not a linear"),
    ],
)
def test_bad_hypothesis(hypothesis, message):
    with pytest.raises(sf.SamefitError, match=message):
        sf.linear_hypothesis(sf.fit("mpg ~ wt + hp + I(2 * wt)", CARS), hypothesis)


@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        *[({"type": kind}, f"vcovHC(m, '{kind}')") for kind in ("HC0", "HC1", "HC2", "HC3")],
        ({"cluster": "Month"}, "vcovCL(m, ~ Month)"),
        ({"cluster": "Day", "type": "HC0"}, "vcovCL(m, ~ Day, 'HC0')"),
        ({"cluster": "~ Month + Day"}, "vcovCL(m, ~ Month + Day)"),
        ({"cluster": ["Month", "Day"]}, "vcovCL(m, ~ Month + Day)"),
        ({"cluster": sf.dataset("airquality")["Day"] // 4}, "vcovCL(m, airquality$Day %/% 4)"),
    ],
)
def test_robust_errors_carry_through(r, options, theirs):
    data = sf.dataset("airquality")
    m = sf.fit("Ozone ~ Wind + Temp", data, weights="Day")
    matrix = sf.vcov(m, **options)
    vcov = matrix if "cluster" in options else options["type"]
    s = sf.summary(m, vcov)
    ours = [matrix, s.coefficients, sf.confint(m, vcov=vcov), [s.f_value, s.p_value]]
    ours.append(sf.predict(m, data[:4], se_fit=True, vcov=vcov).se_fit)
    expected = r(f"""m <- lm(Ozone ~ Wind + Temp, airquality, weights = Day); V <- sandwich::{theirs}
        X <- model.matrix(~ Wind + Temp, airquality[1:4, ]); f <- car::linearHypothesis(m, c("Wind", "Temp"), vcov. = V)
        list(V, lmtest::coeftest(m, V)[, ], lmtest::coefci(m, vcov. = V), c(f$F[2], f$Pr[2]), sqrt(diag(X %*% V %*% t(X))))""")
    assert_same(ours, expected)
    assert ("clustered by" if "cluster" in options else options["type"]) in str(s)


def test_leverage_one_makes_hc3_undefined():
    with pytest.warns(sf.SamefitWarning, match="leverage 1"):
        assert sf.vcov(sf.fit("mpg ~ factor(carb)", CARS), "HC3").isna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("warpbreaks", "breaks ~ wool * tension"),
        ("PlantGrowth", "weight ~ group"),
        ("mtcars", "mpg ~ factor(cyl) * factor(gear)"),
        ("airquality", "Ozone ~ factor(Month)"),
        ("iris", "Sepal.Width ~ Sepal.Length + Species"),
        ("ToothGrowth", "len ~ supp / factor(dose)"),
    ],
)
@pytest.mark.filterwarnings("ignore:Non-factors")
def test_tukey(r, name, formula):
    ours = sf.tukey_hsd(sf.fit(formula, sf.dataset(name)), conf_level=0.9)
    which = ", ".join(f"'{term}'" for term in ours)
    # R's qtukey stops at about seven digits, so its intervals are rescaled by the root of ptukey.
    tables, text = r(f"""data <- {name}; a <- aov({formula}, data)
        t <- TukeyHSD(a, c({which}), conf.level = 0.9); df <- a$df.residual
        t[] <- lapply(t, function(x) {{ k <- (1 + sqrt(1 + 8 * nrow(x))) / 2
          q <- uniroot(function(q) ptukey(q, k, df) - 0.9, c(1, 9), tol = 1e-13)$root
          x[, 2:3] <- x[, 1] + (x[, 2:3] - x[, 1]) * q / qtukey(0.9, k, df); x }})
        list(c(t), shown(t))""")
    for term, table in tables.items():
        assert_same(ours[term]["diff"], table["diff"])
        assert_same(ours[term].upr - ours[term].lwr, table.upr - table.lwr)
        # R's ptukey is good to 1e-8 in absolute terms.
        np.testing.assert_allclose(ours[term]["p adj"], table["p adj"], rtol=0, atol=1e-8)
    checks.compare("tukey", str(ours), text)


def test_weighted_tukey_of_two_levels_is_the_t_interval():
    m = sf.fit("mpg ~ factor(am)", CARS, weights="carb")
    expected = [
        m.coefficients.iloc[1],
        *sf.confint(m).iloc[1],
        sf.summary(m).coefficients.iloc[1, 3],
    ]
    assert_same(sf.tukey_hsd(m)["factor(am)"].iloc[0].to_numpy(), np.array(expected), rtol=1e-10)


@pytest.mark.parametrize(("means", "df"), [(2, 1), (3, 2), (10, 5), (100, 3), (500, 1000)])
def test_studentized_range_against_scipy(means, df):
    q = np.array([0.5, 3, 6, 20])
    np.testing.assert_allclose(
        studentized_range.survival(q, means, df), stats.studentized_range.sf(q, means, df), 0, 1e-11
    )


def test_influence_equals_refitting_without_the_row():
    data = CARS.assign(twice=2 * CARS.wt)
    formula = "mpg ~ wt + twice + hp"
    m, without = (sf.fit(formula, d, weights="carb") for d in (data, data.drop("Valiant")))
    assert_same(sf.dfbeta(m).loc["Valiant"], (m.coefficients - without.coefficients).dropna())


def test_excluded_rows_keep_their_places_beside_zero_weights():
    data = CARS.assign(wt=CARS.wt.mask(CARS.index == "Volvo 142E"))
    ours = sf.rstandard(sf.fit("mpg ~ wt", data, weights="am", na_action="exclude"))
    expected = sf.rstandard(sf.fit("mpg ~ wt", data[data.am == 1].dropna()))
    assert_same(ours, pd.concat([expected, pd.Series({"Volvo 142E": np.nan})]))


def test_influence_flags_and_outliers(r):
    air = sf.dataset("airquality")
    air.index += 1  # R's own copy of the data numbers its rows from 1
    m = sf.fit("Ozone ~ Wind + Temp + factor(Month)", air)
    theirs = r("""m <- lm(Ozone ~ Wind + Temp + factor(Month), airquality)
        list(unname(influence.measures(m)$is.inf), shown(car::outlierTest(m, cutoff = 2, n.max = 4)))""")
    assert_same([sf.influence_measures(m).is_inf.to_numpy(), str(sf.outlier_test(m, 2, 4))], theirs)
