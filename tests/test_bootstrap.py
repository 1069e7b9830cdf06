"""The bootstrap, against car::Boot on R's own resamples, and against R on ours."""

import io
import pickle
import sys

import numpy as np
import pytest
import tqdm
from awkward import AWKWARD, awkward_fit, cars
from oracle import assert_same
from recipes import check_result

import samefit as sf
from samefit.inference.bootstrap.resampling import Resamples

pytestmark = pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
CARS = cars()
TYPES = ["bca", "perc", "basic", "norm"]


@pytest.mark.parametrize(
    ("m", "theirs", "method"),
    [
        (sf.fit("mpg ~ wt + hp", CARS), "lm(mpg ~ wt + hp, mtcars)", "case"),
        (sf.fit("mpg ~ wt + factor(carb)", CARS), "lm(mpg ~ wt + factor(carb), mtcars)", "case"),
        (
            sf.fit("mpg ~ wt", CARS, weights="carb"),
            "lm(mpg ~ wt, mtcars, weights = carb)",
            "residual",
        ),
        (sf.glm("carb ~ wt", CARS, "poisson"), "glm(carb ~ wt, poisson, mtcars)", "case"),
    ],
    ids=["cases", "rare levels", "residuals", "glm"],
)
def test_on_cars_own_resamples(r, monkeypatch, m, theirs, method):
    rows, t, text, limits, covariance = r(f""".carEnv <- car::.carEnv; set.seed(1)
        b <- car::Boot({theirs}, R = 160, method = "{method}")
        limits <- function(type) confint(b, level = 0.9, type = type)[, ]
        list(boot::boot.array(b, TRUE), b$t, shown(summary(b)), lapply(c({str(TYPES)[1:-1]}), limits), vcov(b))""")
    monkeypatch.setattr(Resamples, "batches", lambda self: [np.asarray(rows, dtype=int) - 1])
    b = sf.boot(m, 160, method)
    assert_same([b.t, str(sf.summary(b)), sf.vcov(b)], [t, text, covariance])
    assert_same([sf.confint(b, level=0.9, type=kind) for kind in TYPES], limits)


REFUSED = {
    "no coefficients": {"case", "residual"},
    "no residual df": {"case", "residual"},
    "leverage one": {"residual"},
    "empty cell": {"residual"},
}


@pytest.mark.live_r
@pytest.mark.parametrize("method", ["case", "residual"])
@pytest.mark.parametrize("fit", AWKWARD)
def test_the_awkward_fits(fit, method):
    m = awkward_fit(fit)
    if method in REFUSED.get(fit, ()):
        with pytest.raises(sf.SamefitError):
            sf.boot(m, 60, method)
    else:
        b = pickle.loads(pickle.dumps(sf.boot(m, 60, method, seed=1)))
        check = check_result(b, spoil=fit == "plain")
        assert "confint perc" in set(check.table.quantity)


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("cbind(carb, 8 - carb) ~ wt + gappy", "binomial", {"na_action": "exclude"}),
        ("factor(vs) ~ drat", "binomial", {}),
        ("carb ~ wt + offset(log(gear))", "poisson", {"weights": "am * gear"}),
    ],
)
def test_r_repeats_the_bootstrap_of_a_glm(formula, family, options):
    b = sf.boot(sf.glm(formula, CARS, family, **options), 50, seed=2)
    assert "confint bca" in set(check_result(b, spoil=False).table.quantity)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_the_units_do_not_matter(unit):
    plain, scaled = (sf.boot(sf.fit(f"I(mpg * {k}) ~ wt", CARS), 99, seed=1) for k in (1, unit))
    assert_same(scaled.table["bootSE"] / unit, plain.table["bootSE"])
    for kind in TYPES:
        assert_same(sf.confint(scaled, type=kind) / unit, sf.confint(plain, type=kind))


def test_the_seed_decides_the_resamples():
    m = sf.fit("mpg ~ wt", CARS)
    unseeded = sf.boot(m, 20)
    assert sf.boot(m, 20, seed=unseeded.seed).t.equals(unseeded.t)
    assert not sf.boot(m, 20).t.equals(unseeded.t)


def test_what_weakens_the_result_is_said():
    with pytest.warns(sf.SamefitWarning, match="of the 50 resamples cannot estimate"):
        sf.boot(awkward_fit("leverage one"), 50, seed=1)
    with pytest.warns(
        sf.SamefitWarning, match="warnings. The first: There is separation"
    ) as caught:
        sf.boot(sf.glm("am ~ wt + hp", CARS, "binomial"), 20, seed=1)
    assert len(caught) == 1
    few = sf.boot(awkward_fit("weighted"), 25, seed=1)
    with pytest.warns(sf.SamefitWarning, match="these are percentile intervals"):
        assert sf.confint(few, level=0.5).equals(sf.confint(few, level=0.5, type="percentile"))
    with pytest.warns(sf.SamefitWarning, match="most extreme"):
        table = sf.tidy(few, conf_int=True)
    assert_same(table.conf_low.to_numpy(), few.t.min().to_numpy())


def test_progress_is_shown_in_a_terminal(monkeypatch):
    terminal, plain = io.StringIO(), tqdm.tqdm
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(tqdm, "tqdm", lambda **own: plain(**own | {"delay": 0, "mininterval": 0}))
    sf.boot(sf.fit("mpg ~ wt", CARS), 50, seed=1)
    assert "Bootstrap" in terminal.getvalue() and "50/50" in terminal.getvalue()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: sf.boot(m, 1), "R must"),
        (lambda m: sf.boot(m, 10**9), "at most 1,000,000"),
        (lambda m: sf.boot(m, method="wild"), "'case', 'residual'"),
        (lambda m: sf.boot(m, seed=0.5), "seed must"),
        (lambda m: sf.confint(sf.boot(m, 9), type="t"), "'bca'"),
        (
            lambda m: sf.boot(sf.glm("am ~ wt", CARS, "binomial"), method="residual"),
            "least squares",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call(sf.fit("mpg ~ wt", CARS))
