"""The auxiliary regressions on which tests of the residuals rest, here and in R.

They test the model that was fitted, with its weights and offset.
"""

import numpy as np

from ..data.vector import Vector
from ..design.blocks import triangle_of
from ..design.coding import Part
from ..design.frame import Frame
from ..errors import SamefitError
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import Solution, solve
from ..models.lm import LinearModel
from ..recipes.recipe import Departure
from ..recipes.script import Script

_QUANTITIES = ("statistic", "parameter", "p")  # of any test
_AS_FITTED = """local({{
  frame <- model.frame({model}); y <- model.response(frame, "numeric")
  w <- model.weights(frame); if (is.null(w)) w <- rep(1, length(y))
  if (!is.null(model.offset(frame))) y <- y - model.offset(frame)
  used <- w > 0; frame <- frame[used, , drop = FALSE]; y <- y[used]; w <- w[used]
  X <- model.matrix({model})[used, !is.na(coef({model})), drop = FALSE]
  if (attr(terms({model}), "intercept")) X[, -1] <- scale(X[, -1], scale = FALSE)
  weighted <- if (ncol(X)) lm(I(sqrt(w) * y) ~ 0 + qr.Q(qr(sqrt(w) * X, tol = 0))) else lm(I(sqrt(w) * y) ~ 0)
  {test}
}})"""


def unit_residuals(m: LinearModel) -> np.ndarray:
    """The weighted residuals of the rows that have weight, scaled to length one."""
    solution = m.solution
    if solution.residual_norm <= 1e-15 * solution.column_norms[-1]:
        raise SamefitError("The fit is perfect, so there are no residuals to test.")
    return m.predictor.residuals(m.frame.with_weight, weighted=True) / solution.residual_norm


def regress(
    m: LinearModel, response: np.ndarray, weighted: bool, added: np.ndarray | None = None
) -> Solution:
    """`response` on the model's columns and then on more, of which `added[j]` is column j."""
    frame = m.frame.with_weight
    terms = m.design.terms
    solution = m.solution
    table = frame.table
    values = dict(frame.values)
    if frame.rows is not None:
        table = table.take(frame.rows)
        values = {label: vector.take(frame.rows) for label, vector in values.items()}
    if added is not None:
        values[""] = Vector("matrix", added)
        terms += ((Part("", ("",) * len(added)),),)
    weights = frame.at_rows(frame.weights) if weighted and frame.weights is not None else None
    triangle = triangle_of(terms, Frame(table, values, response, weights))
    slopes = solution.block_columns[solution.kept][solution.intercept :]
    columns = [*slopes, *range(len(solution.centre) - 1, len(triangle.centre) - 1)]
    rule = AliasingRule(min(m.settings.tol, 1e-10), about_mean=True)
    return solve(triangle, solution.intercept, rule, columns)


def as_fitted(m: LinearModel, script: Script, test: str) -> str:
    """R code that runs `test` on the rows `used`, which have weight, and the columns that are not aliased.

    `test` may use their model `frame`, matrix `X`, weights `w`, response less offset `y`, and
    `weighted`: the same fit by plain least squares on orthonormal columns, which lmtest reads rightly.
    """
    return _AS_FITTED.format(model=script.name(m), test=test)


def departure_as_fitted(m: LinearModel, script: Script, reason: str, test: str) -> Departure:
    """A departure of a whole test, which R confirms by running `test` through `as_fitted`."""
    return Departure(reason, _QUANTITIES, {"result": as_fitted(m, script, test)})


def lmtest_departures(m: LinearModel, script: Script, test: str) -> list[Departure]:
    """Where lmtest tests another model than the one that was fitted. `test` is for `as_fitted`."""
    if m.has_weights or m.has_offset:
        reason = (
            "lmtest ignores an offset, and ignores or misreads weights. Given neither, it agrees."
        )
    elif m.aliased:
        reason = "lmtest counts aliased columns. Without them it agrees."
    elif m.solution.kept_despite_offset:
        reason = "lmtest refits the model, and drops that column again unless it is centred."
    else:
        return []
    return [departure_as_fitted(m, script, reason, test)]
