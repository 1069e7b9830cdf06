"""The order in which R sorts text: ICU's root collation, for the scripts of most data."""

import unicodedata
from collections.abc import Iterable

_SIGNS = "\t\n\v\f\r _-‐‒–—―,、;:!¡?¿.。·'‘’‚‹›\"“”„«»()[]{}§¶@*/\\&#%‰†‡•`^°©®←→↑↓+±÷×<=>¬|¦~−√∞≤≥¤¢$£¥€"
# Letters that Unicode does not decompose, but that sort as a plain letter with a mark.
_VARIANTS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "ł": "l", "ħ": "h"}
# Letters of their own, and the letter that each follows.
_FOLLOWERS = {"ı": "i", "ŋ": "n", "þ": "z", "ə": "e", "й": "і", "і": "и", "є": "е"}
_FOLLOWERS |= {"ј": "й", "ђ": "д", "ѕ": "з", "љ": "л", "њ": "н", "ћ": "т", "џ": "ч"}
_MARKS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_LAST = "\U0010ffff"
# By whether a letter is upper case, and then by whether it is a variant such as a wide one.
_CASE_WEIGHTS = {(False, False): "\1", (False, True): "\2", (True, False): "\3", (True, True): "\4"}


def _weights(char: str) -> tuple[str, str, str]:
    """What a character adds to the three keys: its letters, its accents and its case."""
    letters = accents = case = ""
    for part in char if char.lower() in _FOLLOWERS else unicodedata.normalize("NFKD", char):
        lower = part.lower()
        category = unicodedata.category(part)
        if unicodedata.combining(part):
            accents += chr(2 + _MARKS.index(part)) if part in _MARKS else part
        elif category not in ("Cc", "Cf") or part in _SIGNS:
            plain = _VARIANTS.get(lower, lower)
            letters += "".join(map(_letter_weight, plain))
            mark = _LAST + "\1" if len(plain) > 1 else chr(2 + _MARKS.index("\u0338"))
            accents += "\1" if plain == lower else "\1" + mark
            is_upper = part != lower or "ァ" <= part <= "ヶ"
            is_wide = unicodedata.decomposition(char).startswith("<")
            case += _CASE_WEIGHTS[is_upper, is_wide]
    return letters, accents, case


def _letter_weight(char: str) -> str:
    if char in _SIGNS:
        return "\1" + chr(_SIGNS.index(char))
    if char in _FOLLOWERS:
        return _letter_weight(_FOLLOWERS[char]) + _LAST
    if char.isdecimal():
        return f"\3{int(char)}"
    if "ァ" <= char <= "ヶ":
        char = chr(ord(char) - ord("ァ") + ord("ぁ"))
    return ("\4" if unicodedata.category(char)[0] in "LM" else "\2") + char


class _Level(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, level: int) -> None:
        self.level = level

    def __missing__(self, code: int) -> str:
        self[code] = _weights(chr(code))[self.level]
        return self[code]


_LETTERS, _ACCENTS, _CASE = map(_Level, range(3))


def sort_key(text: str) -> tuple[str, str, str, str]:
    """Letters decide first, then accents, and then case."""
    return text.translate(_LETTERS), text.translate(_ACCENTS), text.translate(_CASE), text


def collated(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(texts, key=sort_key))
