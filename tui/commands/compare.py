"""Show two traces side by side, or the runs of one task on two models."""

import shutil
from argparse import Namespace

from agent.support.files import InputError
from tui.commands import console, say, show, usage
from tui.commands.traces import read_trace
from tui.commands.usage import Flag, Usage
from tui.present import compare
from tui.session.conversations import traces
from tui.settings import Settings

USAGE = Usage(
    "[A B | TASK...]",
    'mini-agent compare "What is 12 * 34?" --with local --with openai',
    [Flag("--with BACKEND[:MODEL]...", "a backend or profile; twice", name="sides"), *usage.AGENT],
    sends_tasks=True,
)


async def main(args: Namespace, settings: Settings) -> int:
    width = shutil.get_terminal_size((120, 0)).columns
    if len(args.words) == 2 and not args.sides:
        found = (read_trace(traces.find(word)) for word in args.words)
        one, other = (compare.side(each.events, each.id) for each in found)
        show(compare.as_text(one, other, width))
        return 0
    if not args.words or len(args.sides or ()) != 2:
        raise InputError(
            "Compare two traces (A B), or one task: TASK --with BACKEND --with BACKEND"
        )
    choices = [settings.choose(spec) for spec in args.sides]
    settings.fallback = None  # or a side would not be the model that it names
    sides = []
    async with console.Console(settings, "plain", None).started() as controller:
        for spec, choice in zip(args.sides, choices, strict=True):
            say(f"Running on {spec}.")
            controller.new()
            controller.use(choice)
            await controller.run(" ".join(args.words))
            sides.append(compare.side(controller.branch.events, controller.branch.id or ""))
    show(compare.as_text(sides[0], sides[1], width))
    return 0
