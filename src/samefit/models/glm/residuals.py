"""A glm's fitted values and residuals."""

import numpy as np
import pandas as pd

from ... import generics
from ...design.frame import Frame
from ...errors import choose
from ...generics import method
from ..by_row import for_fitted_rows
from ..prediction import partial_residuals
from ..predictor import Predictor
from . import sums
from .model import GeneralizedLinearModel


@method(generics.fitted, GeneralizedLinearModel)
def _fitted(m: GeneralizedLinearModel) -> pd.Series:
    family = m.family
    return for_fitted_rows(m, lambda predictor, frame: family.mean(predictor.linear(frame)))


@method(generics.residuals, GeneralizedLinearModel)
def _residuals(m: GeneralizedLinearModel, type: str = "deviance") -> pd.Series | pd.DataFrame:
    kind = choose("type", type, ["deviance", "pearson", "working", "response", "partial"])
    if kind == "partial":
        return partial_residuals(m)
    problem = m.problem
    is_saturated = not m.df_residual

    def residuals(predictor: Predictor, frame: Frame) -> np.ndarray:
        if kind == "deviance" and is_saturated:  # the roots of rounding noise would be 1e-8
            return np.zeros(frame.length)
        linear = predictor.linear(frame)
        return sums.residuals_at(problem.family, kind, linear, problem.observed(frame))

    return for_fitted_rows(m, residuals)
