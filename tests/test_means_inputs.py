"""Marginal means: their distributions, unusual data, limits and bad input."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from means_cases import FRAMES, run
from scipy import stats

import samefit as sf
from samefit.inference import studentized_range

CARS = FRAMES["d"]
M = "fit('mpg ~ c * wt + factor(gear)', d)"
E = f"emmeans({M}, 'c')"


@pytest.mark.parametrize("means", [3, 3.7, 20, 200])
@pytest.mark.parametrize("df", [1, 4.5, 60, math.inf])
def test_studentized_range_is_scipys(means, df):
    q = np.array([0.5, 3.3, 6.1])
    ours = studentized_range.survival(q, means, df)
    np.testing.assert_allclose(ours, stats.studentized_range.sf(q, means, df), 1e-8, 1e-11)
    level = 1 - ours[-1]
    assert studentized_range.quantile(level, means, df) == pytest.approx(q[-1], 1e-9)


def test_the_range_of_two_is_t_far_into_the_tail():
    q = np.array([0, 1, 10, 30, 45])
    exact = 2 * stats.norm.sf(q / math.sqrt(2))
    np.testing.assert_allclose(studentized_range.survival(q, 2, math.inf), exact, 1e-9)


def test_mvt_is_tukeys_on_balanced_pairs():
    e = sf.emmeans(sf.fit("breaks ~ wool * tension", sf.dataset("warpbreaks")), "~ wool * tension")
    simulated, exact = (sf.summary(sf.pairs(e, own), infer=True) for own in ("mvt", "tukey"))
    np.testing.assert_allclose(simulated["p.value"], exact["p.value"], atol=3e-4)
    np.testing.assert_allclose(simulated["upper.CL"], exact["upper.CL"], atol=1e-2)


def test_differences_are_adjusted_for_later_terms():
    m = sf.fit("mpg ~ c + g", CARS)
    assert sf.pairs(sf.emmeans(m, "c"))["estimate"][0] == pytest.approx(-m.coefficients["c6"])


def test_the_result_names_its_columns_and_pickles():
    e = run(f"emmeans({M}, '~ c | gear')")
    assert (e.primary, e.by, e.estimate_name) == (("c",), ("gear",), "emmean")
    assert e.interval_names == ("lower.CL", "upper.CL")
    for result in (e, sf.pairs(e), sf.cld(e), run(f"joint_tests({M})")):
        assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_tidy_has_brooms_names():
    tests = ["statistic", "p_value"]
    e = run(E)
    assert list(sf.tidy(e)) == ["c", "estimate", "std_error", "df", "conf_low", "conf_high", *tests]
    assert list(sf.tidy(sf.pairs(e)))[-2:] == ["statistic", "adj_p_value"]
    wide = sf.tidy(sf.pairs(e), conf_int=True, conf_level=0.99)
    assert wide["conf_low"].equals(sf.confint(sf.pairs(e), level=0.99)["lower.CL"])
    assert list(sf.tidy(run(f"joint_tests({M})"))) == ["term", "num_df", "den_df", *tests]


def test_both_parts_of_pairwise_specs():
    both = run(f"emmeans({M}, 'pairwise ~ c')")
    assert str(both.emmeans) == str(run(E)) and str(both.contrasts) == str(run(f"pairs({E})"))
    assert str(sf.cld(both)) == str(run(f"cld({E})"))


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("relevel(c, '8') + wt", {}),
        ("`cyl count` + wt", {}),
        ("c + z", {"env": {"z": CARS["wt"].to_numpy()}}),
        ("c + day", {}),
        ("c + moment", {}),
        ("c + far", {}),
        ("0 + c + wt", {}),
        ("c + wt", {"offset": np.full(32, 2.5)}),
        ("c + wt", {"contrasts": {"c": "contr.helmert"}}),
    ],
)
def test_one_model_written_differently_has_the_same_means(right, options):
    steps = (1000 * CARS["wt"]).round()
    data = CARS.assign(
        day=(pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "D")).dt.date,
        moment=pd.Timestamp("2020-01-01", tz="Europe/Paris") + pd.to_timedelta(steps, "h"),
        far=steps + 1e9,
    )
    data["cyl count"] = data["c"]
    m = sf.fit(f"mpg ~ {right}", data, **options)
    ours = sf.emmeans(m, "cyl count" if "count" in right else "c").table
    plain = sf.emmeans(sf.fit("mpg ~ c + wt", CARS), "c").table
    np.testing.assert_allclose(ours.iloc[:, 1:], plain.iloc[:, 1:], 1e-9)


def test_a_clustered_covariance_is_used():
    m = sf.fit("mpg ~ c", CARS)
    clustered = sf.vcov(m, cluster="carb")
    errors = sf.emmeans(m, "c", vcov=clustered)["SE"]
    assert errors[0] == pytest.approx(math.sqrt(clustered.iloc[0, 0]))


def test_labels_stay_text_in_a_notebook():
    data = CARS.assign(kind=np.where(CARS["am"] > 0, "<b>", "plain"))
    shown = sf.emmeans(sf.fit("mpg ~ kind", data), "pairwise ~ kind")._repr_html_()
    assert "&lt;b&gt;" in shown and "<b>" not in shown


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("emmeans(fit('mpg ~ 0', d), '~ 1')", "no coefficients"),
        ("emmeans(d, 'c')", "not DataFrame"),
        (f"emmeans({M}, '~ hp')", "specs names 'hp', which is not a predictor"),
        (f"emmeans({M}, '~ c | gears')", "Did you mean 'gear'"),
        (f"emmeans({M}, 3)", "specs names '3'"),
        (f"emmeans({M}, 'mpg ~ c')", "method must be one of .* not 'mpg'"),
        (f"emmeans({M}, 'c', by='am')", "by names 'am'"),
        (f"emmeans({M}, 'c', at={{'hp': 1}})", "at names 'hp'"),
        (f"emmeans({M}, 'c', at=[1])", "at must be a dict"),
        (f"emmeans({M}, 'c', at={{'gear': 7}})", "gear the level '7'"),
        (f"emmeans({M}, 'c', at={{'wt': 'a'}})", "numbers for wt"),
        (f"emmeans({M}, 'c', at={{'wt': []}})", "no values for wt"),
        (f"emmeans({M}, 'c', at={{'wt': float('nan')}})", "missing or infinite"),
        (f"emmeans({M}, 'c', at={{'wt': range(200_000)}})", "limit is 1,000,000"),
        (f"emmeans({M}, 'c', weights='n')", "weights must be one of"),
        (f"emmeans({M}, 'c', level=95)", "level must be"),
        (f"emmeans({M}, 'c', type='odds')", "type must be one of"),
        ("emmeans(fit('mpg ~ log(wt)', d), 'wt', at={'wt': 0})", r"log\(wt\) is undefined"),
        ("emmeans(fit('mpg ~ as.numeric(c)', d), '~ 1')", "turns the factor c into numbers"),
        ("emmeans(fit('log(mpg, 2) ~ c', d), 'c', type='response')", "cannot undo this use of log"),
        ("emmeans(fit('-log(mpg) ~ c', d), 'c', type='response')", "cannot undo this use of log"),
        ("emmeans(fit('mpg ~ df', d.assign(df=d.c)), 'df')", "its own column 'df'"),
        ("emmeans(fit('cbind(mpg, hp) ~ c', d), 'c')", "one response"),
        ("emmeans(fit('d$mpg ~ d$wt', d, env={'d': d}), '~ 1')", "column"),
        (f"emtrends({M}, 'gear', 'c')", "c is not one"),
        (f"emtrends({M}, 'c', 'gear')", "gear is not one"),
        (f"emtrends({M}, 'c', 'hp')", "var names 'hp'"),
        (f"emtrends({M}, 'c', 'wt * gear')", "one covariate"),
        (f"contrast({M}, 'poly')", "takes the result of emmeans"),
        (f"cld({M})", "takes the result of emmeans"),
        (f"contrast({E}, 'nonsense')", "method must be one of"),
        (f"contrast({E}, {{'a': [1, -1]}})", "'a' must be 3 numbers"),
        (f"contrast({E}, {{'a': [1, [2], 3]}})", "'a' must be 3 numbers"),
        (f"contrast({E}, {{}})", "empty dict"),
        (f"contrast({E}, 'trt.vs.ctrl', ref='c5')", "ref must be one of"),
        (f"contrast({E}, 'poly', ref=1)", "ref is for"),
        (f"contrast({E}, interaction=['poly', 'poly'])", "one for each of 'c'"),
        (f"pairs({E}, adjust='scheffé')", "adjust must be one of"),
        (f"pairs(emmeans({M}, 'wt'))", "nothing to compare"),
        (f"pairs(emmeans({M}, 'wt', at={{'wt': range(2_000)}}))", "1,999,000 comparisons"),
        (f"pairs(emmeans({M}, 'wt', at={{'wt': range(30)}}), 'mvt')", "at most 200"),
        (f"summary({E}, infer='yes')", "infer must be"),
        (f"summary({E}, null=[1, 2])", "null must be one number"),
        (f"summary({E}, side='up')", "side must be"),
        (f"cld({E}, alpha=5)", "alpha must be"),
        (f"cld({E}, letters='aa')", "distinct characters"),
        ("cld(emmeans(fit('mpg ~ c', d), 'c'), letters='ab')", "3 groups, but letters has only 2"),
        (f"joint_tests({M}, by='hp')", "by names 'hp'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        run(call)


def test_infer_adds_tests_to_means_and_slopes():
    m = sf.fit("mpg ~ wt * factor(am)", sf.dataset("mtcars"))
    for function, arguments in (sf.emmeans, ["am"]), (sf.emtrends, ["pairwise ~ am", "wt"]):
        shown = str(function(m, *arguments, infer=True))
        assert shown == str(sf.summary(function(m, *arguments), infer=True))
        assert shown != str(function(m, *arguments))
