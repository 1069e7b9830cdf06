"""Variance inflation factors, generalized to terms of several columns (Fox and Monette, 1992)."""

import numpy as np
import pandas as pd

from ..errors import SamefitError, listing, warn
from ..linalg.least_squares import norms
from ..linalg.triangle import triangulate
from ..models.lm import LinearModel
from ..models.protocols import require


def vif(m: LinearModel) -> pd.Series | pd.DataFrame:
    """A Series; or, if a term has several columns, GVIF, Df and GVIF^(1/(2*Df))."""
    m = require(m, LinearModel)
    if m.aliased:
        aliased = listing(m.names.delete(m.solution.kept))
        raise SamefitError(
            f"Variance inflation is infinite, as {aliased} is aliased. Leave it out."
        )
    if len(m.term_columns) < 2:
        raise SamefitError("Variance inflation needs a model with two or more terms.")
    if not m.design.intercept:
        warn("Without an intercept, variance inflation is measured about zero and may mislead.")
    first = int(m.design.intercept)
    columns, inverse = m.solution.r[first:], m.solution.inverse.T[first:]
    singles = norms(columns) * norms(inverse)

    def root(own: np.ndarray) -> float:
        if len(own) == 1:
            return float(singles[own[0]])
        return float(
            np.abs(
                triangulate(columns[:, own]).diagonal() * triangulate(inverse[:, own]).diagonal()
            ).prod()
        )

    roots = np.array([root(own) for own in m.term_columns])
    df = np.array([len(own) for own in m.term_columns])
    if (df == 1).all():
        return pd.Series(roots**2, m.terms.labels)
    return pd.DataFrame(
        {"GVIF": roots**2, "Df": df, "GVIF^(1/(2*Df))": roots ** (1 / df)}, list(m.terms.labels)
    )
