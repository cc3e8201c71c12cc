"""Stage three: bind a written call to a real tool and its schema."""

import contextlib
import re
from typing import Any

from agent.arguments import ArgumentError, check, type_text
from agent.react.calls import Written, read_input
from agent.react.values import Bare, Unreadable, key_at, read_items
from agent.tool import Tool, ToolRegistry

_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
_NOTHING = ("", "none", "null", "n/a", "na", "-", "no input", "nothing", "empty", "no arguments")


def fold(name: str) -> str:
    """A name without its case and punctuation."""
    return "".join(filter(str.isalnum, name.lower()))


def find_tool(name: str, tools: ToolRegistry) -> Tool | None:
    """The tool of this name, however it is spelled. A name that is merely similar finds none."""
    if tool := tools.get(name):
        return tool
    wanted = fold(re.sub(r"^(?:functions?|tools?|default_api)\.", "", name))
    found = [tool for tool in tools if fold(tool.name) == wanted]
    return found[0] if len(found) == 1 else None


def properties(tool: Tool) -> dict[str, Any]:
    found = tool.parameters.get("properties")
    return found if isinstance(found, dict) else {}


def bind(call: Written, tool: Tool) -> dict[str, Any]:
    """The call's checked arguments. Raises ArgumentError."""
    known, values, named = properties(tool), call.values, call.named
    required = tool.parameters.get("required") or ()
    # Values without names fill the required parameters first, as the signature lists them.
    names = sorted(known, key=lambda name: name not in required)
    if call.whole is not None:
        if not required and call.whole.lower().strip("().") in _NOTHING:
            values = []
        elif names and len(required) <= 1 and _is_text(known[names[0]]):
            values, named = [Bare(call.whole)] if call.whole else [], {}
        elif len(required) > 1 and not any(_is_text(known.get(name)) for name in required):
            with contextlib.suppress(Unreadable):
                values, named, _ = read_items(f"{call.whole})", 0, ")")
    if len(values) == 1 and not named and isinstance(values[0], dict):
        lone = names and "object" in type_text(known[names[0]]) and not values[0].keys() & known
        if not lone or not (values[0] or required):
            values, named = [], values[0]
    if not names and len(values) == 1 and str(values[0]).lower() in _NOTHING:
        values = []
    if len(values) > len(names):
        raise ArgumentError(f"it takes {len(names)} argument{'s' * (len(names) != 1)}")
    args = dict(zip(names, values, strict=False))
    for key, value in named.items():
        name = key if key in known else next((n for n in names if fold(n) == fold(key)), key)
        if name in args:
            raise ArgumentError(f"{name!r} is given twice")
        args[name] = value
    return check(tool.parameters, {name: _typed(v, known.get(name)) for name, v in args.items()})


def _is_text(schema: Any) -> bool:
    return isinstance(schema, dict) and "string" in type_text(schema).split(" or ")


def _typed(value: Any, schema: Any) -> Any:
    """Give each bare value the type that it is meant to have."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, list):
        return [_typed(item, schema.get("items")) for item in value]
    if isinstance(value, dict):
        known, other = schema.get("properties") or {}, schema.get("additionalProperties")
        return {key: _typed(item, known.get(key, other)) for key, item in value.items()}
    if not isinstance(value, Bare):
        return value
    if value in ("None", "null"):
        return None
    if schema.get("type") == "string":
        return str(value)
    if value.lower() in _CONSTANTS:
        return _CONSTANTS[value.lower()]
    if value == "...":
        raise ArgumentError("... is not a value")
    number = re.fullmatch(r"-?(?:0|[1-9]\d{0,4000})(\.\d+)?([eE][-+]?\d+)?", value)
    if not number or (_is_text(schema) and not re.search("integer|number", type_text(schema))):
        return str(value)
    return float(value) if number.lastindex else int(value)


def read_arguments(tool: Tool, text: str) -> dict[str, Any]:
    """Arguments as a person types them: JSON, keywords or bare text. Raises ArgumentError."""
    known, text = properties(tool), text.strip()
    several = len(tool.parameters.get("required") or ()) > 1
    call = Written(tool.name, [Bare(text)] if text else [], {}, text)
    if text.startswith(("{", "[", '"', "'")) or key_at(text, 0) in known or several:
        try:
            if text.startswith("[") and not several:
                call = read_input(text, tool.name, 0, known)[0]
            else:
                values, named, end = read_items(f"{text}\n)", 0, ")")
                if end < len(text):
                    raise Unreadable("a ) has no ( before it")
                call = Written(tool.name, values, named)
        except Unreadable as error:
            if text.startswith("{") or key_at(text, 0) in known or several:
                raise ArgumentError(str(error)) from None
    return bind(call, tool)
