"""The covariance of Newey and West (1987), which allows for autocorrelation too."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from ..errors import SamefitError, check_flags, whole_number
from ..recipes.recipe import Recipe
from ..recipes.script import Script
from .covariance import Covariance, CovarianceMatrix, Estimator
from .estimators import labelled, sandwich_recipe, scores
from .lm import LinearModel
from .predictor import design_matrix
from .protocols import Model, TriangleModel, require


def newey_west(
    m: TriangleModel, lag: int | None = None, prewhite: bool | int = True, adjust: bool = False
) -> CovarianceMatrix:
    """A covariance that allows for heteroskedasticity and autocorrelation, for any `vcov=`.

    The rows are taken in their order in the data. Without `lag`, it is chosen as in Newey and West
    (1994). `prewhite` is the order of an autoregression that is taken out first, as in Andrews and
    Monahan (1992). `adjust` multiplies by n / (n - k).

    R: `sandwich::NeweyWest(m, lag = 2, prewhite = FALSE)`

    >>> m = fit("Employed ~ GNP", dataset("longley"))
    >>> summary(m, vcov=newey_west(m, lag=2, prewhite=False)).covariance
    'Newey-West (lag 2)'
    """
    check_flags(adjust=adjust)
    m = require(m, TriangleModel)
    estimator = NeweyWest(
        lag=None if lag is None else whole_number("lag", lag, least=0),
        prewhite=whole_number("prewhite", prewhite, least=0),
        adjust=bool(adjust),
    )
    return labelled(m, estimator.covariance(m))


@dataclass(frozen=True, eq=False)
class NeweyWest(Estimator):
    """`chosen_for` is the model from which `lag` was chosen, if the user gave none."""

    lag: int | None
    prewhite: int
    adjust: bool
    chosen_for: Model | None = None

    @property
    def name(self) -> str:
        details = [f"lag {self.lag}"]
        if self.prewhite:
            details.append("prewhitened")
        if self.adjust:
            details.append("adjusted")
        return f"Newey-West ({', '.join(details)})"

    def covariance(self, m: Model) -> Covariance:
        m = require(m, TriangleModel)
        if not (m.rank and m.df_residual):
            raise SamefitError(
                "Newey-West needs a model with coefficients and residual degrees of freedom."
            )
        series, unit = scores(m)
        recolouring = np.eye(m.rank)
        if self.prewhite:
            series, recolouring = _prewhitened(series, self.prewhite)
        lag, estimator = self.lag, self
        if lag is None:
            lag = _automatic_lag(m, series, bool(self.prewhite))
            estimator = replace(self, lag=lag, chosen_for=m)
        meat = recolouring @ _bartlett_sum(series, lag) @ recolouring.T
        if self.adjust:
            meat *= m.nobs / m.df_residual
        return Covariance(m.solution.cov_root, unit, meat, estimator)

    def recipe(self, m: Model, script: Script) -> Recipe:
        lag = None if self.chosen_for is m else self.lag
        call = script.call(
            "sandwich::NeweyWest", m, lag=lag, prewhite=self.prewhite, adjust=self.adjust
        )
        return sandwich_recipe(m, script, call)


def _prewhitened(series: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """What a vector autoregression leaves of the scores, and the matrix that undoes it in the long run."""
    rank, count = series.shape
    if count - order <= order * rank:
        raise SamefitError(f"There are too few rows for prewhite={order}. Use prewhite=False.")
    present = series[:, order:]
    lagged = [series[:, order - lag : count - lag] for lag in range(1, order + 1)]
    past = lagged[0] if order == 1 else np.vstack(lagged)
    # The scores are in an orthonormal basis, so their cross-products are well conditioned.
    products = past @ past.T
    sizes = linalg.eigvalsh(products)
    if not sizes[0] > 1e-13 * sizes[-1]:
        raise SamefitError(
            "The scores cannot be prewhitened, as some are always zero, as when a row has "
            "leverage 1. Use prewhite=False."
        )
    slopes = linalg.solve(products, past @ present.T, assume_a="pos").T
    total = slopes.reshape(rank, order, rank).sum(axis=1)
    return present - slopes @ past, linalg.inv(np.eye(rank) - total)


def _automatic_lag(m: TriangleModel, series: np.ndarray, is_prewhitened: bool) -> int:
    """Newey and West's (1994) rule for the Bartlett kernel, on the sum of the slopes' scores."""
    # In the model's own columns, the scores are `series` times the inverse of the root.
    direction = linalg.solve_triangular(m.solution.cov_root, _counted_columns(m))
    combined = direction / np.abs(direction).max() @ series
    pilot_lag = math.floor((3 if is_prewhitened else 4) * (m.nobs / 100) ** (2 / 9))
    lags = np.arange(1, pilot_lag + 1)
    autocovariances = np.array([combined[lag:] @ combined[:-lag] for lag in lags])
    s0 = combined @ combined + 2 * autocovariances.sum()
    s1 = 2 * lags @ autocovariances
    if not s0:  # a perfect fit, whose covariance is zero at any lag
        return 0
    return math.floor(1.1447 * ((s1 / s0) ** 2 * m.nobs) ** (1 / 3))


def _counted_columns(m: TriangleModel) -> np.ndarray:
    """1 for each column but an intercept, or 1 for all if there is no other."""
    counted = np.ones(m.rank)
    if m.design.intercept:
        counted[0] = 0
    elif isinstance(m, LinearModel) and not m.has_weights:  # sandwich then finds a column of ones
        counted[(design_matrix(m.design, m.frame) == 1).all(axis=0)[m.kept]] = 0
    return counted if counted.any() else np.ones(m.rank)


def _bartlett_sum(series: np.ndarray, lag: int) -> np.ndarray:
    """The autocovariances up to `lag`, summed with weights that fall in a straight line.

    Two rows j apart share lag + 1 - j of the windows of lag + 1 rows. So this is the cross-product
    of the windows' sums, which takes the same time at any lag.
    """
    rank, count = series.shape
    width = min(lag + 1, count)
    windows = np.empty((rank, count + width - 1))
    for values, sums in zip(series, windows):
        np.cumsum(values, out=sums[:count])
        sums[count:] = sums[count - 1]
        sums[width:] -= sums[:-width].copy()
    # A window that is wider than the series holds all of it, in so many more positions.
    total = series.sum(axis=1)
    products = windows @ windows.T + (lag + 1 - width) * np.outer(total, total)
    return np.asarray(products / (lag + 1))
