"""Tests on ranks: Wilcoxon's two, and Kruskal and Wallis's."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy import special

from ..correlation.departures import NEAR_TIES
from ..correlation.ranks import ranks_of
from ..errors import SamefitError, check_flags, finite_number, probability, warn, whole_number
from ..inference.alternatives import (
    choose_alternative,
    hypothesis,
    p_from_tail,
    sided,
    tail_chance,
    toward,
)
from ..inference.htest import HypothesisTest
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Script
from .inputs import one_or_two, several
from .samples import Samples
from .shifts import RankSum, SignedRank, median_shift

_MOST_EXACT = 49  # values in a sample, by default
_ROOT = "R searches for this to within tol.root = 1e-4; ours is the point that it approaches."


def _ranked(values: np.ndarray, digits: int | None = None) -> tuple[np.ndarray, float]:
    """Mid-ranks less their mean, and the sum of t^3 - t over the groups of t tied values.

    Values that agree to so many significant `digits` are tied.
    """
    if digits is not None:
        values = np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
    ranks = ranks_of(values[None])
    pairs, triples = ranks.tie_sums()[:, 0]
    return ranks.centred(len(values))[0], float(triples + 3 * pairs)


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
    alternative = choose_alternative(alternative)
    mu = finite_number("mu", mu)
    level = probability("conf_level", conf_level)
    digits = None if digits_rank is None else whole_number("digits_rank", digits_rank)
    samples = one_or_two(x, y, data, subset, paired)
    values = samples.complete(finite=conf_int)
    null: RankSum | SignedRank
    if samples.is_two_sample:
        null = RankSum(*values)
        ranks, ties = _ranked(np.concatenate([values[0] - mu, values[1]]), digits)
        _require_variation(ranks, samples.data_name)
        statistic = null.mean + ranks[: len(values[0])].sum()
    else:
        null = SignedRank(values[0][values[0] != mu])
        if not null.count:
            raise SamefitError(
                f"Every value or difference in {samples.data_name} equals mu, {mu:g}."
            )
        ranks, ties = _ranked(np.abs(null.x - mu), digits)
        statistic = (ranks + (len(ranks) + 1) / 2)[null.x > mu].sum()
    counted = _is_counted(values, len(ranks), ties > 0, exact)
    excess = toward(alternative, statistic - null.mean)
    title = f"Wilcoxon {null.name}"
    if counted:
        tail = null.distribution()[int(null.mean - excess)]
        title += " exact test"
    else:
        excess -= 0.5 if correct else 0
        tail = special.ndtr(-excess / math.sqrt(null.variance(ties)))
        title += " test with continuity correction" if correct else " test"
    estimate = interval = None
    if conf_int:
        estimate = median_shift(null)
        lower, upper, reached = _interval(null, alternative, level, counted, correct)
        interval = sided(alternative, lower, upper)
    options = {"alternative": alternative, "mu": mu, "exact": exact, "correct": correct}
    options |= {"conf_int": conf_int, "conf_level": level, "digits_rank": digits}
    quantity = "location shift" if len(samples.values) == 2 else "location"
    return HypothesisTest(
        method=title,
        data_name=samples.data_name,
        statistic_name="W" if samples.is_two_sample else "V",
        statistic=float(statistic),
        p_value=float(p_from_tail(alternative, tail)),
        alternative=alternative,
        hypothesis=hypothesis(quantity, alternative, mu),
        estimate_name="difference in location" if samples.is_two_sample else "(pseudo)median",
        estimate=estimate,
        conf_int=interval,
        conf_level=reached if conf_int else None,
        r_call=partial(_wilcox_recipe, samples, options, conf_int and not counted),
        null_value=mu,
    )


def _require_variation(values: np.ndarray, what: str) -> None:
    if values.min() == values.max():
        raise SamefitError(f"All the values of {what} are the same.")


def _is_counted(samples: list[np.ndarray], ranked: int, has_ties: bool, exact: bool | None) -> bool:
    """Whether the p-value is exact. `ranked` counts the values of all the samples, less any zeros."""
    sizes = [len(sample) for sample in samples]
    if exact is None:
        exact = max(sizes) <= _MOST_EXACT
    if not exact:
        return False
    if has_ties or ranked < sum(sizes):
        warn(
            f"There are {'ties' if has_ties else 'zeros'}, so the p-value is approximate. "
            "Pass exact=False if that is expected."
        )
        return False
    return True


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
        sd = math.sqrt(null.variance(sum(_ranked(own)[1] for own in null.samples)))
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
    ranks, _ = _ranked(np.concatenate(values))
    _require_variation(ranks, samples.response)
    sizes = np.array([len(sample) for sample in values])
    sums = np.add.reduceat(ranks, sizes.cumsum() - sizes)
    # The ranks' sum of squares between groups, over their variance. This allows for ties.
    statistic = float((sums**2 / sizes).sum() / ranks.var(ddof=1))
    return HypothesisTest(
        method="Kruskal-Wallis rank sum test",
        data_name=samples.data_name,
        statistic_name="Kruskal-Wallis chi-squared",
        statistic=statistic,
        p_value=float(special.chdtrc(len(values) - 1, statistic)),
        parameters={"df": len(values) - 1},
        r_call=partial(_kruskal_recipe, samples),
    )


def _kruskal_recipe(samples: Samples, script: Script) -> Recipe:
    of_ranks = samples.with_frame(script, "kruskal.test(rank(frame[[1]]), frame[[2]])")
    near_ties = Departure(NEAR_TIES, ["statistic", "p"], {"result": of_ranks})
    call = samples.call(script, "kruskal.test")
    return samples.recipe(script, Recipe(call, departures=[near_ties]))
