"""Move the copies that version 0.1 kept of each file, in undo/, into the journal."""

import contextlib
import hashlib
import json
import shutil
import stat
from pathlib import Path

from tools.workspace.snapshots.store import NO_COPY, Entry
from tui.session.undo.journal import Call, Change, Journal


def migrate(journal: Journal) -> None:
    """The old folder goes last, so after an OSError or a kill this only has to run again."""
    old, store = journal.data / "undo" / journal.key, journal.store
    if not old.is_dir():
        return
    with store.locked():
        # An old record has only a digest of what was written. The next state may be that text.
        later: dict[str, Entry | None] = {}
        for file in sorted(old.glob("*.json"), reverse=True):
            with contextlib.suppress(ValueError, LookupError, TypeError, FileNotFoundError):
                record = json.loads(file.read_bytes())
                call = Call("", record["step"], record["call"], record["other"], name=file.stem)
                if record["path"]:
                    path = Path(record["path"]).relative_to(journal.workspace).as_posix()
                    now = later[path] if path in later else store.read(path)
                    plain = now if now and stat.S_ISREG(now.mode) else Entry(stat.S_IFREG | 0o600)
                    before = None
                    if record["before"]:
                        data = file.with_suffix(".before").read_bytes()
                        before = plain._replace(id=store.add(data), size=len(data))
                    later[path] = before
                    if before == now:  # the write failed
                        continue
                    held = store.content(plain.id) if plain.id and plain.copied else None
                    if held is None or hashlib.sha256(held).hexdigest() != record["after"]:
                        now = plain._replace(id=NO_COPY)
                    call.only, call.changes = [path], {path: Change(before, now)}
                journal.save(call)
        shutil.rmtree(old, ignore_errors=True)
    with contextlib.suppress(OSError):
        old.parent.rmdir()
