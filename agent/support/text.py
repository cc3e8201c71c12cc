"""Small helpers for text that came from a model, a tool or a file."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

_LETTERS = bytes(range(65, 91)) + bytes(range(97, 123))
as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def json_object(text: str) -> dict[str, Any] | None:
    """The object that a text is, if it is one. Its strings may hold raw line breaks."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def encodable(text: str) -> str:
    """Make text safe to encode, by replacing lone surrogates (halves of a UTF-16 pair)."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def digest(text: str) -> str:
    """A short name for a text. Traces and file names hold these, so it must not change."""
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:24]


def clip(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def listed(names: Iterable[str], most: int) -> str:
    """The first few of what may be many names."""
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def matches(query: str, text: str) -> bool:
    """Whether the text has each word of the query, in any letter case."""
    return all(word in text.casefold() for word in query.casefold().split())


def backend_text(backend: str, model: str) -> str:
    return f"{backend}: {model}" if model else backend


def call_text(tool: str, args: Mapping[str, Any]) -> str:
    """A call as people read it: `weather("Rome")` or `add(a=1, b=2)`."""
    values = {name: as_json(value) for name, value in args.items()}
    if len(values) == 1:
        return f"{tool}({next(iter(values.values()))})"
    return f"{tool}({', '.join(f'{name}={value}' for name, value in values.items())})"


def count_tokens(text: str) -> int:
    """Estimate the tokens in a text, erring on the high side.

    Four ASCII letters count as one token, and spaces are free. Every other byte counts as one,
    because a model with a small vocabulary spends a token on each digit and symbol.
    """
    data = text.encode("utf-8", "replace")
    rest = data.translate(None, _LETTERS)
    return (len(data) - len(rest) + 3) // 4 + len(rest) - rest.count(b" ")
