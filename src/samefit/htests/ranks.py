"""Tests on ranks: Wilcoxon's two, and Kruskal and Wallis's."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy import special

from ..correlation.ranks import ranks_of
from ..correlation.significance import ALTERNATIVES, p_from_tail, toward
from ..errors import SamefitError, check_flags, choose, probability, warn, whole_number
from ..inference.htest import HypothesisTest
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from .inputs import finite_number, one_or_two, several
from .means import hypothesis, plain_recipe, sided, tail_chance
from .samples import Samples
from .shifts import RankSum, SignedRank

_MOST_EXACT = 49  # values in a sample, by default
_ROOT = "R searches for this to within tol.root = 1e-4; ours is the point that it approaches."


def ranked(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Mid-ranks less their mean, and the sum of t^3 - t over the groups of t tied values."""
    ranks, _ = ranks_of(values[None])
    (pairs,), (triples,) = ranks.tie_sums()
    return ranks.centred(len(values))[0], float(triples + 3 * pairs)


def _significant(values: np.ndarray, digits: int | None) -> np.ndarray:
    if digits is None:
        return values
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def wilcox_test(
    x: object,
    y: object = None,
    alternative: str = "two.sided",
    mu: float = 0,
    paired: bool = False,
    exact: bool | None = None,
    correct: bool = True,
    conf_int: bool = False,
    conf_level: float = 0.95,
    *,
    digits_rank: int | None = None,
    data: object = None,
    subset: object = None,
) -> HypothesisTest:
    """The rank sum (Mann-Whitney) test of two samples, or the signed rank test of one or of pairs.

    Takes what `t_test` takes. The p-value is exact for samples under 50 without ties.
    `digits_rank` ties values that agree to so many significant digits.

    R: `wilcox.test(len ~ supp, ToothGrowth)`

    >>> wilcox_test("len ~ supp", dataset("ToothGrowth"), exact=False).statistic
    575.5
    """
    check_flags(paired=paired, exact=exact, correct=correct, conf_int=conf_int)
    alternative = choose("alternative", alternative, ALTERNATIVES)
    mu = finite_number("mu", mu)
    level = probability("conf_level", conf_level)
    digits = None if digits_rank is None else whole_number("digits_rank", digits_rank)
    samples = one_or_two(x, y, data, subset, paired)
    first, *others = values = samples.complete(finite=conf_int)
    null: RankSum | SignedRank
    if others:
        null = RankSum(first, others[0])
        ranks, ties = ranked(_significant(np.concatenate([first - mu, others[0]]), digits))
        statistic = null.mean + float(ranks[: len(first)].sum())
        obstacle = "ties" if ties else ""
    else:
        null = SignedRank(first[first != mu])
        if not null.count:
            raise SamefitError(
                f"Every value or difference in {samples.data_name} equals mu, {mu:g}."
            )
        shifted = null.x - mu
        ranks, ties = ranked(_significant(np.abs(shifted), digits))
        statistic = float((ranks[shifted > 0] + (len(ranks) + 1) / 2).sum())
        zeros = "zeros" if len(shifted) < len(first) else ""
        obstacle = "ties" if ties else zeros
    counted = all(len(own) <= _MOST_EXACT for own in values) if exact is None else bool(exact)
    if counted and obstacle:
        counted = False
        warn(
            f"There are {obstacle}, so the p-value is approximate. Pass exact=False if that is expected."
        )
    if not null.variance(ties):
        raise SamefitError(f"All the values of {samples.data_name} are the same.")
    excess = float(toward(alternative, statistic - null.mean))
    title = f"Wilcoxon {null.name}"
    if counted:
        tail = null.distribution()[int(null.mean - excess)]
        title += " exact test"
    else:
        continuity = 0.5 if correct and (excess or alternative != "two.sided") else 0
        tail = special.ndtr((continuity - excess) / math.sqrt(null.variance(ties)))
        title += " test with continuity correction" if correct else " test"
    estimate = interval = None
    if conf_int:
        estimate = null.median()
        lower, upper, reached = _interval(null, alternative, level, counted, correct)
        interval = sided(alternative, lower, upper)
    options = {"alternative": alternative, "mu": mu, "exact": exact, "correct": correct}
    options |= {"conf_int": conf_int, "conf_level": level, "digits_rank": digits}
    quantity = "location shift" if len(samples.values) == 2 else "location"
    return HypothesisTest(
        method=title,
        data_name=samples.data_name,
        statistic_name="W" if others else "V",
        statistic=statistic,
        p_value=float(p_from_tail(alternative, tail)),
        alternative=alternative,
        hypothesis=hypothesis(quantity, alternative, mu),
        estimate_name="difference in location" if others else "(pseudo)median",
        estimate=estimate,
        conf_int=interval,
        conf_level=reached if conf_int else None,
        r_call=partial(_wilcox_recipe, samples, options, conf_int and not counted),
        null_value=mu,
    )


