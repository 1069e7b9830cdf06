"""Cohen's d, with its interval from the noncentral t distribution (Steiger and Fouladi, 1997)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from scipy import optimize, special, stats

from .. import generics
from ..display import html
from ..display.numbers import format_number
from ..errors import check_flags, finite_number, probability
from ..experiments.effect_sizes import effect_size_lines
from ..inference.alternatives import choose_alternative, sided, tail_chance
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Code, Script
from ..result import Result
from .inputs import one_or_two
from .means import difference
from .moments import group_moments
from .samples import Samples

_SEARCH = "effectsize stops its search for the interval's ends after a few digits."
# The ends to full precision. R's pt loses digits as ncp grows, so its integral is taken.
_FINER = """local({{
  test <- {t_test}; t <- test$statistic[[1]]; df <- test$parameter[[1]]
  d <- function(mu) {effect}[[1]]
  below <- function(ncp) integrate(function(z) dnorm(z) * pnorm(t * sqrt(qchisq(pnorm(z), df) / df) - ncp),
                                   -8, 8, rel.tol = 1e-12, subdivisions = 1000)$value
  end <- function(p) uniroot(function(ncp) below(ncp) - p, t + c(-1, 1), extendInt = "downX", tol = 1e-13)$root
  ends <- c(end(1 - {chance}), end({chance})) * (d({mu} - test$stderr) - d({mu}))
  ifelse(is.finite(c(result$CI_low, result$CI_high)), ends, c(-Inf, Inf))
}})"""


@dataclass(frozen=True, repr=False, eq=False)
class CohensD(Result):
    """A standardized difference. `options` are the arguments that gave it."""

    estimate: float
    conf_int: tuple[float, float] | None
    options: Mapping[str, object]
    samples: Samples

    @property
    def table(self) -> pd.DataFrame:
        row = {"Hedges_g" if self.options["adjust"] else "Cohens_d": self.estimate}
        if self.conf_int:
            row |= {"CI": self._level, "CI_low": self.conf_int[0], "CI_high": self.conf_int[1]}
        return pd.DataFrame([row])

    @property
    def _level(self) -> float:
        return probability("ci", self.options["ci"])

    @property
    def _title(self) -> str:
        return "Hedges' g" if self.options["adjust"] else "Cohen's d"

    def _cells(self) -> dict[str, str]:
        is_whole = float(self.estimate).is_integer()
        cells = {self._title: f"{self.estimate:z.0f}" if is_whole else _two_decimals(self.estimate)}
        if self.conf_int:
            ends = ", ".join(map(_two_decimals, self.conf_int))
            cells[f"{format_number(100 * self._level)}% CI"] = f"[{ends}]"
        return cells

    def _notes(self) -> list[str]:
        notes = []
        if mu := self.options["mu"]:
            notes.append(f"- Deviation from a difference of {mu:.15g}.")
        if self.samples.is_two_sample:
            pooling = "pooled" if self.options["pooled_sd"] else "un-pooled"
            notes.append(f"- Estimated using {pooling} SD.")
        if self.conf_int and self.options["alternative"] == "less":
            notes.append("- One-sided CIs: lower bound fixed at [-Inf].")
        if self.conf_int and self.options["alternative"] == "greater":
            notes.append("- One-sided CIs: upper bound fixed at [Inf].")
        return notes

    def _lines(self) -> list[str]:
        cells = {heading: [text] for heading, text in self._cells().items()}
        return effect_size_lines(cells, self._notes())

    def _repr_html_(self) -> str:
        table = html.table(pd.DataFrame(self._cells(), index=[""]))
        return html.page(
            self._title, html.code(self.samples.data_name), table, html.notes(self._notes())
        )

    def recipe(self, script: Script) -> Recipe:
        samples = self.samples
        options = dict(self.options)
        options |= {"paired": samples.paired_in_r, "ci": options["ci"] or Code("NULL")}
        call = _call(samples, options, script)
        quantities = {"estimate": Quantity(self.estimate, "result[[1]]", 1e-13)}
        if self.conf_int is None:
            return samples.recipe(script, Recipe(call, quantities))
        ends = pd.Series(self.conf_int, ["lower", "upper"])
        quantities["interval"] = Quantity(ends, "c(result$CI_low, result$CI_high)", 1e-11, True)
        t_options = {"mu": options["mu"], "var_equal": options["pooled_sd"]}
        shifted = options | {"mu": Code("mu"), "ci": Code("NULL")}
        finer = _FINER.format(
            t_test=samples.call(script, "t.test", paired=samples.paired_in_r, **t_options),
            effect=_call(samples, shifted, script),
            chance=script.code(tail_chance(str(options["alternative"]), self._level)),
            mu=script.code(options["mu"]),
        )
        search = Departure(_SEARCH, ["interval"], instead={"interval": finer})
        return samples.recipe(script, Recipe(call, quantities, [search]))


def _call(samples: Samples, options: Mapping[str, object], script: Script) -> str:
    others = dict(options, verbose=False)
    pooling = Code(f"pooled_sd = {script.code(others.pop('pooled_sd'))}")  # it keeps its underscore
    return script.call("effectsize::cohens_d", *samples.arguments(script), pooling, **others)


def _two_decimals(value: float) -> str:
    if math.isinf(value):
        return format_number(value)
    return f"{value:z.2f}" if value == 0 or 0.01 <= abs(value) < 1e5 else f"{value:.2e}"


@generics.method(generics.tidy, CohensD)
@generics.method(generics.glance, CohensD)
def _tidy(result: CohensD) -> pd.DataFrame:
    ends = dict(zip(("conf_low", "conf_high"), result.conf_int or ()))
    return pd.DataFrame([{"estimate": result.estimate, **ends}])


def cohens_d(
    x: object,
    y: object = None,
    data: object = None,
    pooled_sd: bool = True,
    mu: float = 0,
    paired: bool = False,
    *,
    adjust: bool = False,
    ci: float | None = 0.95,
    alternative: str = "two.sided",
    subset: object = None,
) -> CohensD:
    """A difference of means in standard deviations. `adjust` gives Hedges' g, which is unbiased.

    Takes what `t_test` takes. For pairs, the unit is the standard deviation of their differences.

    R: `effectsize::cohens_d(len ~ supp, data = ToothGrowth)`

    >>> round(cohens_d("len ~ supp", dataset("ToothGrowth")).estimate, 3)
    0.495
    """
    check_flags(pooled_sd=pooled_sd, paired=paired, adjust=adjust)
    alternative = choose_alternative(alternative)
    mu = finite_number("mu", mu)
    samples = one_or_two(x, y, data, subset, paired)
    moments = group_moments(samples.complete(least=2))
    found = difference(moments, pooled_sd, samples.data_name)
    sd = moments.pooled_sd if pooled_sd else math.hypot(*moments.sd) / math.sqrt(len(moments.sd))
    if adjust:  # Hedges (1981)
        half = found.df / 2
        sd *= math.sqrt(half) / special.poch(half - 0.5, 0.5) if half > 0.5 else math.inf
    interval = None
    if ci is not None:
        chance = tail_chance(alternative, probability("ci", ci))
        t = (found.estimate - mu) / found.stderr
        lower = -_noncentrality(-t, found.df, chance)
        upper = _noncentrality(t, found.df, chance)
        interval = sided(alternative, lower * found.stderr / sd, upper * found.stderr / sd)
    options = {"pooled_sd": pooled_sd, "mu": mu, "adjust": adjust, "ci": ci}
    return CohensD(
        (found.estimate - mu) / sd, interval, options | {"alternative": alternative}, samples
    )


def _noncentrality(t: float, df: float, chance: float) -> float:
    """The noncentrality at which a value of t or less has this chance."""

    def excess(noncentrality: float) -> float:
        below = stats.nct.cdf(t, df, noncentrality)
        if math.isnan(below):  # scipy gives NaN far into a tail
            below = 1 if t > noncentrality else 0
        return float(below) - chance

    spread = math.hypot(1, t / math.sqrt(2 * df))
    guess = t - special.ndtri(chance) * spread
    return optimize.brentq(excess, guess - 6 * spread, guess + 6 * spread, xtol=1e-13)
