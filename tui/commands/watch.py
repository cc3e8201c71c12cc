"""`mini-agent watch -- COMMAND...`."""

import asyncio
import shutil
from argparse import Namespace

from agent.files import InputError
from agent.text import clip
from tui.commands import run
from tui.session.controller import NO_MODEL, Controller
from tui.settings import Settings
from tui.watch.program import MOST_STEPS, Program


def watch_command(args: Namespace, settings: Settings) -> int:
    if not args.words:
        raise InputError("Name the program to watch: mini-agent watch -- python my_agent.py")
    if not shutil.which(args.words[0]):
        raise InputError(
            f"There is no command {clip(args.words[0], 80)!r}. Write it as you would run it: "
            "mini-agent watch -- python my_agent.py"
        )
    settings.mcp, settings.tools = [], []  # the program has its own tools
    most = settings.max_iterations or MOST_STEPS
    program = Program(args.words, most, own_stdin=not run.wants_app(args))
    if run.wants_app(args):
        from tui.commands.launch import launch

        return launch(args, settings, program=program)

    async def watch(controller: Controller) -> asyncio.Task[None]:
        await run.settle_who_answers(controller)
        if not controller.can_answer:
            raise InputError(f"{NO_MODEL} Pass --backend embedded. {run.WAYS_FORWARD}")
        return controller.watch(program)

    status = run.print_run(args, settings, watch)
    if program.status is None:
        return status or 3
    return program.status if program.status >= 0 else 128 - program.status
