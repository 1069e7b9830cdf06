"""The tests in `summary(manova(...))`, and in `anova` of models with several responses.

Each test is a function of the eigenvalues of E⁻¹H, where H and E are the cross-products of a term
and of the residuals. The F approximations are the usual ones (Rencher and Christensen, 2012,
section 6.1; Rao's for Wilks). statsmodels has another for Hotelling-Lawley than R, so it is not used.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from .. import generics
from ..display import html
from ..errors import SamefitError, choose
from ..generics import method
from ..linalg.lengths import NOISE, norms
from ..models.mlm import ONE_AT_A_TIME, MultivariateModel
from ..models.mlm_in_r import without_weights
from ..models.protocols import require
from ..recipes.recipe import Departure, Recipe, table_quantities
from ..recipes.script import Code, Script
from ..result import with_broom_names
from . import nesting
from .table import Anova, f_test, with_terms

TESTS = ["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]
_TITLE = "Analysis of Variance Table"
_BROOM_NAMES = dict(zip(TESTS, ["pillai", "wilks", "hl", "roy"])) | {
    "approx F": "statistic",
    "num Df": "num_df",
    "den Df": "den_df",
    "Gen.var.": "generalized_variance",
}
# R's table for a manova, unlike its anova, allows for weights.
_AS_MANOVA = 'structure({model}, class = c("manova", "maov", "aov", "mlm", "lm"))'


@dataclass(frozen=True, repr=False, eq=False)
class MultivariateTests(Anova):
    """A table of multivariate tests. Index it by column, as in `a["Pillai"]`."""

    def _repr_html_(self) -> str:
        lines = [line for line in self.heading[1:] if line]
        return html.page("Multivariate tests", *map(html.code, lines), html.table(self.table))

    def recipe(self, script: Script) -> Recipe:
        noise = dict.fromkeys([*TESTS, "approx F"], 1e-12) | {"Wilks": 0.0}
        code = "(if (is.data.frame(result)) result else result$stats)"
        return replace(self.r_call(script), quantities=table_quantities(self.table, code, noise))


@method(generics.tidy, MultivariateTests)
def _tidy(a: MultivariateTests) -> pd.DataFrame:
    return with_broom_names(with_terms(a).rename(columns=_BROOM_NAMES))


@np.errstate(all="ignore")
def _test_row(test: str, eigenvalues: np.ndarray, p: int, q: int, df_residual: int) -> list[float]:
    """The statistic, F, its two df and its p-value, for `p` responses and a term with `q` df."""
    s = np.float64(min(p, q))
    larger = max(p, q)
    df: tuple[float, float]
    if test == "Pillai":
        statistic = (eigenvalues / (1 + eigenvalues)).sum()
        # This is s less the statistic, which would lose its digits for a very large effect.
        shortfall = (1 / (1 + eigenvalues)).sum() - (len(eigenvalues) - s)
        ratio = statistic / shortfall
        df = (s * larger, s * (df_residual - p + s))
    elif test == "Wilks":
        statistic = np.prod(1 / (1 + eigenvalues))
        t = np.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1.0
        ratio = np.expm1(np.log1p(eigenvalues).sum() / t)
        df = (p * q, (df_residual - (p - q + 1) / 2) * t - (p * q - 2) / 2)
    elif test == "Hotelling-Lawley":
        statistic = eigenvalues.sum()
        ratio = statistic / s
        df = (s * larger, s * (df_residual - p - 1) + 2)
    else:
        statistic = eigenvalues.max()
        ratio = statistic
        df = (larger, df_residual - larger + q)
    f = ratio * df[1] / df[0]
    return [statistic, f, *df, float(f_test(max(f, 0), *df))]


def _test_names(test: str) -> list[str]:
    return [test, "approx F", "num Df", "den Df", "Pr(>F)"]


def _error_root(m: MultivariateModel) -> np.ndarray:
    """The triangle of the residuals, which the tests need to be of full rank."""
    count = len(m.labels)
    if m.df_residual < count:
        raise SamefitError(
            f"The tests need as many residual degrees of freedom as the {count} responses, "
            f"and there are {m.df_residual}. Use fewer responses or terms."
        )
    root = m.residual_root
    least = np.maximum(1e-7 * norms(root), 1e3 * NOISE * m.solutions.lengths)
    dependent = np.abs(root.diagonal()) <= least
    if dependent.any():
        raise SamefitError(
            f"The residuals of {m.responses[dependent.argmax()]} are zero, or a combination of "
            "those of the responses before it, so the tests are undefined. Leave it out."
        )
    return root


def _relative_to(error_root: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`rows`, in the coordinates in which the residuals' cross-products are the identity."""
    return np.asarray(solve_triangular(error_root, rows.T, trans="T").T)


