"""One factor of many levels: R's numbers, without the square of its columns."""

import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from oracle import assert_same, live

import samefit as sf
from samefit.linalg.large_factor import LargeFactorSolution


def panel(levels, rows, seed=0):
    rng = np.random.default_rng(seed)
    firm = rng.permutation(np.append(np.arange(levels), rng.integers(0, levels, rows - levels)))
    effect = rng.normal(size=levels)[firm]
    d = pd.DataFrame({"firm": firm, "x": 50 + effect + rng.normal(size=rows)})
    d["z"], d["w"] = rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    d["year"], d["size"] = rng.choice(["a", "b", "c"], rows), np.cos(firm)
    return d.assign(y=3 * effect + d.x - d.z + rng.normal(size=rows))


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("right", "within_levels"),
    [
        ("factor(firm)", True),
        ("x + factor(firm) + year * z", True),
        ("0 + factor(firm) + x + offset(z)", True),
        ("0 + year + factor(firm) + x", False),
        ("size + factor(firm) + x", False),
        ("factor(firm) + size + x", False),
    ],
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_agrees_with_r(right, within_levels, weights):
    d = panel(320, 1200)
    m = sf.fit(f"y ~ {right}", d, weights=weights)
    assert isinstance(m.solution, LargeFactorSolution) == within_levels
    s = sf.summary(m)
    ours = [s.coefficients, s.sigma, m.residuals, sf.predict(m, d[:9]), sf.hatvalues(m)]
    ours += [sf.anova(m)["Sum Sq"].to_numpy(), sf.vcov(m).iloc[:, -1].to_numpy()]
    code = f"""m <- lm(y ~ {right}, d, weights = {weights or "NULL"}); s <- summary(m)
    list(coef(s), s$sigma, unname(resid(m)), unname(fitted(m))[1:9], unname(hatvalues(m)),
         anova(m)[["Sum Sq"]], unname(vcov(m)[, length(coef(m))]),
         summary(lm(y - {"z" if "offset" in right else 0} ~ {right.removesuffix(" + offset(z)")}, d,
                    weights = {weights or "NULL"}))$r.squared)"""
    assert_same([*ours, s.r_squared], live(code, d=d), floor=1e-11)
    assert_same(m.triangle.spreads, np.linalg.norm(m.triangle.r[1:], axis=0))


def test_a_level_without_weight_is_aliased():
    d = panel(320, 1200)
    m = sf.fit("y ~ x + factor(firm)", d, weights="w * (firm != 7)")
    assert list(m.coefficients.index[m.coefficients.isna()]) == ["factor(firm)7"]


def test_partitions_merge_by_level():
    d = panel(6000, 20_000).assign(x=lambda d: d.x + 1e6)
    parts = dd.from_pandas(d, npartitions=5)
    ours, whole = (
        sf.summary(sf.fit("y ~ x + factor(firm) + year", data, weights="w", subset="w > 0"))
        for data in (parts[parts.w > 0], d)
    )
    assert_same(ours.coefficients, whole.coefficients, floor=1e-10)
    assert_same(ours.r_squared, whole.r_squared)


def test_memory_grows_with_the_rows_and_levels():
    d = panel(20_000, 60_000)
    tracemalloc.start()
    m = sf.fit("y ~ x + z + factor(firm)", d)
    table, residuals, predicted = sf.summary(m).coefficients, m.residuals, sf.predict(m, d)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # The square of the columns would take 3.2 GB.
    assert len(pickle.dumps(m.design)) < 2e6
    assert "Standardized" in sf.summary(m)._repr_html_()
    assert "F-statistic" in str(sf.summary(m))
    within = d[["y", "x", "z"]] - d.groupby("firm")[["y", "x", "z"]].transform("mean")
    slopes = np.linalg.lstsq(within[["x", "z"]], within.y, rcond=None)[0]
    assert_same(table["Estimate"][["x", "z"]].to_numpy(), slopes)
    assert_same(residuals, within.y - within[["x", "z"]] @ slopes, floor=1e-12)
    assert_same(predicted + residuals, d.y, floor=1e-12)


@pytest.mark.parametrize(
    "call",
    [
        lambda d: sf.vcov(sf.fit("y ~ x + factor(firm)", d)),
        lambda d: sf.summary(sf.fit("y ~ x + factor(firm)", d), "HC1"),
        lambda d: sf.vcov(sf.fit("y ~ x + factor(firm)", d), cluster="firm"),
        lambda d: sf.dwtest(sf.fit("y ~ x + factor(firm)", d)),
        lambda d: sf.linear_hypothesis(sf.fit("y ~ x + factor(firm)", d), "x = 1"),
        lambda d: sf.model_matrix(sf.fit("y ~ x + factor(firm)", d)),
        lambda d: sf.fit("y ~ size + factor(firm)", d),
        lambda d: sf.fit("y ~ x * factor(firm)", d),
        lambda d: sf.fit("y ~ C(factor(firm), sum)", d),
        lambda d: sf.fit("y ~ factor(x)", d),
    ],
)
def test_past_the_limit_the_error_points_to_pyfixest(call):
    with pytest.raises(sf.SamefitError, match=r"5,000.*pyfixest"):
        call(panel(6000, 12_000))
