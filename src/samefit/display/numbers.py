"""Numbers as R writes them."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

EPSILON = 2.0**-52

# How R 4.5 was seen to write a p-value under EPSILON. For each number of digits: the spellings,
# by the least width that the other p-values must have for R to choose each.
_BRIEF_BOUNDS = {0: "<2e-16", 7: "< 2e-16"}
_BOUNDS = {
    4: _BRIEF_BOUNDS | {8: "< 2.2e-16"},
    5: _BRIEF_BOUNDS | {9: "< 2.22e-16"},
    6: _BRIEF_BOUNDS | {9: "< 2.2e-16", 10: "< 2.22e-16"},
    7: _BRIEF_BOUNDS | {9: "< 2.2e-16", 10: "< 2.22e-16", 11: "< 2.2204e-16"},
}


def format_numbers(
    values: Iterable[float], digits: int = 7, nan: str = "NA", fixed: bool = False
) -> list[str]:
    """R's `format`: one layout and width for all, showing each to `digits` significant digits."""
    numbers = [float(value) + 0.0 for value in values]  # adding zero turns -0.0 into 0.0
    layout = _common_layout([x for x in numbers if math.isfinite(x)], digits, fixed)
    special = {math.inf: "Inf", -math.inf: "-Inf"}
    texts = [format(x, layout) if math.isfinite(x) else special.get(x, nan) for x in numbers]
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def format_number(value: float, digits: int = 7, nan: str = "NA") -> str:
    return format_numbers([value], digits, nan)[0]


def format_significant(value: float, digits: int, nan: str = "NA") -> str:
    """Rounded to `digits` even before the decimal point, so that 12345 reads 12340."""
    return format_number(float(f"{value:.{digits}g}"), nan=nan)


def _common_layout(numbers: list[float], digits: int, always_fixed: bool) -> str:
    """Fixed notation, unless scientific is narrower."""
    before = 1  # characters before the point
    after = 0
    significant = 1
    exponent_width = len("e+00")
    for x in numbers:
        mantissa, _, exponent = f"{abs(x):.{digits - 1}e}".partition("e")
        power = int(exponent)
        needed = max(1, len(mantissa.replace(".", "").rstrip("0")))
        whole = max(power + 1, 1)
        if 0 < power < 23 and abs(x) < 10.0**power - 0.5 / 10.0 ** max(digits - power, 0):
            whole -= 1  # 99999 rounds to 1e+05, yet has five digits when written out
        before = max(before, whole + 1 if x < 0 else whole)
        after = max(after, needed - power - 1)
        significant = max(significant, needed)
        exponent_width = max(exponent_width, len(exponent) + 1)
    sign_width = 1 if any(x < 0 for x in numbers) else 0
    fixed_width = before + _decimals_width(after)
    scientific_width = sign_width + 1 + _decimals_width(significant - 1) + exponent_width
    if always_fixed or fixed_width <= scientific_width:
        return f".{after}f"
    return f"{scientific_width}.{significant - 1}e"


def _decimals_width(decimals: int) -> int:
    """The characters that decimals take, with their point."""
    return decimals + 1 if decimals else 0


def format_g(value: float, digits: int) -> str:
    """R's `formatC` in its default style."""
    if math.isfinite(value):
        return f"{value + 0.0:.{digits}g}".rjust(digits + 1)
    return format_number(value, nan="NaN").rjust(digits + 1)


def format_p_values(values: Iterable[float], digits: int, nan: str = "NA") -> list[str]:
    """R's `format.pval`, to at most 7 digits.

    Ordinary p-values share one layout, small ones share another, and the tiniest become a bound.
    """
    p = [float(value) for value in values]
    least_ordinary = 1e-3 if digits == 1 else 1e-4
    ordinary = [x for x in p if x >= least_ordinary]
    small = [x for x in p if EPSILON <= x < least_ordinary]
    texts = dict(zip(ordinary, format_numbers(ordinary, digits)))
    texts.update(zip(small, format_numbers(small, digits)))
    bound = _bound(digits, [len(text) for text in texts.values()])
    return [bound if x < EPSILON else texts.get(x, nan) for x in p]


def _bound(digits: int, other_widths: list[int]) -> str:
    spellings = _BOUNDS.get(digits, _BRIEF_BOUNDS)
    width_if_alone = max(spellings) if digits in _BOUNDS else 0
    width = max(other_widths, default=width_if_alone)
    return spellings[max(least for least in spellings if least <= width)]


def round_to(values: ArrayLike, decimals: ArrayLike) -> np.ndarray:
    """R's `round`: the nearer of the two decimals around each value, and the even one at a tie."""
    x = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.asarray(decimals, dtype=float)
        size = np.abs(x)
        scaled = size * scale
        floor = np.floor(scaled)
        down = floor / scale
        up = np.ceil(scaled) / scale
        below = size - down
        above = up - size
        nearer = np.where((below < above) | ((below == above) & (floor % 2 == 0)), down, up)
        return np.where(scaled < 1e15, np.copysign(nearer, x), x)


def zap_small(values: ArrayLike, digits: int) -> np.ndarray:
    """R's `zapsmall`: round away what is negligible beside the largest value."""
    x = np.asarray(values, dtype=float)
    largest = np.abs(x[~np.isnan(x)]).max(initial=0)
    decimals = max(0.0, digits - math.log10(largest)) if largest else digits
    return round_to(x, math.floor(decimals + 0.5))
