"""Pictures of marginal means: their intervals, interactions, and one predictor's effect."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import generics
from ..data.columns import as_vector, to_pandas
from ..diagnostics.deletions import residuals_of
from ..errors import SamefitError, check_flags
from ..formula.terms import parse_formula, sides
from ..generics import method
from ..means.emmeans import emmeans, names_around_bar
from ..means.grid import check_predictor, level_names, predictor_columns, reference_grid
from ..means.inference import groups_of
from ..means.result import MarginalMeans
from ..models.glm.model import GeneralizedLinearModel
from ..models.protocols import TriangleModel
from ..rlang.tree import names_in
from .canvas import name_axes, panel, panels
from .intervals import interval_panels
from .marks import ACCENT, FAINT, MOST_GROUPS, add_legend, band, jitter, levels_from_zero, points
from .variables import mark_dates, places, span_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = "osD^vP<>X*"


def _limits(e: MarginalMeans) -> np.ndarray:
    """The estimates, the lower ends and the upper ends."""
    return np.array(e.table[[e.estimate_name, *e.interval_names]], dtype=float).T


def _names(e: MarginalMeans, predictors: Sequence[str]) -> list[str]:
    """Each row's levels of these predictors."""
    columns = [level_names(e.table[name]) for name in predictors]
    return [" ".join(levels) for levels in zip(*columns)] or [""] * len(e.table)


def _blocks(e: MarginalMeans) -> Iterator[tuple[str, np.ndarray]]:
    """The title and the rows of each `by` group."""
    for rows in groups_of(e.table, e.by):
        levels = (f"{name} = {level_names(e.table[name].iloc[rows[:1]])[0]}" for name in e.by)
        yield ", ".join(levels), rows


