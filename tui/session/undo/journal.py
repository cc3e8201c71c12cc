"""What each call changed in one workspace. It is kept in the user's data folder."""

import contextlib
import glob
import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agent.support.files import write_bytes
from tools.workspace.saving import PATIENCE
from tools.workspace.snapshots.scanner import Scanner, Snapshot, Uncovered, differences
from tools.workspace.snapshots.store import NO_COPY, Entry, Store, entry_of

MOST_CALLS = 5_000  # that changed something
FULL = 3 * 2**30  # bytes in the store, at which the oldest calls are dropped
UNUSED = 90 * 86_400  # seconds after which a workspace's store is deleted


@dataclass
class Change:
    before: Entry | None
    after: Entry | None
    # rewound: for another branch. left: an undo has passed it, and the file stayed as it was.
    state: Literal["done", "undone", "rewound", "left"] = "done"
    undone_at: int = 0

    @property
    def ends(self) -> list[Entry]:
        return [end for end in (self.before, self.after) if end]


@dataclass
class Call:
    conversation: str
    step: str  # the same for all the calls of one reply
    action: str  # its id
    text: str
    only: list[str] = field(default_factory=list)  # the paths of a file tool, which has no others
    changes: dict[str, Change] = field(default_factory=dict)  # none: undo did not cover it
    cut: bool = False  # the program died in it, so later changes may count as its own
    partial: bool = False  # it made more than a snapshot can take, so its new files are unknown
    name: str = field(default_factory=lambda: _now())  # these sort by time


class Begun(NamedTuple):
    call: Call
    before: Snapshot
    lock: Any  # held while the call runs


