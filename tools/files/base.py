"""What the file tools have in common."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from agent.tool import Tool, ToolError
from tools.files.nearby import not_there
from tools.workspace.key_files import key_files_of
from tools.workspace.paths import as_on_disk, confine, existing_folder


class FileTool(Tool):
    source = "built-in"

    def __init__(self, workspace: Path) -> None:
        self.workspace = existing_folder(workspace, "workspace")
        self._key_files = key_files_of(self.workspace)  # their secrets are hidden while it is held

    def _name(self, real: Path) -> str:
        return real.relative_to(self.workspace).as_posix()

    @contextlib.contextmanager
    def _at(self, path: str) -> Iterator[Path]:
        try:
            yield confine(
                self.workspace, str(as_on_disk(self.workspace, confine(self.workspace, path)))
            )
        except FileNotFoundError:
            raise ToolError(not_there(path, self.workspace)) from None
        except OSError as error:
            raise ToolError(f"{error.strerror}.") from None


def require_file(real: Path) -> None:
    if real.is_dir():
        raise ToolError("that is a folder, not a file. Use list_files.")
    if real.exists() and not real.is_file():  # opening a pipe would wait for ever
        raise ToolError("that is a pipe, socket or device, not a file.")


def some(names: list[str]) -> str:
    """The first few of what may be many names."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if names[5:] else "")
