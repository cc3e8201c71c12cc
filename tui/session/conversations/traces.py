"""The user's folder of traces: start one, list them, find one."""

import contextlib
import itertools
import json
import os
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from agent.conversation import trace
from agent.conversation.trace import event_from
from agent.keys import redact_data
from agent.support.files import InputError, own_folder, write_bytes
from agent.support.text import as_json, backend_text, clip, json_object, matches, plural
from tui.settings import Settings

LONGEST_HEADER = 2**18  # bytes
TURNS = (b'{"type": "run_start"', b'{"type": "run_end"')  # the lines that a list is made of
IN_HEADER = ("workspace", "backend", "model", "base_url", "conversation")
Data = dict[str, Any]


class Copies:
    """Which traces hold nothing that another lacks, so that a conversation counts once.

    A fork starts as a copy of its parent, and a full disk or a kill may cut that copy short. Traces
    of earlier releases also have a copy for each time that a conversation was continued.
    """

    def __init__(self) -> None:
        self.headers = {path: header for path in _newest_first() if (header := _header(path))}
        self._whole: dict[Path, Path] = {}  # for a trace, another that holds all of it
        self._continues: dict[Path, Path] = {}
        self._forks: set[Path] = set()
        by_id = {path.stem: path for path in self.headers}
        for path, header in self.headers.items():
            if parent := by_id.get(str(header.get("parent"))):
                with contextlib.suppress(OSError):
                    self._relate(path, parent, cut=is_cut(path, header))

    def _relate(self, path: Path, parent: Path, *, cut: bool) -> None:
        for ours, theirs in itertools.zip_longest(_events(path), _events(parent)):
            if cut or ours is None:
                break
            if theirs is None:
                self._continues[path] = parent
                self._whole.setdefault(parent, path)
                return
            if not _same(ours, theirs):
                self._forks.add(path)
                return
        self._whole[path] = parent

    def whole(self, path: Path) -> Path:
        """The trace that has the most of this one's conversation."""
        return _end_of(path, self._whole)

    def is_fork(self, path: Path) -> bool:
        return _end_of(path, self._continues) in self._forks


def is_cut(path: Path, header: dict[str, Any]) -> bool:
    """It has fewer events than it was to start with."""
    if not isinstance(copied := header.get("copied"), int):
        return False
    return sum(1 for _ in itertools.islice(_events(path), max(0, copied))) < copied


def _end_of(path: Path, links: dict[Path, Path]) -> Path:
    for _ in links:  # no more often, as headers that were edited may form a circle
        if path not in links:
            break
        path = links[path]
    return path


def _events(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from (line for line in itertools.islice(file, 1, None) if line.endswith(b"\n"))


def _same(one: bytes, other: bytes) -> bool:
    """A copy that a later release wrote has that release's fields too."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return one == other or event_from(json.loads(one)) == event_from(json.loads(other))
    return False


def folder() -> Path:
    return own_folder("data") / "traces"


def is_ours(path: Path) -> bool:
    return path.resolve().parent == folder().resolve()


def start(settings: Settings, parent: str | None, header: dict[str, Any]) -> trace.Writer:
    """A new trace. If `--trace FILE` is taken, a name beside it is used."""
    for wanted in _numbered(settings.trace) if settings.trace else itertools.repeat(None):
        id = trace.new_id()
        path = wanted or folder() / f"{id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with contextlib.suppress(FileExistsError):  # a pipe or a device is never taken
            return trace.Writer(path, id, parent, **header)
    raise AssertionError


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def free_path(wanted: Path) -> Path:
    return next(path for path in _numbered(wanted) if not os.path.lexists(path))


def _setup_file(path: Path) -> Path:
    """Apart from its trace, so that no trace which is handed on can name code to run."""
    return own_folder("data") / "setups" / f"{path.resolve().stem}.json"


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


class Listed:
    """A conversation as a row of a list. `turns` are the starts and the ends of its runs."""

    def __init__(
        self, path: Path, when: float, header: Data, turns: list[Data], fork: bool
    ) -> None:
        self.path, self.when, self.fork = path, f"{datetime.fromtimestamp(when):%b %d %H:%M}", fork
        self.workspace = str(header.get("workspace") or "")
        starts = [turn for turn in turns if "task" in turn]
        self.tasks = [_question(start) for start in starts if not start.get("resumed")]
        self.answers = [str(turn["answer"]) for turn in turns if turn.get("answer")]
        last = starts[-1] if starts else {}
        self.backend = backend_text(str(last.get("backend", "")), str(last.get("model", "")))
        self.ending = str((turns[-1] if turns else {}).get("reason", "unfinished"))
        how = f"(fork: {header['fork']}) " if "fork" in header else "(fork) " * fork
        self.title = how + "".join(self.tasks[-1:])

    @property
    def about(self) -> str:
        return " · ".join(filter(None, (self.when, self.workspace, self.backend, self.ending)))

    def matches(self, query: str) -> bool:
        said = " ".join([self.title, *self.tasks, *self.answers])
        return matches(query, f"{self.path.stem} {self.about} {said}")

    def line(self, width: int) -> str:
        start = f"{self.when}  {clip(Path(self.workspace).name, 12):<12}"
        short = f"  [{self.ending}]" * (self.ending != "answered")
        start += f"  {self.ending:<14}  {clip(self.backend, 18):<18}" if width >= 100 else short
        return f"{start}  {clip(self.title, max(10, width - len(start) - 2))}"


def _newest_first() -> list[Path]:
    return sorted(folder().glob("*.jsonl"), key=lambda path: -path.lstat().st_mtime_ns)


def _header(path: Path) -> dict[str, Any]:
    """Empty, if the file is no trace."""
    with contextlib.suppress(OSError, InputError):
        if path.is_file():
            with path.open("rb") as file:
                line = file.readline(LONGEST_HEADER)
            return trace.header_of(path, line.decode("utf-8", "replace"))
    return {}


def newest(wanted: Callable[[dict[str, Any]], bool]) -> Path | None:
    """The conversation that was last added to, of those about which this was noted."""
    copies = Copies()
    paths = map(copies.whole, copies.headers)
    return next((p for p in paths if wanted(about(p)) and not is_cut(p, copies.headers[p])), None)


def whole(path: Path) -> Path:
    """The trace from which to go on with this one's conversation, so that no turn is missing."""
    if is_ours(path):
        path = Copies().whole(folder() / path.resolve().name)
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
    found, copies = [], Copies()
    for path in itertools.islice((p for p in copies.headers if copies.whole(p) == p), most):
        with contextlib.suppress(OSError), path.open("rb") as file:
            turns = [_data(line) for line in file if line.startswith(TURNS)]
            header, when = copies.headers[path], path.stat().st_mtime
            found.append(Listed(path, when, header, turns, copies.is_fork(path)))
    return found


def _question(start: dict[str, Any]) -> str:
    task, attached = str(start.get("task", "")), start.get("attached")
    return task[:-attached] if isinstance(attached, int) and attached > 0 else task


def recent_tasks() -> list[str]:
    return [task for item in listed(100) for task in reversed(item.tasks) if task]


def _data(line: bytes) -> Data:
    return json_object(line.decode("utf-8", "replace")) or {}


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
