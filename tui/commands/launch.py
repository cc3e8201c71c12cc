"""Open the app on this terminal, and leave the terminal as it was."""

import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from agent.conversation import trace as trace_file
from agent.support.files import InputError
from tui.commands import say
from tui.imports import uncollected
from tui.session.controller import Controller
from tui.session.conversations.conversation import Watched
from tui.session.conversations.script import Script
from tui.settings import Settings

if TYPE_CHECKING:
    from tui.app.screens.main import MainScreen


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


def wants_app(args: Namespace) -> bool:
    terminal = sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    if args.share and (args.format or not terminal):
        raise InputError("--share follows the app, which needs a terminal. Try `mini-agent serve`.")
    return terminal and not args.format


def launch(
    args: Namespace,
    settings: Settings,
    *,
    task: str = "",
    demo: Script | None = None,
    trace: Path | None = None,
    program: Watched | None = None,
    screen: "Callable[[Controller, list[str]], MainScreen] | None" = None,
) -> int:
    controller = Controller(settings)
    if trace:
        trace_file.check(trace)
    share = None
    if args.share:
        from tui.web.share import Share

        share = Share(args.host, args.port, requests=bool(args.share_requests))
        say("\n".join(share.lines))
    with uncollected():
        from tui.app.app import MiniAgent

    app = MiniAgent(
        controller, task=task, demo=demo or program, trace=trace, share=share, screen=screen
    )
    terminal: Any = _Terminal(sys.stdout)

    class Driver(app.driver_class):  # type: ignore[name-defined,misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            self._file = terminal  # Textual's own choice is stderr

    app.driver_class, app.error_console.file = Driver, terminal
    app.run()
    if app.how_to_resume:
        say(app.how_to_resume)
    return app.return_code or 0
