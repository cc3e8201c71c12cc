"""Runs without the app: events go out as text, and questions are asked line by line."""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator
from typing import Any, TextIO

from agent import events as ev
from agent.backends import BackendError, Request
from agent.calling.arguments import ArgumentError
from agent.react.parsing.binding import read_arguments
from agent.support.text import clip
from tools.host import Form
from tui.commands import asking, say, show
from tui.present import plain
from tui.present.cards import cut_text, tools_text, totals_text, warning_text
from tui.present.safe import inert
from tui.session.assembly.toolbox import Toolbox
from tui.session.controller import Controller
from tui.session.frontend import Frontend, on_ending_signal
from tui.session.pausing.questions import AUTO, Answer, Question
from tui.settings import Settings


@contextlib.asynccontextmanager
async def started(toolbox: Toolbox, *, wait: bool = True) -> AsyncIterator[None]:
    """Start the tools, and close them however the command ends. A signal cancels this task.

    Without `wait`, the servers' problems are reported when they are known, and nobody is asked.
    """
    task = asyncio.current_task()
    assert task
    on_ending_signal(task.cancel)
    for notice in toolbox.settings.notices:
        say(notice)

    async def report() -> None:
        for problem in [*await toolbox.ready(), *toolbox.idle_rules()]:
            say(problem)

    usual = toolbox.host.ask
    toolbox.host.ask = asking.fill if wait else usual
    toolbox.start()
    reporting = asyncio.create_task(report())
    try:
        if wait:
            await reporting
        toolbox.host.ask = usual
        yield
    finally:
        reporting.cancel()
        await toolbox.aclose()


class ProgressLine:
    """On a terminal, one line that changes. In a log, a line for each new kind of work."""

    def __init__(self) -> None:
        self._doing = ""

    def __call__(self, line: str) -> None:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            if line or self._doing:  # there is nothing to wipe before the first line
                with contextlib.suppress(OSError):
                    os.write(2, f"\r\x1b[K{line}".encode())
            self._doing = line
        elif line and line.split()[0] != self._doing:
            self._doing = line.split()[0]
            say(line)


