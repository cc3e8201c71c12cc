"""Runs without the app: events go out as text, and questions are asked line by line."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TextIO

from agent import Decision, Pause
from agent import events as ev
from agent.arguments import ArgumentError
from agent.backends import BackendError, Request
from agent.react import read_arguments
from agent.text import call_text
from agent.threads import in_thread
from tui import plain
from tui.cards import tools_text, totals_text
from tui.commands import say, show
from tui.safe import exposed
from tui.session import Events, Session
from tui.toolbox import Toolbox

STATUS = {"answered": 0, "error": 1, "cancelled": 130}
HOW_TO_ALLOW = 'pass --yes, or put {tool} = "allow" under [approval] in config.toml'


@contextlib.asynccontextmanager
async def started(toolbox: Toolbox) -> AsyncIterator[None]:
    """Start the tools, and close them however the command ends. A signal cancels this task."""
    task, loop = asyncio.current_task(), asyncio.get_running_loop()
    assert task
    if os.name == "posix":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, task.cancel)
    for notice in toolbox.settings.notices:
        say(notice)
    if sys.stderr.isatty():
        toolbox.report_progress(_progress)
    toolbox.start()
    try:
        for failure in await toolbox.ready():
            say(failure)
        yield
    finally:
        await toolbox.aclose()


def _progress(done: int, total: int) -> None:
    line = f"\rIndexing notes: {done:,} of {total:,}" if done < total else "\r\x1b[K"
    os.write(2, line.encode())


class ProgressLine:
    """On a terminal, one line that changes. In a log, a line for each new kind of work."""

    def __init__(self) -> None:
        self._doing = ""

    def __call__(self, line: str) -> None:
        if sys.stderr.isatty():
            with contextlib.suppress(OSError):
                os.write(2, f"\r\x1b[K{line}".encode())
        elif line and line.split()[0] != self._doing:
            self._doing = line.split()[0]
            say(line)


async def agrees(question: str) -> bool:
    return (await _line(f"{question} [y]es, [n]o: ") or "").strip().lower() in ("y", "yes")


def until_done(work: Coroutine[Any, Any, int]) -> int:
    try:
        return asyncio.run(work)
    except asyncio.CancelledError:
        return 130


async def print_run(session: Session, events: Events, format: str, out: TextIO | None) -> int:
    """Print a run to `out`, if given, and return its exit status."""
    questions = Questions(session)
    session.ask, session.ask_human = questions.ask, questions.ask_human
    session.progress = ProgressLine() if sys.stderr.isatty() else session.progress
    write, status = plain.FORMATS[format], 1
    async with contextlib.aclosing(events):
        async for event in events:
            if out and (line := write(event)) is not None:
                try:
                    show(line, out)
                except OSError:  # the reader has gone
                    os.dup2(os.open(os.devnull, os.O_WRONLY), out.fileno())
                    session.cancel()
            if isinstance(event, ev.Notice):
                say(event.text)
            elif isinstance(event, ev.Observation) and event.printed:
                say(event.printed.rstrip("\n"))
            elif isinstance(event, ev.RunEnd):
                status = STATUS.get(event.reason, 3)
                if event.reason == "error" and not (out and out.isatty()):
                    say(f"mini-agent: {event.message}")
                trace = f" · trace {event.trace}" if event.trace else ""
                if session.settings.trace and (writer := session.branch.writer):
                    trace += f" in {writer.path}"
                say(f"{tools_text(event)}\n{totals_text(event)}{trace}")
    return status


async def _line(prompt: str) -> str | None:
    """A line from stdin, read without Python's buffer, whose lock would hold up the exit."""

    def read() -> bytes:
        line = b""
        while not line.endswith(b"\n") and (byte := os.read(0, 1)):
            line += byte
        return line

    print(prompt, end="", file=sys.stderr, flush=True)
    line = await in_thread(read)
    return line.decode("utf-8", "replace").rstrip("\r\n") if line else None


class Questions:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._system = ""  # as last shown

    async def ask(self, pause: Pause, why: str | None) -> Decision | None:
        action = pause.action
        if not sys.stdin.isatty():
            if not (action and pause.needs_approval):
                return None
            how = HOW_TO_ALLOW.format(tool=action.tool)
            say(f"{action.tool} was denied, as there is no terminal to ask on. To allow it, {how}.")
            return Decision(False, "it needs approval, and nobody is there to give it")
        if action is None:
            return Decision(hint=await _line(f"{why}. Enter goes on, or type a hint: ") or "")
        say(exposed(pause.preview or call_text(action.tool, action.args)))
        question = f"Allow {action.tool}?" if pause.needs_approval else f"{why}. Run it?"
        while True:
            answer = await _line(f"{question} [y]es, [a]lways, [e]dit, [n]o: ")
            match "n" if answer is None else answer.strip().lower():
                case "y" | "yes":
                    return Decision()
                case "a" | "always":
                    self.session.toolbox.allowed.add(action.tool)
                    return Decision()
                case "n" | "no":
                    return Decision(False, await _line("Why not (the model reads it)? ") or "")
                case "e" | "edit":
                    tool = self.session.agent.tools[action.tool]
                    try:
                        return Decision(args=read_arguments(tool, await _line("Arguments: ") or ""))
                    except ArgumentError as error:
                        say(f"Not changed: {error}")

    async def ask_human(self, request: Request) -> str:
        first, self._system = request.system != self._system, request.system
        say(f"{request.system}\n" * first + f"\n{request.messages[-1].content}\n")
        say("You are the model. Write a Thought, then an Action or a Final Answer.")
        lines: list[str] = []
        while (line := await _line("> ")) is not None:
            lines.append(line)
            if line.lower().lstrip().startswith(("action:", "final answer:")):
                break
        if not lines:
            raise BackendError(
                "The input ended before your reply. Use the human backend on a terminal."
            )
        return "\n".join(lines)
