"""Secrets that can be told by their look: tokens, private keys, and passwords in URLs."""

import functools
import re
from collections.abc import Iterator
from typing import Any

Span = tuple[int, int]
# What documents and templates write in the place of a secret, and what is a usual word too.
PLACEHOLDER = re.compile(
    r"(?i)pass(word|wd)?|pwd?|secret|token|(change|replace)[-_ ]?(me|this)|your[-_ ][a-z_ -]*"
    r"|true|false|none|null|x+|\W*|\$[{(].*|(?-i:\$[A-Z_]+)|\{.*\}|<.*>|%(\(\w+\))?s|%\w+%"
)
URL_PASSWORD = re.compile(r"""://[^\s/:@"'<>\[]{0,200}:(?!\d+[?#,])([^\s/"'<>]{1,200})@""")
# The library knows a private key only if it is whole, and not in a diff or cut short.
_KEY_START = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:(?!-----).){,9999})", re.S)
KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}=*")
_KEY_PART = re.compile(r"[A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+=+")
_JOINERS = re.compile(r"\\[nrt]|\x1b\[[\d;]*m")  # they make a token look like part of a word
_SET_IN_A_FILE = re.compile(r"""["']\Z|\b[A-Z_]+(=|: )\Z""")


def found_in(text: str) -> Iterator[Span]:
    for match in URL_PASSWORD.finditer(text):
        if not PLACEHOLDER.fullmatch(match[1]):
            yield match.span(1)
    yield from (line.span() for line in private_key_lines(text))
    if len(text) < 12 or not (library := _library()):
        return
    plain = _JOINERS.sub(lambda match: "\n" * len(match[0]), text)
    plain = plain if plain.isascii() else plain.encode("utf-8", "replace").decode()
    limits = library.WholeInputLimits(max_input_bytes=4 * len(text), max_findings=len(text))
    for found in library.scan(plain, limits=limits):
        value, before = plain[found.start : found.end], plain[max(0, found.start - 9) : found.start]
        if not (PLACEHOLDER.fullmatch(value) or _is_code(found.type, value, before)):
            lines = re.finditer(r"(?m)^[ \t]*(?![ \t]|-----)([^\r\n]+)", value)
            yield from ((found.start + x.start(1), found.start + x.end(1)) for x in lines)


def private_key_lines(text: str) -> Iterator[re.Match[str]]:
    for key in _KEY_START.finditer(text):
        if KEY_LINE.search(key[1]):  # and not only code that names such a key
            yield from _KEY_PART.finditer(text, *key.span(1))


def _is_code(kind: str, value: str, before: str) -> bool:
    """The library takes anything after `api_key =` for a secret, a variable's name included."""
    literal = _SET_IN_A_FILE.search(before) and not re.search(r"[\s_.(\[{]", value)
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return kind == "contextual_secret" and not (literal and mixed)


@functools.cache
def _library() -> Any:
    try:
        import redact_secret
    except ImportError:  # `agent` runs on the standard library alone
        return None
    return redact_secret
