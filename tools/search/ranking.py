"""Which paragraphs answer a query, and whether any does."""

import heapq
import math
import re
from collections import defaultdict

from tools.search.index import Index
from tools.search.words import COMMON, key_terms, terms

MOST_TERMS = 32
MOST_HITS = 5
RIVAL = 0.75  # of the best hit's weight: anything weaker is dropped
NEAR, CLEAR = 0.3, 0.6  # of the query's weight: the least for a near match, and for a clear one


def rank(index: Index, size: int, query: str) -> tuple[list[int], bool]:
    """The best of `size` rows, and whether they match clearly.

    A row weighs what its share of the query's terms weighs, and rare terms weigh most. BM25 only
    breaks ties, since its scores cannot say that even the best row is a poor match.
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
    # A query may name two subjects, each with a row of its own, and may open with one of them.
    named = subject | set(terms(" ".join(filter(str.istitle, query.split()[:1]))))
    for term in weights:
        if term in named and not any(row in rows[term] for row in hits):
            hits.append(max(rows[term], key=order))

    # Words that no note has count as one rare word: "price" where the note says "costs".
    # They count as three if they are the whole subject: "capital of Atlantis".
    absent = rows.keys() - weights.keys()
    missed = math.log(1 + size) * (3 if subject and subject <= absent else bool(absent))
    met = {term for term in weights if any(row in rows[term] for row in hits)}
    share = sum(weights[term] for term in met) / (sum(weights.values()) + missed) if met else 0
    if share < NEAR:
        return [], False
    return hits[: 2 * MOST_HITS], subject <= met if subject else share >= CLEAR


def _subject(query: str, known: set[str]) -> set[str]:
    """What the query is about, where its form shows that: its names, or else what follows "of".

    A capital on the first word proves little, so that word comes last, and only if it is known.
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
