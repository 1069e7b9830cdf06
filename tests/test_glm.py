"""Generalized linear models against R's glm."""

import pickle
import tracemalloc
import warnings

import checks
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from awkward import AWKWARD, cars
from oracle import assert_same
from recipes import check_result
from scipy.optimize import linprog

import samefit as sf

CARS = cars()
IN_R = "data <- mtcars; data$gappy <- replace(data$drat, 0:31 %% 9 == 2, NA)\n"
PRELUDE = 'table <- function(a) as.matrix(`attr<-`(as.data.frame(a), "heading", NULL), rownames.force = TRUE)\n'
CHECKS = {
    "print": (str, "shown(m)"),
    "summary": (lambda m: sf.summary(m).table, "coef(summary(m))"),
    "summary text": (lambda m: str(sf.summary(m)), "shown(summary(m))"),
    "anova": (lambda m: sf.anova(m).table, "table(anova(m))"),
    "anova text": (lambda m: str(sf.anova(m)), "shown(anova(m))"),
    "type 2 text": (lambda m: str(sf.anova(m, type=2)), "shown(car::Anova(m))"),
    "type 2 F": (lambda m: str(sf.anova(m, type=2, test="F")), "shown(car::Anova(m, test = 'F'))"),
    "fitted": (sf.fitted, "unname(fitted(m))"),
    "likelihood": (
        lambda m: [
            sf.log_lik(m),
            sf.aic(m),
            sf.bic(m),
            sf.deviance(m),
            sf.sigma(m),
            m.null_deviance,
        ],
        "c(logLik(m), AIC(m), BIC(m), deviance(m), sigma(m), m$null.deviance)",
    ),
    "partial": (lambda m: sf.residuals(m, "partial").to_numpy(), "unname(resid(m, 'partial'))"),
    "confint": (lambda m: sf.confint(m, level=0.9), "confint(m, level = 0.9)"),
    "HC1": (lambda m: sf.vcov(m, "HC1"), "sandwich::vcovHC(m, 'HC1')"),
    "hypothesis": (
        lambda m: str(sf.linear_hypothesis(m, m.names[-1])),
        "shown(car::linearHypothesis(m, tail(names(coef(m)), 1)))",
    ),
    **{
        kind: (lambda m, kind=kind: sf.residuals(m, kind), f"unname(resid(m, '{kind}'))")
        for kind in ("deviance", "pearson", "working", "response")
    },
    **{
        f"predict {scale}": (
            lambda m, scale=scale: sf.predict(m, CARS[:6], type=scale, se_fit=True).to_numpy(),
            f"unname(with(predict(m, data[1:6, ], '{scale}', se.fit = TRUE), cbind(fit, se.fit)))",
        )
        for scale in ("link", "response")
    },
}
MODELS = [
    ("am ~ wt + hp", "binomial", {}),
    ("factor(vs) ~ mpg + drat", "binomial(link = 'probit')", {}),
    ("am > 0 ~ wt", "binomial(cloglog)", {}),
    ("factor(gear) ~ mpg", "binomial(link = 'cauchit')", {}),
    ("cbind(carb, 8 - carb) ~ wt * factor(am)", "binomial", {}),
    ("cbind(carb, 8 - carb) ~ wt", "binomial", {"weights": "gear"}),
    ("carb/8 ~ hp", "binomial", {"weights": "rep(8, 32)"}),
    ("carb/9 ~ hp + gappy", "quasibinomial", {}),
    ("carb ~ wt + factor(cyl) + offset(log(gear))", "poisson", {}),
    ("hp ~ factor(am) + poly(wt, 2)", "poisson(link = 'sqrt')", {"weights": "gear"}),
    ("hp ~ wt + qsec", "quasipoisson", {"subset": "cyl > 4", "offset": "log(disp)"}),
    ("mpg ~ wt + hp", "Gamma", {}),
    ("mpg ~ wt + gappy", "Gamma(link = 'log')", {"weights": "carb", "na_action": "exclude"}),
    ("qsec ~ wt + hp", "inverse.gaussian", {"weights": "gear"}),
    ("mpg ~ wt + hp", "gaussian(link = 'log')", {"weights": "carb"}),
    ("mpg ~ wt + hp", "gaussian", {}),
    ("carb ~ 0 + factor(am) + wt", "poisson", {}),
]


