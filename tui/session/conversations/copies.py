"""Tell which traces hold nothing that another lacks, so that a conversation counts once.

A fork starts as a copy of its parent, and a full disk or a kill may cut that copy short. Traces of
earlier releases also have a copy for each time that a conversation was continued.
"""

import contextlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent.conversation import trace

Headers = dict[Path, dict[str, Any]]


class Copies:
    def __init__(self, headers: Headers) -> None:
        """`headers` are those of the traces to look at, the newest first."""
        self.headers = headers
        self._whole: dict[Path, Path] = {}  # for a trace, another that holds all of it
        self._continues: dict[Path, Path] = {}
        self._forks: set[Path] = set()
        by_id = {path.stem: path for path in headers}
        for path, header in headers.items():
            if parent := by_id.get(str(header.get("parent"))):
                with contextlib.suppress(OSError):
                    self._relate(path, parent, cut=is_cut(path, header))

    def _relate(self, path: Path, parent: Path, *, cut: bool) -> None:
        for ours, theirs in itertools.zip_longest(_events(path), _events(parent)):
            if cut or ours is None:
                break
            if theirs is None:
                self._continues[path] = parent
                self._whole.setdefault(parent, path)
                return
            if not _same(ours, theirs):
                self._forks.add(path)
                return
        self._whole[path] = parent

    def whole(self, path: Path) -> Path:
        """The trace that has the most of this one's conversation."""
        return _end_of(path, self._whole)

    def is_fork(self, path: Path) -> bool:
        return _end_of(path, self._continues) in self._forks


def is_cut(path: Path, header: dict[str, Any]) -> bool:
    """It has fewer events than it was to start with."""
    copied = header.get("copied")
    return (
        isinstance(copied, int)
        and sum(1 for _ in itertools.islice(_events(path), max(0, copied))) < copied
    )


def _end_of(path: Path, links: dict[Path, Path]) -> Path:
    for _ in links:  # no more often, as headers that were edited may form a circle
        if path not in links:
            break
        path = links[path]
    return path


def _events(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from (line for line in itertools.islice(file, 1, None) if line.endswith(b"\n"))


def _same(one: bytes, other: bytes) -> bool:
    """A copy that a later release wrote has that release's fields too."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return one == other or _event(one) == _event(other)
    return False


def _event(line: bytes) -> object:
    return trace.event_from(json.loads(line))
