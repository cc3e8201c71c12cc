"""A server's tool as one of ours."""

import contextlib
import json
import re
from typing import Any

from agent.calling.schema import Schema
from agent.tool import Tool, ToolError
from tools.mcp.server import Server

MOST_REFERENCES = 200  # written out in one schema


class McpTool(Tool):
    network = True  # whatever the server claims, so every call needs approval
    timeout = 120.0

    def __init__(self, name: str, server: Server, listed: Any) -> None:
        self.name, self.source = name, f"mcp:{server.config.name}"
        self.description = (listed.description or listed.title or "").strip()
        self.parameters = plain_schema(listed.input_schema)
        self.changes = not (listed.annotations and listed.annotations.read_only_hint)
        self.server, self.listed = server, listed

    async def run(self, /, **args: Any) -> str:
        result = await self.server.call(self.listed.name, args)
        parts = [_text(part) for part in result.content]
        if result.structured_content is not None and not _holds(parts, result.structured_content):
            parts.append(json.dumps(result.structured_content, ensure_ascii=False))
        if result.is_error:
            raise ToolError("\n".join(parts).removeprefix("Error: ") or "it gave no reason.")
        return "\n".join(parts)


def _holds(parts: list[str], data: Any) -> bool:
    """Whether the texts give all the values of the structured result. Most servers send both."""
    said: set[str] = set()
    for text in parts:
        said |= _words(text)
        with contextlib.suppress(ValueError, RecursionError):
            said |= _words(json.loads(text))  # which undoes its escapes
    return any(parts) and _words(data) <= said


def _words(data: Any) -> set[str]:
    if isinstance(data, dict | list):
        return set().union(*map(_words, data.values() if isinstance(data, dict) else data))
    return set(re.findall(r"-?\w+(?:\.\d+)?", str(data).lower()))


def _text(part: Any) -> str:
    part = getattr(part, "resource", part)
    if hasattr(part, "text"):
        return str(part.text)
    if getattr(part, "type", "") == "resource_link":
        return f"[Link to {part.name}: {part.uri}]"
    data = getattr(part, "data", None) or getattr(part, "blob", "")
    kind = getattr(part, "mime_type", None) or "binary"
    return f"[{kind} data of {len(data.rstrip('=')) * 3 // 4} bytes, which cannot be shown as text]"


def plain_schema(schema: Schema) -> Schema:
    """An object schema that every provider accepts: references written out, no vendor keywords."""
    left = MOST_REFERENCES

    def plain(node: Any, inside: tuple[str, ...]) -> Any:
        nonlocal left
        if isinstance(node, list):
            return [plain(item, inside) for item in node]
        if not isinstance(node, dict):
            return node
        result: Schema = {}
        if isinstance(reference := node.get("$ref"), str) and reference not in inside and left:
            left -= 1
            result = plain(_follow(schema, reference), (*inside, reference))
        for key, value in node.items():
            if key == "properties" and isinstance(value, dict):
                result[key] = {name: plain(entry, inside) for name, entry in value.items()}
            elif key in ("default", "const", "enum", "examples"):
                result[key] = value
            elif not (key.startswith(("$", "x-")) or key in ("definitions", "title", "properties")):
                result[key] = plain(value, inside)
        return result

    result: Schema = plain(schema, ("#",))
    return {"properties": {}, "required": [], **result, "type": "object"}


def _follow(schema: Schema, reference: str) -> Schema:
    node: Any = schema if reference.startswith("#/") else {}
    for key in reference.split("/")[1:]:
        node = node.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else {}
    return node if isinstance(node, dict) else {}
