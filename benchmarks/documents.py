"""Time `query` beside DuckDB alone and `search` at two sizes, and score what `search` finds.

    python -m benchmarks.documents [TASKS.jsonl]

The tasks are those of `mini-agent eval`, each with the `source` file that has its answer.
"""

import asyncio
import json
import random
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from tools.search import Search
from tools.tables import Query
from tui.evaluation.tasks import holds

SQL = "SELECT region, sum(amount) FROM '{}' WHERE day > '2025-02-01' GROUP BY 1"
ROWS = """SELECT range AS id, DATE '2025-01-01' + (range % 365)::INT AS day,
    'Region ' || range % 9 AS region, range % 9973 / 100 AS amount FROM range(1000000)"""


def seconds(work, *args):
    began = time.perf_counter()
    work(*args)
    return time.perf_counter() - began


def time_query(folder):
    duckdb.connect().execute(f"COPY ({ROWS}) TO '{folder}/a.csv'")
    tool, ours, alone = Query(folder), [], []
    for _ in range(9):
        ours.append(seconds(asyncio.run, tool.run(SQL.format("a.csv"))))
        alone.append(seconds(lambda: duckdb.connect().sql(SQL.format(folder / "a.csv")).fetchall()))
    asyncio.run(tool.aclose())
    usual, peer = statistics.median(ours), statistics.median(alone)
    print(f"A million rows: {usual:.2f} s, DuckDB alone {peer:.2f} s, {usual / peer:.2f}x.")
    print(f"The first query, which starts the worker: {ours[0]:.2f} s.")


def time_search(folder, count):
    pick, notes = random.Random(count), folder / str(count)
    words = ["".join(pick.choices("aeioubdklmnrst", k=6)) for _ in range(20_000)]
    notes.mkdir()
    for number in range(count):
        texts = [" ".join(pick.choices(words, k=60)) for _ in range(10)]
        (notes / f"{number}.md").write_text("\n\n".join(texts))
    tool, queries = Search(notes, store=folder / "store"), [text[:27] for text in texts]
    first, *later = (seconds(tool.run, query) for query in queries)
    print(f"{count:,} documents: {first:.1f} s at first, then {statistics.median(later):.3f} s.")


def score(file):
    tasks = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    tool, found = Search(file.parent / tasks[0]["workspace"]), []
    for task in tasks:
        said = tool.run(task["task"].partition(": ")[2] or task["task"])
        hits = re.findall(r"(?sm)(.*?) \((\S+\.\w+[^\n]*)\)$", said)[:3]
        right = (text for text, place in hits if place.startswith(task["source"]))
        found.append(any(holds(text, task["expect"]) for text in right))
    for name, half in (("tuning", found[::2]), ("held-out", found[1::2])):
        print(f"The right passage in the first three, {name} half: {sum(half)} of {len(half)}.")


if sys.argv[1:]:
    score(Path(sys.argv[1]))
else:
    with tempfile.TemporaryDirectory() as temporary:
        time_query(Path(temporary))
        for count in (100, 1000):
            time_search(Path(temporary), count)
