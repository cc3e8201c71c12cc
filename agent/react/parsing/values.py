"""Read values as models write them: JSON, Python, or a mix of the two.

An unclosed string or bracket is an error. We never guess how it would have ended.
"""

import re
from typing import Any

DEEPEST = 50
QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "”": "”", "「": "」", "＂": "＂"}
CLOSERS = {"(": ")）", "（": ")）", "[": "]", "{": "}"}

_SPACE = re.compile(r"\s*+")
_KEY = re.compile(
    r"""(?:([^\W\d][\w-]*+)|"([\w -]++)"|'([\w -]++)'|“([\w -]++)”)[ \t]*+[=:：](?![=/\\])"""
)
_QUOTE = re.compile(r"""\\.|["'”’」＂]""", re.DOTALL)
_AFTER_STRING = re.compile(r"[ \t]*+(?:[,，:：)）\]}+\r\n]|\Z|<[|/])|[ \t]++(?:\w++=|[\"'#])")
_BARE = re.compile(r"[(\[{（)\]}）,，\n]")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|.)", re.DOTALL)
_ESCAPES = dict(zip("ntrbf\\/\"'", "\n\t\r\b\f\\/\"'", strict=True))


class Unreadable(ValueError):
    """A call cannot be parsed. The message says why, and is written for the model to read."""

    def __init__(self, message: str, *, name: str = "", unfinished: bool = False) -> None:
        super().__init__(message)
        self.name = name  # of the tool that the model tried to call
        self.unfinished = unfinished  # the text ended inside a string or a fence


class Bare(str):
    """A value that was written without quotes.

    It stays text for now, because only its parameter's type says whether `007` is a number.
    """


def skip(text: str, at: int) -> int:
    """The first position from `at` on that is not white space."""
    match = _SPACE.match(text, at)
    return match.end() if match else at


def key_at(text: str, at: int) -> str | None:
    """The name, if `name=` or `name:` stands at this position."""
    match = _KEY.match(text, at)
    return match[match.lastindex or 0] if match else None


def read_value(text: str, at: int, depth: int = 0) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    first = text[at : at + 1]
    if first in QUOTES or (first == "r" and text[at + 1 : at + 2] in ('"', "'")):
        return read_string(text, at)
    if first not in ("[", "{"):
        return _read_bare(text, at)
    values, named, end = read_items(text, at + 1, CLOSERS[first], depth + 1)
    if values if first == "{" else named:
        raise Unreadable("the arguments are not valid JSON")
    return named if first == "{" else values, end


def read_items(
    text: str, at: int, closers: str, depth: int = 0
) -> tuple[list[Any], dict[str, Any], int]:
    """Read a list of arguments, such as `1, 2, unit="km")`, up to one of the `closers`.

    With no closers, read to the end of the line. Returns the positional values, the named
    values, and the position where they end.
    """
    if depth > DEEPEST:
        raise Unreadable("the arguments are nested too deeply")
    values: list[Any] = []
    named: dict[str, Any] = {}
    while (at := skip(text, at)) < len(text):
        if text[at] in closers:
            return values, named, at + 1
        name = None
        if closers == "}" and text[at] in QUOTES:
            name, at = read_string(text, at)
            if text[(at := skip(text, at)) : at + 1] not in (":", "：", "="):
                raise Unreadable("the arguments are not valid JSON")
            at = skip(text, at + 1)
        elif closers != "]" and (key := _KEY.match(text, at)):
            name, at = key[key.lastindex or 0], skip(text, key.end())
        value, end = read_value(text, at, depth)
        if name is None:
            values.append(value)
        elif named.setdefault(name, value) != value:
            raise Unreadable(f"{name[:60]!r} is given twice")
        at = skip(text, end)
        if text[at : at + 1] in (",", "，"):
            at += 1
        elif not closers:
            if name is None or "\n" not in text[end:at] or not key_at(text, at):
                return values, named, end
        elif at < len(text) and text[at] not in closers and "\n" not in text[end:at]:
            raise Unreadable("a comma is missing, or a quote inside a string is not escaped")
    if closers:
        raise Unreadable(f"the closing {closers[0]} is missing")
    return values, named, at


def read_string(text: str, at: int) -> tuple[str, int]:
    raw = text[at] == "r"
    at += raw
    opener, closer = text[at], QUOTES[text[at]]
    width = 3 if text.startswith(opener * 3, at) else 1
    inner = False  # inside a pair of quotes that the model did not escape
    for quote in _QUOTE.finditer(text, at + width):
        start, end = quote.start(), quote.start() + width
        if not text.startswith(closer * width, start):
            continue
        if width == 3:
            if text.startswith(closer, end):
                continue
        elif inner:
            inner = closer == "'" and text[start - 1].isalnum() and text[end : end + 1].isalnum()
            continue
        # Before a space or a stop a " does end the string, and the caller objects to what follows.
        elif not (_AFTER_STRING.match(text, end) or (closer == '"' and text[end] in " .`*;")):
            inner = closer == '"' or (closer == "'" and text[start - 1] in " ([=")
            continue
        body = text[at + width : start]
        return body if raw or "\\" not in body else _unescape(body), end
    raise Unreadable("a string has no closing quote", unfinished=True)


def _unescape(body: str) -> str:
    # An unknown escape, such as \d, shows that the model meant its backslashes literally.
    sloppy = any(len(code) == 1 and code not in _ESCAPES for code in _ESCAPE.findall(body))
    path = r"[A-Za-z]:(?:\\[\w .()$-]++)++" + (r"\\{0,2}" if sloppy else r"(?<=\.\w\w\w)")
    if re.fullmatch(path, body):
        return body

    def decode(match: re.Match[str]) -> str:
        code = match[1]
        if sloppy and code[0] in "bfx":
            return match[0]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, match[0])

    halves = _ESCAPE.sub(decode, body).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")


def _read_bare(text: str, at: int) -> tuple[Bare, int]:
    depth, end = 0, len(text)
    for stop in _BARE.finditer(text, at):
        if stop[0] in CLOSERS:
            depth += 1
        elif not depth:
            end = stop.start()
            break
        elif stop[0] in ")]}）":
            depth -= 1
    if not (value := text[at:end].rstrip()) or depth:
        raise Unreadable("a value is missing or incomplete")
    return Bare(value), at + len(value)
