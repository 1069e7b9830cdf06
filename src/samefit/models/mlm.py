"""The linear model with several responses, which is R's `mlm`. One triangle serves them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from .. import generics
from ..data.vector import Unnamed, Vector
from ..design.blocks import term_starts, triangle_of
from ..design.coding import MAX_COLUMNS, Design
from ..design.frame import Frame, refuse_error_term
from ..design.rows import Rows
from ..design.settings import Settings
from ..design.solving import aliasing_rule, check_triangle, refined, warn_of_offsets
from ..display import html
from ..display.numbers import format_numbers
from ..display.text import matrix
from ..errors import SamefitError, choose, suggestion
from ..formula.terms import Terms, expand
from ..generics import method
from ..linalg.least_squares import solve
from ..linalg.responses import Solutions, solve_responses, with_one_response
from ..linalg.triangle import Triangle, merge
from ..recipes.recipe import Recipe
from ..recipes.script import Script
from ..rlang.deparse import deparse, deparse_lines
from ..rlang.parse import parse
from ..rlang.tree import Call, Chain, Name, Node
from . import accessors
from .by_row import for_fitted_rows, for_rows
from .lm import ARGUMENT_ORDER, LinearModel
from .mlm_in_r import multivariate_recipe
from .prediction import predicted
from .predictor import Predictor
from .protocols import Fit, RankedFit
from .specification import design_of, shown_call

ONE_AT_A_TIME = "For more, use the model of one response: m.for_response(name)."
_FEW_RESPONSES = 100  # Up to here, a fit keeps the cross-products of its residuals.


@dataclass(frozen=True, eq=False, repr=False)
class MultivariateModel(RankedFit):
    """What `fit` returns for several responses. Its tables have a column for each of them."""

    description: ClassVar[str] = "a model with several responses"

    labels: tuple[str, ...]  # Of the responses, as R has them: some may be empty.
    triangle: Triangle
    solutions: Solutions

    @classmethod
    def of(cls, written: Node, rows: Rows) -> Self:
        design, labels, triangle, dropped = _folded(rows, with_cross_products=False)
        check_triangle(rows, triangle)
        first = with_one_response(triangle, term_starts(design.terms)[-1], 0)
        shared = solve(first, design.intercept, aliasing_rule(rows, design.terms))
        warn_of_offsets(design, shared)
        solutions = solve_responses(triangle, shared)
        return cls(written, rows, design, dropped, labels, triangle, solutions)

    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Fit:  # type: ignore[override]
        kind = type(self) if has_several_responses(rows) else LinearModel
        return kind.of(written, rows)

    def call(self) -> Call:
        return shown_call("lm", ARGUMENT_ORDER, self.written, self.settings)

    @property
    def nobs(self) -> int:
        return self.triangle.nobs

    @property
    def kept(self) -> np.ndarray:
        return self.solutions.shared.kept

    @cached_property
    def responses(self) -> tuple[str, ...]:
        """Their names in R's summary: if none has its own, `cbind`'s arguments; or Y and a number."""
        node = self.terms.response
        names = self.given_names
        arguments = node.arguments if isinstance(node, Call) and node.function == "cbind" else ()
        if len(arguments) == len(names) and not any(names):
            return tuple(map(deparse, arguments))
        return tuple(name or f"Y{j}" for j, name in enumerate(names, 1))

    @property
    def given_names(self) -> tuple[str, ...]:
        return ("",) * len(self.labels) if isinstance(self.labels, Unnamed) else self.labels

    @property
    def columns(self) -> pd.Index:
        """The labels of a table with a column for each response."""
        unnamed = isinstance(self.labels, Unnamed)
        return pd.RangeIndex(len(self.labels)) if unnamed else pd.Index(self.labels)

    @property
    def coefficients(self) -> pd.DataFrame:
        values = self.with_aliased(self.solutions.coefficients)
        return pd.DataFrame(values, self.names, self.columns, copy=False)

    @property
    def residuals(self) -> pd.DataFrame:
        return _residuals(self)

    @property
    def fitted_values(self) -> pd.DataFrame:
        return _fitted(self)

    @property
    def sigma(self) -> pd.Series:
        root_df = np.sqrt(self.df_residual or np.nan)
        return pd.Series(self.solutions.residual_norms / root_df, self.columns)

    @property
    def deviance(self) -> pd.Series:
        return pd.Series(self.solutions.residual_norms**2, self.columns)

    @cached_property
    def residual_root(self) -> np.ndarray:
        """The triangle of the weighted residuals. Past 100 responses, it takes another pass."""
        if len(self.labels) <= _FEW_RESPONSES:
            return self.solutions.residual_root
        triangle = _folded(self.rows, with_cross_products=True).triangle
        return solve_responses(triangle, self.solutions.shared).residual_root

    @property
    def predictor(self) -> Predictor:
        """For the design, and the first response."""
        return Predictor.of(
            self.rows, self.design, self.triangle, self.solutions.shared, self.df_residual
        )

    summary = generics.summary

    def for_response(self, response: str) -> LinearModel:
        """The model of one response on the same rows, for all that takes only one."""
        names = self.responses
        if response not in names:
            raise SamefitError(f"There is no response {response!r}. {suggestion(response, names)}")
        return self.at(names.index(response))

    def at(self, position: int) -> LinearModel:
        """`for_response`, by a position that counts from 0."""
        rows = _ResponseRows(self.rows, position, self.dropped > 0)
        triangle = with_one_response(self.triangle, term_starts(self.design.terms)[-1], position)
        solution = solve(triangle, self.design.intercept, aliasing_rule(rows, self.design.terms))
        solution = refined(rows, self.design, triangle, solution)
        shown = Chain((Name(self.responses[position]), self.terms.right), ("~",))
        written = rows.terms.formula
        return _ResponseModel(written, rows, self.design, self.dropped, triangle, solution, shown)

    def recipe(self, script: Script) -> Recipe:
        return multivariate_recipe(self, script)

    def _lines(self) -> list[str]:
        lines = ["", "Call:", *deparse_lines(self.call()), ""]
        if not self.design.names:
            return [*lines, "No coefficients", ""]
        values = self.coefficients.to_numpy().T
        cells = np.reshape(format_numbers(values.ravel(), 4), values.shape).tolist()
        unnamed = isinstance(self.labels, Unnamed)
        headers = [f"[,{label}]" if unnamed else label for label in self.labels]
        table = matrix(self.design.names, headers, cells, right=False, gap=2)
        return [*lines, "Coefficients:", *table, ""]

    def _repr_html_(self) -> str:
        table = html.table(self.coefficients.set_axis(list(self.responses), axis=1), blank="NA")
        return html.page("Linear model", html.code(deparse(self.call())), table)


def has_several_responses(rows: Rows) -> bool:
    if rows.in_memory:
        response = rows.frame.response_values
        return response is not None and not response.coded and len(response.labels) > 1
    # A Dask frame has no matrix, so only `cbind` can give several.
    assert rows.terms.response is not None
    calls = (node for node in rows.terms.response.walk() if isinstance(node, Call))
    return any(call.function == "cbind" and len(call.arguments) > 1 for call in calls)


@dataclass(frozen=True, eq=False, repr=False)
class _ResponseModel(LinearModel):
    """The model of one response. As in R, it is `shown` under that response's name."""

    shown: Node | None = None

    def call(self) -> Call:
        return shown_call("lm", ARGUMENT_ORDER, self.shown or self.written, self.settings)


