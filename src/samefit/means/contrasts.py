"""Contrasts among estimated marginal means."""

import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from types import EllipsisType
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .. import generics
from ..errors import SamefitError, choose, listing
from ..recipes.recipe import Recipe
from ..recipes.script import Code, Script
from ..result import RCall
from .grid import check_count, level_names
from .inference import UNBALANCED, Combinations, View, groups_of
from .result import MarginalMeans, Names, checked_arguments, predictor_names, require_means

_DEGREES = ["linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6"]


class Contrasts(NamedTuple):
    """`coefficients` has a row for each of `names`, and a column for each level."""

    names: list[str]
    coefficients: np.ndarray | sparse.csr_array


def _differences(levels: Sequence[str], first: np.ndarray, second: np.ndarray) -> Contrasts:
    identity = sparse.eye_array(len(levels), format="csr")
    names = [f"{levels[i]} - {levels[j]}" for i, j in zip(first.tolist(), second.tolist())]
    return Contrasts(names, identity[first] - identity[second])


def _pairwise(levels: Sequence[str]) -> Contrasts:
    return _differences(levels, *np.triu_indices(len(levels), 1))


def _reverse_pairwise(levels: Sequence[str]) -> Contrasts:
    return _differences(levels, *np.tril_indices(len(levels), -1))


def _consecutive(levels: Sequence[str]) -> Contrasts:
    return _differences(levels, np.arange(1, len(levels)), np.arange(len(levels) - 1))


def _against_control(levels: Sequence[str], control: int = 0) -> Contrasts:
    treatments = np.delete(np.arange(len(levels)), control)
    return _differences(levels, treatments, np.full(len(treatments), control))


def _effects(levels: Sequence[str]) -> Contrasts:
    return Contrasts([f"{level} effect" for level in levels], np.eye(len(levels)) - 1 / len(levels))


def _effects_against_others(levels: Sequence[str]) -> Contrasts:
    names, coefficients = _effects(levels)
    return Contrasts(names, coefficients * len(levels) / (len(levels) - 1))


def _polynomial(levels: Sequence[str]) -> Contrasts:
    """Orthogonal polynomials in their smallest whole numbers, as in Fisher and Yates' tables."""
    count = len(levels)
    x = np.array([Fraction(2 * i - count + 1, 2) for i in range(count)])
    before = np.ones(count, object)
    current = x
    rows = []
    for degree in range(1, min(count - 1, len(_DEGREES)) + 1):
        whole = current * math.lcm(*(value.denominator for value in current))
        rows.append(whole / math.gcd(*map(int, whole)))
        share = Fraction(degree**2 * (count**2 - degree**2), 4 * (4 * degree**2 - 1))
        before, current = current, x * current - share * before
    return Contrasts(_DEGREES[: len(rows)], np.array(rows, dtype=float))


# Each method, with its usual adjustment.
_METHODS: dict[str, tuple[Callable[[Sequence[str]], Contrasts], str]] = {
    "pairwise": (_pairwise, "tukey"),
    "revpairwise": (_reverse_pairwise, "tukey"),
    "tukey": (_pairwise, "tukey"),
    "trt.vs.ctrl": (_against_control, "dunnettx"),
    "trt.vs.ctrl1": (_against_control, "dunnettx"),
    "trt.vs.ctrlk": (partial(_against_control, control=-1), "dunnettx"),
    "dunnett": (_against_control, "dunnettx"),
    "consec": (_consecutive, "mvt"),
    "poly": (_polynomial, "none"),
    "eff": (_effects, "fdr"),
    "del.eff": (_effects_against_others, "fdr"),
}


