"""The diagnostic panels, `plot_fit`, and what all figures share."""

import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, awkward_fit, cars
from drawing import (  # noqa: F401
    DRAWN,
    assert_same_smooth,
    close_figures,
    curve,
    dots,
    in_r,
    labels,
    rendered,
    ticks,
)
from matplotlib import pyplot
from oracle import assert_same

import samefit as sf

CARS = sf.dataset("mtcars")
HOSTILE = "$\\frac$"
ODD = CARS.rename(columns={"wt": HOSTILE}).rename(lambda name: HOSTILE + name)
ODD["g"] = [HOSTILE, "b"] * 16


@pytest.mark.filterwarnings("ignore:.*leverage 1")
@pytest.mark.parametrize("name", sorted(set(AWKWARD) - {"no residual df", "no coefficients"}))
def test_panels_show_rs_points_smoothers_and_labels(r, name):
    which = (1, 2, 3) if name == "intercept only" else (1, 2, 3, 5, 6)
    theirs = r(DRAWN + in_r(name) + f"drawn(plot(m, c{which}))", d=cars())
    axes = sf.plot(awkward_fit(name), which).axes
    for number, ax, panel in zip(which, axes, theirs, strict=True):
        ours, expected = dots(ax), panel["points"][0].to_numpy()
        if number == 2:  # tied residuals may take their quantiles in either order
            ours, expected = np.sort(ours, axis=0), np.sort(expected, axis=0)
        assert_same(ours, expected, floor=1e-12, where=f"points of {number}")
        assert labels(ax) == set(panel["labels"]) & set(CARS.index), number
        if number != 2 and name != "intercept only":
            assert_same_smooth(ax, panel["curves"][0])


def test_the_smoother_of_many_rows_is_rs_to_within_a_pixel(r):
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.normal(size=20_000).round(4)})
    d["y"] = (d.x**2 + rng.standard_t(3, len(d))).round(4)
    ours = curve(sf.plot(sf.fit("y ~ 0 + offset(x)", d), 1).axes[0], "_smooth")
    theirs = r("approx(lowess(d$x, d$y - d$x), xout = -3:3, ties = mean)$y", d=d)
    assert_same(np.interp(range(-3, 4), *ours.T), theirs, floor=1e-3)


def test_the_contours_are_those_of_cooks_distance():
    leverage, residual = sf.plot(sf.fit("mpg ~ wt + hp", CARS), 5).axes[0].lines[-1].get_data()
    assert_same(residual**2 * leverage / (1 - leverage) / 3, np.ones(100))


def test_the_fourth_panel_has_cooks_distances():
    m = sf.fit("mpg ~ wt + hp", CARS)
    spikes = np.array(sf.plot(m, 4).axes[0].collections[0].get_segments())
    assert_same(spikes[:, 1, 1], sf.cooks_distance(m).to_numpy())


def test_fits_without_residuals_or_coefficients():
    assert len(rendered(sf.plot(awkward_fit("no coefficients"), range(1, 7))).axes) == 6
    with pytest.raises(sf.SamefitError, match="no residuals"):
        sf.plot(awkward_fit("no residual df"))


@pytest.mark.parametrize("formula", ["breaks ~ wool + tension", "breaks ~ tension * wool"])
def test_a_balanced_design_shows_residuals_against_factor_levels(r, formula):
    d = sf.dataset("warpbreaks")
    ax = sf.plot(sf.fit(formula, d), 5).axes[0]
    theirs = r(DRAWN + f"drawn(plot(lm({formula}, d), 5))[[1]]$points[[1]]", d=d)
    assert_same(dots(ax), theirs)
    assert ticks(ax.xaxis) == list(d[formula.split()[2]].cat.categories)


def test_rows_are_labelled_by_the_tables_own_index():
    d = sf.dataset("cars")
    for table in (d, d.sort_values("dist")):
        assert labels(sf.plot(sf.fit("dist ~ speed", table), 1).axes[0]) == {"22", "34", "48"}


def test_plot_fit_draws_the_line_and_both_bands():
    m = sf.fit("mpg ~ log(wt)", CARS)
    _, ax = pyplot.subplots()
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
    assert_same(dots(sf.plot_fit(m).axes[0]), np.c_[m.fitted_values, CARS.mpg])


def test_plot_fit_of_a_factor_shows_the_groups_with_their_means_and_intervals(r):
    d = sf.dataset("PlantGrowth")
    ax = sf.plot_fit(sf.fit("weight ~ group", d)).axes[0]
    assert ticks(ax.xaxis) == ["ctrl", "trt1", "trt2"]
    assert_same(dots(ax).round(2)[:, 1], d.weight.to_numpy())
    assert list(dots(ax)[:, 0].round()) == list(d.group.cat.codes)
    limits = np.array(ax.collections[1].get_segments())[:, :, 1]
    theirs = r(
        'unname(predict(lm(weight ~ group, d), list(group = levels(d$group)), interval = "c"))', d=d
    )
    assert_same(np.c_[ax.lines[0].get_ydata(), limits], theirs)


@pytest.mark.parametrize("name", AWKWARD)
def test_plot_fit_shows_every_row_of_the_awkward_fits(name):
    m = awkward_fit(name)
    scatters = [
        c for c in sf.plot_fit(m).axes[0].collections if type(c).__name__ == "PathCollection"
    ]
    assert sum(len(c.get_offsets()) for c in scatters) == sf.nobs(m)


def test_names_are_not_read_as_mathematics():
    m = sf.fit(f"mpg ~ `{HOSTILE}` + g".replace("\\", "\\\\"), ODD)
    groups = sf.fit("mpg ~ g", ODD)
    table = ODD[["mpg", HOSTILE]]
    figures = [sf.plot(m), sf.plot_fit(m), sf.plot(groups, 5), sf.plot_fit(groups)]
    figures += [sf.pairs(table), sf.plot(sf.corrtest(table))]
    assert [len(rendered(figure).axes) for figure in figures] == [4, 1, 1, 1, 4, 2]


def test_many_points_are_thinned_but_a_lone_one_shows():
    d = pd.DataFrame(np.random.default_rng(0).normal(size=(200_000, 2)), columns=["x", "y"])
    d.loc[777, "y"] = 30
    drawn = np.vstack(
        [c.get_offsets() for c in sf.plot_fit(sf.fit("y ~ x", d)).axes[0].collections]
    )
    assert len(drawn) < 20_000 and drawn[:, 1].max() == 30


@pytest.mark.parametrize("style", ["default", "dark_background"])
def test_points_stand_out_from_the_background(style):
    with pyplot.style.context(style):
        ax = sf.plot(sf.fit("mpg ~ wt", CARS), 1).axes[0]
    assert (
        abs(ax.collections[0].get_facecolor()[0, :3].mean() - np.mean(ax.get_facecolor()[:3])) > 0.6
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"which": 7}, "from 1 to 6"),
        ({"which": "a"}, "from 1 to 6"),
        ({"id_n": -1}, "id_n"),
        ({"which": 1, "ax": 3}, "one matplotlib Axes"),
        ({"ax": 3}, "which=1"),
    ],
)
def test_bad_arguments_leave_no_figure(options, message):
    with pytest.raises(sf.SamefitError, match=message):
        sf.plot(sf.fit("mpg ~ wt", CARS), **options)
    assert not pyplot.get_fignums()
