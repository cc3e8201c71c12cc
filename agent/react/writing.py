"""How tools, their calls and their worked examples are written for the model."""

import copy
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from agent.calling.schema import properties_of, type_text
from agent.support.text import as_json, clip
from agent.tool import Example, Tool, Turn

LONGEST_DESCRIPTION = 400
BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}


def parameters(tool: Tool) -> list[tuple[str, dict[str, Any], bool]]:
    """Each parameter's name and schema, and whether it is required. Required ones come first."""
    known, required = properties_of(tool.parameters), tool.parameters.get("required")
    required = required if isinstance(required, list | tuple) else ()
    entries = [
        (name, entry if isinstance(entry, dict) else {}, name in required)
        for name, entry in known.items()
    ]
    return sorted(entries, key=lambda entry: not entry[2])


def signature(tool: Tool) -> str:
    """One line: `convert(amount: number, unit: "km" or "mi" = "km", note?: string)`."""
    parts = []
    for name, entry, required in parameters(tool):
        kind = clip(_type(entry), 200)
        if required:
            parts.append(f"{name}: {kind}")
        elif entry.get("default") is None:
            parts.append(f"{name}?: {kind.removesuffix(' or null')}")
        else:
            parts.append(f"{name}: {kind} = {clip(literal(entry['default']), 40)}")
    return " ".join(f"{tool.name}({', '.join(parts)})".split())


def _type(entry: dict[str, Any]) -> str:
    try:
        kind = type_text(entry)
        inner = entry.get("items") if entry.get("type") == "array" else entry
        if kind.endswith("object") and inner and inner.get("properties"):
            fields = (f"{name}: {type_text(field)}" for name, field in inner["properties"].items())
            return f"{kind.removesuffix('object')}{{{', '.join(fields)}}}"
    except (TypeError, AttributeError, RecursionError):  # a server's schema may be anything
        return "any value"
    bounds = [f"{sign} {entry[key]}" for key, sign in BOUNDS.items() if _is_limit(entry.get(key))]
    return f"{kind} {' and '.join(bounds)}".rstrip()


def _is_limit(value: Any) -> bool:
    """Some servers give every integer the bounds of its machine type."""
    return type(value) in (int, float) and abs(value) < 2**31 - 1


def plain(tool: Tool, wanted: Collection[str] = ()) -> Tool:
    """One of our tools with only its first paragraph, and only `wanted` advanced parameters."""
    if tool.source != "built-in":
        return tool
    simple, known = copy.copy(tool), tool.parameters.get("properties", {})
    kept = {name: known[name] for name in known if name in wanted or name not in tool.advanced}
    simple.description = tool.description.partition("\n\n")[0]
    simple.parameters = tool.parameters | {"properties": kept}
    return simple


def list_tools(tools: list[Tool]) -> str:
    return "\n".join(map(describe, tools)) or "(none)"


def describe(tool: Tool) -> str:
    """The tool's entry in the prompt."""
    longest = LONGEST_DESCRIPTION * (5 if tool.source == "built-in" else 1)
    lines = [f"- {signature(tool)}: {clip(tool.description, longest)}".rstrip(": ")]
    for name, entry, _ in parameters(tool):
        if isinstance(text := entry.get("description"), str) and text.strip():
            lines.append(f"    {name}: {clip(text, LONGEST_DESCRIPTION // 2)}")
    return "\n".join(lines)


def literal(value: Any) -> str:
    """A value as JSON, written so that the parser reads the same value back."""
    text = as_json(value)
    # "C:" followed by a tab is written "C:\t", which looks like a Windows path. Escape the colon.
    return re.sub(r'(?<="[A-Za-z]):(?=\\[tnrbfu])', r"\\u003a", text) if ":\\" in text else text


def write_call(name: str, args: Mapping[str, Any]) -> str:
    if all(key.isidentifier() and key.isascii() for key in args):
        return f"{name}({', '.join(f'{key}={literal(value)}' for key, value in args.items())})"
    return f"{name}({literal(dict(args))})"


def template(tool: Tool) -> str:
    """A call for the model to fill in, such as `add(a=..., b=...)`.

    Each required value is a blank. The blanks have no quotes, so an unchanged copy cannot run.
    """
    blanks = (f"{name}=..." for name, _, required in parameters(tool) if required)
    return f"{tool.name}({', '.join(blanks)})"


def examples_of(authors: list[Tool], offered: list[Tool]) -> list[Example]:
    """Some tools' examples, in order. They call only offered tools, as a model copies them."""
    everything = {tool.name: tool for tool in offered}
    # We do not know what a user's tool returns, even if it has the name of one of ours.
    ours = {name: tool for name, tool in everything.items() if tool.source == "built-in"}
    fitted = (
        _fitted(example, ours if tool.name in ours else everything)
        for tool in authors
        if isinstance(tool.examples, list | tuple)  # its class may use that name for something else
        for example in tool.examples
        if isinstance(example, Example)
    )
    return sorted(filter(None, fitted), key=lambda example: example.order)


def _fitted(example: Example, tools: dict[str, Tool]) -> Example | None:
    """Fit an example to these tools by naming every argument. None if a call cannot be made."""
    turns = []
    for turn in map(Turn._make, example.calls):
        if turn.tool not in tools:
            return None
        if isinstance(turn.args, str):
            if (name := _text_parameter(tools[turn.tool])) is None:
                return None
            turn = turn._replace(args={name: turn.args})
        turns.append(turn)
    return replace(example, calls=turns)


def _text_parameter(tool: Tool) -> str | None:
    required = [(name, entry) for name, entry, needed in parameters(tool) if needed]
    return required[0][0] if len(required) == 1 and required[0][1].get("type") == "string" else None
