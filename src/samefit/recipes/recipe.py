"""A recipe: the R code that repeats a result, and the numbers to compare."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

Numbers: TypeAlias = float | Sequence[float] | np.ndarray | pd.Series | pd.DataFrame

_P_VALUE = re.compile(r"Pr\(|p\b|p_|.*\bp(-value)?$")


class Quantity(NamedTuple):
    """Our numbers, and the R code for the same numbers, in which `result` is R's result.

    Labels are compared too, where both sides have them. `noise` is the size below which a
    difference is rounding: a value that is truly zero comes out of R as 1e-16 or so. An `itemized`
    Series gets a row of the report for each value; anything else gets one, for its worst value.
    """

    values: Numbers
    code: str
    noise: Numbers = 0.0
    itemized: bool = False
    is_p_value: bool = False


class Departure(NamedTuple):
    """A known reason for R's numbers to differ from ours, and the way to confirm it in R.

    It excuses a number only if R gives that number once the script is amended.

    touches: the quantities that may differ. None is all, as for a model that R sees differently.
    amendments: new code for "result", which is the recipe's value, or for another variable of the
        script. The code may use the old value.
    instead: new code for quantities.
    in_script: whether `r_script` writes the amended "result", and so gives our numbers.
    """

    reason: str
    touches: Collection[str] | None
    amendments: Mapping[str, str] = {}
    instead: Mapping[str, str] = {}
    in_script: bool = False
    tolerance: float = 0.0  # where the amended script is itself less precise than 1e-8
    excuses: bool = True  # False for a cause that explains a difference, and leaves it one

    def applies_to(self, quantity: str) -> bool:
        return self.touches is None or quantity in self.touches


@dataclass(frozen=True)
class Recipe:
    """`call` is R code whose value is the result. It starts from the data, never from our numbers.

    `rounding` is R code for a bound on R's own relative error in `result`, where that can be large.
    `from_data` is False where `call` only repeats numbers that the user gave, which proves nothing.
    """

    call: str
    quantities: Mapping[str, Quantity] = field(default_factory=dict)
    departures: Sequence[Departure] = ()
    rounding: str = "0"
    from_data: bool = True


def table_quantities(
    table: pd.DataFrame, code: str = "result", noise: Mapping[str, Numbers] | None = None
) -> dict[str, Quantity]:
    """A quantity for each column of `table`. `code` is R's table, with the same rows and columns."""
    return {
        name: Quantity(
            table.iloc[:, j],
            f".column({code}, {j + 1})",
            (noise or {}).get(name, 0.0),
            itemized=True,
            is_p_value=bool(_P_VALUE.match(name)),
        )
        for j, name in enumerate(table.columns)
    }


def all_values(values: Numbers, code: str) -> Quantity:
    """Many values in one unit, such as residuals: noise is judged against the largest of them."""
    array = np.asarray(values, dtype=float)
    largest = np.abs(array[np.isfinite(array)]).max(initial=0)
    return Quantity(array, f"unname({code})", 1e-12 * largest)
