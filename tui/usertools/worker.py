"""Our end of the worker process: the user's tools, kept in step with their files."""

import asyncio
import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from queue import SimpleQueue
from traceback import FrameSummary
from typing import Any

from agent import Example, Tool, ToolError
from agent.calling.context import CALL, CallContext
from agent.calling.observations import Relayed
from agent.support.files import InputError
from agent.support.threads import in_thread
from tools.process import Child
from tools.workspace.paths import stamp_of

Message = dict[str, Any]
LOADING = 300.0  # seconds for the files to load
ANSWERING = 10.0  # and for a tool to say whether a call needs approval
GRACE = 0.5  # and for a cancelled call to end, before the process is killed
_START = """import json, sys
sys.path[:], terminal = json.loads(sys.argv.pop())
from tui.imports import pin
pin("agent")
from tui.usertools.server import Server
Server(terminal).serve()"""
RESTARTED = "[The tools' process was started again, so their variables are as at the start.]\n"


class Worker:
    """A process with the user's files as they were at its start. Any thread may ask it."""

    def __init__(self, paths: list[Path], terminal: bool) -> None:
        """Blocks until they have loaded. With `terminal`, a tool may use breakpoint()."""
        keys = os.dup(0) if terminal and sys.platform != "win32" else None
        command = [sys.executable, "-P", "-c", _START, json.dumps([sys.path, keys])]
        # It keeps our environment: a tool of the user's may need their keys.
        passed = [] if keys is None else [keys]
        errors = subprocess.DEVNULL if keys is None else None
        self._child = Child(command, stdin=subprocess.PIPE, stderr=errors, pass_fds=passed)
        for descriptor in passed:
            os.close(descriptor)
        self.alive, self.news = True, ""  # the news is for the next call
        self._numbers = itertools.count()
        self._outbox: SimpleQueue[Message | None] = SimpleQueue()
        self._waiting: dict[int, Future[Message]] = {}
        self._abandoned: set[int] = set()
        self.calls: dict[int, CallContext] = {}  # by id: who is told of a call's progress
        self._dump: list[str] = []  # the stacks of its threads, as faulthandler writes them
        for work in (self._write, self._listen, self._end_with_process):
            threading.Thread(target=work, daemon=True).start()
        try:
            self.loaded = self._load(list(map(str, paths)))
        except BaseException:
            self.end()
            raise

    def _load(self, paths: list[str]) -> Message:
        try:
            loaded = self.ask("load", paths=paths)[1].result(LOADING)
        except TimeoutError:
            loaded = {"error": f"that took over {LOADING:g} seconds. Move the work into a tool"}
        if "error" in loaded:
            raise InputError(f"{', '.join(paths)} did not load: {loaded['error']}.")
        if "fault" in loaded:  # which names the file and the line
            raise InputError(loaded["fault"])
        return loaded

    def ask(self, do: str, **fields: Any) -> tuple[int, Future[Message]]:
        id, reply = next(self._numbers), Future[Message]()
        reply.set_running_or_notify_cancel()
        self._waiting[id] = reply
        if not self.alive:
            self._settle(id, {"error": "its process has ended"})
        self._outbox.put({"id": id, "do": do, **fields})
        return id, reply

    def abandon(self, id: int) -> None:
        """Cancel a call. If it goes on, the process is killed once no other call needs it."""
        self._abandoned.add(id)
        self._outbox.put({"do": "cancel", "call": id})
        timer = threading.Timer(GRACE, self._end_if_stuck)
        timer.daemon = True
        timer.start()

    async def stack_of(self, reply: Future[Message]) -> list[FrameSummary]:
        """Where an abandoned call is. An async tool tells us; a thread has to be looked at."""
        self._dump.clear()
        if sys.platform != "win32":
            self._child.process.send_signal(signal.SIGUSR1)
        await asyncio.sleep(GRACE / 2)
        if reply.done():
            return [FrameSummary(*frame) for frame in reply.result().get("stack", ())]
        thread = next((t for t in "".join(self._dump).split("\n\n") if "execute.py" in t), "")
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', thread)
        return [FrameSummary(file, int(line), name) for file, line, name in reversed(frames)]

    @property
    def stuck(self) -> bool:
        return bool(self._waiting) and self._waiting.keys() <= self._abandoned

    def end(self) -> None:
        """Kill the process, and all that it has started."""
        if self.alive:
            self.alive = False
            self._child.close()
            self._outbox.put(None)

    def _end_if_stuck(self) -> None:
        if self.stuck:
            self.end()

    def _end_with_process(self) -> None:
        """What a dead worker has forked would keep its pipe open."""
        self._child.process.wait()
        self.end()

    def _write(self) -> None:
        assert self._child.process.stdin
        with contextlib.suppress(OSError), self._child.process.stdin as requests:
            while message := self._outbox.get():
                requests.write(json.dumps(message).encode() + b"\n")
                requests.flush()

    def _listen(self) -> None:
        process = self._child.process
        assert process.stdout
        with contextlib.suppress(OSError, ValueError), process.stdout as replies:
            for line in replies:
                if not line.startswith(b"{"):
                    self._dump.append(line.decode("utf-8", "replace"))
                elif "latest" in (reply := json.loads(line)):
                    if call := self.calls.get(reply["id"]):
                        call.latest = reply["latest"]
                else:
                    self._settle(reply["id"], reply)
                    self._end_if_stuck()
        self.end()
        for id in list(self._waiting):
            self._settle(id, {"error": f"its process ended, with status {process.wait()}"})

    def _settle(self, id: int, reply: Message) -> None:
        if waiting := self._waiting.pop(id, None):
            waiting.set_result(reply)

    async def aclose(self, *, wait: bool = False) -> None:
        """With `wait`, the calls that are running may finish first."""
        try:
            while wait and self.alive and self._waiting:
                await asyncio.sleep(0.1)
            if self.alive and not self.stuck:
                await asyncio.wait([asyncio.wrap_future(self.ask("close")[1])], timeout=2)
        finally:
            self.end()


