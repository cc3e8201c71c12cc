"""Open the app on this terminal, and leave the terminal as it was."""

import contextlib
import gc
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any, TextIO

from agent import trace as trace_file
from tui.commands import say
from tui.printing import take_over
from tui.script import Script
from tui.session import Session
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
    demo: tuple[Script, bool] | None = None,
    trace: Path | None = None,
) -> int:
    session = Session(settings)
    if trace:
        trace_file.check(trace)
    share = None
    if args.share:
        from tui.web.share import Share

        share = Share(args.host, args.port)
        say("\n".join(share.lines))
    gc.disable()  # importing Textual makes no garbage, and looking for it takes time
    from tui.app import MiniAgent

    gc.freeze()
    gc.enable()
    app = MiniAgent(session, task=task, demo=demo, trace=trace, share=share)
    # Textual draws on sys.__stderr__. A tool's child process, which inherits 1 and 2, must not.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    before, errors = (sys.__stdout__, sys.__stderr__), os.dup(2)
    terminal = _Terminal(take_over(1, nowhere))
    os.dup2(nowhere, 2)
    vars(sys).update(__stdout__=terminal, __stderr__=terminal)
    app.error_console.file = terminal  # type: ignore[assignment]
    try:
        app.run()
    finally:
        os.dup2(terminal.fileno(), 1)
        os.dup2(errors, 2)
        vars(sys).update(__stdout__=before[0], __stderr__=before[1])
    return app.return_code or 0
