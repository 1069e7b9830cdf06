"""The plots of a generalized linear model, against what R draws."""

import numpy as np
import pytest
from awkward import cars
from drawing import DRAWN, assert_same_smooth, band, close_figures, curve, dots, labels, line_of  # noqa: F401
from oracle import assert_same
from recipes import check_result

import samefit as sf

CARS = cars()
# Each with its family, our arguments and R's.
MODELS = {
    "factor(vs) ~ wt + drat": ("binomial", {}, ""),
    "cbind(carb, 8 - carb) ~ wt + factor(cyl)": ("binomial", {}, ""),
    "carb ~ wt + hp": ("poisson", {"weights": "gear"}, ", weights = d$gear"),
    "carb ~ wt + gappy": ("quasipoisson", {"na_action": "exclude"}, ""),
    "mpg ~ 0 + wt + hp": ("Gamma", {}, ""),
    "carb ~ wt + hp + offset(log(gear))": ("poisson", {}, ""),
}
WITH_OFFSET = "carb ~ wt + hp + offset(log(gear))"


def both(formula):
    family, options, in_r = MODELS[formula]
    code = f"m <- do.call(glm, list({formula}, {family}, d{in_r}))\n"
    return sf.glm(formula, CARS, family, **options), DRAWN + code


@pytest.mark.parametrize("formula", MODELS)
def test_panels(r, formula):
    m, code = both(formula)
    which = (1, 2, 3, 5, 6)
    theirs = r(code + f"drawn(plot(m, c{which}))", d=CARS)
    for number, ax, panel in zip(which, sf.plot(m, which).axes, theirs, strict=True):
        assert_same(np.sort(dots(ax), axis=0), np.sort(panel["points"][0], axis=0))
        assert labels(ax) == set(panel["labels"]) & set(CARS.index)
        if number == 2:
            assert_same(line_of(ax), panel["lines"][0])
        else:
            assert_same_smooth(ax, panel["curves"][0])


@pytest.mark.parametrize(
    "formula", ["factor(vs) ~ wt + drat", "carb ~ wt + gappy", "mpg ~ 0 + wt + hp"]
)
def test_added_variable_plots(r, formula):
    m, code = both(formula)
    theirs = r(code + "drawn(car::avPlots(m, layout = NA))", d=CARS)
    for ax, panel in zip(sf.av_plots(m).axes, theirs, strict=True):
        assert_same(dots(ax), panel["points"][0])
        assert_same(line_of(ax), panel["lines"][0])


def test_an_added_variable_plot_counts_weights_and_trials_once(r):
    theirs = r("""m <- glm(carb ~ wt + hp, poisson, mtcars[rep(1:32, mtcars$gear), ]); pdf(NULL)
        xy <- car::avPlot(m, "wt")[rownames(mtcars), ]; dev.off()
        b <- glm(cbind(carb, 8 - carb) ~ factor(cyl), binomial, mtcars)
        list(unname(cbind(xy[, 1], xy[, 2] * sqrt(mtcars$gear))), unname(resid(b, "pearson")))""")
    weighted = sf.av_plots(both("carb ~ wt + hp")[0], "wt").axes[0]
    trials = sf.av_plots(both("cbind(carb, 8 - carb) ~ wt + factor(cyl)")[0], "wt").axes[0]
    assert_same([dots(weighted), dots(trials)[:, 1]], theirs)


def test_an_added_variable_plot_keeps_the_offset(r):
    m, code = both(WITH_OFFSET)
    theirs = r(code + 'unname(resid(update(m, . ~ . - wt), "pearson"))', d=CARS)
    assert_same(dots(sf.av_plots(m, "wt").axes[0])[:, 1], theirs)


@pytest.mark.parametrize("formula", MODELS)
def test_cars_other_plots(r, formula):
    m, code = both(formula)
    code += """drawn({ car::crPlot(m, "wt", smooth = FALSE); car::residualPlot(m, "wt", smooth = FALSE)
        car::residualPlot(m, smooth = FALSE); car::influencePlot(m) })"""
    axes = [
        *sf.cr_plots(m, "wt").axes,
        *sf.residual_plots(m, "wt").figure.axes,
        *sf.influence_plot(m).figure.axes,
    ]
    assert_same([dots(ax) for ax in axes], [panel["points"][0] for panel in r(code, d=CARS)])


@pytest.mark.parametrize("formula", MODELS)
def test_curvature_is_tested_by_the_likelihood_ratio(r, formula):
    m, code = both(formula)
    code += """a <- anova(m, larger <- update(m, . ~ . + I(wt^2)), test = "Chisq")
        c(a$Deviance[2] / summary(larger)$dispersion, a$`Pr(>Chi)`[2])"""
    assert_same(sf.residual_plots(m).table.loc["wt"].to_numpy(), r(code, d=CARS))


def test_curvature_tests_print_as_cars_do(r):
    m, code = both("cbind(carb, 8 - carb) ~ wt + factor(cyl)")
    code += 'paste(capture.output(x <- car::residualPlots(m, plot = FALSE)), collapse = "\\n")'
    assert str(sf.residual_plots(m)) == r(code, d=CARS)


@pytest.mark.live_r
@pytest.mark.parametrize("formula", MODELS)
@pytest.mark.parametrize("make", [sf.residual_plots, sf.influence_plot])
def test_verify(make, formula):
    check_result(make(both(formula)[0]), ("same", "known difference"), spoil="gear" in formula)


def test_plot_fit_is_on_the_scale_of_the_response(r):
    ax = sf.plot_fit(sf.glm("factor(am) ~ wt", CARS, "binomial")).axes[0]
    theirs = r("""x <- seq(min(mtcars$wt), max(mtcars$wt), length = 200)
        p <- predict(glm(am ~ wt, binomial, mtcars), list(wt = x), se.fit = TRUE)
        unname(cbind(x, plogis(p$fit + outer(p$se.fit, qnorm(c(0.025, 0.975, 0.5))))))""")
    assert_same(np.c_[band(ax), ax.lines[0].get_ydata()], theirs)
    assert_same(dots(ax), CARS[["wt", "am"]].to_numpy(dtype=float))
    m = both("carb ~ wt + hp")[0]
    assert_same(dots(sf.plot_fit(m).axes[0]), np.c_[sf.fitted(m), CARS.carb])


@pytest.mark.parametrize("function", [sf.qq_plot, sf.boxcox])
def test_what_holds_only_for_least_squares_is_refused(function):
    with pytest.raises(sf.SamefitError, match="least-squares"):
        function(both(WITH_OFFSET)[0])


def test_a_band_holds_its_curve_where_the_links_interval_crosses_zero():
    d = {"x": [1, 2, 3, 4, 5, 6], "z": [2, 1, 5, 3, 4, 2], "y": [1, 2, 1, 5, 3, 9]}
    m = sf.glm("y ~ x + z", d, "gaussian(link = 'sqrt')")
    linear = sf.emmeans(m, "x", at={"x": [1]})
    assert linear["lower.CL"][0] < 0 < linear["emmean"][0]
    edge = sf.plot_fit(m, "x").axes[0].collections[-1].get_paths()[0].vertices
    assert edge[edge[:, 0] == 1, 1].min() == 0
