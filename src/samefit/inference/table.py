"""The result that R calls an `anova`, and the F tests in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from .. import generics
from ..display import html
from ..display.coefficients import anova_table
from ..display.names import labels
from ..generics import method
from ..linalg.least_squares import Solution
from ..recipes.recipe import Recipe, table_quantities
from ..recipes.script import Script
from ..result import RCall, TableResult, with_broom_names

_SUMS = re.compile("Sq|RSS|Dev")
_STATISTICS = re.compile("^F|Chisq$|LRT|dev|Rao")


@dataclass(frozen=True, repr=False, eq=False)
class Anova(TableResult):
    """A table of tests under its heading. Index it by column, as in `a["Pr(>F)"]`."""

    heading: tuple[str, ...]
    r_call: RCall
    undefined: tuple[int, ...] = ()  # rows in which NaN is 0/0, and not a blank
    models: tuple[str, ...] = ()  # the formulas, where each row is a model

    def _lines(self) -> list[str]:
        return [*self.heading, *anova_table(self.table, self.undefined)]

    def _repr_html_(self) -> str:
        title, *rest = (line for line in self.heading if line)
        return html.page(title, *map(html.code, rest), html.table(self.table))

    def recipe(self, script: Script) -> Recipe:
        # R takes a sum of squares as a difference, so the largest sets the noise in all.
        sums = self.table.filter(regex=_SUMS).to_numpy()
        largest = np.abs(sums[np.isfinite(sums)]).max(initial=0)
        noise = {name: 1e-10 for name in self.table if _STATISTICS.search(name)}
        noise |= {name: 1e-13 * largest for name in self.table if _SUMS.search(name)}
        own = self.r_call(script)
        quantities = table_quantities(self.table, noise=noise)
        return replace(own, quantities=quantities | dict(own.quantities))


def with_terms(a: Anova) -> pd.DataFrame:
    """The table with a column "term" for its rows' names, or for the models' formulas."""
    table = a.table.set_axis(list(a.models)) if a.models else a.table
    return table.reset_index(names="term")


@method(generics.tidy, Anova)
def _tidy(a: Anova) -> pd.DataFrame:
    return with_broom_names(with_terms(a))


def f_test(f: ArrayLike, df: ArrayLike, df_residual: ArrayLike) -> np.ndarray:
    """The p-value. With infinite residual df, it is that of the chi-squared test."""
    if np.isinf(df_residual).all():
        return np.asarray(special.chdtrc(df, np.multiply(f, df)))
    return np.asarray(special.fdtrc(df, df_residual, f))


def f_columns(
    roots: ArrayLike, df: ArrayLike, sigma: ArrayLike, df_residual: ArrayLike
) -> dict[str, np.ndarray]:
    """From the roots of the sums of squares, which do not overflow. No df gives NaN."""
    df = np.where(np.asarray(df) > 0, df, np.nan)
    with np.errstate(all="ignore"):
        f = (np.asarray(roots) / sigma) ** 2 / df
    return {"F value": f, "Pr(>F)": f_test(f, df, df_residual)}


def sums_table(
    solution: Solution, names: Sequence[str], df: ArrayLike, roots: ArrayLike
) -> pd.DataFrame:
    """A row for each of `names`, from its df and the root of its sum of squares; then the residuals."""
    df_residual = solution.df_residual
    tests = f_columns(np.append(roots, np.nan), np.append(df, 0), solution.sigma, df_residual)
    df = np.append(df, df_residual)
    sums = squares(np.append(roots, solution.residual_norm))
    columns = {"Df": df, "Sum Sq": sums, "Mean Sq": sums / np.where(df, df, np.nan), **tests}
    return table_of(columns, [*names, "Residuals"])


def falls(values: ArrayLike) -> np.ndarray:
    """From each value to the next. The first has none before it, and gets NaN."""
    return -np.diff(values, prepend=np.nan)


def change_tests(
    f: np.ndarray, df: np.ndarray, df_residual: float, test: str
) -> dict[str, np.ndarray]:
    """The "F" or chi-squared test of each change between models, from its F and its signed df.

    A negative F, from models that are not nested, has no test.
    """
    f = np.where(f < 0, np.nan, f)
    df = np.abs(df)
    if test == "F":
        return {"F": f, "Pr(>F)": f_test(f, df, df_residual)}
    return {"Pr(>Chi)": f_test(f, df, np.inf)}


def squares(roots: ArrayLike) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.square(np.asarray(roots, dtype=float))


def table_of(columns: Mapping[str, ArrayLike], rows: Sequence[object]) -> pd.DataFrame:
    values = np.array(list(columns.values()), dtype=float).T
    return pd.DataFrame(values, rows, labels(tuple(columns)), copy=False)
