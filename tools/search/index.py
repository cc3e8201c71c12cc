"""An index of rows of text, by their words (SQLite's FTS5) and by their meaning."""

import re
import time
import unicodedata
from collections import Counter
from hashlib import sha1
from itertools import pairwise

from agent.backends.catalogue import EMBEDDING
from agent.calling.context import CALL
from agent.tool import ToolError
from tools.search.notes import Paragraph

# Scripts with no space between words, or like Korean with none before a noun's particle. Each
# character is indexed as a word of its own.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff"
)
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_COMMON = """
a about am an and any are as at be been by can could did do does find for from give had has have
how i if in into is it its know like look many me much my need of on or our please s search should
show so some t tell than that the their them there these they this those to up us want was we were
what when where which who whom whose why will with would you your
che chi come con d da dei del dell della di dove e gli ha il l la le lo nel per qual quale quando
quanti quanto un una
au cual das de der des du el en es est et ist les qu que quel quelle und une von
"""
COMMON = frozenset(_COMMON.split())
MOST_TERMS = 32
# What a row gains by being as similar as can be, where the best match by words gains 1.
MEANING = 13.0
MOST_COMPARED = 8  # of the best rows by words, these always get a vector


def fold(text: str) -> str:
    text = unicodedata.normalize("NFKD", text).casefold().translate(_STROKES)
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f\u00ad]", "", text))
    return re.sub(f"[{UNSPACED}]", r" \g<0> ", text)


def terms(text: str) -> list[str]:
    """The words of a query. In an unspaced script, each pair of characters is one."""
    found: list[str] = []
    for run in re.findall(f"[{UNSPACED}]+|[^{UNSPACED}]+", unicodedata.normalize("NFC", text)):
        words = re.findall(r"[^\W_]+", fold(run))
        paired = len(words) > 1 and re.match(f"[{UNSPACED}]", run)
        found += map(" ".join, pairwise(words)) if paired else words
    return found


def key_terms(text: str) -> list[str]:
    """Each term once, without the common ones unless there is nothing else."""
    found = list(dict.fromkeys(terms(text)))
    return [term for term in found if term not in COMMON] or found


def report(what: str, done: int, total: int) -> None:
    """Show the progress on the call's card. Once the call is stopped, this ends the work."""
    if call := CALL.get():
        if call.began is None:
            raise ToolError("the search was stopped.")
        call.latest = f"Indexing {what}: {done:,} of {total:,}"


class Index:
    """Paragraphs to search, in rows from 1. Only one thread may use it at a time.

    Give one weight for each column: in `Index(2.0, 1.0)`, a word in the first counts double.
    """

    def __init__(self, *weights: float, file: str = ":memory:") -> None:
        import sqlite3

        self._weights, self.db = weights, sqlite3.connect(file, 60, check_same_thread=False)
        if ("ENABLE_FTS5",) not in self.db.execute("PRAGMA compile_options"):
            raise ToolError("this Python's SQLite lacks FTS5, which search needs.")
        columns = ", ".join(f"c{at}" for at in range(len(weights)))
        self._insert = f"INSERT INTO t(rowid, {columns}) VALUES (?{', ?' * len(weights)})"
        # A vector is kept by its text's hash, so the rest of an edited file needs no new ones.
        self.db.executescript(f"""
            PRAGMA secure_delete = ON;
            CREATE VIRTUAL TABLE IF NOT EXISTS t USING fts5({columns}, tokenize=porter);
            CREATE TABLE IF NOT EXISTS rows(id INTEGER PRIMARY KEY, file, hash, text, title, note);
            CREATE INDEX IF NOT EXISTS by_file ON rows(file);
            CREATE TABLE IF NOT EXISTS vectors(hash PRIMARY KEY, vector);""")

    def __del__(self) -> None:
        self.db.close()

    def __len__(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM rows").fetchone()[0])

    def __getitem__(self, row: int) -> Paragraph:
        found = self.db.execute("SELECT text, title, note FROM rows WHERE id = ?", [row])
        return Paragraph(*found.fetchone())

    def add(self, paragraph: Paragraph, *columns: str, file: bytes = b"") -> None:
        """It is found by its own meaning, and by the words in the columns."""
        digest = sha1(ascii(columns).encode(), usedforsecurity=False).digest()
        new = self.db.execute(
            "INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?)", (file, digest, *paragraph)
        )
        self.db.execute(self._insert, (new.lastrowid, *map(fold, columns)))

    def remove(self, file: bytes) -> None:
        self.db.execute("DELETE FROM t WHERE rowid IN (SELECT id FROM rows WHERE file = ?)", [file])
        self.db.execute("DELETE FROM rows WHERE file = ?", [file])

    def ranked(self, query: str, seconds: float) -> Counter[int]:
        """A score for each row: by BM25 and, if the embedding model is installed, by meaning.

        The best rows by words always get a vector, and the others as far as the `seconds` go.
        """
        words: Counter[int] = Counter()
        for term in key_terms(query)[:MOST_TERMS]:
            words.update(self.scores(term))
        best = max(words.values(), default=1)
        scores = {row: score / best for row, score in words.items()}
        if EMBEDDING.installed and len(self):
            from tools.search.meaning import similarities

            first = [row for row, _ in words.most_common(MOST_COMPARED)]
            alike = similarities(query, self._vectors(first, time.monotonic() + seconds))
            scores = {row: MEANING * value + scores.get(row, 0) for row, value in alike.items()}
        return Counter(scores)

    def _vectors(self, first: list[int], end: float) -> dict[int, bytes]:
        from tools.search.meaning import vector_of

        vectors = dict(self.db.execute("SELECT id, vector FROM rows JOIN vectors USING (hash)"))
        hashes = dict(self.db.execute("SELECT id, hash FROM rows"))
        for row in (row for row in [*first, *hashes] if row not in vectors):
            if row not in first and time.monotonic() >= end:
                break
            report("meanings", len(vectors), len(hashes))
            vectors[row] = vector_of(f"{self[row].heading}\n{self[row].text}")
            with self.db:
                self.db.execute("REPLACE INTO vectors VALUES (?, ?)", (hashes[row], vectors[row]))
        return vectors

    def scores(self, term: str) -> dict[int, float]:
        """Map each row that contains the term to its BM25 score. Higher is more relevant.

        The term must come from `terms`.
        """
        query = f"SELECT rowid, -bm25(t{', ?' * len(self._weights)}) FROM t WHERE t MATCH ?"
        found = dict(self.db.execute(query, (*self._weights, f'"{term}"')))
        if found or term.isascii() or len(term) < 4:
            return found
        # Only English is stemmed. In another alphabet, match the term as a prefix to allow endings.
        return dict(self.db.execute(query, (*self._weights, f'"{term}"*')))
