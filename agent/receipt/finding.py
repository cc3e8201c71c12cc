"""Find the figures in a text, and find one again in another notation or before rounding.

A figure is a number that states something, such as "48,000" or "12%". The 3.11 in "Python 3.11"
is not one.
"""

import functools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from itertools import product
from typing import NamedTuple

GAPS = " \u00a0\u202f\u2009'’_"  # thousands separators, besides the comma and the point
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
NUMBER = rf"""(?x)(?=[\d.])(?P<digits>
      \d{{1,3}}(?:[{GAPS}]\d{{3}})++(?!\d)(?:[.,]\d++)?            # 1 234,5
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
# Code between backticks. A number that stands there alone is still a figure.
_CODE = r"(?ms)^[ \t]*(```|~~~)[^\n]*\n(?P<block>.*?)(?:^[ \t]*\1|\Z)|`(?P<inline>[^`\n]+)`"
# Words after which a number is part of a name: Python 3.11, PostgreSQL 16, UTF-8.
_NAME = r"""(?x)\b(?:[A-Z][A-Za-z]*[A-Z]- | (?:[A-Za-z]*[a-z][A-Z]{2,}[a-z]*
    | (?i:python|java|node(?:\.js)?|ruby|perl|php|django|react|angular|vue|nginx|postgres|redis
      |ubuntu|debian|fedora|centos|rhel|android|iphone|ipv|http|tls|usb|iso|rfc|pep|ieee)
    | Go|Rust|Windows|Linux|Formula|Catch|Apollo|Boeing)[ ])\Z"""
WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_EXACT = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)
SHORT = 2_000  # characters; in a longer text, a word such as "two" turns up by chance


class Figure(NamedTuple):
    text: str
    start: int
    end: int
    rough: bool = False  # "about 48,000": its last zeros may be rounding


def find(text: str) -> list[Figure]:
    """The figures of a text, in order. Skips list numbering, code and the digits in a name."""
    if not re.search(r"\d", text):
        return []
    numbering, counted = set(), {0}
    for item in re.finditer(_NUMBERING, text):
        group = item.lastindex or 0
        if int(item[group]) - 1 in counted:  # a list counts up from 1; "42. That is all" is no list
            counted.add(int(item[group]))
            numbering.add(item.start(group))
    text = re.sub(_CODE, _blank_if_code, text)
    figures, name_end = [], -1
    for number in re.finditer(NUMBER, text):
        start, end = number.span()
        before = text[max(0, start - 20) : start]
        if re.search(r"[A-Za-z_]\Z", before) and start - 1 != name_end:
            continue
        name_end = end if text[end : end + 1] in "xT" else -1  # 3x4 and 2024-01-05T09:00
        in_a_name = re.fullmatch(r"[\d.]+", number[0]) and re.search(_NAME, before)
        if start not in numbering and not in_a_name:
            figures.append(Figure(number[0], start, end, bool(re.search(_HEDGE, before))))
    return figures


def _blank_if_code(quoted: re.Match[str]) -> str:
    """Replace code with as many spaces, so that the figures after it keep their positions."""
    inside = quoted["block"] or quoted["inline"] or ""
    return " " * len(quoted[0]) if re.search(r"[A-Za-z]{2}|[=(]", inside) else quoted[0]


def values_of(number: re.Match[str]) -> list[Decimal]:
    """The possible values of a number, the likeliest first.

    "1,234" has two: 1234 in English, and 1.234 where the comma is the decimal mark.
    """
    digits = number["digits"].translate(dict.fromkeys(map(ord, GAPS)))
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


class Search:
    """A search for one figure. Any number that rounds to it matches: 3.14 is found in "3.14159"."""

    def __init__(self, number: re.Match[str], rough: bool) -> None:
        self.digits, self.percent = number["digits"], bool(number["percent"])
        self.values = values_of(number)
        if rough:
            self.values = [v if v.as_tuple()[2] else v.normalize(_EXACT) for v in self.values]
        halves = [Decimal((0, (5,), int(v.as_tuple().exponent) - 1)) for v in self.values]
        pairs = zip(self.values, halves, strict=True)
        self.ranges = [(_EXACT.subtract(v, half), _EXACT.add(v, half)) for v, half in pairs]

    def stands_in(self, text: str) -> bool:
        numbers = _numbers_in(text)
        if not numbers.exact.isdisjoint(self.values or [self.digits]):
            return True
        kinds = [numbers.plain, numbers.as_percent] if self.percent else [numbers.plain]
        if not self.percent and self.values and self.values[0].as_tuple().exponent:
            kinds.append(numbers.as_share)
        for values, (low, high) in product(kinds, self.ranges):
            if bisect_left(values, low) < bisect_right(values, high):
                return True
        if self.percent or not self.digits.isdigit() or len(self.digits) > 2 or len(text) > SHORT:
            return False
        word = WORDS.split()[int(self.digits) :][:1]
        return bool(word and re.search(rf"\b{word[0]}\b", text, re.IGNORECASE))


class _Numbers(NamedTuple):
    """Those of one text. The lists are sorted."""

    exact: set[Decimal | str]  # each possible value, or the digits of a version or an address
    plain: list[Decimal]  # the likeliest value of each
    as_percent: list[Decimal]  # 0.25 as 25
    as_share: list[Decimal]  # 25% as 0.25


@functools.lru_cache(256)
def _numbers_in(text: str) -> _Numbers:
    found = _Numbers(set(), [], [], [])
    for number in {number[0]: number for number in _with_parts(text)}.values():
        found.exact.update((values := values_of(number)) or [number["digits"]])
        found.plain.extend(values[:1])
        if values and number["percent"]:
            found.as_share.append(values[0].scaleb(-2, _EXACT))
        elif values and values[0].as_tuple().exponent:
            found.as_percent.append(values[0].scaleb(2, _EXACT))
    return _Numbers(found.exact, *map(sorted, found[1:]))


def _with_parts(text: str) -> Iterator[re.Match[str]]:
    """What looks like one number may be several: table columns, a CSV row or a JSON list."""
    for number in re.finditer(NUMBER, text):
        yield number
        start, end = number.span("digits")
        row = re.match(r",\S", text[end : end + 2]) or text[start - 1 : start] in (",", "[")
        parts = re.split("[ ,]" if row else " ", number["digits"])
        if parts[1:] or number["scale"]:  # without its scale too, as "4K" may be a name
            yield from re.finditer(NUMBER, ";".join(parts))
