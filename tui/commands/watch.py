"""Run your own agent against a model from here, and show its loop as cards."""

import shutil
from argparse import Namespace

from agent.support.files import InputError
from agent.support.text import clip
from tui.commands import run, until_done, usage
from tui.commands.launch import launch, wants_app
from tui.session.controller import Controller
from tui.settings import Settings
from tui.watch.program import MOST_STEPS, Program

USAGE = usage.Usage(
    "COMMAND...",
    "mini-agent watch --step -- python my_agent.py",
    [usage.FORMAT, usage.STRICT, *usage.AGENT, *usage.SCREEN],
    sends_tasks=True,
)


def main(args: Namespace, settings: Settings) -> int:
    if not shutil.which(args.words[0]):
        raise InputError(
            f"There is no command {clip(args.words[0], 80)!r}. Write it as you would run it: "
            "mini-agent watch -- python my_agent.py"
        )
    settings.mcp, settings.tools = [], []  # the program has its own tools
    most = settings.max_iterations or MOST_STEPS
    program = Program(args.words, most, own_stdin=not wants_app(args))
    if wants_app(args):
        return launch(args, settings, demo=program)

    async def watch(controller: Controller) -> None:
        await run.settle_who_answers(controller)
        await controller.watch(program)

    status = until_done(run.print_run(args, settings, watch))
    if program.status is None:
        return status or 3
    return program.status if program.status >= 0 else 128 - program.status
