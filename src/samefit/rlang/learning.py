"""What a transform learns from the data: kept for prediction, and mergeable across partitions."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..data.vector import Vector
from ..errors import SamefitError

T = TypeVar("T")
Memory = dict[tuple[str, str], Any]
Shares = dict[tuple[str, str], tuple[Any, Callable[[Any, Any], Any]]]


class Unlearned(Exception):
    """One partition's share of facts that need the whole table, each with its way to merge."""

    def __init__(self, shares: Shares) -> None:
        super().__init__(shares)
        self.shares = shares

    @staticmethod
    def merged(parts: Sequence["Unlearned"]) -> "Unlearned":
        return Unlearned(
            {
                key: (reduce(merge, [part.shares[key][0] for part in parts]), merge)
                for key, (_, merge) in parts[0].shares.items()
            }
        )


class Learner(NamedTuple):
    """The memory of one expression. `mode` is "fit", "partition" (of a larger table) or "predict"."""

    memory: Memory
    label: str
    mode: str

    def learn(self, what: str, summarize: Callable[[], T], merge: Callable[[T, T], T] | None) -> T:
        key = (self.label, what)
        if key not in self.memory:
            if self.mode != "partition":
                self.memory[key] = summarize()
            elif merge is None:
                raise SamefitError(
                    f"{self.label} needs the {what} of the whole table, and so the data in memory. "
                    "Write the numbers out instead, as in knots = c(10, 20)."
                )
            else:
                raise Unlearned({key: (summarize(), merge)})
        found: T = self.memory[key]
        return found

    def total(self, what: str, terms: Callable[[], Any]) -> Any:
        return self.learn(what, lambda: np.sum(terms(), axis=-1), operator.add)

    def mean(self, x: np.ndarray, what: str = "mean") -> Any:
        """Over the values that are not NA."""
        total, count = self.learn(
            what, lambda: np.array([np.nansum(x, axis=-1), (x == x).sum(axis=-1)]), operator.add
        )
        return total / count

    def spread(self, x: np.ndarray, centre: Any) -> Any:
        """The root of the sum of squares about `centre` over n - 1, without overflow."""

        def summarize() -> tuple[Any, Any]:
            gaps = np.abs(x - np.expand_dims(centre, -1))
            unit = np.fmax.reduce(gaps, axis=-1, initial=1e-300, keepdims=True)
            return unit[..., 0] * np.sqrt(np.nansum((gaps / unit) ** 2, -1)), (x == x).sum(-1)

        norm, count = self.learn("spread", summarize, _merged_spread)
        return norm / np.sqrt(count - 1)

    def extent(self, x: np.ndarray) -> tuple[float, float]:
        def summarize() -> tuple[float, float]:
            return np.fmin.reduce(x, None, initial=np.inf), np.fmax.reduce(x, None, initial=-np.inf)

        return self.learn("range", summarize, lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))

    def has_missing(self, x: Vector) -> bool:
        return self.learn("gaps", lambda: bool(x.missing().any()), operator.or_)

    def quantiles(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return self.learn("quantiles", lambda: quantiles(x[x == x], probabilities), None)

    def require_row_wise(self, row_wise: Callable[[], bool]) -> None:
        """Refuse to carry to other rows a function whose values depend on all the rows."""
        if not self.learn("independence", row_wise, operator.and_) and self.mode != "fit":
            raise SamefitError(
                f"{self.label} depends on all the rows at once, so it cannot be applied to new "
                "rows or to partitions. Compute it as a column of the data first."
            )


def _merged_spread(a: tuple[Any, Any], b: tuple[Any, Any]) -> tuple[Any, Any]:
    return np.hypot(a[0], b[0]), a[1] + b[1]


def quantiles(x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Hyndman and Fan's type 7, exactly a data value wherever R's is: `cut` depends on that."""
    if not len(x):
        return np.full(len(probabilities), np.nan)
    position = 1 + (len(x) - 1) * probabilities
    share = position - np.floor(position)
    ordered = np.sort(x)
    low, high = (
        ordered[np.floor(position).astype(int) - 1],
        ordered[np.ceil(position).astype(int) - 1],
    )
    return np.where(low == high, low, (1 - share) * low + share * high)
