"""Take the last undo back, or only its change to this path."""

from argparse import Namespace

from tui.commands import undo
from tui.settings import Settings

USAGE = undo.USAGE._replace(example="mini-agent redo notes.md")


async def main(args: Namespace, settings: Settings) -> int:
    return await undo.main(args, settings, redo=True)
