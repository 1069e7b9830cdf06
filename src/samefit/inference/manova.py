"""`manova`: a model with several responses that prints and sums up as an analysis of variance."""

from dataclasses import dataclass, replace

import pandas as pd

from .. import generics
from ..display import html
from ..errors import SamefitError
from ..generics import method
from ..linalg.lengths import norms
from ..models.by_row import dropped_lines
from ..models.mlm import MultivariateModel, has_several_responses
from ..models.specification import check_contrasts, specify
from ..rlang.deparse import deparse_lines
from ..rlang.tree import Call
from .multivariate_tests import MultivariateTests, manova_table, term_effects
from .sums import sums_lines


@dataclass(frozen=True, eq=False, repr=False)
class Manova(MultivariateModel):
    """What `manova` returns: a model that prints its sums of squares, and whose summary tests them."""

    def call(self) -> Call:
        return replace(super().call(), function="manova")

    def _shown_call(self) -> Call:
        """R does not name the formula in a call of `manova`."""
        call = self.call()
        if call.function != "manova":
            return call
        return replace(call, names=(None, *call.names[1:]))

    def _sums(self) -> pd.DataFrame:
        """A column for each term, with each response's sum of squares and then the df."""
        effects = term_effects(self, intercept=False)
        sums = {name: [*norms(rows) ** 2, len(rows)] for name, rows in effects.items()}
        if self.df_residual:
            sums["Residuals"] = [*self.deviance, self.df_residual]
        names = self.labels if any(self.given_names) else [f"resp {j}" for j in self.labels]
        return pd.DataFrame(sums, [*names, "Deg. of Freedom"], dtype=float)

    def _lines(self) -> list[str]:
        first, *rest = deparse_lines(self._shown_call())
        table = self._sums()
        shared = self.solutions.shared
        terms = sums_lines(table.iloc[:-1], table.iloc[-1], self.sigma.tolist(), shared)
        return ["Call:", f"   {first}", *rest, "", *terms, *dropped_lines(self, layout="{}")]

    def _repr_html_(self) -> str:
        call = html.code(" ".join(deparse_lines(self._shown_call())))
        return html.page("Multivariate analysis of variance", call, html.table(self._sums()))


def manova(formula: str, data: object = None, **arguments: object) -> Manova:
    """Fit several responses for a multivariate analysis of variance. The arguments are `fit`'s.

    Its `summary` tests each term after those before it, by `test="Pillai"`, `"Wilks"`,
    `"Hotelling-Lawley"` or `"Roy"`.

    R: `summary(manova(cbind(Sepal.Length, Petal.Length) ~ Species, iris), test = "Wilks")`

    >>> m = manova("cbind(Sepal.Length, Petal.Length) ~ Species", dataset("iris"))
    >>> summary(m, test="Wilks")["approx F"].round(2).tolist()
    [292.56, nan]
    """
    written, rows = specify(formula, data, **arguments)
    if rows.terms.error:
        raise SamefitError("Error strata take one response at a time, in aov().")
    if not has_several_responses(rows):
        raise SamefitError(
            "manova needs several responses, as in cbind(a, b) ~ x. For one, use aov."
        )
    m = Manova.of(written, rows)
    check_contrasts(m.settings, m.design)
    return m


@method(generics.summary, Manova)
def _summary(m: Manova, test: str = "Pillai", intercept: bool = False) -> MultivariateTests:
    return manova_table(m, test, intercept)


@method(generics.tidy, Manova)
def _tidy_manova(m: Manova, test: str = "Pillai") -> pd.DataFrame:
    return generics.tidy(manova_table(m, test))
