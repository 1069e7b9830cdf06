"""Quantile plots, with the envelope that a normal sample would keep to."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ..diagnostics.deletions import Deletions, largest
from ..diagnostics.projection import unexplained
from ..errors import SamefitError, check_flags, probability, whole_number
from ..models.lm import LinearModel
from ..models.protocols import Fit, adopted, require
from .canvas import name_axes, panel
from .marks import GUIDE, band, label_rows, points, straight
from .variables import column_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_QUARTILES = np.array([0.25, 0.75])
_SIMULATIONS = 100
_MOST_SIMULATED_VALUES = 4_000_000  # at a time


def qq_plot(
    x: object,
    *,
    envelope: float | bool = 0.95,
    simulate: bool = True,
    id_n: int = 2,
    ax: Axes | None = None,
) -> Figure:
    """A column against normal quantiles, or a model's studentized residuals against t quantiles.

    `envelope` is the level of the pointwise band, or False. A model's band comes from 100 sets of
    normal errors, the same each time, unless `simulate` is False. `id_n` rows are labelled.

    R: `car::qqPlot(x)`, `car::qqPlot(m)`

    >>> figure = qq_plot(fit("mpg ~ wt", dataset("mtcars")))
    """
    check_flags(simulate=simulate)
    from scipy import stats

    level = 0.95 if isinstance(envelope, bool) else probability("envelope", envelope)
    id_n = whole_number("id_n", id_n, least=0)
    m = require(x, LinearModel) if isinstance(adopted(x), Fit) else None
    if m is None:
        name, column, index = column_of(x, "x")
        observed = column.numbers()
        reference = stats.norm()
    else:
        name = "Studentized residuals"
        index = m.frame.with_weight.index
        observed = Deletions(m).studentized()
        reference = stats.t(m.df_residual - 1)
    rows = np.flatnonzero(np.isfinite(observed))
    if len(rows) < 2:
        raise SamefitError(f"qq_plot needs two or more values, and {name} has {len(rows)}.")
    rows = rows[np.argsort(observed[rows])]
    observed = observed[rows]
    positions = ppoints(len(rows))
    expected = reference.ppf(positions)
    if m is None:
        intercept, slope = quartile_line(special.ndtri(_QUARTILES), observed)
    else:
        intercept, slope = _huber_line(expected, observed)
    with panel(ax, measured=False) as (figure, ax):
        points(ax, expected, observed)
        straight(ax, intercept, slope, color=GUIDE)
        if envelope:
            ranks = _spread_ranks(len(rows))
            along = expected[ranks]
            shares = positions[ranks]
            if m is not None and simulate:
                lower, upper = _simulated_envelope(m, ranks, level)
            else:  # from the standard error of an order statistic
                error = slope / reference.pdf(along) * np.sqrt(shares * (1 - shares) / len(rows))
                reach = special.ndtri((1 + level) / 2) * error
                lower, upper = intercept + slope * along - reach, intercept + slope * along + reach
            band(ax, along, lower, upper, GUIDE)
        extreme = largest(observed - observed.mean(), id_n)
        label_rows(ax, expected, observed, index[rows], extreme)
        name_axes(ax, "Normal quantiles" if m is None else "t quantiles", name)
    return figure


def ppoints(count: int) -> np.ndarray:
    """The probabilities at which R plots a sorted sample."""
    shift = 3 / 8 if count <= 10 else 1 / 2
    return (np.arange(1, count + 1) - shift) / (count + 1 - 2 * shift)


def quartile_line(expected: np.ndarray, observed: np.ndarray) -> tuple[float, float]:
    """The intercept and slope that take two `expected` quartiles to those of `observed`."""
    lower, upper = np.nanquantile(observed, _QUARTILES)
    slope = (upper - lower) / (expected[1] - expected[0])
    return lower - slope * expected[0], slope


def _huber_line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Huber's M-estimate, by reweighting, with the median absolute residual for its scale."""
    weights = np.ones(len(x))
    line = np.zeros(2)
    for _ in range(50):
        centre = weights @ x / weights.sum()
        slope = (weights * (x - centre)) @ y / (weights @ (x - centre) ** 2)
        previous = line
        line = np.array([weights @ y / weights.sum() - slope * centre, slope])
        misses = np.abs(y - line[0] - slope * x)
        bend = 1.345 * np.median(misses) / 0.6745
        if not bend or np.abs(line - previous).max() < 1e-6:
            break
        weights = bend / np.maximum(misses, bend)
    return line[0], line[1]


def _spread_ranks(count: int) -> np.ndarray:
    """Every rank of a small sample; of a large one, enough to draw a smooth band."""
    if count <= 500:
        return np.arange(count)
    reach = special.ndtri(0.5 / count)
    return np.unique((count * special.ndtr(np.linspace(reach, -reach, 300))).astype(np.intp))


def _simulated_envelope(m: LinearModel, ranks: np.ndarray, level: float) -> np.ndarray:
    """The range of these ranks' studentized residuals, were the errors normal (Atkinson, 1985)."""
    random = np.random.default_rng(0)
    complement = Deletions(m).complement
    has_residual = np.isfinite(complement)
    at_once = max(1, _MOST_SIMULATED_VALUES // m.nobs)
    samples = []
    for done in range(0, _SIMULATIONS, at_once):
        errors = random.standard_normal((min(at_once, _SIMULATIONS - done), m.nobs))
        residuals = _residuals_of(m, errors)
        rss = np.vecdot(residuals, residuals)[:, None]
        scaled = np.sort((residuals / np.sqrt(complement)).compress(has_residual, axis=1))[:, ranks]
        samples.append(scaled * np.sqrt((m.df_residual - 1) / (rss - scaled**2)))
    tails = [(1 - level) / 2, (1 + level) / 2]
    return np.asarray(np.quantile(np.vstack(samples), tails, axis=0, method="weibull"))


def _residuals_of(m: LinearModel, errors: np.ndarray) -> np.ndarray:
    return np.hstack([left for _, left in unexplained(m, lambda span: errors[:, span])])
