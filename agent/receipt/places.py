"""The places that support an answer: passages that the tools gave, and that hold its words.

A place is a file's line, a query or a web page. What the model says of its sources is not used.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent.events import Action, Observation
from agent.support.text import clip

MOST = 3
LONGEST = 800  # characters of a passage
MOST_READ = 200_000  # characters of one observation
_HIT = r"(?m)^([^\s:][^:\n]{0,200}\.\w+):(\d+):(?: \[([^]\n]+)\])?.*"  # as grep writes it
_CITED = r"(?m) \(([^\s(][^()\n]{0,200}?\.\w+)(?:#text)?(?::(\d+))?(?: > (.*))?\)$"
# In a script with no spaces, two characters stand for a word.
_WORD = r"\d+(?:[.,:]\d+)*|[\u3040-\u9fff]{2}|[^\W\d_]{3,}"
_NO_VALUE = r",(?=\d{3}\b)|(?<=\d)\.0+$|(?<=\.\d)0$"  # 1,250.50 is 1250.5
Result = tuple[Action, Observation]


class Passage(NamedTuple):
    place: str
    text: str


def places(task: str, answer: str, results: list[Result]) -> list[dict[str, str]] | None:
    """Each "place", with its "passage" and the answer's "words" in it. None if none was read."""
    read = [each for action, seen in results[::-1] if seen.ok for each in _passages(action, seen)]
    if not read:
        return None
    asked, said = set(_words(task)), _words(answer)
    named = set(_words(" ".join(each.place for each in read)))
    news = {word: spelt for word, spelt in said.items() if word not in asked} or said
    # Figures and names say most. A capital that starts a sentence is no sign of a name.
    names = set(re.findall(r"(?<=[^\s.!?:] )[*\"“']*([A-Z]\w+)", answer))
    held = {each: set(_words(each.text)) for each in read}
    anywhere = set().union(*held.values())
    news = {word: spelt for word, spelt in news.items() if word in anywhere or word not in named}
    keys = {word for word, spelt in news.items() if word[0].isdigit() or spelt in names}
    left = keys or {word for word in news if len(word) > 3} or set(news)
    found: list[dict[str, str]] = []
    # Figures and names may come from several passages. Other words turn up anywhere by chance.
    if 2 * max(len(left & each) for each in ([anywhere] if keys else held.values())) < len(left):
        return []
    while left & anywhere and len(found) < MOST:
        best = max(held, key=lambda each: (len(held[each] & left), len(held[each] & said.keys())))
        words = (spelt for word, spelt in _words(best.text).items() if word in news)
        found.append({"place": best.place, "passage": best.text, "words": " ".join(words)})
        left = (left - held[best]) if keys else set()
    return found


def _words(text: str) -> dict[str, str]:
    """Each as it is compared, and as it is spelt."""
    return {re.sub(_NO_VALUE, "", word).casefold(): word for word in re.findall(_WORD, text)}


def _passages(action: Action, seen: Observation) -> Iterator[Passage]:
    text, start = seen.text[:MOST_READ], 0
    if seen.changed or seen.edited:
        return
    if "sql" in action.args:
        yield Passage(clip(str(action.args["sql"]), 300), text[: 4 * LONGEST].partition("\n[")[0])
    elif name := (seen.file or {}).get("path") or action.args.get("url"):
        yield from _lines(str(name), text, action.args if seen.file else {"offset": 1})
    elif hits := list(re.finditer(_HIT, text)):  # the answer may be a hit's very place
        yield from (Passage(_place(*hit.groups("")), hit[0]) for hit in hits)
    else:
        for cited in re.finditer(_CITED, text):
            yield Passage(_place(*cited.groups("")), text[start : cited.start()].strip())
            start = cited.end()


def _lines(name: str, text: str, args: dict[str, object]) -> Iterator[Passage]:
    lines, heading, first = text.split("\n"), "", args.get("line") or 1
    counted = isinstance(first, int) and first > 0 and not args.get("offset")
    for at, line in enumerate(lines):
        if re.match(r"#+ ", line) and not name.endswith((".py", ".sh", ".toml", ".yaml", ".yml")):
            heading = line.lstrip("# ")
        number = str(int(str(first)) + at) if counted else ""
        for start in range(0, len(line), LONGEST):
            yield Passage(_place(name, number, heading), line[start : start + LONGEST])


def _place(name: str, line: str, heading: str) -> str:
    if re.search(r"(?i)\.(pdf|docx|pptx|xls.?|ods)$", name):
        line = ""  # it counts lines of the converted text, which a person does not see
    return ", ".join(filter(None, (name, clip(heading, 80), line and f"line {line}")))
