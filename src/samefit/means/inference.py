"""From linear combinations of the coefficients to emmeans' table, and the lines under it."""

import math
from collections.abc import Sequence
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
    pairs_within: frozenset[str] | None = None  # the `by`, if these are all pairs within each group
    compared: tuple[str, ...] = ()  # the predictors, if these are contrasts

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


class Inference(NamedTuple):
    table: pd.DataFrame
    adjust: str  # the method that was used
    messages: list[str]
    interval_notes: list[str]
    test_notes: list[str]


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
    estimate, df = combinations.estimate, combinations.df
    values, errors = estimate.values, estimate.errors
    groups = [rows[~np.isnan(values[rows])] for rows in groups_of(combinations.labels, view.by)]
    families = [
        (rows, Family(df[rows], estimate.directions[rows], combinations.covariance))
        for rows in groups
        if len(rows)
    ]
    sizes = [family for _, family in families]
    method, messages = _method(combinations, view, max(map(len, groups)))
    scale = combinations.scale if view.type == "response" else None
    is_normal = not np.isfinite(df).any()

    labels = combinations.labels
    columns: dict[str, object] = {name: labels[name].array for name in labels}
    if scale is None:
        columns |= {combinations.heading: values, "SE": errors, "df": df}
    else:
        means, slopes = scale.undo(values)
        columns |= {scale.heading: means, "SE": errors * np.abs(slopes), "df": df}
        if combinations.compared:
            ratios = labels["contrast"].cat.categories if "contrast" in labels else None
            if ratios is not None:
                renamed = ratios.str.replace(" - ", " / ")
                columns["contrast"] = labels["contrast"].cat.rename_categories(renamed).array

    interval_notes = []
    if view.intervals:
        names = ("asymp.LCL", "asymp.UCL") if is_normal else ("lower.CL", "upper.CL")
        ends = _intervals(estimate, families, for_intervals(method), view)
        if scale is not None:
            ends = np.sort([scale.undo(end)[0] for end in ends], axis=0)
        columns |= dict(zip(names, ends))
        interval_notes.append(f"Confidence level used: {view.level:.15g}")
        if method != "none":
            described = _described(for_intervals(method), sizes, "estimates")
            interval_notes.append(f"Conf-level adjustment: {described}")
        if scale is not None:
            interval_notes.append(
                f"Intervals are back-transformed from the {scale.full_name} scale"
            )

    test_notes = []
    if view.tests:
        null = view.null if scale is None else scale.undo(np.array([view.null]))[0][0]
        if null != 0:
            columns["null"] = np.full(len(values), null)
        tests = Estimates(values - view.null, errors, df)
        t = np.asarray(tests.tvalues)
        p = special.stdtr(df, -view.side * t) if view.side else np.array(tests.pvalues)
        for rows, family in families:
            p[rows] = family.p_values(method, t[rows], p[rows])
        columns |= {"z.ratio" if is_normal else "t.ratio": t, "p.value": p}
        if method != "none":
            test_notes.append(f"P value adjustment: {_described(method, sizes, 'tests')}")
        if view.side:
            test_notes.append(f"P values are {'right' if view.side > 0 else 'left'}-tailed")
        if scale is not None:
            test_notes.append(f"Tests are performed on the {scale.full_name} scale")
    return Inference(pd.DataFrame(columns), method, messages, interval_notes, test_notes)


def _intervals(
    estimate: LinearEstimate, families: list[tuple[np.ndarray, Family]], method: str, view: View
) -> np.ndarray:
    """The lower ends, and the upper ends."""
    reach = np.full(len(estimate.values), np.nan)
    for rows, family in families:
        reach[rows] = family.critical_values(method, view.level, sides=1 if view.side else 2)
    below = math.inf if view.side < 0 else reach * estimate.errors
    above = math.inf if view.side > 0 else reach * estimate.errors
    return np.array([estimate.values - below, estimate.values + above])


def _method(combinations: Combinations, view: View, largest_family: int) -> tuple[str, list[str]]:
    """The adjustment that applies, and R's message if that is not the one that was asked for."""
    method = view.adjust
    if largest_family <= 1 or not (view.intervals or view.tests):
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
    if method == "scheffe":
        ranks = {family.rank for family in families}
        return "scheffe method with " + (
            f"rank {min(ranks)}" if len(ranks) == 1 else "varying rank"
        )
    varies = len({family.size for family in families}) > 1
    if method != "tukey":
        return (
            f"{method} method for {'varying numbers of' if varies else families[0].size} {members}"
        )
    if varies:
        return "tukey method for varying family sizes"
    return f"tukey method for comparing a family of {families[0].means:.3g} estimates"