def r_call(formula, family, options):
    """The arguments are in R's order, as are those of the call that we print."""
    call = checks.r_call(formula, options).replace("lm(", "glm(", 1)
    return call if family == "gaussian" else f"{call[:-1]}, family = {family})"


@pytest.mark.parametrize(("formula", "family", "options"), MODELS)
def test_agrees_with_r(r, formula, family, options):
    answers = ", ".join(f"`{name}` = {code}" for name, (_, code) in CHECKS.items())
    theirs = r(f"{IN_R}{PRELUDE}m <- {r_call(formula, family, options)}\nlist({answers})")
    m = sf.glm(formula, CARS, family, **options)
    for name, check in CHECKS.items():
        checks.compare(name, check[0](m), theirs[name])


def test_comparisons_and_type_3(r):
    models = [sf.glm(f, CARS, "quasipoisson") for f in ("carb ~ wt", "carb ~ wt * factor(am)")]
    ours = [str(sf.anova(*models, test=test)) for test in (None, "Chisq", False)]
    ours.append(str(sf.anova(models[1], type=3)).replace(", sum-to-zero contrasts", ""))
    ours.append(str(sf.summary(models[1], correlation=True)))
    theirs = r("""data <- mtcars; a <- glm(carb ~ wt, quasipoisson, data); b <- glm(carb ~ wt * factor(am), quasipoisson, data)
        list(shown(anova(a, b)), shown(anova(a, b, test = "Chisq")), shown(anova(a, b, test = FALSE)),
             shown(car::Anova(update(b, contrasts = list(`factor(am)` = "contr.sum")), type = 3)),
             shown(summary(glm(carb ~ wt * factor(am), quasipoisson, data), correlation = TRUE)))""")
    assert_same(ours, theirs)


def test_tidy_and_glance(r):
    m = sf.glm("am ~ wt", CARS, "binomial")
    ours = [sf.tidy(m, conf_int=True, exponentiate=True), sf.glance(m), sf.tidy(sf.anova(m))]
    theirs = r("""m <- glm(am ~ wt, binomial, mtcars)
        lapply(list(broom::tidy(m, conf.int = TRUE, exponentiate = TRUE), broom::glance(m), broom::tidy(anova(m))),
               function(x) setNames(as.data.frame(x), gsub(".", "_", names(x), fixed = TRUE)))""")
    assert_same(ours, theirs)


def test_a_step_that_leaves_the_range_is_shortened(r):
    with pytest.raises(sf.SamefitError, match="start="):
        sf.glm("vs ~ mpg", CARS, "binomial(link = 'log')")
    with pytest.warns(sf.SamefitWarning, match="boundary|converge"):
        m = sf.glm("vs ~ mpg", CARS, "binomial(link = 'log')", start=[-1, 0], maxit=8)
    theirs = r("""m <- glm(vs ~ mpg, binomial("log"), mtcars, start = c(-1, 0), maxit = 8)
        list(coef(summary(m)), unname(fitted(m)))""")
    assert_same([sf.summary(m).table, sf.fitted(m)], theirs)


@pytest.mark.live_r
@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("family", ["poisson", "Gamma(link = 'log')"])
def test_awkward_fits(name, family):
    formula, options = AWKWARD[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sf.SamefitWarning)
        formula = formula.replace("mpg", "round(mpg)").replace("hp/10", "hp/1000")
        options = {key: value.replace("hp/10", "hp/1000") for key, value in options.items()}
        m = sf.glm(formula, CARS, family, **options)
        verdicts = ["same", "known difference"] if name == "zero weights" else ["same"]
        if m.df_residual or family == "poisson":
            for result in (m, sf.summary(m), sf.anova(m)):
                check_result(result, verdicts, spoil=m.df_residual > 0)
        else:  # the likelihood is infinite, R's is rounding noise, and its covariance is NaN
            table = sf.verify(m).table
            assert set(table.quantity[table.verdict != "same"]) == {
                "log_lik",
                "aic",
                "bic",
                "extract_aic",
                "vif",
            }
    assert str(pickle.loads(pickle.dumps(m))) == str(m)


