"""Have a small model look at the files that its task is about, before it does anything else.

Left to itself, it describes, copies or edits a file that it has never read.
"""

import contextlib
import re
from pathlib import PurePath

from agent.conversation.history import Step
from agent.conversation.state import State
from agent.react.writing import write_call
from agent.small.base import SmallGuard
from agent.small.fitting import fitting
from tools.files.base import paths_in
from tools.files.read import ReadFile

LARGEST = 4_000  # bytes; a longer file is slow to read, and may be better searched
MOST_LISTED = 60  # files
A_NAME = r"\.|^[A-Z]{4,}$|^[A-Z]\w+file$"  # notes.txt, README, Makefile
LIST = 'list_files(path="**/*") names every file, and read_file shows what is in one.'
THE_PROJECT = r"(?i)\b(what (is|does)|explain|describe|summari[sz]e) (this|the) (project|repo)"
THE_FILES = (
    r"(?i)\b(this|my|our|the) (project|repo|repository|folder|directory|code|workspace)\b"
    r"|\b(which|what|any|many|all|list)\b.{0,30}\bfiles\b"
)


class Looking(SmallGuard):
    name = "looking"

    def before_request(self, state: State) -> str | None:
        run, tools = state.history.run, state.tools.known()
        if state.steps or run.attachment:
            return None
        theirs = [tool for tool in tools if tool.source != "built-in"]
        read = next((tool for tool in tools if isinstance(tool, ReadFile)), None)
        # A tool of the user's that fits may take the file as it is.
        if not read or fitting(run.question, theirs) or run.max_iterations < 3:
            return None
        if unread := _unread(read, state):
            state.model.limits.must_act = True
            state.model.limits.left_out |= set(tools) - {read}
            calls = (write_call(read.name, {"path": path}) for path in unread[:3])
            return f"First call {' and '.join(calls)}."
        if "list_files" in state.tools and re.search(THE_FILES, run.question[:2000]):
            return LIST if len(paths_in(read.workspace)) <= MOST_LISTED else None
        return None


def _unread(read: ReadFile, state: State) -> list[str]:
    """The short files that the task names, and that no earlier call was about."""
    task = state.history.run.question[:2000]
    words = set(re.findall(r"[\w./-]*\w", task))
    names = {word for word in words if re.search(A_NAME, word)}
    if not names and re.search(THE_PROJECT, task):
        names = {"README"}
    steps = (entry for entry in state.history.entries if isinstance(entry, Step))
    used = {PurePath(str(a.args.get("path"))).name for s in steps for a in s.actions.values()}
    return [
        path.as_posix()
        for path in (paths_in(read.workspace) if names else ())
        if names & {path.as_posix(), path.name, path.stem}
        and path.name not in used
        and _is_short(read, path)
    ]


def _is_short(read: ReadFile, path: PurePath) -> bool:
    """And nobody has to be asked before it is read."""
    with contextlib.suppress(OSError):
        size = (read.workspace / path).stat().st_size
        return size <= LARGEST and not read.needs_approval({"path": str(path)})
    return False
