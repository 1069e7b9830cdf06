"""Prediction error estimated on rows that the fit did not see."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from .. import generics
from ..data.source import checks_data_once
from ..data.vector import Vector
from ..design.rows import Rows
from ..diagnostics.deletions import Deletions
from ..display import html
from ..display.numbers import format_number
from ..display.progress import progress_bar
from ..errors import SamefitError, warn, whole_number
from ..generics import method
from ..models.call_in_r import data_of
from ..models.glm.model import GeneralizedLinearModel
from ..models.lm import LinearModel
from ..models.prediction import predicted
from ..models.protocols import TriangleModel, require
from ..recipes import literals
from ..recipes.recipe import Departure, Quantity, Recipe, all_values
from ..recipes.script import Script
from ..result import Result
from ..rlang.deparse import deparse
from ..rlang.tree import Call

MAX_REFITS = 10_000
# Each gives the errors. boot::cv.glm keeps only their mean square, and draws folds of its own.
_BY_REFITS = """local({{
  used <- {data}[{rows}, , drop = FALSE]; folds <- {folds}; error <- {response}
  for (fold in unique(folds)) {{
    others <- update({model}, data = used[folds != fold, , drop = FALSE], subset = NULL)
    held <- used[folds == fold, , drop = FALSE]
    error[folds == fold] <- error[folds == fold] - {prediction}
  }}
  error
}})"""
_PREDICTION = 'predict(others, held, type = "response", rankdeficient = "NA")'
# A row can be estimated if it adds nothing to the rank of the others' model matrix.
_PREDICTION_BY_RANK = """local({
  x <- model.matrix(others); if (!is.null(others$weights)) x <- x[others$weights > 0, , drop = FALSE]
  new <- model.matrix(delete.response(terms(others)), held, others$contrasts, others$xlevels)
  estimable <- apply(new, 1, function(row) qr(rbind(x, row))$rank <= others$rank)
  ifelse(estimable, predict(others, held, type = "response", rankdeficient = "simple"), NA)
})"""
_MISJUDGES = "R misjudges which rows an aliased fit can estimate. Judged by rank, it agrees."
_ZEROED = "R takes a binomial's response for 0 where its weight is zero. With its own it agrees."
_BY_LEVERAGE = """local({{
  error <- {model}$residuals; hat <- hatvalues(replace({model}, "na.action", NULL))[names(error)]
  error / ifelse(is.na(hat), 1, ifelse(hat < 1, 1 - hat, NA))
}})"""


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Result):
    """`predictions` has each row's prediction from the other folds, and `folds` its fold."""

    mse: float
    rmse: float
    predictions: pd.Series
    folds: pd.Series
    model: TriangleModel

    @property
    def method(self) -> str:
        name = "Leave-one-out" if self.folds.is_unique else f"{self.folds.max()}-fold"
        return f"{name} cross-validation"

    @property
    def formula(self) -> str:
        return self.model.formula

    @property
    def table(self) -> pd.DataFrame:
        table = self.folds.to_frame("fold")
        return table.assign(
            observed=self.model.frame.response_at_rows(), predicted=self.predictions.to_numpy()
        )

    def _figures(self) -> str:
        mse, rmse = format_number(self.mse), format_number(self.rmse)
        return f"MSE = {mse}, RMSE = {rmse}, n = {len(self.folds)}"

    def _lines(self) -> list[str]:
        return [self.method, self.formula, self._figures()]

    def _repr_html_(self) -> str:
        return html.page(self.method, html.code(self.formula), html.notes([self._figures()]))

    def recipe(self, script: Script) -> Recipe:
        m, model = self.model, script.name(self.model)
        is_glm = isinstance(m, GeneralizedLinearModel)
        response = f"{model}$y" if is_glm else f"model.response(model.frame({model}))"
        quantities = {
            "mse": Quantity(self.mse, "mean(result^2)"),
            "rmse": Quantity(self.rmse, "sqrt(mean(result^2))"),
            "predictions": all_values(self.predictions, f"c({response} - result)"),
        }
        if self.folds.is_unique and _needs_no_refits(m):
            return Recipe(_BY_LEVERAGE.format(model=model), quantities)
        by_refits = partial(
            _BY_REFITS.format,
            model=model,
            data=data_of(m, script),
            rows=literals.numbers(m.frame.positions + 1),
            folds=literals.numbers(self.folds.to_numpy()),
            response=response,
        )
        by_rank = Departure(_MISJUDGES, None, {"result": by_refits(prediction=_PREDICTION_BY_RANK)})
        departures = [by_rank]
        if is_glm and m.nobs < m.frame.length:
            rows = f"{data_of(m, script)}[{literals.numbers(m.frame.positions + 1)}, ]"
            unweighted = f"update({model}, data = {rows}, subset = NULL, weights = NULL)$y"
            own_response = {model: f'replace({model}, "y", list({unweighted}))'}
            departures.append(Departure(_ZEROED, None, own_response))
        return Recipe(by_refits(prediction=_PREDICTION), quantities, departures)


