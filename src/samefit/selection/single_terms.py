"""The fit with one term more or less: `add1` and `drop1`."""

import math
import numbers
from typing import Any

import numpy as np
from scipy import special

from ..errors import SamefitError, choose, suggestion
from ..formula.terms import Term, Terms, parse_formula
from ..inference.table import Anova, f_columns, squares, table_of
from ..models.lm import LinearModel, information
from ..models.protocols import require
from ..result import r_call
from ..rlang.deparse import deparse_lines
from .candidates import Changes, Pool, addable, droppable
from .update import updated


def scope_terms(m: LinearModel, scope: Any) -> Terms:
    """A formula, in which a dot is the model, or a list of terms."""
    if isinstance(scope, LinearModel):
        return scope.terms
    if isinstance(scope, list | tuple):
        scope = " + ".join(map(str, scope)) or "1"
    if isinstance(scope, str) and "~" not in scope:
        scope = "~" + scope
    return updated(m.terms, parse_formula(scope, "scope"))


def penalty(k: Any) -> float:
    if not isinstance(k, numbers.Real) or not 0 <= float(k) < math.inf:
        raise SamefitError(f"k must be a number of zero or more, such as 2 or log(n), not {k!r}.")
    return float(k)


def change_columns(changes: Changes, sign: int, k: float, test: str) -> dict[str, np.ndarray]:
    base, df = changes.base, np.array([np.nan, *changes.df])
    roots = np.array([np.nan, *changes.roots])
    residual_norms = np.array([base.residual_norm, *changes.residual_norms])
    columns = {
        "Df": df,
        "Sum of Sq": squares(roots),
        "RSS": squares(residual_norms),
        "AIC": information(residual_norms, base.rank + sign * np.nan_to_num(df), base.nobs, k),
    }
    test = choose("test", test, ["none", "F", "Chisq"])
    if test == "F":
        df_larger = base.df_residual - (sign > 0) * df
        larger = residual_norms if sign > 0 else base.residual_norm
        sigma = larger / np.sqrt(np.where(df_larger > 0, df_larger, np.nan))
        columns |= f_columns(roots, df, sigma, df_larger)
    elif test == "Chisq":
        fits = information(residual_norms, 0, base.nobs, 0)
        columns["Pr(>Chi)"] = np.where(df > 0, special.chdtrc(df, np.abs(fits - fits[0])), np.nan)
    return columns


def _single_changes(
    m: LinearModel, changes: Changes, terms: list[Term], sign: int, test: str, k: Any
) -> Anova:
    columns = change_columns(changes, sign, penalty(k), test)
    title = "Single term additions" if sign > 0 else "Single term deletions"
    table = table_of(columns, ["<none>", *map(":".join, terms)])
    undefined = tuple(np.flatnonzero(columns["Df"] > 0).tolist())
    origin = r_call("add1" if sign > 0 else "drop1", m)
    return Anova(table, (title, "", "Model:", *deparse_lines(m.terms.formula)), origin, undefined)


def drop1(m: LinearModel, scope: Any = None, test: str = "none", k: float = 2) -> Anova:
    """The fit without each term in `scope`, or each that no other contains. `test`: "F" or "Chisq"."""
    m = require(m, LinearModel)
    terms = droppable(m.terms)
    if scope is not None:
        own = {frozenset(term): term for term in m.terms.terms}
        wanted = scope_terms(m, scope).terms
        for label in (":".join(term) for term in wanted if frozenset(term) not in own):
            raise SamefitError(
                f"{label!r} is not a term of the model. {suggestion(label, m.terms.labels)}"
            )
        terms = [own[frozenset(term)] for term in wanted]
    return _single_changes(m, Pool(m).deletions(m.terms, terms), terms, -1, test, k)


def add1(m: LinearModel, scope: Any, test: str = "none", k: float = 2) -> Anova:
    """The fit with each term that `scope`, such as "~ . + a + b", adds. `test`: "F" or "Chisq"."""
    m = require(m, LinearModel)
    if isinstance(scope, list | tuple | str) and "~" not in scope:
        # As in R, terms that are named are all tried, whether or not their margins are in.
        upper = scope_terms(m, [".", *([scope] if isinstance(scope, str) else scope)])
        terms = [term for term in upper.terms if set(term) not in map(set, m.terms.terms)]
    else:
        terms = addable(m.terms, upper := scope_terms(m, scope))
    if not terms:
        raise SamefitError('scope has no term to add. Write it as in "~ . + z".')
    return _single_changes(m, Pool(m, upper).additions(m.terms, upper, terms), terms, 1, test, k)


def extract_aic(m: LinearModel, k: float = 2) -> tuple[int, float]:
    """The number of coefficients, and the AIC that `step` uses."""
    m = require(m, LinearModel)
    return m.rank, float(information(m.solution.residual_norm, m.rank, m.nobs, k))
