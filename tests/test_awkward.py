"""Every function on every awkward fit."""

import pickle

import checks
import numpy as np
import pytest
from awkward import AWKWARD, awkward_fit, cars

import samefit as sf

ALL = checks.CORE | checks.MORE | checks.INFLUENCE | checks.TESTS
# What has no meaning for a fit, and is refused with the reason. R stops or prints noise.
REFUSED = {
    "aliased": ["vif"],
    "empty cell": ["vif"],
    "intercept only": ["vif", "bptest"],
    "no coefficients": ["vif", "bptest", "influence", "influence text"],
    "no residual df": [
        "influence",
        "influence text",
        "outliers",
        "outlier text",
        "type 2",
        "type 2 text",
        "bptest",
        "bgtest",
        "dwtest",
    ],
}
# Where R's function has no answer or a wrong one, the definition written out in R.
_LEFT_OUT = "sqrt((sum(y^2) - y^2) / 31)"
_T = f"unname(y / {_LEFT_OUT})"
DEFINED = {
    "no coefficients": {
        "rstudent": _T,  # R keeps the row in sigma
        "outliers": f"{{ t <- max({_T}); c(t, 2 * pt(-t, 31), NA) }}",
        "outlier text": f"{{ o <- car::outlierTest(m); o$rstudent[] <- max({_T}); o$p[] <- 2 * pt(-o$rstudent, 31); shown(o) }}",
        "covratio": "rep(1, 32)",
        "dfbetas": "numeric()",
        "type 2": "table(anova(m))[, c(2, 1, 4, 5), drop = FALSE]",
        "type 2 text": "{ a <- anova(m)[c(2, 1, 4, 5)]; attr(a, 'heading') <- c('Anova Table (Type II tests)\\n', 'Response: mpg'); shown(a) }",
        "bgtest": "{ s <- 32 * summary(lm(y ~ 0 + c(0, y[-32]) + c(0, 0, y[-(31:32)])))$r.squared; c(s, 2, pchisq(s, 2, lower = FALSE)) }",
        "dwtest": "{ A <- crossprod(diff(diag(32))); P <- sum(diag(A)); pnorm(sum(diff(y)^2) / sum(y^2), P / 32, sqrt(2 * (sum(A^2) - P^2 / 32) / (32 * 34))) }",
    },
    "no residual df": {"vif": "diag(solve(cor(X[, -1])))"},  # car goes through sigma, which is NaN
}


@pytest.fixture(scope="module", params=AWKWARD)
def case(request, r):
    formula, options = AWKWARD[request.param]
    wanted = ALL | {key: (None, code) for key, code in DEFINED.get(request.param, {}).items()}
    program = "data <- mtcars; data$gappy <- replace(data$drat, 0:31 %% 9 == 2, NA)\n"
    return (
        request.param,
        awkward_fit(request.param),
        r(program + checks.r_program(formula, options, wanted)),
    )


@pytest.mark.parametrize("key", ALL)
def test_agrees_with_r(case, key):
    name, m, answers = case
    if key in REFUSED.get(name, ()):
        with pytest.raises(sf.SamefitError):
            checks.run(ALL[key], m)
    else:
        checks.compare(key, checks.run(ALL[key], m), answers[key])


@pytest.mark.parametrize("name", AWKWARD)
def test_pickles(name):
    m = awkward_fit(name)
    assert m.statsmodels.nobs == sf.nobs(m)
    again = pickle.loads(pickle.dumps(m))
    for key in ("summary text", "anova text"):
        assert checks.run(ALL[key], again) == checks.run(ALL[key], m)
    np.testing.assert_array_equal(sf.predict(again, cars()[:5]), sf.predict(m, cars()[:5]))


OTHER_CALLS = {
    "tidy": sf.tidy,
    "glance": sf.glance,
    "augment": sf.augment,
    "tukey_hsd": sf.tukey_hsd,
    "resettest": sf.resettest,
    "cross_validate": sf.cross_validate,
    "dwtest": sf.dwtest,
    "step": lambda m: sf.step(m, trace=False),
    "add1": lambda m: sf.add1(m, "~ . + disp", test="F"),
    "type 1": lambda m: sf.anova(m, type=1),
    "type 2": lambda m: sf.anova(m, type=2),
    "type 3": lambda m: sf.anova(m, type=3),
    "overall": lambda m: sf.anova(m, type="overall"),
    "summary": sf.summary,
    "outlier_test": sf.outlier_test,
    "influence_measures": sf.influence_measures,
    "clustered": lambda m: sf.vcov(m, cluster="gear"),
}
# For each call, the fits that it refuses, and words of the reason that it gives.
WITH_FACTOR = ["plain", "interaction", "empty cell", "leverage one", "no intercept"]
OTHERS_REFUSED = {
    "tukey_hsd": {name: "needs a factor" for name in AWKWARD if name not in WITH_FACTOR},
    "resettest": {
        "empty cell": "no degrees of freedom",
        "intercept only": "no degrees of freedom",
        "no coefficients": "no degrees of freedom",
        "no residual df": "perfect",
    },
    "dwtest": {"no residual df": "perfect"},
    "step": {"no residual df": "perfect", "missing": "gappy", "excluded": "gappy"},
    "type 2": {"no residual df": "no residual degrees"},
    "type 3": {
        "aliased": "cannot be estimated",
        "empty cell": "cannot be estimated",
        "no residual df": "no residual degrees",
    },
    "outlier_test": {"no residual df": "residual degrees"},
    "influence_measures": {"no coefficients": "coefficients", "no residual df": "residual degrees"},
}


@pytest.mark.parametrize("name", AWKWARD)
def test_every_other_call_works_or_says_why_not(name):
    m = awkward_fit(name)
    for key, call in OTHER_CALLS.items():
        if reason := OTHERS_REFUSED.get(key, {}).get(name):
            with pytest.raises(sf.SamefitError, match=reason):
                checks.run((call,), m)
        else:
            result = checks.run((call,), m)
            assert str(result) and "<" in result._repr_html_(), key
