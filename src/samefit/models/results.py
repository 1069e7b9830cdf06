"""statsmodels' OLS and WLS around our solution. The only module that knows statsmodels' insides.

The statsmodels model has the columns that were kept and the rows that have weight, and its
response is less any offset. Arrays with a value for each row are made when first asked for.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.base.data import PandasData
from statsmodels.regression import linear_model as sm
from statsmodels.regression._prediction import PredictionResults

from ..data.table import Table
from ..errors import SamefitError
from ..linalg.least_squares import norms
from .covariance import Covariance, resolve, sandwich
from .design_info import design_info
from .fitted import Fitted
from .prediction import predicted
from .rowwise import Predictor, design_matrix, orthonormal_blocks


class _Data(PandasData):
    """It has no `formula` and no `frame`: tools that re-parse those would misread R's columns."""

    def __init__(self, m: Fitted) -> None:
        self.fitted = m
        self.k_constant = int(m.design.intercept)
        self.const_idx = 0 if m.design.intercept else None
        self._cache: dict[str, Any] = {}

    @cached_property
    def xnames(self) -> list[str]:
        return list(self.fitted.kept_names)

    @cached_property
    def ynames(self) -> str:
        return self.fitted.terms.response_label

    @cached_property
    def row_labels(self) -> pd.Index:
        return self.fitted.frame.with_weight.index

    @cached_property
    def exog(self) -> np.ndarray:
        matrix = design_matrix(self.fitted.design, self.fitted.frame.with_weight)
        return matrix[:, self.fitted.solution.kept] if self.fitted.aliased else matrix

    @cached_property
    def endog(self) -> np.ndarray:
        frame: Any = self.fitted.frame.with_weight
        return np.asarray(
            frame.at_rows(frame.response - (0.0 if frame.offset is None else frame.offset)), float
        )

    @cached_property
    def orig_exog(self) -> pd.DataFrame:
        return pd.DataFrame(self.exog, self.row_labels, self.xnames)

    @cached_property
    def orig_endog(self) -> pd.Series:
        return pd.Series(self.endog, self.row_labels, name=self.ynames)

    @property
    def design_info(self) -> Any:  # never stored, as it cannot be pickled
        return design_info(self.fitted)

    model_spec = design_info  # its name from statsmodels 0.15


class _Solved:
    """The ordinary constructor still works, for statsmodels' tools that refit on other arrays."""

    data: Any
    whiten: Any

    @classmethod
    def around(cls, m: Fitted) -> Any:
        model, solution = cls.__new__(cls), m.solution
        model.__dict__.update(
            data=_Data(m),
            k_constant=int(solution.intercept),
            hasconst=solution.intercept,
            nobs=float(solution.nobs),
            rank=solution.rank,
            _df_model=float(solution.rank - solution.intercept),
            _df_resid=float(solution.df_residual),
            _data_attr=[],
            _init_keys=["hasconst", "weights"][: 1 + m.weighted],
        )
        return model

    def fit(self, method: str = "pinv", *arguments: Any, **options: Any) -> Any:
        if not isinstance(self.data, _Data):
            return super().fit(method, *arguments, **options)  # type: ignore[misc]
        return sm.RegressionResultsWrapper(self.results(*arguments, **options))

    def results(self, *arguments: Any, **options: Any) -> Any:
        m = self.data.fitted
        kind = _WeightedResults if m.weighted else _Results
        return kind(self, m.solution.coefficients.copy(), None, 1.0, *arguments, **options)

    @cached_property
    def normalized_cov_params(self) -> np.ndarray:
        root = self.data.fitted.solution.cov_root
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(root @ root.T)

    @cached_property
    def exog(self) -> np.ndarray:
        return np.asarray(self.data.exog)

    @cached_property
    def endog(self) -> np.ndarray:
        return np.asarray(self.data.endog)

    @cached_property
    def weights(self) -> np.ndarray:
        frame = self.data.fitted.frame.with_weight
        return (
            np.ones(frame.length)
            if frame.weights is None
            else np.array(frame.at_rows(frame.weights))
        )

    @cached_property
    def wexog(self) -> np.ndarray:
        return np.asarray(self.whiten(self.exog))

    @cached_property
    def wendog(self) -> np.ndarray:
        return np.asarray(self.whiten(self.endog))

    @cached_property
    def pinv_wexog(self) -> np.ndarray:
        m = self.data.fitted
        return np.hstack([m.solution.cov_root @ block.q for block in orthonormal_blocks(m)])


class OLS(_Solved, sm.OLS):
    pass


class WLS(_Solved, sm.WLS):
    pass


def _sandwich(kind: str) -> Any:
    def matrix(self: Any) -> Any:
        covariance: Any = sandwich(self.fitted, kind)
        return covariance.matrix(self.fitted.solution)

    return property(matrix)


