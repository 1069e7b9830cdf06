"""Rows that are the sum or the mean of other rows, found by arithmetic and so in any language.

Evidence is counted in digits: a match that chance would give once in 1,000 tries is worth 3.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from pyarrow import ChunkedArray

from ...errors import warn
from .layout import Row, not_data
from .options import Options
from .values import is_numbers, is_text

_WINDOW = 500  # the longest group whose subtotal is looked for, and the most such groups
_PROOF = 4.0
_WORDS = (
    r"(grand|sub)?\W?total[es]?|sum(me|a)?|(ins)?gesamt|итого|всего|[合总總小][计計]|mean|median"
)
_SUMMARY = rf"(?i)^({_WORDS})(\W|$)|\Wtotal\W*$"
_LABEL_EVIDENCE = {_SUMMARY: 4.5, r"(?i)^(all|overall|average|avg)(\W|$)": 3.5, "^$": 2.5}


def check_totals(columns: list[ChunkedArray], lines: Sequence[int], options: Options) -> None:
    numbers = [column for column in columns if is_numbers(column)][-20:]
    labels = [column for column in columns if is_text(column)][:3]
    length = len(lines)
    if length < 3 or not numbers or options.keep_rows is True:
        return

    def row(i: int) -> Row:
        return Row(lines[i], [str(c[i]) for c in columns if c[i].is_valid] or [""])

    def label(i: int) -> str:
        return str(row(i).cells[0])

    found = _totals(numbers, labels, range(length)) or _totals(numbers, labels, range(length)[::-1])
    foot = length  # where the rows that are labelled as summaries start
    while foot > 2 and re.search(_SUMMARY + "|^(n|min|max|sd|std)$", label(foot - 1)):
        if label(foot - 1) in map(label, range(foot - 1)[-20:]):  # the name of a group
            break
        foot -= 1
    titled = [row(i) for i in range(foot, length) if re.search(_SUMMARY, label(i))]
    near_foot = len(found) == 1 and found[0] >= max(length - 4, length // 2)
    if near_foot and not options.keeps(lines[found[0]]):
        found = list(range(min(found[0], foot), length))  # a mean comes with its SD and the like
    elif not found and titled and length - foot > 1:
        found = list(range(foot, length))
    if refused := [i for i in found if not options.keeps(lines[i])]:
        n_max = refused[0] if refused == list(range(refused[0], length)) else None
        why = "is a total or a mean of other rows, or the like"
        raise not_data(list(map(row, refused)), why, n_max)
    if titled and not options.keeps(titled[0].line):
        advice = not_data(titled, "does not add up", foot)
        warn(f"The last row is labelled {titled[0].cells[0]!r}, and was kept. {advice}")


def _totals(numbers: list[ChunkedArray], labels: list[ChunkedArray], order: range) -> list[int]:
    """The positions of the totals that follow their rows in this order, downwards or upwards."""
    found: list[int] = []
    evidence = 0.0
    rest = order
    while rest and len(found) < _WINDOW:  # each subtotal ends a group, and the next starts after it
        scores = _scores(numbers, labels, rest[:_WINDOW], before=range(0))
        best = int(scores.argmax())
        if scores[best] < 1:
            break
        found.append(rest[best])
        evidence += scores[best]
        rest = rest[best + 1 :]
    if len(found) > 1 and len(rest) == 1:
        sums = [pc.sum(c.take(found), min_count=0).as_py() for c in numbers]
        if np.allclose([c[rest[0]].as_py() or 0 for c in numbers], sums, rtol=1e-3):
            found.append(rest[0])  # the total of the subtotals
    if evidence >= _PROOF:
        return sorted(found)
    if len(order) <= _WINDOW:
        return []
    scores = _scores(numbers, labels, order[-_WINDOW:], before=order[:-_WINDOW])
    return [i for i, score in zip(order[-5:], scores[-5:]) if score >= _PROOF][:1]


def _part(column: ChunkedArray, rows: range) -> ChunkedArray:
    return column.slice(min(rows[0], rows[-1]) if rows else 0, len(rows))


def _scores(
    numbers: list[ChunkedArray], labels: list[ChunkedArray], rows: range, before: range
) -> np.ndarray:
    """For each of the rows, the evidence that it sums up all that come before it."""
    values = np.column_stack([_part(c, rows).to_numpy() for c in numbers])
    values = values[:: rows.step].astype(float)
    earlier = [_part(column, before) for column in numbers]
    sums_before = np.array([pc.sum(c, min_count=0).as_py() for c in earlier], float)
    counts_before = np.array([len(c) - c.null_count for c in earlier])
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
        of_sum = digits - np.log10(1 + 2 * error / finest)
        of_sum += np.where(least >= 0, np.clip(0.3 * (nonzero - 2), 0, 3), 0)
        most_before = np.vstack([x[:1], np.maximum.accumulate(np.abs(x))[:-1]])
        of_sum[~is_sum | (nonzero < 2) | (np.abs(x) == most_before)] = 0  # a copy is no evidence
        rounding = np.minimum(unit, 1)
        is_mean = np.abs(x - sums / counts) <= 0.5001 * rounding
        of_mean = digits - np.log10(np.maximum(rounding / finest, 1))
        of_mean[~is_mean | (counts < 2)] = 0
        evidence = np.where(known, np.clip(np.nan_to_num(np.fmax(of_sum, of_mean)), 0, 8), 0)
        # 1, 2, 3 and 10, 20, 30 are series, not sums.
        evidence[2:][np.isclose(x[2:] - x[1:-1], x[1:-1] - x[:-2], atol=0)] = 0

    hints = np.zeros(len(rows))  # the evidence in a label, which is less if many rows have it
    for column in labels:
        for pattern, worth in _LABEL_EVIDENCE.items():
            has = pc.match_substring_regex(_part(column, rows).fill_null(""), pattern).to_numpy()
            hints = np.maximum(hints, has[:: rows.step] * (worth - 1.5 * np.log10(has.sum() or 1)))
    matches = known & (is_sum | (is_mean & (digits > 0) & (counts > 1)))
    hints[~matches.any(1)] = 0
    # A labelled total often has a rate or a year beside its sums.
    misses = (known & ~is_sum & ~is_mean).sum(1)
    cost_of_misses = np.where(hints > 2, np.minimum(0.5 * misses, 2), 1.5 * misses)
    tries = np.log10(np.maximum(np.arange(len(x)) - 1, 1))
    return evidence.sum(1) + hints - cost_of_misses - tries
