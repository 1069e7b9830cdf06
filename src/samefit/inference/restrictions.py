"""Linear restrictions on the coefficients: from text or a matrix, and back to text."""

import re

import numpy as np
import patsy

from ..display.numbers import format_number
from ..errors import SamefitError, suggestion

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def restrictions(
    names: list[str], hypothesis: object, rhs: object
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix, with a column for each of `names`, and the right-hand sides."""
    is_single = isinstance(hypothesis, str) or not np.iterable(hypothesis)
    try:
        items = np.array([hypothesis] if is_single else hypothesis)
        if items.dtype.kind in "UO" and all(isinstance(item, str) for item in items):
            parsed = [_parse(names, str(text)) for text in items]
            matrix = np.vstack([own.coefs for own in parsed])
            values = np.vstack([own.constants for own in parsed]).ravel()
        else:
            matrix = np.atleast_2d(items.astype(float))
            values = np.zeros(1)
        values = np.broadcast_to(values if rhs is None else np.array(rhs, float), len(matrix))
    except SamefitError:
        raise
    except (TypeError, ValueError):
        matrix = np.empty((0, 0))
    if not matrix.size or matrix.shape[1:] != (len(names),) or not np.isfinite(matrix).all():
        raise SamefitError(
            f'hypothesis must be text such as "a = b", or a matrix with {len(names)} columns '
            "and a value of rhs for each row."
        )
    return matrix, values


def _parse(names: list[str], text: str) -> patsy.LinearConstraint:
    """patsy does the algebra, on stand-ins for R's names, which it cannot read."""
    spelt = {r"\s*".join(map(re.escape, name.replace(" ", ""))): name for name in names}
    patterns = sorted(spelt, key=len, reverse=True)
    known = "|".join(f"({pattern})(?![\\w.:])" for pattern in patterns) or "(?!)"
    pieces: list[str] = []
    for match in re.finditer(
        rf"{known}|(?P<plain>{_NUMBER}|[-+*/=(),])|(?P<odd>[^\s=+*/,-]+)", text
    ):
        if match["odd"]:
            raise SamefitError(
                f"There is no coefficient {match['odd']!r}. {suggestion(match['odd'], names)}"
            )
        if match["plain"]:
            pieces.append(match["plain"])
            continue
        name = spelt[patterns[(match.lastindex or 1) - 1]]
        if names.count(name) > 1:
            raise SamefitError(
                f"Two coefficients are named {name!r}. Give the hypothesis as a matrix."
            )
        after_number = bool(pieces) and re.fullmatch(_NUMBER, pieces[-1])
        pieces.append(f"{'* ' if after_number else ''}b{names.index(name)}_")
    try:
        stand_ins = patsy.DesignInfo([f"b{j}_" for j in range(len(names))])
        return stand_ins.linear_constraint(" ".join(pieces).replace("= =", "="))
    except (patsy.PatsyError, AssertionError, IndexError, RecursionError):
        raise SamefitError(
            f'{text[:80]!r} is not a linear equation such as "2 * a + b = 1".'
        ) from None


def left_side(names: list[str], weights: np.ndarray, plus: str = " + ") -> str:
    """Such as `2 wt - hp`."""
    text = ""
    for name, weight in zip(names, weights):
        if weight:
            size = "" if abs(weight) == 1 else format_number(abs(weight), 15) + " "
            text += (" - " if weight < 0 else plus) + size + name
    return text.removeprefix(plus).strip()


def equation(names: list[str], weights: np.ndarray, value: float) -> str:
    """As car prints it, with two spaces before a plus."""
    sign = "- " if value < 0 else ""
    return f"{left_side(names, weights, '  + ')} = {sign}{format_number(abs(value), 15)}"
