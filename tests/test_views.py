"""Notebook views."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import samefit as sf

CARS = sf.dataset("mtcars")
HOSTILE = "<script>$\\frac$&"
ODD = (
    CARS.rename(columns={"wt": HOSTILE})
    .assign(g=["<script>", "b"] * 16)
    .rename(lambda name: HOSTILE + name)
)
FORMULA = f"mpg ~ `{HOSTILE}` + g".replace("\\", "\\\\")


def shown(result):
    return " ".join(ElementTree.fromstring(result._repr_html_()).itertext())


@pytest.mark.parametrize(
    "make",
    [
        *[
            lambda m: m,
            sf.summary,
            sf.anova,
            sf.drop1,
            lambda m: sf.tukey_hsd(sf.fit("mpg ~ g", ODD)),
            sf.influence_measures,
            sf.outlier_test,
            sf.cross_validate,
        ],
        lambda m: sf.regsubsets(FORMULA, ODD),
        lambda m: sf.corrtest(ODD.iloc[:, :7]),
        lambda m: sf.pcor(ODD.iloc[:, :7]),
        lambda m: sf.cor_test(ODD[HOSTILE], ODD.mpg),
    ],
)
@pytest.mark.filterwarnings("ignore:Non-factors")
def test_users_text_stays_text(make):
    result = make(sf.fit(FORMULA, ODD))
    assert "<script" not in result._repr_html_()
    assert "<script>" in shown(result)


def test_the_summary_shows_standardized_coefficients_and_multiple_r():
    text = shown(sf.summary(sf.fit("mpg ~ wt + I(2 * wt)", CARS)))
    assert "-0.86766" in text and "Multiple R: 0.8677" in text and "I(2 * wt) NA" in text


def test_long_tables_are_cut():
    d = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 100))).add_prefix("x")
    assert "100 rows × 100 columns" in shown(sf.corrtest(d))
    assert len(sf.influence_measures(sf.fit("x0 ~ .", d))._repr_html_()) < 100_000


def test_every_view_numbers_unnamed_rows_as_r_does():
    m = sf.fit("dist ~ speed", sf.dataset("cars"))
    assert "48 3.18" in shown(sf.outlier_test(m)) and "48 3.18" in str(sf.outlier_test(m))


def test_a_fit_imports_nothing_optional():
    code = """import sys, samefit as sf; str(sf.summary(sf.fit("mpg ~ wt", sf.dataset("mtcars"))))
print(*{"matplotlib", "rpy2", "dask"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