class _ResponseRows(Rows):
    """The same rows, under a formula that picks out one response, without reading them again."""

    def __init__(self, rows: Rows, position: int, with_missing: bool) -> None:
        vars(self).update(vars(rows))
        assert rows.terms.response is not None
        responses = deparse(rows.terms.response, exact=True)
        response = f"({responses})[, {position + 1}]"
        if with_missing:  # Any refit must still drop the rows in which another response is NA.
            response = f"I({response} + 0 * rowSums({responses}))"
        self.terms = expand(Chain((parse(response), rows.terms.right), ("~",)))
        if self._frame is not None:
            values = _responses(self._frame).data[position]
            self._frame = replace(
                self._frame, response=values, response_values=Vector("double", values)
            )


class _Folded(NamedTuple):
    design: Design
    labels: tuple[str, ...]
    triangle: Triangle
    dropped: int


def _folded(rows: Rows, with_cross_products: bool) -> _Folded:
    refuse_error_term(rows.terms)
    return rows.reduce(partial(_fold, rows.terms, rows.settings, with_cross_products), _merge)


def _fold(terms: Terms, settings: Settings, with_cross_products: bool, frame: Frame) -> _Folded:
    design = design_of(terms, settings, frame.values)
    responses = _responses(frame)
    if with_cross_products and len(responses.labels) > MAX_COLUMNS:
        raise SamefitError(f"This takes at most {MAX_COLUMNS:,} responses. Choose fewer.")
    condensed = len(responses.labels) > _FEW_RESPONSES and not with_cross_products
    triangle = triangle_of(design.terms, replace(frame, response=responses.data), condensed)
    return _Folded(design, responses.labels, triangle, frame.dropped)


