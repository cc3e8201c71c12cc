"""Walk a folder, and tell what git ignores in it."""

import contextlib
import itertools
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from agent.support.files import InputError, read_text

LARGEST = 8 * 2**20  # bytes of a .gitignore
MOST_NEAR = 2_000  # folders
GENERATED = {".git", "node_modules", "__pycache__", ".venv", "venv"}
DirEntry = os.DirEntry[str]


def walk(
    top: Path | str,
    enter: Callable[[DirEntry], object] = lambda folder: True,
    unreadable: list[str] | None = None,
    *,
    nearest_first: bool = False,
) -> Iterator[DirEntry]:
    """All that is in a folder, by name, and in each folder that `enter` allows. No link is entered.

    A folder comes before what it holds. `unreadable` gets those that cannot be listed.
    """

    def inside(folder: str) -> list[DirEntry]:
        try:
            return sorted(os.scandir(folder), key=attrgetter("name"))
        except OSError:
            if unreadable is not None:
                unreadable.append(f"{folder}/")
            return []

    waiting = deque(inside(str(top)))
    while waiting:
        yield (entry := waiting.popleft())
        if entry.is_dir(follow_symlinks=False) and enter(entry):
            if nearest_first:
                waiting.extend(inside(entry.path))
            else:
                waiting.extendleft(reversed(inside(entry.path)))


def near_the_top(workspace: Path) -> Iterator[DirEntry]:
    """For a search that is made around every call, and so cannot go through a huge tree."""
    count = itertools.count(1)

    def enter(folder: DirEntry) -> bool:
        return folder.name not in GENERATED and next(count) < MOST_NEAR

    return walk(workspace, enter, nearest_first=True)


class _Rules(NamedTuple):
    folder: str  # with its slash
    spec: Any
    clues: re.Pattern[str]  # a name with none of these fits no pattern, which is quick to see


class GitIgnore:
    """What git ignores under `start`. If that is ignored itself, only the rules in it count."""

    def __init__(self, start: Path, workspace: Path) -> None:
        top = next((f for f in (start, *start.parents) if os.path.exists(f / ".git")), workspace)
        above = [r for f in start.parents if f.is_relative_to(top) for r in _rules_of(str(f))]
        named = start.is_file() or _fits(f"{start}/", above)
        self._rules = {str(start.parent): [] if named else above}  # by folder, the nearest first

    def ignores(self, path: str) -> bool:
        """A folder's path ends with a slash."""
        return _fits(path, self._rules_in(os.path.dirname(path.rstrip("/"))))

    def enters(self, folder: DirEntry) -> bool:
        return folder.name != ".git" and not self.ignores(f"{folder.path}/")

    def _rules_in(self, folder: str) -> list[_Rules]:
        if folder not in self._rules:
            self._rules[folder] = _rules_of(folder) + self._rules_in(os.path.dirname(folder))
        return self._rules[folder]


def _rules_of(folder: str) -> list[_Rules]:
    lines = []
    for file in (f"{folder}/.git/info/exclude", f"{folder}/.gitignore"):
        with contextlib.suppress(InputError):
            lines += read_text(Path(file), LARGEST).split("\n") if os.path.isfile(file) else []
    if not (lines := [line for line in lines if line.strip() and not line.startswith("#")]):
        return []
    from pathspec import GitIgnoreSpec

    words = (re.findall(r"[\w.-]+", line.partition("[")[0]) for line in lines)
    clues = re.compile("|".join({re.escape(max(each, key=len, default="")) for each in words}))
    try:
        return [_Rules(os.path.join(folder, ""), GitIgnoreSpec.from_lines(lines), clues)]
    except ValueError:
        return []


def _fits(path: str, rules: list[_Rules]) -> bool:
    """The nearest .gitignore that has a word on the path decides."""
    for folder, spec, clues in rules:
        name = path.removeprefix(folder)
        if clues.search(name) and (verdict := spec.check_file(name).include) is not None:
            return bool(verdict)
    return False
