"""The `list_files` tool."""

import itertools
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from agent.calling.results import Nothing
from agent.tool import ToolError
from tools.files.base import FileTool, some
from tools.workspace.paths import plain_name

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
            walk = _Walk(pattern)
            visited = list(itertools.islice(walk.names(real, "", walk.depth), MOST_VISITED))
        found = sorted(filter(matches, visited), key=str.casefold)
        names = [name if name.isprintable() else repr(name) for name in found]
        if len(names) > MOST_NAMES:
            names[MOST_NAMES:] = [f"[{len(names) - MOST_NAMES} more. Use a narrower pattern.]"]
        if len(visited) == MOST_VISITED:
            names.append(f"[Stopped after looking at {MOST_VISITED} files.]")
        shallow = pattern != "*" and not walk.depth
        if shallow and not names:
            deeper = self.run(f"{folder}/**/{pattern}")
            return deeper if isinstance(deeper, Nothing) else f"Only in subfolders:\n{deeper}"
        skipped = sorted([*walk.hidden_with(matches), *walk.unreadable, *walk.links * (not names)])
        note = f"Not looked into: {some(skipped)}." if skipped else ""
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
        compiled = glob.compile(
            [pattern, pattern.replace("[", r"\[")], flags=flags | glob.FORCEUNIX
        )
    except Exception:
        raise ToolError("that pattern has too many alternatives. Use a simpler one.") from None
    return lambda name: compiled.match(plain_name(name))


class _Walk:
    """Hidden, generated and linked folders are not entered. The first two are, if named."""

    def __init__(self, pattern: str) -> None:
        self.depth = math.inf if "**" in pattern else pattern.rstrip("/").count("/")
        self.links: list[str] = []
        self.unreadable: list[str] = []
        self._hidden: list[tuple[Path, str, float]] = []
        self._named = set(re.split(r"[/{},]", pattern.lower()))

    def names(self, folder: Path, prefix: str, depth: float, every: bool = False) -> Iterator[str]:
        with os.scandir(folder) as entries:
            for entry in entries:
                yield (name := prefix + entry.name + "/" * os.path.isdir(entry))
                if not (depth and name.endswith("/")):
                    continue
                hidden = entry.name.startswith(".") or entry.name in GENERATED
                if entry.is_symlink():
                    self.links.append(name[:-1])
                elif hidden and not every and entry.name.lower() not in self._named:
                    self._hidden.append((Path(entry), name, depth - 1))
                else:
                    yield from self._inside(Path(entry), name, depth - 1, every)

    def hidden_with(self, matches: Callable[[str], bool]) -> Iterator[str]:
        """The hidden folders that hold a match, or are too large to tell."""
        visits = itertools.count()
        for folder, name, depth in self._hidden:
            inside = () if folder.name in NEVER_MEANT else self._inside(folder, name, depth, True)
            if any(next(visits) > MOST_PROBED or matches(each) for each in inside):
                yield name[:-1]

    def _inside(self, folder: Path, name: str, depth: float, every: bool) -> Iterator[str]:
        try:
            yield from self.names(folder, name, depth, every)
        except OSError:
            self.unreadable.append(f"{name[:-1]} (unreadable)")
