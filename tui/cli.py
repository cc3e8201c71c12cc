"""The `mini-agent` command. Each subcommand is imported only when it is the one asked for."""

import importlib
import os
import sys

from tui.imports import uncollected

COMMANDS = {
    "demo": "run",
    "run": "run",
    "tools": "tools",
    "models": "models",
    "doctor": "doctor",
    "traces": "traces",
    "open": "traces",
    "compare": "traces",
    "test": "test",
    "export": "web",
    "serve": "web",
}


def main(argv: list[str] | None = None) -> int:
    with uncollected():
        from agent.files import InputError
        from tui.commands import say
        from tui.settings import arguments, config

    try:
        with uncollected():
            args = arguments.parse(argv)
            name = args.words.pop(0) if args.words and args.words[0] in COMMANDS else "start"
            settings = config.load(vars(args))
            module = importlib.import_module(f"tui.commands.{COMMANDS.get(name, 'run')}")
        status: int = getattr(module, f"{name}_command")(args, settings)
        sys.stdout.flush()
        return status
    except InputError as error:
        say(f"mini-agent: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains while it exits
        return 130
