"""What the tools that change a file have in common: the diff, the approval and the write."""

import contextlib
import os
from pathlib import Path
from typing import Any

from agent.calling.context import CALL
from agent.support.files import Decoded, decode, plain_newlines
from agent.tool import ToolError
from tools.files.base import FILE_NAME, FileTool, require_file
from tools.files.diff import diff
from tools.files.versions import drops_unseen_lines, known, make_known, version_of
from tools.workspace.documents import is_document, source_of
from tools.workspace.saving import locked, save

LARGEST = 8 * 2**20  # characters of one write, and bytes of a file that is edited


class ChangingTool(FileTool):
    changes = preview_changes = restores_secrets = True
    cue = FILE_NAME

    def __init__(self, workspace: Path) -> None:
        super().__init__(workspace)
        self.shown: dict[Path, str] = {}  # the version of each file in its last preview

    def _new_bytes(self, real: Path, args: dict[str, Any]) -> tuple[bytes, str]:
        """What the file will hold, and a note for the model."""
        raise NotImplementedError

    def targets(self, args: dict[str, Any]) -> list[Path]:
        """The files that the call would change, if it is allowed to."""
        with contextlib.suppress(ToolError), self._at(str(args.get("path", ""))) as real:
            return [real]
        return []

    def preview(self, args: dict[str, Any]) -> str:
        try:
            with self._at(args["path"]) as real:
                _require_text(real, args["path"])
                self.shown[real] = version_of(real)
                return self._diff(real, self._new_bytes(real, args)[0])
        except ToolError as error:
            return f"Change {args['path']}\nIt will be refused: {error}"

    def _write(self, args: dict[str, Any]) -> tuple[str, str]:
        """Returns the note for the model, and the diff."""
        if call := CALL.get():
            call.changed = ()  # a write that fails changes nothing
        with self._at(args["path"]) as real:
            _require_text(real, args["path"])
            # Renaming over a read-only file would succeed, against its owner's wish.
            if real.exists() and not (os.access(real, os.W_OK) and real.stat().st_mode & 0o222):
                raise ToolError("that file is read-only.")
            if not real.parent.exists():
                self._new_bytes(real, args)  # so that a call which is refused makes no folder
                real.parent.mkdir(parents=True, exist_ok=True)
            with locked(real.parent):
                name, before = self._name(real), version_of(real)
                data, note = self._new_bytes(real, args)
                diff, change = self._diff(real, data), _change(real, data)
                approved = self.shown.pop(real, before)
                whole = "content" in args and not args["append"]  # it drops a newer edit too
                if whole and change == "edited":
                    self._check_known(real, before, approved, args["content"])
                if version_of(real) != before:  # an editor takes no lock
                    raise ToolError("somebody saved the file just now. Read it again.")
                save(real, data)
                if whole or change == "created" or known(name).get("version") == before:
                    make_known(name, version=version_of(real))
        if call:
            call.diff, call.changed = diff, ({"path": name, "change": change},) if change else ()
        return note, diff

    def _check_known(self, real: Path, version: str, approved: str, content: str) -> None:
        """Refuse to replace what neither the model nor the person who approved has seen."""
        again = "Nothing was written. Read it again with read_file, and keep what is new in it."
        if approved != version:
            raise ToolError(f"the file has changed since this was approved. {again}")
        if (seen := known(self._name(real)).get("version")) not in (None, version):
            raise ToolError(f"the file has changed since you last saw it. {again}")
        old = "" if seen else self._text(real)
        if "\0" not in old and drops_unseen_lines(real.name, old, content):
            raise ToolError(f"the file holds lines that you have not seen. {again}")

    def _decoded(self, real: Path, data: bytes) -> Decoded:
        """In the encoding that the model has named for the file, if it has."""
        return decode(data, known(self._name(real)).get("encoding", ""))

    def _text(self, real: Path) -> str:
        small = real.stat().st_size <= LARGEST
        return plain_newlines(self._decoded(real, real.read_bytes()).text) if small else "\0"

    def _diff(self, real: Path, data: bytes) -> str:
        name, new = self._name(real), plain_newlines(self._decoded(real, data).text)
        if not real.exists():
            return diff(None, new, name)
        if "\0" in (old := self._text(real)):
            return f"Replaces a binary or very large file.\n{diff('', new, name)}"
        return diff(old, new, name)


def _require_text(real: Path, path: str) -> None:
    require_file(real)
    if source_of(path) != path or is_document(real):
        raise ToolError("a document's text can only be read. Write to a .md or .csv file.")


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
