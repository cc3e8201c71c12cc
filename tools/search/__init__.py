"""Search the user's notes, or a small built-in knowledge base."""

import itertools
import threading
from collections.abc import Callable
from pathlib import Path

from agent.calling.results import Nothing
from agent.support.files import InputError, read_decoded
from agent.support.text import encodable
from agent.tool import Example, Tool, ToolError
from tools.files.base import file_named_in
from tools.search.index import Index, rank
from tools.search.notes import LARGEST_NOTE, Paragraph, paragraphs, passages, scan
from tools.workspace.documents import SOURCES, is_document, read_document
from tools.workspace.paths import existing_folder

KNOWLEDGE = Path(__file__).with_name("knowledge")
NO_MATCH = "No match found."
NEAR_MATCH = "Closest match, which may be about something else:"
LONGEST_QUERY = 2_000
# In each, a look-up feeds the next call.
EXAMPLES = (
    Example(
        "How heavy are 6 crates of pears?",
        [
            (
                "I need to look up the weight of one crate.",
                "search",
                "crate of pears",
                "A crate of pears weighs 23 kg.",
            ),
            (
                "I found that a crate weighs 23 kg. Next I calculate it for 6.",
                "calculator",
                "6 * 23",
                "138",
            ),
        ],
        "The result is 138.",
        "6 crates of pears weigh 138 kg.",
        order=6,
    ),
    Example(
        "How old is the captain of the Marlin?",
        [
            (
                "I need to look up who the captain is.",
                "search",
                "captain of the Marlin",
                "The Marlin is commanded by Ines Okoro.",
            ),
            (
                "I found that the Marlin is commanded by Ines Okoro. Next I look up Ines Okoro.",
                "search",
                "Ines Okoro age",
                "Ines Okoro is 58 years old.",
            ),
        ],
        "I found that Ines Okoro is 58 years old.",
        "The captain of the Marlin, Ines Okoro, is 58 years old.",
        order=8,
    ),
)


class Search(Tool):
    name = "search"
    description = "Look up a fact in the knowledge base by a few keywords."
    source = "built-in"
    examples = EXAMPLES
    advice = "If it is a fact, search with new words."
    timeout = 300.0  # the first search reads every note

    def __init__(self, notes: Path | None = None, workspace: Path | None = None) -> None:
        self._workspace = workspace
        self.notes = existing_folder(notes, "notes") if notes else None
        self.progress: Callable[[int, int], None] | None = None  # files done, of how many
        self._library: _Library | None = None
        self._lock = threading.Lock()
        if notes:
            self.description = "Look up a fact in the user's notes by a few keywords."

    def run(self, query: str) -> str:
        if not query.strip() or len(query) > LONGEST_QUERY:
            raise ToolError(f"give a few keywords, in at most {LONGEST_QUERY:,} characters.")
        with self._lock:
            library = self._library = self._library or _Library(self.notes or KNOWLEDGE)
            library.refresh(self.progress)
            rows, clear = rank(library.index, len(library.paragraphs), query)
            lines = [self._line(library.paragraphs[row]) for row in rows]
            if clear:
                return "\n".join(lines)
            instead = file_named_in(query, self._workspace) if self._workspace else ""
            # "No match" is never the whole story when a note was left out.
            said = [NEAR_MATCH if lines else NO_MATCH, *lines, *list(library.unread.values())[:3]]
            return Nothing("\n".join(filter(None, (*said, instead.strip()))))

    def _line(self, found: Paragraph) -> str:
        source = " > ".join(filter(None, (found.note, found.heading)))
        return f"{found.text} ({source})" if self.notes else found.text

    async def aclose(self) -> None:
        self._library = None


class _Library:
    """The index of a folder, kept up to date note by note."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.index = folder, Index(1, 0.5)
        self.paragraphs: dict[int, Paragraph] = {}
        self._stamps: dict[str, tuple[int, int]] = {}
        self._rows: dict[str, list[int]] = {}
        self.unread: dict[str, str] = {}
        self._numbers = itertools.count()

    def refresh(self, progress: Callable[[int, int], None] | None) -> None:
        stamps = scan(self.folder)
        if not stamps:
            raise ToolError(f"there are no Markdown or text files in {self.folder}.")
        for name in [name for name, stamp in self._stamps.items() if stamps.get(name) != stamp]:
            self._forget(name)
        new = [name for name in stamps if name not in self._stamps]
        for done, name in enumerate(new, 1):
            self._read(name)
            self._stamps[name] = stamps[name]
            if progress and (done % 100 == 1 or done == len(new)):
                progress(done, len(new))

    def _forget(self, name: str) -> None:
        self.index.remove(self._rows[name])
        for row in self._rows.pop(name):
            del self.paragraphs[row]
        del self._stamps[name]
        self.unread.pop(name, None)

    def _read(self, name: str) -> None:
        self._rows[name] = []
        source, split = name.lower().endswith(SOURCES), paragraphs
        try:
            if self.folder == KNOWLEDGE:  # ours, so there is no encoding to detect
                text, doubt = (KNOWLEDGE / name).read_text("utf-8"), ""
            elif source or is_document(self.folder / name):
                (text, _, doubt), split = read_document(self.folder / name), passages
            else:
                text, _, doubt = read_decoded(self.folder / name, LARGEST_NOTE)
        except InputError as error:
            self.unread[name] = f"Not searched: {error}"
            return
        if doubt:
            self.unread[name] = f"Perhaps misread: {encodable(name)}. {doubt}"
        for paragraph in split(text, encodable(name) + "#text" * source):
            self._rows[name].append(row := next(self._numbers))
            self.paragraphs[row] = paragraph
            title = paragraph.note.rpartition(".")[0]
            self.index.add(row, paragraph.text, f"{title} {paragraph.heading}")
