"""Make text from models, tools and files inert before it reaches a terminal."""

import re
import unicodedata

# Control codes, line separators, direction overrides and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"


def _escape(character: str) -> str:
    return character.encode("unicode_escape").decode()


def inert(text: str) -> str:
    """Control codes are shown, not obeyed."""
    return _ACTIVE.sub(lambda match: _escape(match[0]), text.replace("\r\n", "\n"))


def exposed(text: str) -> str:
    """For an approval: every character that would not show is spelled out."""

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        selector = "VARIATION SELECTOR" in unicodedata.name(character, "")
        hidden = selector or character in _BLANK_LETTERS or not character.isprintable()
        return _escape(character) if hidden else character

    return re.sub(r"[^\n -~]", spell, text)
