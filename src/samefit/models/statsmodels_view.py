"""`m.statsmodels`: statsmodels' OLS and WLS results around our solution.

The statsmodels model has the columns that were kept and the rows that have weight, and its
response is less any offset. Arrays with a value for each row are made when first asked for.
"""

import math
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import patsy
from statsmodels.base.data import PandasData
from statsmodels.regression import linear_model as sm
from statsmodels.regression._prediction import PredictionResults

from ..data.table import Table
from ..design.frame import Frame
from ..errors import SamefitError
from ..linalg.lengths import norms
from .design_info import design_info
from .estimators import Sandwich, covariance_of
from .prediction import predicted
from .predictor import design_matrix
from .protocols import TriangleModel
from .statistics import SumsOfSquares


class FitData(PandasData):
    """It has no `formula` and no `frame`: tools that parse those would misread R's columns."""

    def __init__(self, m: TriangleModel) -> None:
        self.fit = m
        self.k_constant = int(m.design.intercept)
        self.const_idx = 0 if m.design.intercept else None
        self.xnames = list(m.kept_names)
        self.ynames = m.terms.response_label
        self._cache: dict[str, object] = {}

    xnames: list[str] = []  # hides statsmodels' own, which cannot be set  # noqa: RUF012
    ynames = ""

    @cached_property
    def row_labels(self) -> pd.Index:
        return self.fit.frame.with_weight.index

    @cached_property
    def exog(self) -> np.ndarray:
        matrix = design_matrix(self.fit.design, self.fit.frame.with_weight)
        return matrix[:, self.fit.kept] if self.fit.aliased else matrix

    @cached_property
    def endog(self) -> np.ndarray:
        frame = self.fit.frame.with_weight
        offset = 0.0 if frame.offset is None else frame.at_rows(frame.offset)
        return np.asarray(frame.response_at_rows() - offset, float)

    @cached_property
    def orig_exog(self) -> pd.DataFrame:
        return pd.DataFrame(self.exog, self.row_labels, self.xnames)

    @cached_property
    def orig_endog(self) -> pd.Series:
        return pd.Series(self.endog, self.row_labels, name=self.ynames)

    @property
    def design_info(self) -> patsy.DesignInfo:  # never stored, as it cannot be pickled
        return design_info(self.fit)

    model_spec = design_info  # its name from statsmodels 0.15


class _Solved(sm.WLS):
    """The ordinary constructor still works, for statsmodels' tools that refit on other arrays."""

    @classmethod
    def around(cls, m: TriangleModel) -> Self:
        model = cls.__new__(cls)
        model.data = FitData(m)
        model.k_constant = int(m.design.intercept)
        model.hasconst = m.design.intercept
        model.nobs = np.float64(m.nobs)
        model.rank = m.rank
        model.df_model = np.float64(m.rank - m.design.intercept)
        model.df_resid = np.float64(m.df_residual)
        model._data_attr = []
        model._init_keys = ["hasconst", "weights"] if m.has_weights else ["hasconst"]
        return model

    def fit(
        self, method: str = "pinv", *arguments: object, **options: object
    ) -> sm.RegressionResultsWrapper:
        if not isinstance(self.data, FitData):
            return super().fit(method, *arguments, **options)
        m = self.data.fit
        kind = _WeightedResults if m.has_weights else _Results
        results = kind(self, m.estimates.copy(), None, 1.0, *arguments, **options)
        return sm.RegressionResultsWrapper(results)

    @cached_property
    def normalized_cov_params(self) -> np.ndarray:
        return np.asarray(self.data.fit.covariance._replace(unit=1.0).matrix())

    @cached_property
    def exog(self) -> np.ndarray:
        return np.asarray(self.data.exog)

    @cached_property
    def endog(self) -> np.ndarray:
        return np.asarray(self.data.endog)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.data.fit.frame.with_weight.weights_at_rows().copy()

    @cached_property
    def wexog(self) -> np.ndarray:
        return np.asarray(self.whiten(self.exog))

    @cached_property
    def wendog(self) -> np.ndarray:
        return np.asarray(self.whiten(self.endog))

    @cached_property
    def pinv_wexog(self) -> np.ndarray:
        m = self.data.fit
        return np.hstack([m.solution.cov_root @ block.q for block in m.orthonormal_blocks()])


class OLS(_Solved, sm.OLS):
    pass


class WLS(_Solved):
    pass


def _sandwich(kind: str) -> property:
    return property(lambda self: Sandwich(kind).covariance(self.fit).matrix())


