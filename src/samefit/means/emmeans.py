"""Estimated marginal means and slopes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.table import Table
from ..errors import SamefitError, choose
from ..experiments.intrablock import IntrablockModel
from ..formula.terms import parse_formula, sides
from ..models.estimators import covariance_of
from ..recipes.script import Code
from ..rlang.deparse import quote_name
from ..rlang.parse import parse
from ..rlang.tree import Chain, Node, names_in
from .averaging import WEIGHTINGS, Averages, Nesting, averages, nesting_of
from .grid import (
    Grid,
    check_predictor,
    level_names,
    model_for_means,
    predictor_columns,
    reference_grid,
)
from .in_r import model_call
from .inference import UNBALANCED, Combinations, View
from .result import MarginalMeans, Names, changed_view, predictor_names
from .scales import scale_of

At = Mapping[str, object] | None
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
    vcov: object = None,
    nesting: bool = True,
) -> MarginalMeans:
    """The model's predictions for each level of `specs`, averaged over its other factors.

    `specs` is "~ a", "~ a * b", "~ a | b" (a block for each level of b), "~ 1" or names. Covariates
    are held at their means, or at the values in `at`. `weights` is "equal", "proportional",
    "outer", "cells" or "flat". `type="response"` undoes a link or a transformed response.
    `nesting=False` ignores any nesting of one factor in another.

    R: `emmeans::emmeans(m, ~ a | b)`

    >>> m = fit("breaks ~ wool + tension", dataset("warpbreaks"))
    >>> emmeans(m, "~ tension")["emmean"].round(1).tolist()
    [36.4, 26.4, 21.7]
    """
    m = model_for_means(m)
    request = _request(reference_grid(m, at), specs, by, weights, nesting)
    offsets = request.averages.shares @ request.grid.offsets()
    means = _combinations(request, "emmeans", {"at": _at_in_r(request.grid, at)}, vcov)
    means = replace(means, offsets=means.offsets + offsets, scale=scale_of(m))
    view = View(request.by, intervals=True, tests=False)
    return MarginalMeans.of(means, changed_view(view, level=level, adjust=adjust, type=type))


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
    m = model_for_means(m)
    grid = reference_grid(m, at)
    name, function = _covariate(grid, var)
    request = _request(grid, specs, by, weights, nesting)
    stepped = grid.with_levels(
        name, grid.levels[name] + np.ptp(predictor_columns(m)[name].data) / 1000
    )
    steps = _values_of(function, stepped) - _values_of(function, grid)
    if not (np.isfinite(steps) & (steps != 0)).all():
        raise SamefitError(f"{var} does not vary at the reference values, so it has no slope.")
    per_step = request.averages._replace(shares=(request.averages.shares / steps).tocsc())
    arguments = {"var": var, "at": _at_in_r(grid, at)}
    slopes = _combinations(request, "emtrends", arguments, vcov, also_fixed=name)
    differences = per_step.of_matrix(stepped) - per_step.of_matrix(grid)
    slopes = replace(slopes, weights=differences, heading=f"{var}.trend")
    view = View(request.by, intervals=True, tests=False)
    return MarginalMeans.of(slopes, changed_view(view, level=level, adjust=adjust))


class _Request(NamedTuple):
    grid: Grid
    primary: tuple[str, ...]
    by: tuple[str, ...]
    weighting: str
    nesting: Nesting | None  # None if it is to be ignored
    averages: Averages


def _request(grid: Grid, specs: object, by: object, weights: object, nesting: bool) -> _Request:
    weighting = choose("weights", weights, WEIGHTINGS)
    primary, blocks = _read_specs(specs, grid)
    blocks = predictor_names(by, grid.levels, "by") or blocks
    primary = tuple(name for name in primary if name not in blocks)
    nests = nesting_of(grid) if nesting else {}
    kept = _with_nests([*primary, *blocks], nests)
    if taken := _COLUMNS_OF_TABLE.intersection(kept):
        raise SamefitError(f"The table has its own column {min(taken)!r}. Rename that predictor.")
    found = averages(grid, kept, weighting, nests)
    if not kept:
        found = found._replace(labels=pd.DataFrame({"1": pd.Categorical(["overall"])}))
    return _Request(grid, primary, blocks, weighting, nests if nesting else None, found)


def _read_specs(specs: object, grid: Grid) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The primary predictors, and those after a bar."""
    if not isinstance(specs, str) or specs in grid.levels:
        return predictor_names(specs, grid.levels, "specs"), ()
    left, right = sides(parse_formula(specs if "~" in specs else f"~ {specs}", "specs"))
    if left is not None:
        raise left.place.error("specs takes nothing before the ~. Pass the result to pairs().")
    parts = [right]
    if isinstance(right, Chain) and right.operators[0] == "|":
        parts = list(right.operands)
    primary = [name for name in names_in(parts[0]) if name != "."]
    by = [name for part in parts[1:] for name in names_in(part)]
    return predictor_names(primary, grid.levels, "specs"), predictor_names(by, grid.levels, "specs")


