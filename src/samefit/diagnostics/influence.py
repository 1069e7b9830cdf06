"""How much each row sways the fit: R's measures, one by one."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from ..data.source import checks_data_once
from ..errors import SamefitError, choose
from ..models.lm import LinearModel
from ..models.protocols import TriangleModel
from ..recipes.checks import model_check
from ..recipes.recipe import Departure, Quantity
from ..recipes.script import Script
from .deletions import Deletions
from .deletions_in_r import deletion_departures, wrong_sigma

Measure = Callable[[TriangleModel], pd.Series | pd.DataFrame]


@checks_data_once
def hatvalues(m: TriangleModel) -> pd.Series:
    """The leverages: how far each row's own response moves its fit.

    R: `hatvalues(m)`

    >>> hatvalues(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Lincoln Continental'
    """
    rows = Deletions(m)
    return rows.labelled(rows.leverage, excluded=0)


@checks_data_once
def rstandard(m: TriangleModel, type: str | None = None) -> pd.Series:
    """The residuals over their standard errors.

    For least squares, `type="predictive"` gives the leave-one-out residuals instead. For a glm,
    `type` is "deviance", the default, or "pearson".

    R: `rstandard(m)`

    >>> round(float(rstandard(fit("mpg ~ wt", dataset("mtcars"))).max()), 3)
    2.335
    """
    rows = Deletions(m)
    types = ["sd.1", "predictive"] if rows.is_least_squares else ["deviance", "pearson"]
    kind = types[0] if type is None else choose("type", type, types)
    if kind == "predictive":
        return rows.labelled(rows.residuals / rows.complement)
    return rows.labelled(rows.standardized(kind))


@checks_data_once
def rstudent(m: TriangleModel) -> pd.Series:
    """The residuals over standard errors that are estimated without their own row.

    R: `rstudent(m)`

    >>> rstudent(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Fiat 128'
    """
    rows = Deletions(m)
    return rows.labelled(rows.studentized())


@checks_data_once
def cooks_distance(m: TriangleModel) -> pd.Series:
    """Cook's distances: how far the coefficients move when each row is left out.

    R: `cooks.distance(m)`

    >>> cooks_distance(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    rows = Deletions(m)
    return rows.labelled(rows.cooks_distance())


@checks_data_once
def dffits(m: TriangleModel) -> pd.Series:
    """The change in each row's own fit when it is left out, in standard errors.

    R: `dffits(m)`

    >>> dffits(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    rows = Deletions(m)
    return rows.labelled(rows.dffits())


@checks_data_once
def covratio(m: TriangleModel) -> pd.Series:
    """The determinant of the coefficients' covariance without each row, over that with it.

    R: `covratio(m)`

    >>> covratio(fit("mpg ~ wt", dataset("mtcars"))).idxmin()
    'Fiat 128'
    """
    rows = Deletions(m)
    return rows.labelled(rows.covratio())


@checks_data_once
def dfbeta(m: TriangleModel) -> pd.DataFrame:
    """The change that each row makes to each coefficient.

    R: `dfbeta(m)`

    >>> dfbeta(fit("mpg ~ wt", dataset("mtcars")))["wt"].idxmax()
    'Chrysler Imperial'
    """
    rows = Deletions(m)
    changes = rows.changes(1.0)
    changes *= rows.model.solution.unit_errors[:, None]
    return rows.labelled(changes.T, rows.model.kept_names, excluded=0)


@checks_data_once
def dfbetas(m: TriangleModel) -> pd.DataFrame:
    """The change that each row makes to each coefficient, in standard errors.

    R: `dfbetas(m)`

    >>> round(float(dfbetas(fit("mpg ~ wt", dataset("mtcars")))["wt"].max()), 3)
    1.006
    """
    rows = Deletions(m)
    return rows.labelled(rows.changes(rows.sigma).T, rows.model.kept_names, excluded=0)


def _check(function: Measure, uses_sigma: bool) -> None:
    """Adds a row to `verify(m)` for one of the measures."""
    name = function.__name__
    in_r = name.replace("_", ".")

    def departures(m: TriangleModel, script: Script) -> list[Departure]:
        found = deletion_departures(m, script, None)
        if uses_sigma and (wrong := wrong_sigma(m, script)):
            instead = {name: f"{in_r}(result, {wrong.influence})"}
            found.append(Departure(wrong.reason, None, instead=instead))
        return found

    model_check(name, partial(_quantity, function, f"{in_r}(result)"), departures)


def _quantity(measure: Measure, code: str, m: TriangleModel) -> Quantity:
    if not (m.rank and m.df_residual):
        raise SamefitError("R's measures need coefficients and residual degrees of freedom.")
    # Where R keeps a column with a large offset, it has only about eight digits of each change.
    share = 1e-7 if m.solution.kept_despite_offset else 1e-11
    unit = m.covariance.errors() if measure is dfbeta else 1.0
    values = measure(m).to_numpy()
    # A glm's deviance residual is a root, so where it is truly zero its rounding is near 1e-8.
    is_zero = (np.abs(values) < 1e-6 * unit) & (not isinstance(m, LinearModel))
    return Quantity(values, f"unname({code})", np.where(is_zero, 1e-6, share) * unit)


for measure in (hatvalues, rstandard, cooks_distance, dfbeta):
    _check(measure, uses_sigma=False)
for measure in (rstudent, dffits, covratio, dfbetas):
    _check(measure, uses_sigma=True)
