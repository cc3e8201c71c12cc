"""`mini-agent`, `mini-agent demo` and `mini-agent run`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from agent.files import InputError, encoding_of
from agent.text import valid
from tui import demos, plain, script
from tui.backends import local_servers
from tui.commands import console, say
from tui.printing import catch_prints, take_over
from tui.session import LONGEST_TASK, NO_MODEL, Events, Session
from tui.settings import Settings

WAYS_FORWARD = (
    "Start a local server (Ollama, llama.cpp, LM Studio), or pass --backend openai, "
    "--backend anthropic or --backend human. `mini-agent demo` plays a recorded run."
)


def wants_app(args: Namespace) -> bool:
    terminal = sys.stdin.isatty() and sys.stdout.isatty()
    return terminal and not args.format and os.environ.get("TERM") != "dumb"


def format_of(args: Namespace) -> str:
    if (name := str(args.format or "plain").lower()) not in plain.FORMATS:
        raise InputError(f"--format must be plain, log or jsonl here, not {args.format!r}.")
    return name


def start_command(args: Namespace, settings: Settings) -> int:
    if wants_app(args):
        from tui.launch import launch

        return launch(args, settings, task=" ".join(args.words))
    if args.words:
        return run_command(args, settings)
    say("The app needs a terminal, so this is a demo as text. See `mini-agent run --help`.")
    return demo_command(args, settings)


def demo_command(args: Namespace, settings: Settings) -> int:
    name = " ".join(args.words) or demos.NAMES[0]
    built_in = name.lower() in demos.NAMES or not os.path.exists(name)
    demo = demos.load(name) if built_in else script.load(Path(name))
    if wants_app(args):
        from tui.launch import launch

        return launch(args, settings, demo=(demo, built_in))
    settings.mcp = None if built_in else settings.mcp
    return _print(args, settings, lambda session: session.play(demo, built_in=built_in))


def run_command(args: Namespace, settings: Settings) -> int:
    task = _stdin() if args.words == ["-"] else valid(" ".join(args.words))
    if not task.strip() and settings.script:
        task = script.load(settings.script).task
    if not task.strip():
        raise InputError('There is no task. Give one: mini-agent run "What is 12 * 34?"')

    async def run(session: Session) -> Events:
        if not settings.chosen and (servers := await local_servers(settings)):
            session.use(settings.local(servers[0].url))
            say(f"Using {servers[0].kind} at {servers[0].url}.")
        if not session.can_answer:
            problem = NO_MODEL if settings.chosen else "No model is set up."
            raise InputError(f"{problem} {WAYS_FORWARD}")
        async for event in session.run(task):
            yield event

    return _print(args, settings, run)


def _stdin() -> str:
    data = sys.stdin.buffer.read(4 * LONGEST_TASK + 4)  # one more than the session takes
    return data.decode(encoding_of(data) or "utf-8", "replace").replace("\r\n", "\n")


def _print(args: Namespace, settings: Settings, start: Callable[[Session], Events]) -> int:
    format = format_of(args)
    if args.share:
        raise InputError("--share follows the app, which needs a terminal. Try `mini-agent serve`.")
    out = take_over(1, 2)
    catch_prints()
    session = Session(settings)

    async def main() -> int:
        async with console.started(session.toolbox):
            try:
                return await console.print_run(session, start(session), format, out)
            finally:
                await session.close()

    return console.until_done(main())
