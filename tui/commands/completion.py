"""`mini-agent completion SHELL`: a script that completes the commands and the flags."""

import shlex
from argparse import Namespace

from agent.files import InputError
from tui.commands import COMMANDS, show
from tui.settings import Settings
from tui.settings.arguments import flags

BASH = """_mini_agent() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if [[ $word == -* ]]; then words="{flags}"; elif ((COMP_CWORD == 1)); then words="{commands}"; fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _mini_agent mini-agent"""
ZSH = """_mini_agent() {{
  if [[ $PREFIX == -* ]]; then compadd -- {flags}
  elif ((CURRENT == 2)); then compadd -- {commands}
  else _files; fi
}}
compdef _mini_agent mini-agent"""


def completion_command(args: Namespace, settings: Settings) -> int:
    options = {flag.usage.split()[0]: flag for flag in flags().values()}
    words = {"flags": " ".join(options), "commands": " ".join(COMMANDS)}
    fish = [f"complete -c mini-agent -f -n __fish_use_subcommand -a '{words['commands']}'"]
    for option, flag in options.items():
        takes = " -r" if " " in flag.usage else ""
        fish.append(f"complete -c mini-agent -l {option[2:]}{takes} -d {shlex.quote(flag.help)}")
    scripts = {"bash": BASH.format(**words), "zsh": ZSH.format(**words), "fish": "\n".join(fish)}
    if (shell := " ".join(args.words).lower()) not in scripts:
        raise InputError("Name the shell: mini-agent completion bash|zsh|fish")
    show(scripts[shell])
    return 0
