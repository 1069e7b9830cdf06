"""The data with the fitted line and its bands, or with each group's mean and interval."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ..data.columns import to_pandas
from ..data.vector import Vector
from ..diagnostics.deletions import residuals_of
from ..errors import SamefitWarning, probability
from ..generics import predict
from ..models.lm import LinearModel
from ..models.protocols import TriangleModel, require
from ..rlang.parse import parse
from ..rlang.tree import names_in
from .canvas import name_axes, panel
from .marks import (
    ACCENT,
    FAINT,
    MOST_GROUPS,
    MOST_POINTS,
    add_legend,
    band,
    jitter,
    levels_from_zero,
    points,
    straight,
)
from .means import effect
from .variables import as_levels, mark_dates, places, span_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_fit(
    m: TriangleModel, x: str | None = None, *, level: float = 0.95, ax: Axes | None = None
) -> Figure:
    """The data with the fit and its bands; or, given `x`, the effect of that one predictor.

    One numeric predictor gives a line for each group, and factors alone give each group's mean.
    Any other model shows observed against fitted. Only an unweighted least-squares fit has a
    prediction band. For `x`, the other predictors are held or averaged as in `emmeans`.

    R: `matlines(x, predict(m, interval = "prediction"))`, `emmeans::emmip(m, ~ x, CIs = TRUE)`

    >>> figure = plot_fit(fit("dist ~ speed", dataset("cars")))
    >>> figure = plot_fit(fit("mpg ~ log(hp) + wt", dataset("mtcars")), "hp")
    """
    m = require(m, TriangleModel)
    level = probability("level", level)
    if x is not None:
        return effect(m, x, level, ax)
    frame = m.frame.with_weight
    response = frame.response_at_rows().astype(float)
    view = _view_of(m)
    with panel(ax, measured=view is not None and view.has_words) as (figure, ax):
        if view is None:
            fitted = response - residuals_of(m, "response")
            points(ax, fitted, response)
            straight(ax, 0, 1, color=ACCENT)
            name_axes(ax, "Fitted values", m.terms.response_label, "Observed against fitted")
            return figure
        draw = _curves if view.is_numeric else _means
        legend = draw(ax, m, view, response, level)
        if len(legend) > 1:
            add_legend(ax, legend, frame.length)
        name_axes(ax, view.name, m.terms.response_label)
    return figure


class _Group(NamedTuple):
    name: str
    rows: np.ndarray
    colour: str | None


class _View(NamedTuple):
    """The data's columns that a model uses. `name` is the one along the x axis."""

    name: str
    is_numeric: bool
    columns: dict[str, Vector]
    groups: list[_Group]

    @property
    def has_words(self) -> bool:
        """Whether levels, dates or a legend need room."""
        return not self.is_numeric or self.columns[self.name].is_dated or len(self.groups) > 1


def _uses(m: TriangleModel) -> list[tuple[str, bool]]:
    """Each use of a column in a term or an offset: its name, and whether it serves as a factor."""
    nodes = [(m.terms.variables[label], own.coded) for label, own in m.design.variables.items()]
    nodes += [(m.terms.variables[label], False) for label in m.terms.offsets]
    if isinstance(m.settings.offset, str):
        nodes.append((parse(m.settings.offset), False))
    table = m.frame.table
    return [(name, coded) for node, coded in nodes for name in names_in(node) if name in table]


