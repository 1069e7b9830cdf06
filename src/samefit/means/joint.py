"""Joint tests of each term's contrasts among the marginal means."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from .. import generics
from ..diagnostics.alias import multiples_in
from ..errors import SamefitError, check_flags, choose
from ..experiments.intrablock import IntrablockModel
from ..generics import method
from ..inference.table import f_test
from ..models.covariance import Covariance
from ..models.estimate import LinearEstimate
from ..models.estimators import covariance_of
from ..models.protocols import Model, TriangleModel
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Script
from ..result import RCall, TableResult
from .averaging import WEIGHTINGS, Nesting, averages, nesting_messages, nesting_of
from .contrasts import interaction_contrasts
from .grid import At, Grid, check_count, model_for_means, reference_grid
from .in_r import grid_arguments, model_call, quantities_of
from .inference import groups_of, is_asymptotic
from .printing import note_lines, table_html, table_lines
from .result import Names, predictor_names

_CONFOUNDED = "(confounded)"
_REASONS = {"d": "linear dependence", "e": "non-estimability"}
_TIDY_NAMES = {
    "model term": "term",
    "df1": "num_df",
    "df2": "den_df",
    "F.ratio": "statistic",
    "p.value": "p_value",
}


@dataclass(frozen=True, repr=False, eq=False)
class JointTests(TableResult):
    """A Wald test for each term. Index it by column, as in `j["p.value"]`."""

    by: tuple[str, ...]
    messages: tuple[str, ...]  # above the table
    r_call: RCall

    def _notes(self) -> list[str]:
        flags = "".join(self.table.get("note", ()))
        return [
            f"{flag}: df1 reduced due to {why}" for flag, why in _REASONS.items() if flag in flags
        ]

    def _lines(self) -> list[str]:
        table = self.table
        if "Chisq" in table:  # R takes it from the rounded F.
            table = table.assign(Chisq=table["F.ratio"].round(3) * table["df1"])
        return [*self.messages, *table_lines(table, self.by, None), *note_lines(self._notes())]

    def _repr_html_(self) -> str:
        return table_html("Joint tests", self.table, self.by, [*self.messages, *self._notes()])

    def recipe(self, script: Script) -> Recipe:
        # R's frame has each term's rows together, though it prints them by block.
        table = self.table.sort_values("model term", kind="stable")
        # R keeps only three decimals of F, and takes that of "(confounded)" from two such values.
        df1, df2, f = table[["df1", "df2", "F.ratio"]].to_numpy().T
        is_confounded = (table["model term"] == _CONFOUNDED).to_numpy()
        in_f = 5.01e-4 * np.where(is_confounded, 2 * df1.sum() / df1, 1)
        in_p = is_confounded * (f_test(f, df1, df2) - f_test(f + 2 * in_f, df1, df2))
        noise = {"F.ratio": in_f, "Chisq": in_f * df1, "p.value": in_p, "df2": 5.01e-3}
        quantities = quantities_of(table.drop(columns="note", errors="ignore"), noise)
        own = self.r_call(script)
        reason = (
            'R\'s Chisq for "(confounded)" includes the terms above it. Its F times df1 agrees.'
        )
        from_f = Departure(reason, ["Chisq"], {"result": "within(result, Chisq <- F.ratio * df1)"})
        return replace(own, quantities=quantities, departures=[*own.departures, from_f])


@method(generics.tidy, JointTests)
def _tidy(tests: JointTests) -> pd.DataFrame:
    return tests.table.rename(columns=_TIDY_NAMES)


class _Test(NamedTuple):
    term: str
    df1: int
    df2: float
    f: float
    note: str = ""


def joint_tests(
    m: object,
    by: Names = None,
    *,
    at: At = None,
    weights: str = "equal",
    vcov: object = None,
    nesting: bool = True,
) -> JointTests:
    """A test of each main effect and interaction among the marginal means, within each level of `by`.

    With factors alone, these are the type III tests, whatever the contrasts. A covariate is taken at
    one unit to either side of its mean, so a curve is tested only for its slope there, unless `at`
    gives more values.

    R: `emmeans::joint_tests(m)`

    >>> m = fit("breaks ~ wool * tension", dataset("warpbreaks"))
    >>> joint_tests(m)["F.ratio"].round(2).tolist()
    [3.77, 8.5, 4.19]
    """
    check_flags(nesting=nesting)
    m = model_for_means(m)
    grid = reference_grid(m, at, reach=1.0)
    by = predictor_names(by, grid.levels, "by")
    weighting = choose("weights", weights, WEIGHTINGS)
    covariance = covariance_of(m, vcov)
    nests = nesting_of(grid) if nesting else {}
    null_space = _null_space(m)
    blocks = grid.labels(by)
    tests: list[list[_Test]] = [[] for _ in range(len(blocks))]
    tested: list[list[np.ndarray]] = [[] for _ in range(len(blocks))]
    terms = _terms(grid, by, nests)
    is_reduced = False
    for term in terms:
        for block, means, contrasts in _contrasts(grid, term, by, weighting, nests):
            hypothesis, note = _testable(contrasts, means, null_space)
            is_reduced |= "e" in note
            if len(hypothesis):
                tests[block].append(_test(":".join(term), hypothesis, m, covariance, note))
                tested[block].append(hypothesis)
    if (m.aliased or is_reduced) and not nests:
        check_count(grid.size, "cells", m)
        cells = np.vstack([rows.copy() for _, rows in grid.matrix_blocks()])
        for block, own in enumerate(tested):
            means = cells[grid.combination_of(by) == block]
            tests[block] += _confounded(means, own, m, covariance, null_space)
    if not any(tests):
        raise SamefitError("The model has no term that can be tested, apart from any in by.")
    arguments = {"by": by or None, **grid_arguments(grid, at, weighting, nesting)}
    r_call = partial(model_call, "joint_tests", m, covariance, arguments)
    table = _table(tests, blocks, [*map(":".join, terms), _CONFOUNDED])
    return JointTests(table, by, tuple(nesting_messages(nests)), r_call)


def _terms(grid: Grid, by: tuple[str, ...], nesting: Nesting) -> list[tuple[str, ...]]:
    """Each set of predictors that some term holds, with the factors that any is nested in."""
    varying = [name for name in grid.levels if name not in by and len(grid.levels[name]) > 1]
    found = set()
    for term in grid.predictors_of_terms():
        names = [name for name in varying if name in term]
        for size in range(1, len(names) + 1):
            for own in itertools.combinations(names, size):
                whole = {*own, *(outer for name in own for outer in nesting.get(name, ()))}
                found.add(tuple(i for i, name in enumerate(varying) if name in whole))
    ordered = sorted(found, key=lambda places: (len(places), places))
    return [tuple(varying[i] for i in places) for places in ordered]


def _contrasts(
    grid: Grid, term: tuple[str, ...], by: tuple[str, ...], weighting: str, nesting: Nesting
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each `by` block: its number, and the weights of the term's means and of their contrasts.

    A mean of cells that have no weight is unknown, so it gets a column after the coefficients'.
    """
    found = averages(grid, [*term, *by], weighting, nesting)
    unknown = np.flatnonzero(found.shares.sum(axis=1) == 0)
    count = len(found.labels)
    means = np.hstack([found.of_matrix(grid), np.arange(count)[:, None] == unknown])
    outer = [name for name in term if any(name in nesting.get(own, ()) for own in term)]
    crossed = found.labels[[name for name in term if name not in outer]]
    places = {name: grid.levels[name].get_indexer(found.labels[name]) for name in by}
    blocks = grid.numbered(by, places, count)
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        nests = [rows[own] for own in groups_of(found.labels.iloc[rows], outer)]
        methods = ["consec"] * crossed.shape[1]
        parts = [interaction_contrasts(crossed, methods, own)[1] @ means[own] for own in nests]
        yield block, means[rows], np.vstack(parts)


