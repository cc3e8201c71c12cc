"""Check, with no model, that each figure in an answer stands in something the agent was given."""

import functools
import re
from collections.abc import Iterator
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import NamedTuple

from agent.events import Action, Hint, Observation
from agent.history import History, Run, Step

_GAPS = " \u00a0\u202f\u2009'’_"  # what may stand between thousands, besides a comma or a point
_SCALES = {
    "k": 3,
    "K": 3,
    "thousand": 3,
    "M": 6,
    "million": 6,
    "bn": 9,
    "billion": 9,
    "trillion": 12,
}
_NUMBER = rf"""(?x)(?=[\d.])(?P<digits>
      \d{{1,3}}(?:[{_GAPS}]\d{{3}})++(?!\d)(?:[.,]\d++)?            # 1 234,5
    | \d{{1,3}}(?:,\d\d(?=,)){{0,4}}(?:,\d{{3}})++(?!,?\d)(?:\.\d++)?      # 1,234.5 and 1,23,456
    | \d{{1,3}}(?:\.\d{{3}})++,\d++(?![.,]\d)                       # 1.234,5
    | (?<!\d,)\d++,\d++(?![.,]\d)                                   # 12,5
    | (?:\d++|(?<![\w.)])(?=\.\d))(?:\.\d++)*+                      # 12.5, .5 and 10.0.0.1
    )(?:[eE](?P<power>[-+]?\d{{1,3}})(?!\w))?
    (?:(?P<percent>[ \u00a0\u202f]?[%％]|\ per\ ?cent\b)
    | (?P<scale>[kKM]|bn|\ (?:thousand|[mb]illion|trillion))\b)?"""
_NUMBERING = r"""(?mix) (?:^[ \t>\#*_-]*+ | [:,;.]\  | [(\[]) (\d{1,3}) (?:[.)]\**+\ ++(?=\S) | \])
    | \b(?:step|part)\ (\d\d?)\b | \s(\d\d?)\)\ """
_HEDGE = r"(?i)(?:about|around|roughly|approx\w*|nearly|almost|over|under|than|circa|~|≈)\W{0,4}\Z"
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_EXACT = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)
_SHORT = 2_000  # characters: a longer text is read only where a figure could stand


class Figure(NamedTuple):
    text: str
    start: int
    end: int
    rough: bool = False  # "about 48,000": its last zeros may be rounding


def find(text: str) -> list[Figure]:
    """The figures of a text, in order. List numbering and the digits in a name are none."""
    if not re.search(r"\d", text):
        return []
    numbering, counted = set(), {0}
    for item in re.finditer(_NUMBERING, text):
        group = item.lastindex or 0
        if int(item[group]) - 1 in counted:  # a list counts up from 1; "42. That is all" is no list
            counted.add(int(item[group]))
            numbering.add(item.start(group))
    figures, name_end = [], -1
    for number in re.finditer(_NUMBER, text):
        start, end = number.span()
        before = text[max(0, start - 20) : start]
        if re.search(r"[A-Za-z_]\Z", before) and start - 1 != name_end:
            continue
        name_end = end if text[end : end + 1] in "xT" else -1  # 3x4 and 2024-01-05T09:00
        if start not in numbering:
            figures.append(Figure(number[0], start, end, bool(re.search(_HEDGE, before))))
    return figures


def unsupported(answer: str, history: History) -> tuple[str, ...]:
    """The answer's figures that no task, hint of a person or observation holds."""
    figures = dict.fromkeys((figure.text, figure.rough) for figure in find(answer))
    missing = (text for text, rough in figures if not _supported(text, rough, history))
    return tuple(dict.fromkeys(missing))


def source(figure: str, history: History) -> str | None:
    """The id of the newest observation that holds the figure, as it is or else rounded."""
    answers = (entry.answer or "" for entry in history.entries if isinstance(entry, Step))
    rough = any(f.rough and f.text == figure for answer in answers for f in find(answer))
    ids = [id for id in _holders(figure, rough, history) if id]
    exact = (id for id in ids if figure in history.observations[id].text)
    return next(exact, ids[0] if ids else None)


def _supported(figure: str, rough: bool, history: History) -> bool:
    if next(_holders(figure, rough, history), None) is not None:
        return True
    parts = re.split(r"(?<=\d)[, ](?=\d)", figure)  # "384 912" and "3,4" may be two figures
    listed = len(parts) > 1 and not re.search(r",\d{3}\b", figure)
    return listed and all(_supported(part, False, history) for part in parts)


def _holders(figure: str, rough: bool, history: History) -> Iterator[str]:
    """The ids of the observations that hold a figure, newest first; "" for a person's words."""
    if not (number := re.search(_NUMBER, figure)):
        return
    wanted = _Search(number, rough)
    for entry in reversed(history.entries):
        if isinstance(entry, Step):
            for action, seen in reversed(entry.results()):
                if not _echoes(action, seen, wanted) and wanted.stands_in(seen.text):
                    yield seen.id
        elif wanted.stands_in(_said(entry)):
            yield ""


def _said(entry: Run | Hint) -> str:
    if isinstance(entry, Run):
        return entry.task
    return entry.text if entry.kind == "person" else ""


