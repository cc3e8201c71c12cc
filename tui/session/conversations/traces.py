"""The user's folder of traces: start one, list them, find one."""

import contextlib
import itertools
import json
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from agent.conversation import trace
from agent.keys import redact_data
from agent.support.files import InputError, write_bytes
from agent.support.text import as_json, backend_text, clip, matches, plural
from tui.session.conversations.copies import Copies, Headers, is_cut
from tui.settings import Settings, data_folder

PEEK = 2**18  # bytes read from each end of a trace to list it
IN_HEADER = ("workspace", "backend", "model", "base_url", "conversation")


def folder() -> Path:
    return data_folder() / "traces"


def is_ours(path: Path) -> bool:
    return path.resolve().parent == folder().resolve()


def start(
    settings: Settings, parent: str | None, noted: dict[str, Any], events: int
) -> trace.Writer:
    """A new trace for so many events. If `--trace FILE` is taken, a name beside it is used."""
    header = {name: noted[name] for name in IN_HEADER if name in noted}
    header |= {"copied": events} if parent else {}
    for number in itertools.count(1):
        id, path = trace.new_id(), settings.trace
        if path and number > 1:
            path = path.with_name(f"{path.stem}-{number}{path.suffix}")
        path = path or folder() / f"{id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with contextlib.suppress(FileExistsError):
            return trace.Writer(path, id, parent, **header)
    raise AssertionError


def _setup_file(path: Path) -> Path:
    """Apart from its trace, so that no trace which is handed on can name code to run."""
    return data_folder() / "setups" / f"{path.resolve().stem}.json"


def note(path: Path, noted: dict[str, Any]) -> None:
    if noted and is_ours(path):
        _setup_file(path).parent.mkdir(exist_ok=True, mode=0o700)
        write_bytes(_setup_file(path), as_json(redact_data(noted)).encode(errors="replace"), 0o600)


def about(path: Path | None) -> dict[str, Any]:
    """What was last noted about a conversation. Nothing, for a trace from elsewhere."""
    if not (path and is_ours(path)):
        return {}
    with contextlib.suppress(OSError):
        if noted := _data(_setup_file(path).read_bytes()):
            return noted
    return {name: value for name, value in _header(path).items() if name in IN_HEADER}


def delete(path: Path) -> None:
    _setup_file(path).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


class Listed(NamedTuple):
    path: Path
    when: datetime
    task: str
    backend: str
    ending: str
    fork: bool
    tasks: str  # follow-ups too

    def matches(self, query: str) -> bool:
        return matches(query, f"{self.path.stem} {self.tasks} {self.backend} {self.ending}")

    def line(self, width: int) -> str:
        start = f"{self.path.stem}  {self.when:%b %d %H:%M}  {self.ending:<14}"
        start += f"  {clip(self.backend, 18):<18}" if width >= 100 else ""
        task = "(fork) " * self.fork + self.task
        return f"{start}  {clip(task, max(10, width - len(start) - 2))}"


def _newest_first() -> list[Path]:
    return sorted(folder().glob("*.jsonl"), key=lambda path: -path.lstat().st_mtime_ns)


def _header(path: Path) -> dict[str, Any]:
    """Empty, if the file is no trace."""
    with contextlib.suppress(OSError, InputError):
        if path.is_file():
            with path.open("rb") as file:
                return trace.header_of(path, file.readline(PEEK).decode("utf-8", "replace"))
    return {}


def _headers() -> Headers:
    return {path: header for path in _newest_first() if (header := _header(path))}


def newest(wanted: Callable[[dict[str, Any]], bool]) -> Path | None:
    """The conversation that was last added to, of those about which this was noted."""
    copies = Copies(_headers())
    paths = map(copies.whole, copies.headers)
    return next((p for p in paths if wanted(about(p)) and not is_cut(p, copies.headers[p])), None)


def whole(path: Path) -> Path:
    """The trace from which to go on with this one's conversation, so that no turn is missing."""
    if is_ours(path):
        path = Copies(_headers()).whole(folder() / path.resolve().name)
    if is_cut(path, header := _header(path)):
        raise InputError(
            f"{path} is a copy that was cut short. Resume the trace {header.get('parent')} instead."
        )
    return path


def size_of(paths: list[Path]) -> str:
    size = sum(path.lstat().st_size for path in paths)
    return f"{plural(len(paths), 'trace')}, {size / 1e6:.1f} MB"


def older_than(days: float) -> list[Path]:
    return [p for p in _newest_first() if p.lstat().st_mtime <= time.time() - days * 86_400]


def listed(most: int | None = None) -> list[Listed]:
    """Each conversation once, the newest first."""
    found, copies = [], Copies(_headers())
    for path in itertools.islice((p for p in copies.headers if copies.whole(p) == p), most):
        with contextlib.suppress(OSError), path.open("rb") as file:
            file.readline(PEEK)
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
                    copies.is_fork(path),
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
    if name == "last" and (last := newest(lambda noted: True)):
        return last
    found = [path for path in _newest_first() if path.stem.startswith(name.lower())]
    if len(found) != 1:
        problem = "Several traces start with" if found else "There is no trace or file"
        raise InputError(f"{problem} {clip(name, 200)!r}. `mini-agent traces` lists their ids.")
    return found[0]
