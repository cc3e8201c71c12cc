"""Whether the rows that hold a query's words are a clear match, a near one, or none."""

import math
import re
from collections import Counter

from tools.search.index import COMMON, MOST_TERMS, Index, key_terms, terms

MOST_HITS = 5
RIVAL = 0.75  # a hit is dropped if it has less than this share of the best hit's weight
NEAR, CLEAR = 0.3, 0.6  # the share of the query's weight needed for a near or a clear match


def matches(index: Index, query: str) -> tuple[list[int], bool]:
    """Return the best rows for a query, and whether they match it clearly.

    Each term of the query has a weight, and rare terms weigh most. A row's weight is the sum
    over the terms that it contains.

    BM25, the usual relevance score, only breaks ties. It cannot tell us that even the best row
    is a poor match.
    """
    size = len(index)
    rows = {term: index.scores(term) for term in key_terms(query)[:MOST_TERMS]}
    weights = {term: math.log(1 + size / len(found)) for term, found in rows.items() if found}
    subject = _subject(query, set(weights)) & rows.keys()
    weight, score = Counter[int](), Counter[int]()
    for term in weights:
        weight.update(dict.fromkeys(rows[term], weights[term] * (2 if term in subject else 1)))
        score.update(rows[term])
    order = {row: (weight[row], score[row]) for row in weight}
    best = sorted(weight, key=order.__getitem__, reverse=True)[:MOST_HITS]
    whole = [row for row in best if all(row in rows[term] for term in weights)]
    hits = whole or [row for row in best if weight[row] >= RIVAL * weight[best[0]]]
    # A query may name two subjects that are in different rows, so add a row for any that is
    # missing. A capitalised first word may be one of them, if that row has it as a name too.
    first = terms(" ".join(filter(str.istitle, query.split()[:1])))
    for term in (term for term in weights if rows[term].keys().isdisjoint(hits)):
        row = max(rows[term], key=order.__getitem__)
        if term in subject or (term in first and query.split()[0].strip(",:") in str(index[row])):
            hits.append(row)

    # Query words that are in no note lower the match. Together they count as one rare word, since
    # they may be synonyms: "price" where the note says "costs".
    # They count as three if they are the whole subject: "capital of Atlantis".
    absent = rows.keys() - weights.keys()
    missed = math.log(1 + size) * (3 if subject and subject <= absent else bool(absent))
    met = {term for term in weights if any(row in rows[term] for row in hits)}
    share = sum(weights[term] for term in met) / (sum(weights.values()) + missed) if met else 0
    if share < NEAR:
        return [], False
    file = re.sub(r".*/|[:#].*", "", index[hits[0]].note).lower()
    in_named_file = bool(file and file in query.lower() and met - set(terms(file)))
    return hits[: 2 * MOST_HITS], subject <= met if subject else share >= CLEAR or in_named_file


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
