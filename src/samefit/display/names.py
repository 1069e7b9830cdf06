"""Names as labels, and R's ways of shortening and tidying them."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

_VOWELS = "aeiouàáâãäåèéêëìíîïòóôõöøùúûü"
_TEXT = pd.Index(["a"]).dtype  # which depends on the version, and is slow to infer


def abbreviate(names: list[str], length: int = 4) -> list[str]:
    """R's `abbreviate`: names that would clash are given more characters."""
    short = {name: _abbreviated(name, length) for name in names}
    while clashes := {text for text, count in Counter(short.values()).items() if count > 1}:
        length += 1
        if length > max(map(len, names)):
            break
        short |= {
            name: _abbreviated(name, length) for name, text in short.items() if text in clashes
        }
    return [short[name] for name in names]


def _abbreviated(name: str, length: int) -> str:
    """Strip from the end: vowels, then lower case, then anything; never a word's first letter."""
    chars = list(name.strip())
    if len(chars) < length:
        return name.strip()
    spaces = chars.count(" ")
    vowels = _VOWELS if name.isascii() else _VOWELS + "."  # R was seen to strip such dots too
    lower_case = string.ascii_lowercase
    # Each turn gives the characters to strip, and whether only at the end of a word.
    turns = [(vowels, True), (vowels, False), (lower_case, True), (lower_case, False)]
    for stripped, ends_only in [*turns, (name.replace(" ", ""), False)]:
        for i in range(len(chars) - 1, 0, -1):
            starts_word = chars[i - 1] == " "
            ends_word = i + 1 == len(chars) or chars[i + 1] == " "
            in_place = not starts_word and (ends_word or not ends_only)
            if len(chars) - spaces > length and chars[i] in stripped and in_place:
                del chars[i]
    return "".join(chars).replace(" ", "" if len(chars) > length else " ")


def syntactic(names: list[str]) -> list[str]:
    """R's `make.names(unique = TRUE)`, for names that start with a letter."""
    tidy = [re.sub(r"[^\w.]", ".", name) for name in names]
    unique = list(tidy)
    # Names that needed no change have the first claim.
    taken: set[str] = set()
    for i in sorted(range(len(names)), key=lambda i: tidy[i] != names[i]):
        number = 0
        while unique[i] in taken or (number and unique[i] in tidy):
            number += 1
            unique[i] = f"{tidy[i]}.{number}"
        taken.add(unique[i])
    return unique


def labels(names: Sequence[str]) -> pd.Index:
    """A new index each time, so that no two results share one."""
    return pd.Index(list(names), dtype=_TEXT)


def labelled(values: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """A matrix with the names of its rows and columns. The values are not copied."""
    return pd.DataFrame(values, labels(rows), labels(columns), copy=False)
