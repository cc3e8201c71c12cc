"""The index of a folder, kept up to date note by note. It may be shared by several programs."""

import contextlib
import os
import time
from pathlib import Path

from agent.keys import redact
from agent.support.files import InputError, read_decoded
from agent.support.text import digest, encodable
from tools.search.index import Index, report
from tools.search.notes import LARGEST_NOTE, Paragraph, paragraphs, passages
from tools.workspace.documents import SOURCES, is_document, read_document
from tools.workspace.paths import Stamp

KNOWLEDGE = Path(__file__).with_name("knowledge")
BATCH = 50  # notes that are saved together
UNUSED = 30 * 86_400  # seconds after which an index is deleted


def index_file(folder: Path, store: Path) -> Path:
    """It holds the notes' text, so only its owner may read it."""
    store.mkdir(0o700, parents=True, exist_ok=True)
    file = store / f"{digest(ascii(str(folder)))}-1.db"
    file.touch(0o600)
    for other in store.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - other.stat().st_mtime > UNUSED:
                other.unlink()
    return file


class Library:
    def __init__(self, folder: Path, file: Path | None = None) -> None:
        self.folder, self.index = folder, Index(1, 0.5, file=str(file or ":memory:"))
        self._db, self.changed = self.index.db, False
        self._db.execute("CREATE TABLE IF NOT EXISTS notes(name PRIMARY KEY, stamp, problem)")

    def problems(self) -> list[str]:
        return [said for (said,) in self._db.execute("SELECT problem FROM notes") if said]

    def refresh(self, stamps: dict[str, Stamp]) -> None:
        """If that is stopped, what was read so far is kept."""
        now = {os.fsencode(name): str(stamp) for name, stamp in stamps.items()}
        known = dict(self._db.execute("SELECT name, stamp FROM notes"))
        changed = [name for name in now | known if now.get(name) != known.get(name)]
        for at in range(0, len(changed), BATCH):
            read = {}
            for done, name in enumerate(changed[at : at + BATCH], at):
                report("files", done, len(changed))
                read[name] = self._read(os.fsdecode(name)) if name in now else ([], "")
            with self._db:
                for name, (found, problem) in read.items():
                    self._replace(name, now.get(name, ""), found, problem)
        if changed:
            with self._db:
                self._db.execute("DELETE FROM vectors WHERE hash NOT IN (SELECT hash FROM rows)")
        self.changed = bool(changed)

    def _replace(self, name: bytes, stamp: str, found: list[Paragraph], problem: str) -> None:
        self._db.execute("DELETE FROM notes WHERE name = ?", [name])
        self.index.remove(name)
        if stamp:
            self._db.execute("INSERT INTO notes VALUES (?, ?, ?)", (name, stamp, problem))
        for each in found:
            title = each.note.rpartition(".")[0]
            self.index.add(each, each.text, f"{title} {each.heading}", file=name)

    def _read(self, name: str) -> tuple[list[Paragraph], str]:
        file, source, split = self.folder / name, name.lower().endswith(SOURCES), paragraphs
        if self.folder == KNOWLEDGE:  # ours, so there is no encoding to detect and no secret
            return list(paragraphs(file.read_text("utf-8"), "")), ""
        try:
            if source or is_document(file):
                (text, _, doubt), split = read_document(file), passages
            else:
                text, _, doubt = read_decoded(file, LARGEST_NOTE)
        except (InputError, OSError) as error:
            return [], encodable(f"Not searched: {error}")
        found = split(redact(text), encodable(name) + "#text" * source)
        return list(found), doubt and f"Perhaps misread: {encodable(name)}. {doubt}"
