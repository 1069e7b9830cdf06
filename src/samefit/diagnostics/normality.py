"""The Shapiro-Wilk test."""

from typing import Any

import numpy as np
from scipy import stats

from ..data.columns import as_vector
from ..errors import SamefitError
from ..inference.htest import HypothesisTest


def shapiro_test(x: Any) -> HypothesisTest:
    """Tests 3 to 5,000 values for normality. Missing values are dropped."""
    name = str(getattr(x, "name", None) or "x")
    values = as_vector(x, name).numbers()
    values = values[~np.isnan(values)]
    if not 3 <= len(values) <= 5000:
        raise SamefitError(f"The test takes 3 to 5,000 values, and {name} has {len(values):,}.")
    if not 0 < (extent := float(values.max()) - float(values.min())) < np.inf:
        raise SamefitError(f"The values of {name} must be finite, and not all the same.")
    statistic, p = stats.shapiro((values - values[0]) / extent)
    return HypothesisTest("Shapiro-Wilk normality test", name, "W", float(statistic), float(p))
