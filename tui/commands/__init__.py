"""The subcommands. Results go to stdout, and all else to stderr."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TextIO

from agent.keys import redact, redact_keys
from tui.present.safe import inert

# Each command, and its file in this folder.
COMMANDS = {
    "demo": "run",
    "run": "run",
    "tools": "tools",
    "models": "models",
    "undo": "undo",
    "redo": "undo",
    "trust": "trust",
    "completion": "completion",
    "doctor": "doctor",
    "traces": "traces",
    "open": "traces",
    "compare": "traces",
    "test": "test",
    "eval": "eval",
    "export": "web",
    "serve": "web",
    "mcp": "mcp",
    "watch": "watch",
    "learn": "learn",
}


class OutputError(OSError):
    """What we print cannot be written."""


def show(text: str, stream: TextIO | None = None, *, whole: bool = False) -> None:
    """Print to stdout, or to `stream`. Raises OutputError.

    `whole` is for a question, and for JSON whose secrets are hidden already.
    """
    stream = stream or sys.stdout
    text, encoding = (redact_keys if whole else redact)(inert(text)), stream.encoding or "utf-8"
    if "utf" not in encoding.lower():
        text = text.translate({0xB7: "|", 0xD7: "x", 0x2026: "...", 0x2192: "->"})
    with writing():
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextlib.contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(error.errno, error.strerror) from None


def say(text: str, *, whole: bool = False) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone; the trace still has to end well
        show(text, sys.stderr, whole=whole)
