"""Find the command that a command line names, and import no other."""

import importlib
from argparse import ArgumentParser, Namespace
from types import ModuleType

from agent import __version__
from tui.commands import COMMANDS

HELP = """\
usage: mini-agent [FLAGS] [TASK]   open the app; --help-all lists its flags
       mini-agent COMMAND ...      --help after a command lists that one's

{commands}"""


def module_of(name: str) -> ModuleType:
    """With no name, the command that opens the app."""
    return importlib.import_module(f"tui.commands.{name or 'start'}")


def parse(argv: list[str]) -> tuple[ModuleType, Namespace]:
    end = argv.index("--") if "--" in argv else len(argv)  # argparse loses track of a `--`
    name = _named(argv[:end])
    command, prog = module_of(name), f"mini-agent {name}".strip()
    parser: ArgumentParser = command.USAGE.parser(prog, command.__doc__, add_help=bool(name))
    if not name:
        commands = "\n".join(f"  {name:<12}{about}" for name, about in COMMANDS.items())
        overview, version = HELP.format(commands=commands), f"mini-agent {__version__}"
        parser.add_argument("-h", "--help", action="version", version=overview, help="the commands")
        parser.add_argument("--version", action="version", version=version, help="the version")
        parser.add_argument("--help-all", action="help", help="this text")
    args, unknown = parser.parse_known_intermixed_args(argv[:end])
    args.words = args.words[bool(name) :] + argv[end + 1 :]
    command.USAGE.check(prog, args, unknown)
    given = vars(args)
    if given.get("trace") and args.traces is None:
        args.traces = True
    if given.get("share_requests"):
        args.share = True
    if given.get("presenter"):
        args.theme, args.step = "presenter", True
    return command, args


def _named(argv: list[str]) -> str:
    """The first word, if it is a command. The app's flags may stand before it."""
    if argv and argv[0].startswith("-"):
        parser = module_of("").USAGE.parser("mini-agent", add_help=False)
        argv = parser.parse_known_intermixed_args(argv)[0].words
    return argv[0] if argv and argv[0] in COMMANDS else ""
