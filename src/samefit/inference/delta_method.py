"""The delta method: the standard error of a function of the coefficients, from its gradient."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.coefficients import coefficient_table
from ..errors import SamefitError, finite_number, listing, probability
from ..generics import method
from ..models.covariance import Covariance
from ..models.estimate import LinearEstimate
from ..models.estimators import covariance_of
from ..models.protocols import Model, require
from ..models.statistics import Estimates
from ..recipes.recipe import Recipe, table_quantities
from ..recipes.script import Code, Script
from ..result import Result, with_broom_names
from ..rlang.deparse import deparse
from ..rlang.parse import parse
from ..rlang.tree import Node
from .gradient import Differentiator
from .intervals import interval_names
from .table import table_of


@dataclass(frozen=True, repr=False, eq=False)
class DeltaMethod(Result):
    """`table` has one row: the estimate, its error and interval, and with `rhs` a z test.

    `names` are what the expression calls the coefficients, and `constants` its other numbers.
    """

    table: pd.DataFrame
    model: Model
    expression: Node
    names: tuple[str, ...]
    constants: Mapping[str, float]
    errors_from: Covariance
    level: float
    rhs: float | None

    def _lines(self) -> list[str]:
        return [*coefficient_table(self.table, digits=5), *self.errors_from.notes]

    def _repr_html_(self) -> str:
        return html.page("Delta method", html.table(self.table), html.notes(self.errors_from.notes))

    def recipe(self, script: Script) -> Recipe:
        # Given the model itself, car refuses one with aliased columns, even if they are not used.
        m = self.model
        names = [self.names[j] for j in m.kept]
        estimates = script.call("setNames", Code(f"na.omit(coef({script.name(m)}))"), names)
        matrix = self.errors_from.in_r(m, script) or script.call("vcov", m, complete=False)
        call = script.call(
            "car::deltaMethod",
            Code(f"c({estimates})"),
            deparse(self.expression, exact=True),
            vcov_=Code(f"unname({matrix})"),
            constants=self.constants or None,
            level=self.level,
            rhs=self.rhs,
        )
        error = self.table["SE"].iloc[0]
        noise = dict.fromkeys(self.table.columns[:4], 1e-10 * error) | {"z value": 1e-10}
        table = self.table.reset_index(drop=True)  # car spaces its label in its own way
        quantities = table_quantities(table, "`rownames<-`(result, 0)", noise)
        return Recipe(
            call, {name: own._replace(itemized=False) for name, own in quantities.items()}
        )


@method(generics.tidy, DeltaMethod)
def _tidy(result: DeltaMethod) -> pd.DataFrame:
    lower, upper = result.table.columns[2:4]
    names = {lower: "conf_low", upper: "conf_high", "Hypothesis": "null_value"}
    return with_broom_names(result.table.rename(columns=names)).reset_index(names="term")


def delta_method(
    m: Model,
    g: str,
    vcov: object = None,
    parameter_names: Sequence[str] | None = None,
    constants: Mapping[str, float] | None = None,
    level: float = 0.95,
    rhs: float | None = None,
) -> DeltaMethod:
    """The estimate, standard error and normal interval of `g`, an expression in the coefficients.

    The intercept is `Intercept`, and a name such as `I(wt^2)` goes in backticks. `parameter_names`
    gives the coefficients other names, such as b0, b1, b2. `rhs` adds a test that `g` equals it.

    R: `car::deltaMethod(m, "wt/hp")`

    >>> m = fit("mpg ~ hp + I(hp^2)", dataset("mtcars"))
    >>> delta_method(m, "-hp / (2 * `I(hp^2)`)").table[["Estimate", "SE"]].round(1).to_numpy()
    array([[253.4,  21.2]])
    """
    m = require(m, Model)
    level = probability("level", level)
    if not isinstance(g, str):
        raise SamefitError(f'g must be text such as "a / b", not {type(g).__name__}.')
    names = _names(m, parameter_names)
    constants = {str(name): finite_number(name, value) for name, value in (constants or {}).items()}
    if shared := [name for name in constants if name in names]:
        raise SamefitError(f"{listing(shared)} names both a constant and a coefficient.")
    # As in car, the intercept may be written as it is printed.
    expression = parse(re.sub(r"`\(Intercept\)`|(?<![\w.])\(Intercept\)", "Intercept", g))
    with np.errstate(all="ignore"):
        value, gradient = Differentiator(m, names, constants).evaluate(expression)
    if not np.isfinite([value, *gradient]).all():
        raise SamefitError(f"{g} has no finite value and derivative at the estimates.")
    if not gradient.any():
        raise SamefitError(f"{g} does not change with the coefficients, so it has no error.")
    covariance = covariance_of(m, vcov)
    errors = LinearEstimate(gradient[None], m, covariance, trusted=True).errors
    values = np.array([value])
    columns = {"Estimate": values, "SE": errors}
    columns |= zip(interval_names(level), Estimates(values, errors, math.inf).interval(level))
    if rhs is not None:
        rhs = finite_number("rhs", rhs)
        test = Estimates(values - rhs, errors, math.inf)
        columns |= {
            "Hypothesis": np.array([rhs]),
            "z value": test.tvalues,
            "Pr(>|z|)": test.pvalues,
        }
    table = table_of(columns, [deparse(expression)])
    return DeltaMethod(table, m, expression, names, constants, covariance, level, rhs)


def _names(m: Model, given: Sequence[str] | None) -> tuple[str, ...]:
    own = m.design.names
    if given is None:
        return tuple("Intercept" if name == "(Intercept)" else name for name in own)
    if isinstance(given, str) or len(set(given)) != len(own) or len(given) != len(own):
        raise SamefitError(
            f"parameter_names must be {len(own)} distinct names, for {listing(own)}."
        )
    return tuple(map(str, given))
