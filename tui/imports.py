"""Importing makes no garbage, and looking for it slows both the start and the exit."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """What is made inside stays for good, and the garbage collector never visits it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
