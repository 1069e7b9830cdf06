"""Checking a result against the user's own R."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..display import html
from ..display.numbers import format_number
from ..display.text import pad, text_width
from ..result import Result
from . import session
from .program import origin_of, program_for
from .quantities import Quantity, quantities, r_code
from .verdicts import DIFFERENT, KNOWN, SAME, TOLERANCE, Judge, equal


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Result):
    """`ok` says that each quantity is the same as R's, or differs for a known reason."""

    ok: bool
    table: pd.DataFrame
    r_version: str

    def __bool__(self) -> bool:
        return self.ok

    def _headline(self) -> str:
        counts = self.table["verdict"].value_counts()
        parts = [
            f"{counts[verdict]} {verdict}"
            for verdict in (SAME, KNOWN, DIFFERENT)
            if verdict in counts
        ]
        word = (
            "DIFFERS from"
            if not self.ok
            else "Agrees with"
            if len(parts) == 1 and SAME in counts
            else "Departs, for known reasons, from"
        )
        return f"{word} R {self.r_version}: {', '.join(parts)}"

    def _shown(self) -> pd.DataFrame:
        """Differences first where there are too many rows to show."""
        table = (
            self.table
            if len(self.table) <= 60
            else self.table.sort_values("verdict", kind="stable")[:60]
        )
        shown = table.set_index("quantity").drop(columns="reason").rename_axis(None)
        formats = {"ours": 12, "R": 12, "digits": 3}
        return shown.assign(
            **{key: [format_number(x, n) for x in shown[key]] for key, n in formats.items()}
        )

    def _reasons(self) -> list[str]:
        more = [f"... and {len(self.table) - 60:,} more rows in .table"] * (len(self.table) > 60)
        return more + list(dict.fromkeys(filter(None, self.table["reason"])))

    def _lines(self) -> list[str]:
        shown = self._shown()
        columns = [["", *shown.index], *([name, *column] for name, column in shown.items())]
        padded = [
            [pad(text, max(map(text_width, own)), j > 0) for text in own]
            for j, own in enumerate(columns)
        ]
        return [self._headline(), *map(" ".join, zip(*padded)), *self._reasons()]

    def _repr_html_(self) -> str:
        return html.page(self._headline(), html.table(self._shown()), html.notes(self._reasons()))


def verify(result: Any) -> Verification:
    """Repeat a fit, summary, anova, `cor_test` or `corrtest` in your own R, and compare."""
    origin = origin_of(result)
    program = program_for(origin)
    theirs = session.run("\n".join([*program.lines, r_code(origin)]), **program.tables)
    ours, judge = quantities(result, origin), Judge(origin)
    rows = []
    for name in {**ours, **theirs}:
        own = ours.get(name, Quantity(np.nan))
        for label, a, b, noise in _paired(own, theirs.get(name, np.full(1, np.nan))):
            verdict, reason = judge.verdict(name, label, a, b, noise)
            rows.append(
                (f"{name}: {label}" if label else name, a, b, _digits(a, b), verdict, reason)
            )
    table = pd.DataFrame(rows, columns=["quantity", "ours", "R", "digits", "verdict", "reason"])
    return Verification(DIFFERENT not in set(table["verdict"]), table, session.version())


def _paired(own: Quantity, theirs: Any) -> Iterator[tuple[str, float, float, float]]:
    """By name, and in order. Of a value for each row, only the worst."""
    a, b = np.atleast_1d(np.asarray(own.values, dtype=float)), np.asarray(theirs, dtype=float)
    noise = np.nan_to_num(np.broadcast_to(own.noise, a.shape))
    if not isinstance(own.values, pd.Series):
        worst = np.argmax(np.abs(a - b) - TOLERANCE * np.abs(b)) if len(a) == len(b) > 1 else 0
        yield (
            "worst" * (len(a) > 1),
            a[worst],
            b[worst] if len(a) == len(b) else np.nan,
            noise[worst],
        )
        return
    names = list(own.values.index), list(getattr(theirs, "index", ()))
    if names[0] == names[1]:
        yield from zip(names[0], a, b, noise)
        return
    yield (
        "places with the same name",
        len(a),
        sum(x == y for x, y in zip(*names)) - (len(b) > len(a)),
        0,
    )
    by_name = dict(zip(names[1], b))
    yield from (
        (name, x, by_name.get(name, np.nan), floor) for name, x, floor in zip(names[0], a, noise)
    )


def _digits(a: float, b: float) -> float:
    with np.errstate(all="ignore"):
        shared = -np.log10(np.abs(a - b) / max(abs(a), abs(b)))
    return 16.0 if equal(a, b) else round(float(np.clip(np.nan_to_num(shared), 0, 16)), 1)
