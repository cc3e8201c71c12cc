"""The `list_files` tool."""

import itertools
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from agent.calling.results import Nothing
from agent.support.text import listed
from agent.tool import ToolError
from tools.files.base import FileTool
from tools.workspace.paths import plain_name
from tools.workspace.walking import DirEntry, walk

MOST_NAMES = 1_000  # in one listing
MOST_VISITED = 200_000  # to make it
MOST_PROBED = 20_000  # in the folders that it leaves out
GENERATED = ("node_modules", "__pycache__")
NEVER_MEANT = (".git", "__pycache__")


class ListFiles(FileTool):
    name = "list_files"
    description = 'List the files in a folder, or those that match a pattern such as "*.py".'

    def run(self, path: str = ".") -> str:
        folder, pattern = self._split(path)
        matches = _matcher(pattern)
        with self._at(folder) as real:
            if real.is_file():
                raise ToolError("that is a file, not a folder. Use read_file.")
            os.scandir(real).close()  # so that the error says why it cannot be listed
        tree = _Tree(real, pattern)
        visited = list(itertools.islice(tree.names(), MOST_VISITED))
        found = sorted(filter(matches, visited), key=str.casefold)
        names = [name if name.isprintable() else repr(name) for name in found]
        if len(names) > MOST_NAMES:
            names[MOST_NAMES:] = [f"[{len(names) - MOST_NAMES} more. Use a narrower pattern.]"]
        if len(visited) == MOST_VISITED:
            names.append(f"[Stopped after looking at {MOST_VISITED} files.]")
        shallow = pattern != "*" and not tree.depth
        if shallow and not names:
            deeper = self.run(f"{folder}/**/{pattern}")
            return deeper if isinstance(deeper, Nothing) else f"Only in subfolders:\n{deeper}"
        skipped = sorted([*tree.left_out(matches), *tree.links * (not names)])
        note = f"Not looked into: {listed(skipped, 5)}." if skipped else ""
        if not names:
            return Nothing(f"No files. {note}".strip())
        return "\n".join([*names, f"[{note}]"] if note else names)

    def _split(self, path: str) -> tuple[str, str]:
        """The folder that a pattern starts from, and the rest. [id] may be a folder's name."""
        parts = path.strip().split("/")
        for at, part in enumerate(parts):
            if re.search(r"[*?\[{]|[@!+]\(", part):
                with self._at("/".join(parts[: at + 1])) as real:
                    if not os.path.exists(real):
                        return "/".join([*parts[:at], "."]), "/".join(parts[at:])
        return path, "*"


def _matcher(pattern: str) -> Callable[[str], bool]:
    from wcmatch import glob

    if ".." in pattern.split("/"):
        raise ToolError("a pattern cannot hold .. after a wildcard.")
    # **.py is no glob, but it is meant as **/*.py.
    pattern = re.sub(r"(^|/)\*\*(?=[^/*])", r"\1**/*", plain_name(pattern))
    flags = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.DOTGLOB | glob.IGNORECASE
    try:
        readings = [pattern, pattern.replace("[", r"\[")]
        compiled = glob.compile(readings, flags=flags | glob.FORCEUNIX)
    except Exception:
        raise ToolError("that pattern has too many alternatives. Use a simpler one.") from None
    return lambda name: compiled.match(plain_name(name))


class _Tree:
    """Hidden, generated and linked folders are not entered. The first two are, if named."""

    def __init__(self, top: Path, pattern: str) -> None:
        self.depth = math.inf if "**" in pattern else pattern.rstrip("/").count("/")
        self.links: list[str] = []
        self._top, self._named = os.path.join(top, ""), set(re.split(r"[/{},]", pattern.lower()))
        self._hidden: list[DirEntry] = []
        self._unreadable: list[str] = []

    def names(self) -> Iterator[str]:
        for entry in walk(self._top, self._enters, self._unreadable):
            yield (name := self._name(entry))
            if name.endswith("/") and entry.is_symlink() and self._in_reach(entry):
                self.links.append(name[:-1])

    def left_out(self, matches: Callable[[str], bool]) -> Iterator[str]:
        """The hidden folders that hold a match or are too large to tell, and unreadable ones."""
        visits = itertools.count()
        for folder in self._hidden:
            inside = map(self._name, walk(folder.path, self._in_reach, self._unreadable))
            if any(next(visits) > MOST_PROBED or matches(name) for name in inside):
                yield self._name(folder)[:-1]
        yield from (f"{path[len(self._top) : -1]} (unreadable)" for path in self._unreadable)

    def _enters(self, folder: DirEntry) -> bool:
        hidden = folder.name.startswith(".") or folder.name in GENERATED
        if not hidden or folder.name.lower() in self._named:
            return self._in_reach(folder)
        if self._in_reach(folder) and folder.name not in NEVER_MEANT:
            self._hidden.append(folder)
        return False

    def _in_reach(self, folder: DirEntry) -> bool:
        return folder.path.count(os.sep, len(self._top)) < self.depth

    def _name(self, entry: DirEntry) -> str:
        return entry.path.removeprefix(self._top).replace(os.sep, "/") + "/" * os.path.isdir(entry)
