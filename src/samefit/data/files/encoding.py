"""Bytes in any usual encoding, as UTF-8."""

import codecs
import mmap
import re
from itertools import islice

import pyarrow as pa

from ...errors import SamefitError, warn
from .options import spelled

# A table holds too little prose to choose among all the encodings there are.
_USUAL = ["cp1252", "gb18030", "cp1250", "cp1251", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][@-\xff]*")


def as_utf8(contents: bytes | mmap.mmap, encoding: str | None) -> bytes | mmap.mmap:
    if encoding is None and contents[:3] != codecs.BOM_UTF8 and _is_utf8(contents):
        return contents
    data = contents[:]
    name = encoding or ("utf-8" if _is_utf8(data) else _detect(data))
    try:
        # R's name for UTF-8 with a byte-order mark is UTF-8-BOM.
        text = data.decode(name.lower().removesuffix("-bom"))
    except LookupError:
        raise SamefitError(
            f'{spelled("encoding", name)} is unknown. Try "utf-8", "gbk" or "cp1252".'
        ) from None
    except UnicodeError as error:
        raise SamefitError(
            f"It is not {name} text ({error}). Give its encoding, such as "
            f"{spelled('encoding', 'gbk')}, or save it as UTF-8."
        ) from None
    if "\0" in text:
        raise _not_text()
    guessed = encoding is None and not name.startswith("utf")
    if guessed and (word := re.search(r"\w{0,20}[^\0-\x7f]+\w*", text)):
        warn(
            f"The file does not state its encoding. Read as {name}, it has {word[0][:40]!r}. "
            f"Confirm that with {spelled('encoding', name)}, or give another encoding."
        )
    return text.removeprefix("\ufeff").encode()


def _is_utf8(data: bytes | mmap.mmap) -> bool:
    """Arrow can tell without making a copy."""
    ends = pa.array([0, len(data)]).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return data.find(b"\0") < 0


def _detect(data: bytes) -> str:
    import chardet

    # Digits drown the few words that tell encodings apart. UTF-16 shows in its zero bytes.
    words = (word[0] for word in islice(_FOREIGN_WORD.finditer(data), 500))
    sample = data if b"\0" in data else b" ".join(words)
    name = chardet.detect(sample, include_encodings=_USUAL, compat_names=False)["encoding"]
    if name is None:
        raise _not_text()
    return name


def _not_text() -> SamefitError:
    return SamefitError(
        "It is not text, Excel or Parquet. Unpack it if it is compressed, or save it as CSV. "
        f"If it is text, give its encoding, such as {spelled('encoding', 'utf-16-le')}."
    )
