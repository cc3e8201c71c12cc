"""List the runs so far, or those that have these words.

`prune` deletes the traces older than so many days (default 30).
"""

import shutil
import sys
from argparse import Namespace
from pathlib import Path

from agent.conversation import trace
from agent.support.files import trying_to
from tui.commands import asking, say, show
from tui.commands.usage import Flag, Usage
from tui.session.conversations import traces
from tui.settings import Settings, values

USAGE = Usage(
    "[WORDS... | prune [DAYS]]", "mini-agent traces prune 90", [Flag("--yes", "prune unasked")]
)


def main(args: Namespace, settings: Settings) -> int:
    if args.words[:1] == ["prune"]:
        return _prune(" ".join(args.words[1:]) or "30", agreed=bool(args.yes))
    width = shutil.get_terminal_size((200, 0)).columns
    found = [item for item in traces.listed() if item.matches(" ".join(args.words))]
    for item in found:
        show(f"{item.path.stem}  {item.line(width - len(item.path.stem) - 2)}")
    if not found:
        say(f"No traces {'match' if args.words else 'yet'} in {traces.folder()}.")
    return 0


def read_trace(path: Path) -> trace.Trace:
    found = trace.read(path)
    if found.warning:
        say(found.warning)
    return found


def _prune(age: str, *, agreed: bool) -> int:
    days = values.checked(values.number(float, 0), age, "The days to keep")
    old = traces.older_than(days)
    what = f"{traces.size_of(old)}, older than {days:g} days"
    if old and not (agreed or (sys.stdin.isatty() and asking.agrees_now(f"Delete {what}?"))):
        show(f"Nothing was deleted. With --yes, this deletes {what}.")
        return 0
    for path in old:
        with trying_to(f"delete {path}"):
            traces.delete(path)
    show(f"Deleted {what}.")
    return 0
