"""Figures, from the fit to a PNG of the same size as R's."""

import io
from functools import partial

import numpy as np
import pandas as pd
from timing import Case

import samefit as sf

FORMULA = "y ~ a + b + c"
# Each plot's function of the model and the data, R's code, and its size in pixels.
PLOTS = {
    "plot(m)": (lambda m, d: sf.plot(m), "par(mfrow = c(2, 2)); plot(m)", "900, 720"),
    "plot and abline": (
        lambda m, d: sf.abline(sf.fit("y ~ a", d), ax=sf.plot("y ~ a", d).axes[0]),
        "plot(y ~ a, d); abline(lm(y ~ a, d))",
        "600, 450",
    ),
    "av_plots": (lambda m, d: sf.av_plots(m), "car::avPlots(m)", "1170, 310"),
    "residual_plots": (
        lambda m, d: sf.residual_plots(m),
        "capture.output(car::residualPlots(m))",
        "900, 720",
    ),
    "influence_plot": (lambda m, d: sf.influence_plot(m), "car::influencePlot(m)", "640, 460"),
    "boxcox": (lambda m, d: sf.plot(sf.boxcox(m)), "MASS::boxcox(m)", "640, 460"),
    "plot_fit": (
        lambda m, d: sf.plot_fit(sf.fit("y ~ a", d)),
        "g <- data.frame(a = seq(-3, 3, length = 200)); plot(y ~ a, d); "
        "matlines(g$a, predict(lm(y ~ a, d), g, interval = 'prediction'))",
        "640, 460",
    ),
    "emmip": (
        lambda m, d: sf.emmip(m, "b ~ a", at={"a": [-1, 0, 1], "b": [-1, 1]}),
        "print(emmeans::emmip(m, b ~ a, at = list(a = -1:1, b = c(-1, 1))))",
        "640, 460",
    ),
    "cr_plots": (lambda m, d: sf.cr_plots(m), "car::crPlots(m)", "1170, 310"),
    "qq_plot": (lambda m, d: sf.qq_plot(m), "car::qqPlot(m)", "640, 460"),
}
# R takes many seconds over these at 100,000 rows.
SLOW_IN_R = {"cr_plots", "qq_plot"}


def table(rows):
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return d.assign(y=(10 + d.a + d.b / 2 + rng.normal(size=rows)) ** 2)


def saved(draw, d):
    from matplotlib import pyplot

    draw(sf.fit(FORMULA, d), d).savefig(io.BytesIO())
    pyplot.close("all")


def case(name, rows):
    draw, code, size = PLOTS[name]
    fit = f"m <- do.call(lm, list({FORMULA}, d))"
    in_r = f"{fit}; png(tempfile(), {size}); {code}; dev.off()"
    return Case(f"`{name}`, {rows:,} rows", partial(table, rows), partial(saved, draw), {"R": in_r})


CASES = [
    case(name, rows) for name in PLOTS for rows in (100, 10_000 if name in SLOW_IN_R else 100_000)
]
