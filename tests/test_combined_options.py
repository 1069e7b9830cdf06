"""Options that are each simple, and meet in one analysis."""

import math

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same
from scipy import stats

import samefit as sf
from samefit.inference import studentized_range

live_r = pytest.mark.live_r
pytestmark = pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")


def survey():
    """The cell of a = r and e = e3 is empty, `inner` is nested in `a`, and `gappy` has NAs."""
    rng = np.random.default_rng(2)
    count = 90
    d = pd.DataFrame({"a": rng.choice(list("pqr"), count), "b": rng.choice(list("uv"), count)})
    d["e"] = rng.choice(["e1", "e2", "e3"], count)
    d.loc[(d.a == "r") & (d.e == "e3"), "e"] = "e1"
    d["inner"] = d.a + rng.choice(["1", "2"], count)
    d["x"] = rng.uniform(1, 9, count).round(1)
    d["gappy"] = d.x.mask(d.index % 20 == 3)
    d["y"] = (8 + d.x / 3 + rng.normal(size=count)).round(2)
    d["z"] = rng.normal(size=count).round(2)
    d["visits"] = rng.poisson(3, count)
    d["yes"] = rng.binomial(1, 0.3, count)
    d["w"] = rng.integers(1, 4, count)
    d["w0"] = d.w.mask(d.index % 9 == 0, 0)
    d["firm"] = rng.integers(0, 12, count)
    return d


D = survey()


def verdicts(result):
    check = sf.verify(result)
    assert check.ok, f"\n{check}"
    return set(check.table.verdict)


@live_r
@pytest.mark.parametrize("weights", ["cells", "flat"])
@pytest.mark.parametrize("by", [None, "e", "a"])
@pytest.mark.parametrize("right", ["a * e + x", "a * e + b", "a + e + b"])
def test_joint_tests_leave_out_a_mean_that_has_no_weight(right, by, weights):
    assert verdicts(sf.joint_tests(sf.fit(f"y ~ {right}", D), by, weights=weights)) == {"same"}


def test_an_interaction_with_an_empty_cell_has_one_test_under_all_weights():
    m = sf.fit("y ~ a * e + x", D)
    row = sf.joint_tests(m, weights="flat").table.set_index("model term").loc["a:e"]
    assert (row["df1"], row["note"].strip()) == (3, "e")
    assert row["F.ratio"] == pytest.approx(sf.anova(m).table.loc["a:e", "F value"], 1e-10)


def test_interaction_contrasts_need_crossed_factors():
    e = sf.emmeans(sf.fit("y ~ a / inner", D), "~ inner | a")
    with pytest.raises(sf.SamefitError, match="every combination of 'inner', 'a'"):
        sf.contrast(e, interaction="pairwise", by=None)
    assert_same(sf.contrast(e, interaction="pairwise")["estimate"], sf.pairs(e)["estimate"])


@pytest.mark.parametrize("means", [2, (1 + math.sqrt(17)) / 2, (1 + math.sqrt(33)) / 2, 5])
@pytest.mark.parametrize("df", [8, 80, math.inf])
def test_studentized_range_near_zero(means, df):
    q = np.array([0, 1e-4, 0.01, 0.03, 0.1, 0.5])
    theirs = stats.studentized_range.sf(q, means, df)
    np.testing.assert_allclose(studentized_range.survival(q, means, df), theirs, 1e-9)


@live_r
@pytest.mark.parametrize("adjust", ["tukey", "sidak", "bonferroni", "holm", "dunnettx"])
def test_a_negative_variance_leaves_the_family_of_tests(adjust):
    m = sf.fit("y ~ a + x", D)
    for seed in range(100):  # few clusters in two ways often give a negative variance
        ways = np.random.default_rng(seed).integers(0, 4, (2, len(D)))
        clustered = sf.update(m, data=D.assign(firm=ways[0], year=ways[1]))
        e = sf.pairs(sf.emmeans(clustered, "a", vcov="~ firm + year"), adjust)
        if e["SE"].isna().sum() == 1:
            break
    assert e["SE"].isna().sum() == 1
    assert verdicts(sf.summary(e, infer=True)) == {"same"}


@live_r
@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("visits", "poisson(link = 'identity')"),
        ("visits", "poisson(link = 'sqrt')"),
        ("yes", "binomial(link = 'log')"),
    ],
)
def test_a_null_model_that_rules_out_the_counts(response, family):
    m = sf.glm(f"{response} ~ 0 + a", D, family)
    assert m.null_deviance == math.inf
    assert verdicts([sf.summary(m), sf.anova(m)]) == {"same"}