def _null_space(m: Model) -> np.ndarray:
    """A column for each aliased coefficient: a change in the coefficients that no fitted row sees."""
    fit = m.source.without_strata if m.aliased and isinstance(m, IntrablockModel) else m
    aliased = np.delete(np.arange(len(m.design.names)), fit.kept)
    changes = np.zeros((len(m.design.names), len(aliased)))
    if len(aliased):
        assert isinstance(fit, TriangleModel)
        changes[fit.kept] = multiples_in(fit.solution, aliased)
        changes[aliased, np.arange(len(aliased))] = -1
    return changes


def _testable(
    contrasts: np.ndarray, means: np.ndarray, null_space: np.ndarray
) -> tuple[np.ndarray, str]:
    """Independent combinations of `contrasts` that the model can estimate, and R's flags for any loss."""
    count = len(null_space)  # of the coefficients. Any further column is that of an unknown mean.
    null_space = block_diag(null_space, np.eye(means.shape[1] - count))
    sizes = np.abs(means).max(axis=0, initial=0)
    sizes[sizes == 0] = 1
    left, singular, _ = np.linalg.svd(contrasts / sizes, full_matrices=False)
    independent = left[:, singular > 1e-12].T @ contrasts
    note = " d" if len(independent) < len(contrasts) else ""
    gaps = independent @ null_space / (sizes @ np.abs(null_space))
    left, singular, _ = np.linalg.svd(gaps)
    if lost := (singular > 1e-9).sum():
        return left[:, lost:].T @ independent[:, :count], f"{note:2} e"
    return independent[:, :count], note


def _test(
    term: str, weights: np.ndarray, m: Model, covariance: Covariance, note: str = ""
) -> _Test:
    estimate = LinearEstimate(weights, m, covariance, trusted=True)
    df = math.inf if is_asymptotic(m) else float(np.min(estimate.df))
    wald = estimate.joint_test(math.inf)
    return _Test(term, wald.df, df, wald.statistic / wald.df, note)


def _confounded(
    cells: np.ndarray,
    tested: list[np.ndarray],
    m: Model,
    covariance: Covariance,
    null_space: np.ndarray,
) -> list[_Test]:
    """What the contrasts among all the cells add to those of the terms, if anything."""
    of_terms, _ = _testable(np.vstack([cells[:0], *tested]), cells, null_space)
    of_cells, _ = _testable(cells[1:] - cells[0], cells, null_space)
    df = len(of_cells) - len(of_terms)
    if df <= 0:
        return []
    whole = _test(_CONFOUNDED, of_cells, m, covariance)
    explained = len(of_terms) * _test("", of_terms, m, covariance).f if len(of_terms) else 0
    return [whole._replace(df1=df, f=(whole.df1 * whole.f - explained) / df)]


def _table(tests: list[list[_Test]], blocks: pd.DataFrame, order: list[str]) -> pd.DataFrame:
    terms, *numbers, notes = zip(*itertools.chain(*tests))
    df1, df2, f = np.array(numbers, dtype=float)
    own_blocks = np.repeat(np.arange(len(tests)), [len(own) for own in tests])
    columns = {
        "model term": pd.Categorical(terms, order),
        **{name: blocks[name].array.take(own_blocks) for name in blocks},
    }
    columns |= {"df1": df1, "df2": df2, "F.ratio": f}
    if np.isinf(df2).all():
        columns["Chisq"] = f * df1
    columns["p.value"] = f_test(f, df1, df2)
    if any(notes):
        columns["note"] = notes
    return pd.DataFrame(columns)
