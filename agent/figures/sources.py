"""Look for a figure in all that the agent was given: tasks, hints of a person, observations."""

import bisect
import re
from collections.abc import Iterator
from decimal import Decimal
from weakref import WeakKeyDictionary

from agent.events import Action, Hint, Observation, Summary
from agent.figures.finding import NUMBER, find, values_of
from agent.figures.matching import SHORT, WORDS, Search
from agent.history import Entry, History, Run, Step


def unsupported(answer: str, history: History, told: str = "") -> tuple[str, ...]:
    """The answer's figures that no task, hint of a person, observation or `told` text holds."""
    figures = dict.fromkeys((figure.text, figure.rough) for figure in find(answer))
    missing = (
        text
        for text, rough in figures
        if not (_in_text(text, rough, told) or _supported(text, rough, history))
    )
    return tuple(dict.fromkeys(missing))


def source(figure: str, history: History) -> str | None:
    """The id of the newest observation that holds the figure, as it is or else rounded."""
    answers = (entry.answer or "" for entry in history.entries if isinstance(entry, Step))
    rough = any(f.rough and f.text == figure for answer in answers for f in find(answer))
    ids = [id for id in _holders(figure, rough, history) if id]
    exact = (id for id in ids if figure in history.observations[id].text)
    return next(exact, ids[0] if ids else None)


def _in_text(figure: str, rough: bool, text: str) -> bool:
    number = re.search(NUMBER, figure)
    return bool(text and number and Search(number, rough).stands_in(text))


def _supported(figure: str, rough: bool, history: History) -> bool:
    if next(_holders(figure, rough, history), None) is not None:
        return True
    parts = re.split(r"(?<=\d)[, ](?=\d)", figure)  # "384 912" and "3,4" may be two figures
    listed = len(parts) > 1 and not re.search(r",\d{3}\b", figure)
    return listed and all(_supported(part, False, history) for part in parts)


def _holders(figure: str, rough: bool, history: History) -> Iterator[str]:
    """The ids of the observations that hold a figure, newest first; "" for a person's words."""
    if not (number := re.search(NUMBER, figure)):
        return
    wanted = Search(number, rough)
    for entry in _indexes.setdefault(history, _Index()).candidates(history.entries, wanted):
        if isinstance(entry, Step):
            for action, seen in reversed(entry.results()):
                if not _echoes(action, seen, wanted) and wanted.stands_in(seen.text):
                    yield seen.id
        elif wanted.stands_in(_said(entry)):
            yield ""


def _said(entry: Run | Hint | Summary) -> str:
    if isinstance(entry, Run):
        return entry.task
    # A summary is the model's own words.
    return entry.text if isinstance(entry, Hint) and entry.kind == "person" else ""


def _echoes(action: Action, seen: Observation, wanted: Search) -> bool:
    """A tool that fails on the model's own figure, or only hands it back, has found nothing."""
    if any(map(wanted.stands_in, seen.unsupported)):  # a sub-agent's own invention
        return True
    given = [str(value) for value in action.args.values()]
    handed_back = len(seen.text) < SHORT and _bare(seen.text) in map(_bare, given)
    return (handed_back or not seen.ok) and not seen.edited and any(map(wanted.stands_in, given))


def _bare(text: str) -> str:
    return text.replace(",", "").strip("() \n").removesuffix(".0")


class _Index:
    """Which entries of a history hold which numbers, so that a check need not read them all."""

    def __init__(self) -> None:
        self._numbers: list[tuple[float, int]] = []  # sorted: a value, and its entry's place
        self._long: list[int] = []  # entries with too much text to index
        self._indexed = 0

    def candidates(self, entries: list[Entry], wanted: Search) -> list[Entry]:
        """The entries that may hold the figure, the newest first."""
        self._catch_up(entries)
        if not wanted.ranges:  # a version or an address
            return entries[::-1]
        places = {*self._long, *range(self._indexed, len(entries))}
        for low, high in wanted.ranges:
            for scale in (1, 100, 0.01):  # 87% may stand as 0.87, and the other way round
                start = bisect.bisect_left(self._numbers, (_widened(low, scale, -1), -1))
                end = bisect.bisect_right(self._numbers, (_widened(high, scale, 1), len(entries)))
                places.update(place for _, place in self._numbers[start:end])
        return [entries[place] for place in sorted(places, reverse=True)]

    def _catch_up(self, entries: list[Entry]) -> None:
        for entry in entries[self._indexed : -1]:
            if isinstance(entry, Step) and entry.pending():
                return
            texts = (
                [s.text for _, s in entry.results()] if isinstance(entry, Step) else [_said(entry)]
            )
            if any(len(text) > SHORT for text in texts):
                self._long.append(self._indexed)
            else:
                for value in {value for text in texts for value in _all_values(text)}:
                    bisect.insort(self._numbers, (value, self._indexed))
            self._indexed += 1


_indexes: WeakKeyDictionary[History, _Index] = WeakKeyDictionary()


def _all_values(text: str) -> Iterator[float]:
    """Every value that `Search` could see in a text: in each notation, in parts, and in words."""
    for number in re.finditer(NUMBER, text):
        parts = [*number["digits"].split(" "), *re.split("[ ,]", number["digits"])]
        for each in (number, *re.finditer(NUMBER, ";".join(parts))):
            yield from map(float, values_of(each))
    lower = text.lower()
    yield from (value for value, word in enumerate(WORDS.split()) if word in lower)


def _widened(edge: Decimal, scale: float, side: int) -> float:
    """An edge of a range, a little further out than any rounding of floats could move it."""
    value = float(edge) * scale
    return value * (1 + 1e-9 if (value > 0) == (side > 0) else 1 - 1e-9)
