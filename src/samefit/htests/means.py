"""Tests of means: Student's and Welch's t, and the one-way F."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..correlation.significance import ALTERNATIVES, RELATIONS, p_from_tail, toward
from ..display.names import labels
from ..display.numbers import format_number
from ..errors import check_flags, choose, probability
from ..inference.htest import HypothesisTest
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Script
from .inputs import finite_number, one_or_two, several
from .moments import GroupMoments, group_moments
from .samples import Samples


class Difference(NamedTuple):
    """One mean, or the first less the second."""

    estimate: float
    stderr: float
    df: float


def difference(moments: GroupMoments, var_equal: bool, what: str) -> Difference:
    errors = (moments.sd / np.sqrt(moments.n)).tolist()
    n = moments.n.tolist()
    if len(n) == 1:
        moments.require_spread(errors[0], what)
        return Difference(moments.means.item(), errors[0], n[0] - 1)
    estimate = float(moments.offsets[0] - moments.offsets[1])
    stderr = (
        moments.pooled_sd * math.sqrt(1 / n[0] + 1 / n[1]) if var_equal else math.hypot(*errors)
    )
    moments.require_spread(stderr, what)
    if var_equal:
        return Difference(estimate, stderr, moments.df_within)
    satterthwaite = 1 / sum((own / stderr) ** 4 / (size - 1) for own, size in zip(errors, n))
    return Difference(estimate, stderr, satterthwaite)


def t_p_value(t: float | np.ndarray, df: float | np.ndarray, alternative: str) -> np.ndarray:
    return np.asarray(p_from_tail(alternative, special.stdtr(df, -toward(alternative, t))))


def tail_chance(alternative: str, level: float) -> float:
    """The chance that an interval leaves beyond each end that it has."""
    return (1 - level) / 2 if alternative == "two.sided" else 1 - level


def sided(
    alternative: str, lower: float, upper: float, least: float = -math.inf
) -> tuple[float, float]:
    """An interval that is open on the side of the alternative."""
    return (
        least if alternative == "less" else float(lower),
        math.inf if alternative == "greater" else float(upper),
    )


def hypothesis(quantity: str, alternative: str, value: float) -> str:
    return f"true {quantity} is {RELATIONS[alternative]} {format_number(value, 15)}"


def plain_recipe(
    samples: Samples, function: str, options: Mapping[str, object], script: Script
) -> Recipe:
    return samples.recipe(script, Recipe(samples.call(script, function, **options)))


def t_test(
    x: object,
    y: object = None,
    alternative: str = "two.sided",
    mu: float = 0,
    paired: bool = False,
    var_equal: bool = False,
    conf_level: float = 0.95,
    *,
    data: object = None,
    subset: object = None,
) -> HypothesisTest:
    """Test one mean, or the difference of two: by Welch's method unless `var_equal`.

    Takes `"y ~ g", data` or one or two vectors. Pairs are two vectors, or `"Pair(a, b) ~ 1"`.

    R: `t.test(len ~ supp, ToothGrowth)`

    >>> round(t_test("len ~ supp", dataset("ToothGrowth")).p_value, 4)
    0.0606
    """
    check_flags(paired=paired, var_equal=var_equal)
    alternative = choose("alternative", alternative, ALTERNATIVES)
    mu = finite_number("mu", mu)
    level = probability("conf_level", conf_level)
    samples = one_or_two(x, y, data, subset, paired)
    moments = group_moments(samples.complete(least=1 if samples.is_two_sample and var_equal else 2))
    found = difference(moments, var_equal, samples.data_name)
    t = (found.estimate - mu) / found.stderr
    margin = -special.stdtrit(found.df, tail_chance(alternative, level)) * found.stderr
    estimate: float | pd.Series = found.estimate
    if samples.is_two_sample:
        title = "Two Sample t-test" if var_equal else "Welch Two Sample t-test"
        quantity = "difference in means"
        names = ["mean of x", "mean of y"]
        if samples.groups:
            quantity += " between group {} and group {}".format(*samples.labels)
            names = [f"mean in group {label}" for label in samples.labels]
        estimate = pd.Series(moments.means, labels(tuple(names)), copy=False)
    else:
        title = "Paired t-test" if samples.paired else "One Sample t-test"
        quantity = "mean difference" if samples.paired else "mean"
    options = {"alternative": alternative, "mu": mu, "conf_level": level, "var_equal": var_equal}
    return HypothesisTest(
        method=title,
        data_name=samples.data_name,
        statistic_name="t",
        statistic=t,
        p_value=float(t_p_value(t, found.df, alternative)),
        parameters={"df": found.df},
        alternative=alternative,
        hypothesis=hypothesis(quantity, alternative, mu),
        estimate_name="mean difference" if samples.paired else "mean of x",
        estimate=estimate,
        conf_int=sided(alternative, found.estimate - margin, found.estimate + margin),
        conf_level=level,
        r_call=partial(_t_recipe, samples, options, 1e-12 * found.stderr),
        null_value=mu,
        stderr=found.stderr,
    )


def _t_recipe(
    samples: Samples, options: Mapping[str, object], noise: float, script: Script
) -> Recipe:
    # A mean has the data's units, and so has the noise in one that is zero.
    quantities = {
        "estimate": Quantity(math.nan, "unname(result$estimate)", noise),
        "interval": Quantity(math.nan, "c(result$conf.int)", noise, itemized=True),
    }
    call = samples.call(script, "t.test", paired=samples.paired_in_r, **options)
    # R subtracts the means, so large ones leave their rounding in t.
    return samples.recipe(
        script,
        Recipe(call, quantities, rounding="4e-16 * max(abs(result$estimate)) / result$stderr"),
    )


def one_way_f(moments: GroupMoments, what: str) -> tuple[float, int, float]:
    """The F of equal means where the variances are equal, and its two degrees of freedom."""
    sd = moments.pooled_sd
    moments.require_spread(sd, f"the groups of {what}")
    scaled = moments.offsets / sd
    between = moments.n @ (scaled - moments.n @ scaled / moments.n.sum()) ** 2
    df = len(moments.n) - 1
    return float(between / df), df, moments.df_within


def _welch_f(moments: GroupMoments, samples: Samples) -> tuple[float, int, float]:
    """Welch (1951)."""
    least = int(moments.sd.argmin())
    moments.require_spread(moments.sd[least], samples.described(least))
    unit = moments.sd[least]
    weights = moments.n * (unit / moments.sd) ** 2
    shares = weights / weights.sum()
    means = moments.offsets / unit
    count = len(means)
    unevenness = float(((1 - shares) ** 2 / (moments.n - 1)).sum()) / (count**2 - 1)
    between = weights @ (means - shares @ means) ** 2 / (count - 1)
    return float(between / (1 + 2 * (count - 2) * unevenness)), count - 1, 1 / (3 * unevenness)


def oneway_test(
    x: object,
    g: object = None,
    var_equal: bool = False,
    *,
    data: object = None,
    subset: object = None,
) -> HypothesisTest:
    """Test whether groups have the same mean: by Welch's method unless `var_equal`.

    Takes `"y ~ g", data`, values and their groups, or a list of samples.

    R: `oneway.test(weight ~ group, PlantGrowth)`

    >>> round(oneway_test("weight ~ group", dataset("PlantGrowth")).p_value, 4)
    0.0174
    """
    check_flags(var_equal=var_equal)
    samples = several(x, g, data, subset, crossed=True)
    moments = group_moments(samples.complete(least=2))
    title = "One-way analysis of means"
    if var_equal:
        f, df, df_within = one_way_f(moments, samples.data_name)
    else:
        f, df, df_within = _welch_f(moments, samples)
        title += " (not assuming equal variances)"
    return HypothesisTest(
        method=title,
        data_name=f"{samples.response} and {samples.right}"
        if samples.formula
        else samples.data_name,
        statistic_name="F",
        statistic=f,
        p_value=float(special.fdtrc(df, df_within, f)),
        parameters={"num df": df, "denom df": df_within},
        r_call=partial(plain_recipe, samples, "oneway.test", {"var_equal": var_equal}),
    )
