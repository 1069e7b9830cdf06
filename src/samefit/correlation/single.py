"""The test of one correlation."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.table import Table
from ..errors import SamefitError, check_flags, choose, probability, warn
from ..formula.terms import terms_of
from ..inference.alternatives import (
    Values,
    choose_alternative,
    hypothesis,
)
from ..inference.htest import HypothesisTest
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Code, Script
from ..rlang.evaluate import Scope
from ..rlang.tree import Name
from . import departures, significance
from .association import rank_pair
from .inputs import METHODS, Columns, numbers, rows_to_use, side_by_side
from .moments import pair
from .significance import MOST_ROWS_COUNTED

_OPPOSITE = {"two.sided": "two.sided", "less": "greater", "greater": "less"}
_NAMES = {  # the method, its estimate, and the quantity in the hypothesis
    "pearson": ("Pearson's product-moment correlation", "cor", "correlation"),
    "spearman": ("Spearman's rank correlation rho", "rho", "rho"),
    "kendall": ("Kendall's rank correlation tau", "tau", "tau"),
}


class _Figures(NamedTuple):
    r: float
    statistic_name: str
    statistic: Values
    p: Values
    counted: bool = False  # whether p comes from the statistic's own distribution


def cor_test(
    x: object,
    y: object = None,
    alternative: str = "two.sided",
    method: str = "pearson",
    exact: bool | None = None,
    conf_level: float = 0.95,
    continuity: bool = False,
    *,
    data: object = None,
) -> HypothesisTest:
    """Test the correlation of two columns, or of those in a formula: `cor_test("~ a + b", data)`.

    R: `cor.test(x, y)`

    >>> round(cor_test("~ mpg + wt", dataset("mtcars")).statistic, 3)
    -9.559
    """
    check_flags(exact=exact, continuity=continuity)
    alternative = choose_alternative(alternative)
    method = choose("method", method, METHODS)
    level = probability("conf_level", conf_level)
    table = y if data is None else data
    columns = _from_formula(x, table) if isinstance(x, str) else _from_pair(x, y)
    values, _ = rows_to_use(columns, "complete.obs", method)
    n = values.shape[1]
    if n < (3 if method == "pearson" else 2):
        raise SamefitError(
            f"There are only {n} rows in which neither value is missing. That is too few."
        )
    interval = None
    if method == "pearson":
        r, _, _ = pair(*values)
        figures = _Figures(r, "t", *significance.pearson(r, n - 2, alternative))
        if n > 3:
            interval = significance.fisher_interval(r, n, alternative, level)
    else:
        figures = _rank_test(values, method, alternative, exact, continuity)
    if math.isnan(figures.r):
        warn(f"One of {' and '.join(columns.names)} is constant, so they have no correlation.")
    title, estimate_name, quantity = _NAMES[method]
    options = {"exact": exact, "conf_level": level, "continuity": continuity}
    return HypothesisTest(
        method=title,
        data_name=" and ".join(columns.names),
        statistic_name=figures.statistic_name,
        statistic=float(figures.statistic),
        p_value=float(figures.p),
        parameters={"df": n - 2} if method == "pearson" else {},
        alternative=alternative,
        hypothesis=hypothesis(quantity, alternative, 0),
        estimate_name=estimate_name,
        estimate=figures.r,
        conf_int=interval,
        conf_level=level,
        r_call=partial(_recipe, columns, n, figures, method, alternative, options),
    )


def _rank_test(
    values: np.ndarray, method: str, alternative: str, exact: bool | None, continuity: bool
) -> _Figures:
    n = values.shape[1]
    r, product, ties = rank_pair(values, method)
    name = "S" if method == "spearman" else "T"
    if math.isnan(r):
        return _Figures(r, name, math.nan, math.nan)
    is_short = n <= MOST_ROWS_COUNTED[method]
    if exact is None:
        exact = is_short
    if exact and ties.any():
        warn("There are ties, so the p-value is approximate. Pass exact=False if that is expected.")
    elif exact and (method == "kendall" or is_short):
        return _Figures(r, name, *significance.COUNTED[method](r, n, alternative), counted=True)
    if method == "spearman":
        return _Figures(r, name, *significance.spearman_by_t(r, n, alternative, continuity))
    score = product - np.sign(product) if continuity else product
    z, p = significance.kendall_by_z(score, float(n), ties[:, 0], ties[:, 1], alternative)
    return _Figures(r, "z", z, p)


def _from_pair(x: object, y: object) -> Columns:
    if y is not None:
        columns, _ = side_by_side(x, y)
        if len(columns.names) == 2:
            return columns
    raise SamefitError(
        "cor_test needs x and y, each one column. For every pair of a table's columns, use corrtest."
    )


def _from_formula(formula: str, data: object) -> Columns:
    table = Table(data)
    terms = terms_of(formula, table.names)
    if terms.response is not None or len(terms.variables) != 2:
        raise SamefitError('The formula must name two variables and no response, as in "~ a + b".')
    scope = Scope(table, {}, {}, "fit")
    values = [numbers(scope.variable(node), label) for label, node in terms.variables.items()]
    return Columns(tuple(terms.variables), np.array(values, dtype=float), table.index)


def _recipe(
    columns: Columns,
    n: int,
    figures: _Figures,
    method: str,
    alternative: str,
    options: Mapping[str, object],
    script: Script,
) -> Recipe:
    data = columns.table_in_r(script)
    x, y = (Code(script.code(Name(name))) for name in columns.names_in_r)

    def call(y: Code, alternative: str) -> str:
        test = script.call("cor.test", x, y, alternative=alternative, method=method, **options)
        return f"with({data}, {test})"

    test = call(y, alternative)
    if method == "kendall":
        mirrored = call(Code(f"-{y}"), _OPPOSITE[alternative]) + "$p.value"
        tail = Departure(departures.KENDALL_TAIL, ["p"], instead={"p": mirrored})
        return Recipe(test, departures=[tail if figures.counted else departures.near_ties(data)])
    quantities = {}
    if method == "spearman":  # R takes S from 1 - rho, which cancels
        quantities["statistic"] = Quantity(figures.statistic, "result$statistic", 1e-15 * n**3)
    if not figures.counted:
        return Recipe(test, quantities, rounding=departures.rounding_near_one("result$estimate"))
    if abs(figures.r) == 1:
        sides = 2 if alternative == "two.sided" else 1
        chance = f"if (result$p.value == 0) {sides} / factorial({n}) else result$p.value"
        perfect = Departure(departures.SPEARMAN_PERFECT, ["p"], instead={"p": chance})
        return Recipe(test, quantities, [perfect])
    if significance.spearman_collapses(figures.r, n, alternative):
        p = departures.unless_collapsed("result$p.value", str(n))
        quantities["p"] = Quantity(figures.p, p, is_p_value=True)
    return Recipe(test, quantities)
