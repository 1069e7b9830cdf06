"""Figures. matplotlib is imported only when one is drawn."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..correlation.corrtest import CorrTest
from ..errors import SamefitError
from ..models.fitted import Fitted
from .correlations import heat_map
from .diagnostics import diagnostic_panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot(
    x: object, which: int | Iterable[int] = (1, 2, 3, 5), *, ax: Axes | None = None, id_n: int = 3
) -> Figure:
    """R's diagnostic panels for a model, or the heat map of a `corrtest`, as a matplotlib Figure.

    `which`: 1 residuals against fitted, 2 normal Q-Q, 3 scale-location, 4 Cook's distance,
    5 residuals against leverage, 6 Cook's distance against leverage. `id_n` rows are labelled.
    """
    if isinstance(x, CorrTest):
        return heat_map(x, ax=ax)
    if isinstance(x, Fitted):
        return diagnostic_panels(x, which, ax=ax, id_n=id_n)
    raise SamefitError(
        f"plot takes a model or a corrtest, not {type(x).__name__}. For a table, use pairs."
    )