SEPARATED = {
    "complete": ("mpg > 20 ~ mpg", "binomial", "'mpg'"),
    "one level": ("vs ~ wt + factor(cyl)", "binomial", r"n: 'factor\(cyl\)' can"),
    "probit": ("vs ~ wt + factor(cyl)", "binomial(probit)", r"n: 'factor\(cyl\)' can"),
    "ties on the edge": ("am ~ gear", "binomial", "'gear'"),
    "all zero counts": ("vs * carb ~ wt + factor(cyl)", "poisson", r"n: 'factor\(cyl\)' can"),
    "constant": ("0 * vs ~ 1", "binomial", "Intercept"),
}


@pytest.mark.filterwarnings("ignore:Fisher scoring did not converge")
@pytest.mark.parametrize("name", SEPARATED)
def test_separation_names_the_terms(name):
    formula, family, named = SEPARATED[name]
    with pytest.warns(sf.SamefitWarning, match=named):
        sf.glm(formula, CARS, family)


@pytest.mark.filterwarnings("ignore:Fisher scoring did not converge", "ignore:There is separation")
@pytest.mark.parametrize(
    ("name", "withheld"),
    [
        ("complete", ["(Intercept)", "mpg"]),
        ("one level", ["factor(cyl)8"]),
        ("probit", ["factor(cyl)8"]),
        ("ties on the edge", ["(Intercept)", "gear"]),
        ("all zero counts", ["factor(cyl)8"]),
    ],
)
def test_an_estimate_that_does_not_exist_has_no_interval(name, withheld):
    formula, family, _ = SEPARATED[name]
    with pytest.warns(sf.SamefitWarning, match="no estimate of"):
        limits = sf.confint(sf.glm(formula, CARS, family))
    assert limits.loc[withheld].isna().all(axis=None)
    assert limits.drop(withheld).notna().all(axis=None)


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
def test_the_other_intervals_of_a_separated_fit_are_rs():
    table = sf.verify(sf.glm("vs ~ wt + factor(cyl)", CARS, "binomial")).table
    assert table.verdict[table.quantity == "confint"].tolist() == ["same"]


def test_a_response_of_three_levels_warns():
    answers = CARS.assign(answer=CARS.gear.map({3: "no", 4: "yes", 5: "No"}).astype("category"))
    with pytest.warns(sf.SamefitWarning, match="'No' is failure, and 'no', 'yes' are all success"):
        sf.glm("answer ~ drat", answers, "binomial")
    assert sf.glm("answer ~ qsec", answers, "binomial", subset="gear < 5").nobs == 27


def test_the_response_and_prior_weights(r):
    m = sf.glm("cbind(carb, 8 - carb) ~ wt", CARS, "binomial", weights="gear", subset="cyl > 4")
    theirs = r("""m <- glm(cbind(carb, 8 - carb) ~ wt, binomial, mtcars, gear, cyl > 4)
        list(m$y, m$prior.weights)""")
    assert_same([m.y, m.prior_weights], theirs)


