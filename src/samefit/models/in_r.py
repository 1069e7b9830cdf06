"""What R should give for a fitted model, how precise R is there, and where it is known to differ."""

from collections.abc import Collection

import numpy as np

from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from .call_in_r import data_of, fitting_call
from .protocols import Fit, TriangleModel

# R's QR works on the columns as they are, offsets and all. This bounds the error that results.
COLUMN_ROUNDING = """{
  r <- qr.R(result$qr)[seq_len(result$rank), seq_len(result$rank), drop = FALSE]
  norms <- apply(r, 2, norm, type = "2")
  8 * .Machine$double.eps * sqrt(nobs(result)) * max(norms %*% abs(backsolve(r, diag(result$rank))))
}"""
# Residuals lose more where they are small beside the terms from which they are a difference.
_ROUNDING = f"""{COLUMN_ROUNDING} + if (result$df.residual) 8 * .Machine$double.eps *
  sqrt(nobs(result)) * norm(norms * na.omit(coef(result)), "2") / sigma(result) else 0"""
_WITHOUT_NOISE = """{
  y <- model.response(model.frame(result))
  stopifnot(diff(range(y)) <= 1e-15 * max(abs(y)))
  result$residuals[] <- result$effects[-1] <- 0
  result$coefficients[-1] <- 0 * result$coefficients[-1]
  result$fitted.values[] <- y[1]
  result
}"""


def least_squares_recipe(m: TriangleModel, script: Script) -> Recipe:
    solution = m.solution
    call, departures = fitting_call(m, script)
    if solution.constant_response:
        reason = "The response is constant, and R's figures for it are rounding noise."
        departures.append(Departure(reason, None, {"result": _WITHOUT_NOISE}))
    rounding = "Inf" if has_extreme_scale(m) else _ROUNDING
    departures += offset_departures(m)
    return Recipe(call, coefficient_quantities(m), departures, rounding if m.rank else "0")


def has_extreme_scale(m: TriangleModel) -> bool:
    """Whether the squares that R takes of the response or of a column overflow or vanish."""
    norms = m.solution.column_norms[[*m.kept, -1]]
    return bool(norms.max() > 1e150 or 0 < norms.min() < 1e-150)


def coefficient_quantities(m: TriangleModel) -> dict[str, Quantity]:
    noise = m.with_aliased(coefficient_noise(m))
    return {
        "Estimate": Quantity(m.coefficients, "coef(result)", noise, itemized=True),
        "residual df": Quantity(m.df_residual, "result$df.residual"),
    }


def coefficient_noise(m: TriangleModel) -> np.ndarray:
    """What rounding in the response makes of each coefficient that is truly zero."""
    return np.asarray(1e-13 * m.solution.column_norms[-1] * m.solution.unit_errors)


def offset_departures(m: TriangleModel) -> list[Departure]:
    """Where R drops an exact column for its offset alone. With a smaller `tol`, R keeps it too."""
    solution = m.solution
    if not solution.kept_despite_offset:
        return []
    shares = np.abs(solution.r.diagonal()) / solution.column_norms[solution.kept]
    tol = f"1e{np.floor(np.log10(shares.min() / 2)):.0f}"
    reason = (
        "R drops a column of times or whole numbers for its large offset alone. "
        f"With tol = {tol} it agrees."
    )
    return [Departure(reason, None, {"result": f"update(result, tol = {tol})"})]


def zero_weights(m: Fit, script: Script, touches: Collection[str] | None = None) -> list[Departure]:
    """For R's functions that count rows of zero weight. It is confirmed on the rows with weight."""
    if isinstance(m.frame.has_weight, slice):
        return []
    reason = "R counts rows of zero weight here. On the rows that have weight it agrees."
    return [Departure(reason, touches, {script.name(m): with_weight(m, script)})]


def with_weight(m: Fit, script: Script) -> str:
    """R code for `m` refitted to its rows that have weight."""
    model, data = script.name(m), data_of(m, script)
    frame = f"model.frame({model})"
    weights = f"{model}$prior.weights" if m.call().function == "glm" else f"{model}$weights"
    rows = f"match(rownames({frame})[{weights} > 0], rownames({data}))"
    return f"do.call(update, list({model}, subset = {rows}, na.action = na.omit))"
