"""The commands. Each is a module here, with its help as its docstring, a `USAGE` and a `main`.

A `main` may be async. Results go to stdout, and all else to stderr.
"""

import asyncio
import contextlib
import sys
from collections.abc import Coroutine, Iterator
from typing import Any, TextIO

from agent.keys import redact, redact_keys
from tui.present.safe import inert

COMMANDS = {
    "run": "run a task without the app",
    "demo": "play a recorded run",
    "learn": "build an agent of your own, in ten exercises",
    "doctor": "show what is set up and what is missing",
    "models": "list, get or remove the models that run here",
    "tools": "list the tools, or call one",
    "trust": "let this folder's .env choose the server",
    "undo": "put back what the last step changed",
    "redo": "take an undo back",
    "traces": "list the runs so far, or delete old ones",
    "open": "show a trace and carry it on",
    "export": "write a trace as HTML or Markdown",
    "compare": "show two runs side by side",
    "test": "check saved runs against today's tools",
    "eval": "count the tasks that a model solves",
    "serve": "offer the agent in a browser, and as an OpenAI API",
    "mcp": "offer the agent as an MCP server on stdio",
    "watch": "show your own agent's loop as cards",
    "completion": "print completion for bash, zsh or fish",
}


def until_done(work: Coroutine[Any, Any, int]) -> int:
    try:
        return asyncio.run(work)
    except asyncio.CancelledError:
        return 130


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