def is_separated(x, y):
    """Konis's (2007) linear programme."""
    signed = x * (2 * y - 1)[:, None]
    return linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1)).fun < -1e-7


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_is_found_exactly_when_it_is_there(link):
    outcomes = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        n = rng.choice([12, 25, 60, 400])
        d = pd.DataFrame({"x": rng.normal(size=n).round(seed % 3), "z": rng.lognormal(size=n)})
        d["g"] = rng.choice(list("abc"), n, p=[0.6, 0.35, 0.05])
        d["y"] = 1.0 * (d.x * rng.choice([1, 4]) + rng.logistic(size=n) > 0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            m = sf.glm("y ~ x + z + g", d, f"binomial({link})")
        warned = any("separation" in str(warning.message) for warning in caught)
        outcomes.append((warned, is_separated(sf.model_matrix(m).to_numpy(), d.y.to_numpy())))
    assert [seed for seed, (a, b) in enumerate(outcomes) if a != b] == []
    assert 20 < sum(truth for _, truth in outcomes) < 80


def test_a_far_out_row_is_not_separation():
    far = CARS.assign(wt=CARS.wt.mask(CARS.wt > 5.4, 1e6))
    assert sf.glm("am ~ wt", far, "binomial").converged


def test_a_failure_to_converge_warns():
    with pytest.warns(sf.SamefitWarning, match="did not converge in 2 steps"):
        assert not sf.glm("am ~ wt", CARS, "binomial", maxit=2).converged


@pytest.mark.parametrize(("formula", "family", "options"), [MODELS[i] for i in (1, 5, 8, 12)])
def test_dask_gives_the_answer_in_memory(formula, family, options):
    lazy, held = (
        sf.glm(formula, data, family, **options)
        for data in (dd.from_pandas(CARS, 3, sort=False), CARS)
    )
    assert str(sf.summary(lazy)) == str(sf.summary(held))
    assert_same(sf.anova(lazy).table, sf.anova(held).table)
    assert_same(sf.residuals(lazy).compute().to_numpy(), sf.residuals(held).to_numpy())


def test_statsmodels_families_go_in_and_its_results_come_out():
    family = sm.families.Poisson(sm.families.links.Sqrt())
    m = sf.glm("carb ~ wt + factor(am)", CARS, family, epsilon=1e-14)
    assert 'family = poisson(link = "sqrt")' in str(m)
    plain = sm.GLM(CARS.carb, sf.model_matrix(m), family).fit(tol=1e-13)
    for name in ("params", "bse", "llf", "deviance", "null_deviance", "resid_pearson"):
        assert_same(getattr(m.statsmodels, name), getattr(plain, name), rtol=1e-6)  # both iterate
    assert "factor(am)1" in str(m.statsmodels.summary())


def test_update_and_rs_order_of_arguments():
    m = sf.update(sf.glm("carb ~ wt", "poisson", CARS), ". ~ . + hp", family="quasipoisson")
    assert str(m) == str(sf.glm("carb ~ wt + hp", CARS, "quasipoisson"))


def test_intervals_for_the_mean_and_wald_intervals(r):
    m = sf.glm("am ~ wt", CARS, "binomial")
    theirs = r("""m <- glm(am ~ wt, binomial, mtcars); p <- predict(m, list(wt = 3), se.fit = TRUE)
        list(plogis(p$fit[[1]] + qnorm(c(0.5, 0.025, 0.975)) * p$se.fit), confint.default(m))""")
    ours = sf.predict(m, {"wt": [3]}, "confidence", type="response").to_numpy()[0]
    assert_same([ours, sf.confint(m, vcov="const")], theirs)


@pytest.mark.parametrize(
    ("formula", "family", "wt"),
    [
        ("mpg ~ wt", "Gamma", -0.3),
        ("mpg ~ wt", "inverse.gaussian", 1.1),
        ("carb ~ wt", "poisson(link = 'sqrt')", -2.0),
    ],
)
def test_an_interval_for_the_mean_stops_where_the_link_is_zero(r, formula, family, wt):
    theirs = r(f"""m <- glm({formula}, {family}, mtcars); z <- family(m)$family == "poisson"
        e <- emmeans::emmeans(m, "wt", at = list(wt = {wt}), df = if (z) Inf else m$df.residual)
        stopifnot(confint(e)[[5]] < 0)
        sort(unlist(confint(e, type = "response")[c(2, 5, 6)], use.names = FALSE))""")
    ours = sf.predict(sf.glm(formula, CARS, family), {"wt": [wt]}, "confidence", type="response")
    assert_same(ours[["lwr", "fit", "upr"]].to_numpy()[0], theirs)


def test_an_interval_for_a_negative_mean_stays_negative():
    m = sf.glm("I(-mpg) ~ wt", CARS, "gaussian(link = 'inverse')")
    fit, lower, upper = sf.predict(m, {"wt": [-0.7]}, "confidence", type="response").iloc[0]
    assert -np.inf == lower < fit < upper < 0


def test_a_mean_that_is_undefined_has_no_interval():
    m = sf.glm("mpg ~ wt", CARS, "inverse.gaussian")
    assert sf.predict(m, {"wt": [1]}, "confidence", type="response").isna().all(axis=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.glm("carb ~ wt", CARS, "binomial"), "from 0 to 1.*row 'Mazda RX4'"),
        (lambda: sf.glm("cbind(carb, 4 - carb) ~ wt", CARS, "binomial"), "Ferrari Dino"),
        (lambda: sf.glm("I(carb - 2) ~ wt", CARS, "poisson"), "zero or more"),
        (lambda: sf.glm("am ~ wt", CARS, "Gamma"), "positive"),
        (lambda: sf.glm("am ~ wt", CARS, "negative.binomial(2)"), "no family 'negative.binomial'"),
        (lambda: sf.glm("am ~ wt", CARS, "gamma"), "Did you mean 'Gamma'"),
        (lambda: sf.glm("am ~ wt", CARS, "binomial(link = 'logistic')"), "link must be"),
        (lambda: sf.glm("am ~ wt", CARS, sm.families.Tweedie()), "R has no family Tweedie"),
        (lambda: sf.glm("am ~ wt", CARS, "binomial", start=[0]), "a value for each"),
        (lambda: sf.glm("factor(am) ~ wt", CARS, "poisson"), "must be numbers"),
        (lambda: sf.fit("am ~ wt", CARS, family="binomial"), r"use glm\("),
        (lambda: sf.anova(sf.glm("mpg ~ wt", CARS), test="Wald"), '^test="Wald" needs.*type=2'),
        (lambda: sf.anova(*[sf.glm("mpg ~ wt", CARS)] * 2, test="Wald"), r"waldtest\(a, b\)"),
        (lambda: sf.coef_sd(sf.glm("mpg ~ wt", CARS)), "least-squares model.*not this glm"),
        (lambda: sf.dwtest(sf.glm("mpg ~ wt", CARS)), "least-squares model"),
        (lambda: sf.anova(sf.glm("mpg ~ wt", CARS), sf.fit("mpg ~ 1", CARS)), "from glm"),
        (lambda: sf.predict(sf.glm("mpg ~ wt", CARS), interval="prediction"), "For a glm"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call()


@pytest.mark.parametrize(
    ("formula", "family"), [("carb/8 ~ wt", "binomial"), ("mpg ~ wt", "poisson")]
)
def test_counts_that_are_not_whole_warn(r, formula, family):
    with pytest.warns(sf.SamefitWarning, match="not whole"):
        m = sf.glm(formula, CARS, family)
    assert_same(m.aic, r(f"glm({formula}, {family}, mtcars)$aic"))


def test_a_small_cloglog_probability_keeps_its_digits(r):
    m = sf.glm("am ~ wt", CARS, "binomial(cloglog)")
    theirs = r(
        'unname(predict(glm(am ~ wt, binomial("cloglog"), mtcars), list(wt = 12), "response"))'
    )
    assert_same(sf.predict(m, {"wt": [12]}, type="response"), theirs, floor=0)


def test_a_large_glm_holds_no_model_matrix():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(200_000, 40))).add_prefix("x")
    d["y"] = 1.0 * (d.x0 + rng.logistic(size=len(d)) > 0)
    is_shared = int(pd.__version__.split(".")[0]) >= 3  # pandas 2 has to copy the table
    tracemalloc.start()
    str(sf.summary(sf.glm("y ~ .", d, "binomial")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak / d.memory_usage().sum() < (0.5 if is_shared else 1.5)
