"""Numbers as R writes them."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

EPSILON = 2.0**-52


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


def _common_layout(numbers: list[float], digits: int, always_fixed: bool) -> str:
    """Fixed notation, unless scientific is narrower."""
    before, after, significant, exponent_width = 1, 0, 1, 4
    for x in numbers:
        mantissa, _, tail = f"{abs(x):.{digits - 1}e}".partition("e")
        power = int(tail)
        needed = max(1, len(mantissa.replace(".", "").rstrip("0")))
        whole = max(power + 1, 1)
        if 0 < power < 23 and abs(x) < 10.0**power - 0.5 / 10.0 ** max(digits - power, 0):
            whole -= 1  # 99999 rounds to 1e+05, yet has five digits when written out
        before = max(before, whole + (x < 0))
        after = max(after, needed - power - 1)
        significant = max(significant, needed)
        exponent_width = max(exponent_width, len(tail) + 1)
    fixed = before + after + (after > 0)
    scientific = any(x < 0 for x in numbers) + significant + (significant > 1) + exponent_width
    return f".{after}f" if always_fixed or fixed <= scientific else f".{significant - 1}e"


def format_g(value: float, digits: int) -> str:
    """R's `formatC` in its default style."""
    if math.isfinite(value):
        return f"{value + 0.0:.{digits}g}".rjust(digits + 1)
    return format_number(value, nan="NaN").rjust(digits + 1)


def format_p_values(values: Iterable[float], digits: int, nan: str = "NA") -> list[str]:
    """R's `format.pval`: large and small values get a layout each, and the tiniest a bound."""
    p = np.array(list(values), dtype=float)
    texts = np.full(len(p), nan, dtype=object)
    tiny, shown = p < EPSILON, p >= EPSILON
    large = p >= (1e-4 if digits > 1 else 1e-3)
    for group in (large, shown & ~large):
        texts[group] = format_numbers(p[group], digits)
    if tiny.any():
        bound_digits = max(1, digits - 2)
        spaced = bound_digits > 1
        if shown.any():
            width = max(map(len, texts[shown]))
            if bound_digits > 1 and bound_digits + 6 > width:
                bound_digits = max(1, width - 7)
            spaced = bound_digits > 1 or width > 6
        texts[tiny] = ("< " if spaced else "<") + format_number(EPSILON, bound_digits)
    return list(texts)


def round_to(values: ArrayLike, decimals: ArrayLike) -> np.ndarray:
    """R's `round`: the nearer of the two decimals around each value, and the even one at a tie."""
    x = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.asarray(decimals, dtype=float)
        size = np.abs(x)
        scaled = size * scale
        floor = np.floor(scaled)
        down, up = floor / scale, np.ceil(scaled) / scale
        below, above = size - down, up - size
        nearer = np.where((below < above) | ((below == above) & (floor % 2 == 0)), down, up)
        return np.where(scaled < 1e15, np.copysign(nearer, x), x)


def zap_small(values: ArrayLike, digits: int) -> np.ndarray:
    """R's `zapsmall`: round away what is negligible beside the largest value."""
    x = np.asarray(values, dtype=float)
    largest = np.abs(x[~np.isnan(x)]).max(initial=0)
    decimals = max(0.0, digits - math.log10(largest)) if largest else digits
    return round_to(x, math.floor(decimals + 0.5))
