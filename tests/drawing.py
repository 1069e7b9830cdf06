"""What a figure holds, ours and R's, so that the two can be compared."""

import io

import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD
from matplotlib import pyplot
from oracle import assert_same

# R's device records each call that draws. `drawn(code)` gives those of each panel:
# its sets of points and its curves as matrices, its straight lines, and its labels.
DRAWN = """drawn <- function(code) {
  pdf(NULL, 30, 30); on.exit(dev.off()); dev.control("enable"); par(mfrow = c(3, 3))
  suppressMessages(suppressWarnings(capture.output(code)))
  panels <- list()
  add <- function(kind, value) panels[[length(panels)]][[kind]] <<- c(panels[[length(panels)]][[kind]], list(value))
  for (call in recordPlot()[[1]]) {
    a <- as.list(call[[2]]); name <- if (is.list(a[[1]])) a[[1]]$name else ""
    if (name == "C_plot_new") panels <- c(panels, list(list(points = list(), curves = list(), lines = list(), labels = list())))
    if (name == "C_plotXY" && a[[3]] %in% c("p", "l")) {
      xy <- unname(cbind(a[[2]]$x, a[[2]]$y))
      add(if (a[[3]] == "p") "points" else "curves", xy[is.finite(rowSums(xy)), , drop = FALSE])
    }
    if (name == "C_abline" && length(a[[2]])) add("lines", unname(c(a[[2]], a[[3]])))
    if (name == "C_text") for (label in as.character(a[[3]])) add("labels", label)
  }
  panels
}
"""


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def in_r(name):
    """R code that makes `m`, one of the awkward fits, from `d`."""
    formula, options = AWKWARD[name]
    given = "".join(f", {key} = {value}" for key, value in options.items())
    given = given.replace("na_action = exclude", "na.action = na.exclude")
    return f"rownames(d) <- rownames(mtcars); m <- lm({formula}, d{given})\n"


def rendered(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return figure


def dots(ax, number=0):
    return np.array(ax.collections[number].get_offsets())


def curve(ax, label):
    (line,) = (line for line in ax.lines if line.get_label() == label)
    return line.get_xydata()


def labels(ax):
    """The rows that are named."""
    return {text.get_text() for text in ax.texts if hasattr(text, "xy")}


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def assert_same_smooth(ax, theirs):
    """R's lowess is only this close to the paper's formula, or to statsmodels' lowess."""
    x, y = theirs.to_numpy().T
    assert_same(np.interp(x, *curve(ax, "_smooth").T), y, floor=1e-4)


def line_of(ax):
    """The intercept and slope of the straight line."""
    (line,) = (line for line in ax.lines if line.get_label() == "_straight")
    return np.array([line.get_xy1()[1], line.get_slope()])


def band(ax):
    """The x, lower edge and upper edge of the first shaded band."""
    shaded = next(c for c in ax.collections if "Poly" in type(c).__name__)
    corners = pd.DataFrame(shaded.get_paths()[0].vertices)
    return corners.groupby(0)[1].agg(["min", "max"]).reset_index().to_numpy()
