"""Why a correlation's p-value can differ from R's."""

from ..recipes.recipe import Departure

KENDALL_TAIL = "R takes this tail from one minus the other, which loses its digits."
NEAR_TIES = (
    "R ranks values that differ only after the 15th digit apart, but then counts them as tied. "
    "Given the ranks, it agrees."
)
SPEARMAN_PERFECT = "R's series collapses to zero here, but one order in n! is as extreme."


def near_ties(data: str) -> Departure:
    """For Kendall's test of columns of the data frame `data`."""
    ranked = f'{{ {data}[] <- lapply({data}, rank, na.last = "keep"); {data} }}'
    return Departure(NEAR_TIES, ["statistic", "p", "p_adjusted"], {data: ranked})


def unless_collapsed(p: str, n: str) -> str:
    """R code for Spearman's p-value, which stops where R has no value to compare with."""
    return f'if (any({p} <= 2 / factorial({n}))) stop("its series collapses to zero here") else {p}'


def rounding_near_one(r: str) -> str:
    """R code for the relative error in t, which follows the last digits of an r near 1."""
    return f"4e-16 / max(1 - max(abs({r}), 0, na.rm = TRUE), 1e-300)"
