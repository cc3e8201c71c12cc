"""A full-text index in memory: SQLite's FTS5, with English stemming."""

import sqlite3
from collections.abc import Iterable

from agent.tool import ToolError
from tools.search.words import fold


class Index:
    """Numbered rows of text, with a weight for each column. One thread uses it at a time."""

    def __init__(self, *weights: float) -> None:
        self._weights = weights
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        columns = ", ".join(f"c{at}" for at in range(len(weights)))
        self._insert = f"INSERT INTO t(rowid, {columns}) VALUES (?{', ?' * len(weights)})"
        try:
            self._db.execute(f"CREATE VIRTUAL TABLE t USING fts5({columns}, tokenize=porter)")
        except sqlite3.OperationalError:
            raise ToolError("this Python's SQLite lacks FTS5, which search needs.") from None

    def __del__(self) -> None:
        self._db.close()

    def add(self, row: int, *columns: str) -> None:
        self._db.execute(self._insert, (row, *map(fold, columns)))

    def remove(self, rows: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM t WHERE rowid = ?", ((row,) for row in rows))

    def scores(self, term: str) -> dict[int, float]:
        """The BM25 score of each row that has the term, which comes from `words.terms`."""
        query = f"SELECT rowid, -bm25(t{', ?' * len(self._weights)}) FROM t WHERE t MATCH ?"
        found = dict(self._db.execute(query, (*self._weights, f'"{term}"')))
        if found or term.isascii() or len(term) < 4:
            return found
        # Only English is stemmed, so in another alphabet a word may stand with any ending.
        return dict(self._db.execute(query, (*self._weights, f'"{term}"*')))
