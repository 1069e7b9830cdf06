"""A model's plain numbers, as R's functions of the same names give them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..data.table import Table
from ..design.frame import Frame, model_frame
from ..errors import choose, warn
from . import covariance
from .fitted import Fitted, require_model
from .rowwise import Predictor, by_row, design_matrix


def coef(m: Any, id: int | None = None) -> Any:
    """A model's coefficients, NaN if aliased; a summary's table; or those of subset number `id`."""
    if hasattr(m, "coef_of"):
        return m.coef_of(id)
    require_model(m)
    return pd.Series(m.with_aliased(m.solution.coefficients), m.names, copy=False)


def for_fitted_rows(
    m: Fitted, function: Callable[[Predictor, Frame], np.ndarray], columns: Any = None
) -> Any:
    """`function`'s values by row: at once in memory, and lazily on a Dask frame."""
    require_model(m)
    predictor, data = Predictor.of(m), m.rows.data
    if isinstance(data, Table):
        return by_row(m.frame, m.settings, function(predictor, m.frame), columns)

    def on_partition(table: Table) -> Any:
        frame = model_frame(
            predictor.scope(table, "partition"), predictor.terms, predictor.settings
        )
        return by_row(frame, predictor.settings, function(predictor, frame), columns)

    return data.map(m.rows.columns(), on_partition, empty_result(columns))


def empty_result(columns: Any) -> Any:
    return pd.Series(dtype=float) if columns is None else pd.DataFrame(columns=columns, dtype=float)


def fitted(m: Fitted) -> Any:
    """The fitted values, with any offset."""
    return for_fitted_rows(m, Predictor.fitted)


def residuals(m: Fitted, type: str = "working") -> Any:
    """The response less the fit. The types "pearson" and "deviance" multiply by root weights."""
    kind = choose("type", type, ["working", "response", "deviance", "pearson"])
    return for_fitted_rows(
        m, partial(Predictor.residuals, weighted=kind in ("deviance", "pearson"))
    )


resid = residuals


def vcov(m: Fitted, type: str | None = None, cluster: Any = None) -> pd.DataFrame:
    """The coefficients' covariance: classical, `type="HC0"` to `"HC3"`, or clustered.

    `cluster` is a column's name, a formula such as "~ firm + year", or an array.
    """
    require_model(m)
    if cluster is None:
        found = covariance.sandwich(m, type or "const")
    else:
        found = covariance.clustered(m, cluster, type or "HC1")
    if found is None:
        matrix = covariance.classical(m.solution).matrix(m.solution)
        return pd.DataFrame(m.with_aliased(m.with_aliased(matrix).T), m.names, m.names)
    table = pd.DataFrame(found.matrix(m.solution), m.kept_names, m.kept_names)
    table.attrs["kind"] = found.kind
    return table


def sigma(m: Fitted) -> float:
    """The residual standard error."""
    require_model(m)
    return m.solution.sigma


def nobs(m: Fitted) -> int:
    """The number of rows used that have weight."""
    require_model(m)
    return m.solution.nobs


def df_residual(m: Fitted) -> int:
    """The residual degrees of freedom."""
    require_model(m)
    return m.solution.df_residual


def deviance(m: Fitted) -> float:
    """The weighted residual sum of squares."""
    require_model(m)
    return m.solution.rss


def model_matrix(m: Fitted) -> pd.DataFrame:
    """The design matrix, aliased columns included."""
    require_model(m)
    return pd.DataFrame(design_matrix(m.design, m.frame), m.frame.index.view(), m.names, copy=False)


def information(norm: Any, rank: Any, count: int, k: float) -> Any:
    """n log(RSS / n) + k rank, from the root of the RSS."""
    with np.errstate(divide="ignore"):
        return count * (2 * np.log(norm) - math.log(count)) + k * rank


def _log_weights(frame: Frame) -> float:
    return (
        0.0
        if frame.weights is None
        else float(np.log(frame.with_weight.at_rows(frame.weights)).sum())
    )


def log_lik(m: Fitted) -> float:
    """The maximised Gaussian log-likelihood."""
    count = nobs(m)
    weights = m.rows.total(_log_weights) if m.weighted else 0.0
    spread = information(m.solution.residual_norm, 0, count, 0)
    return float(weights - spread - count * (math.log(2 * math.pi) + 1)) / 2


def aic(m: Fitted, *others: Fitted, k: float = 2) -> Any:
    """Akaike's criterion, counting sigma as a parameter. Several models give a table."""
    return _criterion("AIC", (m, *others), lambda model: k)


def bic(m: Fitted, *others: Fitted) -> Any:
    """Schwarz's criterion, counting sigma as a parameter. Several models give a table."""
    return _criterion("BIC", (m, *others), lambda model: math.log(nobs(model)))


def _criterion(name: str, models: tuple[Fitted, ...], penalty: Callable[[Fitted], float]) -> Any:
    values = [-2 * log_lik(m) + penalty(m) * (m.solution.rank + 1) for m in models]
    if len(models) == 1:
        return values[0]
    if len(set(map(nobs, models))) > 1:
        warn(
            f"These models were fitted to different numbers of rows, so their {name}s do not compare."
        )
    table = {"df": [m.solution.rank + 1 for m in models], name: values}
    return pd.DataFrame(table, index=range(1, len(models) + 1))


def extract_aic(m: Fitted, k: float = 2) -> tuple[int, float]:
    """The number of coefficients, and the AIC that `step` uses."""
    count, solution = nobs(m), m.solution
    return solution.rank, float(information(solution.residual_norm, solution.rank, count, k))
