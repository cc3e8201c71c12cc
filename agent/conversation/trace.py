"""A trace: a header line, then one event a line, each written as it happens."""

import dataclasses
import json
import os
import stat
import sys
import types
import typing
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agent import events as ev
from agent.conversation.history import History
from agent.keys import redact_data
from agent.support.files import InputError, trying_to, write_bytes
from agent.support.text import as_json

FORMAT, VERSION = "mini-agent-trace", 1
LARGEST = 2**30  # bytes
_READ_AS: dict[Any, Any] = {float: int | float, typing.Literal: str}


def new_id() -> str:
    return os.urandom(4).hex()


@dataclasses.dataclass
class Trace:
    id: str
    events: list[ev.Event]
    warning: str = ""
    header: dict[str, Any] = dataclasses.field(default_factory=dict)
    path: Path | None = None
    size: int | None = None  # of its file when it was read, if more events may be added there
    torn: bool = False  # the file ends in a part of an event


class Writer:
    """Unbuffered, so that whatever has happened is on file when the process is killed."""

    def __init__(
        self,
        path: Path,
        id: str,
        parent: str | None = None,
        after: Trace | None = None,
        **about: Any,
    ) -> None:
        """Start a file, or add to the one that `after` was read from.

        Raises FileExistsError rather than overwrite anything or share a file.
        """
        self.path, self.id = path, id
        self._fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            self._claim(after.size if after else 0)
            if after:
                self._go_on(after)
            else:
                self._write(_header(id, parent) | about)
        except OSError:
            self.close()
            raise

    @property
    def size(self) -> int:
        return os.fstat(self._fd).st_size

    def _claim(self, size: int | None) -> None:
        if not stat.S_ISREG(os.fstat(self._fd).st_mode):
            return
        try:
            if sys.platform == "win32":
                import msvcrt

                os.lseek(self._fd, LARGEST, os.SEEK_SET)  # a lock keeps readers from its bytes
                msvcrt.locking(self._fd, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise FileExistsError(self.path) from None
        if self.size != size:
            raise FileExistsError(self.path)
        self.path.chmod(0o600)

    def _go_on(self, trace: Trace) -> None:
        data = self.path.read_bytes()
        if not json.detect_encoding(data).startswith("utf-8"):
            raise FileExistsError(self.path)
        if trace.torn:
            os.ftruncate(self._fd, data.rfind(b"\n") + 1)
        elif not data.endswith(b"\n"):
            os.write(self._fd, b"\n")

    def write(self, event: ev.Event) -> None:
        if not isinstance(event, ev.PASSING):
            self._write(event.to_dict())

    def _write(self, data: dict[str, Any]) -> None:
        rest = memoryview(_line(data))
        while rest:
            rest = rest[os.write(self._fd, rest) :]

    def close(self) -> None:
        os.close(self._fd)


def _header(id: str, parent: str | None) -> dict[str, Any]:
    kind = {"type": "trace", "format": FORMAT, "version": VERSION}
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return kind | {"id": id, "created": created, "parent": parent}


def _line(data: dict[str, Any]) -> bytes:
    return f"{as_json(redact_data(data))}\n".encode("utf-8", "replace")


def save(events: list[ev.Event], path: Path) -> None:
    """Write a whole trace. It may replace an earlier one, and no other kind of file."""
    if path.exists() and path.stat().st_size:
        check(path)
    lines = [_header(new_id(), None), *(event.to_dict() for event in events)]
    with trying_to(f"write {path}", "Choose another path."):
        write_bytes(path, b"".join(map(_line, lines)), 0o600)


def read(path: Path) -> Trace:
    """Every event up to the first line that is torn or damaged. Nothing is run or loaded."""
    size = path.stat().st_size if os.path.isfile(path) else None  # first, as it may be growing
    lines = _lines(path)
    header = header_of(path, next(lines, (0, ""))[1])
    trace = Trace(str(header.get("id", path.stem)), [], header=header, path=path, size=size)
    history = History()  # refuses events that are out of order
    for number, line in lines:
        try:
            if event := event_from(json.loads(line)):
                history.record(event)
                trace.events.append(event)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            why = str(error) if isinstance(error, Damaged) else "it is no whole event"
            if isinstance(error, IndexError) and event:
                why = f"a `reply` event is missing before this `{event.type}`"
            trace.warning = (
                f"Line {number} of {path.name} is torn or damaged: {why}. It ends there."
            )
            trace.torn = not line.endswith("\n")
            trace.size = size if trace.torn else None
            break
    if isinstance(copied := header.get("copied"), int) and len(trace.events) < copied:
        trace.warning = f"{path.name} is a copy of trace {header.get('parent')} that was cut short."
        trace.size = None
    return trace


class Damaged(ValueError):
    """The message says what an event lacks."""


def check(path: Path) -> None:
    """Raise InputError unless the file starts as a trace."""
    header_of(path, next(_lines(path), (0, ""))[1])


def header_of(path: Path, line: str) -> dict[str, Any]:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        why = f'its first line must be a header with "format": "{FORMAT}"'
        raise InputError(
            f"{path} is not a mini-agent trace: {why}. `mini-agent traces` lists them."
        )
    if "version" not in header:
        raise InputError(f'The header of {path} lacks the field "version". Add it, as {VERSION}.')
    if header.get("version") not in (VERSION, str(VERSION)):
        version = header.get("version")
        raise InputError(f"{path} is a version {version} trace. Upgrade mini-agent to open it.")
    return header


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with trying_to(f"read {path}", "Check the path."):
        if path.stat().st_size > LARGEST or not path.is_file():
            raise InputError(f"{path} is not a file of at most 1 GB, so it is no trace.")
        with path.open("rb") as raw:
            encoding = json.detect_encoding(raw.read(4))
        with path.open(encoding=encoding, errors="replace") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())


def event_from(data: Any) -> ev.Event | None:
    """The event that `to_dict` gave, or None for a type that a later release added."""
    if "type" not in data:
        raise Damaged("the field `type` is missing")
    kind = ev.TYPES.get(data["type"])
    if kind is None:
        return None
    values = {}
    for name, field in kind.__dataclass_fields__.items():  # type: ignore[attr-defined]
        if name in data:
            values[name] = tuple(data[name]) if type(data[name]) is list else data[name]
            if not _is_a(field.type, values[name]):
                raise Damaged(f"the field `{name}` of this `{kind.type}` has the wrong type")
        elif field.default is dataclasses.MISSING:
            raise Damaged(f"this `{kind.type}` lacks the field `{name}`")
    if kind is ev.Nested:
        event_from(data["event"])  # so that a damaged one is refused here
    return kind(**values)


def _is_a(hint: Any, value: Any) -> bool:
    if isinstance(hint, types.UnionType):
        return any(_is_a(option, value) for option in hint.__args__)
    if (origin := getattr(hint, "__origin__", hint)) is tuple:
        return type(value) is tuple and all(_is_a(hint.__args__[0], item) for item in value)
    return isinstance(value, _READ_AS.get(origin, origin))
