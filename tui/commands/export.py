"""Write a trace as one HTML page, or as Markdown."""

import sys
from argparse import Namespace

from tui.commands import show, usage, writing
from tui.commands.traces import read_trace
from tui.commands.usage import Flag, Usage
from tui.session.conversations import traces
from tui.settings import Settings, values
from tui.web.export import FORMATS, format_of, rendered, save

USAGE = Usage(
    "ID|FILE|last",
    "mini-agent export last --output run.md",
    [
        Flag("--output FILE", "the file to write, or - for stdout (default: ID.html)"),
        Flag("--format NAME", "html or md (default: by the file's name)", values.one_of(*FORMATS)),
        usage.setting("theme"),
    ],
)


def main(args: Namespace, settings: Settings) -> int:
    format = FORMATS[args.format or format_of(args.output or "")]
    text = rendered(read_trace(source := traces.find(args.words[0])), format, settings)
    if args.output == "-":
        with writing():
            sys.stdout.buffer.write(text.encode())
    else:
        show(str(save(text, args.output, f"{source.stem}.{format}", source.stat().st_mode & 0o666)))
    return 0
