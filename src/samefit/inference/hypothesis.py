"""Wald tests of linear restrictions on the coefficients."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import generics
from ..design.coding import check_square
from ..errors import SamefitError, choose, listing
from ..generics import method
from ..linalg.lengths import norms
from ..models.covariance import Covariance
from ..models.estimate import LinearEstimate
from ..models.estimators import covariance_of
from ..models.lm import LinearModel
from ..models.protocols import Model, require
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Code, Script
from ..result import with_broom_names
from ..rlang.deparse import deparse_lines
from .nesting import check_residual_df
from .restrictions import equation, left_side, restrictions
from .table import Anova, squares, table_of


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LinearHypothesis(Anova):
    """`restrictions` has each one's estimate, less its null value, and standard error."""

    restrictions: pd.DataFrame

    def recipe(self, script: Script) -> Recipe:
        own = super().recipe(script)
        errors = self.restrictions["std_error"].to_numpy()
        estimates = self.restrictions["estimate"].to_numpy()
        each = {
            "estimates": Quantity(estimates, 'c(attr(result, "value"))', 1e-12 * errors),
            "their errors": Quantity(errors, 'sqrt(diag(attr(result, "vcov")))'),
        }
        return replace(own, quantities=dict(own.quantities) | each)


def linear_hypothesis(
    m: Model, hypothesis: object, rhs: object = None, vcov: object = None, test: str | None = None
) -> LinearHypothesis:
    """The Wald test of restrictions such as "wt = hp", of a list of them, or of a matrix and `rhs`.

    `test` is "F", the default for least squares, or "Chisq", the default for other models.

    R: `car::linearHypothesis(m, "wt = hp")`

    >>> m = fit("mpg ~ wt + hp", dataset("mtcars"))
    >>> round(float(linear_hypothesis(m, "wt = hp")["F"][2]), 2)
    36.26
    """
    m = require(m, Model)
    default = "F" if isinstance(m, LinearModel) else "Chisq"
    test = choose("test", test or default, ["F", "Chisq"])
    check_square(m.design.terms)
    names = m.design.names
    covariance = covariance_of(m, vcov)
    matrix, values = restrictions(names, hypothesis, rhs)
    _check_testable(m, matrix)
    estimate = LinearEstimate(matrix, m, covariance, null=values, trusted=True)
    wald = estimate.joint_test(m.df_residual if test == "F" else math.inf)

    first, *rest = deparse_lines(m.terms.formula)
    heading = ["", "Linear hypothesis test:"]
    heading += [equation(names, weights, value) for weights, value in zip(matrix, values)]
    heading += ["", "Model 1: restricted model", f"Model 2: {first}", *rest, ""]
    if covariance.name:
        heading += ["Note: Coefficient covariance matrix supplied.", *covariance.notes, ""]
    if wald.problem:
        heading += [f"The test cannot be computed: {wald.problem}.", ""]

    columns: dict[str, ArrayLike] = {"Res.Df": [m.df_residual + wald.df, m.df_residual]}
    if isinstance(m, LinearModel) and covariance.estimator is None:
        residual = m.solution.residual_norm
        added = float(norms(estimate.independent_values()))
        columns["RSS"] = squares([math.hypot(added, residual), residual])
        columns |= {"Df": [np.nan, wald.df], "Sum of Sq": squares([np.nan, added])}
    else:
        columns["Df"] = [np.nan, wald.df]
    columns |= {test: [np.nan, wald.statistic], f"Pr(>{test})": [np.nan, wald.p_value]}
    each = {
        "term": [left_side(names, weights) for weights in matrix],
        "null_value": values,
        "estimate": estimate.values,
        "std_error": estimate.errors,
    }
    return LinearHypothesis(
        table_of(columns, [1, 2]),
        tuple(heading),
        partial(_recipe, m, matrix, values, covariance, test),
        restrictions=pd.DataFrame(each),
    )


def _check_testable(m: Model, matrix: np.ndarray) -> None:
    check_residual_df(m)
    aliased = np.setdiff1d(np.flatnonzero(matrix.any(axis=0)), m.kept)
    if len(aliased):
        raise SamefitError(f"{listing(m.names[aliased])} is aliased, and has no estimate to test.")
    unit_length = matrix / norms(matrix, axis=1).clip(1e-300)[:, None]
    if np.linalg.matrix_rank(unit_length) < len(matrix):
        raise SamefitError(
            "One of the restrictions is empty or follows from the others. Leave it out."
        )


def _recipe(
    m: Model, matrix: np.ndarray, rhs: np.ndarray, covariance: Covariance, test: str, script: Script
) -> Recipe:
    robust = covariance.in_r(m, script)
    return Recipe(
        script.call(
            "car::linearHypothesis",
            m,
            matrix[:, m.kept],
            rhs=rhs if rhs.any() else None,
            test=test,
            vcov_=robust and Code(robust),
            singular_ok=m.aliased or None,
        )
    )


@method(generics.tidy, LinearHypothesis)
def _tidy(h: LinearHypothesis) -> pd.DataFrame:
    test = h.table.iloc[1]
    order = [*test.index[-2:], *test.index[:-2]]
    return with_broom_names(h.restrictions.assign(**test[order].to_dict()))
