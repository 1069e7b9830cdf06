"""R's linear-model and correlation workflow in Python."""

import gc

__version__ = "0.1.0"

# Loading scipy and pandas makes no garbage, yet looking for some takes a tenth of a second.
_was_collecting = gc.isenabled()
gc.disable()
try:
    from .api import *  # noqa: F403
    from .api import __all__ as __all__
finally:
    if _was_collecting:
        gc.enable()
