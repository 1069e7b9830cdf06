"""Checking results against the user's own R."""

from dataclasses import dataclass

import pandas as pd

from .. import generics
from ..display import html
from ..display.numbers import format_number
from ..display.text import pad, text_width
from ..generics import method
from ..result import Result
from . import session
from .results import listed
from .verdicts import DIFFERENT, KNOWN, NOT_CHECKED, SAME, Verdict, verdicts

_MOST_ROWS = 60
_WORST_FIRST = {
    DIFFERENT: "DIFFERS from",
    NOT_CHECKED: "Not fully checked by",
    KNOWN: "Departs, for known reasons, from",
    SAME: "Agrees with",
}


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Result):
    """`ok` says that R checked each quantity, and that it is the same or differs for a known reason."""

    ok: bool
    table: pd.DataFrame
    r_version: str

    def __bool__(self) -> bool:
        return self.ok

    def _headline(self) -> str:
        counts = self.table["verdict"].value_counts()
        present = [verdict for verdict in _WORST_FIRST if verdict in counts]
        parts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in reversed(present))
        words = _WORST_FIRST[present[0] if present else NOT_CHECKED]
        return f"{words} R {self.r_version}: {parts or 'there are no numbers'}"

    def _shown(self) -> pd.DataFrame:
        """Differences first where there are too many rows to show."""
        table = self.table
        if len(table) > _MOST_ROWS:
            order = table["verdict"].map(list(_WORST_FIRST).index).argsort(kind="stable")
            table = table.iloc[order[:_MOST_ROWS]]
        names = table["quantity"]
        if "result" in table:
            names = table["result"] + ", " + names
        digits = {"ours": 12, "R": 12, "digits": 3}
        cells = {key: [format_number(x, n) for x in table[key]] for key, n in digits.items()}
        return pd.DataFrame(cells | {"verdict": table["verdict"].tolist()}, names.tolist())

    def _notes(self) -> list[str]:
        notes = list(dict.fromkeys(filter(None, self.table["reason"])))
        if (hidden := len(self.table) - _MOST_ROWS) > 0:
            notes.insert(0, f"... and {hidden:,} more rows in .table")
        return notes

    def _lines(self) -> list[str]:
        shown = self._shown()
        columns = [["", *shown.index], *([name, *column] for name, column in shown.items())]
        padded = [
            [pad(text, max(map(text_width, column)), right=j > 0) for text in column]
            for j, column in enumerate(columns)
        ]
        return [self._headline(), *map(" ".join, zip(*padded)), *self._notes()]

    def _repr_html_(self) -> str:
        return html.page(self._headline(), html.table(self._shown()), html.notes(self._notes()))


def verify(result: object) -> Verification:
    """Repeat any result, or a list or dict of them, in your own R, and compare the numbers.

    R starts from the data. For a model, what is made from it is checked too: `confint`, `predict`,
    `vif` and so on. What R cannot repeat is "not checked", and then `ok` is False.

    R: no counterpart; it runs R through rpy2.

    >>> verify(summary(fit("mpg ~ wt", dataset("mtcars")))).ok
    True
    """
    tables = {
        name: pd.DataFrame(verdicts(own), columns=Verdict._fields)
        for name, own in listed(result).items()
    }
    table = pd.concat(tables, names=["result"]).reset_index("result").reset_index(drop=True)
    if not isinstance(result, list | tuple | dict):
        table = table.drop(columns="result")
    ok = bool(len(table)) and set(table["verdict"]) <= {SAME, KNOWN}
    return Verification(ok, table, session.version())


@method(generics.tidy, Verification)
def _tidy(check: Verification) -> pd.DataFrame:
    return check.table.copy()
