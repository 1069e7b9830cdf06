"""Random generalized linear models against live R. `--random-cases 2000` runs more of them."""

import warnings

import checks
import numpy as np
import pandas as pd
import pytest
from generate import random_case
from oracle import live
from scipy import special

import samefit as sf
from samefit.formula.terms import terms_of
from samefit.rbridge.session import RError

pytestmark = pytest.mark.live_r

FAMILIES = {
    "binomial": ["hit", "factor(hit)", "cbind(hits, 6 - hits)"],
    "binomial(link = 'probit')": ["hit", "cbind(hits, 6 - hits)"],
    "binomial(link = 'cloglog')": ["cbind(hits, 6 - hits)"],
    "quasibinomial": ["hits/6"],
    "poisson": ["count"],
    "quasipoisson": ["count"],
    "Gamma(link = 'log')": ["size"],
    "Gamma": ["size"],
    "inverse.gaussian(link = 'log')": ["size"],
    "gaussian": ["size"],
}


def pytest_generate_tests(metafunc):
    cases = metafunc.config.getoption("--random-cases")
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(60 if cases == 300 else cases))


def random_glm(seed):
    formula, data, options = random_case(seed)
    rng = np.random.default_rng([seed, 1])
    linear = data["u"] - 1.7 + 0.4 * data["v"]
    data = data.assign(
        hit=rng.binomial(1, special.expit(linear)),
        hits=rng.binomial(6, special.expit(linear)),
        count=rng.poisson(np.exp(1 + linear / 2)),
        size=rng.gamma(20, np.exp(linear / 4) / 20),
        w=np.ceil(data["w"]),
        shift=data["v"] / 50,
    )
    family = str(rng.choice(list(FAMILIES)))
    right = formula.partition(" ~ ")[2].replace(". - w", "x1 + u + f - w")
    formula = f"{rng.choice(FAMILIES[family])} ~ {right}"
    if "g" not in terms_of(formula, tuple(data)).used:
        options.pop("contrasts", None)
    if "weights" in options or "subset" in options:
        options.pop("na_action", None)  # R pads the wrong rows: see docs/differences.md
    return formula, data, family, options


def test_random_glm(seed):
    formula, data, family, options = random_glm(seed)
    print(formula, family, options)
    call = checks.r_call(formula, options).replace("lm(", "glm(", 1)
    in_r = f"bs <- splines::bs; ns <- splines::ns; m <- {call[:-1]}, family = {family})"
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            m = sf.glm(formula, data, family, **options)
            results = [sf.summary(m), sf.anova(m)]
    except sf.SamefitError:
        with pytest.raises(RError):
            live(f"{in_r}; anova(m)$Df", data=data)
        return
    if any("separation" in str(own.message) or "converge" in str(own.message) for own in caught):
        # The numbers only tell where scoring stopped. R must have ended at the edge too.
        assert live(
            f"{in_r}; any(pmin(fitted(m), abs(1 - fitted(m))) < 1e-5, na.rm = TRUE) || !m$converged",
            data=data,
        )[0]
        return
    table = (check := sf.verify(results)).table
    if not m.df_residual:  # an estimated dispersion is zero, and R's AIC is rounding noise
        table = table[table.quantity != "AIC"]
    assert set(table.verdict) <= {"same", "known difference"}, f"\n{check}"


def test_a_fit_that_runs_away_warns():
    formula, data, family, options = random_glm(1244)
    with pytest.warns(sf.SamefitWarning, match="did not converge"):
        sf.glm(formula, data, family, **options)


SLOW_LINKS = {  # With these, where scoring starts shows in where it stops.
    "binomial(link = 'cauchit')": "cbind(s, 6 - s)",
    "quasibinomial(link = 'cloglog')": "cbind(s, 6 - s)",
    "binomial(link = 'probit')": "I(s > 2)",
    "poisson(link = 'sqrt')": "I(s + 3)",
    "Gamma(link = 'log')": "I(s + 1)",
    "gaussian(link = 'log')": "I(s + 1)",
}
SETTINGS = {
    "weights": {"weights": "w"},
    "offset": {"weights": "w", "offset": "e / 9"},
    "coarse": {"weights": "w", "offset": "e / 9", "epsilon": 1e-4},
    "start": {"start": [0.5, 0, 0, 0, 0]},
    "start and offset": {"start": [0.5, 0, 0, 0, 0], "offset": "e / 9"},
}


@pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("family", SLOW_LINKS)
def test_refits_stop_where_rs_do(family, setting):
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("abce"))
    d = d.assign(s=rng.binomial(6, special.expit((d.a + d.b) / 2)), w=rng.integers(1, 9, 40))
    m = sf.glm(f"{SLOW_LINKS[family]} ~ a * b + c", d, family, **SETTINGS[setting])
    results = [m, sf.anova(m), sf.anova(m, type=2), sf.anova(m, type=3, test="F")]
    for test in ("Rao", "F", "LRT"):
        results += [sf.drop1(m, test=test), sf.add1(m, "~ . + e + a:c", test=test)]
    check = sf.verify(results)
    table = check.table
    # With an offset, R's add1 does not give the score test: see docs/differences.md.
    departs = table.reason.str.contains("score test")
    assert check.ok and set(table.verdict[~departs]) == {"same"}, f"\n{check}"


def test_verify_knows_that_r_counts_zero_weights_in_lrtest():
    cars = sf.dataset("mtcars")
    check = sf.verify(sf.lrtest(sf.glm("mpg ~ wt + hp", cars, weights="gear - 3"), "hp"))
    assert check.ok and "zero weight" in str(check), f"\n{check}"
