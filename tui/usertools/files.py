"""Keep the user's tools in step with their files."""

import asyncio
import threading
import time
from pathlib import Path

from agent import Tool
from agent.support.files import InputError
from agent.support.threads import in_thread
from tools.workspace.paths import stamp_of
from tui.usertools.worker import GRACE, Message, Worker, WorkerTool

RESTARTED = "[The tools' process was started again, so their variables are as at the start.]\n"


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
