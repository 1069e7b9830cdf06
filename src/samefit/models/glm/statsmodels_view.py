"""`m.statsmodels`: statsmodels' GLM results around our estimates."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from statsmodels.genmod.generalized_linear_model import GLM, GLMResults, GLMResultsWrapper

from ...rlang.deparse import deparse
from ..predictor import design_matrix
from .families import family_of

if TYPE_CHECKING:
    from .model import GeneralizedLinearModel


def statsmodels_results(m: GeneralizedLinearModel) -> GLMResultsWrapper:
    frame = m.frame.with_weight
    columns = design_matrix(m.design, frame)[:, m.kept]
    model = GLM(
        pd.Series(frame.response_at_rows(), frame.index, name=m.terms.response_label),
        pd.DataFrame(columns, frame.index, m.kept_names),
        family=family_of(deparse(m.family.written)).statsmodels,
        offset=None if frame.offset is None else frame.at_rows(frame.offset),
        var_weights=None if frame.weights is None else frame.weights_at_rows(),
    )
    model.scaletype = m.dispersion
    unscaled = m.covariance._replace(unit=1.0).matrix()
    use_t = not m.family.has_fixed_dispersion
    results = GLMResults(model, m.estimates.copy(), unscaled, m.dispersion, use_t=use_t)
    results.method, results.converged = "IRLS", m.converged
    results.fit_history = {"iteration": m.iter}
    return GLMResultsWrapper(results)
