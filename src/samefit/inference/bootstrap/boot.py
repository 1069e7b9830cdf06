"""car's `Boot`: the result, its intervals and its recipe."""

import secrets
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ... import generics
from ...data.source import checks_data_once
from ...display import html
from ...display.text import number_table
from ...errors import SamefitError, choose, probability, warn, whole_number
from ...generics import method
from ...models.in_r import coefficient_noise
from ...models.protocols import TriangleModel, require
from ...recipes.recipe import Quantity, Recipe, table_quantities
from ...recipes.script import Script
from ...result import Result
from ..intervals import interval_table
from ..table import table_of
from . import in_r, intervals
from .resampling import Resamples, frequencies, replicates

MAX_RESAMPLES = 1_000_000
_INTERVALS = {"norm": intervals.normal, "basic": intervals.basic, "perc": intervals.percentile}


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Result):
    """`t` has the coefficients of each resample, or NaN where it could not estimate them all."""

    table: pd.DataFrame
    t: pd.DataFrame
    model: TriangleModel
    method: str
    resamples: Resamples

    @property
    def t0(self) -> pd.Series:
        return self.model.coefficients

    @property
    def seed(self) -> int:
        """The one given, or else the one that was drawn."""
        return self.resamples.seed

    def _heading(self) -> str:
        return f"Number of bootstrap replications R = {int(self.table['R'].iloc[0])} "

    def _lines(self) -> list[str]:
        return ["", self._heading(), *number_table(self.table.drop(columns="R"), digits=5)]

    def _repr_html_(self) -> str:
        table = html.table(self.table.drop(columns="R"))
        return html.page(f"Bootstrap of {self.method}s", table, html.notes([self._heading()]))

    def recipe(self, script: Script) -> Recipe:
        m = self.model
        errors = self.table["bootSE"].to_numpy()
        noise = coefficient_noise(m) + 1e-9 * errors
        noises = dict.fromkeys(self.table.columns[1:], noise)
        bootstrap = script.assign(
            "bootstrap", Recipe(in_r.refitting(m, self.resamples, self.method, script))
        )
        quantities = table_quantities(self.table, noise=noises)
        quantities["t"] = Quantity(self.t, f"{bootstrap}$t", m.with_aliased(noise))
        varies = errors > noise  # boot.ci has no interval for a coefficient that never does
        for kind in [*_INTERVALS, "bca"]:
            if (limits := _limits(self, 0.95, kind)) is not None:
                code = in_r.limits(bootstrap, script.code(m.kept[varies] + 1), kind)
                quantities[f"confint {kind}"] = Quantity(limits[varies], code, noise[varies, None])
        return Recipe(f"summary({bootstrap})", quantities)


@checks_data_once
def boot(
    m: TriangleModel, R: int = 999, method: str = "case", seed: int | None = None
) -> Bootstrap:
    """The bootstrap of the coefficients, from `R` resamples of the rows or of the residuals.

    `method` is "case" or, for least squares, "residual". The same `seed` gives the same resamples.
    `confint(b, type="bca")` gives intervals; the other types are "perc", "basic" and "norm".

    R: `car::Boot(m, R = 999)`

    >>> b = boot(fit("mpg ~ wt", dataset("mtcars")), seed=1)
    >>> b.table["bootSE"].round(1).tolist(), confint(b).shape
    ([2.3, 0.7], (2, 2))
    """
    m = require(m, TriangleModel)
    count = whole_number("R", R, least=2)
    if count > MAX_RESAMPLES:
        raise SamefitError(f"R can be at most {MAX_RESAMPLES:,}.")
    method = choose("method", method, ["case", "residual"])
    if seed is None:
        seed = secrets.randbits(32)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise SamefitError(f"seed must be a whole number of at least 0, not {seed!r}.")
    if not (m.rank and m.df_residual):
        raise SamefitError("boot needs a model with coefficients and residual degrees of freedom.")
    resamples = Resamples(count, m.nobs, int(seed))
    t = replicates(m, resamples, method)
    complete = t[~np.isnan(t[:, 0])]
    if len(complete) < count:
        lost = (
            f"{count - len(complete):,} of the {count:,} resamples cannot estimate every "
            "coefficient, as when they miss a rare level"
        )
        if len(complete) < 2:
            raise SamefitError(f"{lost}. Merge such levels.")
        warn(f"{lost}, and are left out.")
    columns = {
        "R": np.full(m.rank, len(complete)),
        "original": m.estimates,
        "bootBias": complete.mean(axis=0) - m.estimates,
        "bootSE": intervals.standard_errors(complete),
        "bootMed": np.median(complete, axis=0),
    }
    frame = pd.DataFrame(m.with_aliased(t.T).T, columns=m.names)
    return Bootstrap(table_of(columns, m.kept_names), frame, m, method, resamples)


def _limits(b: Bootstrap, level: float, kind: str) -> np.ndarray | None:
    """For the kept columns. None if there are too few resamples for BCa."""
    t = b.t.to_numpy()[:, b.model.kept]
    is_complete = ~np.isnan(t[:, 0])
    arguments = b.model.estimates, t[is_complete], np.array([1 - level, 1 + level]) / 2
    if kind != "bca":
        return _INTERVALS[kind](*arguments)
    if is_complete.sum() < b.resamples.size:
        return None
    counts = np.vstack([frequencies(batch) for batch in b.resamples.batches()])
    return intervals.bca(*arguments, counts[is_complete])


@method(generics.confint, Bootstrap)
def _confint(
    b: Bootstrap, parm: object = None, level: float = 0.95, type: str = "bca"
) -> pd.DataFrame:
    level = probability("level", level)
    kind = "perc" if type == "percentile" else choose("type", type, ["bca", *_INTERVALS])
    limits = _limits(b, level, kind)
    if limits is None:
        warn(
            f"BCa needs more resamples than the {b.resamples.size:,} rows, and some on each side of "
            'every estimate, so these are percentile intervals. Raise R, or give type="perc".'
        )
        return _confint(b, parm, level, "perc")
    return interval_table(b.model.with_aliased(limits), b.model.names, level, parm)


@method(generics.summary, Bootstrap)
def _summary(b: Bootstrap) -> Bootstrap:
    return b


@method(generics.vcov, Bootstrap)
def _vcov(b: Bootstrap) -> pd.DataFrame:
    return b.t.iloc[:, b.model.kept].dropna().cov()


@method(generics.tidy, Bootstrap)
def _tidy(b: Bootstrap, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    names = {"original": "statistic", "bootBias": "bias", "bootSE": "std_error"}
    table = b.table[list(names)].rename(columns=names)
    if conf_int:
        limits = _confint(b, level=conf_level, type="perc")
        table[["conf_low", "conf_high"]] = limits.to_numpy()[b.model.kept]
    return table.reset_index(names="term")
