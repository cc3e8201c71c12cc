"""Move the files back or forward through recorded changes, and say what was done."""

import contextlib
import errno
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agent.support.threads import in_thread
from tools.workspace.snapshots.store import Entry, same
from tui.session.undo.changes import names
from tui.session.undo.journal import Call, Change, Journal

# It gets a short question and the details. None: nobody is there to answer.
Confirm = Callable[[str, str], Awaitable[bool | None]]
Net = dict[str, Change]  # for each path: what is there, and what is to be there


class Move(NamedTuple):
    call: Call
    path: str
    forward: bool = False

    @property
    def change(self) -> Change:
        return self.call.changes[self.path]

    @property
    def ends(self) -> tuple[Entry | None, Entry | None]:
        before, after = self.change.before, self.change.after
        return (before, after) if self.forward else (after, before)


@dataclass
class Outcome:
    done: Net = field(default_factory=dict)
    left: dict[str, Net] = field(default_factory=dict)  # by the reason
    note: str = ""

    def __str__(self) -> str:
        left = (f"{why}: {names(changes)}." for why, changes in self.left.items())
        lines = [in_words(self.done, "Put back", "Deleted"), *left, self.note]
        return "\n".join(filter(None, lines))


def net(moves: list[Move]) -> Net:
    found: Net = {}
    for move in moves:
        found.setdefault(move.path, Change(*move.ends)).after = move.ends[1]
    return dict(sorted(found.items()))


def in_words(changes: Net, restore: str, delete: str) -> str:
    groups = {
        verb: {path: c for path, c in changes.items() if bool(c.after) is stays}
        for verb, stays in ((restore, True), (delete, False))
    }
    return " ".join(f"{verb}: {names(group)}." for verb, group in groups.items() if group)


async def carry_out(
    journal: Journal, moves: list[Move], state: Literal["undone", "rewound"], confirm: Confirm
) -> Outcome:
    """A change that is taken back gets `state`. A person's own edit needs a yes."""
    wanted, outcome = net(moves), Outcome()
    now = await in_thread(lambda: {path: journal.store.read(path, keep=False) for path in wanted})
    todo = {p: Change(now[p], c.after) for p, c in wanted.items() if not same(now[p], c.after)}
    lost = {p: c for p, c in todo.items() if _no_copy(c.after) or _skipped(wanted[p].before)}
    unexpected = _unexpected(moves, now)
    edited = {p: c for p, c in todo.items() if p in unexpected and p not in lost}
    passed = set(lost)  # so that the next undo goes further back
    if lost:
        outcome.left["There is no copy, so left as it is"] = lost
    if edited:
        details = f"Changed since that step, or too large to keep for a redo: {names(edited)}."
        first, were = names(edited, 1), "were" if len(edited) > 1 else "was"
        if not (yes := await confirm(f"{first} {were} edited since. Overwrite that?", details)):
            outcome.left["Left as it is, with its later edit"] = edited
            passed |= set() if yes is None else set(edited)
    todo = {p: c for p, c in todo.items() if not any(p in left for left in outcome.left.values())}

    def work() -> None:
        with journal.store.locked():
            _restore(journal, moves, todo, outcome)
            failed = {path for left in outcome.left.values() for path in left}
            at = time.time_ns()
            for move in moves:
                if move.path not in failed:
                    move.change.state, move.change.undone_at = "done" if move.forward else state, at
                elif move.path in passed and state == "undone":
                    move.change.state = "left"
            for call in {move.call.name: move.call for move in moves}.values():
                with contextlib.suppress(OSError):  # then the next try finds the files done
                    journal.save(call)

    if moves:
        await in_thread(work)
    return outcome


def _unexpected(moves: list[Move], now: dict[str, Entry | None]) -> set[str]:
    """The files that somebody else has changed after or between the moves, or may have."""
    found, at = set(), dict(now)
    for move in moves:
        there, (expected, then) = at[move.path], move.ends
        if _no_copy(there) or (move.call.cut and there):
            found.add(move.path)
        if not same(there, expected) and (there is now[move.path] or not move.forward):
            found.add(move.path)
        at[move.path] = then
    return {path for path in found if not ((entry := now[path]) and entry.folder)}


def _restore(journal: Journal, moves: list[Move], todo: Net, outcome: Outcome) -> None:
    """Each file is replaced in one step, and only once what it held is in the store."""
    first = {move.path: move for move in reversed(moves)}
    for path, change in todo.items():
        if change.before and change.before.folder:
            with contextlib.suppress(OSError):
                journal.store.restore(path, change.before, _open(change.before))
    gone = [path for path, change in reversed(todo.items()) if not change.after]
    for path in dict.fromkeys([*gone, *todo]):
        change, move = todo[path], first[path]
        try:
            now = journal.store.read(path)
            if not (same(now, _open(change.before)) or same(now, change.after)):
                raise OSError(errno.EBUSY, "it has just changed")
            if not any(same(now, _open(end)) for end in (move.ends[0], change.after)):
                # The way back then leads to the person's edit.
                setattr(move.change, "before" if move.forward else "after", now)
                journal.save(move.call)
            journal.store.restore(path, now, _open(change.after))
            outcome.done[path] = change
        except OSError as error:
            if error.errno != errno.ENOTEMPTY or change.after:  # a folder with other files stays
                outcome.left.setdefault(f"Failed ({error.strerror})", {})[path] = change
    outcome.done = dict(sorted(outcome.done.items()))
    for path, change in reversed(outcome.done.items()):
        if change.after != _open(change.after):
            with contextlib.suppress(OSError):
                journal.store.restore(path, change.after, change.after)


def _open(entry: Entry | None) -> Entry | None:
    """A read-only folder is writable while its files are moved."""
    return entry._replace(mode=entry.mode | 0o700) if entry and entry.folder else entry


def _no_copy(entry: Entry | None) -> bool:
    return bool(entry and not entry.copied)


def _skipped(entry: Entry | None) -> bool:
    return bool(entry and entry.folder and not entry.copied)
