"""What `find_text` looks for: a text or a regex, however its accents and quotes were typed."""

import re
import time
import unicodedata
from collections.abc import Iterator

from agent.tool import ToolError
from tools.workspace.paths import plain_text

# The parts of a regex that do not stand for themselves, or that a match may do without.
_ESCAPE = r"\\[xuUpPNgL\d]\w*(\{.*?\}|<.*?>)?|\\."
_CLASS = r"\[\^?\]?(\[:\w+:\]|[^\]])*\]"
_GROUP = r"\([^()]*\)"
_OPTIONAL = r"[^|]?([?*]|\{[^}|]*\})"


class Pattern:
    """Letter case matters only if it has a capital."""

    def __init__(self, text: str, seconds: float) -> None:
        import regex  # unlike re, it can be given a time limit

        if not text or len(text) > 2000:
            raise ToolError("give a text or a regex of at most 2,000 characters.")
        text = plain_text(text)
        self._any_case = text == text.lower() or text.startswith("(?i)")
        self._deadline = time.monotonic() + seconds
        flags = regex.MULTILINE | (regex.IGNORECASE if text == text.lower() else 0)
        literal = regex.escape(text, literal_spaces=True)
        try:
            self._regex = regex.compile(text if text == literal else f"(?:{text})|{literal}", flags)
            needed = _needed(text.removeprefix("(?i)"))
        except regex.error:
            self._regex, needed = regex.compile(literal, flags), [text]
        needed = [part.lower() if self._any_case else part for part in needed]
        self._clues = [_clues(part) for part in needed]
        self.beyond_ascii = not any(part.isascii() for part in needed)

    def may_be_in(self, data: bytes) -> bool:
        """A quick look at bytes in any encoding that extends ASCII. Most files end here."""
        if self.beyond_ascii and data.isascii():
            return 0x1B in data  # ISO-2022 writes other letters as escape sequences
        has = (data.lower() if self._any_case else data).__contains__
        for words, letters in self._clues:
            if all(map(has, words)):
                text = data.decode("utf-8-sig", "replace")
                if "\ufffd" in text:  # another encoding, which takes longer to tell
                    return True
                if all(any(sign in text for sign in signs) for signs in letters):
                    return any(True for _ in self.lines_in(as_lines(text)))
        return False

    def lines_in(self, text: str) -> Iterator[int]:
        """The index of each line that matches."""
        text, start, index = plain_text(text), 0, 0
        while start < len(text) and (hit := self._regex.search(text, start, timeout=self.left())):
            index += text.count("\n", start, hit.start())
            start = text.rfind("\n", 0, hit.start()) + 1
            end = text.find("\n", start) % (len(text) + 1)  # the last line may have no end
            if start < len(text) and self.column(text[start:end]) is not None:
                yield index
            start, index = end + 1, index + 1

    def column(self, line: str) -> int | None:
        hit = self._regex.search(plain_text(line), timeout=self.left())
        return hit.start() if hit else None

    def left(self) -> float:
        """The seconds that the search still has."""
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


def as_lines(text: str) -> str:
    """With a plain newline at each line's end. A lone CR is one only if there is no other kind."""
    return text.replace("\r\n" if "\n" in text else "\r", "\n") if "\r" in text else text


def _needed(pattern: str) -> list[str]:
    """For each alternative of a regex: the words that every match holds, with spaces between."""
    if re.search(r"\(\?[a-zA-OQ-Z#-]|\{[^}]*[a-z]<?[^}]*\}", pattern):  # flags, or a fuzzy match
        return [""]
    pattern = re.sub(_CLASS, " ", re.sub(_ESCAPE, " ", pattern))
    while re.search(_GROUP, pattern):
        pattern = re.sub(_GROUP, " ", pattern)
    return re.sub(_OPTIONAL, " ", pattern).split("|")


def _clues(text: str) -> tuple[list[bytes], set[str]]:
    """Its ASCII words, longest first, and for any other letter itself, its capital and accents."""
    words = re.findall(rb"\w+", text.encode("ascii", "replace"))
    letters = re.findall(r"[^\W\0-\x7f]", text)
    signs = {c + c.upper() + unicodedata.normalize("NFD", c)[1:] for c in letters}
    return sorted(words, key=len, reverse=True), signs
