"""History and tools in a form that every provider accepts, whichever one they were made under."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any

from agent.backends.base import Call, Message
from agent.backends.wire.http import Json, obj, objects
from agent.calling.schema import FromSignature, properties_of

_UNIONS = ("anyOf", "oneOf", "allOf")
_LISTS = (*_UNIONS, "prefixItems")
_NESTED = ("items", "additionalProperties", "not")
_NAMED = ("properties", "patternProperties", "$defs", "definitions")
_PLAIN = (
    *("type", "description", "title", "default", "examples", "enum", "const", "required", "$ref"),
    *("format", "pattern", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
)


def digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:24]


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


def schema(parameters: Json) -> Json:
    """The schema as providers take it: one object at the root, and no vendor's keywords.

    A call is still checked against the tool's own schema, by `agent/calling/arguments.py`.
    """
    if isinstance(parameters, FromSignature):  # it has nothing that a provider could mind
        return parameters
    root = _standard(parameters)
    kept = {key: value for key, value in root.items() if key not in (*_UNIONS, "not", "enum")}
    return {**kept, "type": "object", "properties": properties_of(root)}


def _standard(node: Any) -> Any:
    if not isinstance(node, dict):
        return node if isinstance(node, bool) else {}
    if isinstance(items := node.get("items"), list):  # how draft 7 wrote a tuple
        node = node | {"prefixItems": items, "items": {"anyOf": items} if items else {}}
    kept: Json = {}
    for key, value in node.items():
        if key in _NAMED:
            kept[key] = {name: _standard(entry) for name, entry in obj(value).items()}
        elif key in _LISTS and isinstance(value, list) and value:
            kept[key] = [_standard(item) for item in value]
        elif key in _NESTED:
            kept[key] = _standard(value)
        elif key in _PLAIN and _well_formed(json.dumps({key: value}, default=str)):
            kept[key] = value
    if "array" in str(kept.get("type")):
        kept.setdefault("items", {})
    return kept


@functools.lru_cache(maxsize=2**14)
def _well_formed(keyword: str) -> bool:
    """Providers refuse a request if any of its schemas breaks draft 2020-12."""
    from jsonschema import Draft202012Validator as Draft

    return Draft(Draft.META_SCHEMA).is_valid(json.loads(keyword))
