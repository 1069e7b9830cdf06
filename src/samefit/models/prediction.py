"""The linear predictor of any rows, with its standard errors, and each term's part of it."""

import numpy as np
import pandas as pd

from ..design.blocks import blocks
from ..design.frame import Frame
from ..errors import warn
from .by_row import for_rows
from .covariance import Covariance
from .estimate import LinearEstimate
from .predictor import Predictor
from .protocols import TriangleModel


def predicted(
    predictor: Predictor, frame: Frame, covariance: Covariance | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The linear predictor and, given a `covariance`, its errors. NaN where it is not estimable."""
    design, solution = predictor.design, predictor.solution
    is_fitted = frame.response_values is not None
    # Rows that were fitted, and had weight, are estimable by definition.
    trusted = solution.rank == len(design.names) or (is_fitted and frame.with_weight is frame)
    fit, errors = np.empty((2, frame.length))
    unknown = np.zeros(frame.length, dtype=bool)
    with np.errstate(invalid="ignore", over="ignore"):
        if trusted and covariance is None:
            return predictor.linear(frame), errors
        covariance = covariance or Covariance(solution.cov_root, np.nan)
        for span, values, weights in blocks(design.terms, frame):
            rows = values[1 - design.intercept : -1].T
            estimate = LinearEstimate(rows, predictor, covariance, trusted=True)
            fit[span], errors[span] = estimate.values, estimate.errors
            if not trusted:
                unknown[span] = ~predictor.estimable(rows)
                if weights is not None:
                    unknown[span] &= weights == 0
                # A value missing from an aliased column is in no product with a coefficient.
                fit[span][np.isnan(rows).any(axis=1)] = np.nan
        if frame.offset is not None:
            fit += frame.at_rows(frame.offset)
    if unknown.any():
        first = frame.table.row(frame.positions[unknown.argmax()])
        warn(
            f"The fit has aliased coefficients and cannot estimate {unknown.sum()} of these rows, "
            f"the first being {first}. They are NaN."
        )
    fit[unknown] = np.nan
    errors[np.isnan(fit)] = np.nan
    return fit, errors


def term_effects(m: TriangleModel, newdata: object = None) -> pd.DataFrame:
    """Each term's part, about its plain mean over the fitted rows. The rest is `attrs["constant"]`."""
    solution, term_columns = m.solution, m.term_columns

    def parts(predictor: Predictor, frame: Frame) -> np.ndarray:
        values = np.empty((frame.length, len(term_columns)))
        for span, block, _ in predictor.centred_blocks(frame):
            columns = solution.kept_columns(block)
            for j, places in enumerate(term_columns):
                values[span, j] = solution.centred_coefficients[places] @ columns[places]
        return values

    means, constant = np.zeros(len(term_columns)), 0.0
    if solution.intercept:
        means = parts(m.predictor, m.frame).mean(axis=0)
        constant = solution.centre[-1] + solution.centred_coefficients[0] + means.sum()
    table = for_rows(m, newdata, lambda p, frame: parts(p, frame) - means, list(m.terms.labels))
    if isinstance(table, pd.DataFrame):
        table.attrs["constant"] = float(constant)
    return table


def partial_residuals(m: TriangleModel) -> pd.DataFrame:
    """Each term's part plus the working residuals."""
    return term_effects(m) + m.residuals.to_numpy()[:, None]
