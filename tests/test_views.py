"""Notebook views and figures."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, awkward_fit
from matplotlib import pyplot
from oracle import assert_same

import samefit as sf

CARS = sf.dataset("mtcars")
HOSTILE = "<script>$\\frac$&"
ODD = (
    CARS.rename(columns={"wt": HOSTILE})
    .assign(g=["<script>", "b"] * 16)
    .rename(lambda name: HOSTILE + name)
)
FORMULA = f"mpg ~ `{HOSTILE}` + g".replace("\\", "\\\\")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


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
            sf.tukey_hsd,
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


def rendered(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return figure


def test_diagnostic_panels_show_rs_points_smoother_and_labels(r):
    axes = rendered(sf.plot(sf.fit("mpg ~ wt + hp", CARS))).axes
    theirs = r("""m <- lm(mpg ~ wt + hp, mtcars); s <- rstandard(m); q <- qqnorm(s, plot.it = FALSE)
        lapply(list(cbind(fitted(m), resid(m)), cbind(q$x, q$y), cbind(fitted(m), sqrt(abs(s))),
                    cbind(hatvalues(m), s), do.call(cbind, lowess(fitted(m), resid(m)))), unname)""")
    ours = [np.array(ax.collections[0].get_offsets()) for ax in axes]
    assert_same([*ours, axes[0].lines[0].get_xydata()], theirs)
    assert {text.get_text() for text in axes[0].texts} == {
        "Chrysler Imperial",
        "Fiat 128",
        "Toyota Corolla",
    }
    leverage, residual = axes[3].lines[-1].get_data()
    assert_same(residual**2 * leverage / (1 - leverage) / 3, np.ones(100))


def test_plot_fit_draws_the_line_and_both_bands():
    m, (_, ax) = sf.fit("mpg ~ log(wt)", CARS), pyplot.subplots()
    assert sf.plot_fit(m, ax=ax) is ax.figure
    new = {"wt": ax.lines[0].get_xdata()}
    assert_same(
        np.transpose([line.get_ydata() for line in ax.lines]),
        sf.predict(m, new, "prediction").to_numpy(),
    )
    assert_same(
        ax.collections[1].get_paths()[0].vertices[:, 1].max(),
        sf.predict(m, new, "confidence").upr.max(),
    )


def test_plot_fit_has_a_line_a_group_or_observed_against_fitted():
    legend = sf.plot_fit(sf.fit("mpg ~ wt * factor(cyl)", CARS)).axes[0].get_legend()
    assert [text.get_text() for text in legend.texts][:3] == ["cyl = 4", "cyl = 6", "cyl = 8"]
    m = sf.fit("mpg ~ wt + hp", CARS)
    assert_same(
        np.array(sf.plot_fit(m).axes[0].collections[0].get_offsets()),
        np.c_[m.fitted_values, CARS.mpg],
    )


@pytest.mark.filterwarnings("ignore:.*leverage 1")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_fits_are_drawn(name):
    m = awkward_fit(name)
    assert rendered(sf.plot_fit(m)).axes[0].collections
    if m.df_residual:
        assert len(rendered(sf.plot(m, which=range(1, 7))).axes) == 6
    else:
        with pytest.raises(sf.SamefitError, match="no residuals"):
            sf.plot(m)


def test_names_are_not_read_as_mathematics():
    m, table = sf.fit(FORMULA, ODD), ODD[["mpg", HOSTILE]]
    figures = [sf.plot(m), sf.plot_fit(m), sf.pairs(table), sf.plot(sf.corrtest(table))]
    assert [len(rendered(figure).axes) for figure in figures] == [4, 1, 4, 2]


def test_many_points_are_thinned_but_a_lone_one_shows():
    d = pd.DataFrame(np.random.default_rng(0).normal(size=(200_000, 2)), columns=["x", "y"])
    d.loc[777, "y"] = 30
    drawn = sf.plot_fit(sf.fit("y ~ x", d)).axes[0].collections[0].get_offsets()
    assert len(drawn) < 20_000 and drawn[:, 1].max() == 30


def test_every_view_numbers_unnamed_rows_as_r_does():
    m = sf.fit("dist ~ speed", sf.dataset("cars"))
    assert {text.get_text() for text in sf.plot(m, 1).axes[0].texts} == {"23", "35", "49"}
    assert "49 3.18" in shown(sf.outlier_test(m)) and "49 3.18" in str(sf.outlier_test(m))


def test_a_fit_imports_nothing_optional():
    code = """import sys, samefit as sf; str(sf.summary(sf.fit("mpg ~ wt", sf.dataset("mtcars"))))
print(*{"matplotlib", "rpy2", "dask"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
