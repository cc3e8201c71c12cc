"""Which version of a file the model knows. Observations hold that, so it follows every fork."""

import hashlib
from pathlib import Path

from agent.calling.context import CALL
from agent.conversation.history import History, Run, Step
from agent.keys import redact
from agent.model.paging import callers_window
from tools.workspace.paths import is_secret

LARGEST = 8 * 2**20  # bytes of a file that is hashed


def version_of(file: Path) -> str:
    if not file.is_file():
        return "none"
    status = file.stat()
    if status.st_size > LARGEST or is_secret(file):  # a hash would let a password be guessed
        return f"{status.st_size}-{status.st_mtime_ns}"
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16]


def known(name: str) -> dict[str, str]:
    """The file's "version", and any "encoding" that was named, when the model last saw it."""
    files = [seen.file for seen in list(_history().observations.values())]
    files += [call.file] if (call := CALL.get()) else []
    return next((file for file in reversed(files) if file and file.get("path") == name), {})


def make_known(name: str, **facts: str) -> None:
    if call := CALL.get():
        call.file = {**known(name), "path": name, **facts}


def drops_unseen_lines(name: str, old: str, new: str) -> bool:
    """For a file that the model saw another way, through a command or attached to a task."""
    texts = []
    for entry in _history().entries:
        if isinstance(entry, Run) and entry.attachment and name in entry.task:
            texts.append(entry.attachment.text)
        for action, seen in entry.results() if isinstance(entry, Step) else ():
            if seen.ok and name in (args := "\n".join(map(str, action.args.values()))):
                texts += [args, seen.text]
    given, kept = "\n".join(texts), set(map(str.strip, new.split("\n")))
    lines = [line.strip() for line in redact(old).split("\n")[:5000] if line.strip()]
    saw_it = any(len(line) > 2 and line != name and line in given for line in lines)
    return saw_it and any(line not in kept and line not in given for line in lines)


def _history() -> History:
    window = callers_window()
    return window.history if window else History()
