"""Take snapshots. As in git's index, a file is read again only if its status has changed."""

import contextlib
import errno
import json
import os
import shutil
import stat
import time
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from agent.support.files import write_bytes
from tools.workspace.snapshots.store import LARGEST, NO_COPY, Entry, Store, entry_of, status_of
from tools.workspace.walking import GitIgnore, walk

MOST_FILES = 100_000
MOST_BYTES = 2**30
MOST_IGNORED = 1_000  # files in a folder that .gitignore names
SKIPPED = {".git", ".hg", ".svn", ".jj", "node_modules"}
ENVIRONMENTS = {"pyvenv.cfg", "conda-meta"}  # a folder that holds one of these is skipped too
CACHE = f"{NO_COPY}cache"  # the id of a skipped folder that nobody would miss
SETTLED = 2 * 10**9  # ns. A file's times are coarse, so a newer one may change again unseen.
MOST_NEWER = 500  # paths that may differ from the saved index
_STAMP = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_mode", "st_ino")
Files = dict[str, Entry | None]
Found = dict[str, os.stat_result | None]


class Uncovered(Exception):
    """No snapshot is taken of this workspace. The message says why."""


class Snapshot(NamedTuple):
    files: Files
    base: str  # the id of a saved index; empty in a snapshot of a few paths
    newer: Files  # what differs from that index. These two are all that has to be written down.


