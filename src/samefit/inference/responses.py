"""The coefficient tables, covariance and intervals of a model with several responses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..design.coding import MAX_COLUMNS
from ..display import html
from ..errors import SamefitError, listing, probability, warn
from ..generics import method
from ..models.mlm import ONE_AT_A_TIME, MultivariateModel
from ..models.mlm_in_r import estimate_noise
from ..models.statistics import Estimates
from ..recipes.recipe import Recipe, table_quantities
from ..recipes.script import Script
from ..result import Result, with_broom_names
from ..rlang.deparse import deparse
from .coefficients import table_of_tests
from .intervals import interval_table
from .multivariate_tests import MultivariateTests, manova_table
from .summary import Summary, summarize


@dataclass(frozen=True, repr=False, eq=False)
class Summaries(Result):
    """A summary for each response: index it by a response's name, or loop over it.

    `table` has all their coefficient tables, under the response and the term.
    """

    model: MultivariateModel
    table: pd.DataFrame

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.table

    def __getitem__(self, response: str) -> Summary:
        if response not in self.model.responses:
            response = str(response).removeprefix("Response ")  # R's own name for it.
        return summarize(self.model.for_response(response))

    def __len__(self) -> int:
        return len(self.model.labels)

    def __iter__(self) -> Iterator[Summary]:
        return (summarize(self.model.at(j)) for j in range(len(self)))

    def _lines(self) -> list[str]:
        lines = []
        for name, summary in zip(self.model.responses, self):
            lines += [f"Response {name} :", *summary._lines(), ""]
        return lines

    def _repr_html_(self) -> str:
        table = self.table.set_axis([f"{name}: {term}" for name, term in self.table.index])
        return html.page("Linear model", html.code(deparse(self.model.call())), html.table(table))

    def recipe(self, script: Script) -> Recipe:
        noise = {"Estimate": estimate_noise(self.model).T.ravel(), "t value": 1e-10}
        table = self.table.set_axis(self.table.index.get_level_values("term"))
        quantities = table_quantities(table, "do.call(rbind, lapply(result, coef))", noise)
        return Recipe(script.call("summary", self.model), quantities)


def _estimates(m: MultivariateModel) -> Estimates:
    """The kept coefficients, one response after another."""
    errors = np.outer(m.sigma.to_numpy(), m.solutions.shared.unit_errors)
    return Estimates(m.solutions.coefficients.T.ravel(), errors.ravel(), m.df_residual)


def _response_and_term(m: MultivariateModel, terms: pd.Index) -> pd.MultiIndex:
    # Levels in their own order, and not sorted, let pandas look rows up without a warning.
    response_codes, responses = pd.factorize(np.array(m.responses, dtype=object))
    term_codes, distinct_terms = terms.factorize()
    codes = [np.repeat(response_codes, len(terms)), np.tile(term_codes, len(response_codes))]
    names = ["response", "term"]
    return pd.MultiIndex([responses, distinct_terms], codes, names=names, verify_integrity=False)


def _classical_only(vcov: object) -> None:
    if vcov is not None:
        raise SamefitError(f"With several responses, the covariance is classical. {ONE_AT_A_TIME}")


@method(generics.summary, MultivariateModel)
def _summary(
    m: MultivariateModel, vcov: object = None, *, test: str | None = None
) -> Summaries | MultivariateTests:
    _classical_only(vcov)
    return summaries(m) if test is None else manova_table(m, test)


@np.errstate(divide="ignore", invalid="ignore")
def summaries(m: MultivariateModel) -> Summaries:
    perfect = m.solutions.residual_norms <= 1e-15 * m.solutions.lengths
    if m.df_residual and perfect.any():
        names = listing(name for name, exact in zip(m.responses, perfect) if exact)
        warn(f"The fit to {names} is essentially perfect, so its errors and tests mean nothing.")
    return Summaries(m, table_of_tests(_estimates(m), _response_and_term(m, m.kept_names)))


@method(generics.coef, Summaries)
def _coef(s: Summaries) -> pd.DataFrame:
    return s.table


def _stacked_names(m: MultivariateModel) -> pd.Index:
    return pd.Index([f"{name}:{term}" for name in m.given_names for term in m.design.names])


def _with_aliased(m: MultivariateModel, stacked: np.ndarray) -> np.ndarray:
    """Rows for the kept coefficients of each response in turn, with NaN for the aliased ones."""
    by_term = stacked.reshape(len(m.labels), m.rank, stacked.shape[1]).swapaxes(0, 1)
    return m.with_aliased(by_term).swapaxes(0, 1).reshape(-1, stacked.shape[1])


@method(generics.vcov, MultivariateModel)
def _vcov(m: MultivariateModel, type: object = None, cluster: object = None) -> pd.DataFrame:
    _classical_only(type if cluster is None else cluster)
    if (size := len(m.labels) * len(m.design.names)) > MAX_COLUMNS:
        raise SamefitError(
            f"The covariance would have {size:,} rows, and the limit is {MAX_COLUMNS:,}. "
            f"Choose fewer responses. {ONE_AT_A_TIME}"
        )
    root = m.with_aliased(m.solutions.shared.cov_root)
    errors = m.residual_root.T @ m.residual_root / (m.df_residual or np.nan)
    return pd.DataFrame(np.kron(errors, root @ root.T), _stacked_names(m), _stacked_names(m))


@method(generics.confint, MultivariateModel)
def _confint(
    m: MultivariateModel, parm: object = None, level: float = 0.95, vcov: object = None
) -> pd.DataFrame:
    _classical_only(vcov)
    level = probability("level", level)
    limits = _with_aliased(m, np.column_stack(_estimates(m).interval(level)))
    return interval_table(limits, _stacked_names(m), level, parm)


@method(generics.tidy, MultivariateModel, Summaries)
def _tidy(
    given: MultivariateModel | Summaries, conf_int: bool = False, conf_level: float = 0.95
) -> pd.DataFrame:
    s = given if isinstance(given, Summaries) else summaries(given)
    table = with_broom_names(s.table)
    if conf_int:
        limits = _estimates(s.model).interval(probability("conf_level", conf_level))
        table["conf_low"], table["conf_high"] = limits
    return table.reset_index()