@pytest.mark.parametrize("specs", ["~ a", "~ a | b", "~ a * e"])
def test_scheffes_rank_counts_what_cannot_be_estimated(r, specs):
    e = sf.pairs(sf.emmeans(sf.fit("y ~ a * e + b", D), specs), "scheffe")
    theirs = r(
        f"""e <- pairs(emmeans::emmeans(lm(y ~ a * e + b, d), {specs}), adjust = "scheffe")
        list(p = summary(e)$p.value, note = tail(capture.output(e), 1))""",
        d=D,
    )
    assert_same(e["p.value"].to_numpy(), theirs["p"])
    assert str(e).splitlines()[-1] == theirs["note"]


@live_r
@pytest.mark.parametrize("options", [{}, {"sort": False}, {"reversed": True}])
def test_letters_within_two_factors(options):
    e = sf.emmeans(sf.fit("y ~ a * b + e * b", D), "~ e | b * a")
    assert verdicts(sf.cld(e, **options)) == {"same"}


@live_r
def test_a_mean_that_cannot_be_estimated_has_no_letter():
    letters = sf.cld(sf.emmeans(sf.fit("y ~ a * e + b", D), "~ e * b"))
    assert (letters[".group"].str.strip() == "").tolist() == [False] * 4 + [True] * 2
    assert verdicts(letters) == {"same"}


@live_r
def test_a_term_that_is_lost_in_a_block_is_confounded():
    tests = sf.joint_tests(sf.fit("y ~ a + e + b", D), "e", at={"a": ["p", "r"]}, weights="flat")
    assert "(confounded)" in set(tests["model term"]) and verdicts(tests) == {"same"}


def repeated_measures():
    cells = pd.MultiIndex.from_product([range(8), ["t1", "t2", "t3"], ["u", "v"]])
    d = cells.to_frame(index=False, name=["id", "t", "c"])
    rng = np.random.default_rng(0)
    d["y"] = rng.normal(size=48) + rng.normal(size=8).repeat(6)
    d["age"] = rng.integers(20, 60, 8).repeat(6)
    d.loc[[3, 20], "y"] = np.nan
    return sf.aov("y ~ age + t * c + Error(id)", d.astype({"id": str}))


def excluding(left, function=sf.fit, **options):
    return function(f"{left} ~ a + b + gappy", D, na_action="exclude", **options)


R_IS_WRONG = {
    "weights under na.exclude": lambda: sf.emmeans(
        excluding("y", weights="w"), "a", weights="proportional"
    ),
    "zero weights in robust means": lambda: sf.emmeans(
        sf.fit("y ~ a + x", D, weights="w0"), "a", vcov="~ firm"
    ),
    "both of those": lambda: sf.emmeans(
        excluding("y", weights="w0"), "a", weights="cells", vcov="HC3"
    ),
    "dropped rows under Error()": lambda: sf.emmeans(
        repeated_measures(), "t", weights="proportional"
    ),
    "confounded": lambda: sf.joint_tests(sf.glm("visits ~ a * e", D, "poisson")),
    "aliased with an offset": lambda: sf.anova(
        sf.fit("y ~ a * e + x", D, offset="z", weights="w0"), type=2
    ),
    "aliased with no df left": lambda: sf.anova(sf.fit("y ~ a + inner", D, offset="z"), type=2),
    "aliased with contrasts": lambda: sf.anova(
        sf.fit("y ~ 0 + a * e", D, contrasts={"e": "contr.sum"}), type=2
    ),
    "weighted subsets without an intercept": lambda: sf.regsubsets(
        "y ~ 0 + x + z + b", D, weights="w0"
    ),
    "folds with zero weights": lambda: sf.cross_validate(
        sf.glm("yes ~ a + x", D, "binomial", weights="w0"), k=5, seed=1
    ),
    "an NA subset": lambda: excluding("y", subset="gappy < 8"),
    "an NA subset in a glm": lambda: excluding(
        "visits", sf.glm, family="poisson", subset="gappy < 8"
    ),
    "an NA subset with two responses": lambda: excluding("cbind(y, z)", subset="gappy < 8"),
}


@live_r
@pytest.mark.parametrize("name", R_IS_WRONG)
def test_r_agrees_once_its_fault_is_avoided(name):
    assert "known difference" in verdicts(R_IS_WRONG[name]())


def test_excluding_rows_moves_no_value_to_another_row():
    """R's weighted prediction intervals and broom's measures of influence do move."""
    padded = excluding("y", weights="w")
    plain = sf.update(padded, na_action="omit")
    limits = [sf.predict(m, interval="prediction") for m in (padded, plain)]
    assert_same(limits[0].dropna(), limits[1])
    pd.testing.assert_frame_equal(sf.augment(padded), sf.augment(plain))