class _FromFactor(sm.RegressionResults):
    """Reads from the factor what statsmodels would take from the whole matrix, or less exactly."""

    def __init__(self, model: Any, *arguments: Any, **options: Any) -> None:
        self.fitted: Fitted = model.data.fitted
        solution = self.fitted.solution
        self.errors = {"nonrobust": solution.sigma * solution.unit_errors}  # by cov_type
        super().__init__(model, *arguments, **options)
        explained = solution.explained_norm * solution.explained_norm
        self._cache.update(nobs=model.nobs, ssr=solution.rss, ess=explained)
        self._cache.setdefault("scale", solution.sigma * solution.sigma)

    # Only made when it is needed; the None that the constructor stores is ignored.
    normalized_cov_params = property(lambda self: self.model.normalized_cov_params, lambda *_: None)
    cov_HC0, cov_HC1, cov_HC2, cov_HC3 = map(_sandwich, ["HC0", "HC1", "HC2", "HC3"])

    @property
    def bse(self) -> Any:
        return self.errors[self.cov_type].copy() if self.cov_type in self.errors else super().bse

    @property
    @np.errstate(divide="ignore", invalid="ignore")
    def tvalues(self) -> Any:
        return self.params / self.bse

    @property
    def pvalues(self) -> Any:
        if not self.use_t:
            return super().pvalues
        # The same function as scipy.stats calls, without its checks, which outlast a small fit.
        return 2 * special.stdtr(
            getattr(self, "df_resid_inference", self.df_resid), -np.abs(self.tvalues)
        )

    @property
    def rsquared(self) -> float:
        solution = self.fitted.solution
        total = math.hypot(solution.explained_norm, solution.residual_norm)
        return (solution.explained_norm / total) ** 2 if total else math.nan

    @property
    def centered_tss(self) -> float:
        length = float(norms(self.fitted.triangle.r[1:, -1]))
        return length * length

    @property
    def effects(self) -> np.ndarray:
        effects = self.fitted.solution.effects.copy()
        if self.k_constant:
            effects[0] = self.fitted.triangle.about(0.0)[0, -1]
        return effects

    @property
    def eigenvals(self) -> np.ndarray:
        columns = self.fitted.solution.block_columns[self.fitted.solution.kept]
        return np.linalg.svd(self.fitted.triangle.about(0.0)[:, columns], compute_uv=False) ** 2

    @cached_property
    def resid(self) -> np.ndarray:
        return Predictor.of(self.fitted).residuals(self.fitted.frame.with_weight)

    @cached_property
    def wresid(self) -> np.ndarray:
        return Predictor.of(self.fitted).residuals(self.fitted.frame.with_weight, weighted=True)

    @cached_property
    def fittedvalues(self) -> np.ndarray:
        return Predictor.of(self.fitted).fitted(self.fitted.frame.with_weight)

    def _frame(self, exog: Any, transform: bool) -> Any:
        """None where `exog` is a ready matrix, which statsmodels can use as it is."""
        if exog is None:
            return self.fitted.frame.with_weight
        ready = isinstance(exog, np.ndarray | list) or not transform
        if not ready:
            exog = exog.to_frame() if isinstance(exog, pd.Series) else exog
            return Predictor.of(self.fitted).new_frame(Table(exog, "exog"))
        if self.fitted.has_offset:
            raise SamefitError("This model has an offset, which a matrix lacks. Pass a data frame.")
        return None

    def predict(self, exog: Any = None, transform: bool = True) -> Any:
        if (frame := self._frame(exog, transform)) is None:
            return super().predict(exog, transform=False)
        return pd.Series(predicted(Predictor.of(self.fitted), frame, errors=False)[0], frame.index)

    def get_prediction(
        self, exog: Any = None, transform: bool = True, weights: Any = None, row_labels: Any = None
    ) -> Any:
        if (frame := self._frame(exog, transform)) is None:
            fit = super().get_prediction(exog, transform=False)
            mean, variance = fit.predicted_mean, fit.var_pred_mean
        else:
            covariance = (
                None if self.cov_type == "nonrobust" else resolve(self.fitted, self.cov_params())
            )
            mean, error = predicted(Predictor.of(self.fitted), frame, True, covariance)
            variance, row_labels = error**2, frame.index if row_labels is None else row_labels
        if weights is None and self.fitted.weighted:
            weights = self.model.weights if exog is None else np.nan  # unknown, not 1
        scale = self.scale / np.asarray(1.0 if weights is None else weights)
        dist = "t" if self.use_t else "norm"
        return PredictionResults(
            mean, variance, scale, df=self.df_resid, dist=dist, row_labels=row_labels
        )


class _Results(_FromFactor, sm.OLSResults):
    pass


class _WeightedResults(_FromFactor):
    def get_influence(self) -> Any:
        raise SamefitError(
            "statsmodels' influence ignores weights. Use samefit.influence_measures."
        )


def results_of(m: Fitted, covariance: Covariance | None = None) -> Any:
    """The results object, with plain arrays."""
    results = (WLS if m.weighted else OLS).around(m).results()
    if covariance is not None:
        results.cov_type, results.cov_params_default = (
            covariance.kind,
            covariance.matrix(m.solution),
        )
        results.errors[covariance.kind] = covariance.errors(m.solution)
    return results


def labelled_results_of(m: Fitted) -> Any:
    return sm.RegressionResultsWrapper(results_of(m))
