"""The R code that repeats a bootstrap on our resamples, since R's random numbers are not ours."""

import numpy as np

from ...data.vector import Vector
from ...errors import SamefitError
from ...models.lm import LinearModel
from ...models.protocols import TriangleModel
from ...recipes.script import Script
from .intervals import TIE
from .resampling import Resamples

MAX_ROWS_FOR_R = 20_000_000

# R refits each resample, and holds the results as the boot package does.
_IN_R = """local({{
  loadNamespace("car"); frame <- model.frame({model}); X <- model.matrix({model})
  w <- weights({model}, "prior"); w <- if (is.null(w)) rep(1, nrow(X)) else c(na.omit(w))
  used <- which(w > 0); resamples <- matrix({rows}$row, ncol = length(used), byrow = TRUE)
  {refit}
  t <- do.call(rbind, apply(resamples, 1, simplify = FALSE, function(i) {{
    b <- coef(refit(i)); if (identical(is.na(b), is.na(coef({model})))) b else b * NA }}))
  structure(list(t0 = coef({model}), t = t, R = nrow(t), sim = "ordinary", stype = "i",
    call = quote(boot()), strata = rep(1, length(used)),
    frequencies = t(apply(resamples, 1, tabulate, length(used)))), class = "boot")
}})"""
_CASES = """y <- model.response(frame); offset <- model.offset(frame); w <- model.weights(frame)
  refit <- function(i) {{
    i <- used[i]; y <- if (is.matrix(y)) y[i, ] else y[i]
    {fit}
  }}"""
_LM = "lm.wfit(X[i, , drop = FALSE], y, if (is.null(w)) i^0 else w[i], offset[i], tol = {model}$qr$tol)"
_GLM = """glm.fit(X[i, , drop = FALSE], y, w[i], eval({model}$call$start), offset = offset[i],
      family = family({model}), control = {model}$control)"""
_RESIDUALS = """errors <- rstandard(modifyList({model}, list(na.action = NULL))) * sigma({model})
  errors <- errors - mean(errors)
  refit <- function(i) lm.wfit(X[used, , drop = FALSE], {model}$fitted.values[used] + errors[i] / sqrt(w[used]),
    w[used], model.offset(frame)[used], tol = {model}$qr$tol)"""
_LIMITS = """t(vapply({columns}, FUN.VALUE = c(0, 0), function(j) {{
  b <- {bootstrap}
  b$t[which(abs(b$t[, j] - b$t0[j]) < {tie} * sd(b$t[, j], na.rm = TRUE)), j] <- b$t0[j]
  L <- {influence}
  tail(c(boot::boot.ci(b, index = j, type = "{type}", L = L)[[4]]), 2) }}))"""
_INFLUENCE = "{ L <- c(0, coef(lm(b$t[, j] ~ b$frequencies[, -1]))[-1]); L - mean(L) }"


def refitting(m: TriangleModel, resamples: Resamples, method: str, script: Script) -> str:
    """R's `boot` object. R is handed the numbers of the resampled rows."""
    if resamples.count * resamples.size > MAX_ROWS_FOR_R:
        raise SamefitError(
            f"R can be handed at most {MAX_ROWS_FOR_R:,} resampled rows. Check a smaller R."
        )
    model = script.name(m)
    numbers = np.vstack(list(resamples.batches())).ravel() + 1
    rows = script.data({"row": Vector("integer", numbers)})
    if method == "residual":
        refit = _RESIDUALS.format(model=model)
    else:
        fit = _LM if isinstance(m, LinearModel) else _GLM
        refit = _CASES.format(fit=fit.format(model=model))
    return _IN_R.format(model=model, rows=rows, refit=refit)


def limits(bootstrap: str, columns: str, kind: str) -> str:
    """The 95% limits of this `kind`, for these `columns` of R's variable `bootstrap`."""
    influence = _INFLUENCE if kind == "bca" else "NULL"
    return _LIMITS.format(
        columns=columns, bootstrap=bootstrap, tie=TIE, type=kind, influence=influence
    )
