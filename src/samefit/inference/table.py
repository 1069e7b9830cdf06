"""The result that R calls an `anova`, and the F tests in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..display import html
from ..display.coefficients import anova_table
from ..display.names import labels
from ..result import Origin, Result


@dataclass(frozen=True, repr=False, eq=False)
class Anova(Result):
    """A table of sums of squares under its heading. Index it by column, as in `a["Pr(>F)"]`."""

    table: pd.DataFrame
    heading: tuple[str, ...]
    origin: Origin
    undefined: tuple[int, ...] = ()  # rows in which NaN is 0/0, and not a blank

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]

    def _lines(self) -> list[str]:
        return [*self.heading, *anova_table(self.table, self.undefined)]

    def _repr_html_(self) -> str:
        title, *rest = (line for line in self.heading if line)
        return html.page(title, *map(html.code, rest), html.table(self.table))


def f_test(f: Any, df: Any, df_residual: Any) -> Any:
    return special.fdtrc(df, df_residual, f)


def f_columns(norms: Any, df: Any, sigma: Any, df_residual: Any) -> dict[str, np.ndarray]:
    """From the roots of the sums of squares, which do not overflow. No df gives NaN."""
    df = np.where(np.asarray(df) > 0, df, np.nan)
    with np.errstate(all="ignore"):
        f = (np.asarray(norms) / sigma) ** 2 / df
    return {"F value": f, "Pr(>F)": f_test(f, df, df_residual)}


def squares(norms: Any) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.square(np.asarray(norms, dtype=float))


def frame(columns: dict[str, Any], index: Any) -> pd.DataFrame:
    values = np.array(list(columns.values()), dtype=float).T
    return pd.DataFrame(values, index, labels(tuple(columns)), copy=False)