@method(generics.tidy, CrossValidation)
def _tidy(result: CrossValidation) -> pd.DataFrame:
    return result.table.set_axis(result.folds.index.to_flat_index()).reset_index(names="row")


@method(generics.glance, CrossValidation)
def _glance(result: CrossValidation) -> pd.DataFrame:
    row = {
        "mse": result.mse,
        "rmse": result.rmse,
        "k": result.folds.max(),
        "nobs": len(result.folds),
    }
    return pd.DataFrame([row])


@checks_data_once
def cross_validate(
    m: TriangleModel, k: int | None = None, seed: int | np.random.Generator | None = None
) -> CrossValidation:
    """The plain mean of squared errors over `k` random folds, or leaving out one row at a time.

    A glm's errors are on the scale of its response.

    R: `boot::cv.glm(data, m, K = k)$delta[1]`

    >>> round(cross_validate(fit("mpg ~ wt", dataset("mtcars"))).mse, 2)
    10.25
    """
    m = require(m, TriangleModel)
    frame = m.frame
    response = frame.response_at_rows()
    count = frame.length
    k = count if k is None else whole_number("k", k, least=2)
    if not 2 <= k <= count:
        raise SamefitError(f"k must be from 2 to the number of rows, {count}.")
    if isinstance(seed, int | float | str):
        seed = whole_number("seed", seed, least=0)
    folds = np.arange(count) if k == count else np.random.default_rng(seed).permutation(count) % k
    if k == count and _needs_no_refits(m):
        errors = _errors_by_leverage(m)
    else:
        held_out = _refitted(m, folds, k)
        errors = response - held_out
    rmse = math.hypot(*errors.tolist()) / math.sqrt(count)  # which does not overflow
    predictions = pd.Series(response - errors, frame.index)
    return CrossValidation(rmse * rmse, rmse, predictions, pd.Series(folds + 1, frame.index), m)


def _needs_no_refits(m: TriangleModel) -> bool:
    """Whether the fit without one row follows from its leverage.

    It does for least squares, unless a transform learns something, such as knots, that changes what
    the model can fit. Centring changes nothing if the intercept and all margins are in.
    """
    if not isinstance(m, LinearModel):
        return False
    centring = tuple(
        deparse(node)
        for node in m.terms.variables.values()
        if isinstance(node, Call)
        and node.function in ("scale", "poly", "center")
        and node != m.terms.response
    )
    has_margins = m.design.intercept and all(map(all, m.terms.has_margin))
    return all(has_margins and text.startswith(centring) for text in m.rows.learning_expressions())


def _errors_by_leverage(m: TriangleModel) -> np.ndarray:
    frame = m.frame
    errors = m.predictor.residuals(frame)
    errors[frame.has_weight] /= Deletions(m).complement
    if np.isnan(errors).any():
        row = frame.table.row(frame.positions[np.isnan(errors).argmax()])
        warn(f"The others cannot predict {row}, which has leverage 1, so the error is NaN.")
    return errors


def _refitted(m: TriangleModel, folds: np.ndarray, k: int) -> np.ndarray:
    if k > MAX_REFITS:
        raise SamefitError(
            f"This would take {k:,} refits, and the limit is {MAX_REFITS:,}. Use k=10."
        )
    positions = m.frame.positions
    predictions = np.empty(len(positions))
    with progress_bar("cross_validate", total=k, unit=" folds") as bar:
        for fold in range(k):
            held = folds == fold
            try:
                predictions[held] = _linear_predictor(m, positions[~held], positions[held])
            except SamefitError as error:
                raise SamefitError(
                    f"The other folds cannot predict fold {fold + 1}. {error}"
                ) from None
            bar.update()
    return m.family.mean(predictions) if isinstance(m, GeneralizedLinearModel) else predictions


def _linear_predictor(m: TriangleModel, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """At the table's rows `test`, of the model refitted to its rows `train`."""
    table, weights, offset = m.frame.table, m.settings.weights, m.settings.offset
    settings = replace(
        m.settings,
        subset=None,
        drop=(),
        weights=weights.take(train) if isinstance(weights, Vector) else weights,
        offset=offset.take(train) if isinstance(offset, Vector) else offset,
    )
    predictor = m.fitted_to(m.written, Rows(table.take(train), m.terms, settings)).predictor
    shift = 0.0
    if isinstance(offset, Vector):  # new rows cannot find an array's values by themselves
        predictor = predictor._replace(settings=replace(settings, offset=None))
        shift = offset.data[test]
    return predicted(predictor, predictor.new_frame(table.take(test)))[0] + shift
