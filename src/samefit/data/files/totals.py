"""Rows that are the sum or the mean of other rows, found by arithmetic and so in any language.

Evidence is counted in digits: a match that chance would give once in 1,000 tries is worth 3.
"""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import warn
from .column import is_numbers
from .layout import MOST_NAMED, Row, not_data
from .options import Options

_WINDOW = 500  # the longest group whose subtotal is looked for
_COLUMNS = 20
_PROOF = 4.0
_SUMMARY = (
    r"(?i)^((grand|sub)?\W?total[es]?|sum(me|a)?|(ins)?gesamt|итого|всего|[合总總小][计計]"
    r"|mean|median)(\W|$)|\Wtotal\W*$"
)
_MAYBE_SUMMARY = r"(?i)^(all|overall|average|avg)(\W|$)"


def check_totals(
    columns: list[pa.ChunkedArray], lines: np.ndarray, row: Callable[[int], Row], options: Options
) -> None:
    numbers = [column for column in columns if is_numbers(column)][-_COLUMNS:]
    labels = [column for column in columns if column.type == pa.string()][:3]
    length = len(lines)
    if length < 3 or not numbers or options.keep_rows is True:
        return

    def label(position: int) -> str:
        return next((str(cell) for cell in row(position).cells if cell != ""), "")

    found = _totals(numbers, labels, upwards=False) or _totals(numbers, labels, upwards=True)
    foot = length  # where the rows that are labelled as summaries start
    while foot > 2 and re.search(_SUMMARY + "|^(n|min|max|sd|std)$", label(foot - 1)):
        if label(foot - 1) in map(label, range(foot - 1)[-20:]):  # the name of a group
            break
        foot -= 1
    if (
        len(found) == 1
        and found[0] >= max(length - 4, length // 2)
        and not options.keeps(lines[found[0]])
    ):
        found = list(range(min(found[0], foot), length))  # a mean comes with its SD and the like
    elif (
        not found
        and length - foot > 1
        and {"mean", "median"} & {label(i).lower() for i in range(foot, length)}
    ):
        found = list(range(foot, length))
    if refused := [position for position in found if not options.keeps(lines[position])]:
        at_end = refused == list(range(refused[0], length))
        why = "is a total or a mean of other rows, or the like"
        raise not_data([row(i) for i in refused], why, refused[0] if at_end else None)
    if foot < length and re.search(_SUMMARY, label(foot)) and not options.keeps(lines[foot]):
        advice = not_data([row(foot)], "does not add up", foot)
        warn(f"The last row is labelled {label(foot)!r}, and was kept. {advice}")


def _totals(
    numbers: list[pa.ChunkedArray], labels: list[pa.ChunkedArray], upwards: bool
) -> list[int]:
    """The positions of the totals that follow their rows or, going `upwards`, precede them."""
    length = len(numbers[0])

    def window(start: int) -> tuple[np.ndarray, np.ndarray]:
        size = min(_WINDOW, length - start)
        first = length - start - size if upwards else start
        values = np.column_stack(
            [column.slice(first, size).to_numpy() for column in numbers]
        ).astype(float)
        hints = _hints([column.slice(first, size) for column in labels], size)
        return (values[::-1], hints[::-1]) if upwards else (values, hints)

    # Each subtotal ends a group, and the next group starts after it.
    found: list[int] = []
    evidence = 0.0
    grand_total = np.zeros(len(numbers))
    start = 0
    while start < length and len(found) < MOST_NAMED:
        values, hints = window(start)
        if len(found) > 1 and np.allclose(np.nan_to_num(values[0]), grand_total, rtol=1e-3):
            found.append(start)
            break
        scores = _scores(values, hints)
        best = int(scores.argmax())
        if scores[best] < 1:
            break
        found.append(start + best)
        evidence += scores[best]
        grand_total += np.nan_to_num(values[best])
        start += best + 1
    if evidence < _PROOF:
        found = []
    if not found and length > _WINDOW:
        values, hints = window(length - _WINDOW)
        earlier = [c.slice(_WINDOW) if upwards else c.slice(0, length - _WINDOW) for c in numbers]
        sums = np.array([pc.sum(column, min_count=0).as_py() for column in earlier], dtype=float)
        counts = np.array([len(column) - column.null_count for column in earlier])
        scores = _scores(values, hints, sums, counts)
        found = [length - back for back in range(5, 0, -1) if scores[-back] >= _PROOF][:1]
    return sorted(length - 1 - position for position in found) if upwards else found


def _hints(labels: list[pa.ChunkedArray], size: int) -> np.ndarray:
    """The evidence in each row's label. A label that many rows have is a group's name."""
    hints = np.zeros(size)
    for column in labels:
        for pattern, worth in ((_SUMMARY, 4.5), (_MAYBE_SUMMARY, 3.5), ("^$", 2.5)):
            matches = pc.match_substring_regex(column.fill_null(""), pattern).to_numpy()
            if matches.any():
                hints = np.maximum(hints, matches * (worth - 1.5 * np.log10(matches.sum())))
    return hints


def _scores(
    values: np.ndarray,
    hints: np.ndarray,
    sums_before: np.ndarray | int = 0,
    counts_before: np.ndarray | int = 0,
) -> np.ndarray:
    """For each row, the evidence that it sums up all the rows before it."""
    known = np.isfinite(values)
    x = np.where(known, values, 0)
    with np.errstate(all="ignore"):
        sums = sums_before + x.cumsum(0) - x
        counts = counts_before + known.cumsum(0) - known
        nonzero = counts_before + (x != 0).cumsum(0) - (x != 0)
        unit = np.full(x.shape, 1e-7)  # the place of each value's last digit
        for place in 10.0 ** np.arange(-6, 5):
            unit[np.abs(x / place - np.rint(x / place)) < 1e-6] = place
        finest = np.minimum.accumulate(unit)
        least = np.fmin.accumulate(values)
        digits = np.log10((np.fmax.accumulate(values) - least) / finest)

        # A total of rounded numbers may be off in its last digit.
        error = np.abs(x - sums)
        is_sum = (error <= np.minimum(finest * np.sqrt(counts) / 2, np.abs(x) / 100)) & (x != 0)
        sum_evidence = digits - np.log10(1 + 2 * error / finest)
        sum_evidence += np.where(least >= 0, np.clip(0.3 * (nonzero - 2), 0, 3), 0)
        # A copy of the one large value is no evidence.
        most_before = np.vstack([x[:1], np.maximum.accumulate(np.abs(x))[:-1]])
        sum_evidence[~is_sum | (nonzero < 2) | (np.abs(x) == most_before)] = 0
        rounding = np.minimum(unit, 1)
        is_mean = np.abs(x - sums / counts) <= 0.5001 * rounding
        mean_evidence = digits - np.log10(np.maximum(rounding / finest, 1))
        mean_evidence[~is_mean | (counts < 2)] = 0
        evidence = np.fmax(sum_evidence, mean_evidence)
        evidence = np.where(known, np.clip(np.nan_to_num(evidence), 0, 8), 0)
        # 1, 2, 3 and 10, 20, 30 are series, not sums.
        evidence[2:][np.isclose(x[2:] - x[1:-1], x[1:-1] - x[:-2], atol=0)] = 0

    matches = known & (is_sum | (is_mean & (digits > 0) & (counts > 1)))
    misses = (known & ~is_sum & ~is_mean).sum(1)
    hints = np.where(matches.any(1), hints, 0)
    # A labelled total often has a rate or a year beside its sums.
    cost_of_misses = np.where(hints > 2, np.minimum(0.5 * misses, 2), 1.5 * misses)
    tries = np.log10(np.maximum(np.arange(len(x)) - 1, 1))
    return evidence.sum(1) + hints - cost_of_misses - tries
