"""The `list_files` tool."""

import contextlib
import fnmatch
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from agent.tool import ToolError
from tools.files.base import FileTool
from tools.files.workspace import confine

MOST_NAMES = 1_000  # in one listing
MOST_VISITED = 200_000  # to make it


class ListFiles(FileTool):
    name = "list_files"
    description = 'List the files in a folder, or those that match a pattern such as "*.py".'

    def run(self, path: str = ".") -> str:
        with self._at(path) as real:
            pattern, deep = "*", False
            if not real.exists() and any(sign in real.name for sign in "*?["):
                deep = "**" in (real.parent.name, real.name)
                folder = real.parent.parent if real.parent.name == "**" else real.parent
                real, pattern = confine(self.workspace, str(folder)), real.name
            if real.is_file():
                raise ToolError("that is a file, not a folder.")
            visited = list(itertools.islice(_names(real, deep), MOST_VISITED))
        names = [
            name if name.isprintable() else repr(name)
            for name in sorted(visited, key=str.casefold)
            if fnmatch.fnmatchcase(name.rstrip("/").rpartition("/")[2].lower(), pattern.lower())
        ]
        if len(names) > MOST_NAMES:
            names[MOST_NAMES:] = [f"[{len(names) - MOST_NAMES} more. Use a narrower pattern.]"]
        if len(visited) == MOST_VISITED:
            names.append(f"[Stopped after looking at {MOST_VISITED} files.]")
        return "\n".join(names) or "No files."


def _names(folder: Path, deep: bool) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            yield entry.name + "/" * os.path.isdir(entry)
            skipped = entry.name.startswith(".") or entry.name in ("node_modules", "__pycache__")
            if deep and not skipped and entry.is_dir(follow_symlinks=False):
                with contextlib.suppress(OSError):
                    yield from (f"{entry.name}/{name}" for name in _names(Path(entry), deep))
