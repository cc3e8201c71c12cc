"""Find where a final answer ends. Inside an answer, a word like "Action:" can be plain text."""

import re
from typing import Any

from agent.react.parsing.actions import known
from agent.react.parsing.calls import Written, read_name
from agent.react.parsing.markers import END, fences, unfenced
from agent.text import as_json
from agent.tool import ToolRegistry


def answer_end(body: str, tools: ToolRegistry) -> int:
    """An answer runs to the end of the reply, unless the model goes on to invent more turns."""
    first = None  # where the first marker starts that may open an invented turn
    for marker in unfenced(body):
        if marker.kind == "end":
            return marker.start
        if marker.inline or marker.kind not in ("thought", "action", "observation", "answer"):
            continue
        first = marker.start if first is None else first
        acts = marker.kind == "action" and known(read_name(body, marker.end)[0], tools)
        if acts or marker.kind in ("thought", "answer"):
            question = re.search(r"\n(?:Question|Task|User): [^\n]*+\s*+\Z", body[:first])
            return question.start() if question else first
    token = re.search(rf"(?:{END})\s*+\Z", body) if body.rstrip().endswith(">") else None
    return token.start() if token else len(body)


def open_fence(text: str) -> int | None:
    """The position of a code fence that is never closed, or None."""
    return next((start for start, end in fences(text) if end is None), None)


def answer_of(call: Written) -> str:
    """The answer inside a call: `Finish[Rome]` gives "Rome"."""
    if call.whole is not None:
        return call.whole
    value: Any = call.named or call.values or ""
    if value is call.values and len(value) == 1:
        (value,) = value
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return str(value) if isinstance(value, str) else as_json(value)
