"""Estimated marginal means and slopes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.table import Table
from ..errors import SamefitError, check_flags, choose
from ..experiments.intrablock import IntrablockModel
from ..formula.terms import parse_formula, sides
from ..models.estimators import covariance_of
from ..recipes.script import Code
from ..rlang.deparse import deparse, quote_name
from ..rlang.parse import parse
from ..rlang.tree import Chain, Node, names_in
from .averaging import WEIGHTINGS, Averages, Nesting, averages, nesting_messages, nesting_of
from .contrasts import contrast
from .grid import (
    At,
    Grid,
    check_predictor,
    level_names,
    made_into_factors,
    model_for_means,
    predictor_columns,
    reference_grid,
)
from .in_r import grid_arguments, model_call
from .inference import UNBALANCED, Combinations, View
from .result import MarginalMeans, MeansAndContrasts, Names, checked_arguments, predictor_names
from .scales import scale_of

_COLUMNS_OF_TABLE = {"emmean", "estimate", "SE", "df", "response", "prob", "rate", "ratio", "null"}


def emmeans(
    m: object,
    specs: Names,
    *,
    by: Names = None,
    at: At = None,
    weights: str = "equal",
    type: str = "link",
    level: float = 0.95,
    adjust: str | None = None,
    infer: bool | Sequence[bool] | None = None,
    vcov: object = None,
    nesting: bool = True,
) -> MarginalMeans:
    """The model's predictions for each level of `specs`, averaged over its other factors.

    `specs` is "~ a", "~ a * b", "~ a | b" (a block for each level of b), "~ 1" or names. Covariates
    are held at their means, or at the values in `at`. `weights` is "equal", "proportional",
    "outer", "cells" or "flat". `type="response"` undoes a link or a transformed response.
    `nesting=False` ignores any nesting of one factor in another. "pairwise ~ a", or another
    method of `contrast` before the ~, also gives `contrasts`, to which `adjust` then applies.
    `infer=True` shows tests as well as intervals.

    R: `emmeans::emmeans(m, ~ a | b)`

    >>> m = fit("breaks ~ wool + tension", dataset("warpbreaks"))
    >>> emmeans(m, "~ tension")["emmean"].round(1).tolist()
    [36.4, 26.4, 21.7]
    """
    check_flags(nesting=nesting)
    m = model_for_means(m)
    request = _request(reference_grid(m, at), specs, by, at, weights, nesting)
    offsets = request.averages.shares @ request.grid.offsets()
    means = _combinations(request, "emmeans", {}, vcov)
    means = replace(means, offsets=means.offsets + offsets, scale=scale_of(m))
    return _result(request, means, level, adjust, infer, type)


def emtrends(
    m: object,
    specs: Names,
    var: str,
    *,
    by: Names = None,
    at: At = None,
    weights: str = "equal",
    level: float = 0.95,
    adjust: str | None = None,
    infer: bool | Sequence[bool] | None = None,
    vcov: object = None,
    nesting: bool = True,
) -> MarginalMeans:
    """The slope of the linear predictor in `var` for each level of `specs`, averaged as in `emmeans`.

    `var` is a covariate, or a function of one such as "log(dose)". As in R, the slope is that of
    a step forward by a thousandth of the covariate's range, and leaves out any offset.

    R: `emmeans::emtrends(m, ~ a, var = "x")`

    >>> m = fit("mpg ~ wt * factor(am)", dataset("mtcars"))
    >>> emtrends(m, "~ am", "wt")["wt.trend"].round(2).tolist()
    [-3.79, -9.08]
    """
    check_flags(nesting=nesting)
    m = model_for_means(m)
    grid = reference_grid(m, at)
    name, function = _covariate(grid, var)
    request = _request(grid, specs, by, at, weights, nesting)
    step = np.ptp(predictor_columns(m)[name].data) / 1000
    stepped = replace(grid, levels={**grid.levels, name: grid.levels[name] + step})
    steps = _values_of(function, stepped) - _values_of(function, grid)
    if not (np.isfinite(steps) & (steps != 0)).all():
        raise SamefitError(f"{var} does not vary at the reference values, so it has no slope.")
    per_step = request.averages._replace(shares=(request.averages.shares / steps).tocsc())
    slopes = _combinations(request, "emtrends", {"var": var}, vcov, also_fixed=(name,))
    differences = per_step.of_matrix(stepped) - per_step.of_matrix(grid)
    slopes = replace(slopes, weights=differences, heading=f"{var}.trend")
    return _result(request, slopes, level, adjust, infer)


class _Request(NamedTuple):
    grid: Grid
    by: tuple[str, ...]
    nesting: Nesting
    averages: Averages
    method: str | None  # of the contrasts that are asked for before the ~
    in_r: dict[str, object]  # R's arguments


def _request(
    grid: Grid, specs: object, by: object, at: At, weights: object, nesting: bool
) -> _Request:
    weighting = choose("weights", weights, WEIGHTINGS)
    method, primary, blocks = _read_specs(specs, grid)
    blocks = predictor_names(by, grid.levels, "by") or blocks
    nests = nesting_of(grid) if nesting else {}
    kept = _with_nests([*(name for name in primary if name not in blocks), *blocks], nests)
    blocks = tuple(dict.fromkeys(own for name in blocks for own in (*nests.get(name, ()), name)))
    primary = tuple(name for name in primary if name not in blocks)
    if taken := _COLUMNS_OF_TABLE.intersection(kept):
        raise SamefitError(f"The table has its own column {min(taken)!r}. Rename that predictor.")
    found = averages(grid, kept, weighting, nests)
    for name in {*kept} & {*(at or ())} & made_into_factors(grid.model):
        names = level_names(found.labels[name])  # R shows these as text, even if they are numbers.
        found.labels[name] = pd.Categorical(names, names.unique())
    if not kept:
        found = found._replace(labels=pd.DataFrame({"1": pd.Categorical(["overall"])}))
    formula = " * ".join(map(quote_name, primary)) or "1"
    if blocks:
        formula += " | " + " * ".join(map(quote_name, blocks))
    in_r = {"specs": Code(f"~ {formula}"), **grid_arguments(grid, at, weighting, nesting)}
    return _Request(grid, blocks, nests, found, method, in_r)


def _result(
    request: _Request,
    means: Combinations,
    level: float,
    adjust: str | None,
    infer: bool | Sequence[bool] | None,
    type: str = "link",
) -> MarginalMeans:
    view = View(request.by, intervals=True, tests=False)
    view = view.changed(checked_arguments(level, type=type))
    if request.method is None:
        e = MarginalMeans.of(means, view.changed(checked_arguments(adjust=adjust)))
    else:
        e = MarginalMeans.of(means, view)
        e = MeansAndContrasts.joining(e, contrast(e, request.method, adjust))
    return e if infer is None else e.summary(infer)


def _read_specs(specs: object, grid: Grid) -> tuple[str | None, tuple[str, ...], tuple[str, ...]]:
    """The method of any contrasts, the primary predictors, and those after a bar."""
    if not isinstance(specs, str) or specs in grid.levels:
        return None, predictor_names(specs, grid.levels, "specs"), ()
    left, right = sides(parse_formula(specs if "~" in specs else f"~ {specs}", "specs"))
    method = None if left is None else deparse(left)
    primary, by = (predictor_names(own, grid.levels, "specs") for own in names_around_bar(right))
    return method, primary, by


def names_around_bar(node: Node) -> tuple[list[str], list[str]]:
    """The names before any bar, and those after it: a and b, then c, in `a * b | c`."""
    if not (isinstance(node, Chain) and node.operators[0] == "|"):
        return list(names_in(node)), []
    first, *others = node.operands
    return list(names_in(first)), [name for other in others for name in names_in(other)]


def _with_nests(names: list[str], nesting: Nesting) -> list[str]:
    """A nested factor comes first, and brings the factors that it is nested in."""
    nested = [own for name in names if name in nesting for own in (name, *nesting[name])]
    return list(dict.fromkeys([*nested, *names]))


def _combinations(
    request: _Request,
    function: str,
    arguments: Mapping[str, object],
    vcov: object,
    also_fixed: tuple[str, ...] = (),
) -> Combinations:
    """The averages of the model matrix, with no offset or scale. `function` is R's."""
    grid = request.grid
    found = request.averages
    nesting = request.nesting
    m = grid.model
    covariance = covariance_of(m, vcov)
    messages = nesting_messages(nesting)
    fixed = {*found.labels} & {*grid.levels}
    if fixed and any(fixed.union(also_fixed) < term for term in grid.predictors_of_terms()):
        messages.append("NOTE: Results may be misleading due to involvement in interactions")
    return Combinations(
        model=m,
        covariance=covariance,
        labels=found.labels,
        weights=found.of_matrix(grid),
        offsets=np.where(found.shares.sum(axis=1) > 0, 0.0, np.nan),
        heading="emmean",
        scale=None,
        r_call=partial(model_call, function, m, covariance, request.in_r | dict(arguments)),
        averaged_over=found.averaged_over,
        remarks=(UNBALANCED,) if isinstance(m, IntrablockModel) else (),
        messages=tuple(messages),
        is_nested=bool(nesting),
    )


def _covariate(grid: Grid, var: object) -> tuple[str, Node]:
    """The covariate that `var` names, and `var` as an expression."""
    if not isinstance(var, str):
        raise SamefitError(f"var must be the name of a covariate, not {var!r}.")
    function = parse(quote_name(var) if var in grid.levels else var)
    names = list(dict.fromkeys(names_in(function)))
    if len(names) != 1:
        raise SamefitError(f"var must be one covariate or a function of one, not {var!r}.")
    check_predictor(names[0], grid.levels, "var")
    if grid.levels[names[0]].dtype.kind not in "iuf" or names[0] in made_into_factors(grid.model):
        raise SamefitError(f"var must be a numeric predictor, and {names[0]} is not one.")
    return names[0], function


def _values_of(function: Node, grid: Grid) -> np.ndarray:
    cells = Table(grid.labels(list(grid.levels)))
    return grid.model.rows.scope(cells).variable(function).single_column().numbers()
