"""The comparisons themselves: they must be able to fail."""

import json

import numpy as np
import pandas as pd
import pytest
from oracle import Oracle, assert_current, assert_same, live, only_rounding


def test_rounding_is_excused():
    assert only_rounding("wt 1.23 hp 4.56", "wt 1.24 hp 4.56")
    assert only_rounding("a 2.8e+01 b -2.8e-16", "a 2.8e+01 b 3.5e-16")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("wt 1.23 hp 4.56", "hp 1.24 wt 4.56"),
        ("wt 1.23 hp 4.56", "wt 1.25 hp 4.56"),
        ("x 90000.1 3e-09 ***", "x 90000.1 7e-09 ***"),
        ("F = 90000, p-value = 3e-09", "F = 90000, p-value = 7e-09"),
    ],
)
def test_other_differences_are_not(ours, theirs):
    assert not only_rounding(ours, theirs)


@pytest.mark.parametrize("name", ["Pr(>|t|)", "p.value", "p adj", "Bonferroni p", "p"])
def test_a_small_p_value_is_not_zero(name):
    with pytest.raises(AssertionError):
        assert_same(pd.DataFrame({name: [0.5, 0]}), pd.DataFrame({name: [0.5, 1e-20]}))
    with pytest.raises(AssertionError):
        assert_same(pd.Series({"t": 9.5, name: 0}), pd.Series({"t": 9.5, name: 1e-20}))


def test_a_recording_may_differ_only_by_noise():
    recorded = pd.DataFrame({"a": [1e-16, -2e-15], "b": [1.0, 2.0]})
    assert_current(recorded, recorded.assign(a=[-3e-16, 0]))
    with pytest.raises(AssertionError, match="stale"):
        assert_current(recorded, recorded.assign(b=[1.0, 2.000001]))


@pytest.mark.live_r
def test_recording_keeps_what_others_recorded(tmp_path):
    path = tmp_path / "answers.json"
    workers = {"1 + 1": Oracle(path, True), "2 + 2": Oracle(path, True)}
    for code, oracle in workers.items():
        oracle(code)
        oracle.save()
    assert len(json.loads(path.read_text())["answers"]) == 2
    assert Oracle(path, False)("1 + 1") == 2


@pytest.mark.live_r
def test_r_is_given_the_labels_of_the_rows():
    data = pd.DataFrame({"x": np.arange(3.0)}, index=[7, 0, 2])
    assert list(live("rownames(d)", d=data)) == ["7", "0", "2"]


@pytest.mark.live_r
def test_a_stale_recording_fails(tmp_path):
    oracle = Oracle(tmp_path / "answers.json", recording=True)
    assert oracle("1 + 1") == 2
    oracle.recording = False
    oracle.answers = {key: {"numbers": [2.001]} for key in oracle.answers}
    with pytest.raises(AssertionError, match="stale"):
        oracle("1 + 1")
