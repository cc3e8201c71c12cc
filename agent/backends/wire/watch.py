"""Watch the bytes of a stream for two things that the SDKs do not tell us."""

import re
from collections.abc import AsyncIterator
from typing import Any

from agent.backends.base import BackendError

LONGEST_LINE = 16 * 2**20  # bytes; the SDKs would collect a line without end


class Watch:
    def __init__(self, response: Any) -> None:
        self.done = False  # the server has sent [DONE]
        self._chunks, response.aiter_bytes = response.aiter_bytes, self._watched

    async def _watched(self, *args: Any) -> AsyncIterator[bytes]:
        tail, line = b"\n", 0
        async for chunk in self._chunks(*args):
            self.done |= bool(re.search(rb"[\r\n]data: ?\[DONE\]", tail + chunk))
            tail = (tail + chunk)[-16:]
            line_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            line = len(chunk) - line_end if line_end >= 0 else line + len(chunk)
            if line > LONGEST_LINE:
                raise BackendError("The server sent a line of over 16 MB: check the base URL.")
            yield chunk
