"""A throw-away copy of a task's workspace."""

import contextlib
import os
import shutil
import stat
from pathlib import Path

from agent.support.files import InputError
from tools.workspace.paths import existing_folder
from tools.workspace.walking import walk

MOST_FILES = 20_000
LARGEST = 500 * 2**20  # bytes in all
LEFT_OUT = (".git", ".venv", "node_modules", "__pycache__")


class Original:
    """The files of a workspace. `hidden` ones, which hold the answers, are never copied."""

    def __init__(self, folder: Path, hidden: set[Path]) -> None:
        self.folder = existing_folder(folder, "workspace")
        self._paths: list[Path] = []
        size = 0
        for path in map(Path, walk(self.folder, lambda inner: inner.name not in LEFT_OUT)):
            if path.name in LEFT_OUT and path.is_dir():
                continue
            size += path.lstat().st_size
            if size > LARGEST or len(self._paths) >= MOST_FILES:
                raise InputError(
                    f"The workspace {self.folder} has over {MOST_FILES:,} files or "
                    f"{LARGEST // 2**20} MB, and each task gets a copy. Pass a smaller --workspace."
                )
            self._paths += [path] * (path not in hidden)

    def copy_to(self, scratch: Path) -> None:
        try:
            _empty(scratch)
            for path in self._paths:
                copy = scratch / path.relative_to(self.folder)
                if path.is_symlink():
                    self._link(path, copy, scratch)
                elif path.is_dir():
                    copy.mkdir()
                elif path.is_file():
                    shutil.copy2(path, copy)
        except OSError as error:
            raise InputError(f"Cannot copy {error.filename}: {error.strerror}.") from None

    def _link(self, link: Path, copy: Path, scratch: Path) -> None:
        """A link is kept only if it leads into the copy, so that the original stays safe."""
        with contextlib.suppress(ValueError):
            copy.symlink_to(scratch / Path(os.path.realpath(link)).relative_to(self.folder))


def _empty(scratch: Path) -> None:
    for inner in walk(scratch):
        if inner.is_dir(follow_symlinks=False):  # a task may have made it read-only
            os.chmod(inner, stat.S_IRWXU)
    for entry in list(scratch.iterdir()):  # the folder itself stays, as a server may be in it
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
