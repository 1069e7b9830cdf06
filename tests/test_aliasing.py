"""Whatever R aliases is aliased, but for exact columns whose offset alone is the cause."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from oracle import assert_same, live

import samefit as sf

STEPS = np.arange(1, 13)


def rounded_copies():
    d = sf.dataset("airquality").dropna()[:60].reset_index(drop=True)
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([2, 3, 4], len(d)).astype(np.float32)
    stamp = 1.7e9 + rng.integers(0, 10**6, len(d))
    price = np.rint(rng.normal(5e6, 1e6, len(d)))
    return d.assign(
        K=((d.Temp - 32) / 1.8 + 273.15).round(4),
        end=(d.Wind + 2.4).round(1),
        a=shares[:, 0],
        b=shares[:, 1],
        c=shares[:, 2],
        stamp=stamp,
        days=(stamp / 86400).round(4),
        price=price,
        converted=np.rint(price * 1.0837),
    )


COPIES = [
    "Temp + K + Wind",
    "Temp + I(end - Wind)",
    "a + b + c",
    "days + stamp",
    "price + converted",
    "0 + factor(Month) + Temp + K",
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("right", COPIES)
def test_rounding_is_not_taken_for_signal(r, right):
    d = rounded_copies()
    m = sf.fit(f"Ozone ~ {right}", d)
    assert m.coefficients.isna().sum() == 1
    assert not m.solution.kept_despite_offset
    exported = d.astype({"a": float, "b": float, "c": float})
    assert_same(m.coefficients, r(f"coef(lm(Ozone ~ {right}, d))", d=exported))
    assert_same(sf.predict(m, d), m.fitted_values)


def test_a_row_that_breaks_a_rounded_relation_is_not_estimable():
    m = sf.fit("Ozone ~ Temp + K", rounded_copies())
    with pytest.warns(sf.SamefitWarning, match="cannot estimate 1 of"):
        predicted = sf.predict(m, {"Temp": [100, 100], "K": [310.9278, 311.0]})
    assert np.isnan(predicted).tolist() == [False, True]


def test_tables_and_selection_alias_alike():
    d = rounded_copies()
    m = sf.fit("Ozone ~ Temp + K + Wind", d)
    assert sf.anova(m, type=2)["Df"].tolist()[:3] == [0, 0, 1]
    assert sf.drop1(m).table["Df"].tolist()[1:] == [0, 0, 1]
    assert list(sf.step(m, trace=0).coefficients.index) == ["(Intercept)", "Temp", "Wind"]
    assert sf.add1(sf.fit("Ozone ~ Temp", d), "~ . + K").table["Df"].iloc[1] == 0


@pytest.mark.parametrize("margin", [0.99, 1.01])
@pytest.mark.parametrize("tol", [1e-7, 1e-3])
@pytest.mark.parametrize("intercept", ["1", "0"])
def test_tol_is_a_share_of_the_weighted_uncentred_length(r, intercept, tol, margin):
    d = pd.DataFrame({"x": 5 + np.cos(STEPS), "y": np.sin(STEPS), "w": STEPS**2.0})
    d["e"] = np.cos(STEPS**2)
    apart = sf.fit(f"e ~ {intercept} + x", d, weights="w").residuals
    size = margin * tol * np.sqrt((d.w * d.x**2).sum() / (d.w * apart**2).sum())
    d["z"] = d.x + size * apart
    formula = f"y ~ {intercept} + x + z"
    with warnings.catch_warnings(action="ignore", category=sf.SamefitWarning):
        dropped = sf.fit(formula, d, weights="w", tol=tol).coefficients.isna().sum()
    assert dropped == (margin < 1)
    assert dropped == r(f"sum(is.na(coef(lm({formula}, d, weights = w, tol = {tol}))))", d=d)


def minutes():
    d = pd.DataFrame({"s": 30.0 * STEPS, "x": np.cos(STEPS), "y": np.sin(STEPS)})
    d["g"] = list("abababbabaab")
    d["flag"] = (d.g == "a").astype(int)
    d["whole"] = 1.7e9 + d.s
    d["integer"] = d.whole.astype("int64")
    d["time"] = pd.to_datetime(d.whole + 0.25, unit="s")
    d["fraction"] = d.whole + 0.3
    return d


@pytest.mark.parametrize("stamp", ["whole", "integer", "time"])
@pytest.mark.parametrize(
    "right", ["{t}", "{t} * g", "g + {t} + x", "0 + g + {t}", "g / {t}", "flag * {t}"]
)
def test_an_offset_alone_never_aliases_an_exact_column(right, stamp):
    far, near = (sf.fit("y ~ " + right.format(t=t), minutes()) for t in (stamp, "s"))
    assert far.rank == near.rank == len(near.coefficients)
    assert far.solution.kept_despite_offset
    assert not near.solution.kept_despite_offset
    assert_same(far.coefficients.iloc[-1], near.coefficients.iloc[-1])
    for table in (lambda m: sf.anova(m, type=2), lambda m: sf.drop1(m).table[1:]):
        assert_same(table(far)["Df"].to_numpy(float), table(near)["Df"].to_numpy(float))


def test_time_stamps_keep_their_slope_within_sessions_months_apart():
    d = minutes()
    d["whole"] += 1e7 * d.flag
    far, near = sf.fit("y ~ g + whole", d), sf.fit("y ~ g + s", d)
    assert_same(far.coefficients["whole"], near.coefficients["s"])


@pytest.mark.parametrize("right", ["fraction", "g * fraction", "x * whole"])
def test_any_other_column_is_dropped_with_advice_to_centre_it(r, right):
    d = minutes()
    with pytest.warns(sf.SamefitWarning, match=r"(fraction|x:whole)' is NA.*centre"):
        m = sf.fit(f"y ~ {right}", d)
    theirs = r(f"coef(lm(y ~ {right}, d))", d=d[["y", "x", "g", "whole", "fraction"]])
    assert m.coefficients.isna().iloc[-1]
    assert (
        m.coefficients.drop("whole", errors="ignore")
        .isna()
        .equals(theirs.drop("whole", errors="ignore").isna())
    )


@pytest.mark.parametrize(("dtype", "start"), [("float32", 2.0**27), ("float64", 2.0**53)])
def test_whole_numbers_too_large_to_be_exact_are_not_excepted(dtype, start):
    d = minutes().assign(
        big=(start + np.spacing(np.array(start, dtype)) * (STEPS % 2)).astype(dtype)
    )
    with warnings.catch_warnings(action="ignore", category=sf.SamefitWarning):
        assert np.isnan(sf.fit("y ~ big", d).coefficients["big"])


@pytest.mark.parametrize(
    ("formula", "data"),
    [
        ("Ozone ~ Temp + K + Wind", rounded_copies),
        ("Ozone ~ days + stamp", rounded_copies),
        ("y ~ time * g", minutes),
        ("y ~ x + whole", minutes),
    ],
)
def test_partitions_alias_as_memory_does(formula, data):
    partitioned = dd.from_pandas(data(), npartitions=4)
    assert_same(sf.fit(formula, partitioned).coefficients, sf.fit(formula, data()).coefficients)


def test_one_fraction_in_any_partition_ends_the_exception():
    d = minutes()
    d.loc[11, "whole"] += 0.1
    with pytest.warns(sf.SamefitWarning, match="centre"):
        assert sf.fit("y ~ whole", dd.from_pandas(d, npartitions=4)).rank == 1


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore:The coefficient of")
@pytest.mark.parametrize("seed", range(40))
def test_random_near_copies_are_aliased_as_in_r(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(8, 200)
    x = rng.normal(10.0 ** rng.integers(0, 4), 10.0 ** rng.integers(-1, 2), n)
    d = pd.DataFrame({"x": x, "y": rng.normal(size=n), "w": rng.exponential(size=n)})
    d["g"] = np.resize(["a", "b"], n)
    d["rounded"] = x.round(rng.integers(3, 10))
    d["converted"] = (x * 2.54 + 273.15).round(rng.integers(3, 10))
    d["single"] = x.astype(np.float32).astype(float)
    d["difference"] = (x + 2.4) - x
    others = rng.choice(["rounded", "converted", "single", "difference"], 2, replace=False)
    right = " + ".join(rng.permutation(["x", "g", *others]))
    formula = f"y ~ {rng.choice([0, 1, 1])} + {right}"
    theirs = live(f"coef(lm({formula}, d, weights = w))", d=d)
    assert sf.fit(formula, d, weights="w").coefficients.isna().equals(theirs.isna())
