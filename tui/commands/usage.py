"""What a command takes, and the parser that comes of that."""

import argparse
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from agent.support.files import InputError
from agent.support.text import clip
from tui.settings import Choice, Settings, declared
from tui.settings.values import Reader, checked, one_of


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

    def parser(self, prog: str, about: str | None = None, **more: Any) -> argparse.ArgumentParser:
        flags = " [FLAGS]" if self.flags else ""
        parser = argparse.ArgumentParser(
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

    def add_flags(self, parser: argparse.ArgumentParser) -> list[argparse.Action]:
        headings = dict.fromkeys(flag.heading for flag in self.flags)
        groups = {h: parser if h == "options" else parser.add_argument_group(h) for h in headings}
        return [_add(flag, groups[flag.heading]) for flag in self.flags]

    def check(self, prog: str, args: argparse.Namespace, unknown: list[str]) -> None:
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
