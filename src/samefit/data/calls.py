"""The variables of the user's code, found on the call stack."""

import os
import sys
from collections import ChainMap
from collections.abc import Iterable, Iterator
from types import FrameType, ModuleType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def callers_variables(names: Iterable[str]) -> dict[str, object]:
    """Those of `names` that the user's code can see, and that are not functions or modules."""
    frame = sys._getframe(1)
    while frame.f_back and _is_ours(frame):
        frame = frame.f_back
    visible = ChainMap(*(outer.f_locals for outer in _enclosing(frame)), frame.f_globals)
    found = {}
    for name in names:
        value = visible.get(name)
        if not (value is None or callable(value) or isinstance(value, ModuleType)):
            found[name] = value
    return found


def _is_ours(frame: FrameType) -> bool:
    """Dispatch and cached properties put frames of functools between those of this package."""
    module = frame.f_globals.get("__name__")
    return frame.f_code.co_filename.startswith(_PACKAGE) or module == "functools"


def _enclosing(frame: FrameType) -> Iterator[FrameType]:
    """A frame, and then those still running of the functions within which it was written."""
    yield frame
    inner = frame.f_code
    while frame.f_back:
        frame = frame.f_back
        if any(constant is inner for constant in frame.f_code.co_consts):
            yield frame
            inner = frame.f_code
