"""A glm's residuals, and its sums over the rows of a frame. Those of Dask's partitions add up."""

import numpy as np

from ...design.frame import Frame
from .families import Family
from .scoring import Problem, with_working


def working_frame(
    problem: Problem, coefficients: np.ndarray, previous: np.ndarray | None, frame: Frame
) -> Frame:
    """As in R, the weights are those of the last step, and the residuals those after it."""
    response = problem.working(frame, coefficients).response
    weights = problem.working(frame, previous).weights
    return with_working(frame, response, np.where(frame.weights_at_rows(), weights, 0))


def _linear(problem: Problem, coefficients: np.ndarray, frame: Frame) -> np.ndarray:
    linear = problem.linear(frame, coefficients)
    return linear if frame.offset is None else linear + frame.at_rows(frame.offset)


def mean_at(problem: Problem, coefficients: np.ndarray, frame: Frame) -> np.ndarray:
    return problem.family.mean(_linear(problem, coefficients, frame))


def pearson_statistic(
    problem: Problem, coefficients: np.ndarray, previous: np.ndarray | None, frame: Frame
) -> float:
    frame = problem.observed(frame).with_weight
    linear = _linear(problem, coefficients, frame)
    residuals = residuals_at(problem.family, "working", linear, frame)
    return float(problem.working(frame, previous).weights @ residuals**2)


def totals(problem: Problem, frame: Frame) -> np.ndarray:
    """The weighted sum of the response, and the sum of the weights."""
    frame = problem.observed(frame).with_weight
    weights = frame.weights_at_rows()
    return np.array([weights @ frame.response_at_rows(), weights.sum()])


def deviance_at(problem: Problem, coefficients: np.ndarray, frame: Frame) -> float:
    return problem.working(problem.observed(frame).with_weight, coefficients).deviance


@np.errstate(all="ignore")
def log_likelihood_at(
    problem: Problem, coefficients: np.ndarray, dispersion: float, frame: Frame
) -> float:
    frame = problem.observed(frame).with_weight
    return problem.family.log_likelihood(frame, mean_at(problem, coefficients, frame), dispersion)


@np.errstate(all="ignore")
def residuals_at(family: Family, kind: str, linear: np.ndarray, frame: Frame) -> np.ndarray:
    response, mean = frame.response_at_rows(), family.mean(linear)
    if kind == "deviance":
        return np.asarray(family.statsmodels.resid_dev(response, mean, frame.weights_at_rows()))
    residuals = response - mean
    if kind == "pearson":
        residuals *= np.sqrt(frame.weights_at_rows() / family.statsmodels.variance(mean))
    return residuals / family.slope(linear) if kind == "working" else residuals
