"""What the tables of all models share: which columns a term is tested after, and which models compare."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..design.frame import Frame
from ..design.rows import why_rows_differ
from ..errors import SamefitError, choose, listing
from ..models.call_in_r import contrasts_of
from ..models.protocols import Fit, Kind, Model, with_settings
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Code, Script
from ..result import RCall
from ..rlang.deparse import deparse_lines
from ..rlang.tree import Name
from .table import Anova, table_of

_TYPES = {"1": "1", "I": "1", "2": "2", "II": "2", "3": "3", "III": "3", "overall": "overall"}
TYPE_3_CONTRASTS = (
    "R's type III table tests whatever the model's contrasts code; ours always uses "
    "sum-to-zero contrasts."
)


def table_type(type: object, others: Sequence[object]) -> str:
    kind = _TYPES[choose("type", str(type), list(_TYPES))]
    if others and kind != "1":
        raise SamefitError("type applies to one model. Leave it out to compare several.")
    return kind


def response_heading(title: str, m: Fit) -> tuple[str, ...]:
    response = m.terms.response
    assert response is not None
    lines = [response.name] if isinstance(response, Name) else deparse_lines(response)
    return (title, "", *(f"Response: {line}" for line in lines))


def models_heading(title: str, models: Sequence[Fit]) -> tuple[str, ...]:
    heading = [title, ""]
    width = len(str(len(models)))
    for number, m in enumerate(models, 1):
        first, *rest = deparse_lines(m.terms.formula)
        heading += [f"Model {number:{width}}: {first}", *rest]
    return tuple(heading)


def comparison_table(
    title: str, models: Sequence[Fit], columns: Mapping[str, ArrayLike], r_call: RCall
) -> Anova:
    """A row for each model, numbered from 1, under a heading that lists their formulas."""
    table = table_of(columns, range(1, len(models) + 1))
    formulas = tuple(m.formula for m in models)
    return Anova(table, models_heading(title, models), r_call, models=formulas)


def check_residual_df(m: Model) -> None:
    """Tests on the normal distribution need none."""
    if not m.df_residual and math.isfinite(m.df_test):
        raise SamefitError(
            "The fit has no residual degrees of freedom, so there is nothing to test with."
        )


def type_2_terms(m: Fit) -> Iterator[tuple[int, list[int]]]:
    """Each term's position, and those of the terms that it is tested after: all that do not contain it."""
    terms = [set(term) for term in m.terms.terms]
    for position, term in enumerate(terms):
        yield position, [j for j, other in enumerate(terms) if not term <= other]


def sum_to_zero(m: Fit) -> dict[str, str]:
    """Contrasts for the factors whose own do not sum to zero."""
    parts = [part for term in m.design.terms for part in term if not part.full]
    return {
        part.variable: "contr.sum"
        for part in parts
        if part.matrix is not None
        and (part.many_dummies or not np.allclose(part.matrix.sum(axis=1), 0))
    }


def for_type_3(m: Kind) -> tuple[Kind, str]:
    """`m` with contrasts that sum to zero, which type III needs, and the words for its heading."""
    words = "Type III tests"
    if changed := sum_to_zero(m):
        m = with_settings(m, contrasts={**m.settings.contrasts, **changed})
        words += ", sum-to-zero contrasts"
    if isinstance(m, Model) and m.aliased:
        raise SamefitError(
            f"Type III tests are undefined, as {listing(m.aliased_names)} cannot be "
            "estimated (an empty cell, or a redundant column). Use type=2."
        )
    return m, words


def car_call(m: Fit, type: int, **options: object) -> RCall:
    return partial(_car_recipe, m, type, options)


def _car_recipe(m: Fit, type: int, options: dict[str, object], script: Script) -> Recipe:
    call = script.call("car::Anova", m, type=type, **options)
    if type == 2 or not (changed := sum_to_zero(m)):
        return Recipe(call)
    recoded = script.call("update", m, contrasts=contrasts_of(m, changed))
    agreeing = script.call("car::Anova", Code(recoded), type=type, **options)
    reason = f"{TYPE_3_CONTRASTS} This agrees: {agreeing}"
    statistics = ["Sum Sq", "F value", "F values", "F", "LR Chisq", "Chisq", "Pr(>F)", "Pr(>Chisq)"]
    departure = Departure(reason, statistics, {"result": agreeing}, in_script=True)
    return Recipe(call, departures=[departure])


def check_comparable(models: Sequence[Fit]) -> None:
    """Refuses models that differ in their response, rows or weights."""
    first = models[0]
    for other in models[1:]:
        if first.terms.response_label != other.terms.response_label:
            raise SamefitError(
                f"The models have different responses, {first.terms.response_label} and "
                f"{other.terms.response_label}, so they do not compare."
            )
        same_rows, same_weights = _sameness(first, other)
        if not same_rows:
            why = why_rows_differ(first.rows, other.rows)
            raise SamefitError(f"The models were fitted to different rows. {why}")
        if not same_weights:
            raise SamefitError("The models have different weights, so they do not compare.")


def _sameness(a: Fit, b: Fit) -> tuple[bool, bool]:
    """Whether two models have the same rows, and the same weights."""
    if a.rows.in_memory and b.rows.in_memory:
        first, second = a.frame.with_weight, b.frame.with_weight
        return (
            np.array_equal(_response(first), _response(second)),
            np.array_equal(first.weights_at_rows(), second.weights_at_rows()),
        )
    totals = [m.rows.total(_response_total) for m in (a, b)]
    same_rows = a.nobs == b.nobs and math.isclose(*totals, rel_tol=1e-12)
    return same_rows, a.settings.weights == b.settings.weights


def _response_total(frame: Frame) -> float:
    return float(np.abs(_response(frame.with_weight), dtype=float).sum())


def _response(frame: Frame) -> np.ndarray:
    assert frame.response_values is not None
    return frame.at_rows(frame.response_values.data)
