"""Put changes to files into words and diffs, with secrets hidden."""

import stat
from collections.abc import Iterable
from pathlib import Path

from agent.calling.observations import LONGEST_DIFF
from agent.keys import redact, redact_cut
from agent.support.files import decode, plain_newlines
from agent.support.text import encodable, listed
from tools.files.diff import diff
from tools.workspace.paths import holds_private_key, is_secret
from tools.workspace.snapshots.store import Entry, Store
from tui.session.undo.journal import Change

LARGEST = 2**20  # bytes of a file whose lines are compared
MOST_NAMED = 20
Changes = Iterable[tuple[str, Change]]


def named(changes: Changes) -> list[tuple[str, Change]]:
    """With names that are fit to show. A folder is named only if nothing in it is."""
    changes = list(changes)
    parents = {path.rpartition("/")[0] for path, _ in changes}
    return [
        (redact(encodable(path)) + "/" * folder, change)
        for path, change in changes
        if not ((folder := all(e.folder for e in change.ends)) and path in parents)
    ]


def names(changes: dict[str, Change], most: int = MOST_NAMED) -> str:
    return listed((name for name, _ in named(changes.items())), most)


def word_for(change: Change) -> str:
    return "created" if not change.before else "edited" if change.after else "deleted"


def diffs_of(changes: Changes, store: Store, longest: int = LONGEST_DIFF) -> list[str]:
    parts: list[str] = []
    size = 0
    for name, change in (shown := named(changes)):
        if size > longest:
            parts.append(f"Not shown: {listed((n for n, _ in shown[len(parts) :]), MOST_NAMED)}")
            break
        parts.append(text := redact(_diff(name, change, store)))
        if len(text) > longest:
            parts[-1] = redact_cut(text[:longest], end=True) + "\n[The rest is not shown.]"
        size += len(text) + 200  # so that a thousand small files are not all read
    return parts


def _diff(name: str, change: Change, store: Store) -> str:
    before, after, title = change.before, change.after, f"{word_for(change).title()} {name}"
    if before and after and before.mode != after.mode:
        title += f" ({stat.filemode(before.mode)} → {stat.filemode(after.mode)})"
    if before and not before.copied:
        return f"{title}: there is no copy, so this cannot be undone"
    old, new = _text(name, before, store), _text(name, after, store)
    if old is None or new is None or old == new:
        return title
    return f"{title}\n" + diff(old, new, "").split("\n", 2)[-1]


def _text(name: str, entry: Entry | None, store: Store) -> str | None:
    """None if it is not to be shown."""
    if entry is None or entry.folder:
        return ""
    if not entry.copied or entry.size > LARGEST or is_secret(Path(name)):
        return None
    try:
        data = store.content(entry.id)
    except OSError:
        return None
    text = "\0" if holds_private_key(data) else plain_newlines(decode(data).text)
    if stat.S_ISLNK(entry.mode):
        text = f"a link to {text}\n"
    return None if "\0" in text else redact(text)  # before a diff parts the lines of a secret
