"""Check whether a text contains a figure, perhaps in another notation or before rounding."""

import functools
import re
from collections.abc import Iterator
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

from agent.receipt.finding import GAPS, NUMBER, values_of

WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_EXACT = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)
SHORT = 2_000  # characters; a longer text is parsed only near the figure's first digits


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
