"""Search the documents in the workspace, or the user's notes, or a small knowledge base."""

import contextlib
import math
import threading
from collections import Counter
from pathlib import Path

from agent.backends.catalogue import EMBEDDING
from agent.calling.results import Nothing
from agent.tool import Example, Tool, ToolError
from tools.files.base import file_named_in
from tools.search.index import MEANING
from tools.search.library import KNOWLEDGE, Library, index_file
from tools.search.matching import matches
from tools.search.notes import scan
from tools.workspace.paths import existing_folder

NO_MATCH = "No match found."
NEAR_MATCH = "Closest match, which may be about something else:"
ELSEWHERE = "This looks only in notes and documents. For code, logs and tables, use find_text."
LONGEST_QUERY = 2_000
FEW = 300  # notes
PATIENCE = 20.0  # seconds that one search may spend on the vectors of other paragraphs
UNRELATED = 0.58 * MEANING  # the score that any two texts may reach
CLOSE = 0.6  # a row that is this near to the best score is shown too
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

    def __init__(
        self, notes: Path | None = None, workspace: Path | None = None, store: Path | None = None
    ) -> None:
        """With a `store`, the index is kept in that folder. Otherwise it is in memory."""
        self._workspace, self.store = workspace, store
        self.notes = existing_folder(notes, "notes") if notes else None
        self._folder = self.notes or workspace or KNOWLEDGE
        self._libraries: dict[Path, Library] = {}
        self._lock = threading.Lock()
        if notes:
            self.description = "Look up a fact in the user's notes by a few keywords."
        elif workspace:
            self.description = "Look up a fact in the user's documents, notes and PDFs."

    def run(self, query: str) -> str:
        if not query.strip() or len(query) > LONGEST_QUERY:
            raise ToolError(f"give a few keywords, in at most {LONGEST_QUERY:,} characters.")
        with self._lock:
            library = self._library(self._folder)
            lines, clear = _found(library, query)
            if not (clear or self.notes) and (known := _found(self._library(KNOWLEDGE), query))[1]:
                lines, clear = known
            if clear:
                return "\n".join(lines)
            # "No match" is never the whole story when a note was left out.
            said = [NEAR_MATCH if lines else NO_MATCH, *lines, *library.problems()[:3]]
        if top := self._workspace:
            said.append(file_named_in(query, top).strip() or ELSEWHERE * (not self.notes))
        return Nothing("\n".join(filter(None, said)))

    def has_words_of(self, text: str) -> bool:
        """Whether a note matches. Nobody has asked for this, so it waits for no large folder."""
        with contextlib.suppress(ToolError), self._lock:
            return bool(matches(self._library(self._folder, FEW).index, text)[0])
        return False

    def _library(self, folder: Path, most: int = 0) -> Library:
        """It is up to date."""
        import sqlite3

        stamps = scan(folder, most, as_named=folder in (self.notes, KNOWLEDGE))
        if self.notes and not stamps:
            raise ToolError(f"there are no Markdown or text files in {folder}.")
        file = None
        try:
            file = index_file(folder, self.store) if self.store and folder != KNOWLEDGE else None
            library = self._libraries[folder] = self._libraries.get(folder) or Library(folder, file)
            library.refresh(stamps)
        except (sqlite3.Error, OSError):  # the file is damaged, or its disk is full
            if file:
                file.unlink(missing_ok=True)
            library = self._libraries[folder] = Library(folder)
            library.refresh(stamps)
        return library

    async def aclose(self) -> None:
        self._libraries = {}


def _found(library: Library, query: str) -> tuple[list[str], bool]:
    """The best paragraphs, each with its place, and whether they match clearly."""
    rows, clear = matches(library.index, query)
    if library.folder == KNOWLEDGE:
        return [library.index[row].text for row in rows], clear
    scores = library.index.ranked(query, PATIENCE * (library.changed or not clear))
    found = (library.index[row] for row in _together(rows, scores))
    return [f"{p.text} ({' > '.join(filter(None, (p.note, p.heading)))})" for p in found], clear


def _together(matching: list[int], scores: Counter[int]) -> list[int]:
    """The rows with the best scores, and then those that hold the most of the query's words."""
    if EMBEDDING.installed:
        least = max(UNRELATED, max(scores.values(), default=0) - CLOSE)
    else:  # BM25 alone adds a row only if that is well ahead
        least = scores[matching[0]] + 0.1 if matching else math.inf
    best = [row for row, score in scores.most_common(3) if score >= least]
    return list(dict.fromkeys(best + matching))
