"""Show a trace in the app, where you can carry it on. With --format, print it."""

from argparse import Namespace

from tui.commands import show, usage
from tui.commands.launch import launch, wants_app
from tui.commands.traces import read_trace
from tui.present import plain
from tui.session.conversations import traces
from tui.settings import Settings

USAGE = usage.Usage(
    "ID|FILE|last",
    "mini-agent open last",
    [usage.FORMAT, *usage.AGENT, *usage.SCREEN],
    sends_tasks=True,
)


def main(args: Namespace, settings: Settings) -> int:
    path = traces.find(args.words[0])
    if wants_app(args):
        return launch(args, settings, trace=path)
    write = plain.FORMATS[args.format or "plain"]
    for event in read_trace(path).events:
        if (line := write(event)) is not None:
            show(line, whole=write is plain.jsonl)
    return 0