def _interval(
    null: RankSum | SignedRank, alternative: str, level: float, counted: bool, correct: bool
) -> tuple[float, float, float]:
    """The shifts that the test does not reject (Bauer, 1972), and the level to report."""
    chance = tail_chance(alternative, level)
    if counted:
        distribution = null.distribution()
        outside = int(np.searchsorted(distribution, chance * (1 - 1e-12)))
        least_chance = distribution[0]
    else:
        # Between two of the shifts, the only ties are those within a sample.
        sd = math.sqrt(null.variance(sum(ranked(sample)[1] for sample in null.samples)))
        middle = null.mean - (0.5 if correct else 0)
        outside = math.floor(middle + special.ndtri(chance) * sd) + 1
        least_chance = special.ndtr(-middle / sd)
    if least_chance > 1.5 * chance:
        level = float(1 - least_chance * (2 if alternative == "two.sided" else 1))
        warn(f"There are too few values for this conf_level. The interval's level is {level:.3g}.")
    rank = min(max(outside, 1), null.count)
    return null.shift(rank), null.shift(null.count + 1 - rank), level


def _wilcox_recipe(
    samples: Samples, options: Mapping[str, object], searches: bool, script: Script
) -> Recipe:
    paired = samples.paired_in_r
    call = samples.call(script, "wilcox.test", paired=paired, **options)
    if not searches:
        return samples.recipe(script, Recipe(call))
    scale = max(np.abs(sample).max() for sample in samples.complete())
    finer = samples.call(script, "wilcox.test", paired=paired, tol_root=1e-14 * scale, **options)
    quantities = {
        "estimate": Quantity(math.nan, "result$estimate", 1e-12 * scale),
        "interval": Quantity(math.nan, "c(result$conf.int)", 1e-12 * scale, itemized=True),
    }
    # Any point between the two middle shifts is a root. The ends of an interval of nearly no
    # width are those two, and the estimate is half way between them.
    narrow = dict(options) | {"alternative": "two.sided", "correct": False, "conf_level": 1e-12}
    middle = samples.call(script, "wilcox.test", paired=paired, tol_root=1e-14 * scale, **narrow)
    instead = {"interval": f"c({finer}$conf.int)", "estimate": f"mean({middle}$conf.int)"}
    return samples.recipe(
        script, Recipe(call, quantities, [Departure(_ROOT, list(instead), instead=instead)])
    )


def kruskal_test(
    x: object, g: object = None, *, data: object = None, subset: object = None
) -> HypothesisTest:
    """Test whether groups have the same distribution, by their mean ranks.

    Takes `"y ~ g", data`, values and their groups, or a list of samples.

    R: `kruskal.test(weight ~ group, PlantGrowth)`

    >>> round(kruskal_test("weight ~ group", dataset("PlantGrowth")).p_value, 4)
    0.0184
    """
    samples = several(x, g, data, subset)
    values = samples.complete(finite=False)
    sizes = np.array([len(sample) for sample in values])
    ranks, _ = ranked(np.concatenate(values))
    if not ranks.any():
        raise SamefitError(f"All the values of {samples.response} are the same.")
    sums = np.add.reduceat(ranks, sizes.cumsum() - sizes)
    statistic = float((len(ranks) - 1) * (sums**2 / sizes).sum() / (ranks @ ranks))
    df = len(values) - 1
    return HypothesisTest(
        method="Kruskal-Wallis rank sum test",
        data_name=samples.data_name,
        statistic_name="Kruskal-Wallis chi-squared",
        statistic=statistic,
        p_value=float(special.chdtrc(df, statistic)),
        parameters={"df": df},
        r_call=partial(plain_recipe, samples, "kruskal.test", {}),
    )
