"""An MCP server's log: what it prints besides its replies.

It goes to a file, never to the terminal.
"""

import contextlib
from pathlib import Path

from agent.keys import redact
from agent.support.text import clip

LARGEST = 2**20  # characters; past this, the file is emptied and starts again


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.last = ""  # the line most likely to say why the server failed
        self._size = 0

    def write(self, data: bytes) -> None:
        text = redact(data.decode("utf-8", "replace"))
        lines = [line for line in text[-4000:].splitlines() if line.strip()]
        errors = [line for line in lines if "error" in line.lower() and not line[0].isspace()]
        if errors or (lines and "error" not in self.last.lower()):
            self.last = clip((errors or lines)[-1], 160)
        self._size = 0 if self._size > LARGEST else self._size
        with contextlib.suppress(OSError):  # a full disk must not stop the server
            if not self._size:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
            with self.path.open("a" if self._size else "w", encoding="utf-8") as file:
                self._size += file.write(text)