class Scanner:
    def __init__(self, store: Store, private: set[Path]) -> None:
        """`private` are the paths that we write to ourselves."""
        self._store, self._root = store, os.path.join(store.workspace, "")
        self._private, self._head = set(map(str, private)), store.folder / "index"
        self._index = ""
        self._stamps: dict[str, tuple[int, ...]] = {"": ()}  # empty: look at it again
        self._files: Files = {}
        self._newer: Files = {}
        self._sizes: dict[str, int] = {}  # of the files that get a copy
        self._large: set[str] = set()  # the others

    def take(self) -> Snapshot:
        """The caller holds the store's lock. Raises Uncovered and OSError."""
        recent = time.time_ns() - SETTLED
        found, skipped = self.survey()
        needed = sum(self._sizes[path] for path in found if path not in self._files)
        if needed > shutil.disk_usage(self._store.folder).free // 2:  # we never fill the disk
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        entries = {path: s and self._store.entry(path, s) for path, s in found.items()}
        for path, status in found.items():
            if (entry := entries[path]) and status:
                self._stamps[path] = () if max(_STAMP(status)[:2]) > recent else _STAMP(status)
                self._files[path] = entry._replace(id=skipped.get(path, entry.id))
            else:
                self._stamps.pop(path, None)
                self._files.pop(path, None)
            self._newer[path] = self._files.get(path)
        if not self._index or len(self._newer) > MOST_NEWER:
            return self.save()
        return Snapshot(dict(self._files), self._index, dict(self._newer))

    def survey(self) -> tuple[Found, dict[str, str]]:
        """The paths that may have changed, and the skipped ones among them. No file is read."""
        if Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(self._store.workspace):
            raise Uncovered("the workspace is your home folder, or a folder above it")
        if self._store.workspace == self._store.workspace.parent:
            raise Uncovered("the workspace is a whole disk")
        with contextlib.suppress(OSError, ValueError):
            if (saved := self._head.read_text()) != self._index:
                self._load(saved)
        root, queue = self._root, []
        self._git = GitIgnore(self._store.workspace, self._store.workspace)
        for path, stamp in self._stamps.items():  # nearly all of a snapshot's time is spent here
            try:
                if _STAMP(os.lstat(root + path)) != stamp:
                    queue.append(path)
            except OSError:
                queue.append(path)
        found: Found = {}
        skipped, closed = {}, []
        count = len(self._files)
        for path in queue:
            found[path] = status = status_of(root + path)
            known = self._files.get(path)
            if not (status and stat.S_ISDIR(status.st_mode)):
                closed += [f"{path}/"] if known and known.folder else []
            elif id := known.id if known and known.folder else self._skipped(path):
                skipped[path] = id
            else:
                queue += (new := self._new_in(path))
                if (count := count + len(new)) > MOST_FILES:
                    raise Uncovered(f"the workspace has over {MOST_FILES:,} files")
        if gone := tuple(closed):  # a link may stand where a folder was, and lead to other files
            found |= {path: None for path in (*self._files, *found) if path.startswith(gone)}
        self._check_size(found)
        return found, skipped

    def _check_size(self, found: Found) -> None:
        for path, status in found.items():
            size = status.st_size if status and stat.S_ISREG(status.st_mode) else 0
            self._sizes[path] = size if size <= LARGEST else 0
            (self._large.add if size > LARGEST else self._large.discard)(path)
        if sum(self._sizes.values()) > MOST_BYTES:
            raise Uncovered(f"the workspace holds over {MOST_BYTES // 2**30} GB")

    def too_large(self) -> list[str]:
        """The files of the last survey that get no copy, less those that .gitignore names."""
        there = (path for path in self._large if os.path.exists(self._root + path))
        return sorted(path for path in there if not self._git.ignores(self._root + path))

    def _new_in(self, folder: str) -> list[str]:
        return [
            path
            for entry in walk(self._root + folder, enter=lambda inner: False)
            if (path := f"{folder}/{entry.name}" if folder else entry.name) not in self._stamps
            and entry.path not in self._private
            and (entry.is_symlink() or entry.is_file() or entry.is_dir())
        ]

    def _skipped(self, path: str) -> str:
        """The id of a new folder, if it is skipped. That holds for as long as it is there."""
        folder = self._store.workspace / path
        if not path:
            return ""
        if folder.name == "__pycache__" or os.path.exists(folder / "CACHEDIR.TAG"):
            return CACHE
        if folder.name in SKIPPED or any(os.path.exists(folder / name) for name in ENVIRONMENTS):
            return NO_COPY
        inside = walk(folder) if self._git.ignores(f"{folder}/") else ()
        files = (status_of(e.path) for e in inside if not e.is_dir(follow_symlinks=False))
        sizes = [status.st_size for status in islice(files, MOST_IGNORED + 1) if status]
        return NO_COPY if len(sizes) > MOST_IGNORED or sum(sizes) > LARGEST else ""

    def save(self) -> Snapshot:
        """Every other program in this workspace then goes on from this index."""
        rows = {path: (self._stamps[path], entry) for path, entry in self._files.items()}
        index = self._store.add(json.dumps({"time": time.time(), "rows": rows}).encode())
        write_bytes(self._head, index.encode())
        self._index, self._newer = index, {}
        return Snapshot(dict(self._files), index, {})

    def forget(self) -> None:
        """Have the next snapshot start afresh, and decide again which folders it skips."""
        self._head.unlink(missing_ok=True)
        self._load("")

    def _load(self, index: str) -> None:
        rows = self._rows(index)
        self._stamps = {path: tuple(row[0]) for path, row in rows.items()} | {"": ()}
        self._files = {path: entry_of(row[1]) for path, row in rows.items()}
        self._sizes = {p: e.size for p, e in self._files.items() if e and e.size <= LARGEST}
        self._large = self._files.keys() - self._sizes.keys()
        self._index, self._newer = index, {}

    def recall(self, index: str, written: dict[str, Any]) -> Snapshot:
        """A snapshot, from what was written down of it."""
        files = {path: entry_of(row[1]) for path, row in self._rows(index).items()}
        newer = {path: entry_of(entry) for path, entry in written.items()}
        return Snapshot(files | newer, index, newer)

    def _rows(self, index: str) -> dict[str, Any]:
        return dict(json.loads(self._store.content(index))["rows"]) if index else {}


def differences(old: Snapshot, new: Snapshot) -> dict[str, tuple[Entry | None, Entry | None]]:
    before, after = old.files, new.files
    paths = {*old.newer, *new.newer} if old.base == new.base else {*before, *after}
    differing = sorted(p for p in paths if p and not _unchanged(before.get(p), after.get(p)))
    pairs = {path: (before.get(path), after.get(path)) for path in differing}
    # In a folder that one snapshot could not look into, a file only seems to come or go.
    unseen = tuple(f"{path}/" for path, pair in pairs.items() if all(pair) and _closed(*pair))
    return {
        path: pair
        for path, pair in pairs.items()
        if (all(pair) or not path.startswith(unseen)) and not any(e and e.id == CACHE for e in pair)
    }


def _unchanged(one: Entry | None, other: Entry | None) -> bool:
    return (one and one._replace(inode=0)) == (other and other._replace(inode=0))


def _closed(*entries: Entry | None) -> bool:
    return any(e and e.folder and (not e.copied or ~e.mode & 0o500) for e in entries)
