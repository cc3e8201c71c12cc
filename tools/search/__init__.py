"""Search the documents in the workspace, or the user's notes, or a small knowledge base."""

import contextlib
import itertools
import threading
from pathlib import Path

from agent.calling.context import CALL
from agent.calling.results import Nothing
from agent.keys import redact
from agent.support.files import InputError, read_decoded
from agent.support.text import encodable
from agent.tool import Example, Tool, ToolError
from tools.files.base import file_named_in
from tools.search.index import Index, rank
from tools.search.notes import LARGEST_NOTE, Paragraph, paragraphs, passages, scan
from tools.workspace.documents import SOURCES, is_document, read_document
from tools.workspace.paths import Stamp, existing_folder

KNOWLEDGE = Path(__file__).with_name("knowledge")
NO_MATCH = "No match found."
NEAR_MATCH = "Closest match, which may be about something else:"
ELSEWHERE = "This looks only in notes and documents. For code, logs and tables, use find_text."
LONGEST_QUERY = 2_000
FEW = 300  # notes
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
    timeout = 3600.0  # the first search reads every note

    def __init__(self, notes: Path | None = None, workspace: Path | None = None) -> None:
        self._workspace = workspace
        self.notes = existing_folder(notes, "notes") if notes else None
        self._folder = self.notes or workspace or KNOWLEDGE
        self._libraries: dict[Path, _Library] = {}
        self._lock = threading.Lock()
        if notes:
            self.description = "Look up a fact in the user's notes by a few keywords."
        elif workspace:
            self.description = "Look up a fact in the user's documents, notes and PDFs."

    def run(self, query: str) -> str:
        if not query.strip() or len(query) > LONGEST_QUERY:
            raise ToolError(f"give a few keywords, in at most {LONGEST_QUERY:,} characters.")
        with self._lock:
            lines, clear = self._search(self._folder, query)
            if not (clear or self.notes) and (known := self._search(KNOWLEDGE, query))[1]:
                lines, clear = known
            if clear:
                return "\n".join(lines)
            # "No match" is never the whole story when a note was left out.
            unread = list(self._libraries[self._folder].unread.values())[:3]
        said = [NEAR_MATCH if lines else NO_MATCH, *lines, *unread]
        if top := self._workspace:
            said.append(file_named_in(query, top).strip() or ELSEWHERE * (not self.notes))
        return Nothing("\n".join(filter(None, said)))

    def has_words_of(self, text: str) -> bool:
        """Whether a note matches. Nobody has asked for this, so it waits for no large folder."""
        with contextlib.suppress(ToolError), self._lock:
            return bool(self._search(self._folder, text, FEW)[0])
        return False

    def _search(self, folder: Path, query: str, most: int = 0) -> tuple[list[str], bool]:
        """The best paragraphs, each with its place, and whether they match clearly."""
        stamps = scan(folder, most, as_named=folder in (self.notes, KNOWLEDGE))
        if self.notes and not stamps:
            raise ToolError(f"there are no Markdown or text files in {folder}.")
        library = self._libraries[folder] = self._libraries.get(folder) or _Library(folder)
        library.refresh(stamps)
        rows, clear = rank(library.index, len(library.paragraphs), query)
        found = (library.paragraphs[row] for row in rows)
        places = ((p.text, " > ".join(filter(None, (p.note, p.heading)))) for p in found)
        return [text + f" ({place})" * (folder != KNOWLEDGE) for text, place in places], clear

    async def aclose(self) -> None:
        self._libraries = {}


class _Library:
    """The index of a folder, kept up to date note by note."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.index = folder, Index(1, 0.5)
        self.paragraphs: dict[int, Paragraph] = {}
        self._stamps: dict[str, Stamp] = {}
        self._rows: dict[str, list[int]] = {}
        self.unread: dict[str, str] = {}
        self._numbers = itertools.count()

    def refresh(self, stamps: dict[str, Stamp]) -> None:
        """It shows its progress on the call's card. If that is stopped, the next call goes on."""
        for name in [name for name, stamp in self._stamps.items() if stamps.get(name) != stamp]:
            self._forget(name)
        new = [name for name in stamps if name not in self._stamps]
        for done, name in enumerate(new):
            if call := CALL.get():
                if call.began is None:
                    raise ToolError("the search was stopped.")
                call.latest = f"Indexing files: {done:,} of {len(new):,}"
            self._read(name)
            self._stamps[name] = stamps[name]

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
        for paragraph in split(redact(text), encodable(name) + "#text" * source):
            self._rows[name].append(row := next(self._numbers))
            self.paragraphs[row] = paragraph
            title = paragraph.note.rpartition(".")[0]
            self.index.add(row, paragraph.text, f"{title} {paragraph.heading}")
