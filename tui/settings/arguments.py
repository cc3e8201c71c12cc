"""The command line's grammar."""

import argparse
import sys

from agent import __version__
from tui.settings import Choice, Flag, Settings, declared

USAGE = """mini-agent [TASK]                  open the app
       mini-agent demo [NAME|FILE]        play a recorded run
       mini-agent run TASK [-]            run without the app (- attaches stdin)
       mini-agent tools [call NAME ARGS]  list the tools, or call one
       mini-agent models [pull [NAME]]    list or get models; also import FILE, remove NAME
       mini-agent doctor                  show what is set up and what is missing
       mini-agent traces [WORDS]          list the runs so far
       mini-agent traces prune [DAYS]     delete those older than that (default 30)
       mini-agent undo [PATH]             put back what the last step changed; also redo
       mini-agent trust                   let this folder's .env choose the server
       mini-agent open ID|FILE            show a trace and carry it on
       mini-agent export ID|FILE          write a trace as HTML or Markdown
       mini-agent test FILE|DIR...        check saved runs against today's tools
       mini-agent eval TASKS.jsonl        count the tasks that a model solves
       mini-agent compare A B             two traces, or TASK --with X --with Y
       mini-agent serve                   the agent in a browser, and as an OpenAI API
       mini-agent mcp                     the agent as an MCP server on stdio
       mini-agent watch -- COMMAND...     show your own agent's loop as cards
       mini-agent learn [DIR]             build an agent of your own, in ten exercises
       mini-agent learn list|check [N]    the course with no app; also hint, skip, reset
       mini-agent completion SHELL        completion for bash, zsh or fish"""

# Flags that steer one command, and are no settings.
OPTIONS = {
    "carry_on": Flag("conversation", "--continue", "carry on the last conversation in this folder"),
    "resume": Flag("conversation", "--resume ID", "carry on this conversation"),
    "strict": Flag(
        "output",
        "--strict",
        "exit with 4 if a server failed, a call was denied or the answer is marked",
    ),
    "no_small": Flag("model", "--no-small", "give the model none of the help for small ones"),
    "no_sandbox": Flag("tools", "--no-sandbox", "run commands with all your rights"),
    "no_read_only": Flag("tools", "--no-read-only", "undo an earlier --read-only, or a setting"),
    "no_trace": Flag("debugging", "--no-trace", "write no trace"),
    "update": Flag("debugging", "--update", "for test: accept the new observations"),
    "sides": Flag(
        "debugging",
        "--with BACKEND[:MODEL]...",
        "for compare and eval: a backend or profile to run on",
    ),
    "runs": Flag("debugging", "--runs N", "for eval: run each task this often"),
    "threshold": Flag(
        "debugging", "--threshold SHARE", "for eval: exit with 1 if less is solved, such as 80%%"
    ),
    "format": Flag(
        "output",
        "--format NAME",
        "plain, answer, log or jsonl; for export, html or md; for eval, json",
    ),
    "output": Flag(
        "output", "--output FILE", "for export and eval: the file to write (- for stdout)"
    ),
    "presenter": Flag("output", "--presenter", "high contrast, step mode and less chrome"),
    "share": Flag("output", "--share", "app and serve: print a read-only link for an audience"),
    "share_requests": Flag(
        "output", "--share-requests", "like --share, and the audience can open each request"
    ),
    "host": Flag("output", "--host ADDRESS", "for serve and --share (default 127.0.0.1)"),
    "port": Flag("output", "--port N", "for serve and --share"),
}


def flags() -> dict[str, Flag]:
    return {name: s.flag for name, s in declared(Choice, Settings).items() if s.flag} | OPTIONS


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "mini-agent",
        usage=USAGE,
        allow_abbrev=False,
        epilog="Exit status: 0 answered, 1 error, 2 wrong usage, 3 budget or stuck, "
        "4 doubtful under --strict, 130 cancelled.",
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=30),
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"mini-agent {__version__}")
    titles = dict.fromkeys(flag.group for flag in flags().values())
    groups = {title: parser.add_argument_group(title) for title in titles}
    for name, flag in flags().items():
        option, _, value = flag.usage.partition(" ")
        add = groups[flag.group].add_argument
        if value:
            action = "append" if value.endswith("...") else "store"
            add(option, dest=name, action=action, metavar=value.rstrip("."), help=flag.help)
        else:
            add(option, dest=name, action="store_true", default=None, help=flag.help)
    words = sys.argv[1:] if argv is None else argv
    ours = words.index("--") if "--" in words else len(words)  # argparse loses track of a `--`
    args = parser.parse_intermixed_args(words[:ours])
    args.words += words[ours + 1 :]
    args.traces = False if args.no_trace else True if args.trace else None
    args.small = False if args.no_small else args.small
    args.sandbox = False if args.no_sandbox else args.sandbox
    args.read_only = False if args.no_read_only else args.read_only
    args.share = args.share or args.share_requests
    if args.presenter:
        args.theme, args.step = "presenter", True
    return args
