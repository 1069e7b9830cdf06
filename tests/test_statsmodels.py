"""`m.statsmodels` in statsmodels' own tools, against a plain statsmodels fit of the same columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from awkward import AWKWARD, awkward_fit, cars
from oracle import assert_same
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.regression.linear_model import RegressionResults
from statsmodels.stats.anova import anova_lm

import samefit as sf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
USUAL = [name for name in AWKWARD if name not in ("no coefficients", "no residual df")]


def plain_fit(m):
    frame = m.frame
    x = sf.model_matrix(m).loc[:, m.coefficients.notna()]
    y = frame.at_rows(frame.response - (0 if frame.offset is None else frame.offset))
    if frame.weights is None:
        return sm.OLS(y, x, hasconst=m.design.intercept).fit()
    used = (weights := frame.at_rows(frame.weights)) > 0
    return sm.WLS(y[used], x[used], weights[used], hasconst=m.design.intercept).fit()


def groups(results):
    return np.arange(int(results.nobs)) % 4


TOOLS = {
    name: lambda results, name=name: getattr(results, name)
    for name in [
        "params",
        "bse",
        "tvalues",
        "pvalues",
        "resid",
        "wresid",
        "rsquared",
        "rsquared_adj",
        "llf",
        "aic",
        "ssr",
        "scale",
        "df_model",
        "df_resid",
        "condition_number",
        "HC0_se",
        "HC1_se",
        "resid_pearson",
    ]
} | {
    "conf_int": lambda r: r.conf_int(0.1),
    "t_test": lambda r: r.t_test(np.ones(len(r.params))).pvalue,
    "wald_test": lambda r: r.wald_test(np.eye(len(r.params)), scalar=True).statistic,
    "robust": lambda r: r.get_robustcov_results("HC1").pvalues,
    "refit robust": lambda r: r.model.fit(cov_type="HC0").pvalues,
    "clustered": lambda r: r.get_robustcov_results("cluster", groups=groups(r)).pvalues,
    "HAC": lambda r: r.get_robustcov_results("HAC", maxlags=2).bse,
    "mean error": lambda r: r.get_prediction().se_mean,
    "observation error": lambda r: r.get_prediction().se_obs,
    "pickle": lambda r: pickle.loads(pickle.dumps(r)).bse,
}
ROBUST = {"HC0_se", "HC1_se", "robust", "refit robust", "clustered", "HAC"}


@pytest.mark.parametrize("name", USUAL)
def test_tools(name):
    m = awkward_fit(name)
    ours, plain = m.statsmodels, plain_fit(m)
    assert isinstance(ours.model, sm.WLS)
    for key, tool in TOOLS.items():
        # That fit's first cell has one row, so a robust variance of zero, whose root is noise.
        start = int(name == "empty cell" and key in ROBUST)
        with np.errstate(invalid="ignore"):
            a, b = (np.atleast_1d(tool(results))[start:] for results in (ours, plain))
        assert_same(a, b.astype(float), floor=1e-10, where=key)
    with np.errstate(all="ignore"):
        assert list(m.coefficients.dropna().index)[-1] in str(ours.summary())
    assert_same(ours.predict(cars()[:4]), sf.predict(m, cars()[:4]))
    assert_same(ours.fittedvalues, m.fitted_values[ours.fittedvalues.index])


@pytest.mark.parametrize("name", USUAL)
def test_anova_lm(name):
    m = awkward_fit(name)
    assert_same(anova_lm(m.statsmodels).to_numpy(), sf.anova(m).table.to_numpy())
    if m.aliased:
        with pytest.raises(sf.SamefitError, match="aliased"):
            anova_lm(m.statsmodels, typ=2)
    elif m.terms.terms:
        assert_same(anova_lm(m.statsmodels, typ=2).to_numpy(), sf.anova(m, type=2).table.to_numpy())


def test_hypotheses_by_name_and_nested_models():
    small, m = (sf.fit(f, cars()) for f in ("mpg ~ wt", "mpg ~ wt + hp + factor(cyl)"))
    expected = sf.linear_hypothesis(m, "factor(cyl)6 = hp")["Pr(>F)"][2]
    assert_same(float(m.statsmodels.t_test("factor(cyl)6 = hp").pvalue), expected)
    assert_same(anova_lm(small.statsmodels, m.statsmodels)["F"][1], sf.anova(small, m)["F"][2])
    assert_same(m.statsmodels.get_influence().cooks_distance[0], sf.cooks_distance(m))


def test_what_would_be_wrong_fails():
    with pytest.raises(sf.SamefitError, match="ignores weights"):
        awkward_fit("weighted").statsmodels.get_influence()
    with pytest.raises(sf.SamefitError, match="offset"):
        awkward_fit("offset").statsmodels.predict(np.ones((1, 3)))
    model = awkward_fit("plain").statsmodels.model
    assert not hasattr(model, "formula") and not hasattr(model.data, "frame")


MEMBERS = [  # of statsmodels, and a call that must go through it
    (LikelihoodModelResults, "tvalues", sf.summary),
    (LikelihoodModelResults, "pvalues", sf.summary),
    (RegressionResults, "fvalue", lambda m: sf.summary(m).f_value),
    (RegressionResults, "f_pvalue", lambda m: sf.summary(m).p_value),
    (RegressionResults, "rsquared_adj", lambda m: sf.summary(m).adj_r_squared),
    (LikelihoodModelResults, "conf_int", sf.confint),
    (LikelihoodModelResults, "conf_int", lambda m: sf.predict(m, interval="prediction")),
    (sm.OLS, "loglike", sf.log_lik),
    (sm.OLS, "loglike", sf.aic),
    (LikelihoodModelResults, "wald_test", lambda m: sf.linear_hypothesis(m, "wt = hp")),
    (LikelihoodModelResults, "wald_test", lambda m: sf.summary(m, "HC3").f_value),
    (sm.families.Family, "deviance", lambda m: sf.glm("carb ~ wt", cars(), "poisson")),
    (sm.families.links.Log, "inverse", lambda m: sf.glm("carb ~ wt", cars(), "poisson")),
    (sm.families.Family, "loglike", lambda m: sf.glm("carb ~ wt", cars(), "poisson").aic),
]


@pytest.mark.parametrize(("owner", "member", "call"), MEMBERS)
def test_statsmodels_does_the_inference(monkeypatch, owner, member, call):
    def broken(*arguments):
        raise ZeroDivisionError(member)

    m = awkward_fit("weighted")
    call(m)
    for own in (owner, RegressionResults):  # which repeats some members in some versions
        if member in vars(own):
            monkeypatch.setattr(own, member, property(broken))
    with pytest.raises(ZeroDivisionError, match=member):
        call(m)


def test_statsmodels_own_r_squared_loses_the_digits_of_a_tiny_one():
    d = {"x": [-1.0, 0, 1, -1, 0, 1], "y": [1 - 1e-7, -2, 1 + 1e-7, -1 - 1e-7, 2, -1 + 1e-7]}
    exact = 4e-14 / 12
    plain = sm.OLS(d["y"], sm.add_constant(d["x"])).fit()
    assert abs(plain.rsquared / exact - 1) > 1e-4
    assert_same(sf.summary(sf.fit("y ~ x", d)).r_squared, exact, floor=0)


def test_statsmodels_own_errors_overflow():
    m = sf.fit("I(mpg * 1e200) ~ wt", cars())
    with np.errstate(all="ignore"):
        assert np.isinf(plain_fit(m).bse).all()
    assert_same(m.statsmodels.bse / 1e200, sf.fit("mpg ~ wt", cars()).statsmodels.bse)


def test_remove_data_lets_go_of_the_table_and_leaves_the_model():
    m = sf.fit("mpg ~ wt + hp", pd.concat([cars()] * 300))
    results, whole = m.statsmodels, m.statsmodels
    assert len(results.resid) == 9600
    results.remove_data()
    stored = pickle.dumps(results)
    assert len(stored) < 10_000
    for name in ("params", "bse", "pvalues", "rsquared_adj", "fvalue", "aic"):
        assert_same(getattr(pickle.loads(stored), name), getattr(whole, name))
    assert len(m.statsmodels.resid) == len(m.residuals) == 9600


def test_compare_f_test_on_equal_df_is_as_in_statsmodels():
    a, b = (sf.fit(formula, cars()) for formula in ("mpg ~ wt", "mpg ~ hp"))
    with np.errstate(all="ignore"):
        ours = a.statsmodels.compare_f_test(b.statsmodels)
        assert_same(ours, np.array(plain_fit(a).compare_f_test(plain_fit(b))))
