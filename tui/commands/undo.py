"""`mini-agent undo`: put back what the file tools changed in their last step."""

import sys
from argparse import Namespace
from dataclasses import replace

from agent.files import InputError
from tui.commands import console, show
from tui.commands.asking import agrees
from tui.session.toolbox import Toolbox
from tui.session.undo import Undo
from tui.settings import Settings


def undo_command(args: Namespace, settings: Settings) -> int:
    if args.words:
        raise InputError("`mini-agent undo` takes no words. Run it again to go back further.")
    undo = Undo(Toolbox(replace(settings, tools=[], mcp=[], only=None, sandbox=False)))
    refused = []

    async def confirm(question: str) -> bool:
        if not (sys.stdin.isatty() and await agrees(question)):
            refused.append(question)
        return question not in refused

    async def main() -> int:
        show(await undo.carry_out(undo.last_step(), confirm))
        return int(bool(refused))

    return console.until_done(main())
