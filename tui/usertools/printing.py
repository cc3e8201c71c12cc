"""Give what a tool prints to its own observation, even while several tools run."""

import sys
from typing import Any, TextIO

from agent.calling.observations import RUNNING

MOST = 10_000  # writes kept for one call


class _Catcher:
    """Gives a running tool's text to its observation, and passes any other text on."""

    def __init__(self, other: TextIO) -> None:
        self._other = other

    def write(self, text: str) -> int:
        if (call := RUNNING.get()) is None:
            return self._other.write(text)
        if len(call.printed) < MOST:
            call.printed.append(text[:MOST])
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._other, name)


def catch_prints() -> None:
    sys.stdout, sys.stderr = _Catcher(sys.stdout), _Catcher(sys.stderr)
