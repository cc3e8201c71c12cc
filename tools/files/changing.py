"""What the tools that change a file have in common: the diff, the approval and the write."""

import contextlib
import os
from pathlib import Path
from typing import Any

from agent.calling.observations import RUNNING
from agent.files import decode, plain_newlines
from agent.tool import ToolError
from tools.files.base import FileTool, require_file
from tools.files.nearby import FILE_NAME
from tools.workspace.saving import locked, save

LARGEST = 8 * 2**20  # characters of one write, and bytes of a file that is edited
Stamp = tuple[int, int, int] | None


class ChangingTool(FileTool):
    changes = preview_changes = True
    cue = FILE_NAME

    def __init__(self, workspace: Path) -> None:
        super().__init__(workspace)
        self.shown: dict[Path, Stamp] = {}  # each file as it was in its last preview

    def _new_bytes(self, real: Path, args: dict[str, Any]) -> tuple[bytes, str]:
        """What the file will hold, and a note for the model."""
        raise NotImplementedError

    def _replaces(self, args: dict[str, Any]) -> bool:
        """Whether the call drops all that the file holds now, a newer edit included."""
        return False

    def target(self, args: dict[str, Any]) -> Path | None:
        """The file that the call would change, if it is allowed to."""
        with contextlib.suppress(ToolError), self._at(str(args.get("path", ""))) as real:
            return real
        return None

    def preview(self, args: dict[str, Any]) -> str:
        try:
            with self._at(args["path"]) as real:
                self.shown[real] = _stamp(real)
                return self._diff(real, self._new_bytes(real, args)[0])
        except ToolError as error:
            return f"Change {args['path']}\nIt will be refused: {error}"

    def _write(self, args: dict[str, Any]) -> tuple[str, str]:
        """Returns the note for the model, and the diff."""
        if call := RUNNING.get():
            call.changed = ()  # a write that fails changes nothing
        with self._at(args["path"]) as real:
            require_file(real)
            # Renaming over a read-only file would succeed, against its owner's wish.
            if real.exists() and not (os.access(real, os.W_OK) and real.stat().st_mode & 0o222):
                raise ToolError("that file is read-only.")
            if not real.parent.exists():
                self._new_bytes(real, args)  # so that a call which is refused makes no folder
                real.parent.mkdir(parents=True, exist_ok=True)
            with locked(real.parent):
                data, note = self._new_bytes(real, args)
                change = _change(real, data)
                moved_on = self.shown.pop(real, _stamp(real)) != _stamp(real)
                if moved_on and change and self._replaces(args):
                    raise ToolError("the file has changed since this was approved. Read it again.")
                diff = self._diff(real, data)
                save(real, data)
        if call:
            name = real.relative_to(self.workspace).as_posix()
            call.diff, call.changed = diff, ({"path": name, "change": change},) if change else ()
        return note, diff

    def _diff(self, real: Path, data: bytes) -> str:
        from tools.files.diff import diff

        name, new = str(real.relative_to(self.workspace)), plain_newlines(decode(data).text)
        if not real.exists():
            return diff(None, new, name)
        old = decode(real.read_bytes()).text if real.stat().st_size <= LARGEST else "\0"
        if "\0" in old:
            return f"Replaces a binary or very large file.\n{diff('', new, name)}"
        return diff(plain_newlines(old), new, name)


def line_end_of(*texts: str) -> str:
    """The commonest kind of line end, in the first of the texts that has any."""
    for text in texts:
        crlf = text.count("\r\n")
        counts = {"\n": text.count("\n") - crlf, "\r\n": crlf, "\r": text.count("\r") - crlf}
        if any(counts.values()):
            return max(counts, key=counts.__getitem__)
    return "\n"


def _change(file: Path, data: bytes) -> str:
    if not file.exists():
        return "created"
    return "" if file.stat().st_size == len(data) and file.read_bytes() == data else "edited"


def _stamp(file: Path) -> Stamp:
    status = file.stat() if file.exists() else None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)
