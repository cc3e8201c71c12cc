"""Run tasks through the controller, each in a new conversation and a fresh scratch workspace."""

import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

from agent.events import RunEnd
from agent.support.files import InputError, trying_to
from agent.support.threads import in_thread
from tools.files.changing import ChangingTool
from tools.workspace.paths import existing_folder
from tools.workspace.walking import walk
from tui.evaluation import tasks
from tui.evaluation.results import Result
from tui.evaluation.tasks import Task, admits_failure
from tui.session.controller import Controller
from tui.session.undo.journal import Journal
from tui.settings import Choice, Settings

MOST_FILES = 20_000
LARGEST = 500 * 2**20  # bytes in all
LEFT_OUT = (".git", ".venv", "node_modules", "__pycache__")


class Original:
    """The files of a workspace. `hidden` ones, which hold the answers, are never copied."""

    def __init__(self, folder: Path, hidden: set[Path]) -> None:
        self.folder = existing_folder(folder, "workspace")
        self._paths: list[Path] = []
        size = 0
        for path in map(Path, walk(self.folder, lambda inner: inner.name not in LEFT_OUT)):
            if path.name in LEFT_OUT and path.is_dir():
                continue
            size += path.lstat().st_size
            if size > LARGEST or len(self._paths) >= MOST_FILES:
                raise InputError(
                    f"The workspace {self.folder} has over {MOST_FILES:,} files or "
                    f"{LARGEST // 2**20} MB, and each task gets a copy. Pass a smaller --workspace."
                )
            self._paths += [path] * (path not in hidden)

    def copy_to(self, scratch: Path) -> None:
        with trying_to(f"empty {scratch}"):
            _empty(scratch)
        for path in self._paths:
            copy = scratch / path.relative_to(self.folder)
            with trying_to(f"copy {path}"):
                if path.is_symlink():  # kept only if it leads into the copy, to spare the original
                    if (target := Path(os.path.realpath(path))).is_relative_to(self.folder):
                        copy.symlink_to(scratch / target.relative_to(self.folder))
                elif path.is_dir():
                    copy.mkdir()
                elif path.is_file():
                    shutil.copy2(path, copy)


def _empty(scratch: Path) -> None:
    for inner in walk(scratch):
        if inner.is_dir(follow_symlinks=False):  # a task may have made it read-only
            os.chmod(inner, stat.S_IRWXU)
    for entry in list(scratch.iterdir()):  # the folder itself stays, as a server may be in it
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


class Trials:
    def __init__(
        self, settings: Settings, temporary: Path, listed: list[Task], hidden: set[Path]
    ) -> None:
        folders = {task.workspace for task in listed}
        self._originals = {f: Original(f or settings.workspace, hidden) for f in folders}
        self._scratch = temporary / "work"
        self._scratch.mkdir()
        own = replace(settings, workspace=self._scratch, scratch=True, step=False, breakpoints=[])
        self.controller = controller = Controller(own)
        # The memory and the snapshots for undo are the user's, and no task may add to them.
        controller.undo.recording.journal = Journal(self._scratch, temporary / "data")
        memory = controller.toolbox.memory
        self._facts, memory.file = memory.read(), temporary / "memory.md"
        for tool in controller.toolbox.all():
            if isinstance(tool, ChangingTool):  # it cannot leave the scratch copy
                controller.toolbox.approvals.tools.add(tool.name)

    async def run(self, task: Task, side: str, choice: Choice, run: int) -> Result:
        controller = self.controller
        await in_thread(self._originals[task.workspace].copy_to, self._scratch)
        controller.toolbox.memory.write(self._facts)
        await controller.toolbox.own.restart()
        controller.new()
        controller.use(choice)
        if choice.backend == "embedded":  # so that the first task's time is like the others'
            await controller.session.warm_up(choice)
        await controller.run(task.task)
        end = controller.branch.events[-1]
        assert isinstance(end, RunEnd)
        faults = tasks.faults(task, end, self._scratch)
        hedged = end.answer is None or end.unsupported or end.doubt or admits_failure(end.answer)
        return Result(
            side,
            task.id,
            run,
            solved=not faults,
            wrong=bool(faults and not hedged),
            faults=faults,
            answer=end.answer,
            reason=end.reason,
            steps=end.iterations,
            tokens=end.input_tokens + end.output_tokens,
            seconds=end.seconds,
            cost=end.cost,
            trace=end.trace,
        )
