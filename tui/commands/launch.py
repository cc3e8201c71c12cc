"""Open the app on this terminal, and leave the terminal as it was."""

import contextlib
import os
import sys
from argparse import Namespace
from typing import Any, TextIO

from agent.conversation import trace
from agent.support.files import InputError
from tui.commands import say
from tui.imports import uncollected
from tui.session.controller import Controller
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


def wants_app(args: Namespace) -> bool:
    terminal = sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    if args.share and (args.format or not terminal):
        raise InputError("--share follows the app, which needs a terminal. Try `mini-agent serve`.")
    return terminal and not args.format


def launch(args: Namespace, settings: Settings, **opening: Any) -> int:
    """`opening` says what the app starts with: see `MiniAgent`."""
    controller = Controller(settings)
    if path := opening.get("trace"):
        trace.check(path)
    share = None
    if args.share:
        from tui.web.server import Share

        share = Share(args.host, args.port, requests=bool(args.share_requests))
        say("\n".join(share.lines))
    with uncollected():
        from tui.app.app import MiniAgent

    app = MiniAgent(controller, share=share, **opening)
    terminal: Any = _Terminal(sys.stdout)

    class Driver(app.driver_class):  # type: ignore[name-defined,misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            self._file = terminal  # Textual's own choice is stderr

    app.driver_class, app.error_console.file = Driver, terminal
    terminal.write("\x1b[22;2t")  # the terminal keeps its title, and puts it back below
    app.run()
    terminal.write("\x1b]2;\x1b\\\x1b[23;2t")
    if app.how_to_resume:
        say(app.how_to_resume)
    return app.return_code or 0
