"""Copies of a workspace's files, in a private store of git objects.

It has no repository, so no git program, config, attribute, filter or hook has a part in it.
"""

import contextlib
import errno
import functools
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agent.support.files import write_bytes
from tools.workspace.saving import save

LARGEST = 50 * 2**20  # bytes of a file that is copied
NO_COPY = "?"  # starts the id of a file or folder whose content is not in the store


class Entry(NamedTuple):
    """A file, a symlink or a folder, as it was at one time."""

    mode: int
    id: str = ""  # of its content; a folder has none
    size: int = 0
    uid: int = -1
    gid: int = -1
    inode: int = 0

    @property
    def folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def copied(self) -> bool:
        return not self.id.startswith(NO_COPY)


def entry_of(data: list[Any] | None) -> Entry | None:
    return Entry(*data) if data else None


def same(one: Entry | None, other: Entry | None) -> bool:
    """The owner is left out, as only root can put that back."""
    return (one and one[:2]) == (other and other[:2])


class Store:
    def __init__(self, workspace: Path, folder: Path) -> None:
        self.workspace, self.folder = workspace, folder
        self.added = 0  # bytes that were given to `add`

    @functools.cached_property
    def _objects(self) -> Any:
        from dulwich.object_store import DiskObjectStore

        # Compressing would make the first snapshot of a folder of photos ten times slower.
        return DiskObjectStore(self.folder / "objects", loose_compression_level=0)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Whoever writes holds this, as several programs may work in one workspace."""
        from filelock import FileLock

        for folder in (self.folder.parent, self.folder, self.folder / "objects"):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.folder / "lock"):
            yield

    def add(self, data: bytes, *, keep: bool = True) -> str:
        from dulwich.objects import Blob

        blob = Blob.from_string(data)
        id = blob.id.decode()
        file = self.folder / "objects" / id[:2] / id[2:]
        if keep and not file.exists():
            file.with_suffix(".lock").unlink(missing_ok=True)  # left by a program that was killed
            self._objects.add_object(blob)
            self.added += len(data)
        return id

    def content(self, id: str) -> bytes:
        from dulwich.errors import FileFormatException

        try:
            return bytes(self._objects[id.encode()].data)
        except (KeyError, FileFormatException):
            raise OSError(errno.ENOENT, "its copy is no longer in the store") from None

    def keep_only(self, ids: set[str]) -> None:
        for id in list(self._objects):
            if id.decode() not in ids:
                self._objects.delete_loose_object(id)

    def read(self, path: str, *, keep: bool = True) -> Entry | None:
        """What is at a path now. With `keep`, its content goes into the store."""
        file = self.workspace / path
        status = status_of(str(file)) if _direct(file) else None
        return status and self.entry(path, status, keep=keep)

    def entry(self, path: str, status: os.stat_result, *, keep: bool = True) -> Entry:
        file, data = self.workspace / path, None
        entry = Entry(status.st_mode, uid=status.st_uid, gid=status.st_gid, inode=status.st_ino)
        if entry.folder:
            return entry
        with contextlib.suppress(OSError):  # it is not ours to read, or has just gone
            if stat.S_ISLNK(entry.mode):
                data = os.fsencode(os.readlink(file))
            elif stat.S_ISREG(entry.mode) and status.st_size <= LARGEST:
                data = file.read_bytes()
        if data is None:
            return entry._replace(id=f"{NO_COPY}{status.st_mtime_ns}", size=status.st_size)
        return entry._replace(id=self.add(data, keep=keep), size=len(data))

    def restore(self, path: str, now: Entry | None, wanted: Entry | None) -> None:
        """Put `wanted` in the place of `now`. Raises OSError."""
        file = self.workspace / path
        if not _direct(file):
            raise OSError(errno.ELOOP, "its folder is now a link")
        data = self.content(wanted.id) if wanted and wanted.id else b""
        kind = stat.S_IFMT(wanted.mode) if wanted else None
        if now and now.folder and kind != stat.S_IFDIR:
            if os.listdir(file) == ["__pycache__"]:
                shutil.rmtree(file / "__pycache__")
            file.rmdir()
        elif now and (kind != stat.S_IFMT(now.mode) or kind == stat.S_IFLNK):
            file.unlink()
        if wanted is None:
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        if kind == stat.S_IFLNK:
            file.symlink_to(os.fsdecode(data))
        elif wanted.folder:
            file.mkdir(exist_ok=True)
        elif not (now and file.exists()) or (
            file.stat().st_nlink > 1 and now.inode != wanted.inode
        ):
            write_bytes(file, data, stat.S_IMODE(wanted.mode))  # not through a link that is new
        elif now.id != wanted.id:
            save(file, data, stat.S_IMODE(wanted.mode))
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.lchown(file, wanted.uid, wanted.gid)
        if kind != stat.S_IFLNK and file.stat().st_mode != wanted.mode:
            file.chmod(stat.S_IMODE(wanted.mode))


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _direct(file: Path) -> bool:
    """No symlink is on the way to it, so it is inside the workspace."""
    return os.path.realpath(file.parent) == str(file.parent)
