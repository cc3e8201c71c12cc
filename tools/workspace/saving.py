"""Change a user's file: one writer at a time, and so that it stays the same file."""

import contextlib
import errno
import os
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from agent.support.files import write_bytes

PATIENCE = 20.0  # seconds that a writer waits for another process
_turns: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """For reading a file and writing it back. The lock is on its folder, so it leaves no file."""
    with _turns[folder], contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            deadline = time.monotonic() + PATIENCE
            while _is_taken(descriptor):
                if time.monotonic() > deadline:
                    raise OSError(errno.EBUSY, "another program has locked the folder")
                time.sleep(0.01)
        yield


def _is_taken(descriptor: int) -> bool:
    """Takes the lock if it is free. A network file system may have no such locks."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


def save(file: Path, data: bytes, mode: int | None = None) -> None:
    """The file keeps its owner, group, ACL and hard links. A failure leaves what it held."""
    if not file.exists() or _is_like_a_new_one(file):
        return write_bytes(file, data, mode)
    before, old = file.stat().st_mode & 0o7777, file.read_bytes()
    # If the program is killed in the middle, this copy is what is left of the old text.
    beside = file.parent if os.access(file.parent, os.W_OK) else tempfile.gettempdir()
    copy = Path(beside, f".{file.name[:40]}.{os.urandom(3).hex()}.mini-agent.old")
    write_bytes(copy, old, 0o600)
    try:
        if not os.access(file, os.W_OK):
            file.chmod(before | 0o200)
        _overwrite(file, data)
    except OSError:
        if file.read_bytes() != old:
            _overwrite(file, old)
        copy.unlink()
        raise
    copy.unlink()
    if file.stat().st_mode & 0o7777 != (wanted := before if mode is None else mode):
        with contextlib.suppress(PermissionError):  # only its owner may
            file.chmod(wanted)
    return None


def _is_like_a_new_one(file: Path) -> bool:
    """Then it can be replaced in one step, and nobody can tell."""
    status, folder = file.stat(), file.parent.stat()
    if sys.platform != "win32" and not (
        status.st_uid == os.geteuid() and status.st_gid == folder.st_gid == os.getegid()
    ):
        return False
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            if set(os.listxattr(file)) - {"security.selinux"}:
                return False
    alone = status.st_nlink == 1 and status.st_dev == folder.st_dev  # and not mounted by itself
    return alone and os.access(file.parent, os.W_OK)


def _overwrite(file: Path, data: bytes) -> None:
    """It is cut short only at the end, so that the old text still has its room on a full disk."""
    with file.open("r+b") as stream:
        stream.write(data)
        stream.truncate()
