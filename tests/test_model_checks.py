"""car's plots and Box-Cox, against what R draws and returns."""

import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, awkward_fit, cars
from drawing import DRAWN, band, close_figures, curve, dots, in_r, labels, line_of, rendered, ticks  # noqa: F401
from matplotlib import pyplot
from oracle import assert_same
from recipes import check_result

import samefit as sf

CARS = sf.dataset("mtcars")
M = sf.fit("mpg ~ wt + hp", CARS)
VERDICTS = ("same", "known difference")
BARE = {"intercept only", "no coefficients", "no residual df"}
OFFSETS = {"offset", "offset argument"}
WEIGHTED = {"weighted", "zero weights", "offset argument"}
# car fails on rows of zero weight and on excluded ones, so R is given the rows that count.
COUNTED = """d <- d[names(which(hatvalues(m) > 0)), ]
m <- do.call(update, list(m, . ~ ., data = d, subset = NULL))
"""


def fits(*without):
    return [name for name in AWKWARD if name not in set().union(*without)]


@pytest.mark.parametrize("name", fits(BARE, OFFSETS, {"aliased", "empty cell"}))
def test_added_variable_plots(r, name):
    theirs = r(DRAWN + in_r(name) + COUNTED + "drawn(car::avPlots(m, layout = NA))", d=cars())
    m = awkward_fit(name)
    for ax, panel in zip(sf.av_plots(m).axes, theirs, strict=True):
        assert_same(dots(ax), panel["points"][0], floor=1e-12)
        assert_same(line_of(ax), panel["lines"][0], floor=1e-12)
        if name in ("plain", "weighted", "missing"):  # the others have ties
            assert labels(ax) == set(panel["labels"])


@pytest.mark.parametrize(
    ("name", "same"),
    [
        ("aliased", "lm(mpg ~ wt + hp, d)"),
        ("offset", "lm(mpg - hp/10 ~ wt + qsec, d)"),
        ("offset argument", "lm(mpg - hp/10 ~ wt + qsec, d, weights = gear)"),
    ],
)
def test_added_variable_plots_leave_out_offsets_and_aliased_columns(r, name, same):
    theirs = r(DRAWN + f"drawn(car::avPlots({same}, layout = NA))", d=cars())
    ours = [dots(ax) for ax in sf.av_plots(awkward_fit(name)).axes]
    assert_same(ours, [panel["points"][0] for panel in theirs])


@pytest.mark.parametrize("name", fits(BARE, {"aliased", "empty cell", "interaction"}))
def test_component_plus_residual_plots(r, name):
    code = DRAWN + in_r(name) + COUNTED + 'drawn(car::crPlot(m, "wt"))[[1]]'
    theirs = r(code, d=cars())
    ax = sf.cr_plots(awkward_fit(name), "wt").axes[0]
    ours, expected = dots(ax), theirs["points"][0].to_numpy()
    # Rows of zero weight count towards the centre of a term, which only shifts the picture.
    shift = (ours - expected)[0] if name == "zero weights" else np.zeros(2)
    assert_same(ours - shift, expected)
    assert_same(np.polyfit(*(curve(ax, "_fit") - shift).T, 1)[::-1], theirs["lines"][0])


def test_terms_of_several_columns_and_factors(r):
    formula = "mpg ~ poly(wt, 2) + splines::ns(hp, 2) + factor(cyl)"
    theirs = r(
        DRAWN
        + f"""m <- lm({formula}, mtcars)
        list(drawn(car::crPlots(m, layout = NA)), drawn(car::residualPlots(m, layout = NA)),
             unname(boxplot(resid(m, "partial")[, 3] ~ mtcars$cyl, plot = FALSE)$stats[3, ]))"""
    )
    m = sf.fit(formula, CARS)
    components, residuals = sf.cr_plots(m).axes, sf.residual_plots(m).figure.axes
    for axes, panels in zip([components, residuals], theirs):
        assert_same([dots(ax) for ax in axes[:2]], [panel["points"][0] for panel in panels[:2]])
        assert ticks(axes[2].xaxis) == ["4", "6", "8"]
    assert_same(np.array(components[2].collections[1].get_segments())[:, 0, 1], theirs[2])


