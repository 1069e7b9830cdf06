"""The one error and the one warning, and the checks of arguments that raise them."""

import difflib
import math
import numbers
import os
import sys
import warnings
from collections.abc import Iterable, Sequence, Sized
from types import FrameType

_PACKAGE = os.path.dirname(__file__) + os.sep


class SamefitError(ValueError):
    """Input that samefit cannot use. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback through the package."""
        return f"{type(self).__name__}: {self}".splitlines()


class SamefitWarning(UserWarning):
    """A result that needs a second look."""


def warn(message: str) -> None:
    """Warn at the caller's line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SamefitWarning, stacklevel=level)


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence offering the nearest of `known`, or listing them."""
    folded = {other.casefold(): other for other in known}
    if nearest := difflib.get_close_matches(str(name).casefold()[:100], folded, n=1, cutoff=0.65):
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"The choices are {listing(folded.values())}." if folded else "There are none."


def choose(argument: str, value: object, choices: Sequence[str]) -> str:
    """The choice that `value` spells or, as in R, abbreviates."""
    if isinstance(value, str) and value:
        if value in choices:
            return value
        matches = [choice for choice in choices if choice.startswith(value)]
        if len(matches) == 1:
            return matches[0]
    raise SamefitError(f"{argument} must be one of {listing(choices, 20)}, not {value!r}.")


def finite_number(argument: object, value: object) -> float:
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return float(value)
    raise SamefitError(f"{argument} must be one finite number, not {value!r}.")


def probability(argument: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 < float(value) < 1:
        return float(value)
    raise SamefitError(f"{argument} must be a number between 0 and 1, such as 0.95, not {value!r}.")


def whole_number(argument: str, value: object, least: int = 1) -> int:
    if isinstance(value, numbers.Real) and float(value).is_integer() and float(value) >= least:
        return int(float(value))
    raise SamefitError(f"{argument} must be a whole number of at least {least}, not {value!r}.")


def check_flags(**flags: object) -> None:
    """Python would take the text "FALSE", or a list such as [False, True], for True."""
    for argument, value in flags.items():
        if isinstance(value, Sized) or value not in (True, False, None):
            raise SamefitError(f"{argument} must be True or False, not {value!r}.")
