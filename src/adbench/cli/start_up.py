"""Most of a short command's time goes to loading libraries."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    """Imports make a million lasting objects, which the garbage collector would scan again and again."""
    if "torch" in sys.modules:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(_thaw)


def _thaw() -> None:
    if "triton" in sys.modules:  # which would list its frozen objects as leaks
        gc.unfreeze()
