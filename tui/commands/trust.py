"""`mini-agent trust`."""

from argparse import Namespace

from agent.backends.trust import FILE, Dotenv
from agent.files import InputError
from tui.commands import show
from tui.settings import Settings, config


def trust_command(args: Namespace, settings: Settings) -> int:
    if args.words:
        raise InputError("`mini-agent trust` takes no path. Run it in the folder with the .env.")
    if not FILE.is_file():
        raise InputError("There is no .env in this folder. Run this in the folder that has one.")
    Dotenv().trust()
    where = config.destination(config.load(vars(args))).address or "a model on this machine"
    show(f"{FILE.absolute()} is trusted until it changes. Tasks from here go to {where}.")
    return 0
