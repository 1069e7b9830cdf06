"""Where R's measures that leave out a row are wrong, and the R code that puts them right."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..models.protocols import TriangleModel
from ..recipes.recipe import Departure
from ..recipes.script import Script


def deletion_departures(
    m: TriangleModel, script: Script, touches: Collection[str] | None
) -> list[Departure]:
    """Where R's measures land on the wrong rows."""
    frame = m.frame
    if m.settings.na_action != "exclude" or not frame.dropped:
        return []
    chosen = np.arange(frame.table.length) if frame.chosen is None else frame.chosen
    without_weight = np.delete(frame.positions, frame.has_weight)
    rows = chosen[(chosen >= 0) & ~np.isin(chosen, without_weight)]
    if len(rows) == len(chosen):
        return []
    reason = (
        "With na.exclude, R pads the wrong rows if a weight is zero or the subset is NA. "
        "Without those rows it agrees."
    )
    return [Departure(reason, touches, {script.name(m): script.call("update", m, subset=rows + 1)})]


class WrongSigma(NamedTuple):
    """`influence` is R's own with the right sigma for each row. R's measures take it as `infl`."""

    reason: str
    influence: str


def wrong_sigma(m: TriangleModel, script: Script) -> WrongSigma | None:
    """None if R's sigma without a row is right for this model."""
    model = script.name(m)
    df = f"df.residual({model})"
    if m.df_residual < 2:
        reason = (
            "Without a row, no degrees of freedom are left, and R's figures are rounding noise."
        )
        sigma = f"if ({df} < 2) NaN else sigma"
    elif not m.rank:
        reason = "For a model with no coefficients, R leaves each row in its own sigma."
        sigma = f"sqrt((deviance({model}) - weighted.residuals({model})^2) / ({df} - 1))"
    else:
        return None
    return WrongSigma(reason, f"within(influence({model}), sigma[] <- {sigma})")
