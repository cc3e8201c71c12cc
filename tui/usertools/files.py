"""Keep the user's tools in step with their files."""

import asyncio
from pathlib import Path

from agent import Tool
from agent.support.files import InputError
from agent.support.threads import in_thread
from tools.workspace.paths import stamp_of
from tui.usertools.worker import Worker, WorkerTool


class OwnTools:
    def __init__(self, paths: list[Path], built_in: list[Tool], *, terminal: bool) -> None:
        self._paths, self._stamps = paths, {path.resolve(): stamp_of(path) for path in paths}
        self._built_in, self._terminal = {tool.name: tool for tool in built_in}, terminal
        self._worker = self._load() if paths else None
        self._retiring: set[asyncio.Task[None]] = set()
        self._reloading = asyncio.Lock()

    @property
    def tools(self) -> list[WorkerTool]:
        return [t for tools in self._worker.files.values() for t in tools] if self._worker else []

    @property
    def notices(self) -> list[str]:
        """The tools that are left out, and what the files printed while they loaded."""
        worker = self._worker
        return [*worker.problems, *worker.printed.splitlines()[:20]] if worker else []

    async def reload(self) -> tuple[str, bool] | None:
        """If a file was saved, load them all anew. Returns what changed, and whether it worked."""
        async with self._reloading:
            stamps = {path: stamp_of(path) for path in self._stamps}
            saved = [path.name for path, stamp in stamps.items() if stamp != self._stamps[path]]
            replacing = not all(map(stamp_of, self._paths))  # as editors do
            if replacing or not (saved and self._worker):
                return None
            self._stamps, old_worker, old_tools = stamps, self._worker, self.tools
            try:
                self._worker = await in_thread(self._load)
            except InputError as error:
                return f"{error}\nThe old tools stay.", False
        self._retiring.add(task := asyncio.create_task(old_worker.aclose(wait=True)))
        task.add_done_callback(self._retiring.discard)
        done = f"Reloaded {', '.join(saved)}: {_changes(old_tools, self.tools)}."
        return "\n".join([done, *self._worker.problems]), not self._worker.problems

    async def restart(self) -> None:
        """Load the files anew, so that the tools have no state from earlier calls."""
        if old_worker := self._worker:
            self._worker = await in_thread(self._load)
            await old_worker.aclose()

    async def aclose(self) -> None:
        for task in list(self._retiring):
            task.cancel()
        if self._worker:
            await self._worker.aclose()

    def _load(self) -> Worker:
        worker = Worker(self._paths, terminal=self._terminal)
        self._stamps = {path.resolve(): stamp_of(path) for path in worker.modules} | self._stamps
        owners: dict[str, Path] = {}
        for path, tools in worker.files.items():
            for tool in tools:
                if (other := owners.setdefault(tool.name, path)) != path:
                    worker.process.end()
                    raise InputError(
                        f"{path} and {other} both have a tool {tool.name!r}. Rename one."
                    )
                # One that replaces a built-in tool is guarded as that one was.
                if replaced := self._built_in.get(tool.name):
                    tool.advice = tool.advice or replaced.advice
        return worker


def _changes(old: list[WorkerTool], new: list[WorkerTool]) -> str:
    before, after = ({tool.name: tool.fingerprint for tool in tools} for tools in (old, new))
    groups = {
        "added": [name for name in after if name not in before],
        "changed": [name for name in after if before.get(name, after[name]) != after[name]],
        "removed": [name for name in before if name not in after],
    }
    parts = [f"{verb} {', '.join(names)}" for verb, names in groups.items() if names]
    return "; ".join(parts) or "the tools' own code is as it was"
