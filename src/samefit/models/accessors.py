"""A model's plain numbers, as R's functions of the same names give them."""

import math
from collections.abc import Callable
from typing import overload

import pandas as pd

from .. import generics
from ..errors import warn
from ..generics import generic, method
from ..recipes.checks import model_check
from ..recipes.recipe import Quantity, all_values
from .in_r import zero_weights
from .predictor import design_matrix
from .protocols import Fit, Model, TriangleModel, require


@method(generics.coef, Model)
def _coef(m: Model) -> pd.Series:
    return m.coefficients


@generic
def deviance(m: TriangleModel) -> float:
    """The deviance, which for least squares is the weighted residual sum of squares.

    R: `deviance(m)`

    >>> round(deviance(fit("mpg ~ wt", dataset("mtcars"))), 2)
    278.32
    """
    return require(m, TriangleModel).deviance


@generic
def sigma(m: TriangleModel) -> float:
    """The residual standard error.

    R: `sigma(m)`

    >>> round(sigma(fit("mpg ~ wt", dataset("mtcars"))), 3)
    3.046
    """
    return require(m, TriangleModel).sigma


def nobs(m: Fit) -> int:
    """The number of rows used that have weight.

    R: `nobs(m)`

    >>> nobs(fit("Ozone ~ Wind", dataset("airquality")))
    116
    """
    return require(m, Fit).nobs


@generic
def df_residual(m: Model) -> int:
    """The residual degrees of freedom.

    R: `df.residual(m)`

    >>> df_residual(fit("mpg ~ wt", dataset("mtcars")))
    30
    """
    return require(m, Model).df_residual


def model_matrix(m: Fit) -> pd.DataFrame:
    """The model matrix, aliased columns included.

    R: `model.matrix(m)`

    >>> model_matrix(fit("mpg ~ factor(cyl)", dataset("mtcars"))).shape
    (32, 3)
    """
    m = require(m, Fit)
    frame = m.frame
    return pd.DataFrame(design_matrix(m.design, frame), frame.index.view(), m.names, copy=False)


def log_lik(m: Model) -> float:
    """The maximised log-likelihood.

    R: `logLik(m)`

    >>> round(log_lik(fit("mpg ~ wt", dataset("mtcars"))), 2)
    -80.01
    """
    return require(m, Model).log_likelihood()[0]


@overload
def aic(m: Model, *, k: float = 2) -> float: ...
@overload
def aic(m: Model, other: Model, /, *others: Model, k: float = 2) -> pd.DataFrame: ...
def aic(m: Model, *others: Model, k: float = 2) -> float | pd.DataFrame:
    """Akaike's criterion, counting sigma as a parameter. Several models give a table.

    R: `AIC(m)`

    >>> round(aic(fit("mpg ~ wt", dataset("mtcars"))), 2)
    166.03
    """
    return _criterion("AIC", (m, *others), lambda model: k)


@overload
def bic(m: Model) -> float: ...
@overload
def bic(m: Model, other: Model, /, *others: Model) -> pd.DataFrame: ...
def bic(m: Model, *others: Model) -> float | pd.DataFrame:
    """Schwarz's criterion, counting sigma as a parameter. Several models give a table.

    R: `BIC(m)`

    >>> round(bic(fit("mpg ~ wt", dataset("mtcars"))), 2)
    170.43
    """
    return _criterion("BIC", (m, *others), lambda model: math.log(model.nobs))


def _criterion(
    name: str, given: tuple[Model, ...], penalty: Callable[[Model], float]
) -> float | pd.DataFrame:
    models = [require(m, Model) for m in given]
    rows = []
    for m in models:
        likelihood, parameters = m.log_likelihood()
        rows.append((parameters, -2 * likelihood + penalty(m) * parameters))
    if len(rows) == 1:
        return rows[0][1]
    if len({m.nobs for m in models}) > 1:
        warn(
            f"These models were fitted to different numbers of rows, so their {name}s do not compare."
        )
    return pd.DataFrame(rows, range(1, len(rows) + 1), ["df", name])


def _noise(m: TriangleModel) -> float:
    """A saturated glm's deviance and residuals are zero but for rounding."""
    return 0.0 if m.df_residual else 1e-12


def _residuals_check(m: TriangleModel) -> Quantity:
    check = all_values(generics.residuals(m, "pearson"), 'residuals(result, "pearson")')
    return check if m.df_residual else check._replace(noise=_noise(m))


model_check("fitted", lambda m: all_values(generics.fitted(m), "fitted(result)"))
model_check("residuals", _residuals_check)
model_check("model_matrix", lambda m: all_values(model_matrix(m), "model.matrix(result)"))
model_check("sigma", lambda m: Quantity(sigma(m), "sigma(result)"))
model_check("nobs", lambda m: Quantity(nobs(m), "nobs(result)"))
model_check("deviance", lambda m: Quantity(deviance(m), "deviance(result)", _noise(m)))
# R's likelihood of a glm counts the rows of zero weight.
model_check("log_lik", lambda m: Quantity(log_lik(m), "c(logLik(result))"), zero_weights)
model_check("aic", lambda m: Quantity(aic(m), "AIC(result)"), zero_weights)
model_check("bic", lambda m: Quantity(bic(m), "BIC(result)"), zero_weights)
