"""Keep what tools print away from the screen and from the command's own output."""

import os
import sys
from typing import Any, TextIO

from agent.calling.observations import PRINTED

MOST = 10_000  # writes kept for one call


class _Catcher:
    """Gives a running tool's text to its observation, and passes any other text on."""

    def __init__(self, other: TextIO) -> None:
        self._other = other

    def write(self, text: str) -> int:
        if (printed := PRINTED.get()) is None:
            return self._other.write(text)
        if len(printed) < MOST:
            printed.append(text[:MOST])
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._other, name)


def catch_prints() -> None:
    sys.stdout, sys.stderr = _Catcher(sys.stdout), _Catcher(sys.stderr)


def take_over(descriptor: int, instead: int) -> TextIO:
    """Our own handle on a stream. What others write to it, children included, goes to `instead`."""
    encoding = sys.stdout.encoding
    ours = os.fdopen(os.dup(descriptor), "w", encoding=encoding, errors="backslashreplace")
    os.dup2(instead, descriptor)
    return ours
