"""R's diagnostic panels for a linear model."""

from typing import Any

import numpy as np
from scipy import special

from ..diagnostics.influence import Deletions
from ..display.text import row_names
from ..errors import SamefitError, warn, whole_number
from ..models.fitted import Fitted
from ..models.rowwise import Predictor
from .canvas import ACCENT, FAINT, INK, canvas, plain, points

_SMOOTHED_POINTS = 3_000


def diagnostic_panels(m: Fitted, which: Any, ax: Any, id_n: int) -> Any:
    chosen = list(which) if np.iterable(which) else [which]
    if not chosen or any(number not in range(1, 7) for number in chosen):
        raise SamefitError(f"which must be numbers from 1 to 6, not {which!r}.")
    panels = _Panels(m, whole_number("id_n", id_n, least=0))
    draw = [
        panels.residuals,
        panels.normal,
        panels.scale,
        panels.cook,
        panels.leverage,
        panels.cook_by_leverage,
    ]
    columns = 1 if len(chosen) == 1 else 2 if len(chosen) in (2, 4) else 3
    rows = -(-len(chosen) // columns)
    with canvas(rows, columns, (4.8 * columns, 3.8 * rows), ax) as (figure, axes):
        for number, own in zip(chosen, axes):
            draw[int(number) - 1](own)
        for spare in axes[len(chosen) :]:
            spare.remove()
    return figure


class _Panels:
    def __init__(self, m: Fitted, labelled: int) -> None:
        if not (m.solution.df_residual and m.solution.residual_norm):
            raise SamefitError("The fit is perfect, so there are no residuals to plot.")
        frame, rows = m.frame.with_weight, Deletions(m)
        self.index, self.labelled, self.rank = frame.index, labelled, m.solution.rank
        self.numbered = frame.table.numbered
        self.fitted, self.raw = Predictor.of(m).fitted(frame), Predictor.of(m).residuals(frame)
        self.standard, self.distance = rows.standardized(), rows.cooks_distance()
        self.hat = np.where(rows.leverage < 1, rows.leverage, np.nan)
        if ones := int(np.isnan(self.hat).sum()):
            warn(f"{ones} of the rows have leverage 1, and appear only in the first panel.")

    def _finish(
        self, ax: Any, x: np.ndarray, y: np.ndarray, extremity: np.ndarray, *words: str
    ) -> None:
        ax.set(**dict(zip(("title", "xlabel", "ylabel"), words)))
        ax.margins(y=0.08)
        if not np.isfinite(x + y).any():
            return
        size, middle = np.nan_to_num(np.abs(extremity), nan=-1), (np.nanmin(x) + np.nanmax(x)) / 2
        count = min(self.labelled, int((size >= 0).sum()))
        gap, taken = (np.nanmax(y) - np.nanmin(y)) / 20, {-1: np.inf, 1: np.inf}
        for i in sorted(np.argpartition(-size, count - 1)[:count], key=lambda i: -y[i]):
            side = -1 if x[i] > middle else 1
            height = taken[side] = min(y[i], taken[side] - gap)  # clear of the label above
            (name,) = row_names(self.index[i : i + 1], self.numbered)
            ax.annotate(
                plain(name, 24), (x[i], height), (4 * side, 0), textcoords="offset points",
                fontsize=8, va="center", ha="left" if side > 0 else "right",
            )  # fmt: skip

    def residuals(self, ax: Any) -> None:
        _smoothed(ax, self.fitted, self.raw)
        ax.axhline(0, color=FAINT, linestyle=":")
        self._finish(
            ax, self.fitted, self.raw, self.raw, "Residuals vs Fitted", "Fitted values", "Residuals"
        )

    def normal(self, ax: Any) -> None:
        count = int(np.isfinite(self.standard).sum())
        shift, expected = 3 / 8 if count <= 10 else 1 / 2, np.full(len(self.standard), np.nan)
        expected[self.standard.argsort()[:count]] = special.ndtri(
            (np.arange(1, count + 1) - shift) / (count + 1 - 2 * shift)
        )
        points(ax, expected, self.standard)
        lower, upper = zip(special.ndtri([0.25, 0.75]), np.nanquantile(self.standard, [0.25, 0.75]))
        ax.axline(lower, upper, color=FAINT, linestyle=":")
        self._finish(
            ax,
            expected,
            self.standard,
            self.standard,
            "Q-Q Residuals",
            "Theoretical Quantiles",
            "Standardized residuals",
        )

    def scale(self, ax: Any) -> None:
        roots = np.sqrt(np.abs(self.standard))
        _smoothed(ax, self.fitted, roots)
        self._finish(
            ax,
            self.fitted,
            roots,
            roots,
            "Scale-Location",
            "Fitted values",
            "√|Standardized residuals|",
        )
        ax.set_ylim(bottom=0)

    def cook(self, ax: Any) -> None:
        numbers, heights = np.arange(1.0, len(self.distance) + 1), np.nan_to_num(self.distance)
        starts = np.arange(
            0, len(heights), len(heights) // 2000 + 1
        )  # the tallest in each stretch hides the rest
        ax.vlines(numbers[starts], 0, np.maximum.reduceat(heights, starts), color=INK, linewidth=1)
        self._finish(
            ax,
            numbers,
            self.distance,
            self.distance,
            "Cook's distance",
            "Obs. number",
            "Cook's distance",
        )
        ax.set_ylim(bottom=0)

    def leverage(self, ax: Any) -> None:
        _smoothed(ax, self.hat, self.standard)
        ax.axhline(0, color=FAINT, linestyle=":")
        self._finish(
            ax,
            self.hat,
            self.standard,
            self.distance,
            "Residuals vs Leverage",
            "Leverage",
            "Standardized residuals",
        )
        right, (bottom, top) = min(1.08 * np.nanmax(self.hat), 1) or 1, ax.get_ylim()
        h = np.linspace(right / 100, right, 100)
        for level in (0.5, 1):
            for sign in (1, -1):
                contour = sign * np.sqrt(level * self.rank * (1 - h) / h)
                ax.plot(
                    h,
                    contour,
                    color=FAINT,
                    linestyle="--",
                    linewidth=1,
                    label="Cook's distance" * (level * sign == 1),
                )
                if bottom < contour[-1] < top:
                    ax.annotate(
                        f" {level}",
                        (right, contour[-1]),
                        color=FAINT,
                        fontsize=8,
                        va="center",
                        annotation_clip=False,
                    )
        ax.set(xlim=(0, right), ylim=(bottom, top))
        ax.legend(loc="lower left", frameon=False, fontsize=8)

    def cook_by_leverage(self, ax: Any) -> None:
        odds = self.hat / (1 - self.hat)
        _smoothed(ax, odds, self.distance)
        self._finish(
            ax,
            odds,
            self.distance,
            self.distance,
            "Cook's dist vs Leverage",
            "Leverage h / (1 - h)",
            "Cook's distance",
        )
        ax.set(xlim=(0, ax.get_xlim()[1]), ylim=(0, ax.get_ylim()[1]))
        for size in (0.5, 1, 1.5, 2, 3):  # of the standardized residual
            ax.axline(
                (0, 0),
                slope=size**2 / max(1, self.rank),
                color=FAINT,
                linestyle="--",
                linewidth=0.8,
            )


def _smoothed(ax: Any, x: np.ndarray, y: np.ndarray) -> None:
    """Points and R's lowess line, which for many points follows an even sample of them."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    points(ax, x, y)
    rows = np.flatnonzero(np.isfinite(x + y))
    if len(rows) > _SMOOTHED_POINTS:
        rows = np.random.default_rng(0).choice(rows, _SMOOTHED_POINTS)
    if len(rows) > 2 and (extent := np.ptp(x[rows])) > 1e-10 * np.abs(x[rows]).max():
        with np.errstate(all="ignore"):
            line = lowess(y[rows], x[rows], frac=2 / 3, it=3, delta=0.01 * extent)
        ax.plot(*line.T, color=ACCENT, linewidth=1.3)