def _view_of(m: TriangleModel) -> _View | None:
    """None unless the fit is a function of one column within each of a few groups."""
    frame = m.frame.with_weight
    uses = _uses(m)
    columns = {name: frame.table[name].take(frame.positions) for name, _ in uses}
    if any(column.kind == "matrix" for column in columns.values()):
        return None
    numeric = {name for name, coded in uses if not coded and not columns[name].coded}
    if not numeric:  # cut(x, 3) is a factor, but its steps are best seen along x
        numeric = {
            name
            for name, column in columns.items()
            if not column.coded and len(pd.unique(column.data)) > MOST_GROUPS
        }
    if (
        not columns
        or len(numeric) > 1
        or isinstance(m.settings.offset, Vector)
        or not m.rows.is_row_wise
    ):
        return None
    name = next(iter(numeric or columns))
    factors = {other: as_levels(column) for other, column in columns.items() if other != name}
    codes = np.zeros(frame.length, dtype=np.intp)
    for factor in factors.values():
        codes = pd.factorize(codes * (len(factor.labels) + 1) + factor.data, sort=True)[0]
    if codes.max() >= MOST_GROUPS:
        return None
    return _View(name, bool(numeric), columns, list(_groups(codes, factors)))


def _groups(codes: np.ndarray, factors: dict[str, Vector]) -> Iterator[_Group]:
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes == code)
        levels = [f"{k} = {v.take(rows[:1]).lookup(v.labels, 'NA')[0]}" for k, v in factors.items()]
        yield _Group(", ".join(levels) or "fit", rows, f"C{code}" if factors else None)


def _limits(m: TriangleModel, new: dict[str, Vector], interval: str, level: float) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SamefitWarning)  # what cannot be estimated is not drawn
        newdata = {name: to_pandas(column) for name, column in new.items()}
        return predict(m, newdata, interval, level, type="response")


def _curves(
    ax: Axes, m: TriangleModel, view: _View, response: np.ndarray, level: float
) -> dict[str, Artist]:
    x = view.columns[view.name]
    is_dense = len(response) > MOST_POINTS
    curves: dict[str, Artist] = {}
    bands: dict[str, Artist] = {}
    for name, rows, colour in view.groups:
        # Very many points would hide a line of their own colour.
        points(ax, places(x.take(rows)), response[rows], FAINT if colour and is_dense else colour)
        colour = colour or ACCENT
        grid = span_of(x.take(rows))
        new = {key: v.take(rows[:1].repeat(grid.length)) for key, v in view.columns.items()}
        new[view.name] = grid
        limits = _limits(m, new, "confidence", level)
        (curves[name],) = ax.plot(places(grid), limits["fit"], color=colour, linewidth=1.6)
        lower, upper = limits[["lwr", "upr"]].to_numpy().T
        bands[f"{100 * level:g}% confidence"] = band(ax, places(grid), lower, upper, colour)
        if isinstance(m, LinearModel) and not m.has_weights:
            edges = _limits(m, new, "prediction", level)[["lwr", "upr"]].to_numpy()
            dashes = ax.plot(places(grid), edges, color=colour, linestyle="--", linewidth=0.8)
            bands[f"{100 * level:g}% prediction"] = dashes[0]
    mark_dates(ax.xaxis, x)
    return curves | bands


def _means(
    ax: Axes, m: TriangleModel, view: _View, response: np.ndarray, level: float
) -> dict[str, Artist]:
    x = as_levels(view.columns[view.name])
    width = 0.8 / max(2, len(view.groups))
    spread = jitter(len(response), 0.2 * width)
    legend: dict[str, Artist] = {}
    for number, (name, rows, colour) in enumerate(view.groups):
        shift = width * (number - (len(view.groups) - 1) / 2)
        points(ax, x.data[rows] + shift + spread[rows] - 0.1 * width, response[rows], colour)
        codes, first = np.unique(x.data[rows], return_index=True)
        new = {key: column.take(rows[first]) for key, column in view.columns.items()}
        means = _limits(m, new, "confidence", level)
        beside = codes + shift + 0.3 * width
        ax.vlines(beside, means["lwr"], means["upr"], color=colour or ACCENT, linewidth=1.6)
        (legend[name],) = ax.plot(beside, means["fit"], "D", color=colour or ACCENT, markersize=5)
    levels_from_zero(ax, x.labels)
    ax.set_title(f"Fitted means with {100 * level:g}% confidence intervals", fontsize=10)
    return legend
