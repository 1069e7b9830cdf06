"""Names as labels, and R's ways of shortening and tidying them."""

import re
from collections import Counter
from functools import lru_cache

import pandas as pd

_STRIPPED_IN_TURN = (
    lambda c: c in "aeiouàáâãäåèéêëìíîïòóôõöøùúûü",
    lambda c: "a" <= c <= "z",
    lambda c: c != " ",
)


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
    dot = "" if name.isascii() else "."  # in such names, R strips dots with the vowels
    for turn, strips in enumerate(_STRIPPED_IN_TURN):
        for last_only in (True, False)[turn == 2 :]:
            for i in range(len(chars) - 1, 0, -1):
                last = i + 1 == len(chars) or chars[i + 1] == " "
                if (
                    len(chars) - spaces > length
                    and (strips(chars[i]) or chars[i] == dot)
                    and chars[i - 1] != " "
                    and (last or not last_only)
                ):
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


_index = lru_cache(maxsize=64)(lambda names: pd.Index(list(names)))


def labels(names: tuple[str, ...]) -> pd.Index:
    """Making an index of strings takes longer than solving a small model, so they are shared."""
    return _index(names).view()
