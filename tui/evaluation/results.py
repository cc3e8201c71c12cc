"""What came of each trial, kept on disk until the evaluation is over, and the sums."""

import contextlib
import json
from dataclasses import asdict, dataclass
from typing import Any

from agent.keys import redact_data
from agent.support.files import own_folder
from agent.support.text import digest
from tui.present.cards import cost_text

VERSION = 1


@dataclass(frozen=True)
class Result:
    """One run of one task on one side."""

    side: str
    id: str
    run: int
    solved: bool
    wrong: bool  # not solved, and yet its answer reads as a success and bears no mark
    faults: list[str]
    answer: str | None
    reason: str
    steps: int
    tokens: int
    seconds: float
    cost: float | None
    trace: str | None


class Progress:
    """The results so far of one evaluation, which `identity` tells from all others."""

    def __init__(self, identity: object) -> None:
        self._file = own_folder("data") / "evals" / f"{digest(ascii(identity))}.jsonl"
        self.done: dict[str, Result] = {}
        with contextlib.suppress(OSError):
            for line in self._file.read_bytes().splitlines():
                with contextlib.suppress(ValueError, TypeError, LookupError):  # a torn line
                    record = json.loads(line)
                    self.done[record["key"]] = Result(**record["result"])

    def add(self, key: str, result: Result) -> None:
        record = {"version": VERSION, "key": key, "result": asdict(result)}
        with contextlib.suppress(OSError):  # then an interrupted evaluation starts again
            self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self._file.open("a") as file:
                file.write(f"\n{json.dumps(record)}")

    def forget(self) -> None:
        with contextlib.suppress(OSError):
            self._file.unlink()


def totals(results: list[Result]) -> list[dict[str, Any]]:
    """One row for each side."""
    rows = []
    for side in dict.fromkeys(result.side for result in results):
        own = [asdict(result) for result in results if result.side == side]
        summed = ("solved", "wrong", "steps", "tokens", "seconds")
        costs = [result["cost"] for result in own]
        row = {name: round(sum(result[name] for result in own), 3) for name in summed}
        cost = None if None in costs else sum(costs)
        rows.append({"side": side, "trials": len(own), **row, "cost": cost})
    return rows


def as_json(results: list[Result]) -> str:
    data = {"version": VERSION, "sides": totals(results), "results": list(map(asdict, results))}
    return json.dumps(redact_data(data), indent=2)


def table(results: list[Result]) -> str:
    rows: list[tuple[str, ...]] = [("", "solved", "wrong", "steps", "tokens", "seconds", "cost")]
    for t in totals(results):
        counts = (f"{t[name]:,.0f}" for name in ("wrong", "steps", "tokens", "seconds"))
        rows.append((t["side"], f"{t['solved']}/{t['trials']}", *counts, cost_text(t["cost"])))
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([side.ljust(first), *map(str.rjust, cells, widths)]) for side, *cells in rows
    )
