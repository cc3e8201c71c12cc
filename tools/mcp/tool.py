"""A server's tools as ours, and its resources as two more."""

import contextlib
import json
import re
import zlib
from collections.abc import Iterable
from typing import Any

from agent.calling.context import CALL
from agent.support.text import clip
from agent.tool import Tool, ToolError
from tools.mcp.content import Content
from tools.mcp.server import Server

LONGEST = 64  # characters of a name that every provider accepts
LONGEST_SERVER = 36


class _Served(Tool):
    network = True  # whatever the server claims, so every call needs approval

    def __init__(self, name: str, server: Server) -> None:
        self.name, self.source, self.server = name, f"mcp:{server.config.name}", server
        self.timeout = server.config.timeout

    def _texts(self, content: Content) -> list[str]:
        """The images go beside the observation."""
        if call := CALL.get():
            call.images = content.images
        return content.texts


class McpTool(_Served):
    def __init__(self, name: str, server: Server, listed: Any) -> None:
        super().__init__(name, server)
        self.description = (listed.description or listed.title).strip()
        self.parameters, self.changes = listed.input_schema, not listed.annotations.read_only_hint
        self.listed = listed

    async def run(self, /, **args: Any) -> str:
        server, name, call = self.server, self.listed.name, CALL.get()

        async def report(progress: float, total: float | None, message: str | None) -> None:
            if call:
                amount = f"{progress:g} of {total:g}" if total else f"{progress:g}"
                call.latest = f"{message} ({amount})" if message else amount

        result = await server.request(lambda c: c.call_tool(name, args, progress_callback=report))
        if not server.offers.has_linked and any(p.type == "resource_link" for p in result.content):
            server.offers.has_linked = True
            server.setup.on_change()
        parts = self._texts(server.content(result.content))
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


class ListResources(_Served):
    description = "List the documents and data that this server holds."

    async def run(self) -> str:
        listed = await self.server.request(self.server.offers.ask_for_resources)
        lines = (f"{uri}  {clip(about, 120)}" for uri, about in listed.items())
        return "\n".join(lines) or "It listed none."


class ReadResource(_Served):
    description = "Read one of this server's resources or links, by its URI."

    async def run(self, uri: str) -> str:
        return "\n".join(self._texts(await self.server.read(uri)))


RESOURCE_TOOLS = {"list_resources": ListResources, "read_resource": ReadResource}


def server_names(names: Iterable[str]) -> dict[str, str]:
    """Map each server's name to a safe one: "my files" gives "my_files".

    A safe name has no `__` in it and no `_` at either end, so two servers' tools cannot collide.
    """
    safe = {name: re.sub("[^A-Za-z0-9-]+", "_", name).strip("_") for name in names}
    return _unique(safe, LONGEST_SERVER)


def tool_names(server: str, names: Iterable[str]) -> dict[str, str]:
    """SERVER__TOOL. Rules of approval use these, so none depends on which server started first."""
    return _unique(
        {name: f"{server}__{re.sub('[^A-Za-z0-9_-]', '_', name)}" for name in names},
        LONGEST,
        f"{server}__",
    )


def _unique(safe: dict[str, str], longest: int, prefix: str = "") -> dict[str, str]:
    """Add a hash to each safe name that is empty, too long or already taken."""
    taken: dict[str, str] = {}
    for name in sorted(safe, key=lambda name: (safe[name] != prefix + name, name)):
        chosen, salt = safe[name], 0
        while not chosen or len(chosen) > longest or chosen in taken:
            mark = zlib.crc32(name.encode("utf-8", "replace"), salt) % 16**6
            chosen, salt = f"{safe[name][: longest - 7] or 'mcp'}-{mark:06x}", salt + 1
        taken[chosen] = name
    return {name: chosen for chosen, name in taken.items()}
