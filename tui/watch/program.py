"""Run somebody's program with its requests to OpenAI led to us."""

import asyncio
import codecs
import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import IO

from agent import Agent
from agent import events as ev
from agent.backends.base import Backend
from agent.budget import Stop
from agent.keys import redact
from agent.support.files import trying_to
from agent.support.text import clip
from agent.support.threads import in_thread
from tools.process import Child
from tui.watch.endpoint import endpoint
from tui.watch.relay import Ended, News, Relay

MOST_STEPS = 100  # of one run, unless the settings name a number
MOST_PRINTED = 200_000  # characters that are shown
GATHER = 0.05  # seconds for which prints are collected into one card
MOST_WAITS = 10  # extra periods of GATHER for a line to end; a prompt such as "Task? " never does
EXCEPTION = r'(?m)^  File ".*\n(?: .*\n)*(\S[^\r\n]{0,300})'  # the line after a traceback
NEVER_ASKED = "The program asked no model. It must leave OPENAI_BASE_URL to the SDK."


class Program:
    backend: Backend | None = None

    def __init__(self, command: Sequence[str], most_steps: int, *, own_stdin: bool) -> None:
        """With `own_stdin` it reads our standard input. Otherwise it gets what is typed in."""
        self._command, self._most, self._own_stdin = command, most_steps, own_stdin
        self._stdin: IO[bytes] | None = None
        self.status: int | None = None  # once it has ended by itself

    def type_in(self, line: str) -> None:
        with contextlib.suppress(OSError, ValueError):  # it has ended, or does not read
            if self._stdin:
                os.write(self._stdin.fileno(), f"{line}\n".encode(errors="replace"))

    async def events(self, agent: Agent) -> ev.Events:
        inbox: asyncio.Queue[News] = asyncio.Queue()
        self.status, printed = None, Printed(inbox.put_nowait)
        async with endpoint(printed.then) as environment:
            with self._start(environment) as child:
                child.callback(asyncio.create_task(self._follow(child, printed)).cancel)
                async with contextlib.aclosing(Relay(agent, self._most).events(inbox.get)) as run:
                    async for event in run:
                        yield event
        if not agent.history.run.task and self.status == 0:
            agent.history.record(notice := ev.Notice(0, NEVER_ASKED, "warning"))
            yield notice

    def _start(self, environment: dict[str, str]) -> Child:
        stdin = None if self._own_stdin else subprocess.PIPE
        with trying_to(f"start {clip(self._command[0], 80)}", "Check the command."):
            child = Child(self._command, stdin=stdin, stderr=subprocess.STDOUT, env=environment)
        self._stdin = child.process.stdin and child.enter_context(child.process.stdin)
        if self._stdin and sys.platform != "win32":
            os.set_blocking(self._stdin.fileno(), False)
        return child

    async def _follow(self, child: Child, printed: "Printed") -> None:
        reading = asyncio.create_task(printed.read(child.process.stdout))
        child.callback(reading.cancel)
        self.status = await child.wait()
        await asyncio.wait([reading], timeout=0.5)  # a daemon may still hold the pipe
        raised = re.findall(EXCEPTION, redact(printed.end))[-1:]
        said = "\n".join([f"The program ended with status {self.status}.", *raised])
        printed.then(Ended(Stop(said, "error") if self.status else None))


class Printed:
    """Passes on what a program prints, gathered into cards, and in order with its other news."""

    def __init__(self, put: Callable[[News], None]) -> None:
        self._put, self._text, self._room = put, "", MOST_PRINTED
        self.end = ""  # of all that it has printed, shown or not

    def then(self, news: News) -> None:
        self._flush()
        self._put(news)

    async def read(self, pipe: IO[bytes] | None) -> None:
        assert pipe
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while data := await in_thread(os.read, pipe.fileno(), 2**16):
            self.add(decoder.decode(data))

    def add(self, text: str) -> None:
        self.end = (self.end + text)[-10_000:]
        if self._room and not self._text:
            asyncio.get_running_loop().call_later(GATHER, self._flush, MOST_WAITS)
        self._text += text[: self._room]
        if 0 < self._room <= len(text):
            self._text += "\n[What it prints from here on is not shown.]"
        self._room = max(0, self._room - len(text))

    def _flush(self, waits: int = 0) -> None:
        if waits and self._text and not self._text.endswith("\n"):  # one print comes in pieces
            asyncio.get_running_loop().call_later(GATHER, self._flush, waits - 1)
            return
        text, self._text = self._text.strip("\r\n"), ""
        if text.strip():
            self._put(text)
