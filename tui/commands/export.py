"""Write a trace as one HTML page, or as Markdown."""

import itertools
import os
import re
import sys
from argparse import Namespace
from pathlib import Path

from agent.conversation import trace
from agent.support.files import InputError, decode, write_bytes
from tui.commands import show, usage, writing
from tui.commands.traces import read_trace
from tui.commands.usage import Flag, Usage
from tui.session.conversations import traces
from tui.settings import Settings, values
from tui.web.export import as_html, as_markdown
from tui.web.page import theme_of

FORMATS = {"html": "html", "md": "md", "markdown": "md"}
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
    format = FORMATS.get(args.format or Path(args.output or "").suffix[1:].lower(), "html")
    found = read_trace(source := traces.find(args.words[0]))
    text = as_markdown(found) if format == "md" else as_html(found, theme_of(settings)).html
    if args.output == "-":
        with writing():
            sys.stdout.buffer.write(text.encode())
        return 0
    path = Path(os.path.expanduser(args.output or f"{source.stem}.{format}"))
    try:
        if not args.output:
            path = _claim(path)
        elif _is_trace(path):
            which = "the trace itself" if path.samefile(source) else "a trace"
            raise InputError(f"{path} is {which}. Choose another --output.")
        if path.exists() and not path.is_file():
            path.write_bytes(text.encode())  # a pipe or a device is written to, not replaced
        else:
            write_bytes(path, text.encode("utf-8", "replace"), mode=source.stat().st_mode & 0o666)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Pass another --output.") from None
    show(str(path))
    return 0


def _is_trace(path: Path) -> bool:
    """Of any version, so not by `trace.check`."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(rf'\s*{{.*"format":\s*"{trace.FORMAT}"', decode(file.read(1000)).text))


def _claim(wanted: Path) -> Path:
    """Make an empty file with this name, or with the next one that is free."""
    path = wanted
    for number in itertools.count(2):
        try:
            path.touch(exist_ok=False)
            break
        except FileExistsError:
            path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path
