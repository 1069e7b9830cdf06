"""Long lines of R code, broken where a person would break them."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from ..display.text import escaped

WIDTH = 88
# Quoted text and comments are matched whole, so that nothing inside them counts.
_QUOTED = "|".join(rf"{mark}(?:\\.|[^{mark}\\])*{mark}" for mark in "\"'`")
_SIGNS = re.compile(rf"{_QUOTED}|#.*|\[\w*, \w*\]|[][()]|[,;] | \+ ")
# The cost of a break at each sign, beside 2 for each bracket that is open there.
_COSTS = {"; ": -100, ", ": 0, " + ": 1}


class _Break(NamedTuple):
    """A place where a new line does not change what the code means."""

    position: int
    depth: int  # of brackets
    sign: str


def comment(text: str) -> list[str]:
    one_line = text if text.isprintable() else escaped(text)
    return textwrap.wrap(
        one_line, WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
    )


def wrapped(code: str) -> list[str]:
    return [part for line in code.split("\n") for part in _parts(line)]


def _breaks(line: str) -> Iterator[_Break]:
    depth = 0
    for sign in _SIGNS.finditer(line):
        if sign[0] in ("(", "["):
            depth += 1
        elif sign[0] in (")", "]"):
            depth -= 1
        elif sign[0] in _COSTS:
            yield _Break(sign.end(), depth, sign[0])


def _parts(line: str) -> Iterator[str]:
    """Each ends at the last break that fits, among those inside the fewest brackets."""
    margin = len(line) - len(line.lstrip())
    start, indent = 0, ""
    passed: list[_Break] = []
    for ahead in [*_breaks(line), _Break(len(line), 0, "; ")]:
        while passed and len(indent) + ahead.position - start > WIDTH:
            best = min(reversed(passed), key=lambda at: 2 * at.depth + _COSTS[at.sign])
            yield indent + line[start : best.position].rstrip("; ")
            start, indent = best.position, " " * (margin + 2 * max(1, best.depth))
            passed = passed[passed.index(best) + 1 :]
        passed.append(ahead)
    yield indent + line[start:]
