"""All the user's servers, started together and each failing alone, and their tools as ours."""

import asyncio
import json
import os
import re
import warnings
import zlib
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from agent.calling.context import CALL
from agent.support.files import own_folder
from agent.support.text import clip
from agent.support.threads import EitherWay
from agent.tool import Tool, ToolError, ToolRegistry
from tools.host import Host
from tools.mcp.config import ServerConfig, merged
from tools.mcp.content import Content
from tools.mcp.server import Server
from tools.mcp.setup import Log, Setup

LONGEST = 64  # characters of a name that every provider accepts
LONGEST_SERVER = 36


class Servers:
    """`on_change` is called on the event loop when a state or the list of tools has changed."""

    def __init__(
        self,
        configs: Sequence[ServerConfig],
        *,
        log_folder: Path,
        on_change: Callable[[], None] = lambda: None,
        workspace: Path = Path(),
        host: Host | None = None,
    ) -> None:
        """Images and sign-ins are kept beside `log_folder`."""
        setup = Setup(workspace, log_folder.parent, host or Host(), on_change)
        prefixes = server_names(config.name for config in configs)
        self.by_name = {  # the name that its tools start with
            prefixes[c.name]: Server(c, Log(log_folder / f"{prefixes[c.name]}.log"), setup)
            for c in configs
        }
        self._tools: dict[str, Tool] = {}

    @property
    def states(self) -> dict[str, str]:
        """By name: "starting", "ready", "stopped", or "failed: " with the cause and the fix."""
        return {server.config.name: server.state for server in self.by_name.values()}

    @property
    def not_ready(self) -> dict[str, str]:
        """The states of the servers that cannot be called now."""
        return {name: state for name, state in self.states.items() if state != "ready"}

    @property
    def notices(self) -> list[str]:
        """The servers that failed, the tools that were left out, and misspelt disabledTools."""
        found = [f"MCP server {name} {state}" for name, state in self.not_ready.items()]
        for server in self.by_name.values():
            name, offers = server.config.name, server.offers
            for tool, why in offers.left_out.items():
                found.append(f"The tool {tool} of MCP server {name} is left out: {why}.")
            if unknown := [repr(tool) for tool in offers.unknown if tool not in RESOURCE_TOOLS]:
                found.append(
                    f"MCP server {name} has no tool {' or '.join(unknown)} to disable. "
                    'In "disabledTools", spell each name as the server does.'
                )
        return found

    def start(self) -> None:
        """Start, in the background, each server that is not running."""
        for server in self.by_name.values():
            server.start()

    async def ready(self) -> None:
        """Wait until each server is up or has failed."""
        for server in self.by_name.values():
            await server.ready()

    def tools(self) -> list[Tool]:
        """A tool stays the same object for as long as its server describes it the same way."""
        before, self._tools = self._tools, {}
        for prefix, server in self.by_name.items():
            offers = server.offers
            names = tool_names(prefix, (listed.name for listed in offers.tools))
            for listed in offers.tools:
                old = before.get(name := names[listed.name])
                same = isinstance(old, McpTool) and (old.listed is listed or old.listed == listed)
                self._tools[name] = old if old and same else McpTool(name, server, listed)
            for short, kind in RESOURCE_TOOLS.items():
                has_any = offers.resources or (offers.has_linked and kind is ReadResource)
                if has_any and short not in server.config.disabled_tools:
                    name = f"{prefix}__{short}"
                    self._tools.setdefault(name, before.get(name) or kind(name, server))
        return list(self._tools.values())

    async def aclose(self) -> None:
        await asyncio.gather(*(server.aclose() for server in self.by_name.values()))


def mcp_tools(*files: str | os.PathLike[str]) -> EitherWay[ToolRegistry]:
    """Start the servers that these JSON files list, with `with` or `async with`.

    The registry stays current. A server that does not start is a warning.
    """
    return EitherWay(_opened(list(map(Path, files))))


@asynccontextmanager
async def _opened(files: list[Path]) -> AsyncIterator[ToolRegistry]:
    registry, served = ToolRegistry(), list[Tool]()

    def update() -> None:
        others = [tool for tool in registry if tool not in served]
        served[:] = servers.tools()
        now = ToolRegistry()
        for tool in (*served, *others):
            now.add(tool, hidden=tool.name in registry.hidden)
        registry.adopt(now)

    notices: list[str] = []
    logs = own_folder("data") / "logs"
    servers = Servers(merged(files, Path(), notices), log_folder=logs, on_change=update)
    async with aclosing(servers):
        servers.start()
        await servers.ready()
        for notice in (*notices, *servers.notices):
            warnings.warn(notice, stacklevel=1)
        yield registry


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
        with suppress(ValueError, RecursionError):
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
    safe = {name: f"{server}__{re.sub('[^A-Za-z0-9_-]', '_', name)}" for name in names}
    return _unique(safe, LONGEST, f"{server}__")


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
