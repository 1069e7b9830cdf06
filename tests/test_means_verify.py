"""R repeats each result of marginal means to full precision, on the awkward fits too."""

import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, awkward_fit
from means_cases import (
    BY_WOOL,
    CONTRASTS,
    GAP,
    GRIDS,
    JOINT,
    LETTERS,
    NUMBERS_ONLY,
    SCALES,
    WOOL,
    run,
)
from oracle import assert_same
from recipes import check_result

import samefit as sf

pytestmark = pytest.mark.live_r
CALLS = {"grids": GRIDS, "scales": SCALES, "contrasts": CONTRASTS, "joint": JOINT}
CALLS |= {"letters": LETTERS, "others": NUMBERS_ONLY}


@pytest.mark.parametrize("kind", CALLS)
def test_r_agrees(kind):
    check = sf.verify([run(call) for call in CALLS[kind]])
    assert check.ok and set(check.table.verdict) == {"same"}, f"\n{check}"


@pytest.mark.parametrize(
    "call",
    [
        f"summary(emmeans({GAP}, '~ cyl | gear', type='response'), infer=True)",
        f"summary(pairs({BY_WOOL}), infer=True, adjust='holm')",
        f"cld({BY_WOOL})",
    ],
)
def test_spoilt_numbers_are_noticed(call):
    check_result(run(call), settings=["view"])


def test_spoilt_joint_tests_are_noticed():
    # R rounds F to three decimals, and the degrees of freedom to two.
    check_result(run(f"joint_tests({WOOL})"), settings=["table F.ratio", "table df2"])


@pytest.mark.parametrize(
    "name", [name for name in AWKWARD if name != "no coefficients"]
)  # which is refused
def test_awkward_fits(name):
    m = awkward_fit(name)
    if name == "intercept only":
        with pytest.raises(sf.SamefitError, match="no term that can be tested"):
            sf.joint_tests(m)
        results = [sf.emmeans(m, "~ 1")]
    else:
        by_weight = "wt" in m.formula
        e = (
            sf.emmeans(m, "wt", at={"wt": [2, 3, 4]})
            if by_weight
            else sf.emmeans(m, "~ cyl | gear")
        )
        results = [
            e,
            sf.emmeans(m, "~ 1", weights="cells"),
            sf.pairs(e),
            sf.cld(e),
            sf.joint_tests(m),
        ]
        if by_weight:
            results.append(sf.emtrends(m, "~ 1", "wt"))
    for result in results:
        check_result(result, spoil=False)


@pytest.mark.parametrize(
    "call",
    [
        "summary(pairs(emmeans(fit('y ~ a + b + c', n), '~ b | c')), infer=True)",
        "emmeans(fit('y ~ a + b + c', n), 'pairwise ~ b | c')",
        "cld(emmeans(fit('y ~ a + b + c', n), '~ b | c'), alpha=0.5)",
        "emmeans(aov('y ~ n * v + x + Error(block/v)', p), '~ v')",
    ],
)
def test_r_agrees_once_its_fault_is_avoided(call):
    check = sf.verify(run(call))
    assert check.ok and "known difference" in set(check.table.verdict)


def plain_table():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.uniform(3, 5, (90, 3)), columns=list("uvy"))
    return d.assign(g=rng.choice(list("abc"), 90), h=rng.choice(list("xyz"), 90))


@pytest.mark.parametrize(
    "right",
    ["u + I(u * v)", "g / I(u * v)", "g + interaction(g, h)", "g / h + I(u * v)", "g / u + I(u^2)"],
)
def test_a_variable_of_several_predictors_nests_none(right):
    check = sf.verify(sf.joint_tests(sf.fit(f"y ~ {right}", plain_table())))
    assert set(check.table.verdict) == {"same"}, f"\n{check}"


def test_joint_tests_do_not_depend_on_the_order_of_terms():
    first, second = (
        sf.fit(f"y ~ {x}", plain_table()) for x in ["u * g + I(u^2)", "I(u^2) + u * g"]
    )
    assert sf.verify(sf.joint_tests(first)).ok and not sf.verify(sf.joint_tests(second)).ok
    assert_same(sf.joint_tests(second)["F.ratio"], sf.joint_tests(first)["F.ratio"])


def test_errors_do_not_depend_on_a_covariates_units():
    d = plain_table()
    usual, tiny = (sf.emmeans(sf.fit("y ~ u + g", d.assign(u=d.u * k)), "g") for k in (1, 1e-9))
    assert_same(tiny["SE"], usual["SE"])
    check = sf.verify(tiny)
    assert check.ok and "known difference" in set(check.table.verdict), f"\n{check}"
