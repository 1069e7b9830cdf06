"""R's diagnostic panels for a model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from .. import generics
from ..diagnostics.deletions import Deletions, largest
from ..errors import SamefitError, warn, whole_number
from ..generics import method
from ..models.protocols import TriangleModel
from .canvas import name_axes, panels
from .marks import FAINT, ink, label_rows, name_levels, points, smooth, straight, zero_line
from .quantiles import ppoints, quartile_line
from .variables import is_crowded

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_SPIKES = 2_000


@method(generics.plot, TriangleModel)
def diagnostic_panels(
    m: TriangleModel,
    which: int | Iterable[int] = (1, 2, 3, 5),
    *,
    ax: Axes | None = None,
    id_n: int = 3,
) -> Figure:
    chosen = list(which) if isinstance(which, Iterable) else [which]
    if not chosen or any(number not in range(1, 7) for number in chosen):
        raise SamefitError(f"which must be numbers from 1 to 6, not {which!r}.")
    own = _Panels(m, whole_number("id_n", id_n, least=0))
    by_levels = 5 in chosen and own.is_balanced()
    draw = {
        1: own.residuals,
        2: own.normal,
        3: own.scale,
        4: own.cook,
        5: own.factor_levels if by_levels else own.leverage,
        6: own.cook_by_leverage,
    }
    crowded = by_levels and is_crowded(own.factors[0][1])
    with panels(len(chosen), ax, "which=1", measured=crowded) as (figure, axes):
        for number, axis in zip(chosen, axes):
            draw[number](axis)
    return figure


class _Words(NamedTuple):
    fitted: str
    raw: str
    standardized: str


class _Panels:
    def __init__(self, m: TriangleModel, id_n: int) -> None:
        if not (m.solution.df_residual and m.solution.residual_norm):
            raise SamefitError("The fit is perfect, so there are no residuals to plot.")
        self.frame = m.frame.with_weight
        self.factors = [(name, v) for name, v in self.frame.values.items() if v.coded]
        self.id_n = id_n
        self.rank = m.solution.rank
        self.fitted = m.predictor.linear(self.frame)
        deletions = Deletions(m)
        self.is_glm = not deletions.is_least_squares
        self.standardized = deletions.standardized("pearson")
        self.deviances = deletions.standardized("deviance")
        if self.is_glm:
            self.raw = deletions.pearson
            self.words = _Words("Predicted values", "Pearson Residuals", "Std. Pearson resid.")
        else:
            self.raw = m.predictor.residuals(self.frame)
            self.words = _Words("Fitted values", "Residuals", "Standardized residuals")
        self.distance = deletions.cooks_distance()
        self.hat = np.where(deletions.leverage < 1, deletions.leverage, np.nan)
        if ones := int(np.isnan(self.hat).sum()):
            warn(f"{ones} of the rows have leverage 1, and appear only in the first panel.")

    def is_balanced(self) -> bool:
        """Whether there are factors, and every row has the same leverage."""
        return bool(self.factors) and np.ptp(self.hat) < 1e-10 * self.hat.mean()

    def _label(self, ax: Axes, x: np.ndarray, y: np.ndarray, extremity: np.ndarray) -> None:
        label_rows(ax, x, y, self.frame.index, largest(extremity, self.id_n))

    def _scatter(self, ax: Axes, x: np.ndarray, y: np.ndarray, extremity: np.ndarray) -> None:
        points(ax, x, y)
        smooth(ax, x, y, robust=not self.is_glm)
        self._label(ax, x, y, extremity)

    def residuals(self, ax: Axes) -> None:
        self._scatter(ax, self.fitted, self.raw, self.raw)
        zero_line(ax)
        name_axes(ax, self.words.fitted, self.words.raw, "Residuals vs Fitted")

    def normal(self, ax: Axes) -> None:
        """A glm's deviance residuals need not be symmetric, so it gets a half-normal plot."""

        def quantile(p: np.ndarray) -> np.ndarray:
            return np.asarray(special.ndtri((1 + p) / 2 if self.is_glm else p))

        observed = np.abs(self.deviances) if self.is_glm else self.standardized
        count = int(np.isfinite(observed).sum())
        expected = np.full(len(observed), np.nan)
        expected[observed.argsort()[:count]] = quantile(ppoints(count))
        points(ax, expected, observed)
        line = quartile_line(quantile(np.array([0.25, 0.75])), observed)
        straight(ax, *line, color=FAINT, linestyle=":")
        self._label(ax, expected, observed, observed)
        name = "|Std. Deviance resid.|" if self.is_glm else self.words.standardized
        name_axes(ax, "Theoretical Quantiles", name, "Q-Q Residuals")

    def scale(self, ax: Axes) -> None:
        roots = np.sqrt(np.abs(self.standardized))
        self._scatter(ax, self.fitted, roots, roots)
        name_axes(ax, self.words.fitted, f"√|{self.words.standardized}|", "Scale-Location")
        ax.set_ylim(bottom=0)

    def cook(self, ax: Axes) -> None:
        numbers = np.arange(len(self.distance), dtype=float)
        # Among very many spikes, the tallest in each stretch hides the rest.
        starts = np.arange(0, len(numbers), len(numbers) // _MOST_SPIKES + 1)
        heights = np.maximum.reduceat(np.nan_to_num(self.distance), starts)
        ax.vlines(numbers[starts], 0, heights, color=ink(), linewidth=1)
        self._label(ax, numbers, self.distance, self.distance)
        name_axes(ax, "Position in the fit, from 0", "Cook's distance", "Cook's distance")
        ax.set_ylim(bottom=0)

    def leverage(self, ax: Axes) -> None:
        self._scatter(ax, self.hat, self.standardized, self.distance)
        zero_line(ax)
        name_axes(ax, "Leverage", self.words.standardized, "Residuals vs Leverage")
        right = min(1.08 * np.nanmax(self.hat), 1) or 1
        bottom, top = ax.get_ylim()
        hat = np.linspace(right / 100, right, 100)
        for distance in (0.5, 1):
            upper = np.sqrt(distance * self.rank * (1 - hat) / hat)
            for contour in (upper, -upper):
                ax.plot(hat, contour, color=FAINT, linestyle="--", linewidth=1)
                if bottom < contour[-1] < top:
                    ax.text(right, contour[-1], f" {distance}", color=FAINT, size=8, va="center")
        ax.set(xlim=(0, right), ylim=(bottom, top))
        ax.text(0.02, 0.02, "- - Cook's distance", color=FAINT, size=8, transform=ax.transAxes)

    def factor_levels(self, ax: Axes) -> None:
        """In place of a constant leverage, each combination of levels. The first varies slowest."""
        cell = np.zeros(self.frame.length)
        cells = 1.0
        for _, factor in self.factors:
            cell = cell * len(factor.labels) + self.frame.at_rows(factor.data)
            cells *= len(factor.labels)
        self._scatter(ax, cell, self.standardized, self.standardized)
        zero_line(ax)
        first = self.factors[0][1]
        edges = np.linspace(-0.5, cells - 0.5, len(first.labels) + 1)
        ax.vlines(edges[1:-1], 0, 1, FAINT, "dashed", lw=0.6, transform=ax.get_xaxis_transform())
        name_levels(ax, (edges[:-1] + edges[1:]) / 2, first.labels)
        ax.set_xlim(edges[0], edges[-1])
        names = ", then ".join(name for name, _ in self.factors)
        name_axes(ax, names, self.words.standardized, "Residuals vs Factor Levels")

    def cook_by_leverage(self, ax: Axes) -> None:
        self._scatter(ax, self.hat / (1 - self.hat), self.distance, self.distance)
        name_axes(ax, "Leverage h / (1 - h)", "Cook's distance", "Cook's dist vs Leverage")
        right, top = ax.get_xlim()[1], ax.get_ylim()[1]
        ax.set(xlim=(0, right), ylim=(0, top))
        for residual in (0.5, 1, 1.5, 2, 3):
            slope = residual**2 / max(1, self.rank)
            end = min(right, top / slope)
            ax.plot([0, end], [0, slope * end], color=FAINT, linestyle="--", linewidth=0.8)
            ax.text(end, slope * end, f"{residual} ", color=FAINT, size=8, ha="right", va="top")
