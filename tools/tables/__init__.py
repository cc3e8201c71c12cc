"""The `query` tool: SQL over the workspace's tables.

DuckDB's own limit of memory does not hold for every function. So it runs in a process of its own,
`worker.py`, which is ended when it takes too much.
"""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

from agent.calling.results import Nothing
from agent.keys import child_environment
from agent.support.threads import in_thread
from agent.tool import Example, Tool, ToolError
from tools.process import Child
from tools.workspace.paths import existing_folder

DELIMITED = (".csv", ".tsv")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DATABASES = (".sqlite", ".sqlite3", ".db")
LOGS = (".log",)
AS_THEY_ARE = (".parquet", ".json", ".jsonl", ".ndjson")
SUFFIXES = (*DELIMITED, *WORKBOOKS, *DATABASES, *AS_THEY_ARE, *LOGS)
LONGEST = 20_000  # characters of a query
MEMORY = 2 * 2**30  # bytes
NO_ROWS, NO_VALUE = "No rows.", "No value: no row matches, or the cell is empty."
TRY_LIKE = "To match a part of a cell, use LIKE"
COUNTING = Example(
    "In walks.csv, how many walks by the sea were over 10 km?",
    [
        (
            "I need to see the columns of walks.csv.",
            "read_file",
            "walks.csv",
            "Walk,Kind of land,Length\nGulls,Sea coast,14\nFell,Hills,19\nCove,Sea cliff,6",
        ),
        (
            "I count the rows whose Kind of land has sea, and whose Length is over 10.",
            "query",
            "SELECT count(*) FROM walks.csv WHERE Kind_of_land LIKE '%sea%' AND Length > 10",
            "| count_star() |\n| 1 |",
        ),
    ],
    "The result is 1.",
    "1 walk by the sea was over 10 km.",
    order=7,
)


class Query(Tool):
    name = "query"
    description = (
        "Count, add up, filter or sort the rows of a CSV or Excel file with SQL.\n\n"
        "It is DuckDB: FROM 'a.csv'."
    )
    source = "built-in"
    examples = (COUNTING,)
    advice = "If it is in a table, use query."

    def __init__(self, workspace: Path, *, keep: bool = True) -> None:
        """With `keep`, a worker stays for the next query, until `aclose`."""
        self._keep = keep
        self.workspace = existing_folder(workspace, "workspace")
        self._idle: list[Child] = []  # each keeps the tables that it has read

    async def run(self, sql: str) -> str:
        if not sql.strip() or len(sql) > LONGEST:
            raise ToolError(f"give one SELECT, of at most {LONGEST:,} characters.")
        text = await self._ask("answer", sql)
        return Nothing(text) if text.startswith((NO_ROWS, NO_VALUE)) else text

    async def overview(self, path: str) -> str:
        """The columns and the first rows of each table in a file."""
        return await self._ask("overview", path)

    async def aclose(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def _ask(self, job: str, text: str) -> str:
        import psutil

        worker = self._idle.pop() if self._idle else self._start()
        reply = asyncio.ensure_future(in_thread(_exchange, worker, [job, text]))
        try:
            while not (await asyncio.wait([reply], timeout=0.05))[0]:
                if psutil.Process(worker.process.pid).memory_info().rss > MEMORY:
                    raise ToolError(f"it needs over {MEMORY // 2**30} GB of memory. Ask for less.")
            ok, text = reply.result()
        except BaseException:
            reply.cancel()
            worker.close()
            raise
        self._idle.append(worker)
        if not self._keep:
            await self.aclose()
        if not ok:
            raise ToolError(text)
        return text

    def _start(self) -> Child:
        command = [sys.executable, "-m", "tools.tables.worker", str(self.workspace)]
        ours = Path(__file__).parents[2]  # so that no module of the workspace is imported
        options = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return Child(command, cwd=ours, env=child_environment(), **options)


def _exchange(worker: Child, request: list[str]) -> tuple[bool, str]:
    assert worker.process.stdin and worker.process.stdout
    try:
        worker.process.stdin.write(json.dumps(request).encode() + b"\n")
        worker.process.stdin.flush()
        ok, text = json.loads(worker.process.stdout.readline())
    except (OSError, ValueError):
        raise ToolError("DuckDB stopped before it had a result. Try again.") from None
    return ok, text