class Console(Frontend):
    """Prints a run to `out`, if given, and asks on the terminal, if there is one."""

    def __init__(self, settings: Settings, format: str | None, out: TextIO | None) -> None:
        self.controller, self._out = Controller(settings), out
        self._write = plain.FORMATS[format or "plain"]
        self._progress = ProgressLine()
        self._failure: OSError | None = None
        self._system = ""  # as last shown to a person who plays the model
        self.controller.frontend = self

    @contextlib.asynccontextmanager
    async def started(self) -> AsyncIterator[Controller]:
        async with started(self.controller.toolbox), contextlib.aclosing(self.controller):
            yield self.controller
        if self._failure:  # raised only now, so that the trace has its end
            raise self._failure

    def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.Observation):
            self.show_progress("")
        if self._out and (line := self._write(event)) is not None:
            try:
                show(line, self._out, whole=self._write is plain.jsonl)
            except OSError as error:  # the reader has gone, or the disk is full
                self._out, self._failure = None, error
                self.controller.agent.cancel()
        if isinstance(event, ev.Running):
            self.show_progress(clip(inert(event.output).strip().rpartition("\n")[2], 70))
        elif isinstance(event, ev.Notice):
            say("The reply had come this far: " * (event.kind == "partial") + event.text)
        elif isinstance(event, ev.Reply) and (cut := cut_text(event)):
            say(cut.replace("Cut here", f"Reply {event.step} was cut"))
        elif isinstance(event, ev.Observation) and event.printed:
            say(event.printed.rstrip("\n"))
        elif isinstance(event, ev.RunEnd):
            self._sum_up(event)

    def _sum_up(self, end: ev.RunEnd) -> None:
        unseen = self._write is plain.answer  # that format has no place for these
        if end.message and (
            unseen or (end.reason == "error" and not (self._out and self._out.isatty()))
        ):
            say(f"mini-agent: {end.message}\n{end.account}".rstrip())
        if unseen and (warning := warning_text(end)):
            say(warning)
        trace = f" · trace {end.trace}" if end.trace else ""
        if self.controller.settings.trace and (writer := self.controller.branch.writer):
            trace += f" in {writer.path}"
        shown = self._out and self._write is plain.plain  # that format has the receipt
        lines = (tools_text(end) if end.tools_used else "", "" if shown else end.receipt)
        say("\n".join([*filter(None, lines), f"{totals_text(end)}{trace}"]))

    def show_progress(self, line: str) -> None:
        if sys.stderr.isatty():
            self._progress(line)

    async def ask(self, question: Question) -> Answer | None:
        action = question.action
        if not sys.stdin.isatty():
            if not (action and question.approval):
                return None
            say(_denial(action.tool, question, "there is no terminal to ask on"))
            return Answer("deny", "it needs approval, and nobody is there to give it")
        if action is None:
            shown = f"{question.preview}\n{question.title}".lstrip()
            hint = await asking.line(f"{shown}. Enter goes on, or type a hint: ")
            return Answer(hint=hint or "")
        say("\n".join([question.preview, *question.warnings]), whole=True)
        title = question.title if question.approval else f"{question.title}. Run it?"
        offers = ["[y]es", *[f"[s] all that start `{question.command}`"] * bool(question.command)]
        offers += [f"[a]lways: {question.always}"] * bool(question.always)
        offers += [f"[u] {AUTO}"] * question.auto
        while True:
            typed = await asking.line(f"{title} {', '.join(offers)}, [e]dit, [n]o: ")
            match "n" if typed is None else typed.strip().lower():
                case "y" | "yes":
                    return Answer("allow")
                case "a" | "always" if question.always:
                    return Answer("always")
                case "u" if question.auto:
                    return Answer("auto")
                case "s" if question.command:
                    return Answer("like_this")
                case "n" | "no":
                    return Answer("deny", await asking.line("Why not (the model reads it)? ") or "")
                case "e" | "edit" if tool := question.tool:
                    arguments = await asking.line("Arguments: ") or ""
                    try:
                        return Answer(args=read_arguments(tool, arguments))
                    except ArgumentError as error:
                        say(f"Not changed: {error}")

    async def fill(self, form: Form) -> dict[str, Any] | None:
        return await asking.fill(form)

    async def ask_human(self, request: Request) -> str:
        first, self._system = request.system != self._system, request.system
        say(f"{request.system}\n" * first + f"\n{request.messages[-1].content}\n")
        say("You are the model. Write a Thought, then an Action or a Final Answer.")
        lines: list[str] = []
        while (line := await asking.line("> ")) is not None:
            lines.append(line)
            if line.lower().lstrip().startswith(("action:", "final answer:")):
                break
        if not lines:
            raise BackendError(
                "The input ended before your reply. Use the human backend on a terminal."
            )
        return "\n".join(lines)


class Unattended(Frontend):
    """For many runs in a row. It approves nothing, and shows one line of progress."""

    def __init__(self, controller: Controller) -> None:
        self.doing = ""
        self._progress = ProgressLine()
        self._denied: set[str] = set()
        controller.frontend = self

    def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.Prompt):
            self.show_progress(f"step {event.step}")
        elif isinstance(event, ev.RunEnd):
            self.show_progress("")

    def show_progress(self, line: str) -> None:
        if sys.stderr.isatty():
            self._progress(line and inert(f"{self.doing}: {line}"))

    async def ask(self, question: Question) -> Answer | None:
        if question.action and (tool := question.action.tool) not in self._denied:
            self._denied.add(tool)
            self.show_progress("")
            say(_denial(tool, question, "nobody is asked here"))
        return None


def _denial(tool: str, question: Question, why: str) -> str:
    denied = f"{tool} was denied, as {why}."
    return " ".join([denied, *question.warnings, f"To allow it, {question.unattended}."])
