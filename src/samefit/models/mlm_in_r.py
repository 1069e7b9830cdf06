"""The R code that checks a model with several responses."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import generics
from ..recipes.recipe import Quantity, Recipe, all_values
from ..recipes.script import Script
from .call_in_r import fitting_call
from .in_r import offset_departures

if TYPE_CHECKING:
    from .mlm import MultivariateModel

_MOST_FOR_COVARIANCE = 500  # coefficients, over all the responses
# R has no covariance or tests for a weighted fit, so it is given the rows times root weights.
_UNWEIGHTED = """local({{
  m <- {model}; frame <- model.frame(m); rows <- m$weights > 0; root <- sqrt(m$weights[rows])
  offset <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
  y <- root * (model.response(frame) - offset)[rows, , drop = FALSE]
  x <- root * model.matrix(m)[rows, , drop = FALSE]
  if (ncol(x)) lm(y ~ 0 + x) else lm(y ~ 0)
}})"""
# R's confint looks errors up by name, and so repeats them where responses have no names.
_NUMBERED = """local({{
  m <- {model}; colnames(m$coefficients) <- colnames(m$residuals) <- seq_len(ncol(m$residuals)); m
}})"""
# A bound on R's rounding, as for one response, for the response that suffers most.
_ROUNDING = """{
  kept <- seq_len(result$rank)
  r <- qr.R(result$qr)[kept, kept, drop = FALSE]
  norms <- apply(r, 2, norm, type = "2")
  growth <- max(norms %*% abs(backsolve(r, diag(result$rank))))
  terms <- sqrt(colSums((norms * na.omit(coef(result)))^2) / deviance(result) * result$df.residual)
  8 * .Machine$double.eps * sqrt(nobs(result)) * (growth + max(0, terms, na.rm = TRUE))
}"""


def estimate_noise(m: MultivariateModel) -> np.ndarray:
    """What rounding in the responses makes of each coefficient that is truly zero."""
    return 1e-13 * np.outer(m.solutions.shared.unit_errors, m.solutions.lengths)


def without_weights(m: MultivariateModel, model: str) -> str:
    """R code for `model`, R's fit of `m`, as a fit that has no weights and gives the same tests."""
    return _UNWEIGHTED.format(model=model) if m.has_weights else model


def multivariate_recipe(m: MultivariateModel, script: Script) -> Recipe:
    call, departures = fitting_call(m, script)
    noise = m.with_aliased(estimate_noise(m))
    # R's vcov of a manova is not that of its coefficients.
    plain = without_weights(m, 'structure(result, class = c("mlm", "lm"))')
    quantities = {
        "Estimate": Quantity(m.coefficients, "coef(result)", noise),
        "residual df": Quantity(m.df_residual, "result$df.residual"),
        "fitted": all_values(m.fitted_values, "fitted(result)"),
        "residuals": all_values(m.residuals, "residuals(result)"),
        "deviance": Quantity(m.deviance.to_numpy(), "deviance(result)"),
    }
    if m.df_residual and 0 < noise.size <= _MOST_FOR_COVARIANCE:
        numbered = _NUMBERED.format(model=plain)
        limits = generics.confint(m).to_numpy()
        covariance = generics.vcov(m).to_numpy()
        errors = np.sqrt(covariance.diagonal())
        quantities |= {
            "sigma": Quantity(m.sigma.to_numpy(), f"sigma({plain})"),
            "vcov": Quantity(covariance, f"vcov({plain})", 1e-12 * np.outer(errors, errors)),
            "confint": Quantity(limits, f"confint({numbered})", noise.T.reshape(-1, 1)),
        }
    departures += offset_departures(m.at(0))
    return Recipe(call, quantities, departures, _ROUNDING if m.rank else "0")