def term_effects(m: MultivariateModel, intercept: bool) -> dict[str, np.ndarray]:
    """Each term's rows of the effects. One whose columns are all aliased has none."""
    assign = m.design.assign[m.kept]
    names = dict(enumerate(["(Intercept)", *m.terms.labels], -1))
    present = [term for term in np.unique(assign) if term >= 0 or intercept]
    return {names[term]: m.solutions.effects[assign == term] for term in present}


def manova_table(m: MultivariateModel, test: str, intercept: bool = False) -> MultivariateTests:
    """Each term after those before it."""
    test = choose("test", test, TESTS)
    root = _error_root(m)
    rows = {}
    for name, effects in term_effects(m, intercept).items():
        eigenvalues = np.linalg.svd(_relative_to(root, effects), compute_uv=False) ** 2
        df = len(effects)
        rows[name] = [df, *_test_row(test, eigenvalues, len(root), df, m.df_residual)]
    values = [*rows.values(), [m.df_residual, *np.full(5, np.nan)]]
    table = pd.DataFrame(values, [*rows, "Residuals"], ["Df", *_test_names(test)], dtype=float)
    return MultivariateTests(table, (), partial(_manova_recipe, m, test, intercept))


def _manova_recipe(m: MultivariateModel, test: str, intercept: bool, script: Script) -> Recipe:
    model = script.name(m)
    if m.call().function == "lm":
        model = _AS_MANOVA.format(model=model)
    return _recipe(partial(script.call, "summary", Code(model), intercept=intercept or None), test)


def _recipe(call: Callable[..., str], test: str) -> Recipe:
    if test != "Pillai":
        return Recipe(call(test=test))
    reason = (
        "R's F from Pillai's trace loses digits for a very large effect. "
        "On one degree of freedom all the tests have the same F, and R's others agree."
    )
    departure = Departure(reason, ["approx F", "Pr(>F)"], {"result": call(test="Roy")})
    return Recipe(call(test=test), departures=[departure])


@method(generics.anova, MultivariateModel)
def _anova(
    m: MultivariateModel, *others: object, type: int | str = 1, test: str = "Pillai"
) -> MultivariateTests:
    if nesting.table_type(type, others) != "1":
        raise SamefitError(
            "With several responses, the table is sequential. To test a term after the others, "
            f"put it last, or compare two models. {ONE_AT_A_TIME}"
        )
    test = choose("test", test, TESTS)
    if others:
        return _comparison([m, *(require(other, MultivariateModel) for other in others)], test)
    tests = replace(manova_table(m, test, intercept=True), heading=(_TITLE, ""))
    return tests if m.has_weights else replace(tests, r_call=partial(_anova_recipe, [m], test))


def _comparison(models: Sequence[MultivariateModel], test: str) -> MultivariateTests:
    """Each model against the one before it, with the residuals of the largest."""
    nesting.check_comparable(models)
    largest = min(models, key=lambda m: m.df_residual)
    root = _error_root(largest)
    count = len(largest.labels)
    relative = [_relative_to(root, m.residual_root) for m in models]
    rows = []
    for j, m in enumerate(models):
        log_determinant = 2 * np.log(np.abs(m.residual_root.diagonal())).sum()
        variance = math.exp(log_determinant / count) / m.df_residual
        df = math.nan
        tests = [math.nan] * 5
        if j:
            df = m.df_residual - models[j - 1].df_residual
            change = relative[j].T @ relative[j] - relative[j - 1].T @ relative[j - 1]
            eigenvalues = np.linalg.eigvalsh(np.sign(df) * change)
            tests = _test_row(test, eigenvalues, count, abs(df), largest.df_residual)
        rows.append([m.df_residual, df, variance, *tests])
    columns = ["Res.Df", "Df", "Gen.var.", *_test_names(test)]
    table = pd.DataFrame(rows, range(1, len(models) + 1), columns, dtype=float)
    return MultivariateTests(
        table,
        nesting.models_heading(_TITLE, models),
        partial(_anova_recipe, models, test),
        undefined=tuple(np.flatnonzero(table["Df"] == 0).tolist()),
        models=tuple(m.formula for m in models),
    )


def _anova_recipe(models: Sequence[MultivariateModel], test: str, script: Script) -> Recipe:
    fits = [Code(without_weights(m, script.name(m))) for m in models]
    return _recipe(partial(script.call, "anova", *fits), test)