class Journal:
    def __init__(self, workspace: Path, data: Path, private: tuple[Path, ...] = ()) -> None:
        """`data` is the data folder. Nothing is written until a call begins."""
        self.workspace = workspace.resolve()
        self.key = hashlib.sha256(bytes(self.workspace)).hexdigest()[:16]
        self.data, self.folder = data, data / "snapshots" / self.key
        self.store = Store(self.workspace, self.folder)
        self.scanner = Scanner(self.store, {path.resolve() for path in (data, *private)})

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Held from a write's first snapshot to its second, so that no other write is in them."""
        from filelock import AsyncFileLock

        lock = AsyncFileLock(self.folder.parent / "turn", PATIENCE, run_in_executor=False)
        async with contextlib.AsyncExitStack() as stack:
            with contextlib.suppress(OSError):  # the snapshot will say what is wrong
                self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
                await stack.enter_async_context(lock)
            yield

    def snapshot(self, only: list[str]) -> Snapshot:
        """Of these paths, or else of the whole workspace. Raises Uncovered and OSError."""
        if not self.folder.exists():
            self._drop_unused()
        with self.store.locked():
            self._recover()
            try:
                return self._take(only)
            except Uncovered:
                self.scanner.forget()  # a folder that .gitignore names may have grown
                return self._take(only)

    def begin(self, call: Call, before: Snapshot) -> Begun:
        """Write the snapshot down, so that the call can be undone even if we are killed in it."""
        file = self.folder / "begun" / f"{call.name}.json"
        (lock := _lock_of(file)).acquire()
        _write(file, {"call": asdict(call), "before": (before.base, before.newer)})
        return Begun(call, before, lock)

    def finish(self, begun: Begun) -> Call:
        try:
            with self.store.locked():
                return self._finish(begun)
        finally:
            begun.lock.release()

    def _finish(self, begun: Begun) -> Call:
        call, before, began = begun.call, begun.before.files, begun.call.name
        try:
            after = self._take(call.only)
        except (Uncovered, OSError):  # the files that were there before can still come back
            known = [path for path, entry in before.items() if entry and entry.copied]
            after, call.partial = Snapshot(before | self._take(known).files, "", {}), True
        for other in self._calls(since=began):  # they ran meanwhile, and their changes are theirs
            for path, change in other.changes.items():
                if before.get(path) == change.before and (path in before or not call.only):
                    before[path] = begun.before.newer[path] = change.after
        found = differences(begun.before, after).items()
        call.changes = {path: Change(*pair) for path, pair in found if not self._is_output(path)}
        if call.changes or call.partial:
            call.name = _now()
            self.save(call)
        for suffix in ("json", "lock"):
            with contextlib.suppress(OSError):
                (self.folder / "begun" / f"{began}.{suffix}").unlink()
        with contextlib.suppress(OSError):
            self._keep_to_size()
        return call

    def _take(self, only: list[str]) -> Snapshot:
        files = {path: self.store.read(path) for path in only}
        return Snapshot(files, "", dict(files)) if only else self.scanner.take()

    def _is_output(self, path: str) -> bool:
        """As in `mini-agent run TASK > log.txt`."""
        with contextlib.suppress(OSError):
            status = os.lstat(self.workspace / path)
            return any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2))
        return False

    def _begun(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        for file in sorted(self.folder.glob("begun/*.json")):
            with contextlib.suppress(OSError, ValueError):
                yield file, json.loads(file.read_bytes())

    def _recover(self) -> None:
        """Finish the calls whose program is gone."""
        for file, data in self._begun():
            with contextlib.suppress(OSError), _lock_of(file) as lock:  # or it is still running
                call = Call(**data["call"] | {"cut": True})
                self._finish(Begun(call, self.scanner.recall(*data["before"]), lock))

    def calls(self, conversation: str | None = None) -> list[Call]:
        """Those of one conversation or of all, the oldest first."""
        if any(self.folder.glob("begun/*.json")):
            with contextlib.suppress(OSError), self.store.locked():
                self._recover()
        return [call for call in self._calls() if conversation in (None, call.conversation)]

    def _calls(self, since: str = "") -> Iterator[Call]:
        for name in self._names():
            with contextlib.suppress(OSError, ValueError, TypeError):
                if name > since:
                    call = Call(**(data := json.loads((self.folder / "calls" / name).read_bytes())))
                    for path, change in data["changes"].items():
                        ends = {end: entry_of(change[end]) for end in ("before", "after")}
                        call.changes[path] = Change(**change | ends)
                    yield call

    def _names(self) -> list[str]:
        return sorted(glob.glob("[0-9]*", root_dir=self.folder / "calls"))

    def save(self, call: Call) -> None:
        _write(self.folder / "calls" / f"{call.name}.json", asdict(call))

    def _keep_to_size(self) -> None:
        if not self.store.added:
            return
        for name in self._names()[:-MOST_CALLS]:
            (self.folder / "calls" / name).unlink()
        file, size = self.folder / "size.json", self.store.added
        with contextlib.suppress(OSError, ValueError):
            size += json.loads(file.read_bytes())
        _write(file, size if size <= FULL else self._prune())
        self.store.added = 0

    def _prune(self) -> int:
        """Keep the workspace as it is, and the newest calls. Returns the bytes that are left."""
        snapshots = [self.scanner.recall(*data["before"]) for _, data in self._begun()]
        snapshots.append(self.scanner.save())
        sizes = {e.id: e.size for s in snapshots for e in s.files.values() if e and e.copied}
        for newer, call in enumerate(reversed(list(self._calls()))):
            if newer and sum(sizes.values()) > FULL * 2 // 3:
                (self.folder / "calls" / f"{call.name}.json").unlink()
            else:
                ends = (end for change in call.changes.values() for end in change.ends)
                sizes |= {end.id: end.size for end in ends if end.copied}
        self.store.keep_only({*sizes, *(snapshot.base for snapshot in snapshots)})
        return sum(sizes.values())

    def _drop_unused(self) -> None:
        for objects in self.folder.parent.glob("*/objects"):
            with contextlib.suppress(OSError):
                if max(p.stat().st_mtime for p in objects.parent.iterdir()) < time.time() - UNUSED:
                    shutil.rmtree(objects.parent)

    def leave_news(self, conversation: str, text: str) -> None:
        """For the model's next request, whichever program makes that."""
        news = f"{self.take_news(conversation)}\n{text}".strip()
        _write(self.folder / "news" / conversation, news)

    def take_news(self, conversation: str) -> str:
        with contextlib.suppress(OSError, ValueError):
            text = json.loads((file := self.folder / "news" / conversation).read_bytes())
            file.unlink()
            return str(text)
        return ""


def _now() -> str:
    return f"{time.time_ns():020}{os.urandom(2).hex()}"


def _lock_of(begun: Path) -> Any:
    from filelock import FileLock

    return FileLock(begun.with_suffix(".lock"), blocking=False, thread_local=False)


def _write(file: Path, data: object) -> None:
    file.parent.mkdir(exist_ok=True)
    write_bytes(file, json.dumps(data).encode())


def migrate(journal: Journal) -> None:
    """Move in the copies that version 0.1 kept of each file, in undo/.

    The old folder goes last, so after an OSError or a kill this only has to run again.
    """
    old, store = journal.data / "undo" / journal.key, journal.store
    if not old.is_dir():
        return
    with store.locked():
        # An old record has only a digest of what was written. The next state may be that text.
        later: dict[str, Entry | None] = {}
        for file in sorted(old.glob("*.json"), reverse=True):
            with contextlib.suppress(ValueError, LookupError, TypeError, FileNotFoundError):
                record = json.loads(file.read_bytes())
                call = Call("", record["step"], record["call"], record["other"], name=file.stem)
                if record["path"]:
                    path = Path(record["path"]).relative_to(journal.workspace).as_posix()
                    now = later[path] if path in later else store.read(path)
                    plain = now if now and stat.S_ISREG(now.mode) else Entry(stat.S_IFREG | 0o600)
                    before = None
                    if record["before"]:
                        data = file.with_suffix(".before").read_bytes()
                        before = plain._replace(id=store.add(data), size=len(data))
                    later[path] = before
                    if before == now:  # the write failed
                        continue
                    held = store.content(plain.id) if plain.id and plain.copied else None
                    if held is None or hashlib.sha256(held).hexdigest() != record["after"]:
                        now = plain._replace(id=NO_COPY)
                    call.only, call.changes = [path], {path: Change(before, now)}
                journal.save(call)
        shutil.rmtree(old, ignore_errors=True)
    with contextlib.suppress(OSError):
        old.parent.rmdir()
