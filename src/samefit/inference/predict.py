"""Predictions from a linear model or a glm, with their errors and intervals."""

import numpy as np
import pandas as pd

from .. import generics
from ..data.table import is_dask
from ..design.frame import Frame, checked_weights
from ..design.settings import WEIGHTS, check_length, per_row_argument
from ..errors import SamefitError, choose, probability
from ..generics import method
from ..models.by_row import for_rows
from ..models.estimators import covariance_of
from ..models.glm.model import GeneralizedLinearModel
from ..models.lm import LinearModel
from ..models.prediction import predicted, term_effects
from ..models.predictor import Predictor
from ..models.protocols import TriangleModel, require
from ..models.statistics import critical_value
from ..recipes.checks import model_check
from ..recipes.recipe import Quantity, all_values
from ..rlang.parse import parse
from ..rlang.tree import names_in


@method(generics.predict, LinearModel)
def _predict_lm(
    m: LinearModel,
    newdata: object = None,
    interval: str = "none",
    level: float = 0.95,
    se_fit: bool = False,
    weights: object = None,
    type: str = "response",
    vcov: object = None,
) -> pd.Series | pd.DataFrame:
    interval = choose("interval", interval, ["none", "confidence", "prediction"])
    level = probability("level", level)
    covariance = covariance_of(m, vcov)
    columns = _columns(interval, se_fit)
    if choose("type", type, ["response", "terms"]) == "terms":
        return _terms(m, newdata, columns)
    if columns is None:
        return for_rows(m, newdata, lambda predictor, frame: predicted(predictor, frame)[0])
    if interval == "prediction" and m.has_weights and newdata is not None and weights is None:
        raise SamefitError(
            "The fit is weighted, so a prediction interval needs the new rows' weights. "
            "Pass weights= as a column's name, an array or one number."
        )
    if is_dask(newdata) and np.ndim(weights):  # type: ignore[arg-type]
        raise SamefitError("With a Dask frame, weights must be a column's name or one number.")
    critical = critical_value(m.df_test, level)

    def with_errors(predictor: Predictor, frame: Frame) -> np.ndarray:
        fit, errors = predicted(predictor, frame, covariance)
        spread = errors
        if interval == "prediction":
            with np.errstate(divide="ignore", invalid="ignore"):
                noise = predictor.solution.sigma / np.sqrt(_weights(predictor, frame, weights))
            spread = np.hypot(errors, noise)
        reach = critical * spread
        parts = {"fit": fit, "lwr": fit - reach, "upr": fit + reach, "se_fit": errors}
        return np.array([parts[name] for name in columns]).T

    also_reads = names_in(parse(weights)) if isinstance(weights, str) else []
    return for_rows(m, newdata, with_errors, columns, also_reads)


@method(generics.predict, GeneralizedLinearModel)
def _predict_glm(
    m: GeneralizedLinearModel,
    newdata: object = None,
    interval: str = "none",
    level: float = 0.95,
    se_fit: bool = False,
    type: str = "link",
    vcov: object = None,
) -> pd.Series | pd.DataFrame:
    """R has no intervals here. Ours are taken on the scale of the link, and then transformed."""
    scale = choose("type", type, ["link", "response", "terms"])
    interval = choose("For a glm, interval", interval, ["none", "confidence"])
    columns = _columns(interval, se_fit)
    if scale == "terms":
        return _terms(m, newdata, columns)
    family = m.family  # so that Dask is sent the family, and not the whole model
    covariance = None if columns is None else covariance_of(m, vcov)
    critical = 0.0 if interval == "none" else critical_value(m.df_test, probability("level", level))

    def values(predictor: Predictor, frame: Frame) -> np.ndarray:
        fit, errors = predicted(predictor, frame, covariance)
        if columns is None:
            return family.mean(fit) if scale == "response" else fit
        ends = np.array([fit - critical * errors, fit + critical * errors])
        if scale == "response":
            errors = errors * np.abs(family.slope(fit))
            ends = family.ends_of_mean(fit, ends)
            fit = family.mean(fit)
        parts = {"fit": fit, "lwr": ends[0], "upr": ends[1], "se_fit": errors}
        return np.array([parts[name] for name in columns]).T

    return for_rows(m, newdata, values, columns)


def _columns(interval: str, se_fit: bool) -> list[str] | None:
    """Those of the result; None if it is a Series of the fit alone."""
    if interval == "none":
        return ["fit", "se_fit"] if se_fit else None
    return ["fit", "lwr", "upr", "se_fit"] if se_fit else ["fit", "lwr", "upr"]


def _terms(m: TriangleModel, newdata: object, columns: list[str] | None) -> pd.DataFrame:
    if columns is not None:
        raise SamefitError('type="terms" gives no intervals or standard errors.')
    return term_effects(m, newdata)


def _weights(predictor: Predictor, frame: Frame, given: object) -> np.ndarray | float:
    table = frame.table
    if given is None:
        return 1.0 if frame.weights is None else frame.at_rows(frame.weights)
    if isinstance(given, int | float | np.number):
        given = np.full(table.length, given)
    value = per_row_argument(given, "weights", table)
    if isinstance(value, str):
        value = predictor.scope(table).variable(parse(value.removeprefix("~")))
    assert value is not None
    check_length(WEIGHTS, value, table)
    return frame.at_rows(checked_weights(frame, value))


def _check(m: TriangleModel) -> Quantity:
    if isinstance(m, GeneralizedLinearModel):
        table = _predict_glm(m, se_fit=True, type="response")
        argument = 'type = "response"'
    else:
        table = _predict_lm(require(m, LinearModel), interval="confidence", se_fit=True)
        argument = 'interval = "confidence"'
    return all_values(
        table, f"with(predict(result, {argument}, se.fit = TRUE), cbind(fit, se.fit))"
    )


model_check("predict", _check)