@method(generics.plot, MarginalMeans)
def _plot_means(
    e: MarginalMeans,
    *,
    level: float | None = None,
    type: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    e = e.summary(infer=(True, False), level=level, type=type)
    table = pd.DataFrame(_limits(e).T, _names(e, e.primary))
    null = None
    if e.combinations.contrast_columns:
        null = 1 if e.estimate_name.endswith("ratio") else 0
    adjusted = "" if e.adjust == "none" else "simultaneous "
    xlabel = f"{e.estimate_name}, with {100 * e.view.level:g}% {adjusted}confidence intervals"
    blocks = {title: table.iloc[rows] for title, rows in _blocks(e)}
    return interval_panels(blocks, xlabel, null, ax, ylabel=" ".join(e.primary))


def emmip(
    m: object,
    formula: str,
    *,
    cis: bool = False,
    at: Mapping[str, object] | None = None,
    weights: str = "equal",
    type: str = "link",
    level: float = 0.95,
    vcov: object = None,
    ax: Axes | None = None,
) -> Figure:
    """An interaction plot of marginal means.

    "a ~ b | c" has b along the x axis, a line for each level of a, and a panel for each of c.
    `cis` adds confidence intervals. The other arguments are those of `emmeans`.

    R: `emmeans::emmip(m, a ~ b, CIs = TRUE)`

    >>> figure = emmip(fit("breaks ~ wool * tension", dataset("warpbreaks")), "wool ~ tension")
    """
    check_flags(cis=cis)
    traces, across, by = _parts(formula)
    e = emmeans(
        m, [*across, *traces], by=by, at=at, weights=weights, type=type, level=level, vcov=vcov
    )
    traces = [name for name in e.primary if name not in across]  # with any that b is nested in
    trace_of, trace_names = pd.factorize(pd.Index(_names(e, traces)))
    if len(trace_names) > MOST_GROUPS:
        raise SamefitError(
            f"That is {len(trace_names)} lines, and the limit is {MOST_GROUPS}. "
            "Swap the formula's sides, or choose levels with at=."
        )
    column = as_vector(e.table[across[0]], across[0])
    is_numeric = len(across) == 1 and not column.coded and at is not None and across[0] in at
    x, x_names = pd.factorize(pd.Index(_names(e, across)))
    x = places(column) if is_numeric else x.astype(float)
    if cis and not is_numeric:  # side by side, so that no interval hides another
        x += (trace_of - trace_of.max() / 2) * min(0.08, 0.5 / len(trace_names))
    estimate, lower, upper = _limits(e)
    blocks = list(_blocks(e))
    with panels(len(blocks), ax, "at=", measured=True) as (figure, axes):
        for axis, (title, rows) in zip(axes, blocks):
            legend: dict[str, Artist] = {}
            for trace, name in enumerate(trace_names):
                own = rows[trace_of[rows] == trace]
                own = own[np.argsort(x[own])]
                colour = f"C{trace}"
                marker = "" if is_numeric else _MARKERS[trace]
                (legend[name],) = axis.plot(x[own], estimate[own], color=colour, marker=marker)
                if cis and is_numeric:
                    band(axis, x[own], lower[own], upper[own], colour)
                elif cis:
                    axis.vlines(x[own], lower[own], upper[own], color=colour, alpha=0.6)
            if is_numeric:
                mark_dates(axis.xaxis, column)
            else:
                levels_from_zero(axis, list(x_names))
            if axis is not axes[0]:
                axis.sharey(axes[0])
            elif traces:
                add_legend(axis, legend, title=" ".join(traces))
            name_axes(axis, " ".join(across), e.estimate_name, title)
        axes[0].autoscale(axis="y")
    return figure


def _parts(formula: str) -> tuple[list[str], list[str], list[str]]:
    """The predictors before the ~, after it, and after a bar."""
    left, right = sides(parse_formula(formula))
    traces = list(names_in(left)) if left else []
    across, by = names_around_bar(right)
    if not across or len({*traces, *across, *by}) < len(traces) + len(across) + len(by):
        raise SamefitError('The formula must name each predictor once, as in "a ~ b" or "~ b | c".')
    return traces, across, by


def effect(m: TriangleModel, name: str, level: float, ax: Axes | None) -> Figure:
    """The marginal means along one predictor, among the partial residuals or above a rug."""
    columns = predictor_columns(m)
    check_predictor(name if isinstance(name, str) else repr(name), columns, "x")
    column = columns[name].take(m.frame.has_weight)
    level_of = reference_grid(m, None).observed.get(name)
    at = None if level_of is not None else {name: to_pandas(span_of(column))}
    e = emmeans(m, [name], at=at, level=level, nesting=False)
    estimate, lower, upper = _limits(e)
    if np.isnan(estimate).all():
        raise SamefitError(f"The effect of {name} cannot be estimated, as columns are aliased.")
    is_curve = level_of is None or (not column.coded and len(estimate) > MOST_GROUPS)
    if is_curve:
        x = places(as_vector(e.table[name], name))
        rows_x = places(column)
        rows_fit = np.interp(rows_x, x, estimate)
    else:
        assert level_of is not None
        level_of = level_of[m.frame.has_weight]
        x = np.arange(len(estimate)) + 0.12
        rows_x = level_of - 0.04 + jitter(m.nobs, 0.08)
        rows_fit = estimate[level_of]
    with panel(ax) as (figure, ax):
        if isinstance(m, GeneralizedLinearModel):
            lower, upper = m.family.ends_of_mean(estimate, np.array([lower, upper]))
            estimate = m.family.mean(estimate)
            if is_curve:
                _rug(ax, rows_x)
        else:
            points(ax, rows_x, rows_fit + residuals_of(m, "working"))
        if is_curve:
            ax.plot(x, estimate, color=ACCENT, linewidth=1.6, label="_fit")
            band(ax, x, lower, upper, ACCENT)
            mark_dates(ax.xaxis, column)
        else:
            ax.plot(x, estimate, "D", color=ACCENT, markersize=5, label="_fit")
            ax.vlines(x, lower, upper, color=ACCENT, linewidth=1.6)
            levels_from_zero(ax, _names(e, [name]))
        name_axes(ax, name, m.terms.response_label)
        shown = "" if isinstance(m, GeneralizedLinearModel) else " and partial residuals"
        ax.set_title(f"Marginal mean with {100 * level:g}% confidence{shown}", fontsize=10)
    return figure


def _rug(ax: Axes, x: np.ndarray) -> None:
    """A tick on the x axis for each row; where many fall within a pixel, one of them."""
    _, rows = np.unique(np.round((x - x.min()) * 1000 / (np.ptp(x) or 1)), return_index=True)
    ax.vlines(x[rows], 0, 0.025, color=FAINT, linewidth=0.8, transform=ax.get_xaxis_transform())
