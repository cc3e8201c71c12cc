"""Run a learner's code on some cases, in a process of its own, and judge what it does."""

import asyncio
import contextlib
import copy
import json
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Self

from agent import Agent, Pause
from agent import events as ev
from agent.backends.base import Backend
from agent.backends.chat import conversation
from agent.budget import Stop
from agent.keys import redact
from agent.pause import ask
from agent.support.text import clip, encodable
from agent.support.threads import in_thread
from tools.process import Child
from tui.learn.cases import MOST_REPLIES, cases_of, own_task
from tui.learn.exercises import EXERCISES, Exercise
from tui.learn.folder import Folder
from tui.learn.judging import Case, Seen
from tui.present.cards import Card
from tui.watch.endpoint import Exchange, endpoint
from tui.watch.program import Printed
from tui.watch.relay import Ended, News, Relay

HARNESS = Path(__file__).with_name("harness.py")
COMPUTING = 5.0  # seconds of CPU time that the learner's code may take for one case
WAITING = 60.0  # seconds between two of its requests, and of CPU time on a task of their own
GONE = "The program ended in the middle of the call, without returning."
Run = Callable[["Check"], Awaitable[bool]]  # shows a check's run; False if it was cut short
OWN_AGENT = "That is your own agent, on a real model. Whether its answer is right, you must judge."


class Check:
    """Its events are those of the first case that fails, or else of the first case."""

    def __init__(self, code: str, folder: Path, cases: list[Case], *, live: bool = False) -> None:
        """A `live` check has one case. The chosen model answers it, in the learner's folder."""
        self._code, self._folder, self._cases = code, folder, cases
        self.last = self._shown = Seen(cases[0], folder)  # `last` is of the newest case
        self.backend: Backend | None = None if live else self.last
        self.fault = ""  # what happened in that case, if it was wrong

    def type_in(self, line: str) -> None:
        """Each case has its own answer to `input()`."""

    def card(self, before: str = "") -> Card:
        text = f"{before}Expected: {self.last.case.expected}\nHappened: {self.fault}"
        return Card("failure", "Not yet", text, open=True)

    async def unseen(self) -> Self:
        """Try the scripted cases, up to the first that fails."""
        first = self._cases[0]
        async with self._started() as scratch:
            for case in self._cases:
                for name, text in case.notes.items():
                    (scratch / "notes" / f"{name}.txt").write_text(text, "utf-8")
                seen = self.last = Seen(case, scratch)
                events = [event async for event in self._call(seen, Agent(seen))]
                if case.name == "run":
                    self._shown = seen if self.fault or case is first else self._shown
                elif self.fault or case.exercise == first.exercise:
                    self._shown.events += [e for e in events if isinstance(e, ev.Notice)]  # prints
                if self.fault:
                    break
        return self

    def events(self, agent: Agent) -> ev.Events:
        return self._recorded(agent) if self.backend else self._live(agent)

    async def _recorded(self, agent: Agent) -> ev.Events:
        """Only afterwards is it known which case to show, so stepping goes through its record."""
        shown, stopped = (await self.unseen())._shown, None
        for event in shown.events:
            try:
                if isinstance(event, ev.Prompt) and not stopped:
                    await ask(agent.hook, Pause(event.step, preview=shown.origins[event.step - 1]))
            except asyncio.CancelledError as error:  # the run still gets its end
                stopped = error
            agent.history.record(event)
            yield event
        if stopped:
            raise stopped

    async def _live(self, agent: Agent) -> ev.Events:
        own = copy.copy(agent)
        own.hook = lambda pause: ask(agent.hook, replace(pause, preview=self.last.origins[-1]))
        async with self._started(), contextlib.aclosing(self._call(self.last, own)) as events:
            async for event in events:
                yield event

    @contextlib.asynccontextmanager
    async def _started(self) -> AsyncIterator[Path]:
        """Gives the folder to work in. Scripted cases get their own, so that no note is lost."""
        self._inbox, self._places = asyncio.Queue[News](), asyncio.Queue[str]()
        printed, computing = Printed(self._inbox.put_nowait), COMPUTING if self.backend else WAITING
        self._patience = computing if sys.platform == "win32" else WAITING  # it has no CPU timer
        command = [sys.executable, "-P", str(HARNESS), str(self._folder), f"{computing:g}"]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            Path(scratch, "notes").mkdir()
            folder = Path(scratch) if self.backend else self._folder
            async with endpoint(printed.then) as environment:
                with Child(command, env=environment, cwd=folder, **pipes) as self._child:
                    self._child.callback(asyncio.create_task(self._listen(printed)).cancel)
                    await self._place(None)  # it answers once it is ready
                    yield folder

    async def _call(self, seen: Seen, agent: Agent) -> ev.Events:
        case, clock, deadline = seen.case, asyncio.get_running_loop().time, 0.0

        async def news() -> News:
            nonlocal deadline
            deadline = deadline or clock() + self._patience
            try:
                item = await asyncio.wait_for(self._inbox.get(), deadline - clock())
            except TimeoutError:
                said = f"For {self._patience:g} seconds your code has neither asked nor returned."
                return Ended(Stop(f"{said}\n{await self._place()}", "timeout"))
            if isinstance(item, Exchange):
                turns = conversation(item.request)["messages"]
                rows = (f"  {t['role']}: {clip(redact(str(t['content'])), 100)}" for t in turns)
                seen.origins.append("\n".join([redact(await self._place()), "messages:", *rows]))
                deadline = 0
            return item

        self._send([self._code, case.name, case.argument, case.typed])
        relay = Relay(agent, MOST_REPLIES + 1, case.argument)
        async with contextlib.aclosing(relay.events(news)) as events:
            async for event in events:
                seen.events.append(event)
                yield event
        if not seen.returned and (end := agent.history.run.end):
            endless = f"It was still asking after {end.iterations} replies, and was stopped."
            seen.error = endless if end.reason == "max_iterations" else end.message
        self.fault = redact(seen.fault())

    def _send(self, message: list[str] | None) -> None:
        stdin = self._child.process.stdin
        assert stdin
        with contextlib.suppress(OSError):
            stdin.write(f"{json.dumps(message)}\n".encode())
            stdin.flush()

    async def _place(self, seconds: float | None = 5) -> str:
        """The line at which the learner's code is now."""
        self._send(None)
        with contextlib.suppress(TimeoutError):
            return await asyncio.wait_for(self._places.get(), seconds)
        return ""

    async def _listen(self, printed: Printed) -> None:
        assert self._child.process.stdout
        while (line := await in_thread(self._child.process.stdout.readline)).endswith(b"\n"):
            match json.loads(line):
                case {"printed": text}:
                    printed.add(encodable(text))
                case {"place": text}:
                    self._places.put_nowait(encodable(text))
                case {"error": text}:
                    printed.then(Ended(Stop(encodable(text), "error")))
                case {"value": value, "returned": returned} as result:
                    vars(self.last).update(result)
                    printed.then(Ended(encodable(value if isinstance(value, str) else returned)))
        self._places.put_nowait("")
        printed.then(Ended(Stop(GONE, "error")))


