"""Have a small model look at the files that its task is about, before it does anything else.

Left to itself, it describes, copies or edits a file that it has never read.
"""

import re
from pathlib import PurePath

from agent.conversation.history import Step
from agent.conversation.state import State
from agent.react.writing import write_call
from agent.small.base import SmallGuard, fitting
from agent.support.threads import in_thread
from tools.files.base import paths_in
from tools.files.read import ROWS, ReadFile
from tools.search import Search
from tools.tables import LOGS, TRY_LIKE, Query
from tools.workspace.paths import stamp_of

LARGEST = 4_000  # bytes; a longer file is slow to read, and may be better searched
TOO_LONG = 100_000  # bytes; the first page of such a file would tell it nothing
MOST_LISTED = 60  # files
A_NAME = r"\.|^[A-Z]{4,}$|^[A-Z]\w+file$"  # notes.txt, README, Makefile
IN_CODE = r"\b[A-Za-z]+_\w+\b(?![./(])"  # send_invoice, MAX_RETRIES
LIST = 'list_files(path="**/*") names every file, and read_file shows what is in one.'
READ_IT = "Read that text closely. In your Thought, quote the words that answer the task."
THE_PROJECT = r"(?i)\b(what (is|does)|explain|describe|summari[sz]e) (this|the) (project|repo)"
THE_FILES = (
    r"(?i)\b(this|my|our|the) (project|repo|repository|folder|directory|code|workspace)\b"
    r"|\b(which|what|any|many|all|list)\b.{0,30}\bfiles\b"
)


class Looking(SmallGuard):
    name = "looking"

    async def before_request(self, state: State) -> str | None:
        run, tools = state.history.run, state.tools.known()
        theirs = [tool for tool in tools if tool.source != "built-in"]
        read = next((tool for tool in tools if isinstance(tool, ReadFile)), None)
        if read and state.steps and state.steps[-1].results():
            return _after_calls(state.steps[-1], state)
        if state.steps or run.attachment or run.max_iterations < 3:
            return None
        # A tool of the user's that fits may take the file as it is.
        if not read or fitting(run.question, theirs):
            return None
        return _by_name(read, state) or await _by_content(read, state)


def _after_calls(step: Step, state: State) -> str | None:
    *earlier, (action, seen) = (result for each in state.steps for result in each.results())
    limits, query = state.model.limits, {t for t in state.tools.known() if isinstance(t, Query)}
    queries = [call.args for call, _ in earlier if call.tool == Query.name]
    found = any(a.tool == Search.name and o.ok and not o.empty for a, o in step.results())
    if found or action.args in queries:
        limits.left_out |= query
    elif action.tool == Query.name and not queries and (not seen.ok or TRY_LIKE in seen.text):
        limits.must_act = True  # it would answer "there is none"
        limits.left_out |= set(state.tools.known()) - query
    return READ_IT if found else None


def _by_name(read: ReadFile, state: State) -> str:
    limits, named = state.model.limits, _named(read, state)
    # Of a long table, read_file gives the columns and a few rows.
    if short := [path for path, size in named.items() if size <= LARGEST or path.endswith(ROWS)]:
        limits.must_act = True
        limits.left_out |= set(state.tools.known()) - {read}
        return f"First call {' and '.join(write_call(read.name, {'path': p}) for p in short[:3])}."
    if not (long := next((path for path, size in named.items() if size > TOO_LONG), "")):
        return ""
    limits.must_act = True
    limits.left_out.add(read)
    find = write_call("find_text", {"pattern": "...", "path": long})
    count = write_call("query", {"sql": f"SELECT count(*) FROM '{long}' WHERE line LIKE '%...%'"})
    counting = f" To count, call {count}." * long.endswith(LOGS)
    return f"{long} is too long to read. Call {find}.{counting}"


async def _by_content(read: ReadFile, state: State) -> str:
    task, search = state.history.run.question[:2000], state.tools.get(Search.name)
    if "find_text" in state.tools and (name := re.search(IN_CODE, task)):
        return f"To find it in the files, call {write_call('find_text', {'pattern': name[0]})}."
    if "list_files" in state.tools and re.search(THE_FILES, task):
        return LIST if len(paths_in(read.workspace)) <= MOST_LISTED else ""
    words = re.sub(r"\d", "", task)  # any long text has the numbers of a sum
    if isinstance(search, Search) and await in_thread(search.has_words_of, words):
        return f"A document may have it. Call {write_call(search.name, {'query': task[:200]})}."
    return ""


def _named(read: ReadFile, state: State) -> dict[str, int]:
    """The size of each file that the task names, if it is unread and needs no approval."""
    task = state.history.run.question[:2000]
    words = set(re.findall(r"[\w./-]*\w", task))
    names = {word for word in words if re.search(A_NAME, word)}
    if not names and re.search(THE_PROJECT, task):
        names = {"README"}
    steps = (entry for entry in state.history.entries if isinstance(entry, Step))
    used = {PurePath(str(a.args.get("path"))).name for s in steps for a in s.actions.values()}
    paths = (p for p in (paths_in(read.workspace) if names else ()) if p.name not in used)
    named = (path.as_posix() for path in paths if names & {path.as_posix(), path.name, path.stem})
    allowed = (path for path in named if not read.needs_approval({"path": path}))
    return {path: stamp[1] for path in allowed if (stamp := stamp_of(read.workspace / path))}
