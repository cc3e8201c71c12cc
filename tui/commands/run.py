"""Run a task without the app. A last word `-` attaches the text on stdin.

Exit status: 0 answered, 1 error, 2 wrong usage, 3 out of budget or stuck,
4 doubtful under --strict, 130 cancelled.
"""

import contextlib
import select
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable

from agent.backends.catalogue import how_to_pull
from agent.support.files import InputError, decode
from agent.support.text import encodable
from tui.commands import console, say, until_done, usage
from tui.commands.asking import agrees
from tui.commands.traces import read_trace
from tui.session.assembly import background, downloads
from tui.session.controller import Controller
from tui.session.conversations import resuming, script
from tui.session.typed import tasks
from tui.session.typed.attachments import LARGEST_TEXT
from tui.settings import Choice, Settings

Run = Callable[[Controller], Awaitable[None]]
STATUS = {"error": 1, "cancelled": 130}  # any other ending without an answer gives 3
STDIN_PATIENCE = 60  # seconds
WAYS_FORWARD = (
    "You can also start a local server (Ollama, llama.cpp, LM Studio), or pass --backend openai, "
    "--backend anthropic or --backend human. `mini-agent demo` plays a recorded run."
)
USAGE = usage.Usage(
    "[TASK...] [-]",
    'mini-agent run "What is 4817 * 293?" --format answer',
    [*usage.CONVERSATION, usage.FORMAT, usage.STRICT, *usage.AGENT],
    sends_tasks=True,
)


def main(args: Namespace, settings: Settings) -> int:
    piped = args.words[-1:] == ["-"]
    task, attached = encodable(" ".join(args.words[:-1] if piped else args.words)), ""
    if piped and task.strip():
        attached = (text := _stdin().rstrip()) and f"\n\n{text}"
    elif piped:
        task = _stdin()
    earlier = resuming.wanted(args, settings)
    if not task.strip() and settings.script and not earlier:
        task = script.load(settings.script).task
    if not (task.strip() or earlier):
        raise InputError('There is no task. Give one: mini-agent run "What is 12 * 34?"')

    async def run(controller: Controller) -> None:
        if earlier:
            controller.open(read_trace(earlier))
        await settle_who_answers(controller)
        for file in background.agents_md(settings):
            say(f"The model is told what {file} says.")
        if not task.strip():
            await controller.go_on()
        else:
            await controller.run(*await tasks.expanded(task, controller.toolbox, attached))

    status = until_done(print_run(args, settings, run))
    if not piped and _text_waits_on_stdin():
        say('The text on stdin was not read. To attach it, add a -: mini-agent run "TASK" -')
    return status


async def settle_who_answers(controller: Controller) -> None:
    settings, responder = controller.settings, controller.responder
    resumed = responder.choice is not settings.choice  # a conversation has brought its own back
    servers = [] if resumed or settings.backend_named else await responder.discover()
    if resumed or settings.chosen:
        await ensure_model(responder.choice)
    elif servers:
        say(f"Using {servers[0].kind} at {servers[0].url}.")
        controller.use(settings.local(servers[0].url))
    elif not responder.can_answer:
        controller.use(settings.choose("embedded"))
        try:
            await ensure_model(responder.choice)
        except InputError as error:
            raise InputError(f"No model is set up. {error}\n{WAYS_FORWARD}") from None
    responder.check(f"Pass --backend embedded. {WAYS_FORWARD}")


async def ensure_model(choice: Choice) -> None:
    """Download the model of this choice if it needs that, and if a person agrees."""
    if model := downloads.missing(choice):
        if asking := sys.stdin.isatty() and sys.stderr.isatty():
            say(downloads.details(model))
        if not (asking and await agrees(downloads.question(model))):
            raise InputError(how_to_pull(model))
        await downloads.pull(model, console.ProgressLine())


def _text_waits_on_stdin() -> bool:
    """It looks without reading, as a script's `while read` loop may own that text."""
    with contextlib.suppress(OSError):
        if sys.platform != "win32" and not sys.stdin.isatty():
            import fcntl
            import termios

            return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    return False


def _stdin() -> str:
    """What is piped in. If nothing comes for a while, that is an error and no endless wait."""
    if sys.platform != "win32" and not sys.stdin.isatty():
        if not select.select([sys.stdin], [], [], STDIN_PATIENCE)[0]:
            raise InputError(f"Nothing came on stdin in {STDIN_PATIENCE} seconds. Leave the - out.")
    data = sys.stdin.buffer.read(LARGEST_TEXT + 1)
    if len(data) > LARGEST_TEXT:
        raise InputError("Over 8 MB came on stdin. Send less, for example through `tail -n 5000`.")
    return decode(data).text.replace("\r\n", "\n")


async def print_run(args: Namespace, settings: Settings, run: Run) -> int:
    """Returns the exit status."""
    async with console.Console(settings, args.format, sys.stdout).started() as controller:
        await run(controller)
        if sys.stderr.isatty() and (line := resuming.how_to_resume(controller.branch)):
            say(line)
        end, servers = controller.history.run.end, controller.toolbox.servers
        if end is None or end.reason != "answered":
            return STATUS.get(end.reason, 3) if end else 1
        strict = vars(args).get("strict")
        doubtful = end.tools_denied or end.unsupported or end.doubt
        return 4 if strict and (doubtful or (servers and servers.not_ready)) else 0
