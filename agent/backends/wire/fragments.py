"""Put tool calls together from the fragments of a Chat Completions stream.

Servers differ. Some give every call the same index or none, repeat the name with each fragment,
or send the arguments twice.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from agent.backends.base import Call
from agent.backends.wire import portable
from agent.backends.wire.http import Json, obj, string


@dataclass
class Partial:
    index: Any
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)  # of its arguments
    extra: Any = None  # Gemini's thought signature, which it wants back

    def is_followed_by(self, id: str, name: str, arguments: str) -> bool:
        """Whether a fragment opens the next call."""
        if not (name and self.name):
            return False
        if id and self.id and id != self.id:
            return True
        if name != self.name:
            return self.index is None or bool(self.pieces)
        # The same name again: repeated with each fragment, or a second call of that tool.
        if (so_far := _object("".join(self.pieces))) is None:
            return False
        if id and so_far in ({}, _object(arguments)):
            return False
        return bool(arguments) or not id

    def call(self) -> Call:
        pieces = self.pieces
        if _object("".join(pieces)) is None:
            pieces = [piece for piece in pieces if _object(piece) != {}] or ["{}"]  # placeholders
            *earlier, last = pieces
            whole = _object(last)
            repeats = whole == _object("".join(earlier)) or all(map(last.startswith, earlier))
            pieces = [last] if whole is not None and repeats else pieces
        return Call(self.id, self.name, "".join(pieces) if self.pieces else "")


def add(calls: list[Partial], fragment: Json) -> bool:
    """Add a fragment to the call that it belongs to. Returns whether it held anything."""
    index, id = fragment.get("index"), string(fragment.get("id"))
    function = obj(fragment.get("function"))
    name, text = string(function.get("name")), portable.arguments(function.get("arguments"))
    fitting = [call for call in calls if index in (None, call.index)]
    fitting = [call for call in fitting if id and call.id == id] or fitting
    call = fitting[-1] if fitting else None
    if call is None or call.is_followed_by(id, name, text):
        calls.append(call := Partial(index))
    news = bool(text) or name not in ("", call.name)
    call.id, call.extra = call.id or id, fragment.get("extra_content") or call.extra
    call.name += name if name != call.name else ""
    call.pieces += [text] if text else []
    return news


def _object(text: str) -> Json | None:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
