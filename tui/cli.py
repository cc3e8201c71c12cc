"""The `mini-agent` command. Each subcommand is imported only when it is the one asked for."""

import errno
import importlib
import os
import sys

from tui.imports import pin, uncollected

# These may send a task, so on a terminal they ask whether to trust the folder's .env.
SENDING = ("start", "run", "open", "compare", "eval", "serve", "watch")


def main(argv: list[str] | None = None) -> int:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed; a file that we open later must not take its number
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    with uncollected():
        pin("agent", "tools")
        from agent.files import InputError
        from tui.commands import COMMANDS, OutputError, say, writing
        from tui.settings import arguments, config

    try:
        with uncollected():
            args = arguments.parse(argv)
            name = args.words.pop(0) if args.words and args.words[0] in COMMANDS else "start"
            asking = name in SENDING and sys.stdin.isatty() and sys.stderr.isatty()
            settings = config.load(vars(args), _agrees if asking else None)
            module = importlib.import_module(f"tui.commands.{COMMANDS.get(name, 'run')}")
        status: int = getattr(module, f"{name}_command")(args, settings)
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


def _agrees(question: str) -> bool:
    import asyncio

    from tui.commands.asking import agrees

    return asyncio.run(agrees(question))
