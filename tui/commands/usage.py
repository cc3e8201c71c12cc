"""What each command takes, and how a command line is read. Only the named command is imported."""

import argparse
import importlib
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from agent import __version__
from agent.support.files import InputError
from agent.support.text import clip
from tui.commands import COMMANDS
from tui.settings import Choice, Settings, declared
from tui.settings.values import Reader, checked, one_of

HELP = """\
usage: mini-agent [FLAGS] [TASK]   open the app; --help-all lists its flags
       mini-agent COMMAND ...      --help after a command lists that one's

{commands}"""


class Flag(NamedTuple):
    usage: str  # "--model NAME". With no value it is a switch; with "..." it may be repeated
    help: str
    read: Reader | None = None
    name: str | None = None  # in the parsed arguments, if not the flag's own
    heading: str = "options"


def _settings(heading: str) -> list[Flag]:
    every = declared(Choice, Settings).items()
    under = ((name, s) for name, s in every if s.flag and s.heading == heading)
    return [Flag(s.flag, s.help, name=name, heading=heading) for name, s in under]


MODEL = _settings("model")
TOOLS = _settings("tools")
BUDGET = _settings("budget")
DEBUGGING = _settings("debugging")
DISPLAY = _settings("display")
AGENT = [*MODEL, *TOOLS, *BUDGET, *DEBUGGING]
CONVERSATION = [
    Flag("--continue", "take the last conversation in this folder", name="carry_on"),
    Flag("--resume [ID]", "take this conversation, or pick one in the app"),
]
SCREEN = [
    *DISPLAY,
    Flag("--presenter", "high contrast, step mode and less chrome", heading="display"),
    Flag("--share", "print a read-only link for an audience", heading="browser"),
    Flag("--share-requests", "like --share, and they can open each request", heading="browser"),
    Flag("--host ADDRESS", "where to listen (default 127.0.0.1)", heading="browser"),
    Flag("--port N", "default 8742, or a free one", heading="browser"),
]
FORMAT = Flag(
    "--format NAME", "print plain, answer, log or jsonl", one_of("plain", "answer", "log", "jsonl")
)
STRICT = Flag("--strict", "exit with 4 on a failed server, a denial or a mark")


def setting(name: str) -> Flag:
    """One setting's flag, for a command that does not take its whole group."""
    return next(flag for flag in [*AGENT, *DISPLAY] if flag.name == name)


class Usage(NamedTuple):
    words: str  # "FILE [NAME...]". Those from the first bracket on are optional
    example: str
    flags: Sequence[Flag] = ()
    sends_tasks: bool = False  # then a person is asked whether to trust the folder's .env

    def parser(self, prog: str, about: str | None = None, **more: Any) -> ArgumentParser:
        flags = " [FLAGS]" if self.flags else ""
        parser = ArgumentParser(
            prog,
            usage=f"{prog}{flags} {self.words}",
            description=f"{about}\n\nexample: {self.example}",
            allow_abbrev=False,
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 28),
            **more,
        )
        self.add_flags(parser)
        parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
        return parser

    def add_flags(self, parser: ArgumentParser) -> list[argparse.Action]:
        headings = dict.fromkeys(flag.heading for flag in self.flags)
        groups = {h: parser if h == "options" else parser.add_argument_group(h) for h in headings}
        return [_add(flag, groups[flag.heading]) for flag in self.flags]

    def check(self, prog: str, args: Namespace, unknown: list[str]) -> None:
        """Refuse what the command does not take, and convert its own flags' values."""
        if unknown:
            given = clip(unknown[0].partition("=")[0], 60)
            more = "--help" if " " in prog else "--help-all"
            raise InputError(f"`{prog}` does not take {given}. `{prog} {more}` lists its flags.")
        least = len(self.words.partition("[")[0].split())
        most = math.inf if "..." in self.words else len(self.words.split())
        if not least <= len(args.words) <= most:
            wanted = self.words or "nothing but flags"
            raise InputError(f"`{prog}` takes {wanted}, as in: {self.example}")
        for flag in self.flags:
            option = flag.usage.split()[0]
            if flag.read and (text := getattr(args, option[2:])) is not None:
                setattr(args, option[2:], checked(flag.read, text, option))


def _add(flag: Flag, group: Any) -> argparse.Action:
    option, _, value = flag.usage.replace("[no-]", "").partition(" ")
    how: dict[str, Any] = {"action": "store_false" if option == "--no-trace" else "store_true"}
    if value:
        action = "append" if value.endswith("...") else "store"
        how = {"action": action, "metavar": value.strip("[].")}
        how |= {"nargs": "?", "const": ""} if value.startswith("[") else {}
    elif "[no-]" in flag.usage:
        how = {"action": argparse.BooleanOptionalAction}
    added: argparse.Action = group.add_argument(
        option, dest=flag.name, default=None, help=flag.help, **how
    )
    return added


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
