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


@pytest.mark.parametrize("name", AWKWARD)
def test_every_other_call_works_or_says_why_not(name):
    m = awkward_fit(name)
    calls = [
        sf.tidy,
        sf.glance,
        sf.augment,
        sf.tukey_hsd,
        sf.resettest,
        sf.cross_validate,
        sf.dwtest,
    ]
    calls += [lambda m: sf.step(m, trace=False), lambda m: sf.add1(m, "~ . + disp", test="F")]
    calls += [lambda m, kind=kind: sf.anova(m, type=kind) for kind in (1, 2, 3, "overall")]
    calls += [
        sf.summary,
        sf.outlier_test,
        sf.influence_measures,
        lambda m: sf.vcov(m, cluster="gear"),
    ]
    answered = 0
    for call in calls:
        try:
            result = checks.run((call,), m)
        except sf.SamefitError:
            continue
        answered += 1
        assert str(result) and "<" in result._repr_html_()
    assert answered >= 7
