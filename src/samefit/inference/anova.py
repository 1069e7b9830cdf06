"""Analyses of variance: sequential, overall, types II and III, and between models."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..design.frame import Frame
from ..design.rows import why_rows_differ
from ..design.solving import aliasing_rule
from ..errors import SamefitError, choose, listing
from ..linalg.least_squares import norms, solve
from ..linalg.nested import gain, loss_norms
from ..models.fitted import Fitted, require_model
from ..result import Origin
from ..rlang.deparse import deparse_lines
from ..rlang.tree import Name
from .summary import warn_if_degenerate
from .table import Anova, f_columns, f_test, frame, squares

_TITLE = "Analysis of Variance Table"
_TYPES = {"1": "1", "I": "1", "2": "2", "II": "2", "3": "3", "III": "3", "overall": "overall"}


def anova(m: Fitted, *others: Fitted, type: int | str = 1, test: str = "F") -> Anova:
    """One model's table of `type` 1 (sequential), 2, 3 or "overall"; or several models compared."""
    for model in (m, *others):
        require_model(model)
    kind = _TYPES[choose("type", str(type), list(_TYPES))]
    test = choose("test", test, ["F", "Chisq"] if others else ["F"])
    origin = Origin("anova", (m, *others), {"type": kind, "test": test})
    if others:
        if kind != "1":
            raise SamefitError("type applies to one model. Leave it out to compare several.")
        return _comparison((m, *others), origin)
    warn_if_degenerate(m)
    return {"1": _sequential, "2": _type_2, "3": _type_3, "overall": _overall}[kind](m, origin)


def _heading(title: str, m: Fitted) -> tuple[str, ...]:
    response: Any = m.terms.response
    lines = [response.name] if isinstance(response, Name) else deparse_lines(response)
    return (title, "", *(f"Response: {line}" for line in lines))


def _with_residuals(m: Fitted, names: list[str], df: Any, roots: Any) -> pd.DataFrame:
    solution = m.solution
    tests = f_columns([*roots, np.nan], [*df, 0], solution.sigma, solution.df_residual)
    df, sums = np.array([*df, solution.df_residual]), squares([*roots, solution.residual_norm])
    columns = {"Df": df, "Sum Sq": sums, "Mean Sq": sums / np.where(df, df, np.nan), **tests}
    return frame(columns, [*names, "Residuals"])


def _sequential(m: Fitted, origin: Origin) -> Anova:
    groups = [(name, own) for name, own in zip(m.terms.labels, m.term_columns) if len(own)]
    roots = [norms(m.solution.effects[own]) for _, own in groups]
    table = _with_residuals(m, [name for name, _ in groups], [len(own) for _, own in groups], roots)
    return Anova(table, _heading(_TITLE, m), origin, tuple(range(len(table))))


def _overall(m: Fitted, origin: Origin) -> Anova:
    solution = m.solution
    table = _with_residuals(
        m, ["Regression"], [solution.rank - solution.intercept], [solution.explained_norm]
    )
    table.loc["Total"] = table[["Df", "Sum Sq"]].sum()
    return Anova(table, _heading(_TITLE, m), origin)


def _car_table(
    m: Fitted, title: str, names: list[str], df: Any, roots: Any, origin: Origin
) -> Anova:
    if not m.solution.df_residual:
        raise SamefitError(
            "The fit has no residual degrees of freedom, so there is nothing to test with."
        )
    table = _with_residuals(m, names, df, np.where(df, roots, np.nan))
    return Anova(table[["Sum Sq", "Df", "F value", "Pr(>F)"]], _heading(title, m), origin)


def _type_2(m: Fitted, origin: Origin) -> Anova:
    """Each term after all the others but those that contain it."""
    terms, assign, lines = (
        [set(term) for term in m.terms.terms],
        m.design.assign,
        m.solution.block_columns,
    )
    if not terms and m.design.intercept:
        return _type_3(m, origin)
    df = [len(own) for own in m.term_columns]
    roots = np.zeros(len(terms)) if m.aliased else loss_norms(m.solution, m.term_columns)
    rule = aliasing_rule(m.rows, m.design.terms)
    for position, term in enumerate(terms):
        relatives = [i for i, other in enumerate(terms) if term <= other]
        if m.aliased or len(relatives) > 1:
            others = lines[~np.isin(assign, [-1, *relatives])]
            columns = [*others, *lines[assign == position]]
            solution = solve(m.triangle, m.design.intercept, rule, columns)
            df[position], roots[position] = gain(solution, m.design.intercept + len(others))
    return _car_table(m, "Anova Table (Type II tests)", list(m.terms.labels), df, roots, origin)


