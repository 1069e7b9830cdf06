"""Tests of means: Student's and Welch's t, and the one-way F."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..errors import check_flags, finite_number, probability
from ..inference.alternatives import (
    Values,
    choose_alternative,
    hypothesis,
    sided,
    t_p_value,
    tail_chance,
)
from ..inference.htest import HypothesisTest
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Script
from .inputs import one_or_two, several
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
    return Difference(estimate, stderr, float(welch_df(errors, n, stderr)))


def welch_df(errors: Iterable[Values], sizes: Iterable[Values], stderr: Values) -> Values:
    """Of a difference with this `stderr`, from the error and the size of each of its two samples."""
    return 1 / sum((error / stderr) ** 4 / (size - 1) for error, size in zip(errors, sizes))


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
    alternative = choose_alternative(alternative)
    mu = finite_number("mu", mu)
    level = probability("conf_level", conf_level)
    samples = one_or_two(x, y, data, subset, paired)
    values = samples.complete(least=1 if samples.is_two_sample and var_equal else 2)
    moments = group_moments(values)
    found = difference(moments, var_equal, samples.data_name)
    margin = -special.stdtrit(found.df, tail_chance(alternative, level)) * found.stderr
    estimate: float | pd.Series = found.estimate
    if samples.is_two_sample:
        excess = found.estimate - mu
        title = "Two Sample t-test" if var_equal else "Welch Two Sample t-test"
        quantity = "difference in means"
        names = ["mean of x", "mean of y"]
        if samples.groups:
            quantity += " between group {} and group {}".format(*samples.labels)
            names = [f"mean in group {label}" for label in samples.labels]
        estimate = pd.Series(moments.means, names)
    else:
        excess = moments.origin - mu + moments.offsets.item()  # in this order, to keep digits
        title = "Paired t-test" if samples.paired else "One Sample t-test"
        quantity = "mean difference" if samples.paired else "mean"
    options = {"alternative": alternative, "mu": mu, "conf_level": level, "var_equal": var_equal}
    return HypothesisTest(
        method=title,
        data_name=samples.data_name,
        statistic_name="t",
        statistic=excess / found.stderr,
        p_value=float(t_p_value(excess / found.stderr, found.df, alternative)),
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


def one_way_f(moments: GroupMoments, var_equal: bool, what: str) -> tuple[float, int, float, float]:
    """The F of equal means, its two degrees of freedom, and p. `what` names groups that are constant.

    scipy's `f_oneway` loses digits when the groups are far apart, so this is statsmodels' test.
    """
    from statsmodels.stats.oneway import anova_generic

    unit = moments.pooled_sd if var_equal else moments.sd.min()
    moments.require_spread(unit, what)
    test = anova_generic(
        moments.offsets / unit,
        (moments.sd / unit) ** 2,
        moments.n,
        use_var="equal" if var_equal else "unequal",
    )
    df_within = moments.df_within if var_equal else float(test.df_denom)
    return float(test.statistic), len(moments.n) - 1, df_within, float(test.pvalue)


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
    what = f"the groups of {samples.data_name}"
    if not var_equal:
        title += " (not assuming equal variances)"
        what = samples.described(int(moments.sd.argmin()))
    f, df, df_within, p = one_way_f(moments, var_equal, what)
    data_name = f"{samples.response} and {samples.right}" if samples.formula else samples.data_name
    return HypothesisTest(
        method=title,
        data_name=data_name,
        statistic_name="F",
        statistic=f,
        p_value=p,
        parameters={"num df": df, "denom df": df_within},
        r_call=partial(samples.plain_recipe, "oneway.test", {"var_equal": var_equal}),
    )
