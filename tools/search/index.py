"""A full-text index in memory: SQLite's FTS5, with English stemming."""

import sqlite3
from collections.abc import Iterable

from agent.tool import ToolError
from tools.search.words import fold


class Index:
    """Numbered rows of text to search. Only one thread may use it at a time.

    Give one weight for each column: in `Index(2.0, 1.0)`, a word in the first counts double.
    """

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
        """Map each row that contains the term to its BM25 score. Higher is more relevant.

        The term must come from `words.terms`.
        """
        query = f"SELECT rowid, -bm25(t{', ?' * len(self._weights)}) FROM t WHERE t MATCH ?"
        found = dict(self._db.execute(query, (*self._weights, f'"{term}"')))
        if found or term.isascii() or len(term) < 4:
            return found
        # Only English is stemmed. In another alphabet, match the term as a prefix to allow endings.
        return dict(self._db.execute(query, (*self._weights, f'"{term}"*')))
