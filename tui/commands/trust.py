"""Let the .env in this folder choose the server, until that file changes."""

from argparse import Namespace

from agent.backends.trust import FILE, Dotenv
from agent.support.files import InputError
from tui.commands import show
from tui.commands.usage import Usage
from tui.settings import Settings, config

USAGE = Usage("", "mini-agent trust")


def main(args: Namespace, settings: Settings) -> int:
    if not FILE.is_file():
        raise InputError("There is no .env in this folder. Run this in the folder that has one.")
    Dotenv().trust()
    where = config.destination(config.load()).address or "a model on this machine"
    show(f"{FILE.absolute()} is trusted until it changes. Tasks from here go to {where}.")
    return 0
