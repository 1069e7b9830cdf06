"""Confidence intervals for coefficients, and predictions with their intervals."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..data.table import Table
from ..design.frame import Frame, checked_weights
from ..design.settings import WEIGHTS, check_length, per_row_argument
from ..display.numbers import format_numbers
from ..errors import SamefitError, choose, probability, suggestion
from ..models.accessors import empty_result, for_fitted_rows
from ..models.covariance import resolve
from ..models.fitted import Fitted, as_data, require_model
from ..models.prediction import predicted
from ..models.results import results_of
from ..models.rowwise import Predictor
from ..rlang.parse import parse
from ..rlang.tree import names_in


def confint(m: Fitted, parm: Any = None, level: float = 0.95, vcov: Any = None) -> pd.DataFrame:
    """t intervals for the coefficients. `parm` is names, or numbers counted from 1 as in R."""
    require_model(m)
    tail = (1 - probability("level", level)) / 2
    results = results_of(m, resolve(m, vcov))
    limits = results.conf_int(2 * tail) if m.solution.rank else np.empty((0, 2))
    shares = format_numbers([100 * tail, 100 * (1 - tail)], 3, fixed=True)
    table = pd.DataFrame(
        m.with_aliased(limits), m.names, [f"{share.strip()} %" for share in shares]
    )
    if parm is None:
        return table
    rows = []
    for wanted in [parm] if isinstance(parm, str) or not np.iterable(parm) else parm:
        if isinstance(wanted, int | np.integer) and 1 <= wanted <= len(table):
            rows.append(wanted - 1)
        elif wanted in m.design.names:
            rows += [i for i, name in enumerate(m.design.names) if name == wanted]
        else:
            raise SamefitError(
                f"There is no coefficient {wanted!r}; numbers count from 1. {suggestion(wanted, m.names)}"
            )
    return table.iloc[rows]


def predict(
    m: Fitted,
    newdata: Any = None,
    interval: str = "none",
    level: float = 0.95,
    se_fit: bool = False,
    weights: Any = None,
    type: str = "response",
    vcov: Any = None,
) -> Any:
    """Predictions for `newdata`, or for the fitted rows: a row for each row given.

    A Series, or with `interval` ("confidence" or "prediction") or `se_fit` a frame. `weights` are
    those of the new rows, which a prediction interval from a weighted fit needs. `type="terms"`
    gives each term's part of the fit.
    """
    require_model(m)
    interval = choose("interval", interval, ["none", "confidence", "prediction"])
    quantile = -special.stdtrit(m.solution.df_residual, (1 - probability("level", level)) / 2)
    covariance = resolve(m, vcov)
    columns = ["fit", *["lwr", "upr"] * (interval != "none"), *["se_fit"] * bool(se_fit)]
    if interval == "prediction" and m.weighted and newdata is not None and weights is None:
        raise SamefitError(
            "The fit is weighted, so a prediction interval needs the new rows' weights. "
            "Pass weights= as a column's name, an array or one number."
        )

    def responses(predictor: Predictor, frame: Frame) -> np.ndarray:
        fit, error = predicted(predictor, frame, len(columns) > 1, covariance)
        if len(columns) == 1:
            return fit
        spread = error
        if interval == "prediction":
            with np.errstate(divide="ignore", invalid="ignore"):
                noise = predictor.solution.sigma / np.sqrt(_weights(predictor, frame, weights))
            spread = np.hypot(error, noise)
        with np.errstate(invalid="ignore"):
            parts = {"fit": fit, "lwr": fit - quantile * spread, "upr": fit + quantile * spread}
        return np.array([parts.get(name, error) for name in columns]).T

    if choose("type", type, ["response", "terms"]) == "response":
        return _for_rows(m, newdata, responses, columns if len(columns) > 1 else None, weights)
    if len(columns) > 1:
        raise SamefitError('type="terms" gives no intervals or standard errors.')
    return _terms(m, newdata)


def _for_rows(m: Fitted, newdata: Any, function: Any, columns: Any, weights: Any = None) -> Any:
    if newdata is None:
        return for_fitted_rows(m, function, columns)
    if isinstance(newdata, pd.Series):  # a row, unless it is named as one of the columns
        is_column = newdata.name in m.rows.columns()
        newdata = newdata.to_frame() if is_column else newdata.to_frame().T
    predictor, data = Predictor.of(m), as_data(newdata, "newdata")

    def on_table(table: Table) -> Any:
        values = function(predictor, predictor.new_frame(table))
        if columns is None:
            return pd.Series(values, table.index.view(), copy=False)
        return pd.DataFrame(values, table.index.view(), columns, copy=False)

    if isinstance(data, Table):
        return on_table(data)
    if np.ndim(weights):
        raise SamefitError("With a Dask frame, weights must be a column's name or one number.")
    extra = names_in(parse(weights)) if isinstance(weights, str) else []
    return data.map(m.rows.columns() + extra, on_table, empty_result(columns))


def _weights(predictor: Predictor, frame: Frame, given: Any) -> Any:
    table = frame.table
    if given is None:
        return 1.0 if frame.weights is None else frame.at_rows(frame.weights)
    if isinstance(given, int | float | np.number):
        given = np.full(table.length, given)
    value: Any = per_row_argument(given, "weights", table)
    if isinstance(value, str):
        value = predictor.scope(table).variable(parse(value.removeprefix("~")))
    check_length(WEIGHTS, value, table)
    return frame.at_rows(checked_weights(frame, value))


def _terms(m: Fitted, newdata: Any) -> Any:
    """About each term's plain mean over the fitted rows; what is left is `attrs["constant"]`."""
    solution, groups = m.solution, m.term_columns

    def parts(predictor: Predictor, frame: Frame) -> np.ndarray:
        values = np.empty((frame.length, len(groups)))
        for span, block, _ in predictor.centred_blocks(frame):
            columns = solution.kept_columns(block)
            for j, group in enumerate(groups):
                values[span, j] = solution.centred_coefficients[group] @ columns[group]
        return values

    means = parts(Predictor.of(m), m.frame).mean(axis=0) * solution.intercept
    table = _for_rows(m, newdata, lambda p, frame: parts(p, frame) - means, list(m.terms.labels))
    base = solution.centre[-1] + solution.centred_coefficients[0] if solution.intercept else 0.0
    if isinstance(table, pd.DataFrame):
        table.attrs["constant"] = float(base + means.sum())
    return table
