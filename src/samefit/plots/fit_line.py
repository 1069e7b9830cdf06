"""The data with the fitted line and its bands."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ..data.collation import collated
from ..data.columns import to_pandas
from ..data.vector import Vector
from ..errors import SamefitWarning, probability
from ..inference.intervals import predict
from ..models.fitted import Fitted, require_model
from ..models.rowwise import Predictor
from ..rlang.arguments import strings
from ..rlang.parse import parse
from ..rlang.tree import names_in
from .canvas import ACCENT, INK, canvas, plain, points

MOST_GROUPS = 10


def plot_fit(m: Fitted, *, level: float = 0.95, ax: Any = None) -> Any:
    """The scatter with the fitted line and its confidence and prediction bands, as a Figure.

    With factors there is a line for each group. Any other model shows observed against fitted.
    A weighted fit has no prediction band, since that depends on each new row's weight.
    """
    require_model(m)
    level, frame = probability("level", level), m.frame.with_weight
    y = frame.at_rows(frame.response).astype(float)  # type: ignore[arg-type]
    with canvas(1, 1, (6.4, 4.6), ax) as (figure, (ax,)):
        if (layout := _one_predictor(m)) is None:
            fitted = Predictor.of(m).fitted(frame)
            points(ax, fitted, y)
            ax.axline((fitted[0], fitted[0]), slope=1, color=ACCENT, linewidth=1.3)
            ax.set(xlabel="Fitted values", title="Observed against fitted")
        else:
            _lines(ax, m, y, level, *layout)
        ax.set_ylabel(plain(m.terms.response_label))
    return figure


def _one_predictor(m: Fitted) -> tuple[str, Vector, dict[str, Vector], np.ndarray] | None:
    """The one numeric column, the columns that make groups, and each row's group; if so it is."""
    frame, offset = m.frame.with_weight, m.settings.offset
    nodes = [(m.terms.variables[label], v.coded) for label, v in m.design.variables.items()]
    nodes += [(m.terms.variables[label], False) for label in m.terms.offsets]
    nodes += [(parse(offset), False)] if isinstance(offset, str) else []
    uses = [(name, coded) for node, coded in nodes for name in names_in(node)]
    columns = {
        name: frame.table[name].take(frame.positions) for name, _ in uses if name in frame.table
    }
    numeric = {
        name for name, coded in uses if name in columns and not coded and not columns[name].coded
    }
    numeric = numeric or {
        name for name, v in columns.items() if not v.coded and len(pd.unique(v.data)) > MOST_GROUPS
    }
    row_wise = all(known for (_, what), known in m.rows.memory.items() if what == "independence")
    if len(numeric) != 1 or isinstance(offset, Vector) or not row_wise:
        return None
    x = columns.pop(name := numeric.pop())
    groups = np.zeros(frame.length, dtype=np.intp)
    for column in columns.values():
        ranks = column.recoded(collated(column.labels)) if column.kind == "text" else column
        codes, distinct = pd.factorize(ranks.data, sort=True, use_na_sentinel=False)
        groups = pd.factorize(groups * len(distinct) + codes, sort=True)[0]
    return (name, x, columns, groups) if groups.max() < MOST_GROUPS else None


def _lines(
    ax: Any,
    m: Fitted,
    y: np.ndarray,
    level: float,
    name: str,
    x: Vector,
    columns: dict[str, Vector],
    groups: np.ndarray,
) -> None:
    from matplotlib import dates

    def place(values: np.ndarray) -> np.ndarray:
        return (
            dates.date2num(to_pandas(x._replace(data=values)))
            if x.kind in ("date", "time")
            else values
        )

    legend = {}
    for group in range(groups.max() + 1):
        rows = np.flatnonzero(groups == group)
        colour, values = f"C{group}" if columns else ACCENT, x.numbers()[rows]
        points(ax, place(values), y[rows], colour if columns else INK)
        grid = np.linspace(np.nanmin(values), np.nanmax(values), 200)
        new = {
            key: to_pandas(column.take(rows[:1].repeat(len(grid))))
            for key, column in columns.items()
        }
        new[name] = to_pandas(x._replace(data=grid)) if x.kind in ("date", "time") else grid
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SamefitWarning)  # what cannot be estimated is not drawn
            band = predict(m, new, "confidence", level)
            wide = None if m.weighted else predict(m, new, "prediction", level)
        (line,) = ax.plot(place(grid), band["fit"], color=colour, linewidth=1.6)
        legend[
            ", ".join(f"{k} = {strings(v.take(rows[:1]))[0]}" for k, v in columns.items()) or "fit"
        ] = line
        bands = {
            f"{100 * level:g}% confidence": ax.fill_between(
                place(grid), band["lwr"], band["upr"], color=colour, alpha=0.18, linewidth=0
            )
        }
        if wide is not None:
            edges = ax.plot(
                place(grid),
                wide[["lwr", "upr"]].to_numpy(),
                color=colour,
                linestyle="--",
                linewidth=0.8,
            )
            bands[f"{100 * level:g}% prediction"] = edges[0]
    legend |= bands
    if x.kind in ("date", "time"):
        ax.xaxis_date(x.zone)
        ax.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), x.zone)
        )
    ax.set_xlabel(plain(name))
    ax.legend(legend.values(), map(plain, legend), frameon=False, fontsize=9)
