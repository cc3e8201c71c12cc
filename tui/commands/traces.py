"""`mini-agent traces`, `mini-agent open` and `mini-agent compare`."""

import shutil
import sys
from argparse import Namespace

from agent import trace
from agent.files import InputError
from tui.commands import console, say, show
from tui.commands.asking import agrees
from tui.commands.run import format_of, read_trace, wants_app
from tui.present import compare, plain
from tui.session.controller import Controller
from tui.session.conversations import traces
from tui.settings import Settings, values


def read(name: str) -> trace.Trace:
    return read_trace(traces.find(name))


def traces_command(args: Namespace, settings: Settings) -> int:
    if args.words[:1] == ["prune"]:
        return _prune(" ".join(args.words[1:]) or "30", agreed=bool(args.yes))
    width = shutil.get_terminal_size((200, 0)).columns
    found = [item for item in traces.listed() if item.matches(" ".join(args.words))]
    for item in found:
        show(item.line(width))
    if not found:
        say(f"No traces {'match' if args.words else 'yet'} in {traces.folder()}.")
    return 0


def _prune(age: str, *, agreed: bool) -> int:
    days = values.checked(values.number(float, 0), age, "The days to keep")
    old = traces.older_than(days)
    what = f"{traces.size_of(old)}, older than {days:g} days"

    async def main() -> int:
        if old and not (agreed or (sys.stdin.isatty() and await agrees(f"Delete {what}?"))):
            show(f"Nothing was deleted. With --yes, this deletes {what}.")
            return 0
        try:
            for path in old:
                traces.delete(path)
        except OSError as error:
            raise InputError(f"Cannot delete {error.filename}: {error.strerror}.") from None
        show(f"Deleted {what}.")
        return 0

    return console.until_done(main())


def open_command(args: Namespace, settings: Settings) -> int:
    if len(args.words) != 1:
        raise InputError("Name one trace: mini-agent open ID|FILE|last")
    if wants_app(args):
        from tui.commands.launch import launch

        return launch(args, settings, trace=traces.find(args.words[0]))
    write = plain.FORMATS[format_of(args)]
    for event in read(args.words[0]).events:
        if (line := write(event)) is not None:
            show(line, whole=write is plain.jsonl)
    return 0


def compare_command(args: Namespace, settings: Settings) -> int:
    width = shutil.get_terminal_size((120, 0)).columns
    if len(args.words) == 2 and not args.sides:
        one, other = (compare.side(found.events, found.id) for found in map(read, args.words))
        show(compare.as_text(one, other, width))
        return 0
    if not args.words or len(args.sides or ()) != 2:
        raise InputError(
            "Compare two traces (A B), or one task: TASK --with BACKEND --with BACKEND"
        )
    choices = [settings.choose(spec) for spec in args.sides]
    settings.fallback = None  # or a side would not be the model that it names
    controller = Controller(settings)
    frontend = console.Console(controller, "plain", None)

    async def main() -> int:
        sides = []
        async with console.started(controller.toolbox):
            try:
                for spec, choice in zip(args.sides, choices, strict=True):
                    say(f"Running on {spec}.")
                    controller.new()
                    controller.use(choice)
                    await frontend.finish(controller.run(" ".join(args.words)))
                    sides.append(compare.side(controller.branch.events, controller.branch.id or ""))
            finally:
                await controller.aclose()
        show(compare.as_text(sides[0], sides[1], width))
        return 0

    return console.until_done(main())