@pytest.mark.parametrize("name", fits(BARE))
def test_residual_plots(r, name):
    code = 'drawn({ try(car::residualPlot(m, "wt"), TRUE); car::residualPlot(m) })'
    if name == "empty cell":
        code = "drawn(car::residualPlot(m))"
    theirs = r(DRAWN + in_r(name) + COUNTED + code, d=cars())
    axes = sf.residual_plots(awkward_fit(name), "~ 1" if name == "empty cell" else "wt").figure.axes
    for ax, panel in zip(axes, theirs, strict=True):
        assert_same(dots(ax), panel["points"][0], floor=1e-12)
        # Where every cell has its own mean, the curve is zero but for rounding.
        np.testing.assert_allclose(curve(ax, "_fit"), panel["curves"][0], rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("name", fits(BARE, WEIGHTED, {"empty cell"}))
def test_curvature_tests(r, name):
    code = "text <- capture.output(x <- car::residualPlots(m, plot = FALSE)); "
    code += 'list(unclass(x), paste(text, collapse = "\\n"))'
    table, text = r(in_r(name) + COUNTED + code, d=cars())
    result = sf.residual_plots(awkward_fit(name))
    assert_same(result.table, table)
    assert str(result) == text


@pytest.mark.parametrize("name", sorted(WEIGHTED))
def test_a_weighted_fits_curvature_test_is_that_of_the_added_square(r, name):
    code = """d$f <- predict(m, d)
        sapply(list(. ~ . + I(wt^2), . ~ . + I(f^2)), function(f) coef(summary(update(m, f)))[4, 3])"""
    ours = sf.residual_plots(awkward_fit(name), "wt").table["Test stat"]
    assert_same(ours.to_numpy(), r(in_r(name) + code, d=cars()))


def test_a_square_that_adds_nothing_has_no_test():
    table = sf.residual_plots(sf.fit("mpg ~ wt + I(wt^2) + am", CARS)).table
    assert list(table.dropna().index) == ["I(wt^2)", "Tukey test"]
    assert sf.residual_plots(awkward_fit("empty cell")).table.isna().all(axis=None)


def test_curvature_tests_ignore_a_large_offset_in_a_column():
    far = sf.fit("mpg ~ wt + hp", CARS.assign(hp=CARS.hp + 1e9))
    assert_same(sf.residual_plots(far).table, sf.residual_plots(M).table)


@pytest.mark.parametrize(
    "name", fits({"intercept only", "no coefficients", "no residual df", "empty cell", "few rows"})
)
def test_influence_plot(r, name):
    code = "p <- drawn(x <- car::influencePlot(m)); list(x, shown(x), p[[1]]$points[[1]])"
    table, text, points = r(DRAWN + in_r(name) + COUNTED + code, d=cars())
    result = sf.influence_plot(awkward_fit(name))
    assert_same(result.table, table)
    assert str(result) == text
    assert_same(dots(result.figure.axes[0]), points)


def test_a_bubbles_area_is_its_cooks_distance():
    areas = sf.influence_plot(M).figure.axes[0].collections[1].get_sizes()
    distances = np.sort(sf.cooks_distance(M))[::-1]
    assert_same(areas / areas[0], distances / distances[0])


@pytest.mark.parametrize("name", fits({"no residual df", "no coefficients"}))
def test_qq_plot_of_a_model(r, name):
    code = "drawn(car::qqPlot(m, simulate = FALSE))[[1]]"
    theirs = r(DRAWN + in_r(name) + COUNTED + code, d=cars())
    ax = sf.qq_plot(awkward_fit(name), simulate=False).axes[0]
    assert_same(dots(ax), theirs["points"][0])
    assert labels(ax) == set(theirs["labels"])
    # R's rlm stops when its residuals change by less than 1e-4.
    assert_same(line_of(ax), theirs["lines"][0], floor=1e-3)


def test_qq_plot_of_a_column(r):
    ozone = sf.dataset("airquality").Ozone
    theirs = r(
        DRAWN
        + "drawn(car::qqPlot(airquality$Ozone, envelope = list(level = 0.9, style = 'lines')))[[1]]"
    )
    ax = sf.qq_plot(ozone, envelope=0.9).axes[0]
    assert_same(dots(ax), theirs["points"][0])
    assert_same(line_of(ax), theirs["lines"][0])
    assert_same(
        band(ax)[:, 1:],
        np.sort(np.c_[theirs["curves"][0].iloc[:, 1], theirs["curves"][1].iloc[:, 1]]),
    )
    assert labels(ax) == {str(int(row) - 1) for row in theirs["labels"]}
    assert len(sf.qq_plot(ozone, envelope=False).axes[0].collections) == 1


def test_the_simulated_envelope_holds_its_share_of_normal_samples():
    _, lower, upper = band(sf.qq_plot(M, envelope=0.8).axes[0]).T
    rng = np.random.default_rng(1)
    samples = [sf.fit("y ~ wt + hp", CARS.assign(y=rng.normal(size=32))) for _ in range(200)]
    ordered = np.sort([sf.rstudent(m) for m in samples])
    assert 0.76 < np.mean((lower < ordered) & (ordered < upper)) < 0.84


@pytest.mark.filterwarnings("ignore:The likelihood is greatest")
@pytest.mark.parametrize("name", fits(OFFSETS, WEIGHTED, {"no residual df", "no coefficients"}))
def test_boxcox(r, name):
    result = sf.boxcox(awkward_fit(name))
    theirs = r(in_r(name) + COUNTED + "MASS::boxcox(m, plotit = FALSE, interp = TRUE)", d=cars())
    assert_same({"x": result.x, "y": result.y}, theirs)


@pytest.mark.parametrize(
    ("lambdas", "interp"),
    [
        ([-1, 0, 1], True),
        ([-1, 0, 0.3, 1, 2], True),
        ([-1, 0.01, 1], False),
        (np.arange(-75, 75) / 50, True),
    ],
)
def test_boxcox_at_given_powers(r, lambdas, interp):
    result = sf.boxcox(M, lambdas, interp=interp)
    options = f"interp = {str(interp and len(lambdas) < 100).upper()}, plotit = FALSE"
    theirs = r(
        f"MASS::boxcox(lm(mpg ~ wt + hp, mtcars), d$x, {options})", d=pd.DataFrame({"x": lambdas})
    )
    assert_same({"x": result.x, "y": result.y}, theirs)


def test_boxcox_has_the_best_power_and_interval_that_r_draws(r):
    theirs = r("""pdf(NULL); dev.control("enable"); MASS::boxcox(lm(dist ~ speed, cars))
        calls <- lapply(recordPlot()[[1]], function(call) as.list(call[[2]])); dev.off()
        sort(unlist(lapply(calls, function(a) if (is.list(a[[1]]) && a[[1]]$name == "C_segments") a[[2]])))""")
    result = sf.boxcox(sf.fit("dist ~ speed", sf.dataset("cars")))
    assert_same([result.conf_int[0], result.best, result.conf_int[1]], theirs)
    ax = sf.plot(result).axes[0]
    assert_same(ax.lines[0].get_xydata(), sf.tidy(result).to_numpy())
    assert_same(np.array(ax.collections[0].get_segments())[:, 0, 0], theirs)
    assert "best lambda: 0.4242" in str(result) and "0.4242" in result._repr_html_()


def test_boxcox_of_a_weighted_fit_maximizes_rs_likelihood(r):
    theirs = r("""profile <- function(p) logLik(lm((mpg^p - 1) / p ~ wt + hp, mtcars, weights = carb)) +
            (p - 1) * sum(log(mtcars$mpg))
        round(optimize(profile, c(0.01, 1), maximum = TRUE, tol = 1e-7)$maximum, 5)""")
    result = sf.boxcox(awkward_fit("weighted"), np.arange(0, 0.5, 1e-4))
    assert result.best == pytest.approx(theirs, abs=1e-4)  # the step of the grid


def test_boxcox_says_when_the_powers_do_not_reach():
    with pytest.warns(sf.SamefitWarning, match="may lie beyond"):
        result = sf.boxcox(M, [1, 1.5, 2])
    assert np.isnan(result.conf_int[0]) and "below 1 to" in str(result)


@pytest.mark.live_r
@pytest.mark.parametrize("name", ["plain", "weighted", "zero weights", "excluded", "aliased"])
@pytest.mark.parametrize("make", [sf.boxcox, sf.residual_plots, sf.influence_plot])
def test_verify(make, name):
    result = make(awkward_fit(name))
    check_result(result, VERDICTS, settings=["lambdas"], spoil=name in ("plain", "weighted"))


@pytest.mark.live_r
def test_verify_confirms_that_a_square_adds_nothing():
    check = sf.verify(sf.residual_plots(sf.fit("mpg ~ wt + am", CARS)))
    assert check.ok, check


def test_results_with_a_figure_save_it_and_are_tidy(tmp_path):
    curvature, influence = sf.residual_plots(M), sf.influence_plot(M)
    assert list(sf.tidy(curvature)) == ["term", "statistic", "p_value"]
    assert list(sf.tidy(influence).row) == list(influence.table.index)
    assert "Tukey test" in curvature._repr_html_() and "Maserati" in influence._repr_html_()
    curvature.savefig(tmp_path / "curvature.png", dpi=20)
    assert (tmp_path / "curvature.png").stat().st_size > 1000


@pytest.mark.parametrize("terms", ["hp", ["hp"], "~ hp", "~ . - wt"])
def test_terms_choose_panels(terms):
    _, ax = pyplot.subplots()
    sf.av_plots(M, terms, ax=ax)
    assert ax.get_xlabel() == "hp | others"
    assert labels(sf.cr_plots(M, terms, id_n=1).axes[0]) == {"Toyota Corolla"}


def test_names_stay_text():
    d = CARS.rename(columns={"wt": "$^$", "mpg": "$_$"}).rename(lambda name: "$^$" + name)
    m = sf.fit("`$_$` ~ `$^$`", d)
    figures = [sf.av_plots(m), sf.cr_plots(m), sf.residual_plots(m).figure, sf.qq_plot(d["$^$"])]
    assert [len(rendered(figure).axes) for figure in figures] == [1, 1, 2, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.av_plots(M, "wgt"), "Did you mean 'wt'"),
        (lambda: sf.av_plots(M, 3), "3 is not a term"),
        (lambda: sf.av_plots(CARS), "not DataFrame"),
        (lambda: sf.av_plots(awkward_fit("intercept only")), "no terms"),
        (
            lambda: sf.av_plots(sf.fit("dist ~ factor(1:100 %% 70)", {"dist": np.arange(100.0)})),
            "limit is 60",
        ),
        (lambda: sf.cr_plots(awkward_fit("interaction")), "without interactions"),
        (lambda: sf.influence_plot(awkward_fit("no residual df")), "degrees of freedom"),
        (lambda: sf.qq_plot(awkward_fit("no residual df")), "two or more"),
        (lambda: sf.qq_plot(["a", "b"]), "Numbers are needed"),
        (lambda: sf.qq_plot(M, envelope=95), "between 0 and 1"),
        (lambda: sf.boxcox(sf.fit("am ~ wt", CARS)), "am is 0 in row 'Hornet 4 Drive'"),
        (lambda: sf.boxcox(awkward_fit("offset")), "offset"),
        (lambda: sf.boxcox(awkward_fit("no residual df")), "fits perfectly"),
        (lambda: sf.boxcox(M, "a"), "lambdas must be"),
        (lambda: sf.boxcox(M, [0, 1e5]), "not finite"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call()
    assert not pyplot.get_fignums()
