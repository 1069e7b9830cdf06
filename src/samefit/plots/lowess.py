"""Robust locally weighted regression (Cleveland, 1979), with R's defaults.

statsmodels has one, but on a few rows its lines can shoot far beyond the data.
"""

import numpy as np

_SPAN = 2 / 3
_MOST_PLACES = 2_000


def lowess(x: np.ndarray, y: np.ndarray, iterations: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct x and the curve's height at each. `iterations` discount the outliers."""
    places, place_of = _places(x)
    counts = np.bincount(place_of)
    anchors = _anchors(places)
    offsets = (places - places[anchors, None]) / np.ptp(places)
    nearness = _nearness(np.abs(offsets), counts)
    means = np.bincount(place_of, y) / counts
    trust = np.ones(len(x))
    for _ in range(iterations + 1):
        heights = _local_lines(
            offsets, nearness, np.bincount(place_of, trust), np.bincount(place_of, trust * y)
        )
        heights = np.where(np.isnan(heights), means[anchors], heights)
        curve = np.interp(places, places[anchors], heights)
        misses = np.abs(y - curve[place_of])
        limit = 6 * np.median(misses)
        if limit <= 1e-7 * misses.mean():  # the curve passes through most of the points
            break
        trust = (1 - np.minimum(misses / limit, 1) ** 2) ** 2
    return places, curve


def _places(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct x, and which each row has. Very many are rounded, by less than a pixel."""
    if len(x) <= _MOST_PLACES:
        return np.unique(x, return_inverse=True)
    bins = ((x - x.min()) * (_MOST_PLACES / np.ptp(x))).astype(np.intp)
    counts = np.bincount(bins)
    used = counts > 0
    return np.bincount(bins, x)[used] / counts[used], (np.cumsum(used) - 1)[bins]


def _anchors(places: np.ndarray) -> list[int]:
    """Where lines are fitted: at places about a hundredth of the range apart."""
    last_within = np.searchsorted(places, places + 0.01 * np.ptp(places), side="right") - 1
    chosen = [0]
    while chosen[-1] < len(places) - 1:
        chosen.append(max(chosen[-1] + 1, last_within[chosen[-1]]))
    return chosen


def _nearness(distances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Tricube weights that reach, from each anchor, as far as the span's share of the rows."""
    neighbours = max(2, int(_SPAN * counts.sum() + 1e-7))
    order = np.argsort(distances, axis=1, kind="stable")
    farthest = (np.cumsum(counts[order], axis=1) >= neighbours).argmax(axis=1)
    anchors = np.arange(len(distances))
    reach = distances[anchors, order[anchors, farthest]]
    return (1 - np.minimum(distances / np.maximum(reach, 1e-100)[:, None], 1) ** 3) ** 3


@np.errstate(divide="ignore", invalid="ignore")
def _local_lines(
    offsets: np.ndarray, nearness: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """The height of each anchor's line, from each place's weight and weighted sum of y."""
    total = nearness @ weights
    moments = nearness * offsets
    mean_x = moments @ weights / total
    mean_y = nearness @ sums / total
    variance = (moments * offsets) @ weights / total - mean_x**2
    covariance = moments @ sums / total - mean_x * mean_y
    # Neighbours that are almost above one another give no slope worth following.
    slope = np.where(variance > 1e-6, covariance / variance, 0)
    return mean_y - slope * mean_x
