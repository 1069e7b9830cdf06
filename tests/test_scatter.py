"""`plot` of columns, formulas and intervals, and `abline`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from drawing import close_figures, dots, line_of, rendered, ticks  # noqa: F401
from matplotlib import colors, dates, pyplot
from oracle import assert_same

import samefit as sf

CARS = sf.dataset("mtcars")


@pytest.mark.parametrize("kind", [pd.Series, np.array, list, pl.Series])
def test_two_columns_make_a_scatter(kind):
    ax = sf.plot(kind(CARS.wt.tolist()), kind(CARS.mpg.tolist())).axes[0]
    assert_same(dots(ax), CARS[["wt", "mpg"]].to_numpy())


def test_axes_are_named():
    ax = sf.plot(CARS.wt, CARS.mpg).axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("wt", "mpg")
    ax = rendered(sf.plot("mpg ~ wt", CARS, xlab="$^$", ylab="b", main="c")).axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == (r"\$^\$", "b", "c")


def test_one_column_or_a_table():
    assert dots(sf.plot([5, 7]).axes[0]).tolist() == [[0, 5], [1, 7]]
    ax = sf.plot(["b", "a", None, "b"]).axes[0]
    assert ticks(ax.xaxis) == ["a", "b"] and [bar.get_height() for bar in ax.patches] == [1, 2]
    assert len(sf.plot(CARS[["mpg", "wt"]]).axes) == 4


def test_a_formula_has_a_panel_for_each_variable():
    axes = sf.plot("log(mpg) ~ wt + sqrt(hp)", CARS, subset="am == 1").axes
    manual = CARS[CARS.am == 1]
    assert_same(dots(axes[1]), np.c_[np.sqrt(manual.hp), np.log(manual.mpg)])
    assert [ax.get_xlabel() for ax in axes] == ["wt", "sqrt(hp)"]


def test_groups_get_colours_and_a_legend():
    ax = rendered(sf.plot("mpg ~ wt", CARS, subset="hp > 100", col=CARS.am)).axes[0]
    assert_same(dots(ax, 1), CARS.query("hp > 100 and am == 1")[["wt", "mpg"]].to_numpy())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1"]


@pytest.mark.parametrize("col", ["red", 2, "#ff0000", ["red", "white", None]])
def test_points_take_the_colour_that_is_named(col):
    ax = sf.plot([1, 2, 3], [4, 5, 6], col=col).axes[0]
    assert colors.to_hex(ax.collections[0].get_facecolor()) == "#ff0000" and not ax.get_legend()
    assert sum(len(own.get_offsets()) for own in ax.collections) == 3


def test_pairs_takes_a_formula():
    axes = sf.pairs("~ mpg + log(wt) + factor(cyl)", CARS).axes
    assert len(axes) == 9
    assert_same(dots(axes[1]), np.c_[np.log(CARS.wt), CARS.mpg])


def test_a_factor_as_the_response():
    ax = sf.plot("Species ~ Petal.Length", sf.dataset("iris")).axes[0]
    assert ticks(ax.yaxis) == ["setosa", "versicolor", "virginica"]
    assert list(dots(ax)[::50, 1]) == [1, 2, 3]


def test_a_factor_gets_rs_boxes(r):
    theirs = r(
        "b <- boxplot(Ozone ~ Month, airquality, plot = FALSE); list(unname(b$stats), sort(b$out))"
    )
    air = sf.dataset("airquality")
    for figure in sf.plot("Ozone ~ factor(Month)", air), sf.plot(air.Month.astype(str), air.Ozone):
        ax = figure.axes[0]
        medians = np.array(ax.collections[1].get_segments())[:, 0, 1]
        below, above = np.array(ax.collections[4].get_segments())[:, :, 1].reshape(2, 5, 2)
        assert_same([np.c_[below, medians, above].T, np.sort(dots(ax)[:, 1])], theirs)
        assert ticks(ax.xaxis) == ["5", "6", "7", "8", "9"]


@pytest.mark.parametrize("formula", ["mpg ~ wt", "mpg ~ 0 + wt", "mpg ~ 1"])
def test_abline_draws_the_fit_and_keeps_the_limits(formula):
    m = sf.fit(formula, CARS)
    ax = sf.plot("mpg ~ wt", CARS).axes[0]
    limits = ax.axis()
    assert rendered(sf.abline(m)) is ax.figure
    intercept, slope = line_of(ax)
    assert_same(intercept + slope * CARS.wt.to_numpy(), m.fitted_values.to_numpy())
    assert ax.axis() == limits


@pytest.mark.parametrize("step", ["D", "7h"])
def test_abline_follows_times(step):
    d = pd.DataFrame(
        {"t": pd.date_range("2020-01-01", periods=32, freq=step), "y": CARS.mpg.values}
    )
    m = sf.fit("y ~ t", d)
    sf.plot("y ~ t", d)
    ax = rendered(sf.abline(m)).axes[0]
    assert_same(dots(ax)[:, 0], dates.date2num(d.t))
    assert_same(np.polyval(line_of(ax)[::-1], dots(ax)[:, 0]), m.fitted_values.to_numpy())


def test_abline_takes_numbers_and_styles():
    _, (ax, _) = pyplot.subplots(2)
    sf.abline(2, 3, h=[0, 1], v=4, col="red", lty=2, lwd=2, ax=ax)
    assert list(line_of(ax)) == [2, 3]
    assert [ax.lines[1].get_ydata()[0], ax.lines[2].get_ydata()[0], ax.lines[3].get_xdata()[0]] == [
        0,
        1,
        4,
    ]
    assert {(x.get_color(), x.get_linestyle(), x.get_linewidth()) for x in ax.lines} == {
        ("red", "--", 2.6)
    }


def test_abline_warns_of_further_coefficients():
    sf.plot("mpg ~ wt", CARS)
    with pytest.warns(sf.SamefitWarning, match="3 coefficients"):
        sf.abline(sf.fit("mpg ~ wt + hp", CARS))


def test_tukeys_intervals(r):
    d = sf.dataset("warpbreaks")
    theirs = r(
        "lapply(TukeyHSD(aov(breaks ~ wool * tension, d)), function(x) x[, 1:3, drop = FALSE])", d=d
    )
    axes = rendered(sf.plot(sf.tukey_hsd(sf.fit("breaks ~ wool * tension", d)))).axes
    assert [ax.get_title() for ax in axes] == list(theirs)
    for ax, table in zip(axes, theirs.values()):
        ends = np.array(ax.collections[0].get_segments())[:, :, 0]
        # R's qtukey is accurate to four decimals.
        assert_same(np.c_[ax.lines[0].get_xdata(), ends], table.to_numpy(), floor=1e-4)
        assert ticks(ax.yaxis) == list(table.index)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.plot(3), "no picture for int"),
        (lambda: sf.plot(sf.anova(sf.fit("mpg ~ wt", CARS))), "no picture for Anova"),
        (lambda: sf.plot([1, 2], [1]), "x has 2 values, but y has 1"),
        (lambda: sf.plot(CARS.wt, CARS.mpg.sort_values()), "labels"),
        (lambda: sf.plot("mpg ~ 1", CARS), "after the ~"),
        (lambda: sf.plot("mpg ~ wgt", CARS), "wgt"),
        (lambda: sf.plot("mpg ~ wt", CARS, col=CARS.am.sort_values()), "labels"),
        (lambda: sf.plot("mpg ~ wt", CARS, col=CARS.hp), "up to 10 groups"),
        (lambda: sf.plot("mpg ~ factor(am)", CARS, col="red"), "boxes"),
        (lambda: sf.plot(CARS, col="red"), "one scatter"),
        (lambda: sf.abline(h=0), "no plot"),
        (lambda: sf.abline(), "needs a model"),
        (lambda: sf.abline(1), "one slope"),
        (lambda: sf.abline(h="a"), "numbers or dates"),
        (lambda: sf.abline(h=0, col="rouge"), "col must be"),
        (lambda: sf.abline(h=0, lty=9), "lty must be"),
        (lambda: sf.abline(0, 1, ax=pyplot.axes(xscale="log")), "linear axes"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call()
