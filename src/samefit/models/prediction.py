"""Fitted values of any rows, with their standard errors."""

import numpy as np

from ..design.frame import Frame
from ..errors import warn
from .covariance import Covariance
from .rowwise import Predictor


def predicted(
    predictor: Predictor, frame: Frame, errors: bool, covariance: Covariance | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The fit and, if `errors` asks for it, its standard error. NaN where it is not estimable."""
    solution = predictor.solution
    fit, error = np.empty(frame.length), np.zeros(frame.length * errors)
    # The rows that were fitted are estimable by definition.
    fitted_rows = frame.response is not None and isinstance(frame.has_weight, slice)
    check = solution.rank < len(solution.block_columns) and not fitted_rows
    unknown, incomplete = np.zeros((2, frame.length), dtype=bool)
    with np.errstate(invalid="ignore", over="ignore"):
        for span, values, weights in predictor.centred_blocks(frame):
            fit[span] = solution.fit_of(values) + solution.centre[-1]
            if check:
                unknown[span] = ~solution.estimable(values, predictor.total_weight)
                unknown[span] &= True if weights is None else weights == 0
                incomplete[span] = np.isnan(values).any(axis=0)
            if errors:
                q = solution.whitened(values)
                error[span] = (
                    covariance.along(q)
                    if covariance
                    else solution.sigma * np.sqrt(np.einsum("ij,ij->j", q, q))
                )
        if frame.offset is not None:
            fit += frame.at_rows(frame.offset)
    if unknown.any():
        first = frame.table.row(frame.positions[unknown.argmax()])
        warn(
            f"The fit has aliased coefficients and cannot estimate {unknown.sum()} of these rows, "
            f"the first being {first}. They are NaN."
        )
    fit[unknown | incomplete] = np.nan
    if errors:
        error[np.isnan(fit)] = np.nan
    return fit, error
