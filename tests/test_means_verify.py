"""R repeats each result of marginal means to full precision, on the awkward fits too."""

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
