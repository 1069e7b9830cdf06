"""The test of one correlation."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import blas

from ..data.columns import as_vector
from ..data.table import Table, check_alignment
from ..data.vector import Vector
from ..errors import SamefitError, choose, probability, warn
from ..formula.terms import terms_of
from ..inference.htest import HypothesisTest
from ..recipes.recipe import Recipe
from ..recipes.script import Code, Script
from ..rlang.evaluate import Scope
from ..rlang.tree import Name
from . import significance
from .inputs import METHODS, Columns, numbers, rows_to_use
from .moments import pair
from .ranks import concordance, ranks_of, self_product

_WORDS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}
_NAMES = {  # the method, its estimate, and the quantity in the hypothesis
    "pearson": ("Pearson's product-moment correlation", "cor", "correlation"),
    "spearman": ("Spearman's rank correlation rho", "rho", "rho"),
    "kendall": ("Kendall's rank correlation tau", "tau", "tau"),
}


def cor_test(
    x: Any,
    y: Any = None,
    alternative: str = "two.sided",
    method: str = "pearson",
    exact: bool | None = None,
    conf_level: float = 0.95,
    continuity: bool = False,
    *,
    data: Any = None,
) -> HypothesisTest:
    """Test the correlation of two columns, or of those in a formula: `cor_test("~ a + b", data)`."""
    alternative = choose("alternative", alternative, significance.ALTERNATIVES)
    method, level = choose("method", method, METHODS), probability("conf_level", conf_level)
    columns = (
        _from_formula(x, y if data is None else data) if isinstance(x, str) else _from_pair(x, y)
    )
    values = rows_to_use(columns, "complete.obs", method)[0]
    n = values.shape[1]
    if n < 2 + (method == "pearson"):
        raise SamefitError(
            f"There are only {n} rows in which neither value is missing. That is too few."
        )
    parameters, interval = {}, None
    if method == "pearson":
        r = pair(values[0], values[1])[0]
        name, (statistic, p), parameters = (
            "t",
            significance.pearson(r, n - 2, alternative),
            {"df": n - 2},
        )
        interval = significance.fisher_interval(r, n, alternative, level) if n > 3 else None
    else:
        name, r, statistic, p = _rank_test(values, method, alternative, exact, continuity)
    if math.isnan(r):
        warn(f"One of {' and '.join(columns.names)} is constant, so they have no correlation.")
        interval = interval and (math.nan, math.nan)
    title, estimate, quantity = _NAMES[method]
    options: dict[str, Any] = {"alternative": alternative, "method": method, "exact": exact}
    options |= {"conf.level": level, "continuity": continuity}
    return HypothesisTest(
        title, " and ".join(columns.names), name, float(statistic), float(p), parameters, alternative,
        f"true {quantity} is {_WORDS[alternative]} 0", estimate, r, interval, level,
        partial(_recipe, columns, options),
    )  # fmt: skip


def _rank_test(
    values: np.ndarray, method: str, alternative: str, exact: bool | None, continuity: bool
) -> tuple[str, float, float, float]:
    n, ranks = values.shape[1], ranks_of(values)[0]
    ties = ranks.tie_sums().T
    if method == "spearman":
        product = blas.ddot(*ranks.centred(n))
    else:
        product = float(
            concordance(ranks.lines(slice(1)), ranks.lines(slice(1, 2)), n, ties[:, 0].sum())[0]
        )
    squares = math.prod(self_product(method, float(n), own) for own in ties.tolist())
    r = max(-1.0, min(1.0, product / math.sqrt(squares))) if squares else math.nan
    counted = significance.counts_by_default(method, n) if exact is None else exact
    name, tied = "S" if method == "spearman" else "T", ties[0, 0] or ties[1, 0]
    if math.isnan(r):
        return name, r, r, r
    if counted and tied:
        warn("There are ties, so the p-value is approximate. Pass exact=False if that is expected.")
    elif counted and (method == "kendall" or significance.counts_by_default(method, n)):
        return name, r, *significance.COUNTED[method](r, n, alternative)
    if method == "spearman":
        return name, r, *significance.spearman_by_t(r, n, alternative, continuity)
    return (
        "z",
        r,
        *significance.kendall_by_z(product, float(n), tuple(ties), alternative, continuity),
    )


def _from_pair(x: Any, y: Any) -> Columns:
    if y is None:
        raise SamefitError(
            "cor_test needs x and y. For every pair of a table's columns, use corrtest."
        )
    names = str(getattr(x, "name", None) or "x"), str(getattr(y, "name", None) or "y")
    first, second = (
        numbers(as_vector(x, names[0]), names[0]),
        numbers(as_vector(y, names[1]), names[1]),
    )
    if len(first) != len(second):
        raise SamefitError(f"x has {len(first)} values and y has {len(second)}. They must pair up.")
    check_alignment(getattr(x, "index", None), y, "y")
    return Columns(names, np.array([first, second], dtype=float))


def _from_formula(formula: str, data: Any) -> Columns:
    table = Table(data)
    terms = terms_of(formula, table.names)
    if terms.response is not None or len(terms.variables) != 2:
        raise SamefitError('The formula must name two variables and no response, as in "~ a + b".')
    scope = Scope(table, {}, {}, "fit")
    values = [numbers(scope.variable(node), label) for label, node in terms.variables.items()]
    return Columns(tuple(terms.variables), np.array(values, dtype=float))


def _recipe(columns: Columns, options: dict[str, object], script: Script) -> Recipe:
    names = columns.names if len(set(columns.names)) == 2 else ("x", "y")
    data = script.data({name: Vector("double", own) for name, own in zip(names, columns.values)})
    test = script.call("cor.test", *map(Name, names), **options)
    return Recipe(script.call("with", Code(data), Code(test)))
