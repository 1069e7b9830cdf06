"""The table of coefficients, and what the summaries of all models share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.coefficients import coefficient_table
from ..display.names import labels
from ..display.numbers import round_to
from ..display.text import matrix
from ..generics import method
from ..models.covariance import Covariance
from ..models.in_r import coefficient_noise
from ..models.protocols import Model, TriangleModel
from ..models.statistics import Estimates
from ..recipes.recipe import Quantity, table_quantities
from ..recipes.script import Code, Script
from ..result import Result, with_broom_names


def table_of_tests(estimates: Estimates, names: pd.Index) -> pd.DataFrame:
    """R's four columns: the estimates, their errors, t or z, and the p-values."""
    letter = "t" if estimates.use_t else "z"
    columns = labels(("Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"))
    values = np.array([estimates.params, estimates.bse, estimates.tvalues, estimates.pvalues]).T
    return pd.DataFrame(values, names, columns, copy=False)


def coefficient_tests(m: Model, covariance: Covariance) -> pd.DataFrame:
    """Of the coefficients that are not aliased."""
    return table_of_tests(Estimates(m.estimates, covariance.errors(), m.df_test), m.kept_names)


@dataclass(frozen=True, repr=False, eq=False)
class ModelSummary(Result):
    """What the summaries of all models share. `coefficients` leaves out aliased columns, as R's does."""

    model: TriangleModel
    coefficients: pd.DataFrame
    errors_from: Covariance
    shows_correlation: bool

    @property
    def table(self) -> pd.DataFrame:
        return self.coefficients

    @property
    def covariance(self) -> str | None:
        """The name of a robust covariance."""
        return self.errors_from.name

    @property
    def df(self) -> tuple[int, int, int]:
        """The rank, the residual degrees of freedom and the number of columns."""
        return self.model.rank, self.model.df_residual, len(self.model.design.names)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        names = self.model.kept_names
        return pd.DataFrame(self.model.covariance._replace(unit=1.0).matrix(), names, names)

    @property
    @np.errstate(divide="ignore", invalid="ignore")
    def correlation(self) -> pd.DataFrame:
        """Between the coefficients."""
        unscaled = self.errors_from._replace(unit=1.0)
        names = self.model.kept_names
        directions = unscaled.root / unscaled.errors()[:, None]
        return pd.DataFrame(unscaled.matrix(directions), names, names)

    def with_aliased(self) -> pd.DataFrame:
        values = self.model.with_aliased(self.coefficients.to_numpy())
        return pd.DataFrame(values, self.model.names, self.coefficients.columns)

    def _coefficient_lines(self) -> list[str]:
        rank, _, columns = self.df
        if not columns:
            return ["No Coefficients"]
        heading = "Coefficients:"
        if rank < columns:
            heading += f" ({columns - rank} not defined because of singularities)"
        return [heading, *coefficient_table(self.with_aliased())]

    def _correlation_lines(self) -> list[str]:
        """The triangle below the diagonal."""
        if not self.shows_correlation or self.df[0] < 2:
            return []
        table = self.correlation
        rounded = round_to(table.to_numpy(), 2) + 0.0  # adding zero turns -0.0 into 0.0
        cells = np.char.mod("%5.2f" if (rounded < 0).any() else "%.2f", rounded)
        below = np.where(np.tri(len(table), k=-1), cells, "")[1:, :-1]
        rows, columns = list(table.index[1:]), list(table.columns[:-1])
        lines = matrix(rows, columns, below.T.tolist(), right=False)
        return ["", "Correlation of Coefficients:", *lines]

    def _html_table(self, **more: np.ndarray) -> str:
        table = self.with_aliased().assign(**more)
        notes = []
        if aliased := self.df[2] - self.df[0]:
            notes.append(f"{aliased} not defined because of singularities")
        correlation = html.table(self.correlation) if self.shows_correlation else ""
        return html.table(table, blank="NA") + html.notes(notes) + correlation

    def _table_in_r(self, script: Script) -> tuple[str, dict[str, Quantity]]:
        """R's call for this summary, and the quantities of its coefficients."""
        m = self.model
        table = self.coefficients
        noise = {"Estimate": coefficient_noise(m), table.columns[2]: 1e-10}
        covariance = self.errors_from.in_r(m, script)
        if covariance is None:
            call = script.call("summary", m, correlation=self.shows_correlation or None)
            quantities = table_quantities(table, "coef(result)", noise)
            if self.shows_correlation:
                quantities["correlation"] = Quantity(self.correlation, "result$correlation", 1e-12)
            return call, quantities
        # Unless it is told otherwise, coeftest takes z for every glm.
        is_glm_with_t = m.call().function == "glm" and np.isfinite(m.df_test)
        df = Code(f"df.residual({script.name(m)})") if is_glm_with_t else None
        call = script.call("lmtest::coeftest", m, Code(covariance), df=df)
        noise["Std. Error"] = 1e-7 * m.covariance.errors()  # the root of a variance that is zero
        quantities = table_quantities(table, "result", noise)
        # The estimates can be checked even where R cannot rebuild the covariance.
        estimates = f".column(coef(summary({script.name(m)})), 1)"
        quantities["Estimate"] = quantities["Estimate"]._replace(code=estimates)
        return call, quantities


@method(generics.coef, ModelSummary)
def _coef(s: ModelSummary) -> pd.DataFrame:
    return s.coefficients


@method(generics.tidy, Model, ModelSummary)
def _tidy(
    given: Model | ModelSummary,
    conf_int: bool = False,
    conf_level: float = 0.95,
    vcov: object = None,
    exponentiate: bool = False,
) -> pd.DataFrame:
    m = given.model if isinstance(given, ModelSummary) else given
    is_ready = isinstance(given, ModelSummary) and vcov is None
    s = given if is_ready else generics.summary(m, vcov)
    assert isinstance(s, ModelSummary)
    table = with_broom_names(s.with_aliased())
    if conf_int:
        limits = generics.confint(m, level=conf_level, vcov=s.errors_from.estimator)
        table[["conf_low", "conf_high"]] = limits.to_numpy()
    if exponentiate:  # as in broom, the error stays on the scale of the link
        scaled = table.columns.intersection(["estimate", "conf_low", "conf_high"])
        table[scaled] = np.exp(table[scaled])
    return table.reset_index(names="term")
