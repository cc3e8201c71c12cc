"""Stage three: match a call to a real tool, and its values to that tool's parameters."""

import contextlib
import re
from typing import Any

from agent.calling.arguments import ArgumentError, check
from agent.calling.schema import properties_of, type_text
from agent.react.parsing.calls import Written
from agent.react.parsing.values import Bare, Unreadable, key_at, read_items
from agent.tool import Tool, ToolRegistry

_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
_NOTHING = ("", "none", "null", "n/a", "na", "-", "no input", "nothing", "empty", "no arguments")


def fold(name: str) -> str:
    """Drop case and punctuation, to compare names: `Get_Weather` gives `getweather`."""
    return "".join(filter(str.isalnum, name.lower()))


def find_tool(name: str, tools: ToolRegistry) -> Tool | None:
    """Find a tool by name, ignoring case and punctuation. A merely similar name gives None."""
    if tool := tools.get(name):
        return tool
    wanted = fold(re.sub(r"^(?:functions?|tools?|default_api)\.", "", name))
    found = [tool for tool in tools if wanted and fold(tool.name) == wanted]
    return found[0] if len(found) == 1 else None


def properties(tool: Tool) -> dict[str, Any]:
    return properties_of(tool.parameters)


def bind(call: Written, tool: Tool, strict: bool = True) -> dict[str, Any]:
    """Turn a call's values into checked keyword arguments, or raise ArgumentError.

    `strict` also refuses unquoted words that look like variables. It is on for a model's calls,
    and off for what a person types.
    """
    known, values, named = properties(tool), call.values, call.named
    required = tool.parameters.get("required") or ()
    # Values without names fill the required parameters first, as the signature lists them.
    names = sorted(known, key=lambda name: name not in required)
    if call.whole is not None:
        if not required and call.whole.lower().strip("().") in _NOTHING:
            values = []
        elif _takes_text(tool):
            if strict and call.whole == names[0]:
                raise ArgumentError(f"give the value of {names[0]!r} in quotes, not its name")
            values, named = [Bare(call.whole)] if call.whole else [], {}
        elif len(names) > 1 and not any(_is_text(known.get(name)) for name in required):
            with contextlib.suppress(Unreadable):
                values, named, _ = read_items(f"{call.whole})", 0, ")")
    # A single dict holds the arguments, unless it is the value of an object parameter.
    if len(values) == 1 and not named and isinstance(values[0], dict):
        is_value = names and "object" in type_text(known[names[0]]) and not values[0].keys() & known
        if not is_value or not (values[0] or required):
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
    if strict:
        _refuse_variables(args, known)
    return check(tool.parameters, {name: _typed(v, known.get(name)) for name, v in args.items()})


def _refuse_variables(args: dict[str, Any], known: dict[str, Any]) -> None:
    """Refuse an unquoted word next to a quoted string, as in `send(to="Ann", text=result)`.

    The model does quote its strings here, so the word is a variable or the rest of a string.
    """
    if any(type(value) is str for value in args.values()):
        for name, value in args.items():
            word = isinstance(value, Bare) and value.lower() not in _CONSTANTS
            if word and _is_text(known.get(name)) and any(map(str.isalpha, value)):
                raise ArgumentError(f"the text of {name!r} must be in quotes")


def _takes_text(tool: Tool) -> bool:
    """Whether one string is enough to call the tool, as in `search[capital of Italy]`."""
    first = (tool.parameters.get("required") or [*properties(tool)][:1])[:2]
    return len(first) == 1 and _is_text(properties(tool).get(first[0]))


def _is_text(schema: Any) -> bool:
    return isinstance(schema, dict) and "string" in type_text(schema).split(" or ")


def _typed(value: Any, schema: Any) -> Any:
    """Convert unquoted values by their schema: `12` stays text only if the schema wants text."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, list):
        return [_typed(item, schema.get("items")) for item in value]
    if isinstance(value, dict):
        known, other = schema.get("properties") or {}, schema.get("additionalProperties")
        return {key: _typed(item, known.get(key, other)) for key, item in value.items()}
    if not isinstance(value, Bare):
        return value
    if value == "...":
        raise ArgumentError("... is not a value")
    if value in ("None", "null"):
        return None
    if schema.get("type") == "string":
        return str(value)
    if value.lower() in _CONSTANTS:
        return _CONSTANTS[value.lower()]
    number = re.fullmatch(r"-?(?:0|[1-9]\d{0,4000})(\.\d+)?([eE][-+]?\d+)?", value)
    if not number or (not re.search("integer|number", type_text(schema)) and _is_text(schema)):
        return str(value)
    return float(value) if number.lastindex else int(value)


def read_arguments(tool: Tool, text: str) -> dict[str, Any]:
    """Parse arguments that a person typed: JSON, keywords or plain text. Raises ArgumentError."""
    known, text = properties(tool), text.strip()
    whole = Written(tool.name, [Bare(text)] if text else [], {}, text)
    keywords = key_at(text, 0) in known
    if keywords:  # a shell gives `a=1 b=2`, so add the commas that a call needs
        names = "|".join(map(re.escape, known))
        gap = rf"""("(?:\\.|[^"\\])*+"|'[^']*+')|(?<=[^\s,])\s++(?=(?:{names})=)"""
        text = re.sub(gap, lambda match: match[1] or ", ", text)
    elif _takes_text(tool) and not text.startswith(("{", '"', "'")):
        return bind(whole, tool, strict=False)
    try:
        values, named, end = read_items(f"{text}\n)", 0, ")")
        if end <= len(text):
            raise Unreadable("a ) has no ( before it")
    except Unreadable as error:
        if keywords or text.startswith("{"):
            raise ArgumentError(str(error)) from None
        return bind(whole, tool, strict=False)
    return bind(Written(tool.name, values, named), tool, strict=False)