def _echoes(action: Action, seen: Observation, wanted: "_Search") -> bool:
    """A tool that fails on the model's own figure, or only hands it back, has found nothing."""
    given = [str(value) for value in action.args.values()]
    handed_back = len(seen.text) < _SHORT and _bare(seen.text) in map(_bare, given)
    return (handed_back or not seen.ok) and not seen.edited and any(map(wanted.stands_in, given))


def _bare(text: str) -> str:
    return text.replace(",", "").strip("() \n").removesuffix(".0")


def _values(number: re.Match[str]) -> list[Decimal]:
    """What a number may mean, the likeliest first: 1,234 is 1.234 in much of the world."""
    digits = number["digits"].translate(dict.fromkeys(map(ord, _GAPS)))
    english, other = digits.replace(",", ""), digits.replace(".", "").replace(",", ".")
    readings = [english]
    if "," in digits and "." in digits:
        readings = [english if digits.rfind(".") > digits.rfind(",") else other]
    elif re.fullmatch(r"[1-9]\d{0,2}(?:[.,]\d{3})+", digits):
        readings = [english, other]
    elif digits.count(",") == 1:
        readings = [other]
    power = int(number["power"] or 0) + _SCALES.get((number["scale"] or "").strip(), 0)
    return [Decimal(f"{text}e{power}") for text in readings if text.count(".") <= 1]


class _Search:
    """A figure, as the ranges of the numbers that round to it."""

    def __init__(self, number: re.Match[str], rough: bool) -> None:
        self.digits, self.percent = number["digits"], bool(number["percent"])
        self.values = _values(number)
        if rough:
            self.values = [v if v.as_tuple()[2] else v.normalize(_EXACT) for v in self.values]
        halves = [Decimal((0, (5,), int(v.as_tuple().exponent) - 1)) for v in self.values]
        pairs = zip(self.values, halves, strict=True)
        self.ranges = [(_EXACT.subtract(v, half), _EXACT.add(v, half)) for v, half in pairs]

    def stands_in(self, text: str) -> bool:
        if any(map(self._matches, self._candidates(text))):
            return True
        if self.percent or not self.digits.isdigit() or len(self.digits) > 2 or len(text) > _SHORT:
            return False
        word = _WORDS.split()[int(self.digits) :][:1]
        return bool(word and re.search(rf"\b{word[0]}\b", text, re.IGNORECASE))

    def _matches(self, number: re.Match[str]) -> bool:
        values, digits = _values(number), number["digits"]
        if not (values and self.values):
            return digits == self.digits  # a version or an address
        likeliest = values[:1]
        if self.percent and not number["percent"] and values[0].as_tuple().exponent:
            likeliest.append(values[0].scaleb(2, _EXACT))
        elif number["percent"] and not self.percent and self.values[0].as_tuple().exponent:
            likeliest.append(values[0].scaleb(-2, _EXACT))
        if any(low <= value <= high for value in likeliest for low, high in self.ranges):
            return True
        if any(value in self.values for value in values):
            return True
        # Columns, a row of CSV and a JSON list only look like one number. 4K may be a name.
        start, end = number.span("digits")
        row = re.match(r",\S", number.string[end : end + 2]) or number.string[
            start - 1 : start
        ] in (",", "[")
        parts = re.split("[ ,]" if row else " ", digits)
        if len(parts) == 1 and not number["scale"]:
            return False
        return any(self._matches(part) for text in parts for part in re.finditer(_NUMBER, text))

    def _candidates(self, text: str) -> Iterator[re.Match[str]]:
        if len(text) <= _SHORT:
            yield from re.finditer(_NUMBER, text)
            return
        pattern, reach = re.compile(_NUMBER), 2 * len(self.digits) + 30
        for lead in self._leads:
            for hit in re.finditer(lead, text):
                at = hit.start()
                run = re.match(r"[\d.,'’_\s]*", text[max(0, at - reach) : at][::-1])
                for number in pattern.finditer(
                    text, at - (run.end() if run else 0), at + 2 * reach
                ):
                    if number.end() > at:
                        yield number
                        break

    @functools.cached_property
    def _leads(self) -> list[str]:
        """Patterns for the first digits of any number in range. Each opens with a plain digit,
        which lets `re` skip through megabytes."""
        leads = [] if self.values else [re.escape(self.digits)]
        for value, (low, _) in zip(self.values, self.ranges, strict=True):
            itself = "".join(map(str, value.as_tuple().digits)).rstrip("0") or "0"
            below = "".join(map(str, low.as_tuple().digits))[:-1]
            edges = [[*itself]] + [[*below, last] for last in (["[5-9]"] if below else "56789")]
            # No other digit leads, and outside a fraction a longer run is a larger number.
            size = r"(?<![1-9].)(?<![1-9][0.].)(?<![1-9]0[0.].)"
            size += rf"(?:(?<=[.,0].)|(?!\d{{{value.adjusted() + 1 if value >= 1 else 2}}}))"
            for first, *rest in edges if value else edges[:1]:
                leads.append(first + size + "".join(f"[.,{_GAPS}]?{d}" for d in rest[:12]))
        return list(dict.fromkeys(leads))