class WorkerTool(Tool):
    def __init__(self, running: Callable[[], Worker], about: Message) -> None:
        """`running` gives the worker, and starts it again if it has to."""
        vars(self).update(about["attributes"])
        self.examples = [Example(**example) for example in about["examples"]]
        self.fingerprint: str = about["fingerprint"]
        self._running, self._overrides = running, about["overrides"]

    async def run(self, /, **args: Any) -> str:
        call = CALL.get()
        assert call  # every call has a CallContext around it
        try:
            worker = await in_thread(self._running)
        except InputError as error:
            raise ToolError(f"the tools could not be started again: {error}") from None
        call.printed.append(worker.news)
        worker.news = ""
        id, waiting = worker.ask("call", tool=self.name, args=args)
        worker.calls[id] = call
        try:
            reply = await asyncio.wrap_future(waiting)
        except asyncio.CancelledError:
            worker.abandon(id)
            call.stack = await worker.stack_of(waiting)
            raise
        finally:
            del worker.calls[id]
        if "error" in reply:
            raise ToolError(f"{self.name} gave no result: {reply['error']}.")
        call.printed.append(reply["printed"])
        if not reply["ok"]:
            raise Relayed(reply["text"], reply["trace"])
        return str(reply["text"])

    def needs_approval(self, args: dict[str, Any]) -> bool:
        own = "needs_approval" in self._overrides
        return bool(self._ask("needs_approval", args)) if own else super().needs_approval(args)

    def preview(self, args: dict[str, Any]) -> str:
        own = "preview" in self._overrides
        return str(self._ask("preview", args)) if own else super().preview(args)

    def _ask(self, do: str, args: dict[str, Any]) -> Any:
        worker = self._running()
        id, waiting = worker.ask(do, tool=self.name, args=args)
        try:
            return waiting.result(ANSWERING)["value"]
        except TimeoutError:
            worker.abandon(id)
            raise


class OwnTools:
    def __init__(self, paths: list[Path], built_in: list[Tool], *, terminal: bool) -> None:
        self._paths, self._stamps = paths, {path.resolve(): stamp_of(path) for path in paths}
        self._advice, self._terminal = {tool.name: tool.advice for tool in built_in}, terminal
        self._retiring: set[asyncio.Task[None]] = set()
        self._reloading, self._restarting = asyncio.Lock(), threading.Lock()
        self.tools: list[WorkerTool] = []
        self.notices: list[str] = []  # the tools that are left out, and what the files printed
        if paths:
            loaded = self._load()
            self.notices = [*loaded["problems"], *loaded["printed"].splitlines()[:20]]

    async def reload(self) -> tuple[str, bool] | None:
        """If a file was saved, load them all anew. Returns what changed, and whether it worked."""
        async with self._reloading:
            stamps = {path: stamp_of(path) for path in self._stamps}
            saved = [path.name for path, stamp in stamps.items() if stamp != self._stamps[path]]
            if not (saved and all(map(stamp_of, self._paths))):  # an editor may be replacing one
                return None
            self._stamps, old_worker, old_tools = stamps, self._worker, self.tools
            try:
                problems = (await in_thread(self._load))["problems"]
            except InputError as error:
                return f"{error}\nThe old tools stay.", False
        self._retiring.add(task := asyncio.create_task(old_worker.aclose(wait=True)))
        task.add_done_callback(self._retiring.discard)
        done = f"Reloaded {', '.join(saved)}: {_changes(old_tools, self.tools)}."
        return "\n".join([done, *problems]), not problems

    async def restart(self) -> None:
        """Load the files anew, so that the tools have no state from earlier calls."""
        if self._paths:
            await self.aclose()
            await in_thread(self._load)

    async def aclose(self) -> None:
        for task in list(self._retiring):
            task.cancel()
        if self._paths:
            await self._worker.aclose()

    def _running(self) -> Worker:
        """The worker, started again if it has ended or only holds calls that nobody waits for."""
        with self._restarting:
            if self._worker.stuck:
                time.sleep(GRACE)
            if self._worker.stuck or not self._worker.alive:
                self._worker.end()
                self._load()
                self._worker.news = RESTARTED
            return self._worker

    def _load(self) -> Message:
        worker = Worker(self._paths, self._terminal)
        modules = map(Path, worker.loaded["modules"])
        self._stamps = {path.resolve(): stamp_of(path) for path in modules} | self._stamps
        tools = [WorkerTool(self._running, about) for about in worker.loaded["tools"]]
        for tool in tools:  # one that replaces a built-in tool is guarded as that one was
            tool.advice = tool.advice or self._advice.get(tool.name, "")
        self._worker, self.tools = worker, tools
        return worker.loaded


def _changes(old: list[WorkerTool], new: list[WorkerTool]) -> str:
    before, after = ({tool.name: tool.fingerprint for tool in tools} for tools in (old, new))
    groups = {
        "added": [name for name in after if name not in before],
        "changed": [name for name in after if before.get(name, after[name]) != after[name]],
        "removed": [name for name in before if name not in after],
    }
    parts = [f"{verb} {', '.join(names)}" for verb, names in groups.items() if names]
    return "; ".join(parts) or "the tools' own code is as it was"
