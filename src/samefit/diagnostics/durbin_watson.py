"""The Durbin-Watson test, with its p-value."""

import math
from functools import partial

import numpy as np
from scipy import linalg, optimize, special
from statsmodels.stats.stattools import durbin_watson

from ..design.coding import check_square
from ..errors import SamefitError, check_flags, choose
from ..inference.htest import HypothesisTest
from ..models.lm import LinearModel
from ..models.protocols import require
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Code, Script
from .auxiliary import as_fitted, lmtest_departures, unit_residuals

MAX_EXACT_ROWS = 5_000
_WORDS = {"greater": "greater than", "two.sided": "not", "less": "less than"}
_P_VALUES = {"greater": "low", "less": "high", "two.sided": "2 * min(low, high)"}
# The exact tails, by R's own quadrature of the characteristic function along Re(t) = shift.
_INTEGRAL = """test <- lmtest::dwtest(weighted, exact = FALSE)
  basis <- qr.Q(qr(sqrt(w) * X), complete = TRUE)[, (ncol(X) + 1):nrow(X)]
  lambda <- eigen(crossprod(diff(basis)), only.values = TRUE)$values - test$statistic
  above_zero <- function(lambda) {{
    lambda <- lambda / max(lambda)
    mgf <- Vectorize(function(t) exp(-sum(log(1 - t * lambda)) / 2) / t)
    shift <- optimize(function(t) log(mgf(t)), c(0, 1))$minimum
    integrate(function(u) Re(mgf(shift + 1i * u)), 0, Inf, rel.tol = 1e-11, abs.tol = 0)$value / pi
  }}
  if (sum(lambda) > 0) high <- 1 - (low <- above_zero(-lambda)) else low <- 1 - (high <- above_zero(lambda))
  test$p.value <- {p}
  test"""


def dwtest(
    m: LinearModel, alternative: str = "greater", exact: bool | None = None
) -> HypothesisTest:
    """The Durbin-Watson test of first-order autocorrelation in the residuals, taken in row order.

    By default it is exact under 100 rows, and uses a normal approximation from there on.

    R: `lmtest::dwtest(m)`

    >>> round(dwtest(fit("Employed ~ GNP", dataset("longley"))).statistic, 4)
    1.6188
    """
    check_flags(exact=exact)
    m = require(m, LinearModel)
    alternative = choose("alternative", alternative, list(_WORDS))
    statistic = float(durbin_watson(unit_residuals(m)))
    exact = m.nobs < 100 if exact is None else bool(exact)
    if m.df_residual < 2:
        raise SamefitError("The Durbin-Watson test needs two or more residual degrees of freedom.")
    if exact and m.nobs > MAX_EXACT_ROWS:
        raise SamefitError(
            f"The exact test takes at most {MAX_EXACT_ROWS:,} rows. Use exact=False."
        )
    check_square(m.design.terms)
    q = np.empty((m.rank, m.nobs))
    for block in m.orthonormal_blocks():
        q[:, block.span] = block.q
    low, high = _exact_tails(q, statistic) if exact else _normal_tails(q, statistic)
    return HypothesisTest(
        method="Durbin-Watson test",
        data_name="m",
        statistic_name="DW",
        statistic=statistic,
        p_value={"greater": low, "less": high, "two.sided": 2 * min(low, high)}[alternative],
        alternative=alternative,
        hypothesis=f"true autocorrelation is {_WORDS[alternative]} 0",
        r_call=partial(_recipe, m, alternative, exact),
    )


def _recipe(m: LinearModel, alternative: str, exact: bool, script: Script) -> Recipe:
    test = partial(script.call, "lmtest::dwtest", alternative=alternative, exact=exact)
    departures = lmtest_departures(m, script, test(Code("weighted")))
    if exact:
        integral = as_fitted(m, script, _INTEGRAL.format(p=_P_VALUES[alternative]))
        reason = "lmtest's sum for the exact p-value loses digits. R's integrate() agrees."
        departures.append(Departure(reason, ["p"], {"result": integral}))
    return Recipe(test(m), departures=departures)


def _normal_tails(q: np.ndarray, statistic: float) -> tuple[float, float]:
    """From the mean and variance that Durbin and Watson (1950) give.

    The statistic is e'Ae / e'e, where A = D'D and D takes differences. `q` is Q transposed.
    """
    rank, count = q.shape
    df = count - rank
    differences = np.diff(q)
    qaq = differences @ differences.T
    aq_squared = np.square(np.diff(differences)).sum() + np.square(differences[:, [0, -1]]).sum()
    # The traces of MA and of its square, where M projects on the residuals.
    trace = 2 * (count - 1) - np.trace(qaq)
    trace_of_square = 2 * (3 * count - 4) - 2 * aq_squared + np.square(qaq).sum()
    variance = 2 * (trace_of_square - trace**2 / df) / (df * (df + 2))
    z = (statistic - trace / df) / math.sqrt(variance)
    return float(special.ndtr(z)), float(special.ndtr(-z))


def _exact_tails(q: np.ndarray, statistic: float) -> tuple[float, float]:
    """The statistic is exceeded when a weighted sum of chi-squares is positive."""
    rank, count = q.shape
    residual_basis = linalg.qr(q.T)[0][:, rank:] if rank else np.eye(count)
    differences = np.diff(residual_basis, axis=0)
    weights = linalg.eigvalsh(differences.T @ differences) - statistic
    # The smaller tail is the one to compute, so that it keeps its digits.
    if weights.sum() > 0:
        low = _positive_chance(-weights)
        return low, 1 - low
    high = _positive_chance(weights)
    return 1 - high, high


def _positive_chance(weights: np.ndarray) -> float:
    """The chance that the sum of `weights` times independent chi-squares on 1 df is positive.

    The moment generating function is inverted along a path through its saddle point. The integrand
    does not cancel there, so a far tail keeps its relative accuracy.
    """
    if weights.max() <= 0:
        return 0.0
    w = weights / weights.max()
    saddle = optimize.brentq(lambda t: (w / (1 - t * w)).sum() - 2 / t, 1e-9, 1 - 1e-9, rtol=1e-4)
    width = 1 / math.sqrt(np.square(w / (1 - saddle * w)).sum() / 2 + saddle**-2)
    # The trapezoid rule, on steps that widen as the integrand dies away.
    step = 1 / 16
    u = np.arange(0, 6 + 70 / len(w), step)
    t = saddle + 1j * width * np.sinh(u)
    generating = np.exp(-np.log(1 - t[:, None] * w).sum(axis=1) / 2)
    heights = (generating / t).real * np.cosh(u)
    return float((heights.sum() - heights[0] / 2) * width * step / math.pi)
