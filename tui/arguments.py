"""The command line's grammar."""

import argparse

from agent import __version__

USAGE = """mini-agent [TASK]                  open the app
       mini-agent demo [NAME|FILE]        play a recorded run
       mini-agent run TASK|-              run without the app (- reads stdin)
       mini-agent tools [call NAME ARGS]  list the tools, or call one
       mini-agent models [pull [NAME]]    list or get models; also import FILE, remove NAME
       mini-agent doctor                  show what is set up and what is missing
       mini-agent traces [WORDS]          list the runs so far
       mini-agent open ID|FILE            show a trace and carry it on
       mini-agent export ID|FILE          write a trace as HTML or Markdown
       mini-agent test FILE|DIR...        check saved runs against today's tools
       mini-agent compare A B             two traces, or TASK --with X --with Y
       mini-agent serve                   the agent in a browser"""

# Each flag: its name, its value (None for a switch, a final ... if it may repeat), and its help.
FLAGS: dict[str, list[tuple[str, str | None, str]]] = {
    "model": [
        ("--backend", "NAME", "embedded, local, openai, anthropic, replay or human"),
        ("--model", "NAME", "a model's name, a GGUF file, or owner/repo:quant"),
        ("--base-url", "URL", "the server, such as http://127.0.0.1:11434/v1"),
        ("--profile", "NAME", "a profile from config.toml"),
        ("--protocol", "NAME", "auto (the default), text or native"),
        ("--script", "FILE", "for replay: a JSON list of replies, or a saved run"),
        ("--fallback", "BACKEND[:MODEL]", "takes over a stuck, failed or out-of-steps run"),
        ("--window", "TOKENS", "the model's window, if its server does not say"),
        ("--temperature", "T", "0 on local servers unless given"),
    ],
    "tools": [
        ("--tools", "FILE.py...", "your own tools; reloaded on save in the app"),
        ("--only", "A,B,C", "offer just these tools"),
        ("--notes", "DIR", "search these Markdown and text files"),
        ("--workspace", "DIR", "where the file tools work (default: here)"),
        ("--mcp", "FILE.json", "start these MCP servers"),
        ("--allow-hosts", "A,B", "private hosts that http_fetch may reach"),
        ("--yes", None, "approve every call"),
        ("--read-only", None, "do not offer the tools that change things"),
    ],
    "budget": [
        ("--max-iterations", "N", "replies of the model (default 5)"),
        ("--max-seconds", "S", "wall time, not counting waits for you"),
        ("--max-tokens", "N", "tokens in and out"),
        ("--max-cost", "USD", "needs a known price"),
        ("--fallback-iterations", "N", "replies of the fallback (default 5)"),
    ],
    "debugging": [
        ("--step", None, "pause before each action and each reply"),
        ("--break", "WHERE...", "pause at a tool's name, a step's number or `failure`"),
        ("--trace", "FILE", "write the trace here"),
        ("--no-trace", None, "write no trace"),
        ("--update", None, "for test: accept the new observations"),
        ("--with", "BACKEND[:MODEL]...", "for compare: a backend or profile to run on"),
    ],
    "output": [
        ("--format", "NAME", "plain, log or jsonl; for export, html or md"),
        ("--output", "FILE", "for export: the file to write (- for stdout)"),
        ("--theme", "NAME", "dark or light"),
        ("--presenter", None, "high contrast, step mode and less chrome"),
        ("--pace", "WORDS", "words a second in a replay (default 14; 0 is at once)"),
        ("--share", None, "app and serve: print a read-only link for an audience"),
        ("--host", "ADDRESS", "for serve and --share (default 127.0.0.1)"),
        ("--port", "N", "for serve and --share"),
    ],
}


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "mini-agent",
        usage=USAGE,
        allow_abbrev=False,
        epilog="Exit status: 0 answered, 1 error, 2 wrong usage, 3 budget or stuck, 130 cancelled.",
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=30),
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"mini-agent {__version__}")
    for title, flags in FLAGS.items():
        group = parser.add_argument_group(title)
        for flag, value, text in flags:
            if value is None:
                group.add_argument(flag, action="store_true", default=None, help=text)
            else:
                action = "append" if value.endswith("...") else "store"
                group.add_argument(flag, action=action, metavar=value.rstrip("."), help=text)
    args = parser.parse_intermixed_args(argv)
    args.breakpoints, args.sides = getattr(args, "break"), getattr(args, "with")
    args.traces = False if args.no_trace else True if args.trace else None
    if args.presenter:
        args.theme, args.step = "presenter", True
    return args
