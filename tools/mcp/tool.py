"""A server's tool as one of ours."""

import contextlib
import json
import re
from typing import Any

from agent.calling.observations import RUNNING
from agent.tool import Tool, ToolError
from tools.mcp.server import Server


class McpTool(Tool):
    network = True  # whatever the server claims, so every call needs approval

    def __init__(self, name: str, server: Server, listed: Any) -> None:
        self.name, self.source = name, f"mcp:{server.config.name}"
        self.description = (listed.description or listed.title or "").strip()
        self.parameters = listed.input_schema
        self.changes = not (listed.annotations and listed.annotations.read_only_hint)
        self.server, self.listed = server, listed
        self.timeout = server.config.timeout

    async def run(self, /, **args: Any) -> str:
        result = await self.server.call(self.listed.name, args)
        parts, images = self.server.content(result.content)
        if call := RUNNING.get():
            call.images = images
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
