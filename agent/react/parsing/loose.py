"""Parse a reply without knowing its tools, as one from somebody else's loop."""

import re
from typing import Any

from agent.backends.base import Request
from agent.conversation.protocol import ParsedReply
from agent.react.parsing.actions import finishes
from agent.react.parsing.parser import parse
from agent.tool import Tool, ToolRegistry

MOST_NAMES = 50
UNNAMED = "…"  # the parameter of a tool of which only the name is known
_LABEL = r"""(?i)(?:action(?: \d+)?|["'](?:name|tool))[*"']*:(?:\s*```\w*\n)?+[\s*`"']*"""
_NAME = _LABEL + r"(?:functions\.)?([a-z_][\w-]{0,63})"
_NOT_TOOLS = ("none", "no", "final")  # words that follow "Action:" too
_CALL = r"(?:[*`\"']*\s*[(\[,}]|\s*action.?input)"


class StandIn(Tool):
    """A tool that somebody else runs."""

    def __init__(self, name: str, parameters: dict[str, Any]) -> None:
        self.name, self.parameters = name, parameters

    def run(self) -> None:
        raise NotImplementedError(f"{self.name} is another program's tool")


def tools_in(request: Request) -> ToolRegistry:
    """Its native tools, or else those that its system prompt has in a list."""
    one = {"properties": {UNNAMED: {"type": "string"}}}
    listed = dict.fromkeys(re.findall(r"(?m)^\s*[-*] \W?(\w+)", request.system), one)
    schemas = {spec["name"]: spec["parameters"] for spec in request.tools} or listed
    valid = (name for name in schemas if re.fullmatch(r"[\w-]{1,64}", name, re.ASCII))
    return ToolRegistry(StandIn(name, schemas[name]) for name in valid)


def parse_loosely(text: str) -> ParsedReply:
    """Any name is a tool. Values without a name are called `input`, `input2` and so on."""
    names = dict.fromkeys(
        match[1]
        for match in re.finditer(_NAME, text, re.ASCII)
        if match[1].lower() not in _NOT_TOOLS or re.match(_CALL, text[match.end() :], re.I)
    )
    names = {name: None for name in names if not finishes(name, ToolRegistry())}
    reply = ParsedReply()
    # One string first, so that `search[Rome, Italy]` is not taken for two values.
    for schema in (_schema({"type": "string"}, 1), _schema({}, 1), _schema({}, 9)):
        reply = parse(text, ToolRegistry(StandIn(n, schema) for n in list(names)[:MOST_NAMES]))
        if not reply.repair:
            break
    return reply


def _schema(value: dict[str, Any], count: int) -> dict[str, Any]:
    names = ["input", *(f"input{number}" for number in range(2, count + 1))]
    return {
        "type": "object",
        "properties": dict.fromkeys(names, value),
        "additionalProperties": True,
    }
