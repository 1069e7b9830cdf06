"""Variance inflation factors, generalized to terms of several columns (Fox and Monette, 1992)."""

import numpy as np
import pandas as pd

from ..errors import SamefitError, listing, warn
from ..linalg.lengths import norms
from ..linalg.triangle import triangulate
from ..models.protocols import TriangleModel, require
from ..recipes.checks import model_check
from ..recipes.recipe import Departure, Quantity
from ..recipes.script import Script


def vif(m: TriangleModel) -> pd.Series | pd.DataFrame:
    """How far collinearity inflates the variance of each term's coefficients.

    A Series; or, if a term has several columns, a frame of GVIF, Df and GVIF^(1/(2*Df)).

    R: `car::vif(m)`

    >>> vif(fit("mpg ~ wt + hp", dataset("mtcars"))).round(2).to_dict()
    {'wt': 1.77, 'hp': 1.77}
    """
    m = require(m, TriangleModel)
    if m.aliased:
        raise SamefitError(
            f"Variance inflation is infinite, as {listing(m.aliased_names)} is aliased. Leave it out; "
            "alias(m) shows what it depends on."
        )
    if len(m.term_columns) < 2:
        raise SamefitError("Variance inflation needs a model with two or more terms.")
    if not m.design.intercept:
        warn("Without an intercept, variance inflation is measured about zero and may mislead.")
    # Without the intercept's row, these are roots of the centred cross-products and of their inverse.
    slopes = slice(int(m.design.intercept), None)
    r = m.solution.r[slopes]
    inverse = m.solution.inverse.T[slopes]
    roots = np.array([_root_gvif(r[:, columns], inverse[:, columns]) for columns in m.term_columns])
    df = np.array([len(columns) for columns in m.term_columns])
    terms = list(m.terms.labels)
    if (df == 1).all():
        return pd.Series(roots**2, terms)
    return pd.DataFrame({"GVIF": roots**2, "Df": df, "GVIF^(1/(2*Df))": roots ** (1 / df)}, terms)


def _root_gvif(r: np.ndarray, inverse: np.ndarray) -> float:
    """The GVIF is the product of the determinants of a term's part of those two matrices."""
    if r.shape[1] == 1:
        return float(norms(r[:, 0]) * norms(inverse[:, 0]))
    return float(np.abs(triangulate(r).diagonal() * triangulate(inverse).diagonal()).prod())


def _departures(m: TriangleModel, script: Script) -> list[Departure]:
    if m.sigma > 0:
        return []
    reason = "car's vif is NaN for a perfect fit, though it does not depend on the residuals."
    imperfect = "modifyList(result, list(df.residual = 1, residuals = result$residuals + 1))"
    return [Departure(reason, None, instead={"vif": f"car::vif({imperfect})"})]


model_check("vif", lambda m: Quantity(vif(m), "car::vif(result)"), _departures)
