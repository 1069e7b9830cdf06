"""Chapter 4 of Wang Binhui's Multivariate Statistical Analysis and R Modelling, 5th edition."""

from decimal import Decimal

import numpy as np
from oracle import SHARED, live, needs_shared, r_version

import samefit as sf


def rounds_to(values, quoted):
    values, quoted = np.ravel(values), quoted.split()
    for value, text in zip(values, quoted, strict=True):
        assert Decimal(float(value)).quantize(Decimal(text)) == Decimal(text)


def test_height_and_weight():
    d = {"height": [171, 175, 159, 155, 152, 158, 154, 164, 168, 166, 159, 164]}
    d["weight"] = [57, 64, 41, 38, 35, 44, 41, 51, 57, 49, 47, 46]
    test = sf.cor_test("~ height + weight", d)
    rounds_to(
        [test.estimate, test.statistic, test.parameter, test.p_value],
        "0.9593031 10.743 10 8.21e-07",
    )
    rounds_to(test.conf_int, "0.8574875 0.9888163")
    rounds_to(sf.coef(sf.fit("weight ~ height", d)), "-140.36436 1.15906")


@needs_shared
def test_simple_regression():
    m = sf.fit("y ~ x", sf.read(SHARED / "textbook/revenue-simple.csv"))
    rounds_to(
        [*sf.coef(m), sf.sigma(m), *sf.anova(m)["Sum Sq"]], "-1.1966 1.11623 5.095 712077 753"
    )
    rounds_to(sf.predict(m, {"x": 600}, "confidence"), "668.5387 661.4774 675.6000")
    rounds_to(sf.predict(m, {"x": 600}, "prediction"), "668.5387 655.9506 681.1267")


@needs_shared
def test_multiple_regression(capsys):
    d = sf.read(SHARED / "textbook/revenue.csv").drop(columns="Year")
    m = sf.fit("y ~ x1 + x2 + x3 + x4", d)
    rounds_to(sf.coef(m), "23.5321088 -0.0033866 1.1641150 0.0002919 -0.0437416")
    rounds_to(sf.summary(m).fstatistic, "2.289e+04 4 26")
    rounds_to([*sf.coef_sd(m), sf.multiple_r(m)], "-0.01745 1.04235 0.00096 -0.037105 0.9998581")
    rounds_to(sf.corrtest(d).statistic["y"].drop("y"), "33.2668 165.6144 40.3362 5.2149")
    assert sf.step(m).formula == "y ~ x2 + x4"
    if r_version():
        trace = live("capture.output(s <- step(lm(y ~ x1 + x2 + x3 + x4, d)))", d=d)
        assert capsys.readouterr().out.splitlines() == list(trace)
