"""The `mini-agent` command."""

import errno
import os
import sys

from tui.imports import pin, uncollected


def main(argv: list[str] | None = None) -> int:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed; a file that we open later must not take its number
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    with uncollected():
        pin("agent", "tools")
        from agent.support.files import InputError
        from tui.commands import OutputError, asking, say, until_done, usage, writing
        from tui.settings import config

    try:
        with uncollected():
            command, args = usage.parse(sys.argv[1:] if argv is None else argv)
            asks = command.USAGE.sends_tasks and sys.stdin.isatty() and sys.stderr.isatty()
            settings = config.load(vars(args), asking.agrees_now if asks else None)
        done = command.main(args, settings)
        status = done if isinstance(done, int) else until_done(done)
        with writing():
            sys.stdout.flush()
        return status
    except InputError as error:
        say(f"mini-agent: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    except OutputError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains while it exits
        if error.errno in (errno.EPIPE, errno.EIO):  # the reader or the terminal has gone
            return 130
        say(f"mini-agent: The output cannot be written: {error.strerror}. Send it somewhere else.")
        return 1
