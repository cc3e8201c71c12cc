"""Run a learner's code on some cases, in a process of its own, and judge what it does."""

import asyncio
import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from agent import Agent
from agent import events as ev
from agent.backends.base import Backend, Done, ModelInfo, Piece, Request
from agent.budget import Stop
from agent.support.text import encodable
from agent.support.threads import in_thread
from tools.process import Child
from tui.learn.cases import CASES, MOST_REPLIES, own_task
from tui.learn.exercises import EXERCISES, Exercise
from tui.learn.folder import Folder
from tui.learn.judging import Case, Seen, Wrong
from tui.present.cards import Card
from tui.watch.endpoint import endpoint
from tui.watch.program import Printed
from tui.watch.relay import Ended, News, Relay

HARNESS = Path(__file__).with_name("harness.py")
PATIENCE = 5.0  # seconds that the learner's code may take between two requests
TOOL_PATIENCE = 60.0  # the same, on a task of their own
GONE = "The program ended in the middle of the call, without returning."
Run = Callable[["Check"], Awaitable[bool]]  # shows a check's run; False if it was cut short
OWN_AGENT = "That is your own agent, on a real model. Whether its answer is right, you must judge."


class Scripted:
    name, model = "course", "scripted model"
    case: Case
    seen: Seen

    async def describe(self) -> ModelInfo:
        return ModelInfo(priced=True, author="recording")

    async def complete(self, request: Request) -> AsyncIterator[Piece]:
        self.seen.requests.append(request)
        yield self.case.model(self.seen.requests)
        yield Done(cost=0.0)


class Check:
    """Its events are those of the first case that fails, or else of the first case."""

    def __init__(self, code: str, folder: Path, cases: list[Case], *, live: bool = False) -> None:
        """A `live` check has one case. The chosen model answers it, in the learner's folder."""
        self._code, self._folder, self._cases = code, folder, cases
        self._scripted = Scripted()
        self.backend: Backend | None = None if live else self._scripted
        self.fault: Card | None = None
        self.value: Any = None  # of the last case

    def type_in(self, line: str) -> None:
        """Each case has its own answer to `input()`."""

    async def events(self, agent: Agent) -> ev.Events:
        self._inbox: asyncio.Queue[News] = asyncio.Queue()
        self._printed, shown = Printed(self._inbox.put_nowait), list[ev.Event]()
        async with endpoint(self._printed.then) as environment:
            command = [sys.executable, "-P", str(HARNESS), str(self._folder)]
            pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with Child(command, env=environment, **pipes) as self._child:
                await self._line()  # it is ready
                for case in self._cases:
                    with self._scene(case) as seen:
                        own = Agent(self.backend) if self.backend else agent
                        async with contextlib.aclosing(self._call(case, seen, own)) as events:
                            async for event in events:
                                seen.events.append(event)
                                if own is agent:
                                    yield event
                        self.fault, self.value = _fault(case, seen), seen.value
                    if self.backend and case.name == "run" and (self.fault or not shown):
                        shown = seen.events
                    if self.fault:
                        break
        for event in shown:
            agent.history.record(event)
            yield event

    @contextlib.contextmanager
    def _scene(self, case: Case) -> Iterator[Seen]:
        """A scripted case gets notes of its own, so that the learner's are safe."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            Path(scratch, "notes").mkdir()
            for name, text in case.notes.items():
                Path(scratch, "notes", f"{name}.txt").write_text(text, "utf-8")
            seen = Seen(Path(scratch) if self.backend else self._folder)
            self._scripted.case, self._scripted.seen = case, seen
            yield seen

    async def _call(self, case: Case, seen: Seen, agent: Agent) -> ev.Events:
        patience = PATIENCE if self.backend else TOOL_PATIENCE
        clock = asyncio.get_running_loop().time
        deadline = 0.0

        async def news() -> News:
            nonlocal deadline
            deadline = deadline or clock() + patience
            try:
                async with asyncio.timeout_at(deadline):
                    item = await self._inbox.get()
            except TimeoutError:
                said = (
                    f"Your code ran for {patience:g} seconds without asking the model or returning."
                )
                return Ended(Stop(f"{said} Is there an endless loop?", "timeout"))
            deadline = deadline if isinstance(item, str) else 0
            return item

        calling = asyncio.create_task(self._make(case, seen))
        try:
            relay = Relay(agent, MOST_REPLIES + 1, case.argument)
            async with contextlib.aclosing(relay.events(news)) as events:
                async for event in events:
                    yield event
            if not calling.done() and (end := agent.history.run.end):
                endless = f"It was still asking after {end.iterations} replies, and was stopped."
                seen.error = endless if end.reason == "max_iterations" else end.message
        finally:
            calling.cancel()

    async def _make(self, case: Case, seen: Seen) -> None:
        call = {"code": self._code, "folder": str(seen.folder), "typed": case.typed}
        line = json.dumps(call | {"name": case.name, "argument": case.argument})
        stdin = self._child.process.stdin
        assert stdin
        with contextlib.suppress(OSError):
            stdin.write(f"{line}\n".encode())
            stdin.flush()
        while "printed" in (said := await self._line()):
            self._printed.add(encodable(said["printed"]))
        vars(seen).update(said)
        answer = seen.value if isinstance(seen.value, str) else seen.returned
        ending = Stop(encodable(seen.error), "error") if seen.error else encodable(answer)
        self._printed.then(Ended(ending))

    async def _line(self) -> dict[str, Any]:
        stdout = self._child.process.stdout
        assert stdout
        line = await in_thread(stdout.readline)
        return dict(json.loads(line)) if line.endswith(b"\n") else {"error": GONE}


def _fault(case: Case, seen: Seen) -> Card | None:
    try:
        for judge in case.causes if seen.requests else ():
            judge(seen)
        if seen.error:
            raise Wrong(seen.error)
        for judge in case.judges:
            judge(seen)
    except Wrong as wrong:
        text = f"Expected: {case.expected}\nHappened: {encodable(str(wrong))}"
        return Card("failure", "Not yet", text, open=True)
    return None


def fault_of(exercise: Exercise, folder: Folder) -> Check:
    """The run that shows what the exercise cures."""
    return Check(exercise.start, folder.path, CASES[exercise.number - 1]()[:1])


async def mark(exercise: Exercise, folder: Folder, run: Run) -> Card:
    """The verdict on the learner's code. A pass is noted in their progress."""
    code, cases, last = folder.code(), CASES[exercise.number - 1](), exercise is EXERCISES[-1]
    finished = await run(check := Check(code, folder.path, cases))
    if last and finished and not check.fault:
        finished = await run(check := Check(code, folder.path, [own_task(check.value)], live=True))
    if not finished:
        return Card("stopped", "Not checked", "The check did not get to its end.")
    if check.fault:
        return check.fault
    folder.mark_passed(exercise)
    said = OWN_AGENT if last else f"All {len(cases)} cases."
    return Card("answer", "Passed", f"{exercise.name}. {said}", open=True)
