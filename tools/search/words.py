"""Words as a search compares them: case, accents and punctuation do not matter."""

import re
import unicodedata
from itertools import pairwise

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


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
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
