"""What any model's coefficients give: their table, their Wald intervals and their tidy frame."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.coefficients import coefficient_table
from ..display.names import labels
from ..display.numbers import format_numbers, round_to
from ..display.text import matrix
from ..errors import SamefitError, probability, suggestion
from ..generics import method
from ..models.covariance import Covariance
from ..models.estimators import covariance_of
from ..models.in_r import coefficient_noise, zero_weights
from ..models.protocols import Model, TriangleModel
from ..models.statistics import Estimates
from ..recipes.checks import model_check
from ..recipes.recipe import Quantity, table_quantities
from ..recipes.script import Code, Script
from ..result import Result, with_broom_names


def estimates_of(m: Model, covariance: Covariance) -> Estimates:
    """The `LinearEstimate` of the coefficients themselves, without its identity matrix."""
    return Estimates(m.estimates, covariance.errors(), m.df_test)


def coefficient_tests(m: Model, covariance: Covariance) -> pd.DataFrame:
    """R's table of the coefficients that are not aliased."""
    own = estimates_of(m, covariance)
    letter = "t" if own.use_t else "z"
    columns = labels(("Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"))
    values = np.array([own.params, own.bse, own.tvalues, own.pvalues]).T
    return pd.DataFrame(values, m.kept_names, columns, copy=False)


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
        unscaled, names = self.errors_from._replace(unit=1.0), self.model.kept_names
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
        m, table = self.model, self.coefficients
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


def interval_table(
    m: Model, lower: np.ndarray, upper: np.ndarray, level: float, parm: object = None
) -> pd.DataFrame:
    """The limits for the kept columns, as R's `confint` labels them."""
    limits = m.with_aliased(np.column_stack([lower, upper]))
    table = pd.DataFrame(limits, m.names, interval_names(level))
    return table if parm is None else table.iloc[chosen_columns(m, parm)]


def interval_names(level: float) -> list[str]:
    tail = (1 - level) / 2
    shares = format_numbers([100 * tail, 100 * (1 - tail)], 3, fixed=True)
    return [f"{share.strip()} %" for share in shares]


def chosen_columns(m: Model, parm: object) -> list[int]:
    """The positions of the columns that `parm` names, or numbers from 1."""
    return positions_of(m.design.names, parm)


def positions_of(names: list[str], parm: object) -> list[int]:
    positions = []
    for wanted in parm if np.iterable(parm) and not isinstance(parm, str) else [parm]:
        if isinstance(wanted, int | np.integer) and 1 <= wanted <= len(names):
            positions.append(int(wanted) - 1)
        elif wanted in names:
            positions += [j for j, name in enumerate(names) if name == wanted]
        else:
            hint = suggestion(wanted, names)
            raise SamefitError(f"There is no coefficient {wanted!r}; numbers count from 1. {hint}")
    return positions


@method(generics.confint, Model)
def wald_intervals(
    m: Model, parm: object = None, level: float = 0.95, vcov: object = None
) -> pd.DataFrame:
    level = probability("level", level)
    return interval_table(m, *estimates_of(m, covariance_of(m, vcov)).interval(level), level, parm)


@method(generics.tidy, Model)
def _tidy_model(
    m: Model,
    conf_int: bool = False,
    conf_level: float = 0.95,
    vcov: object = None,
    exponentiate: bool = False,
) -> pd.DataFrame:
    s = generics.summary(m, vcov)
    assert isinstance(s, ModelSummary)
    return _tidy_summary(s, conf_int, conf_level, exponentiate=exponentiate)


@method(generics.tidy, ModelSummary)
def _tidy_summary(
    s: ModelSummary,
    conf_int: bool = False,
    conf_level: float = 0.95,
    vcov: object = None,
    exponentiate: bool = False,
) -> pd.DataFrame:
    if vcov is not None:
        return _tidy_model(s.model, conf_int, conf_level, vcov, exponentiate)
    table = with_broom_names(s.with_aliased())
    if conf_int:
        limits = generics.confint(s.model, level=conf_level, vcov=s.errors_from.estimator)
        table[["conf_low", "conf_high"]] = limits.to_numpy()
    if exponentiate:  # as in broom, the error stays on the scale of the link
        scaled = table.columns.intersection(["estimate", "conf_low", "conf_high"])
        table[scaled] = np.exp(table[scaled])
    return table.reset_index(names="term")


def _interval_check(m: TriangleModel) -> Quantity:
    limits, noise = generics.confint(m), m.with_aliased(coefficient_noise(m))[:, None]
    withheld = limits.isna().all(axis=1).to_numpy() & m.coefficients.notna().to_numpy()
    if not m.df_residual or not withheld.any():
        return Quantity(limits, "rbind(confint(result))", noise)
    # Under separation, R makes up limits for estimates that do not exist.
    if withheld[m.kept].all():
        raise SamefitError("There are no intervals to check.")
    places = ", ".join(map(str, np.flatnonzero(~withheld) + 1))
    code = f"confint(result)[c({places}), , drop = FALSE]"
    return Quantity(limits[~withheld], code, noise[~withheld])


def _covariance_check(m: TriangleModel) -> Quantity:
    errors = m.with_aliased(m.covariance.errors())
    return Quantity(generics.vcov(m), "vcov(result)", 1e-12 * np.outer(errors, errors))


model_check("confint", _interval_check, partial(zero_weights, touches=None))
model_check("vcov", _covariance_check)
