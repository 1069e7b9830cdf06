"""The Shapiro-Wilk test."""

from functools import partial

import numpy as np
from scipy import stats

from ..data.columns import as_vector
from ..data.vector import Vector
from ..errors import SamefitError
from ..inference.htest import HypothesisTest
from ..recipes.recipe import Recipe
from ..recipes.script import Script


def shapiro_test(x: object) -> HypothesisTest:
    """The Shapiro-Wilk test of whether 3 to 5,000 values are normal. Missing values are dropped.

    R: `shapiro.test(x)`

    >>> round(shapiro_test(residuals(fit("mpg ~ wt", dataset("mtcars")))).p_value, 4)
    0.1044
    """
    name = str(getattr(x, "name", None) or "x")
    values = as_vector(x, name).numbers()
    values = values[~np.isnan(values)]
    if not 3 <= len(values) <= 5000:
        raise SamefitError(f"The test takes 3 to 5,000 values, and {name} has {len(values):,}.")
    extent = float(values.max()) - float(values.min())
    if not 0 < extent < np.inf:
        raise SamefitError(f"The values of {name} must be finite, and not all the same.")
    # scipy takes a range under 1e-19 for none.
    statistic, p = stats.shapiro((values - values[0]) / extent)
    return HypothesisTest(
        method="Shapiro-Wilk normality test",
        data_name=name,
        statistic_name="W",
        statistic=float(statistic),
        p_value=float(p),
        r_call=partial(_recipe, values),
    )


def _recipe(values: np.ndarray, script: Script) -> Recipe:
    data = script.data({"x": Vector("double", values)})
    return Recipe(f"shapiro.test({data}$x)")
