"""History and tools in a form that every provider accepts, whichever one they were made under."""

import json
import re
from collections.abc import Sequence
from typing import Any

from agent.backends.base import Call, Message
from agent.backends.wire.http import Json, objects
from agent.calling.schema import UNIONS, cleaned, properties_of
from agent.support.text import digest

# Standard keywords that some provider refuses.
_RARE = "if then else contains propertyNames dependentRequired minProperties maxProperties"


def call_id(id: str) -> str:
    return id if re.fullmatch(r"[A-Za-z0-9_-]{1,40}", id) else f"call_{digest(id)}"


def arguments(value: Any) -> str:
    """A call's arguments as JSON text; some servers send the object itself."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def joined(messages: Sequence[Message]) -> list[Message]:
    """Users and the assistant take turns and say something, as strict chat templates demand."""
    turns: list[Message] = []
    for message in messages:
        if not message.calls and not message.content.strip():
            message = Message(message.role, "(empty)", call_id=message.call_id, ok=message.ok)
        if turns and turns[-1].role == message.role != "tool":
            before = turns.pop()
            text, images = f"{before.content}\n\n{message.content}", before.images + message.images
            message = Message(message.role, text, message.calls, images=images)
        turns.append(message)
    return turns


def state(owner: str, text: str, calls: Sequence[Call], items: list[Json]) -> Json:
    """A reply in the provider's own form, with a mark of whom it is for and what it said."""
    return {"mark": _mark(owner, text, calls), "items": items}


def own_items(owner: str, message: Message) -> list[Json]:
    """The items in a message's state, unless they are another's or it now says something else."""
    if message.state and message.state.get("mark") == _mark(owner, message.content, message.calls):
        return objects(message.state.get("items"))
    return []


def _mark(owner: str, text: str, calls: Sequence[Call]) -> str:
    return digest(repr((owner, text.strip(), [call_id(call.id) for call in calls])))


def tool(spec: Json) -> Json:
    """With its schema as providers take it: one object at the root, and no vendor's keywords.

    A call is still checked against the tool's own schema, by `agent/calling/arguments.py`.
    """
    root = cleaned(spec["parameters"], without=_RARE.split())
    kept = {key: value for key, value in root.items() if key not in (*UNIONS, "not", "enum")}
    return spec | {"parameters": {**kept, "type": "object", "properties": properties_of(root)}}