def _merge(parts: Sequence[_Folded]) -> _Folded:
    triangle = merge(part.triangle for part in parts)
    return parts[0]._replace(triangle=triangle, dropped=sum(part.dropped for part in parts))


def _responses(frame: Frame) -> Vector:
    assert frame.response_values is not None
    return frame.response_values


def _centred_fit(solutions: Solutions, predictor: Predictor, frame: Frame) -> np.ndarray:
    """With the offset, about the responses' centres."""
    fit = np.empty((frame.length, len(solutions.centre)))
    for span, values, _ in predictor.centred_blocks(frame):
        fit[span] = solutions.fit_of(values)
    return fit if frame.offset is None else fit + frame.at_rows(frame.offset)[:, None]


def _predictions(solutions: Solutions, predictor: Predictor, frame: Frame) -> np.ndarray:
    fit = _centred_fit(solutions, predictor, frame) + solutions.centre
    # Whether a row can be estimated depends on the design alone.
    fit[np.isnan(predicted(predictor, frame)[0])] = np.nan
    return fit


def _fitted_values(solutions: Solutions, predictor: Predictor, frame: Frame) -> np.ndarray:
    return np.asarray(_centred_fit(solutions, predictor, frame) + solutions.centre)


def _residual_values(
    solutions: Solutions, weighted: bool, predictor: Predictor, frame: Frame
) -> np.ndarray:
    residuals = frame.at_rows(_responses(frame).data).T - solutions.centre
    residuals -= _centred_fit(solutions, predictor, frame)
    residuals[frame.has_weight] *= solutions.residual_norms > 0  # An exact fit leaves only noise.
    if weighted and frame.weights is not None:
        residuals *= np.sqrt(frame.at_rows(frame.weights))[:, None]
    return np.asarray(residuals)


@method(generics.coef, MultivariateModel)
def _coef(m: MultivariateModel) -> pd.DataFrame:
    return m.coefficients


@method(generics.fitted, MultivariateModel)
def _fitted(m: MultivariateModel) -> pd.DataFrame:
    return for_fitted_rows(m, partial(_fitted_values, m.solutions), m.columns)


@method(generics.residuals, MultivariateModel)
def _residuals(m: MultivariateModel, type: str = "working") -> pd.DataFrame:
    kind = choose("type", type, ["working", "response", "deviance", "pearson"])
    values = partial(_residual_values, m.solutions, kind in ("deviance", "pearson"))
    return for_fitted_rows(m, values, m.columns)


@method(generics.predict, MultivariateModel)
def _predict(
    m: MultivariateModel, newdata: object = None, *more: object, **options: object
) -> pd.DataFrame:
    if more or options:
        raise SamefitError(f"With several responses, predict takes only newdata. {ONE_AT_A_TIME}")
    return for_rows(m, newdata, partial(_predictions, m.solutions), m.columns)


@method(accessors.sigma, MultivariateModel)
def _sigma(m: MultivariateModel) -> pd.Series:
    return m.sigma


@method(accessors.deviance, MultivariateModel)
def _deviance(m: MultivariateModel) -> pd.Series:
    return m.deviance


@method(accessors.df_residual, MultivariateModel)
def _df_residual(m: MultivariateModel) -> int:
    return m.df_residual
