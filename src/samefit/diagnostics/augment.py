"""broom's `augment`: a model's variables beside its fitted values and diagnostics."""

from typing import Any

import numpy as np
import pandas as pd

from .. import generics
from ..data.columns import to_pandas
from ..data.table import Table
from ..data.vector import Vector
from ..generics import method, predict
from ..models.lm import LinearModel
from ..models.protocols import require, with_settings
from ..rlang.tree import Name, names_in
from .influence import Deletions


@method(generics.augment, LinearModel)
def augment(
    m: LinearModel,
    newdata: Any = None,
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
    weights: Any = None,
) -> pd.DataFrame:
    """The model's variables, or `newdata`, with fitted values; for the fitted rows, diagnostics too."""
    m = require(m, LinearModel)
    if newdata is None:
        frame: Any = m.frame
        rows = frame.positions
        nodes = m.terms.variables.items()
        vectors = {
            n.name if isinstance(n, Name) else label: m.rows.variable(n).take(rows)
            for label, n in nodes
        }
        if m.has_weights:
            vectors["(weights)"] = Vector("double", frame.weights[rows])
        table = _frame(vectors, frame.index)
    else:
        given = Table(newdata, "newdata")
        is_pandas = isinstance(newdata, pd.DataFrame)
        table = (
            newdata.copy()
            if is_pandas
            else _frame({name: given[name] for name in given.names}, given.index)
        )
    omitting = (
        with_settings(m, na_action="omit")
        if newdata is None and m.settings.na_action == "exclude"
        else m
    )
    fits = predict(omitting, newdata, interval, conf_level, se_fit, weights)
    fits = fits.to_frame("fit") if isinstance(fits, pd.Series) else fits
    for name, values in fits.rename(
        columns={"fit": "fitted", "lwr": "lower", "upr": "upper"}
    ).items():
        table[f"_{name}"] = values.to_numpy()
    if newdata is None:
        table["_resid"] = m.predictor.residuals(frame)
        own = Deletions(m)
        figures = {"_hat": own.leverage, "_sigma": m.solution.sigma * own.sigma_ratio()}
        for name, values in (
            figures | {"_cooksd": own.cooks_distance(), "_std_resid": own.standardized()}
        ).items():
            column = np.full(frame.length, np.nan)  # for rows of zero weight
            column[frame.has_weight] = values
            table[name] = column
    elif m.terms.response and all(name in given for name in names_in(m.terms.response)):
        table["_resid"] = (
            m.predictor.scope(given).variable(m.terms.response).numbers() - table["_fitted"]
        )
    return table


def _frame(vectors: dict[str, Vector], index: pd.Index) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for label, vector in vectors.items():
        if vector.kind == "matrix":
            columns |= {label + suffix: line for suffix, line in zip(vector.labels, vector.data)}
        else:
            columns[label] = to_pandas(vector)
    return pd.DataFrame(columns, index=index.view())
