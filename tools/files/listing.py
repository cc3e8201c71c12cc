"""The `list_files` tool."""

import contextlib
import itertools
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from agent.tool import ToolError
from tools.files.base import FileTool
from tools.workspace.paths import plain_name

MOST_NAMES = 1_000  # in one listing
MOST_VISITED = 200_000  # to make it
GENERATED = ("node_modules", "__pycache__")


class ListFiles(FileTool):
    name = "list_files"
    description = 'List the files in a folder, or those that match a pattern such as "*.py".'

    def run(self, path: str = ".") -> str:
        with self._at(path) as real:
            folder, pattern = (path, "*") if real.exists() else _split(path)
        matches = _matcher(pattern)
        with self._at(folder) as real:
            if real.is_file():
                raise ToolError("that is a file, not a folder. Use read_file.")
            walk = _Walk(pattern)
            visited = list(itertools.islice(walk.names(real, walk.depth), MOST_VISITED))
        found = sorted(filter(matches, visited), key=str.casefold)
        names = [name if name.isprintable() else repr(name) for name in found]
        if len(names) > MOST_NAMES:
            names[MOST_NAMES:] = [f"[{len(names) - MOST_NAMES} more. Use a narrower pattern.]"]
        if len(visited) == MOST_VISITED:
            names.append(f"[Stopped after looking at {MOST_VISITED} files.]")
        shallow = pattern != "*" and not walk.depth
        deeper = self.run(f"{folder}/**/{pattern}") if shallow and not names else "No files."
        if not deeper.startswith("No files."):
            return f"Only in subfolders:\n{deeper}"
        if walk.skipped and not names:
            return f"No files. Not looked into: {', '.join(sorted(walk.skipped)[:10])}."
        return "\n".join(names) or "No files."


def _split(path: str) -> tuple[str, str]:
    """The folder that a pattern starts from, and the rest of it."""
    parts = path.strip().split("/")
    at = next((at for at, part in enumerate(parts) if re.search(r"[*?\[{]|[@!+]\(", part)), None)
    if at is None:
        return path, "*"
    return "/".join([*parts[:at], "."]), "/".join(parts[at:])


def _matcher(pattern: str) -> Callable[[str], bool]:
    from wcmatch import glob

    if ".." in pattern.split("/"):
        raise ToolError("a pattern cannot hold .. after a wildcard.")
    # **.py is no glob, but it is meant as **/*.py.
    pattern = re.sub(r"(^|/)\*\*(?=[^/*])", r"\1**/*", plain_name(pattern))
    flags = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.DOTGLOB | glob.IGNORECASE
    try:
        compiled = glob.compile(pattern, flags=flags | glob.FORCEUNIX)
    except Exception:
        raise ToolError("that pattern has too many alternatives. Use a simpler one.") from None
    return lambda name: compiled.match(plain_name(name))


class _Walk:
    def __init__(self, pattern: str) -> None:
        self.depth = math.inf if "**" in pattern else pattern.rstrip("/").count("/")
        self.skipped: set[str] = set()
        self._named = set(re.split(r"[/{},]", pattern.lower()))

    def names(self, folder: Path, depth: float) -> Iterator[str]:
        """Hidden, generated and linked folders are not entered. The first two are, if named."""
        with os.scandir(folder) as entries:
            for entry in entries:
                yield entry.name + "/" * (is_folder := os.path.isdir(entry))
                if not (depth and is_folder):
                    continue
                hidden = entry.name.startswith(".") or entry.name in GENERATED
                if entry.is_symlink() or (hidden and entry.name.lower() not in self._named):
                    self.skipped.add(entry.name)
                    continue
                with contextlib.suppress(OSError):
                    inside = self.names(Path(entry), depth - 1)
                    yield from (f"{entry.name}/{name}" for name in inside)
