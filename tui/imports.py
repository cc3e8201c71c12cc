"""Import with the garbage collector off.

An import makes many objects that live until exit. Python's collector would look through them again
and again and find nothing to free, which makes the app slower to open.
"""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """The collector is off inside this block, and later skips the objects that were made in it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
