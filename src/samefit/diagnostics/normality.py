"""The Shapiro-Wilk test, by the approximations of Royston (1992, 1995).

scipy has the same test, but takes twice as long as R over it.
"""

import math
from functools import partial

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from ..data.columns import as_vector
from ..data.vector import Vector
from ..errors import SamefitError
from ..inference.htest import HypothesisTest
from ..recipes.recipe import Recipe
from ..recipes.script import Script

# Polynomials in 1 / sqrt(n) that correct the two outermost weights.
_CORRECTIONS = (
    (0, 0.221157, -0.147981, -2.071190, 4.434685, -2.706056),
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
)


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
    shortfall = _shortfall(np.sort((values - values[0]) / extent))
    return HypothesisTest(
        method="Shapiro-Wilk normality test",
        data_name=name,
        statistic_name="W",
        statistic=1 - shortfall,
        p_value=_p_value(shortfall, len(values)),
        r_call=partial(_recipe, values),
    )


def _weights(n: int) -> np.ndarray:
    """For the upper half of the ordered values, from the largest down. All n have length one."""
    scores = -special.ndtri((np.arange(1, n // 2 + 1) - 3 / 8) / (n + 1 / 4))
    weights = scores / math.sqrt(2 * scores @ scores)
    if n > 3:
        corrected = 1 if n <= 5 else 2
        outer, inner = weights[:corrected], weights[corrected:]
        outer += [polyval(n**-0.5, terms) for terms in _CORRECTIONS[:corrected]]
        inner *= math.sqrt((0.5 - outer @ outer) / (inner @ inner))
    return np.asarray(weights)


def _shortfall(ordered: np.ndarray) -> float:
    """1 - W: the share of the ordered values' variation that the weights do not explain."""
    upper = _weights(len(ordered))
    weights = np.concatenate([-upper, np.zeros(len(ordered) % 2), upper[::-1]])
    centred = ordered - ordered.mean()
    unexplained = centred - (weights @ centred) * weights
    return float(unexplained @ unexplained / (centred @ centred))


def _p_value(shortfall: float, n: int) -> float:
    """Exact for three values. For more, a transform of 1 - W is close to normal."""
    if n == 3:
        return max(1 - 6 / math.pi * math.asin(math.sqrt(shortfall)), 0.0)
    if not shortfall:
        return 1.0
    if n <= 11:
        transformed = -math.log(0.459 * n - 2.273 - math.log(shortfall))
        mean = polyval(n, (0.5440, -0.39978, 0.025054, -0.0006714))
        log_sd = polyval(n, (1.3822, -0.77857, 0.062767, -0.0020322))
    else:
        transformed = math.log(shortfall)
        mean = polyval(math.log(n), (-1.5861, -0.31082, -0.083751, 0.0038915))
        log_sd = polyval(math.log(n), (-0.4803, -0.082676, 0.0030302))
    return float(special.ndtr((mean - transformed) / math.exp(log_sd)))


def _recipe(values: np.ndarray, script: Script) -> Recipe:
    data = script.data({"x": Vector("double", values)})
    return Recipe(f"shapiro.test({data}$x)")
