"""`mini-agent undo [PATH]` and `mini-agent redo [PATH]`."""

import sys
from argparse import Namespace
from dataclasses import replace

from agent import trace
from agent.files import InputError
from tui.commands import console, say, show
from tui.commands.asking import agrees
from tui.session.assembly.toolbox import Toolbox
from tui.session.conversations import resuming
from tui.session.conversations.conversation import Conversation
from tui.session.undo import Undo
from tui.settings import Settings


def undo_command(args: Namespace, settings: Settings, *, redo: bool = False) -> int:
    """Of the newest step in this folder, or with --resume or --continue of one conversation."""
    if len(args.words) > 1:
        raise InputError("Give one file or folder, or none for the whole step.")
    earlier = resuming.wanted(args, settings)  # it may bring its own workspace
    undo = Undo(Toolbox(replace(settings, tools=[], mcp=[], only=None, sandbox=False)))
    path, events = "".join(args.words), None
    if earlier:
        conversation = Conversation.opened(trace.read(earlier))
        undo.show(conversation.id, events := conversation.branch.events)

    async def confirm(question: str, details: str) -> bool | None:
        say(details)
        return await agrees(question) if sys.stdin.isatty() else None

    async def main() -> int:
        if redo:
            outcome = await undo.redo(confirm, path, events)
        else:
            outcome = await undo.undo(confirm, path, anywhere=not earlier)
        show(str(outcome))
        return int(bool(outcome.left))

    return console.until_done(main())


def redo_command(args: Namespace, settings: Settings) -> int:
    return undo_command(args, settings, redo=True)
