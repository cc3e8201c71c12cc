"""Find the figures in a text, and find one again in another notation or before rounding.

A figure is a number that states something, such as "48,000" or "12%". The 3.11 in "Python 3.11"
is not one.
"""

import functools
import re
from collections.abc import Iterator
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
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
SHORT = 2_000  # characters; a longer text is parsed only near the figure's first digits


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
        if any(map(self._matches, self._candidates(text))):
            return True
        if self.percent or not self.digits.isdigit() or len(self.digits) > 2 or len(text) > SHORT:
            return False
        word = WORDS.split()[int(self.digits) :][:1]
        return bool(word and re.search(rf"\b{word[0]}\b", text, re.IGNORECASE))

    def _matches(self, number: re.Match[str]) -> bool:
        values, digits = values_of(number), number["digits"]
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
        # What looks like one number may be several: table columns, a CSV row or a JSON list. So try
        # each part. Try without the scale too, because "4K" may be a name.
        start, end = number.span("digits")
        row = re.match(r",\S", number.string[end : end + 2]) or number.string[
            start - 1 : start
        ] in (",", "[")
        parts = re.split("[ ,]" if row else " ", digits)
        if len(parts) == 1 and not number["scale"]:
            return False
        return any(self._matches(part) for text in parts for part in re.finditer(NUMBER, text))

    def _candidates(self, text: str) -> Iterator[re.Match[str]]:
        """The numbers in the text that are worth comparing with the figure."""
        if len(text) <= SHORT:
            yield from re.finditer(NUMBER, text)
            return
        pattern, reach = re.compile(NUMBER), 2 * len(self.digits) + 30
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
        """Regular expressions for the first digits of any number that rounds to the figure.

        Each starts with a literal digit, which lets `re` skip quickly through megabytes.
        """
        leads = [] if self.values else [re.escape(self.digits)]
        for value, (low, _) in zip(self.values, self.ranges, strict=True):
            itself = "".join(map(str, value.as_tuple().digits)).rstrip("0") or "0"
            below = "".join(map(str, low.as_tuple().digits))[:-1]
            edges = [[*itself]] + [[*below, last] for last in (["[5-9]"] if below else "56789")]
            # The match must be at the number's first significant digit. Unless it is in the
            # decimals, too many digits after it mean a larger number.
            size = r"(?<![1-9].)(?<![1-9][0.].)(?<![1-9]0[0.].)"
            size += rf"(?:(?<=[.,0].)|(?!\d{{{value.adjusted() + 1 if value >= 1 else 2}}}))"
            for first, *rest in edges if value else edges[:1]:
                leads.append(first + size + "".join(f"[.,{GAPS}]?{d}" for d in rest[:12]))
        return list(dict.fromkeys(leads))
