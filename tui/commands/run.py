"""`mini-agent`, `mini-agent demo` and `mini-agent run`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from agent.files import InputError, encoding_of
from agent.text import valid
from tui import demos, downloads, plain, script
from tui.backends import local_servers, settled
from tui.commands import console, say
from tui.printing import catch_prints, take_over
from tui.session import LONGEST_TASK, NO_MODEL, Events, Session
from tui.settings import Choice, Settings

WAYS_FORWARD = (
    "You can also start a local server (Ollama, llama.cpp, LM Studio), or pass --backend openai, "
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
        session.use(await _who_answers(settings))
        if not session.can_answer:
            raise InputError(f"{NO_MODEL} Pass --backend embedded. {WAYS_FORWARD}")
        async for event in session.run(task):
            yield event

    return _print(args, settings, run)


async def _who_answers(settings: Settings) -> Choice:
    named = {"backend", "base_url"} & settings.origins.keys()
    servers = [] if named else await local_servers(settings)
    if servers and not settings.chosen:
        say(f"Using {servers[0].kind} at {servers[0].url}.")
        return settings.local(servers[0].url)
    choice = settled(settings, servers)
    choice = choice if settings.chosen else settings.choose(f"embedded:{choice.model}")
    try:
        await _download(choice)
    except InputError as error:
        if settings.chosen:
            raise
        raise InputError(f"No model is set up. {error}\n{WAYS_FORWARD}") from None
    return choice


async def _download(choice: Choice) -> None:
    """Download the model of this choice if it needs that, and if a person agrees."""
    if model := downloads.missing(choice):
        from agent.backends.embedded.models import how_to_pull

        if asking := sys.stdin.isatty() and sys.stderr.isatty():
            say(downloads.details(model))
        if not (asking and await console.agrees(downloads.question(model))):
            raise InputError(how_to_pull(model))
        await downloads.pull(model, console.ProgressLine())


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
