"""Open the app on this terminal, and leave the terminal as it was."""

import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from agent import ToolError
from agent import trace as trace_file
from tui.commands import say
from tui.imports import uncollected
from tui.session.controller import Controller
from tui.session.printing import take_over
from tui.session.script import Script
from tui.settings import Settings


class _Terminal:
    """Output that survives a dropped connection: Textual's writer would die, and block the exit."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def launch(
    args: Namespace,
    settings: Settings,
    *,
    task: str = "",
    demo: Script | None = None,
    trace: Path | None = None,
) -> int:
    controller = Controller(settings)
    if trace:
        trace_file.check(trace)
    share = None
    if args.share:
        from tui.web.share import Share

        share = Share(args.host, args.port)
        say("\n".join(share.lines))
    with uncollected():
        from tui.app.app import MiniAgent

    app = MiniAgent(controller, task=task, demo=demo, trace=trace, share=share)
    with _own_terminal() as terminal:
        app.error_console.file = terminal
        app.run()
    return app.return_code or 0


@contextlib.contextmanager
def _own_terminal() -> Iterator[Any]:
    """Textual gets handles of its own, so that no tool or child process reads keys or draws."""
    names = ("__stdin__", "__stdout__", "__stderr__", "breakpointhook")
    before, saved = {name: getattr(sys, name) for name in names}, [os.dup(n) for n in range(3)]
    nowhere = os.open(os.devnull, os.O_RDWR)
    terminal = _Terminal(take_over(1, nowhere))
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 2)
    keys = os.fdopen(saved[0], closefd=False)
    vars(sys).update(
        __stdin__=keys, __stdout__=terminal, __stderr__=terminal, breakpointhook=_no_pdb
    )
    try:
        yield terminal
    finally:
        for number, copy in enumerate(saved):
            os.dup2(copy, number)
        vars(sys).update(before)


def _no_pdb() -> None:
    raise ToolError("breakpoint() has no terminal in the app. Use `mini-agent tools call`.")
