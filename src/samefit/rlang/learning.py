"""What a transform learns from the data: kept for prediction, and mergeable across partitions."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ..data.vector import Vector
from ..errors import SamefitError

T = TypeVar("T")
Memory = dict[tuple[str, str], object]  # keyed by an expression, and by what it learned
Shares = dict[tuple[str, str], tuple[object, Callable[..., object]]]
Spread = tuple[np.ndarray, np.ndarray]  # the root of a sum of squares, and its number of terms


class Unlearned(Exception):
    """One partition's share of facts that need the whole table, each with its way to merge."""

    def __init__(self, shares: Shares) -> None:
        super().__init__(shares)
        self.shares = shares

    @staticmethod
    def merged(parts: Sequence["Unlearned"]) -> "Unlearned":
        shares: Shares = {}
        for key, (_, merge) in parts[0].shares.items():
            shares[key] = reduce(merge, [part.shares[key][0] for part in parts]), merge
        return Unlearned(shares)


class Learner(NamedTuple):
    """The memory of one expression. `mode` is "fit", "partition" (of a larger table) or "predict"."""

    memory: Memory
    label: str
    mode: str
    rows: int = -1  # in the table at hand

    def learn(self, what: str, summarize: Callable[[], T], merge: Callable[[T, T], T] | None) -> T:
        """The fact `what`: recalled, or else computed, or else one partition's share of it."""
        key = (self.label, what)
        if key not in self.memory:
            if self.mode != "partition":
                self.memory[key] = summarize()
            elif merge is None:
                raise SamefitError(
                    f"{self.label} needs the {what} of the whole table, and so the data in memory. "
                    "Write the values out instead, as in knots = c(10, 20) or levels = c(...)."
                )
            else:
                raise Unlearned({key: (summarize(), merge)})
        return cast(T, self.memory[key])

    def total(self, what: str, terms: Callable[[], ArrayLike]) -> np.ndarray:
        return self.learn(what, lambda: np.sum(terms(), axis=-1), operator.add)

    def mean(self, x: np.ndarray, what: str = "mean") -> np.ndarray:
        """Over the values that are not NA."""
        total, count = self.learn(
            what, lambda: np.array([long_sum(x), np.sum(~np.isnan(x), axis=-1)]), operator.add
        )
        return (total / count).astype(float)

    def spread(self, x: np.ndarray, centre: ArrayLike) -> np.ndarray:
        """The root of the sum of squares about `centre` over n - 1, without overflow."""

        def summarize() -> Spread:
            gaps = np.abs(x - np.expand_dims(centre, -1))
            unit = np.fmax.reduce(gaps, axis=-1, initial=1e-300, keepdims=True)
            norm = unit[..., 0] * np.sqrt(np.sum((gaps / unit) ** 2, axis=-1, where=~np.isnan(x)))
            return norm, np.sum(~np.isnan(x), axis=-1)

        norm, count = self.learn("spread", summarize, _merged_spread)
        return norm / np.sqrt(count - 1)

    def extent(self, x: np.ndarray) -> tuple[float, float]:
        def summarize() -> tuple[float, float]:
            return np.fmin.reduce(x, None, initial=np.inf), np.fmax.reduce(x, None, initial=-np.inf)

        return self.learn("range", summarize, lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))

    def has_missing(self, x: Vector) -> bool:
        return self.learn("gaps", lambda: bool(x.missing().any()), operator.or_)

    def quantiles(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return self.learn("quantiles", lambda: quantiles(x[~np.isnan(x)], probabilities), None)

    def require_row_wise(self, row_wise: Callable[[], bool]) -> None:
        """Refuse to carry to other rows a function whose values depend on all the rows."""
        if not self.learn("independence", row_wise, operator.and_) and self.mode != "fit":
            raise self._needs_all_rows()

    def _needs_all_rows(self) -> SamefitError:
        return SamefitError(
            f"{self.label} depends on all the rows at once, so it cannot be applied to new "
            "rows or to partitions. Compute it as a column of the data first."
        )

    def works_across(self, x: Vector, may_grow: bool = False) -> None:
        """Note that a function moves values between rows, if `x` is or holds a column."""
        # A constant may be as long as some partition by chance, so only the empty one is asked.
        rows = 0 if self.mode == "partition" else self.rows
        self.require_row_wise(lambda: x.length != rows)
        # The length of c(0, x) is not a column's, but it changes with the table.
        if not may_grow and self.learn("length", lambda: x.length, min) != x.length:
            raise self._needs_all_rows()


def long_sum(x: np.ndarray) -> np.ndarray:
    """Without NA, and in long doubles as in R, since the last digit decides x > mean(x)."""
    return np.asarray(np.nansum(x, axis=-1, dtype=np.longdouble))


def _merged_spread(a: Spread, b: Spread) -> Spread:
    return np.hypot(a[0], b[0]), a[1] + b[1]


def quantiles(x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Hyndman and Fan's type 7, exactly a data value wherever R's is: `cut` depends on that."""
    if not len(x):
        return np.full(len(probabilities), np.nan)
    position = 1 + (len(x) - 1) * probabilities
    share = position - np.floor(position)
    below = np.floor(position).astype(int) - 1
    above = np.ceil(position).astype(int) - 1
    ordered = np.partition(x, np.concatenate([below, above]))
    low = ordered[below]
    high = ordered[above]
    return np.where(low == high, low, (1 - share) * low + share * high)
