"""t, p, intervals, F, the likelihood and Wald tests: statsmodels' own code, on our numbers.

statsmodels works these out from a model's whole matrix. The classes here give it the few numbers
that they depend on instead, so that a fit of any size takes the same short time.
"""

import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from statsmodels.regression.linear_model import OLS, RegressionResults

from ..linalg.least_squares import Solution


class Estimates(RegressionResults):
    """Estimates with their standard errors, for statsmodels' `tvalues`, `pvalues` and `conf_int`.

    `df` is one number or one for each estimate. Infinity stands for the normal distribution.
    """

    bse: np.ndarray = np.empty(0)  # hides statsmodels' own, which needs the whole covariance matrix

    def __init__(self, values: np.ndarray, errors: np.ndarray, df: float | np.ndarray) -> None:
        self._cache: dict[str, object] = {}  # statsmodels would otherwise share its class's
        self.params = values
        self.bse = errors
        self.df_resid = df
        self.use_t = bool(np.isfinite(df).any())

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(invalid="ignore"):
            half_width = critical_value(self.df_resid, level) * self.bse
            return self.params - half_width, self.params + half_width


def critical_value(df: float | np.ndarray, level: float) -> np.ndarray:
    """The quantile of t or z, taken once from `conf_int`, which is slow for a million estimates."""
    count = np.size(df)
    return np.asarray(Estimates(np.zeros(count), np.ones(count), df).conf_int(1 - level))[:, 1]


class WaldTest(NamedTuple):
    """`statistic` is F, or chi-squared where the model's tests are on the normal distribution."""

    statistic: float
    df: int
    p_value: float
    problem: str | None = None  # why the statistic is NaN


def wald_test(gaps: np.ndarray, precision: np.ndarray, df: float) -> WaldTest:
    """The test that `gaps`, whose covariance has the inverse `precision`, are all zero."""
    count = len(gaps)
    results = Estimates(gaps, np.empty(0), df)
    results.normalized_cov_params = precision  # only checked for being there
    names = [f"b{j}" for j in range(count)]
    results.model = SimpleNamespace(data=SimpleNamespace(cov_names=names))
    test = results.wald_test(np.eye(count), invcov=precision, scalar=True)
    return WaldTest(float(test.statistic), count, float(test.pvalue))


class _TwoRows(OLS):
    """A regression with the sums of squares of a whole fit: one row explained, and one residual."""

    def __init__(self, solution: Solution, unit: float) -> None:
        self.endog = np.array([solution.explained_norm, solution.residual_norm]) / unit
        self.exog = np.array([[1.0], [0.0]])
        self.nobs = np.float64(solution.nobs)
        self.k_constant = int(solution.intercept)
        self.df_model = np.float64(solution.rank - solution.intercept)
        self.df_resid = np.float64(solution.df_residual)


class SumsOfSquares(RegressionResults):
    """For statsmodels' `rsquared_adj`, `fvalue`, `f_pvalue` and `llf`, in a `unit` of the response.

    In the response's own units, the squares of 1e200 would overflow.
    """

    ess = ssr = nobs = np.float64(0)  # hide statsmodels' own, which need a value for each row

    def __init__(self, solution: Solution) -> None:
        self.unit = max(solution.explained_norm, solution.residual_norm) or 1.0
        model = _TwoRows(solution, self.unit)
        super().__init__(model, model.endog[:1])
        self.ess, self.ssr = np.square(model.endog)
        self.nobs = model.nobs

    @property
    def rsquared(self) -> float:
        # statsmodels takes 1 - ssr / tss, which leaves an R squared of 1e-12 with four digits.
        total = self.ess + self.ssr
        return float(self.ess / total) if total else math.nan

    @np.errstate(divide="ignore")
    def log_likelihood(self) -> float:
        """In the response's own units, and without the term for weights."""
        return float(self.llf - self.nobs * math.log(self.unit))