def sum_to_zero(m: Fitted) -> dict[str, str]:
    """Contrasts for the factors whose own do not sum to zero."""
    parts = [part for term in m.design.terms for part in term if not part.full]
    return {
        part.variable: "contr.sum"
        for part in parts
        if part.matrix is not None and not np.allclose(part.matrix.sum(axis=1), 0)
    }


def _type_3(m: Fitted, origin: Origin) -> Anova:
    """Each term after all the others, which makes sense only with contrasts that sum to zero."""
    title = "Anova Table (Type III tests)"
    if recoded := sum_to_zero(m):
        m = m.refit(contrasts={**m.settings.contrasts, **recoded})
        title = "Anova Table (Type III tests, sum-to-zero contrasts)"
    if m.aliased:
        raise SamefitError(
            f"Type III tests are undefined, as {listing(m.names.delete(m.solution.kept))} cannot be "
            "estimated (an empty cell, or a redundant column). Use type=2."
        )
    groups = [np.zeros(1, int)] * m.design.intercept + m.term_columns
    names = ["(Intercept)"] * m.design.intercept + list(m.terms.labels)
    return _car_table(
        m, title, names, [len(g) for g in groups], loss_norms(m.solution, groups), origin
    )


def _comparison(models: tuple[Fitted, ...], origin: Origin) -> Anova:
    for other in models[1:]:
        _check_comparable(models[0], other)
    df_residual = np.array([m.solution.df_residual for m in models])
    roots = np.array([m.solution.residual_norm for m in models])
    largest = models[df_residual.argmin()].solution
    df = -np.diff(df_residual, prepend=np.nan)
    gaps, totals = -np.diff(roots, prepend=np.nan), roots + np.roll(roots, 1)
    with np.errstate(all="ignore"):
        f = gaps / largest.sigma * (totals / largest.sigma) / np.where(df, df, np.nan)
        f[f < 0] = np.nan
        columns = {
            "Res.Df": df_residual,
            "RSS": squares(roots),
            "Df": df,
            "Sum of Sq": gaps * totals,
        }
    if origin.options["test"] == "F":
        columns |= {"F": f, "Pr(>F)": f_test(f, np.abs(df), largest.df_residual)}
    else:
        columns["Pr(>Chi)"] = special.chdtrc(np.abs(df), f * np.abs(df))
    heading = [_TITLE, ""]
    for number, m in enumerate(models, 1):
        first, *rest = deparse_lines(m.terms.formula)
        heading += [f"Model {number:{len(str(len(models)))}}: {first}", *rest]
    undefined = tuple(np.flatnonzero(np.abs(df) > 0).tolist()) if not largest.df_residual else ()
    return Anova(frame(columns, range(1, len(models) + 1)), tuple(heading), origin, undefined)


def _kept(rows: Frame, values: np.ndarray | None) -> np.ndarray:
    return np.ones(rows.length) if values is None else rows.at_rows(values)


def _check_comparable(a: Fitted, b: Fitted) -> None:
    if a.terms.response_label != b.terms.response_label:
        raise SamefitError(
            f"The models have different responses, {a.terms.response_label} and "
            f"{b.terms.response_label}, so their sums of squares do not compare."
        )
    if a.rows.in_memory and b.rows.in_memory:
        first, second = a.frame.with_weight, b.frame.with_weight
        same_rows = np.array_equal(_kept(first, first.response), _kept(second, second.response))
        same_weights = np.array_equal(_kept(first, first.weights), _kept(second, second.weights))
    else:
        same_rows = a.solution.nobs == b.solution.nobs
        same_rows &= (
            a.has_offset
            or b.has_offset
            or np.isclose(a.solution.column_norms[-1], b.solution.column_norms[-1], 1e-12, 0)
        )
        same_weights = a.settings.weights == b.settings.weights
    if not same_rows:
        raise SamefitError(
            f"The models were fitted to different rows. {why_rows_differ(a.rows, b.rows)}"
        )
    if not same_weights:
        raise SamefitError(
            "The models have different weights, so their sums of squares do not compare."
        )
