"""Prediction error estimated on rows that the fit did not see."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.vector import Vector
from ..design.rows import Rows
from ..diagnostics.deletions import Deletions
from ..display import html
from ..display.numbers import format_number
from ..display.progress import progress_bar
from ..errors import SamefitError, warn, whole_number
from ..models.lm import LinearModel
from ..models.prediction import predicted
from ..models.protocols import require
from ..result import Result
from ..rlang.deparse import deparse
from ..rlang.tree import Call

MAX_REFITS = 10_000
_ABOUT_LEVELS = {
    "kind",
    "categories",
    "values",
    "levels",
    "levels in use",
    "choices",
    "constants",
    "independence",
}


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Result):
    """`predictions` has each row's prediction from the other folds, and `folds` its fold."""

    mse: float
    rmse: float
    predictions: pd.Series
    folds: pd.Series
    method: str
    formula: str

    def _figures(self) -> str:
        return f"MSE = {format_number(self.mse)}, RMSE = {format_number(self.rmse)}, n = {len(self.folds)}"

    def _lines(self) -> list[str]:
        return [self.method, self.formula, self._figures()]

    def _repr_html_(self) -> str:
        return html.page(self.method, html.code(self.formula), html.notes([self._figures()]))


def cross_validate(m: LinearModel, k: int | None = None, seed: Any = None) -> CrossValidation:
    """The plain mean of squared errors over `k` random folds, or leaving out one row at a time."""
    m = require(m, LinearModel)
    frame: Any = m.frame
    count, response = frame.length, frame.at_rows(frame.response)
    k = count if k is None else whole_number("k", k, least=2)
    if not 2 <= k <= count:
        raise SamefitError(f"k must be from 2 to the number of rows, {count}.")
    seed = whole_number("seed", seed, least=0) if isinstance(seed, int | float | str) else seed
    folds = np.arange(count) if k == count else np.random.default_rng(seed).permutation(count) % k
    if k == count and _same_columns_without_a_row(m):
        errors = m.predictor.residuals(frame)
        errors[frame.has_weight] /= Deletions(m).complement
        if np.isnan(errors).any():
            row = frame.table.row(frame.positions[np.isnan(errors).argmax()])
            warn(f"The others cannot predict {row}, which has leverage 1, so the error is NaN.")
    else:
        errors = response - _refitted(m, folds, k)
    rmse = math.hypot(*errors.tolist()) / math.sqrt(count)
    method = f"{'Leave-one-out' if k == count else f'{k}-fold'} cross-validation"
    predictions = pd.Series(response - errors, frame.index)
    return CrossValidation(
        rmse * rmse,
        rmse,
        predictions,
        pd.Series(folds + 1, frame.index),
        method,
        deparse(m.terms.formula),
    )


def _same_columns_without_a_row(m: LinearModel) -> bool:
    """False where a transform learns something, such as knots, that changes what the model can fit."""
    learned = [label for label, what in m.rows.memory if what not in _ABOUT_LEVELS]
    shifts = [
        deparse(node)
        for node in m.terms.variables.values()
        if isinstance(node, Call)
        and node.function in ("scale", "poly", "center")
        and node != m.terms.response
    ]
    absorbed = m.design.intercept and all(map(all, m.terms.has_margin))
    return all(absorbed and label.startswith(tuple(shifts)) for label in learned)


def _refitted(m: LinearModel, folds: np.ndarray, k: int) -> np.ndarray:
    if k > MAX_REFITS:
        raise SamefitError(
            f"This would take {k:,} refits, and the limit is {MAX_REFITS:,}. Use k=10."
        )
    frame, settings = m.frame, m.settings
    predictions = np.empty(frame.length)
    with progress_bar("cross_validate", total=k, unit=" folds") as bar:
        for fold in range(k):
            held = folds == fold
            train, test = frame.positions[~held], frame.positions[held]
            arrays: Any = {
                key: v.take(train) for key, v in vars(settings).items() if isinstance(v, Vector)
            }
            rows = Rows(
                frame.table.take(train), m.terms, replace(settings, **arrays | {"subset": None})
            )
            predictor = m.fitted_to(m.written, rows).predictor
            given = settings.offset
            if isinstance(given, Vector):
                predictor = predictor._replace(settings=replace(settings, offset=None))
            try:
                predictions[held] = predicted(
                    predictor, predictor.new_frame(frame.table.take(test))
                )[0]
            except SamefitError as error:
                raise SamefitError(
                    f"The other folds cannot predict fold {fold + 1}. {error}"
                ) from None
            predictions[held] += given.data[test] if isinstance(given, Vector) else 0
            bar.update()
    return predictions
