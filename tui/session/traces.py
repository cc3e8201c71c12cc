"""The user's folder of traces: start one, list them, find one."""

import contextlib
import itertools
import json
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from agent import trace
from agent.files import InputError
from agent.text import backend_text, clip
from tui.settings import Settings, data_folder

PEEK = 2**18  # bytes read from each end of a trace to list it


def folder() -> Path:
    return data_folder() / "traces"


def start(settings: Settings, parent: str | None, about: dict[str, Any]) -> trace.Writer:
    """A new trace. If `--trace FILE` is taken, the next free name beside it is used."""
    for number in itertools.count(1):
        id, path = trace.new_id(), settings.trace
        if path and number > 1:
            path = path.with_name(f"{path.stem}-{number}{path.suffix}")
        path = path or folder() / f"{id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with contextlib.suppress(FileExistsError):
            return trace.Writer(path, id, parent, **about)
    raise AssertionError


class Listed(NamedTuple):
    path: Path
    when: datetime
    task: str
    backend: str
    ending: str
    fork: bool
    tasks: str  # follow-ups too

    def matches(self, query: str) -> bool:
        text = f"{self.path.stem} {self.tasks} {self.backend} {self.ending}".casefold()
        return all(word in text for word in query.casefold().split())

    def line(self, width: int) -> str:
        start = f"{self.path.stem}  {self.when:%b %d %H:%M}  {self.ending:<14}"
        start += f"  {clip(self.backend, 18):<18}" if width >= 100 else ""
        task = "(fork) " * self.fork + self.task
        return f"{start}  {clip(task, max(10, width - len(start) - 2))}"


def _newest_first() -> list[Path]:
    return sorted(folder().glob("*.jsonl"), key=lambda path: -path.lstat().st_mtime_ns)


def newest(wanted: Callable[[dict[str, Any]], bool]) -> Path | None:
    """The newest trace with such a header."""
    for path in _newest_first():
        with contextlib.suppress(OSError), path.open("rb") as file:
            if wanted(_data(file.readline(PEEK))):
                return path
    return None


def size_of(paths: list[Path]) -> str:
    size = sum(path.lstat().st_size for path in paths)
    return f"{len(paths)} trace{'s' * (len(paths) != 1)}, {size / 1e6:.1f} MB"


def older_than(days: float) -> list[Path]:
    return [p for p in _newest_first() if p.lstat().st_mtime <= time.time() - days * 86_400]


def listed(most: int | None = None) -> list[Listed]:
    found = []
    for path in _newest_first()[:most]:
        with contextlib.suppress(OSError, InputError), path.open("rb") as file:
            header = trace.header_of(path, file.readline(PEEK).decode("utf-8", "replace"))
            lines = file.read(PEEK).splitlines()
            file.seek(max(file.tell(), path.stat().st_size - PEEK))
            lines += file.read().splitlines()
            first, last = (_data(lines[at]) if lines else {} for at in (0, -1))
            starts = [_data(line) for line in lines if line.startswith(b'{"type": "run_start"')]
            first = next(iter(starts), first)  # a command run by hand may come before it
            found.append(
                Listed(
                    path,
                    datetime.fromtimestamp(path.stat().st_mtime),
                    _question(first),
                    backend_text(str(first.get("backend", "")), str(first.get("model", ""))),
                    str(last.get("reason", "unfinished")),
                    bool(header.get("parent")),
                    " ".join(str(start.get("task", "")) for start in starts),
                )
            )
    return found


def _question(start: dict[str, Any]) -> str:
    task, attached = str(start.get("task", "")), start.get("attached")
    return task[:-attached] if isinstance(attached, int) and attached > 0 else task


def recent_tasks() -> list[str]:
    return [item.task for item in listed(100) if item.task and not item.fork]


def _data(line: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(line), dict):
            return data
    return {}


def find(name: str) -> Path:
    """The file that a path, an id, the start of an id or `last` names."""
    with contextlib.suppress(OSError):
        if name and Path(name).exists():
            return Path(name)
    paths = _newest_first()
    found = paths[:1] if name == "last" else [p for p in paths if p.stem.startswith(name.lower())]
    if len(found) != 1:
        problem = "Several traces start with" if found else "There is no trace or file"
        raise InputError(f"{problem} {clip(name, 200)!r}. `mini-agent traces` lists their ids.")
    return found[0]
