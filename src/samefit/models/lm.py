"""The linear model, fitted by least squares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import RegressionResultsWrapper

from .. import generics
from ..design.blocks import triangle_of
from ..design.coding import Design
from ..design.frame import Frame, numeric_response, refuse_error_term
from ..design.rows import Rows
from ..design.settings import Settings
from ..design.solving import solve_rows
from ..display import html
from ..display.numbers import format_numbers
from ..display.text import named_vector
from ..errors import choose, warn
from ..formula.terms import Terms
from ..generics import method
from ..linalg.triangle import Triangle, merge
from ..recipes.recipe import Recipe
from ..recipes.script import Script
from ..rlang.deparse import deparse, deparse_lines
from ..rlang.tree import Call, Node
from .by_row import for_fitted_rows
from .covariance import Covariance
from .in_r import least_squares_recipe
from .prediction import partial_residuals
from .predictor import Predictor
from .protocols import TriangleModel
from .specification import design_of, shown_call
from .statistics import SumsOfSquares
from .statsmodels_view import statsmodels_results

if TYPE_CHECKING:
    from ..inference.summary import Summary

ARGUMENT_ORDER = ("formula", "data", "subset", "weights", "na.action", "contrasts", "offset")


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel(TriangleModel):
    """What `fit` returns. It prints as R's does, and never changes."""

    description: ClassVar[str] = "a least-squares model from fit(), with one response"
    default_cluster_type: ClassVar[str] = "HC1"

    @classmethod
    def of(cls, written: Node, rows: Rows) -> Self:
        folded = rows.reduce(partial(_fold, rows.terms, rows.settings), _merge)
        solution = solve_rows(rows, folded.design, folded.triangle)
        return cls(written, rows, folded.design, folded.dropped, folded.triangle, solution)

    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Self:
        return self.of(written, rows)

    def call(self) -> Call:
        return shown_call("lm", ARGUMENT_ORDER, self.written, self.settings)

    def working(self, frame: Frame) -> Frame:
        return frame

    @property
    def covariance(self) -> Covariance:
        return Covariance(self.solution, self.solution.sigma)

    @property
    def df_test(self) -> float:
        return self.solution.df_residual

    @property
    def deviance(self) -> float:
        return self.solution.rss

    @property
    def sigma(self) -> float:
        return self.solution.sigma  # which does not overflow where the deviance does

    def log_likelihood(self) -> tuple[float, int]:
        """Sigma counts as a parameter."""
        log_weights = self.rows.total(_log_weights) if self.has_weights else 0.0
        return SumsOfSquares(self.solution).log_likelihood() + log_weights / 2, self.rank + 1

    @property
    def statsmodels(self) -> RegressionResultsWrapper:
        """New statsmodels results, for the columns that are not aliased and the rows with weight."""
        return statsmodels_results(self)

    def summary(self, vcov: object = None, correlation: bool = False) -> Summary:
        return generics.summary(self, vcov, correlation)

    def warn_if_degenerate(self) -> None:
        solution = self.solution
        if solution.constant_response:
            response = self.terms.response_label
            warn(f"{response} is constant, so R squared and the tests are undefined.")
        elif solution.df_residual and solution.residual_norm < 1e-15 * solution.column_norms[-1]:
            warn("The fit is essentially perfect, so its errors and tests are rounding noise.")

    def recipe(self, script: Script) -> Recipe:
        return least_squares_recipe(self, script)

    def _lines(self) -> list[str]:
        lines = ["", "Call:", *deparse_lines(self.call()), ""]
        if not self.design.names:
            return [*lines, "No coefficients", ""]
        cells = format_numbers(self.coefficients, 4)
        return [*lines, "Coefficients:", *named_vector(self.design.names, cells, gap=2), ""]

    def _repr_html_(self) -> str:
        table = html.table(self.coefficients.to_frame("Estimate"), blank="NA")
        return html.page("Linear model", html.code(deparse(self.call())), table)


class _Folded(NamedTuple):
    design: Design
    triangle: Triangle
    dropped: int


def _fold(terms: Terms, settings: Settings, frame: Frame) -> _Folded:
    refuse_error_term(terms)
    numeric_response(terms, frame)
    design = design_of(terms, settings, frame.values)
    return _Folded(design, triangle_of(design.terms, frame), frame.dropped)


def _merge(parts: Sequence[_Folded]) -> _Folded:
    triangle = merge(part.triangle for part in parts)
    return _Folded(parts[0].design, triangle, sum(part.dropped for part in parts))


def _log_weights(frame: Frame) -> float:
    return float(np.log(frame.with_weight.weights_at_rows()).sum())


@method(generics.fitted, LinearModel)
def _fitted(m: LinearModel) -> pd.Series:
    return for_fitted_rows(m, Predictor.linear)


@method(generics.residuals, LinearModel)
def _residuals(m: LinearModel, type: str = "working") -> pd.Series | pd.DataFrame:
    kind = choose("type", type, ["working", "response", "deviance", "pearson", "partial"])
    if kind == "partial":
        return partial_residuals(m)
    weighted = kind in ("deviance", "pearson")
    return for_fitted_rows(m, partial(Predictor.residuals, weighted=weighted))
