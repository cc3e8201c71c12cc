"""Print a script that completes the commands and their flags in your shell."""

from argparse import ArgumentParser, Namespace

import shtab

from tui.commands import COMMANDS, show, usage
from tui.settings import Settings
from tui.settings.values import checked, one_of

SHELLS = ("bash", "zsh", "fish")
USAGE = usage.Usage("|".join(SHELLS), 'eval "$(mini-agent completion bash)"')


def main(args: Namespace, settings: Settings) -> int:
    shell = checked(one_of(*SHELLS), args.words[0], "The shell")
    top = ArgumentParser("mini-agent")
    actions = usage.module_of("").USAGE.add_flags(top)
    commands = top.add_subparsers()
    for name, about in COMMANDS.items():
        parser = commands.add_parser(name, help=about)
        actions += usage.module_of(name).USAGE.add_flags(parser)
        actions.append(parser.add_argument("words", nargs="*", metavar="FILE"))
    for action in actions:
        if str(action.metavar).startswith(("FILE", "DIR")):
            action.complete = shtab.FILE
    show(shtab.complete(top, shell))
    return 0
