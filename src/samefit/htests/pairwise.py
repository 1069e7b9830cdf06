"""A t test for each two groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import generics
from ..display import html
from ..display.names import labelled
from ..display.numbers import format_p_values
from ..display.text import matrix
from ..errors import SamefitError, check_flags, choose, listing
from ..inference.alternatives import choose_alternative, t_p_value
from ..inference.p_adjust import ADJUSTMENTS, p_adjust
from ..recipes.recipe import Quantity, Recipe
from ..recipes.script import Code, Script
from ..result import Result
from .inputs import several
from .means import difference, welch_df
from .moments import group_moments
from .samples import Samples

MOST_GROUPS = 1_000


@dataclass(frozen=True, repr=False, eq=False)
class PairwiseTest(Result):
    """`p_value` is adjusted, and compares the group of its row with that of its column."""

    p_value: pd.DataFrame
    method: str
    data_name: str
    p_adjust_method: str
    alternative: str
    pool_sd: bool
    paired: bool
    samples: Samples

    @property
    def table(self) -> pd.DataFrame:
        return self.p_value

    def _cells(self) -> np.ndarray:
        texts = format_p_values(self.p_value.to_numpy().ravel(), 2, nan="-")
        return np.array(texts, dtype=object).reshape(self.p_value.shape)

    def _lines(self) -> list[str]:
        rows, columns = map(list, self.p_value.axes)
        return [
            *("", f"\tPairwise comparisons using {self.method} ", ""),
            *(f"data:  {self.data_name} ", ""),
            *matrix(rows, columns, self._cells().T.tolist(), right=False),
            *("", f"P value adjustment method: {self.p_adjust_method} "),
        ]

    def _repr_html_(self) -> str:
        return html.page(
            f"Pairwise comparisons using {self.method}",
            html.code(self.data_name),
            html.table(pd.DataFrame(self._cells(), *self.p_value.axes)),
            html.notes([f"P value adjustment method: {self.p_adjust_method}"]),
        )

    def recipe(self, script: Script) -> Recipe:
        test = script.call(
            "pairwise.t.test",
            Code("frame[[1]], frame[[2]]"),
            p_adjust_method=self.p_adjust_method,
            pool_sd=self.pool_sd,
            paired=self.paired,
            alternative=self.alternative,
        )
        p = Quantity(self.p_value, "result$p.value", is_p_value=True)
        return self.samples.recipe(
            script,
            Recipe(self.samples.with_frame(script, test, keep_missing=self.paired), {"p": p}),
        )


@generics.method(generics.tidy, PairwiseTest)
def _tidy(test: PairwiseTest) -> pd.DataFrame:
    p = test.p_value
    i, j = np.tril_indices(len(p))
    return pd.DataFrame(
        {"group1": p.index[i], "group2": p.columns[j], "p_value": p.to_numpy()[i, j]}
    )


def pairwise_t_test(
    x: object,
    g: object = None,
    p_adjust_method: str = "holm",
    pool_sd: bool | None = None,
    paired: bool = False,
    alternative: str = "two.sided",
    *,
    data: object = None,
    subset: object = None,
) -> PairwiseTest:
    """Compare each two groups' means, with the sd of all the groups pooled unless they are paired.

    Takes `"y ~ g", data`, values and their groups, or a list of samples. `paired` pairs the first
    value of each group, then the second, and so on.

    R: `pairwise.t.test(PlantGrowth$weight, PlantGrowth$group)`

    >>> tidy(pairwise_t_test("weight ~ group", dataset("PlantGrowth")))["p_value"].round(3).tolist()
    [0.194, 0.175, 0.013]
    """
    check_flags(pool_sd=pool_sd, paired=paired)
    adjust = choose("p_adjust_method", p_adjust_method, ADJUSTMENTS)
    alternative = choose_alternative(alternative)
    pool_sd = not paired if pool_sd is None else pool_sd
    if paired and pool_sd:
        raise SamefitError("Paired tests cannot pool their standard deviations. Leave out pool_sd.")
    samples = several(x, g, data, subset)
    count = len(samples.values)
    if count > MOST_GROUPS:
        raise SamefitError(f"This takes at most {MOST_GROUPS:,} groups, and there are {count:,}.")
    i, j = np.tril_indices(count, -1)
    if paired:
        method = "paired t tests"
        unadjusted = _paired(samples, i, j, alternative)
    else:
        method = "t tests with pooled SD" if pool_sd else "t tests with non-pooled SD"
        unadjusted = _unpaired(samples, i, j, pool_sd, alternative)
    p = np.full((count - 1, count - 1), np.nan)
    p[i - 1, j] = p_adjust(unadjusted, adjust)
    return PairwiseTest(
        p_value=labelled(p, samples.labels[1:], samples.labels[:-1]),
        method=method,
        data_name=" and ".join([samples.response, *samples.groups]),
        p_adjust_method=adjust,
        alternative=alternative,
        pool_sd=pool_sd,
        paired=paired,
        samples=samples,
    )


def _unpaired(
    samples: Samples, i: np.ndarray, j: np.ndarray, pool_sd: bool, alternative: str
) -> np.ndarray:
    """The p-value of each group in i less that in j."""
    moments = group_moments(samples.complete(least=1 if pool_sd else 2))
    n = moments.n
    errors = (moments.pooled_sd if pool_sd else moments.sd) / np.sqrt(n)
    stderr = np.hypot(errors[i], errors[j])
    moments.require_spread(stderr.min(), f"two of the groups of {samples.data_name}")
    t = (moments.offsets[i] - moments.offsets[j]) / stderr
    df = moments.df_within if pool_sd else welch_df((errors[i], errors[j]), (n[i], n[j]), stderr)
    return np.asarray(t_p_value(t, df, alternative))


def _paired(samples: Samples, i: np.ndarray, j: np.ndarray, alternative: str) -> np.ndarray:
    sizes = [len(sample) for sample in samples.values]
    if len(set(sizes)) > 1:
        raise SamefitError(
            f"Paired groups must be of one size, but they have {listing(sizes)} rows."
        )
    t, df = np.empty((2, len(i)))
    for place, positions in enumerate(zip(i, j)):
        two = samples.pair(*positions)
        found = difference(group_moments(two.complete(least=2)), False, two.response)
        t[place] = found.estimate / found.stderr
        df[place] = found.df
    return np.asarray(t_p_value(t, df, alternative))
