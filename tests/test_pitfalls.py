"""Values that other Python tools get wrong, and those in which R itself is wrong."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same

import samefit as sf

CARS = sf.dataset("mtcars")
I = np.arange(1, 101)  # noqa: E741


def cars(formula, **options):
    return sf.fit(formula, CARS, **options)


@pytest.mark.parametrize(
    ("ours", "quoted"),
    [
        (lambda: sf.anova(cars("mpg ~ wt + factor(am)"))["Pr(>F)"].iloc[1], 0.9879146),
        (
            lambda: sf.anova(cars("mpg ~ wt + hp", weights="carb"))["Sum Sq"][:2],
            [1713.2138, 265.6436],
        ),
        (
            lambda: sf.anova(cars("mpg ~ factor(cyl) * factor(gear)"), type=2)["Pr(>F)"].iloc[0],
            4.568717e-05,
        ),
        (lambda: sf.summary(cars("mpg ~ 0 + factor(cyl)")).r_squared, 0.9785461),
        (lambda: sf.summary(cars("mpg ~ wt + offset(hp/10)")).f_value, 54.2793276),
        (lambda: sf.aic(cars("mpg ~ wt", weights="am")), 66.406756),
        (lambda: sf.cooks_distance(cars("mpg ~ wt", weights="hp")).iloc[16], 0.9649043),
        (lambda: sf.summary(cars("mpg ~ wt + hp"), "HC3").table.iloc[2, 3], 0.002056964),
        (lambda: sf.dwtest(cars("mpg ~ wt")).p_value, 0.01020015),
        (
            lambda: sf.fit("y ~ t", {"y": 0.1 * I + np.sin(I), "t": 1.7e9 + 60 * I}).coefficients[
                "t"
            ],
            0.001646991,
        ),
        (lambda: sf.cor_test([1, 2, 3, 4, 5], [1, 2, 3, 5, 4], method="s").p_value, 0.08333333),
        (lambda: sf.cor_test(I[:40], 7 * I[:40] % 41, method="k").p_value, 0.08254121),
    ],
)
def test_figures_that_r_prints(ours, quoted):
    np.testing.assert_allclose(ours(), quoted, rtol=5e-7)  # quoted to seven digits


def test_levels_sort_as_in_r(r):
    words = [
        "_x",
        "10",
        "9",
        "a b",
        "ab",
        "apple",
        "b",
        "B",
        "Banana",
        "cherry",
        "é",
        "z",
        "Åsa",
        "e-1",
    ]
    words += [
        "E.2",
        "ß",
        "st",
        "Ωμ",
        "яд",
        "Ёж",
        "北京",
        "上海",
        "<5",
        ">10",
        "(a)",
        "$3",
        "ø",
        "p",
        "œ",
    ]
    d = pd.DataFrame({"g": words[::-1] * 2, "y": np.arange(2.0 * len(words))})
    assert_same(
        list(sf.fit("y ~ 0 + g", d).coefficients.index), r("names(coef(lm(y ~ 0 + g, d)))", d=d)
    )


@pytest.mark.parametrize(
    "column", ["I(wt + 0.3 - wt)", "I(wt / wt * 0.1)", "I(sin(wt)^2 + cos(wt)^2)"]
)
def test_a_column_constant_up_to_rounding_is_aliased(column):
    assert cars(f"mpg ~ {column} + hp").coefficients.isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    "term",
    [
        "I(scale(wt)^2)",
        "I(wt - mean(wt))",
        "log(wt / max(wt))",
        "cut(wt, 3)",
        "I(2 * poly(wt, 2))",
        "as.numeric(factor(cyl))",
        "I(wt > median(wt))",
        "ns(scale(wt), 3)",
    ],
)
def test_prediction_keeps_what_was_learned(term):
    m = cars(f"mpg ~ {term}")
    assert_same(sf.predict(m, CARS[3:6]), m.fitted_values[3:6], rtol=1e-12)


def test_a_cell_that_cannot_be_estimated():
    m = cars("mpg ~ factor(cyl) * factor(gear)")
    with pytest.warns(sf.SamefitWarning, match="cannot estimate 1 of"):
        ours = sf.predict(m, {"cyl": [8, 8], "gear": [4, 5]})
    assert_same(ours, np.array([np.nan, 15.4]))


def test_a_weighted_prediction_interval_asks_for_weights():
    with pytest.raises(sf.SamefitError, match="weights="):
        sf.predict(cars("mpg ~ wt", weights="hp"), {"wt": [3]}, "prediction")


@pytest.mark.parametrize("y_scale", [1e200, 1e-200])
@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("copies", [1, 2000])
def test_extreme_magnitudes(y_scale, both, copies):
    x_scale, data = y_scale if both else 1, pd.concat([CARS] * copies)
    scaled = sf.fit("mpg ~ wt + hp", data.assign(mpg=data.mpg * y_scale, wt=data.wt * x_scale))
    plain, units = sf.fit("mpg ~ wt + hp", data), np.array([y_scale, y_scale / x_scale, y_scale])
    for figures in (
        lambda m, unit: sf.summary(m).table["Std. Error"] / unit,
        lambda m, unit: sf.summary(m, "HC3").table["Std. Error"] / unit,
        lambda m, unit: sf.confint(m).div(unit, axis=0),
        lambda m, _: [sf.summary(m).r_squared, sf.summary(m).f_value, sf.bptest(m).statistic],
        lambda m, _: [
            sf.anova(m)["F value"],
            sf.anova(m, type=2)["F value"],
            sf.coef_sd(m),
            sf.vif(m),
        ],
        lambda m, _: sf.influence_measures(m).table,
    ):
        assert_same(figures(scaled, units), figures(plain, 1), floor=1e-10)


@pytest.mark.parametrize("response", ["I(0 * wt + 0.1)", "I(wt / wt * 7.3)"])
def test_a_constant_response(response):
    with pytest.warns(sf.SamefitWarning, match="constant"):
        assert np.isnan(sf.summary(cars(f"{response} ~ hp")).r_squared)


@pytest.mark.parametrize(
    ("right", "term"),
    [("hp:factor(am) + wt + factor(am):wt", "qsec"), ("0 + wt:hp + wt:factor(am)", "factor(vs)")],
)
def test_add1_starts_from_the_model_that_was_fitted(right, term):
    m = cars("mpg ~ " + right)
    assert_same(
        sf.add1(m, "~ . + " + term).table.RSS,
        np.array([sf.deviance(m), sf.deviance(sf.update(m, "~ . + " + term))]),
    )


def test_c_keeps_its_contrasts_when_a_level_is_unused():
    m = cars("mpg ~ C(factor(cyl), sum)", subset="cyl > 4")
    means = CARS.groupby("cyl").mpg.mean()
    assert_same(m.coefficients.iloc[0], (means[6] + means[8]) / 2)
