"""R's view of fits that were made with statsmodels, and the check of their own numbers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from awkward import cars
from oracle import assert_same

import samefit as sf

CARS = cars().assign(
    g=["b", "a", "c", "a"] * 8, case=["b", "a", "C", "a"] * 8, twice=lambda d: 2 * d.wt
)
CARS = CARS.assign(
    k=CARS.gear.astype(int), yes=CARS.am.map({0: "no", 1: "yes"}), rest=8 - CARS.carb
)
CARS["o"] = pd.Categorical(CARS.g, ordered=True)
BINOMIAL, POISSON = sm.families.Binomial(), sm.families.Poisson()
LIMIT = 120
pytestmark = pytest.mark.filterwarnings("ignore:.*(rank-deficient|singular|divide by zero)")


def test_the_verbs_give_rs_view():
    results = smf.wls("np.log(mpg) ~ gappy + C(cyl) + I(hp > LIMIT)", CARS, weights=CARS.carb).fit()
    m = sf.fit(
        "np.log(mpg) ~ gappy + C(cyl) + I(hp > LIMIT)", CARS, weights=CARS.carb, env=globals()
    )
    for verb in (sf.summary, sf.anova, sf.coef_sd, sf.confint, sf.tidy, sf.vif, sf.bptest, sf.aic):
        assert str(verb(results)) == str(verb(m))
    small, large = (smf.ols(f, CARS).fit() for f in ("mpg ~ wt", "mpg ~ wt + hp"))
    assert_same(sf.anova(small, large)["F"][2], large.tvalues["hp"] ** 2)


def test_a_glm_keeps_its_family_counts_and_exposure():
    rates = smf.glm("carb ~ wt", CARS, family=POISSON, exposure=CARS.gear).fit()
    counts = smf.glm("carb + rest ~ wt", CARS, family=BINOMIAL).fit()
    assert_same(sf.coef(rates), sf.coef(sf.glm("carb ~ wt + offset(log(gear))", CARS, "poisson")))
    assert_same(sf.coef(counts), sf.coef(sf.glm("cbind(carb, rest) ~ wt", CARS, "binomial")))


def test_an_estimated_dispersion_is_a_quasi_family():
    model = smf.glm("carb ~ wt", CARS, family=POISSON)
    results = model.fit(scale="X2", tol=1e-13)
    assert str(sf.summary(results)) == str(sf.summary(sf.glm("carb ~ wt", CARS, "quasipoisson")))
    with pytest.raises(sf.SamefitError, match="only as scale='X2'"):
        sf.summary(model.fit(scale="dev"))
    # statsmodels keeps the last choice in the model, which the earlier results share.
    assert sf.summary(results).dispersion != 1
    with pytest.raises(sf.SamefitError, match="regularized"):
        sf.summary(smf.ols("mpg ~ wt", CARS).fit_regularized(alpha=1))


def test_a_robust_covariance_is_kept_or_refused():
    model = smf.ols("mpg ~ wt", CARS)
    for results in (
        model.fit(cov_type="HC3"),
        model.fit().get_robustcov_results("HC2"),
        model.fit(cov_type="cluster", cov_kwds={"groups": CARS.k}),
    ):
        assert_same(sf.summary(results).table["Std. Error"].to_numpy(), np.asarray(results.bse))
    with pytest.raises(sf.SamefitError, match="HAC covariance has no exact counterpart"):
        sf.summary(model.fit(cov_type="HAC", cov_kwds={"maxlags": 2}))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: smf.ols("mpg ~ I(k ^ 2)", CARS), "exclusive or"),
        (lambda: smf.glm("yes ~ wt", CARS, family=BINOMIAL), "first level"),
    ],
)
def test_another_model_is_said_to_be_one(make, cause):
    with pytest.warns(sf.SamefitWarning, match=f"another model.*{cause}"):
        sf.summary(make().fit())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: smf.ols("mpg ~ scale(hp)", CARS).fit(), "divides by n"),
        (lambda: smf.glm("mpg ~ wt", CARS, freq_weights=CARS.carb).fit(), "frequency weight"),
        (lambda: smf.glm("am ~ wt", CARS, family=BINOMIAL).fit(cov_type="HC3"), "gives HC0"),
    ],
)
def test_other_errors_for_the_same_fit_are_explained(make, cause):
    results = make()
    with pytest.warns(sf.SamefitWarning, match=cause):
        errors = sf.summary(results).table["Std. Error"]
    assert errors.iloc[1] != pytest.approx(results.bse.iloc[1], rel=0.01)


def test_other_fits_are_refused():
    for results in (sm.OLS(CARS.mpg, CARS.wt).fit(), smf.logit("am ~ wt", CARS).fit(disp=0)):
        with pytest.raises(sf.SamefitError, match=r"smf\.ols"):
            sf.summary(results)


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("make", "ok", "cause"),
    [
        (lambda: smf.ols("mpg ~ wt + hp", CARS).fit(), True, "AIC's constant"),
        (lambda: smf.ols("mpg ~ wt * g + C(cyl) + gappy", CARS).fit(), True, "order of terms"),
        (lambda: smf.ols("mpg ~ C(g, Sum) + I(wt > 3)", CARS).fit(), True, "AIC's constant"),
        (lambda: smf.ols("mpg ~ 0 + g", CARS).fit(), True, "centres R squared"),
        (lambda: smf.ols("mpg ~ wt", CARS).fit(cov_type="HC3"), True, "normal distribution"),
        (lambda: smf.wls("mpg ~ wt", CARS, weights=CARS.am).fit(), True, "zero weight"),
        (lambda: smf.glm("am ~ wt + g", CARS, family=BINOMIAL).fit(), True, "order of terms"),
        (
            lambda: smf.glm(
                "mpg ~ wt", CARS, family=sm.families.Gamma(sm.families.links.Log())
            ).fit(),
            True,
            "stops iterating",
        ),
        (lambda: smf.glm("carb ~ wt", CARS, family=POISSON).fit(scale="X2"), True, "normal"),
        (lambda: smf.ols("mpg ~ wt", CARS).fit().get_robustcov_results("HC1"), True, "AIC's"),
        (lambda: smf.ols("mpg ~ np.power(wt, 3) + np.square(hp)", CARS).fit(), True, "AIC's"),
        (lambda: smf.ols("mpg ~ scale(hp)", CARS).fit(), False, "divides by n"),
        (lambda: smf.ols("mpg ~ case", CARS).fit(), False, "reference level of case differs: 'C'"),
        (lambda: smf.ols("mpg ~ o", CARS).fit(), False, "polynomial contrasts"),
        (lambda: smf.ols("mpg ~ wt + twice", CARS).fit(), False, "collinear"),
        (lambda: smf.ols("mpg ~ I(k ^ 2)", CARS).fit(), False, "exclusive or"),
        (lambda: smf.glm("yes ~ wt", CARS, family=BINOMIAL).fit(), False, "first level"),
    ],
)
def test_verify_names_the_cause(make, ok, cause):
    check = sf.verify(make())
    unexplained = check.table[(check.table.verdict != "same") & (check.table.reason == "")]
    assert check.ok == ok and cause in str(check) and unexplained.empty, f"\n{check}"


@pytest.mark.live_r
def test_verify_compares_statsmodels_own_numbers_under_rs_names():
    results = smf.ols("mpg ~ wt + g", CARS).fit()
    table = sf.verify(results).table.set_index("quantity")
    assert table.ours["Estimate: gb"] == results.params["g[T.b]"]
    results._results.params[1] *= 1 + 1e-5
    assert not sf.verify(results).ok
    hac = sf.verify(smf.ols("mpg ~ wt", CARS).fit(cov_type="HAC", cov_kwds={"maxlags": 2}))
    assert not hac.ok and np.isin(["same", "not checked"], hac.table.verdict).all()


def test_levene_test_takes_a_fit():
    looms = sf.dataset("warpbreaks")
    ours = sf.levene_test(smf.ols("breaks ~ wool * tension", looms).fit())
    assert_same(ours.table, sf.levene_test("breaks ~ wool * tension", looms).table)
