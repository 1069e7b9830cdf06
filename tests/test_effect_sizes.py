"""Eta and omega squared, against the effectsize package."""

import numpy as np
import pytest
from awkward import AWKWARD, awkward_fit, cars
from designs import BLOCKS, repeated_measures
from oracle import assert_same
from recipes import check_result
from scipy import stats

import samefit as sf

SAME_OR_KNOWN = ("same", "known difference")
WARP = sf.dataset("warpbreaks")
MEASURES = repeated_measures(8, 2, 3)
SOURCES = {
    "aov(breaks ~ wool * tension, data)": (WARP, lambda d: sf.aov("breaks ~ wool * tension", d)),
    "lm(mpg ~ `my wt`, data)": (
        cars().rename(columns={"wt": "my wt"}),
        lambda d: sf.fit("mpg ~ `my wt`", d),
    ),
    "lm(mpg ~ 0 + wt + hp, data)": (cars(), lambda d: sf.fit("mpg ~ 0 + wt + hp", d)),
    "anova(lm(mpg ~ drat + wt + gear, data))": (
        cars(),
        lambda d: sf.anova(sf.fit("mpg ~ drat + wt + gear", d)),
    ),
    "car::Anova(lm(mpg ~ wt * factor(cyl), data))": (
        cars(),
        lambda d: sf.anova(sf.fit("mpg ~ wt * factor(cyl)", d), type=2),
    ),
    "car::Anova(lm(mpg ~ wt + hp, data), type = 3)": (
        cars(),
        lambda d: sf.anova(sf.fit("mpg ~ wt + hp", d), type=3),
    ),
    "aov(y ~ n + Error(block), data)": (BLOCKS, lambda d: sf.aov("y ~ n + Error(block)", d)),
    "aov(y ~ n * p + Error(block/n), data)": (
        BLOCKS[1:],
        lambda d: sf.aov("y ~ n * p + Error(block/n)", d),
    ),
    "aov(y ~ group * a * b + Error(s/(a * b)), data)": (
        MEASURES,
        lambda d: sf.aov("y ~ group * a * b + Error(s/(a * b))", d),
    ),
}
CALLS = {
    "eta_squared(m)": sf.eta_squared,
    "eta_squared(m, FALSE, ci = 0.9, alternative = 'two')": lambda m: sf.eta_squared(
        m, False, ci=0.9, alternative="two"
    ),
    "eta_squared(m, generalized = TRUE)": lambda m: sf.eta_squared(m, generalized=True),
    "omega_squared(m, alternative = 'less')": lambda m: sf.omega_squared(m, alternative="less"),
    "omega_squared(m, FALSE, ci = NULL)": lambda m: sf.omega_squared(m, False, ci=None),
}


def compare(r, ours, call, source, data):
    text, table = r(
        f"m <- {source}; e <- suppressWarnings(suppressMessages(effectsize::{call})); list(shown(e), as.data.frame(e))",
        data=data,
    )
    assert str(ours) == text
    assert_same(ours[ours.name].to_numpy(), table[ours.name].to_numpy())


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("source", SOURCES)
def test_estimates_and_text(r, source, call):
    data, make = SOURCES[source]
    compare(r, CALLS[call](make(data)), call, source, data)


@pytest.mark.parametrize(
    ("source", "observed"),
    [
        ("aov(breaks ~ wool * tension, data)", "wool"),
        ("aov(y ~ group * a * b + Error(s/(a * b)), data)", "group"),
    ],
)
def test_observed_factors(r, source, observed):
    data, make = SOURCES[source]
    ours = sf.eta_squared(make(data), generalized=observed, ci=None)
    compare(r, ours, f"eta_squared(m, generalized = '{observed}', ci = NULL)", source, data)


def test_an_aliased_term_is_blank(r):
    table = sf.anova(awkward_fit("aliased"), type=2)
    source = "suppressMessages(car::Anova(lm(mpg ~ wt + I(2 * wt) + hp, data)))"
    compare(r, sf.eta_squared(table), "eta_squared(m)", source, cars())
    with pytest.raises(sf.SamefitError, match="no total"):
        sf.eta_squared(table, partial=False)


@pytest.mark.live_r
@pytest.mark.parametrize("source", SOURCES)
def test_r_repeats_the_intervals(source):
    data, make = SOURCES[source]
    result = sf.eta_squared(make(data), alternative="two.sided")
    check_result(result, SAME_OR_KNOWN, settings=["ci"], spoil="block/n" in source)


@pytest.mark.live_r
def test_a_limit_that_effectsize_misses():
    result = sf.eta_squared(sf.aov("breaks ~ wool * tension", WARP), generalized="wool")
    limit = check_result(result, SAME_OR_KNOWN, settings=["ci"]).table.set_index("quantity")
    assert limit.loc["CI_low: wool:tension", "ours"] > 0.009
    assert limit.loc["CI_low: wool:tension", "verdict"] == "known difference"


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_fits(name):
    m = awkward_fit(name)
    if name in ("intercept only", "no coefficients", "no residual df"):
        with pytest.raises(sf.SamefitError, match="needs terms, and residual"):
            sf.omega_squared(m)
        return
    check_result(sf.omega_squared(m), SAME_OR_KNOWN, spoil=False)
    check_result(sf.eta_squared(sf.anova(m, type=2), ci=None))


@pytest.mark.parametrize("noise", [1e-1, 1e-3, 1e-5, 1e-7])
def test_limits_of_a_nearly_perfect_fit(noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=50)
    m = sf.fit("y ~ x", {"x": x, "y": x + noise * rng.normal(size=50)})
    size, low, high = 1 - sf.eta_squared(m, alternative="two.sided").table.iloc[0].to_numpy()
    # With so strong an effect, only the error's chi-squared varies.
    expected = size * 48 / stats.chi2.ppf([0.025, 0.975], 48)
    np.testing.assert_allclose([low, high], expected, rtol=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: sf.eta_squared(sf.drop1(m)), "sums of squares"),
        (lambda m: sf.eta_squared(sf.anova(m, type="overall")), "sums of squares"),
        (lambda m: sf.eta_squared("breaks ~ wool"), "least-squares model"),
        (lambda m: sf.eta_squared(m, generalized="wol"), "Did you mean 'wool'"),
        (lambda m: sf.omega_squared(sf.aov("y ~ x + Error(s + b)", MEASURES)), "one factor"),
        (lambda m: sf.eta_squared(sf.aov("y ~ s + Error(s)", MEASURES)), "residual degrees"),
        (lambda m: sf.omega_squared(m, ci=95), "between 0 and 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call(sf.fit("breaks ~ wool * tension", WARP))


@pytest.mark.live_r
def test_sizes_from_a_type_3_table_keep_its_contrasts_in_r(tmp_path):
    sizes = sf.eta_squared(sf.anova(sf.fit("mpg ~ wt * factor(cyl)", cars()), type=3))
    check_result(sizes, SAME_OR_KNOWN, spoil=False)
    assert "contr.sum" in sf.r_script(sizes, tmp_path).read_text()
