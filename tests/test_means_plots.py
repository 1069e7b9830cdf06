"""Pictures of marginal means, against the numbers behind emmeans' own."""

import numpy as np
import pandas as pd
import pytest
from awkward import awkward_fit, cars
from drawing import band, close_figures, curve, dots, in_r, rendered, ticks  # noqa: F401
from matplotlib import dates, pyplot
from oracle import assert_same

import samefit as sf

CARS = cars()
WARP = sf.dataset("warpbreaks")
M = sf.fit("log(breaks) ~ wool * tension", WARP)
IN_R = "m <- lm(log(breaks) ~ wool * tension, warpbreaks)\n"


def estimates_and_ends(ax):
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    return np.c_[ax.lines[0].get_xdata(), ends]


def test_means_have_a_panel_for_each_block(r):
    code = 'p <- plot(emmeans::emmeans(m, ~ tension | wool), type = "response", level = 0.9, plotit = FALSE)\n'
    theirs = r(IN_R + code + "cbind(p$the.emmean, p$lower.CL, p$upper.CL)")
    axes = rendered(sf.plot(sf.emmeans(M, "~ tension | wool"), type="response", level=0.9)).axes
    assert_same(np.vstack([estimates_and_ends(ax) for ax in axes]), theirs)
    assert [ax.get_title() for ax in axes] == ["wool = A", "wool = B"]
    assert ticks(axes[0].yaxis) == ["L", "M", "H"]


@pytest.mark.parametrize(("scale", "null"), [("link", 0), ("response", 1)])
def test_contrasts_get_intervals_and_a_line_at_no_difference(scale, null):
    contrasts = sf.pairs(sf.emmeans(M, "~ tension", type=scale))
    ax = sf.plot(contrasts).axes[0]
    table = sf.confint(contrasts).table
    assert_same(estimates_and_ends(ax), table.iloc[:, [1, -2, -1]].to_numpy())
    assert ticks(ax.yaxis) == list(table.contrast)
    assert ax.lines[1].get_xdata()[0] == null


def test_one_sided_intervals_and_empty_cells_are_drawn():
    ax = sf.plot(sf.summary(sf.emmeans(M, "~ tension"), side=">")).axes[0]
    estimate, _, upper = estimates_and_ends(ax).T
    assert np.isfinite(upper).all() and upper.min() > estimate.max()
    ax = rendered(sf.plot(sf.emmeans(awkward_fit("empty cell"), "~ cyl * gear"))).axes[0]
    assert ticks(ax.yaxis)[np.isnan(ax.lines[0].get_xdata()).argmax()] == "8 4"


def test_emmip(r):
    code = 'p <- emmeans::emmip(m, wool ~ tension, CIs = TRUE, type = "response", plotit = FALSE)\n'
    theirs = r(IN_R + code + "with(p[order(p$wool), ], cbind(yvar, LCL, UCL, deparse.level = 0))")
    ax = rendered(sf.emmip(M, "wool ~ tension", cis=True, type="response")).axes[0]
    ends = np.vstack([np.array(bars.get_segments())[:, :, 1] for bars in ax.collections])
    assert_same(np.c_[np.concatenate([line.get_ydata() for line in ax.lines]), ends], theirs)
    assert ticks(ax.xaxis) == ["L", "M", "H"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["A", "B"]


def test_emmip_with_panels_and_a_covariate():
    m = sf.fit("mpg ~ wt * factor(am) + factor(vs)", CARS)
    axes = sf.emmip(m, "am ~ wt | vs", at={"wt": [4, 2, 2.5]}).axes
    assert [ax.get_title() for ax in axes] == ["vs = 0", "vs = 1"]
    new = {"wt": [2, 2.5, 4], "am": 1, "vs": 1}
    assert_same(axes[1].lines[1].get_xydata(), np.c_[new["wt"], sf.predict(m, new)])
    heights = np.concatenate([line.get_ydata() for ax in axes for line in ax.lines])
    assert axes[0].get_ylim()[0] < heights.min() and heights.max() < axes[0].get_ylim()[1]


@pytest.mark.parametrize(
    "name",
    ["plain", "interaction", "weighted", "zero weights", "offset", "no intercept", "excluded"],
)
def test_a_covariates_effect(r, name):
    code = """x <- range(d[names(which(hatvalues(m) > 0)), "wt"])
        e <- summary(emmeans::emmeans(m, ~ wt, at = list(wt = seq(x[1], x[2], length = 200)), data = d[rownames(model.frame(m)), ]))
        cbind(e$wt, e$lower.CL, e$upper.CL, e$emmean)"""
    m = awkward_fit(name)
    ax = sf.plot_fit(m, "wt").axes[0]
    assert_same(np.c_[band(ax), curve(ax, "_fit")[:, 1]], r(in_r(name) + code, d=CARS))
    x, y = dots(ax).T
    residuals = sf.residuals(m)[sf.rstandard(m).dropna().index].to_numpy()
    assert_same(y - np.interp(x, *curve(ax, "_fit").T), residuals, floor=1e-12)


def test_a_factors_effect_in_a_glm(r):
    theirs = r("""m <- glm(carb ~ wt + factor(cyl), poisson, mtcars)
        e <- summary(emmeans::emmeans(m, ~ cyl), type = "response"); cbind(e$rate, e$asymp.LCL, e$asymp.UCL)""")
    ax = sf.plot_fit(sf.glm("carb ~ wt + factor(cyl)", CARS, "poisson"), "cyl").axes[0]
    ends = np.array(ax.collections[0].get_segments())[:, :, 1]
    assert_same(np.c_[curve(ax, "_fit")[:, 1], ends], theirs)
    assert ticks(ax.xaxis) == ["4", "6", "8"]


@pytest.mark.parametrize("step", ["3D", "7h"])
def test_the_effect_of_time(step):
    d = CARS.assign(t=pd.date_range("2020-01-01", periods=32, freq=step))
    m = sf.fit("mpg ~ t + wt", d)
    ends = d.t.iloc[[0, -1]]
    expected = np.c_[dates.date2num(ends), sf.predict(m, {"t": ends, "wt": d.wt.mean()})]
    assert_same(curve(rendered(sf.plot_fit(m, "t")).axes[0], "_fit")[[0, -1]], expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.plot_fit(M, "tensoin"), "Did you mean 'tension'"),
        (lambda: sf.plot_fit(M, 0.9), "not a predictor"),
        (lambda: sf.emmip(M, "wool ~ loom"), "'loom'"),
        (lambda: sf.emmip(M, "wool ~ 1"), "each predictor once"),
        (lambda: sf.emmip(M, "wool ~ wool"), "each predictor once"),
        (
            lambda: sf.emmip(sf.fit("mpg ~ wt + am", CARS), "wt ~ am", at={"wt": range(11)}),
            "limit is 10",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call()
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("right", ["d$wt", "d[, 'wt']", "fitted(m)"])
@pytest.mark.parametrize("function", [sf.plot_fit, sf.emmeans])
def test_a_variable_from_outside_the_table_has_no_reference_values(function, right):
    d = sf.dataset("iris").assign(wt=np.arange(150) % 7)
    m = sf.fit(f"d$Sepal.Length ~ {right}", env={"d": d, "m": sf.fit("Petal.Width ~ wt", d)})
    with pytest.raises(sf.SamefitError, match="Fit with plain names"):
        function(m, "wt")
