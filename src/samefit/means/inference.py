"""From linear combinations of the coefficients to emmeans' table, and the lines under it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..models.covariance import Covariance
from ..models.estimate import LinearEstimate
from ..models.protocols import Model
from ..models.statistics import Estimates
from ..result import RCall
from .adjustments import TWO_SIDED, Family, for_intervals
from .scales import Scale

UNBALANCED = "Warning: EMMs are biased unless design is perfectly balanced"


@dataclass(frozen=True, eq=False)
class Combinations:
    """Means, slopes or contrasts: `weights @ coefficients + offsets`, a row for each of `labels`.

    An offset of NaN marks an average of no cells.
    """

    model: Model
    covariance: Covariance
    labels: pd.DataFrame
    weights: np.ndarray
    offsets: np.ndarray
    heading: str  # of the estimates, such as "emmean"
    scale: Scale | None
    r_call: RCall
    averaged_over: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # lines under the table
    messages: tuple[str, ...] = ()  # lines that R writes as it computes them
    is_nested: bool = False
    pairs_within: frozenset[str] | None = None  # the `by`, if these are all pairs within each group
    contrast_columns: tuple[str, ...] = ()  # those of `labels` that name contrasts
    compared: tuple[str, ...] = ()  # the predictors whose levels the contrasts compare

    @cached_property
    def estimate(self) -> LinearEstimate:
        return LinearEstimate(self.weights, self.model, self.covariance, null=-self.offsets)

    @cached_property
    def df(self) -> np.ndarray:
        df = np.inf if is_asymptotic(self.model) else self.estimate.df
        return np.where(np.isnan(self.estimate.values), np.nan, df)


class View(NamedTuple):
    """The arguments of `summary`. `side` is -1 or 1 for one side, and 0 for both."""

    by: tuple[str, ...]
    intervals: bool
    tests: bool
    level: float = 0.95
    adjust: str = "none"
    type: str = "link"
    null: float = 0.0
    side: int = 0

    def changed(self, changes: Mapping[str, object]) -> "View":
        return self._replace(**changes)  # type: ignore[arg-type]


class Inference(NamedTuple):
    table: pd.DataFrame
    adjust: str  # the method that was used
    messages: list[str]
    notes: list[str]


def is_asymptotic(m: Model) -> bool:
    """emmeans tests every glm on the normal distribution, except a Gaussian or Gamma one."""
    family = getattr(m, "family", None)
    return family is not None and family.name not in ("gaussian", "Gamma")


def groups_of(labels: pd.DataFrame, by: Sequence[str]) -> list[np.ndarray]:
    """The rows of each `by` group, with the first predictor varying fastest."""
    numbers = np.zeros(len(labels), np.intp)
    for name in reversed(by):
        places, levels = pd.factorize(labels[name])
        numbers = numbers * len(levels) + places
    order = numbers.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)


@np.errstate(divide="ignore", invalid="ignore")
def infer(combinations: Combinations, view: View) -> Inference:
    estimate = combinations.estimate
    df = combinations.df
    groups = groups_of(combinations.labels, view.by)
    families = [_family(combinations, rows, estimate.values) for rows in groups]
    method, messages = _method(combinations, view, families)
    scale = combinations.scale if view.type == "response" else None
    is_normal = not np.isfinite(df).any()

    columns: dict[str, object] = {name: own.array for name, own in combinations.labels.items()}
    if scale is None:
        columns |= {combinations.heading: estimate.values, "SE": estimate.errors, "df": df}
    else:
        values, slopes = scale.undo(estimate.values)
        columns |= {scale.heading: values, "SE": estimate.errors * np.abs(slopes), "df": df}
        for name in combinations.contrast_columns:
            differences = combinations.labels[name].array
            ratios = differences.categories.str.replace(" - ", " / ")
            columns[name] = differences.rename_categories(ratios)

    notes: list[str] = []
    if view.intervals:
        ends = _intervals(estimate, families, for_intervals(method), view)
        if scale is not None:
            ends = np.sort([scale.undo(end)[0] for end in ends], axis=0)
        names = ("asymp.LCL", "asymp.UCL") if is_normal else ("lower.CL", "upper.CL")
        columns |= dict(zip(names, ends))
        notes += _interval_notes(families, for_intervals(method), view, scale)
    if view.tests:
        null = view.null if scale is None else scale.undo(np.array([view.null]))[0][0]
        if null != 0:
            columns["null"] = np.full(len(df), null)
        # As in R, an estimate that has no test, for want of an error, is not counted among the tests.
        t = (estimate.values - view.null) / estimate.errors
        families = [_family(combinations, rows, t) for rows in groups]
        statistics, p_values = _tests(combinations, families, method, view)
        columns |= {"z.ratio" if is_normal else "t.ratio": statistics, "p.value": p_values}
        notes += _test_notes(families, method, view, scale)
    return Inference(pd.DataFrame(columns), method, messages, notes)


def _family(combinations: Combinations, group: np.ndarray, values: np.ndarray) -> Family:
    """Its members are the rows of `group` that have one of the `values`."""
    rows = group[~np.isnan(values[group])]
    return Family(group, rows, combinations.df[rows], combinations.estimate, combinations.weights)


def _intervals(
    estimate: LinearEstimate, families: list[Family], method: str, view: View
) -> np.ndarray:
    """The lower ends, and the upper ends."""
    reach = np.full(len(estimate.values), np.nan)
    for family in families:
        if family.size:
            reach[family.rows] = family.critical_values(method, view.level, 1 if view.side else 2)
    below = math.inf if view.side < 0 else reach * estimate.errors
    above = math.inf if view.side > 0 else reach * estimate.errors
    return np.array([estimate.values - below, estimate.values + above])


def _tests(
    combinations: Combinations, families: list[Family], method: str, view: View
) -> tuple[np.ndarray, np.ndarray]:
    """The statistics, and their adjusted p-values."""
    estimate = combinations.estimate
    df = combinations.df
    tests = Estimates(estimate.values - view.null, estimate.errors, df)
    t = np.asarray(tests.tvalues)
    p = special.stdtr(df, -view.side * t) if view.side else np.array(tests.pvalues)
    for family in families:
        p[family.rows] = family.p_values(method, t[family.rows], p[family.rows])
    return t, p


def _interval_notes(
    families: list[Family], method: str, view: View, scale: Scale | None
) -> Iterator[str]:
    yield f"Confidence level used: {view.level:.15g}"
    if method != "none":
        yield f"Conf-level adjustment: {_described(method, families, 'estimates')}"
    if scale is not None:
        yield f"Intervals are back-transformed from the {scale.full_name} scale"


def _test_notes(
    families: list[Family], method: str, view: View, scale: Scale | None
) -> Iterator[str]:
    if method != "none":
        yield f"P value adjustment: {_described(method, families, 'tests')}"
    if view.side:
        yield f"P values are {'right' if view.side > 0 else 'left'}-tailed"
    if scale is not None:
        yield f"Tests are performed on the {scale.full_name} scale"


def _method(
    combinations: Combinations, view: View, families: list[Family]
) -> tuple[str, list[str]]:
    """The adjustment that applies, and R's message if that is not the one that was asked for."""
    method = view.adjust
    # Scheffé's rank is that of the whole group, however few of its members can be estimated.
    sizes = [len(family.group) if method == "scheffe" else family.size for family in families]
    if max(sizes) <= 1 or not (view.intervals or view.tests):
        return "none", []
    if view.side and method in TWO_SIDED:
        reason = "is not appropriate for one-sided inferences"
    elif method == "tukey" and combinations.pairs_within != frozenset(view.by):
        reason = "is only appropriate for one set of pairwise comparisons"
    else:
        return method, []
    return "sidak", [
        f'Note: adjust = "{method}" was changed to "sidak"',
        f'because "{method}" {reason}',
    ]


def _described(method: str, families: list[Family], members: str) -> str:
    first = families[0]
    if method == "scheffe" and any(family.size < len(family.group) for family in families):
        return "scheffe method with " + ("varying rank" if families[1:] else "rank (varies)")
    if len({family.size for family in families}) > 1:
        words = {"scheffe": "with varying rank", "tukey": "for varying family sizes"}
        return f"{method} method " + words.get(method, f"for varying numbers of {members}")
    if method == "scheffe":
        return f"scheffe method with rank {first.rank}"
    if method == "tukey":
        return f"tukey method for comparing a family of {first.means:.3g} estimates"
    return f"{method} method for {first.size} {members}"