def contrast(
    e: MarginalMeans,
    method: str | Mapping[str, Sequence[float]] = "eff",
    adjust: str | None = None,
    *,
    by: Names | EllipsisType = ...,
    ref: str | int | None = None,
    interaction: Names = None,
    type: str | None = None,
) -> MarginalMeans:
    """Contrasts among the means or slopes in each `by` group, with their tests.

    `method` is "pairwise", "revpairwise", "trt.vs.ctrl", "trt.vs.ctrlk", "consec", "poly", "eff",
    "del.eff", or a dict of coefficients. `ref` is the control: its label, or its number from 1.
    `interaction` has a method for each factor, and gives their products. `adjust` is "tukey",
    "dunnettx", "mvt", "sidak", "scheffe", or a method of R's `p.adjust`.

    R: `emmeans::contrast(e, "trt.vs.ctrl")`

    >>> e = emmeans(fit("weight ~ group", dataset("PlantGrowth")), "group")
    >>> contrast(e, "trt.vs.ctrl")["estimate"].round(3).tolist()
    [-0.371, 0.494]
    """
    e = require_means(e, "contrast")
    means = e.combinations
    by = e.by if by is ... else predictor_names(by, dict(means.labels), "by")
    compared = [name for name in means.labels if name not in by]
    groups = groups_of(means.labels, by)
    if max(map(len, groups)) < 2 and not isinstance(method, Mapping):
        raise SamefitError(
            f"There is nothing to compare: {listing(compared or by)} has one value in each group. "
            "For a covariate, give several with at=."
        )
    in_r: dict[str, object] = {"by": by or Code("NULL")}
    usual = "none"
    if interaction is not None:
        methods = _interaction_methods(interaction, compared)
        for rows in groups:
            _check_crossed(means.labels[compared].iloc[rows])
        build = partial(interaction_contrasts, means.labels[compared], methods)
        in_r["interaction"] = methods
    elif isinstance(method, Mapping):
        build = partial(_one_factor, _level_labels(means.labels[compared]), partial(_given, method))
        in_r["method"] = dict(zip(*_given(method, range(len(groups[0])))))
    else:
        method = choose("method", method, list(_METHODS))
        family, usual = _METHODS[method]
        levels = _level_labels(means.labels[compared])
        in_r["method"] = method
        if ref is not None:
            if usual != "dunnettx":
                raise SamefitError(f"ref is for the method 'trt.vs.ctrl', not {method!r}.")
            control = _control(ref, levels[groups[0]].tolist())
            family = partial(_against_control, control=control)
            in_r |= {"method": "trt.vs.ctrl", "ref": control + 1}
        if usual == "tukey":
            count = sum(len(rows) * (len(rows) - 1) // 2 for rows in groups)
            check_count(count, "comparisons", means.model)
        build = partial(_one_factor, levels, family)
    labels, coefficients = _in_groups(means.labels[list(by)], groups, build)
    of_levels = [name for name in by if name not in means.contrast_columns]
    contrasts = replace(
        _contrasted(means, labels, coefficients),
        r_call=partial(_recipe, means.r_call, in_r),
        pairs_within=frozenset(by) if usual == "tukey" else None,
        contrast_columns=tuple(name for name in labels if name not in of_levels),
        compared=tuple(compared),
    )
    view = View(by, intervals=False, tests=True, level=e.view.level, adjust=usual, type=e.view.type)
    return MarginalMeans.of(contrasts, view.changed(checked_arguments(adjust=adjust, type=type)))


@generics.method(generics.pairs, MarginalMeans)
def _pairs(
    e: MarginalMeans,
    adjust: str | None = None,
    *,
    reverse: bool = False,
    by: Names | EllipsisType = ...,
    type: str | None = None,
) -> MarginalMeans:
    return contrast(e, "revpairwise" if reverse else "pairwise", adjust, by=by, type=type)


_Built = tuple[dict[str, list[str]], np.ndarray | sparse.csr_array]  # labels and coefficients


def _in_groups(
    by: pd.DataFrame, groups: list[np.ndarray], build: Callable[[np.ndarray], _Built]
) -> tuple[pd.DataFrame, sparse.csr_array]:
    """The labels of every group's contrasts, and their coefficients over all the means."""
    names, blocks = zip(*map(build, groups))
    columns = {}
    for heading in names[0]:
        texts = [text for own in names for text in own[heading]]
        places, distinct = pd.factorize(np.array(texts, object))
        unique_heading = heading + "1" if heading in by else heading  # as R renames it
        columns[unique_heading] = pd.Categorical.from_codes(places, distinct)
    first_rows = np.repeat([rows[0] for rows in groups], [block.shape[0] for block in blocks])
    columns |= {name: by[name].array.take(first_rows) for name in by}
    by_group = sparse.csr_array(sparse.block_diag([sparse.coo_array(own) for own in blocks]))
    coefficients = by_group[:, np.concatenate(groups).argsort()]
    coefficients.eliminate_zeros()
    return pd.DataFrame(columns), coefficients


def _one_factor(
    levels: np.ndarray, family: Callable[[Sequence[str]], Contrasts], rows: np.ndarray
) -> _Built:
    names, coefficients = family(levels[rows].tolist())
    return {"contrast": names}, coefficients


def interaction_contrasts(labels: pd.DataFrame, methods: list[str], rows: np.ndarray) -> _Built:
    """Each product of one contrast from every factor. The first factor's vary fastest."""
    names: dict[str, list[str]] = {}
    product = np.ones((1, len(rows)))
    for factor, method in zip(labels, methods):
        places, levels = pd.factorize(level_names(labels[factor].iloc[rows]))
        own = _METHODS[method][0]([_enclosed(level) for level in levels])
        names = {heading: earlier * len(own.names) for heading, earlier in names.items()}
        names[f"{factor}_{method}"] = np.repeat(own.names, len(product)).tolist()
        by_row = sparse.csr_array(own.coefficients).toarray()[:, places]
        product = (by_row[:, None] * product).reshape(-1, len(rows))
    return names, product


def _check_crossed(labels: pd.DataFrame) -> None:
    if len(labels) < math.prod(labels.nunique()):
        raise SamefitError(
            f"Interaction contrasts need every combination of {listing(list(labels))}, and some "
            "do not exist, as when one factor is nested in another. Put the outer factor in by=."
        )


def _interaction_methods(given: object, factors: list[str]) -> list[str]:
    methods = list(given) if isinstance(given, list | tuple) else [given] * len(factors)
    if len(methods) != len(factors):
        raise SamefitError(f"interaction takes one method, or one for each of {listing(factors)}.")
    return [choose("interaction", method, list(_METHODS)) for method in methods]


def _given(method: Mapping[str, Sequence[float]], levels: Sequence[object]) -> Contrasts:
    if not method:
        raise SamefitError("method is an empty dict. Give it coefficients: {'a - b': [1, -1, 0]}.")
    rows = [np.asarray(own, dtype=object) for own in method.values()]
    for name, row in zip(method, rows):
        is_finite = [isinstance(x, numbers.Real) and math.isfinite(x) for x in row.flat]
        if row.shape != (len(levels),) or not all(is_finite):
            raise SamefitError(
                f"The contrast {name!r} must be {len(levels)} numbers, one for each mean in a group."
            )
    return Contrasts(list(map(str, method)), np.array(rows, dtype=float))


def _control(ref: object, levels: list[str]) -> int:
    if isinstance(ref, int | np.integer) and 1 <= ref <= len(levels):
        return int(ref) - 1
    if isinstance(ref, str) and _enclosed(ref) in levels:
        return levels.index(_enclosed(ref))
    raise SamefitError(
        f"ref must be one of {listing(levels)}, or a number from 1 to {len(levels)}, not {ref!r}."
    )


def _level_labels(labels: pd.DataFrame) -> np.ndarray:
    """A name for each row. Levels that are all numbers take their predictor's name, as in "cyl4"."""
    parts = []
    for name in labels:
        levels = level_names(labels[name])
        are_numbers = pd.to_numeric(levels.unique(), errors="coerce").notna().all()
        parts.append([name + level for level in levels] if are_numbers else levels)
    return np.array([_enclosed(" ".join(own)) for own in zip(*parts)] or [""] * len(labels), object)


def _enclosed(label: str) -> str:
    return f"({label})" if re.search("[-+/*]", label) else label


def _contrasted(
    means: Combinations, labels: pd.DataFrame, coefficients: sparse.csr_array
) -> Combinations:
    scale = None
    remarks = tuple(remark for remark in means.remarks if remark != UNBALANCED)
    if means.scale is not None:
        sums = np.abs(coefficients.sum(axis=1))
        if (sums <= 1e-8 * abs(coefficients).sum(axis=1)).all():
            scale = means.scale.of_differences()
        if scale is None:
            name = means.scale.name.replace("asin(sqrt(mu))", "asin.sqrt")
            remarks += (
                f"Note: contrasts are still on the {name} scale. Consider using\n"
                "      regrid() if you want contrasts of back-transformed estimates.",
            )
    return replace(
        means,
        labels=labels,
        weights=coefficients @ means.weights,
        offsets=coefficients @ means.offsets,
        heading="estimate",
        scale=scale,
        remarks=remarks,
    )


def _recipe(means: RCall, arguments: Mapping[str, object], script: Script) -> Recipe:
    own = means(script)
    return replace(own, call=script.call("emmeans::contrast", Code(own.call), **arguments))