def fault_of(exercise: Exercise, folder: Folder) -> Check:
    """The run that shows what the exercise cures."""
    return Check(exercise.start, folder.path, cases_of(exercise.number)[:1])


async def mark(exercise: Exercise, folder: Folder, run: Run) -> Card:
    """The verdict on the learner's code, which their progress notes. Earlier exercises count."""
    code, number, last = folder.code(), exercise.number, exercise is EXERCISES[-1]
    cases = cases_of(number, *range(1, number))
    cases.sort(key=lambda case: case.name == "TASK")  # last, so that its value is at hand
    finished = await run(check := Check(code, folder.path, cases))
    if last and finished and not check.fault:
        check = Check(code, folder.path, [own_task(check.last.value)], live=True)
        finished = await run(check)
    if not finished:
        return Card("stopped", "Not checked", "The check did not get to its end.")
    folder.note(exercise, check.fault)
    if check.fault:
        broken = EXERCISES[check.last.case.exercise - 1]
        return check.card(f"Exercise {broken.name} fails now.\n" * (broken is not exercise))
    said = OWN_AGENT if last else f"All {len(cases)} cases so far."
    return Card("answer", "Passed", f"{exercise.name}. {said}", open=True)


async def skip(exercise: Exercise, folder: Folder) -> str:
    """The next exercise builds on this one, so our code takes the place of what does not pass."""
    own, ours, cases = folder.code(), exercise.changes, cases_of(*range(1, exercise.number + 1))
    while (code := exercise.mixed(own, ours)) != exercise.solution:
        if not (check := await Check(code, folder.path, cases).unseen()).fault:
            return folder.skip(exercise, code, ", ".join(f"`{name}`" for name in sorted(ours)))
        more = EXERCISES[check.last.case.exercise - 1].changes - ours or {"run"} - ours
        own, ours = own if more else exercise.start, ours | more
    return folder.skip(exercise, code, "solution")
