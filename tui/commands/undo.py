"""Put back the files that the newest step in this folder changed, or only PATH.

With --continue or --resume, it is the newest step of that conversation.
"""

import sys
from argparse import Namespace
from dataclasses import replace

from agent.conversation import trace
from tui.commands import asking, say, show, usage
from tui.session.assembly.toolbox import Toolbox
from tui.session.conversations import resuming
from tui.session.conversations.conversation import Conversation
from tui.session.undo import Undo
from tui.settings import Settings

USAGE = usage.Usage(
    "[PATH]", "mini-agent undo notes.md", [*usage.CONVERSATION, usage.setting("workspace")]
)


async def main(args: Namespace, settings: Settings, *, redo: bool = False) -> int:
    earlier = resuming.wanted(args, settings)  # it may bring its own workspace
    undo = Undo(Toolbox(replace(settings, tools=[], mcp=[], only=None, sandbox=False)))
    path, events = "".join(args.words), None
    if earlier:
        conversation = Conversation.opened(trace.read(earlier))
        undo.show(conversation.id, events := conversation.branch.events)

    async def confirm(question: str, details: str) -> bool | None:
        say(details)
        return await asking.agrees(question) if sys.stdin.isatty() else None

    if redo:
        outcome = await undo.redo(confirm, path, events)
    else:
        outcome = await undo.undo(confirm, path, anywhere=not earlier)
    show(str(outcome))
    return int(bool(outcome.left))