def _with_nests(names: list[str], nesting: Nesting) -> list[str]:
    """A nested factor comes first, and brings the factors that it is nested in."""
    nested = [own for name in names if name in nesting for own in (name, *nesting[name])]
    return list(dict.fromkeys([*nested, *names]))


def _combinations(
    request: _Request,
    function: str,
    arguments: Mapping[str, object],
    vcov: object,
    also_fixed: str | None = None,
) -> Combinations:
    """The averages of the model matrix, with no offset or scale. `function` is R's."""
    grid, found, nesting = request.grid, request.averages, request.nesting or {}
    m = grid.model
    covariance = covariance_of(m, vcov)
    others = [name for name in grid.levels if name not in found.labels]
    averaged_over = sorted(
        (name for name in others if len(grid.levels[name]) > 1),
        key=lambda name: name not in nesting,
    )
    messages = nesting_messages(nesting)
    fixed = {*request.primary, *request.by}
    if fixed and any(fixed | {also_fixed} - {None} < term for term in grid.predictors_of_terms()):
        messages.append("NOTE: Results may be misleading due to involvement in interactions")
    specs = " * ".join(map(quote_name, request.primary)) or "1"
    if request.by:
        specs += " | " + " * ".join(map(quote_name, request.by))
    in_r = {
        "specs": Code(f"~ {specs}"),
        **arguments,
        "weights": None if request.weighting == "equal" else request.weighting,
        "nesting": Code("NULL") if request.nesting is None else None,
    }
    return Combinations(
        model=m,
        covariance=covariance,
        labels=found.labels,
        weights=found.of_matrix(grid),
        offsets=np.where(found.shares.sum(axis=1) > 0, 0.0, np.nan),
        heading="emmean",
        scale=None,
        r_call=partial(model_call, function, m, covariance, in_r),
        averaged_over=tuple(averaged_over),
        remarks=(UNBALANCED,) if isinstance(m, IntrablockModel) else (),
        messages=tuple(messages),
    )


def nesting_messages(nesting: Nesting) -> list[str]:
    if not nesting:
        return []
    nests = [
        f"{name} %in% " + (outer[0] if len(outer) == 1 else f"({'*'.join(outer)})")
        for name, outer in nesting.items()
    ]
    return [
        "NOTE: A nesting structure was detected in the fitted model:",
        "    " + ", ".join(nests),
    ]


def _at_in_r(grid: Grid, at: At) -> dict[str, object] | None:
    values: dict[str, object] = {}
    for name in at or {}:
        levels = grid.levels[name]
        values[name] = list(levels if levels.dtype.kind in "iufb" else level_names(levels))
    return values or None


def _covariate(grid: Grid, var: object) -> tuple[str, Node]:
    """The covariate that `var` names, and `var` as an expression."""
    if not isinstance(var, str):
        raise SamefitError(f"var must be the name of a covariate, not {var!r}.")
    function = parse(quote_name(var) if var in grid.levels else var)
    names = list(dict.fromkeys(names_in(function)))
    if len(names) != 1:
        raise SamefitError(f"var must be one covariate or a function of one, not {var!r}.")
    check_predictor(names[0], grid.levels, "var")
    if grid.levels[names[0]].dtype.kind not in "iuf":
        raise SamefitError(f"var must be a numeric predictor, and {names[0]} is not one.")
    return names[0], function


def _values_of(function: Node, grid: Grid) -> np.ndarray:
    cells = Table(grid.labels(list(grid.levels)))
    return grid.model.rows.scope(cells).variable(function).single_column().numbers()
