"""The boundary between the user's code and ours, on the call stack."""

import os
import sys
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def outermost_call() -> FrameType:
    """The frame of the function of this package that the user called."""
    outermost = frame = sys._getframe(1)
    while frame.f_back:
        frame = frame.f_back
        if frame.f_code.co_filename.startswith(_PACKAGE):
            outermost = frame
    return outermost
