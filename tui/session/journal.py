"""A record on disk of what the tools changed in one workspace, with a copy of each file as it was.

It lives in the user's data folder, and never touches git.
"""

import contextlib
import hashlib
import json
import shutil
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from agent.files import InputError, write_bytes
from tui.settings import data_folder

VERSION = 1
KEPT = 200  # changes; older ones can no longer be undone


@dataclass(frozen=True)
class Change:
    name: str  # of its files in the journal; these sort by time
    step: str  # the same for all the changes of one step
    call: str  # the id of the action
    path: str = ""  # the file, if a file tool changed one
    before: str | None = None  # a digest of its content; None if there was no file
    after: str | None = None
    other: str = ""  # or else the call of another tool, which cannot be undone


class Journal:
    def __init__(self, workspace: Path, folder: Path | None = None) -> None:
        self.workspace = workspace.resolve()
        self._folder = folder or data_folder() / "undo" / _digest(bytes(self.workspace))[:16]

    def add(
        self, step: str, call: str, *, file: Path | None = None, data: bytes = b"", other: str = ""
    ) -> None:
        """Call it before `file` is given its new `data`. Raises OSError."""
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        change = Change(f"{time.time_ns():020}", step, call, other=other)
        if file:
            change = Change(change.name, step, call, str(file), _content(file), _digest(data))
            if change.before:
                shutil.copyfile(file, self._folder / f"{change.name}.before")
        record = json.dumps({"version": VERSION, **asdict(change)})
        write_bytes(self._folder / f"{change.name}.json", record.encode())
        for old in sorted(self._folder.glob("*.json"))[:-KEPT]:
            self._forget(old.stem)

    def changes(self) -> list[Change]:
        """The oldest first."""
        found = []
        for file in sorted(self._folder.glob("*.json")):
            with contextlib.suppress(OSError, ValueError, TypeError, LookupError):
                record = json.loads(file.read_bytes())
                if record.pop("version") == VERSION:
                    found.append(Change(**record))
        return found

    def edited_since(self, changes: list[Change]) -> list[str]:
        """The files that somebody else has changed, after or between these changes."""
        expected: dict[str, str | None] = {}
        edited = []
        for change in (change for change in changes if change.path):
            if expected.get(change.path, change.before) != change.before:
                edited.append(change.path)
            expected[change.path] = change.after
        edited += [path for path, after in expected.items() if _content(Path(path)) != after]
        return list(dict.fromkeys(edited))

    def put_back(self, changes: list[Change], *, leave: list[str]) -> list[str]:
        """Give each file what it held before the first of these changes. Returns those files."""
        first = {change.path: change for change in reversed(changes) if change.path}
        for path, change in first.items():
            if path in leave:
                continue
            try:
                if Path(path).resolve() != Path(path):
                    raise InputError(f"{path} now leads somewhere else, so it is left alone.")
                if change.before:
                    Path(path).parent.mkdir(parents=True, exist_ok=True)
                    write_bytes(Path(path), (self._folder / f"{change.name}.before").read_bytes())
                else:
                    Path(path).unlink(missing_ok=True)
            except OSError as error:
                raise InputError(f"Cannot put {path} back: {error.strerror}.") from None
        for change in changes:
            if change.path not in leave:
                self._forget(change.name)
        return sorted(path for path in first if path not in leave)

    def _forget(self, name: str) -> None:
        for suffix in ("json", "before"):
            (self._folder / f"{name}.{suffix}").unlink(missing_ok=True)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _content(file: Path) -> str | None:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None
