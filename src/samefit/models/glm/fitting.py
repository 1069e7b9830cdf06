"""`glm`."""

from ...data.source import checks_data_once
from ..specification import check_contrasts, specify
from .families import NAMES
from .model import GeneralizedLinearModel
from .options import Options


@checks_data_once
def glm(
    formula: str,
    data: object = None,
    family: object = "gaussian",
    *,
    start: object = None,
    epsilon: float = 1e-8,
    maxit: int = 25,
    **arguments: object,
) -> GeneralizedLinearModel:
    """Fit a generalized linear model by Fisher scoring. The other `arguments` are those of `fit`.

    family: R's text, such as "binomial", "poisson" or "Gamma(link = 'log')"; or a statsmodels family.
    start: a first value for each coefficient, for links that can leave the family's range.

    A binomial response is 0 and 1, booleans, a factor whose first level is failure, shares with the
    trials as `weights`, or `cbind(successes, failures)`.

    R: `glm(am ~ wt, binomial, mtcars)`

    >>> coef(glm("am ~ wt", dataset("mtcars"), "binomial")).round(3).tolist()
    [12.04, -4.024]
    """
    if isinstance(data, str) and data.partition("(")[0] in NAMES:
        data, family = family, data  # they were given in R's order
        if isinstance(data, str):  # only the default family: there is no data
            data = None
    options = Options.checked(family, start, epsilon, maxit)
    m = GeneralizedLinearModel.of(*specify(formula, data, **arguments), options)
    check_contrasts(m.settings, m.design)
    return m
