"""car's plots of a model, with a panel for each term."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

from .. import generics
from ..data.source import checks_data_once
from ..data.vector import Vector, doubles
from ..diagnostics.by_term import added_variables, variable_of
from ..diagnostics.curvature import TUKEY, curvature_departures, curvature_tests
from ..diagnostics.deletions import largest, residuals_of
from ..diagnostics.projection import counted_rows_in_r
from ..display import html
from ..display.coefficients import anova_table
from ..display.numbers import round_to
from ..errors import SamefitError, check_flags, suggestion, whole_number
from ..formula.terms import expand, parse_formula, sides, substitute
from ..generics import method
from ..models.lm import LinearModel
from ..models.protocols import TriangleModel, require
from ..recipes.recipe import Recipe, table_quantities
from ..recipes.script import Script
from ..rlang.tree import Call
from .canvas import Drawn, name_axes, panels, unseen
from .marks import ACCENT, GUIDE, label_rows, points, smooth, straight, zero_line
from .variables import against, is_crowded

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Wanted = str | Iterable[str] | None


@checks_data_once
def av_plots(
    m: TriangleModel, terms: Wanted = None, *, id_n: int = 2, ax: Axes | None = None
) -> Figure:
    """Added-variable plots: the response against each column, with the other columns taken out.

    For least squares the line's slope is the column's coefficient.
    `terms` is names, or a formula such as "~ . - x".
    The `id_n` rows with the largest residuals are labelled, and those farthest along the x axis.

    R: `car::avPlots(m)`

    >>> figure = av_plots(fit("mpg ~ wt + hp", dataset("mtcars")))
    """
    m = require(m, TriangleModel)
    id_n = whole_number("id_n", id_n, least=0)
    columns = [column for term in _chosen(m, terms) for column in m.term_columns[term]]
    index = m.frame.with_weight.index
    with panels(len(columns), ax, _choice(m)) as (figure, axes):
        outlying = largest(residuals_of(m, "pearson"), id_n)
        for axis, column, (x, y, line) in zip(axes, columns, added_variables(m, columns)):
            points(axis, x, y)
            straight(axis, *line, color=ACCENT)
            label_rows(axis, x, y, index, np.r_[outlying, largest(x - x.mean(), id_n)])
            name_axes(
                axis, f"{m.kept_names[column]} | others", f"{m.terms.response_label} | others"
            )
    return figure


@checks_data_once
def cr_plots(
    m: TriangleModel, terms: Wanted = None, *, id_n: int = 0, ax: Axes | None = None
) -> Figure:
    """Component-plus-residual plots. A smooth that leaves the dashed line suggests a transformation.

    `terms` is names, or a formula such as "~ . - x". The `id_n` largest residuals are labelled.

    R: `car::crPlots(m)`

    >>> figure = cr_plots(fit("mpg ~ wt + factor(cyl)", dataset("mtcars")))
    """
    m = require(m, TriangleModel)
    if any(len(term) > 1 for term in m.terms.terms):
        raise SamefitError("cr_plots needs a model without interactions. Use av_plots or plot_fit.")
    chosen = [term for term in _chosen(m, terms) if len(m.term_columns[term])]
    outlying = largest(residuals_of(m, "pearson"), whole_number("id_n", id_n, least=0))
    partial = residuals_of(m, "partial")
    variables = [_one_column(m, term) for term in chosen]
    with panels(len(chosen), ax, _choice(m), any(map(is_crowded, variables))) as (figure, axes):
        for axis, term, x in zip(axes, chosen, variables):
            y = partial[:, term]
            across = against(axis, x, y)
            label_rows(axis, across, y, m.frame.with_weight.index, outlying)
            if not x.coded:
                _polynomial(axis, across, y, degree=1, color=GUIDE, linestyle="--")
                smooth(axis, across, y, robust=isinstance(m, LinearModel))
            name_axes(axis, m.terms.labels[term], f"Component+Residual({m.terms.response_label})")
    return figure


@dataclass(frozen=True, repr=False, eq=False)
class ResidualPlots(Drawn):
    """The curvature tests, in `table`, and the `figure`."""

    model: TriangleModel

    def _lines(self) -> list[str]:
        statistics = round_to(self.table["Test stat"].to_numpy(), 4)
        return anova_table(self.table.assign(**{"Test stat": statistics}))

    def _repr_html_(self) -> str:
        return html.page("Curvature tests", html.table(self.table))

    def recipe(self, script: Script) -> Recipe:
        labels = [label for label in self.table.index if label != TUKEY]
        model = counted_rows_in_r(self.model, script)
        call = script.call(
            "car::residualPlots",
            model,
            terms=parse_formula("~ " + (" + ".join(labels) or "1")),
            fitted=TUKEY in self.table.index,
            plot=False,
        )
        departures = curvature_departures(self.model, self.table, model)
        return Recipe(unseen(call), table_quantities(self.table), departures)


@method(generics.tidy, ResidualPlots)
def _tidy(result: ResidualPlots) -> pd.DataFrame:
    return result.table.set_axis(["statistic", "p_value"], axis=1).reset_index(names="term")


@checks_data_once
def residual_plots(
    m: TriangleModel,
    terms: Wanted = None,
    *,
    fitted: bool = True,
    id_n: int = 0,
    ax: Axes | None = None,
) -> ResidualPlots:
    """Pearson residuals against each main effect and the fitted values, with tests of curvature.

    Each test adds a square to the model, and is a t test or, for a glm, a likelihood ratio.
    `terms` is names, or a formula such as "~ . - x".
    The result prints the tests, and holds the `figure`.

    R: `car::residualPlots(m)`

    >>> residual_plots(fit("mpg ~ wt + hp", dataset("mtcars"))).table.iloc[:, 0].round(2).tolist()
    [3.14, 2.5, 3.8]
    """
    check_flags(fitted=fitted)
    m = require(m, TriangleModel)
    chosen = [term for term in _chosen(m, terms) if len(m.terms.terms[term]) == 1]
    residuals = residuals_of(m, "pearson")
    outlying = largest(residuals, whole_number("id_n", id_n, least=0))
    frame = m.frame.with_weight
    variables = [(m.terms.labels[term], _one_column(m, term, linear_part=True)) for term in chosen]
    if fitted:
        name = "Fitted values" if isinstance(m, LinearModel) else "Linear Predictor"
        variables.append((name, doubles(m.predictor.linear(frame))))
    crowded = any(is_crowded(x) for _, x in variables)
    with panels(len(variables), ax, _choice(m) + ", fitted=False", crowded) as (figure, axes):
        for axis, (name, x) in zip(axes, variables):
            across = against(axis, x, residuals)
            label_rows(axis, across, residuals, frame.index, outlying)
            zero_line(axis)
            if not x.coded and isinstance(m, LinearModel):
                _polynomial(axis, across, residuals, degree=2, color=ACCENT)
            elif not x.coded:
                smooth(axis, across, residuals, robust=False)
            name_axes(axis, name, "Pearson residuals")
        return ResidualPlots(curvature_tests(m, chosen, fitted), figure, m)


def _chosen(m: TriangleModel, wanted: Wanted) -> list[int]:
    """The positions of the terms that were asked for."""
    labels = list(m.terms.labels)
    if wanted is None:
        return list(range(len(labels)))
    if isinstance(wanted, str) and wanted.lstrip().startswith("~"):
        formula = substitute(parse_formula(wanted, "terms"), sides(m.terms.formula)[1])
        wanted = expand(formula).labels
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        wanted = [wanted]
    names = list(wanted)
    for name in names:
        if name not in labels:
            raise SamefitError(f"{name!r} is not a term of the model. {suggestion(name, labels)}")
    return [labels.index(name) for name in dict.fromkeys(names)]


def _choice(m: TriangleModel) -> str:
    return f"terms={next(iter(m.terms.labels), 'x')!r}"


def _one_column(m: TriangleModel, term: int, linear_part: bool = False) -> Vector:
    """What to plot a term against. One of several columns is summed up by its part of the fit."""
    variable = variable_of(m, term)
    if variable.coded or len(variable.labels) <= 1:
        return variable.single_column()
    node = m.terms.variables[m.terms.terms[term][0]]
    if linear_part and isinstance(node, Call) and node.function == "poly":
        return doubles(variable.data[0])
    return doubles(residuals_of(m, "partial")[:, term] - residuals_of(m, "working"))


def _polynomial(
    ax: Axes, x: np.ndarray, y: np.ndarray, degree: int, color: str, linestyle: str = "-"
) -> None:
    """The least-squares curve through the points, if they have enough distinct x to settle it."""
    if np.ptp(x) <= 1e-10 * np.abs(x).max():
        return
    curve, (_, rank, _, _) = Polynomial.fit(x, y, degree, rcond=1e-7, full=True)
    if rank > degree:
        ax.plot(*curve.linspace(200), color=color, linestyle=linestyle, linewidth=1.3, label="_fit")
