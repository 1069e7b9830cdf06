"""broom's `augment`: a model's variables beside its fitted values and diagnostics."""

import numpy as np
import pandas as pd

from .. import generics
from ..data.columns import to_pandas
from ..data.table import Table
from ..data.vector import Vector
from ..errors import choose
from ..generics import method
from ..models.glm.model import GeneralizedLinearModel
from ..models.lm import LinearModel
from ..models.protocols import Kind, TriangleModel, with_settings
from ..rlang.tree import Name, names_in
from .deletions import Deletions

_BROOM_NAMES = {"fit": "_fitted", "lwr": "_lower", "upr": "_upper", "se_fit": "_se_fit"}


@method(generics.augment, LinearModel)
def _augment_lm(
    m: LinearModel,
    newdata: object = None,
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
    weights: object = None,
) -> pd.DataFrame:
    m = _without_padding(m, newdata)
    fits = generics.predict(m, newdata, interval, conf_level, se_fit, weights)
    table = _with_fits(m, newdata, fits)
    if newdata is None:
        table["_resid"] = m.predictor.residuals(m.frame)
        return table.assign(**_diagnostics(m, "deviance"))
    given = Table(newdata, "newdata")
    response = m.terms.response
    if response and all(name in given for name in names_in(response)):
        table["_resid"] = m.predictor.scope(given).variable(response).numbers() - table["_fitted"]
    return table


@method(generics.augment, GeneralizedLinearModel)
def _augment_glm(
    m: GeneralizedLinearModel,
    newdata: object = None,
    se_fit: bool = False,
    type_predict: str = "link",
    type_residuals: str = "deviance",
) -> pd.DataFrame:
    scale = choose("type_predict", type_predict, ["link", "response"])
    kind = choose("type_residuals", type_residuals, ["deviance", "pearson"])
    m = _without_padding(m, newdata)
    table = _with_fits(m, newdata, generics.predict(m, newdata, se_fit=se_fit, type=scale))
    if newdata is not None:
        return table
    table["_resid"] = generics.residuals(m, kind).to_numpy()
    return table.assign(**_diagnostics(m, kind))


def _without_padding(m: Kind, newdata: object) -> Kind:
    """The table has only the fitted rows, even where na_action="exclude" keeps the others' places."""
    if newdata is None and m.settings.na_action == "exclude":
        return with_settings(m, na_action="omit")
    return m


def _with_fits(m: TriangleModel, newdata: object, fits: pd.Series | pd.DataFrame) -> pd.DataFrame:
    if newdata is None:
        table = _model_frame(m)
    elif isinstance(newdata, pd.DataFrame):
        table = newdata.copy()
    else:
        given = Table(newdata, "newdata")
        table = _as_pandas({name: given[name] for name in given.names}, given.index)
    columns = {"fit": fits} if isinstance(fits, pd.Series) else fits
    for name, values in columns.items():
        if name in _BROOM_NAMES:
            table[_BROOM_NAMES[name]] = values.to_numpy()
    return table


def _model_frame(m: TriangleModel) -> pd.DataFrame:
    frame = m.frame
    vectors = {}
    for label, node in m.terms.variables.items():
        name = node.name if isinstance(node, Name) else label
        vectors[name] = m.rows.variable(node).take(frame.positions)
    if frame.weights is not None:
        vectors["(weights)"] = Vector("double", frame.weights[frame.positions])
    return _as_pandas(vectors, frame.index)


def _as_pandas(vectors: dict[str, Vector], index: pd.Index) -> pd.DataFrame:
    columns: dict[str, object] = {}
    for label, vector in vectors.items():
        if vector.kind == "matrix":
            columns |= {label + name: column for name, column in zip(vector.labels, vector.data)}
        else:
            columns[label] = to_pandas(vector)
    return pd.DataFrame(columns, index=index.view())


def _diagnostics(m: TriangleModel, type_residuals: str) -> dict[str, np.ndarray]:
    rows = Deletions(m)
    frame = m.frame

    def for_all_rows(values: np.ndarray, without_weight: float) -> np.ndarray:
        column = np.full(frame.length, without_weight, dtype=float)
        column[frame.has_weight] = values
        return column

    # Leaving out a row of zero weight changes nothing. broom gives it a sigma of 0.
    return {
        "_hat": for_all_rows(rows.leverage, 0),
        "_sigma": for_all_rows(rows.sigma, rows.full_sigma),
        "_cooksd": for_all_rows(rows.cooks_distance(), 0),
        "_std_resid": for_all_rows(rows.standardized(type_residuals), np.nan),
    }
