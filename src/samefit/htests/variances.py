"""Tests of equal variances: F, Bartlett's and Levene's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from .. import generics
from ..errors import SamefitError, choose, finite_number, probability
from ..inference.alternatives import choose_alternative, hypothesis, sided, tail_chance
from ..inference.htest import HypothesisTest
from ..inference.table import Anova, table_of
from ..models.protocols import Fit, adopted
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Script
from .inputs import from_model, one_or_two, several
from .means import one_way_f
from .moments import GroupMoments, group_moments
from .samples import Samples

_UPPER_TAIL = "R takes this tail from one minus the other, which loses its digits."
_LARGE_DF = "R's qf takes more than 400,000 degrees of freedom for infinite."


def _varying(samples: Samples) -> GroupMoments:
    moments = group_moments(samples.complete(least=2))
    if not moments.sd.all():
        constant = samples.described(int(moments.sd.argmin()))
        raise SamefitError(
            f"There is no variation within {constant}, so it has no variance to compare."
        )
    return moments


def var_test(
    x: object,
    y: object = None,
    ratio: float = 1,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
    *,
    data: object = None,
    subset: object = None,
) -> HypothesisTest:
    """The F test of the ratio of two variances. Takes `"y ~ g", data` or two vectors.

    R: `var.test(len ~ supp, ToothGrowth)`

    >>> round(var_test("len ~ supp", dataset("ToothGrowth")).estimate, 4)
    0.6386
    """
    alternative = choose_alternative(alternative)
    level = probability("conf_level", conf_level)
    if finite_number("ratio", ratio) <= 0:
        raise SamefitError(f"ratio must be above 0, not {ratio!r}.")
    samples = one_or_two(x, y, data, subset, paired=False)
    if not samples.is_two_sample:
        raise SamefitError('var_test compares two samples. Give x and y, or a formula "y ~ g".')
    moments = _varying(samples)
    estimate = float(moments.sd[0] / moments.sd[1]) ** 2
    f = estimate / ratio
    df1, df2 = (moments.n - 1).tolist()
    tails = {"less": special.fdtr(df1, df2, f), "greater": special.fdtrc(df1, df2, f)}
    tails["two.sided"] = 2 * min(tails.values())
    chance = tail_chance(alternative, level)
    lower = estimate * special.fdtri(df2, df1, chance)
    upper = estimate / special.fdtri(df1, df2, chance)
    options = {"ratio": ratio, "alternative": alternative, "conf_level": level}
    return HypothesisTest(
        method="F test to compare two variances",
        data_name=samples.data_name,
        statistic_name="F",
        statistic=f,
        p_value=float(tails[alternative]),
        parameters={"num df": df1, "denom df": df2},
        alternative=alternative,
        hypothesis=hypothesis("ratio of variances", alternative, ratio),
        estimate_name="ratio of variances",
        estimate=estimate,
        conf_int=sided(alternative, lower, upper, least=0.0),
        conf_level=level,
        r_call=partial(_var_recipe, samples, options),
        null_value=float(ratio),
    )


def _var_recipe(samples: Samples, options: Mapping[str, object], script: Script) -> Recipe:
    alternative = str(options["alternative"])
    tails = {
        "less": "pf(f, df[1], df[2])",
        "greater": "pf(f, df[1], df[2], lower.tail = FALSE)",
        "two.sided": "2 * min(pf(f, df[1], df[2]), pf(f, df[1], df[2], lower.tail = FALSE))",
    }
    names = "f <- result$statistic[[1]]; df <- unname(result$parameter)"
    tail = {"p": f"local({{ {names}; {tails[alternative]} }})"}
    chance = script.code(tail_chance(alternative, probability("level", options["conf_level"])))
    by_beta = f"""local({{ {names}; b <- qbeta(c(1 - {chance}, {chance}), df[1] / 2, df[2] / 2)
      ends <- result$estimate[[1]] * (1 - b) / b * df[1] / df[2]
      ifelse(result$conf.int %in% c(0, Inf), c(0, Inf), ends) }})"""
    departures = [
        Departure(_UPPER_TAIL, ["p"], instead=tail),
        Departure(_LARGE_DF, ["interval"], instead={"interval": by_beta}),
    ]
    call = samples.call(script, "var.test", **options)
    return samples.recipe(script, Recipe(call, departures=departures))


def bartlett_test(
    x: object, g: object = None, *, data: object = None, subset: object = None
) -> HypothesisTest:
    """Test whether normal groups have the same variance.

    Takes `"y ~ g", data`, values and their groups, or a list of samples.

    R: `bartlett.test(weight ~ group, PlantGrowth)`

    >>> round(bartlett_test("weight ~ group", dataset("PlantGrowth")).p_value, 4)
    0.2371
    """
    samples = several(x, g, data, subset)
    # Not scipy's test, which takes three times as long as R's on a small sample.
    moments = _varying(samples)
    dfs = moments.n - 1
    df = len(dfs) - 1
    correction = 1 + ((1 / dfs).sum() - 1 / dfs.sum()) / (3 * df)
    # The terms `ratios - 1` add up to zero. Including them keeps the logarithms from cancelling.
    ratios = (moments.sd / moments.pooled_sd) ** 2
    statistic = float(dfs @ (ratios - 1 - np.log(ratios)) / correction)
    return HypothesisTest(
        method="Bartlett test of homogeneity of variances",
        data_name=samples.data_name,
        statistic_name="Bartlett's K-squared",
        statistic=statistic,
        p_value=float(special.chdtrc(df, statistic)),
        parameters={"df": df},
        r_call=partial(samples.plain_recipe, "bartlett.test", {}),
    )


@dataclass(frozen=True, repr=False, eq=False)
class LeveneTest(Anova):
    """An `Anova` that is one test, and so tidies to one row."""


@generics.method(generics.tidy, LeveneTest)
@generics.method(generics.glance, LeveneTest)
def _tidy(test: LeveneTest) -> pd.DataFrame:
    (df, f, p), (df_residual, _, _) = test.table.to_numpy()
    return pd.DataFrame([{"statistic": f, "p_value": p, "df": df, "df_residual": df_residual}])


def levene_test(
    y: object,
    group: object = None,
    center: str = "median",
    *,
    data: object = None,
    subset: object = None,
) -> LeveneTest:
    """Test whether groups have the same spread about their `center`, "median" or "mean".

    Takes `"y ~ a * b", data`, a model of factors, values and their groups, or a list of samples.

    R: `car::leveneTest(weight ~ group, PlantGrowth)`

    >>> levene_test("weight ~ group", dataset("PlantGrowth"))["F value"].round(4).tolist()
    [1.1192, nan]
    """
    center = choose("center", center, ["median", "mean"])
    y = adopted(y)
    samples = from_model(y) if isinstance(y, Fit) else several(y, group, data, subset, crossed=True)
    if samples.numeric_groups:
        name = samples.numeric_groups[0]
        raise SamefitError(f"{name} is numbers. If each value is a group, write factor({name}).")
    middle = np.median if center == "median" else np.mean
    distances = [np.abs(sample - middle(sample)) for sample in samples.complete()]
    what = f"the groups of distances from the {center}"
    f, df, df_within, p = one_way_f(group_moments(distances), var_equal=True, what=what)
    columns = {"Df": [df, df_within], "F value": [f, np.nan], "Pr(>F)": [p, np.nan]}
    heading = f"Levene's Test for Homogeneity of Variance (center = {center})"
    return LeveneTest(
        table_of(columns, ["group", " "]), (heading,), partial(_levene_recipe, samples, center)
    )


def _levene_recipe(samples: Samples, center: str, script: Script) -> Recipe:
    test = f"car::leveneTest(frame[[1]], interaction(frame[-1], drop = TRUE), center = {center})"
    return samples.recipe(script, Recipe(samples.with_frame(script, test)))
