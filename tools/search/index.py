"""A full-text index in memory, SQLite's FTS5, and the ranking of its rows for a query."""

import heapq
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from agent.tool import ToolError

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
MOST_HITS = 5
RIVAL = 0.75  # a hit is dropped if it has less than this share of the best hit's weight
NEAR, CLEAR = 0.3, 0.6  # the share of the query's weight needed for a near or a clear match


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKD", text).casefold().translate(_STROKES)
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f\u00ad]", "", text))
    return re.sub(f"[{UNSPACED}]", r" \g<0> ", text) if _may_be_unspaced(text) else text


def _may_be_unspaced(text: str) -> bool:
    """Most texts are not, and the patterns for those scripts are slow to compile."""
    return max(text, default="") >= UNSPACED[0]


def terms(text: str) -> list[str]:
    """The words of a query. In an unspaced script, each pair of characters is one."""
    if not _may_be_unspaced(text):
        return re.findall(r"[^\W_]+", fold(text))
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


class Index:
    """Numbered rows of text to search. Only one thread may use it at a time.

    Give one weight for each column: in `Index(2.0, 1.0)`, a word in the first counts double.
    """

    def __init__(self, *weights: float) -> None:
        import sqlite3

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

        The term must come from `terms`.
        """
        query = f"SELECT rowid, -bm25(t{', ?' * len(self._weights)}) FROM t WHERE t MATCH ?"
        found = dict(self._db.execute(query, (*self._weights, f'"{term}"')))
        if found or term.isascii() or len(term) < 4:
            return found
        # Only English is stemmed. In another alphabet, match the term as a prefix to allow endings.
        return dict(self._db.execute(query, (*self._weights, f'"{term}"*')))


def rank(index: Index, size: int, query: str) -> tuple[list[int], bool]:
    """Return the best rows for a query, and whether they match it clearly.

    `size` is the number of rows in the index. Each term of the query has a weight, and rare
    terms weigh most. A row's weight is the sum over the terms that it contains.

    BM25, the usual relevance score, comes second. It cannot tell us that even the best row
    is a poor match.
    """
    rows = {term: index.scores(term) for term in key_terms(query)[:MOST_TERMS]}
    weights = {term: math.log(1 + size / len(found)) for term, found in rows.items() if found}
    subject = _subject(query, set(weights)) & rows.keys()
    weight: dict[int, float] = defaultdict(float)
    score: dict[int, float] = defaultdict(float)
    for term in weights:
        for row, value in rows[term].items():
            weight[row] += weights[term] * (2 if term in subject else 1)
            score[row] += value

    def order(row: int) -> tuple[float, float]:
        return weight[row], score[row]

    best = heapq.nlargest(MOST_HITS, weight, key=order)
    whole = [row for row in best if all(row in rows[term] for term in weights)]
    hits = whole or [row for row in best if weight[row] >= RIVAL * weight[best[0]]]
    if not whole:  # a row with fewer of the words may be more about them
        ahead = (row for row in score if score[row] > score[best[0]] and row not in hits)
        hits[1:1] = heapq.nlargest(2, ahead, score.__getitem__)
    # A query may name two subjects that are in different rows, so add a row for any that is
    # missing. A capitalised first word may be one of them.
    named = subject | set(terms(" ".join(filter(str.istitle, query.split()[:1]))))
    for term in weights:
        if term in named and not any(row in rows[term] for row in hits):
            hits.append(max(rows[term], key=order))

    # Query words that are in no note lower the match. Together they count as one rare word, since
    # they may be synonyms: "price" where the note says "costs".
    # They count as three if they are the whole subject: "capital of Atlantis".
    absent = rows.keys() - weights.keys()
    missed = math.log(1 + size) * (3 if subject and subject <= absent else bool(absent))
    met = {term for term in weights if any(row in rows[term] for row in hits)}
    share = sum(weights[term] for term in met) / (sum(weights.values()) + missed) if met else 0
    if share < NEAR:
        return [], False
    return hits[: 2 * MOST_HITS], subject <= met if subject else share >= CLEAR


def _subject(query: str, known: set[str]) -> set[str]:
    """Guess which terms the query is about: "capital of Italy" is about Italy.

    First try its capitalised names, and then the words after "of". Any sentence may start with a
    capital, so the first word is tried last, and only if it is in the index (`known`).
    """
    first, *rest = re.findall(r"\w+", query) or [""]
    words = terms(query)
    marks = [at for at, word in enumerate(words) if word in ("of", "di", "d", "de", "del", "della")]
    candidates = (
        set(terms(" ".join(filter(str.istitle, rest)))),
        {word for word in words[marks[-1] :] if not word.isdigit()} if marks else set(),
        set(terms(first)) & known if first.istitle() and len(rest) == 1 else set(),
    )
    return next(filter(None, (found - COMMON for found in candidates)), set())
