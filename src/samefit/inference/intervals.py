"""Wald intervals for the coefficients, and the table in which `confint` gives any limits."""

from functools import partial

import numpy as np
import pandas as pd

from .. import generics
from ..display.names import labels
from ..display.numbers import format_numbers
from ..errors import SamefitError, probability, suggestion
from ..generics import method
from ..models.estimators import covariance_of
from ..models.in_r import coefficient_noise, zero_weights
from ..models.protocols import Model, TriangleModel
from ..models.statistics import Estimates
from ..recipes.checks import model_check
from ..recipes.recipe import Quantity


def interval_table(
    limits: np.ndarray, names: pd.Index, level: float, parm: object = None
) -> pd.DataFrame:
    """`limits` has the lower and upper one for each of `names`. `parm` chooses among those."""
    table = pd.DataFrame(limits, names, labels(interval_names(level)))
    return table if parm is None else table.iloc[positions_of(list(names), parm)]


def interval_names(level: float) -> list[str]:
    tail = (1 - level) / 2
    shares = format_numbers([100 * tail, 100 * (1 - tail)], 3, fixed=True)
    return [f"{share.strip()} %" for share in shares]


def positions_of(names: list[str], parm: object) -> list[int]:
    """Of the coefficients that `parm` names, or numbers from 1."""
    positions = []
    for wanted in parm if np.iterable(parm) and not isinstance(parm, str) else [parm]:
        if isinstance(wanted, int | np.integer) and 1 <= wanted <= len(names):
            positions.append(int(wanted) - 1)
        elif wanted in names:
            positions += [j for j, name in enumerate(names) if name == wanted]
        else:
            hint = suggestion(wanted, names)
            raise SamefitError(f"There is no coefficient {wanted!r}; numbers count from 1. {hint}")
    return positions


@method(generics.confint, Model)
def wald_intervals(
    m: Model, parm: object = None, level: float = 0.95, vcov: object = None
) -> pd.DataFrame:
    level = probability("level", level)
    estimates = Estimates(m.estimates, covariance_of(m, vcov).errors(), m.df_test)
    limits = np.column_stack(estimates.interval(level))
    return interval_table(m.with_aliased(limits), m.names, level, parm)


def _interval_check(m: TriangleModel) -> Quantity:
    limits = generics.confint(m)
    noise = m.with_aliased(coefficient_noise(m))[:, None]
    withheld = limits.isna().all(axis=1).to_numpy() & m.coefficients.notna().to_numpy()
    if not m.df_residual or not withheld.any():
        return Quantity(limits, "rbind(confint(result))", noise)
    # Under separation, R makes up limits for estimates that do not exist.
    if withheld[m.kept].all():
        raise SamefitError("There are no intervals to check.")
    places = ", ".join(map(str, np.flatnonzero(~withheld) + 1))
    code = f"confint(result)[c({places}), , drop = FALSE]"
    return Quantity(limits[~withheld], code, noise[~withheld])


def _covariance_check(m: TriangleModel) -> Quantity:
    errors = m.with_aliased(m.covariance.errors())
    return Quantity(generics.vcov(m), "vcov(result)", 1e-12 * np.outer(errors, errors))


model_check("confint", _interval_check, partial(zero_weights, touches=None))
model_check("vcov", _covariance_check)
