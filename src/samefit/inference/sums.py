"""What R prints for an `aov` or a `manova`: each term's sums of squares."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ..display.numbers import format_number, format_numbers, zap_small
from ..display.text import matrix
from ..linalg.least_squares import Solution


def sums_lines(
    sums: pd.DataFrame, df: Iterable[float], sigmas: Sequence[float], solution: Solution
) -> list[str]:
    """`sums` has a row for each response, and a column for each term and the residuals."""
    has_terms = solution.rank > solution.intercept
    values = zap_small(sums, 7) if has_terms else sums.to_numpy()
    columns = list(zip(*map(format_numbers, values), (f"{count:.0f}" for count in df)))
    lines = ["Terms:", *matrix([*sums.index, "Deg. of Freedom"], list(sums.columns), columns), ""]
    if solution.df_residual:
        noun = "error" if len(sigmas) == 1 else "errors"
        lines.append(f"Residual standard {noun}: {' '.join(map(format_number, sigmas))}")
    if has_terms:
        count = len(solution.block_columns)
        if solution.rank < count:
            lines.append(f"{count - solution.rank} out of {count} effects not estimable")
        balance = "are balanced" if _is_orthogonal(solution) else "may be unbalanced"
        lines.append(f"Estimated effects {balance}")
    return lines


def _is_orthogonal(solution: Solution) -> bool:
    directions = solution.cov_root / solution.unit_errors[:, None]
    return bool(np.abs(np.triu(directions, 1)).max() < 1e-8)
