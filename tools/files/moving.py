"""The `copy_file` and `move_file` tools, so that no file has to be retyped."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any

from agent.calling.context import CALL
from agent.tool import ToolError
from tools.files.base import require_file
from tools.files.changing import ChangingTool
from tools.workspace.paths import confine, is_secret


class CopyFile(ChangingTool):
    name = "copy_file"
    description = "Copy a file to a new path."
    moves = False

    def targets(self, args: dict[str, Any]) -> list[Path]:
        with contextlib.suppress(ToolError), self._at(str(args.get("path", ""))) as old:
            return [old] * self.moves + [self._new(old, str(args.get("to", "")))]
        return []

    def preview(self, args: dict[str, Any]) -> str:
        return f"{'Move' if self.moves else 'Copy'} {args['path']}\nto {args['to']}"

    def run(self, path: str, to: str) -> str:
        if call := CALL.get():
            call.changed = ()
        with self._at(path) as old:
            require_file(old)
            old.stat()
            if (self.workspace / path.strip()).is_symlink():
                raise ToolError(f"that is a link to {self._name(old)}. Name the file itself.")
            if os.path.lexists(new := self._new(old, to)):
                raise ToolError(f"{self._name(new)} exists already. Choose another path.")
            if is_secret(self._name(old)) and not is_secret(self._name(new)):
                raise ToolError("under that name, the secrets in this file would not be protected.")
            new.parent.mkdir(parents=True, exist_ok=True)
            try:
                (shutil.move if self.moves else shutil.copy2)(old, new)
            except OSError:
                new.unlink(missing_ok=True)  # half a copy
                raise
        if call:
            gone = [{"path": self._name(old), "change": "deleted"}] * self.moves
            call.changed = (*gone, {"path": self._name(new), "change": "created"})
        return f"{'Moved' if self.moves else 'Copied'} {self._name(old)} to {self._name(new)}."

    def _new(self, old: Path, to: str) -> Path:
        new = confine(self.workspace, to)
        return new / old.name if to.endswith("/") or new.is_dir() else new


class MoveFile(CopyFile):
    name = "move_file"
    description = "Move or rename a file."
    moves = True
