"""Compiling every pattern at import would slow each start, and most replies need only a few."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, method := getattr(re.compile(*self._arguments), name))
        return method


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, but it compiles on first use."""
    return cast("re.Pattern[str]", _Lazy(source, flags))
