"""A snapshot beside `git status` in the same tree, while each step edits one file."""

import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.speed.peers import ratio
from tests.command import write
from tools.workspace.snapshots.scanner import SETTLED
from tui.session.undo.journal import Call, Journal


def timed(work, *args):
    began = time.perf_counter()
    result = work(*args)
    return result, 1000 * (time.perf_counter() - began)


def measure(count):
    """In ms: the first snapshot, and the medians of one before a call, one after, and git."""
    tree = Path(f"tree{count}")

    def git(*args):
        who = "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"
        subprocess.run(["git", *who, *args], cwd=tree, capture_output=True, check=True)

    def begin():
        return journal.begin(Call("bench", "", "", ""), journal.snapshot([]))

    for n in range(count):
        write(tree / f"{n // 1000}/{n // 25}/{n}.py", f"x = {n}\n" * 200)
    time.sleep(SETTLED / 1e9)  # both read a file again while it is new
    for args in (["init"], ["add", "."], ["commit", "-m", "all"]):
        git(*args)
    journal, runs = Journal(tree, Path("data").resolve()), []
    first = timed(journal.snapshot, [])[1]
    for n in range(15):
        begun, before = timed(begin)
        write(tree / f"0/0/{n}.py", "edited")
        call, after = timed(journal.finish, begun)
        assert list(call.changes) == [f"0/0/{n}.py"]
        runs.append((before, after, timed(git, "status")[1]))
    return first, *map(median, zip(*runs, strict=True))


def rows(_):
    (_, *small, _), (first, *large, git) = measure(2_000), measure(20_000)
    yield ratio("A snapshot of 20,000 files", max(large), git, "ms", "`git status`", 2)
    yield ratio("Both snapshots of a step", sum(large), git, "ms", "`git status`", 2)
    figures, growth = f"{sum(large):.0f} ms; {sum(small):.0f} ms for 2,000", sum(large) / sum(small)
    yield "Their growth with the tree", figures, "", f"{growth:.1f}x", "10x", growth <= 10
    yield "The first snapshot of 20,000 files", f"{first / 1000:.1f} s", "", "", "", None