class _FromTriangle(sm.RegressionResults):
    """Reads from the triangle what statsmodels would take from the whole matrix."""

    def __init__(self, model: _Solved, *arguments: object, **options: object) -> None:
        self.fit: TriangleModel = model.data.fit
        solution, triangle = self.fit.solution, self.fit.triangle
        super().__init__(model, *arguments, **options)
        with np.errstate(over="ignore"):
            roots = [solution.residual_norm, solution.explained_norm, norms(triangle.r[1:, -1])]
            ssr, ess, total, scale = np.square([*roots, solution.sigma])
        self._cache.update(nobs=model.nobs, ssr=ssr, ess=ess, centered_tss=total)
        self._cache.setdefault("scale", scale)
        self.rsquared = SumsOfSquares(solution).rsquared
        self.classical_errors = self.fit.covariance.errors()

    rsquared = math.nan  # hides statsmodels' own: see SumsOfSquares
    # Only made when it is needed; the None that the constructor stores is ignored.
    normalized_cov_params = property(lambda self: self.model.normalized_cov_params, lambda *_: None)
    cov_HC0, cov_HC1, cov_HC2, cov_HC3 = map(_sandwich, ["HC0", "HC1", "HC2", "HC3"])

    @property
    def bse(self) -> np.ndarray:
        # statsmodels takes the roots of variances, which overflow for a response near 1e200.
        classical = self.cov_type == "nonrobust"
        return np.array(self.classical_errors if classical else super().bse)

    @property
    def effects(self) -> np.ndarray:
        effects = self.fit.solution.effects.copy()
        if self.k_constant:
            effects[0] = self.fit.triangle.about(0.0)[0, -1]
        return effects

    @property
    def eigenvals(self) -> np.ndarray:
        columns = self.fit.solution.block_columns[self.fit.kept]
        return np.linalg.svd(self.fit.triangle.about(0.0)[:, columns], compute_uv=False) ** 2

    @cached_property
    def resid(self) -> np.ndarray:
        return self.fit.predictor.residuals(self.fit.frame.with_weight)

    @cached_property
    def wresid(self) -> np.ndarray:
        return self.fit.predictor.residuals(self.fit.frame.with_weight, weighted=True)

    @cached_property
    def fittedvalues(self) -> np.ndarray:
        return self.fit.predictor.linear(self.fit.frame.with_weight)

    def remove_data(self) -> None:
        """Lets go of the fit, and with it of the table. Estimates, tests and the likelihood stay."""
        for kept in ("llf", "aic", "bic", "normalized_cov_params"):
            getattr(self, kept)
        arrays = ["exog", "endog", "orig_exog", "orig_endog", "row_labels", "wexog", "wendog"]
        arrays += ["weights", "pinv_wexog", "resid", "wresid", "fittedvalues", "fit"]
        for holder in (self, self.model, self.model.data):
            held = [name for name in arrays if name in vars(holder) or _is_lazy(holder, name)]
            for name in held:
                setattr(holder, name, None)

    def _frame(self, exog: object, transform: bool) -> Frame | None:
        """None where `exog` is a ready matrix, which statsmodels can use as it is."""
        if exog is None:
            return self.fit.frame.with_weight
        if transform and not isinstance(exog, np.ndarray | list):
            exog = exog.to_frame() if isinstance(exog, pd.Series) else exog
            return self.fit.predictor.new_frame(Table(exog, "exog"))
        if self.fit is not None and self.fit.has_offset:
            raise SamefitError("This model has an offset, which a matrix lacks. Pass a data frame.")
        return None

    def predict(self, exog: object = None, transform: bool = True) -> np.ndarray | pd.Series:
        if (frame := self._frame(exog, transform)) is None:
            return super().predict(exog, transform=False)
        return pd.Series(predicted(self.fit.predictor, frame)[0], frame.index)

    def get_prediction(
        self,
        exog: object = None,
        transform: bool = True,
        weights: object = None,
        row_labels: object = None,
    ) -> PredictionResults:
        if (frame := self._frame(exog, transform)) is None:
            prediction = super().get_prediction(exog, transform=False)
            mean, variance = prediction.predicted_mean, prediction.var_pred_mean
        else:
            robust = None if self.cov_type == "nonrobust" else self.cov_params()
            mean, errors = predicted(self.fit.predictor, frame, covariance_of(self.fit, robust))
            variance = errors**2
            row_labels = frame.index if row_labels is None else row_labels
        if weights is None and self.fit.has_weights:
            weights = self.model.weights if exog is None else np.nan  # unknown, not 1
        scale = self.scale / np.asarray(1.0 if weights is None else weights)
        dist = "t" if self.use_t else "norm"
        return PredictionResults(
            mean, variance, scale, df=self.df_resid, dist=dist, row_labels=row_labels
        )


def _is_lazy(holder: object, name: str) -> bool:
    return isinstance(getattr(type(holder), name, None), cached_property)


class _Results(_FromTriangle, sm.OLSResults):
    pass


class _WeightedResults(_FromTriangle):
    def get_influence(self) -> None:
        raise SamefitError(
            "statsmodels' influence ignores weights. Use samefit.influence_measures."
        )


def statsmodels_results(m: TriangleModel) -> sm.RegressionResultsWrapper:
    return (WLS if m.has_weights else OLS).around(m).fit()
