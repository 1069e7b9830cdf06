"""The numbers behind added-variable plots (Fox and Weisberg, 2019, chapter 8)."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.vector import Vector
from ..errors import SamefitWarning, warn
from ..models.glm.model import GeneralizedLinearModel
from ..models.predictor import design_matrix
from ..models.protocols import TriangleModel
from ..models.specification import specify
from .deletions import residuals_of
from .projection import root_weights


def variable_of(m: TriangleModel, term: int) -> Vector:
    """The one variable of a main effect, in the rows that have weight."""
    frame = m.frame.with_weight
    (label,) = m.terms.terms[term]
    return frame.values[label].take(frame.positions)


class AddedVariable(NamedTuple):
    """What the other columns leave of one column and of the response, and the line through them."""

    x: np.ndarray
    y: np.ndarray
    line: tuple[float, float]  # the intercept and the slope


def added_variables(m: TriangleModel, columns: Sequence[int]) -> Iterator[AddedVariable]:
    """For each of these kept columns. A glm's y is as in Wang (1985)."""
    roots = root_weights(m)
    errors = m.solution.unit_errors[columns, None]
    directions = m.solution.cov_root[columns] / errors / errors
    left = np.hstack([directions @ block.q for block in m.orthonormal_blocks()]) / roots
    if isinstance(m, GeneralizedLinearModel):
        matrix = design_matrix(m.design, m.frame.with_weight)[:, m.kept]
        for x, column in zip(left, columns):
            y = residuals_of(glm_on_columns(m, np.delete(matrix, column, axis=1)), "pearson")
            slope, intercept = np.polyfit(x, y, 1, w=roots)
            yield AddedVariable(x, y, (intercept, slope))
    else:
        residuals = residuals_of(m, "working")
        for x, slope in zip(left, m.estimates[columns]):
            yield AddedVariable(x, residuals + slope * x, (0, slope))


def glm_on_columns(m: GeneralizedLinearModel, matrix: np.ndarray) -> GeneralizedLinearModel:
    """The fit of another model matrix to the rows that have weight. Any intercept stays first."""
    frame = m.frame.with_weight
    columns = {f"x{j}": matrix[:, j] for j in range(m.terms.intercept, matrix.shape[1])}
    formula = " + ".join([f"y ~ {int(m.terms.intercept)}", *columns])
    written, rows = specify(
        formula,
        {"y": frame.response_at_rows(), **columns},
        weights=frame.weights_at_rows(),
        offset=None if frame.offset is None else frame.at_rows(frame.offset),
    )
    with warnings.catch_warnings():  # they would name columns that the user has never seen
        warnings.simplefilter("ignore", SamefitWarning)
        refitted = m.fitted_to(written, rows, start=None)
    if not refitted.converged:
        warn("A model with one column more or less did not converge. Raise maxit.")
    return refitted
