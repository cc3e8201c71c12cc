"""All the user's servers, started together and each failing alone."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from agent.files import InputError
from agent.tool import Tool
from tools.mcp.config import ServerConfig
from tools.mcp.log import Log
from tools.mcp.names import server_names, tool_names
from tools.mcp.server import Server, Status
from tools.mcp.tool import McpTool


class Servers:
    """`on_change` is called on the event loop when a state or the list of tools has changed."""

    def __init__(
        self,
        configs: Iterable[ServerConfig],
        *,
        log_folder: Path,
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        configs = list(configs)
        prefixes = server_names(config.name for config in configs)
        self._servers: dict[str, Server] = {}
        self._tools: dict[str, McpTool] = {}
        for config in configs:
            if (prefix := prefixes[config.name]) in self._servers:
                raise InputError(f"Two MCP servers are named {config.name!r}. Rename one of them.")
            self._servers[prefix] = Server(config, Log(log_folder / f"{prefix}.log"), on_change)

    @property
    def states(self) -> dict[str, str]:
        """By name: "starting", "ready", "stopped", or "failed: " with the cause and the fix."""
        return {server.config.name: server.state for server in self._servers.values()}

    @property
    def not_ready(self) -> dict[str, str]:
        """The states of the servers that cannot be called now."""
        waiting = (server for server in self._servers.values() if server.status is not Status.READY)
        return {server.config.name: server.state for server in waiting}

    @property
    def instructions(self) -> dict[str, str]:
        return {s.config.name: s.instructions for s in self._servers.values() if s.instructions}

    @property
    def notices(self) -> list[str]:
        return [
            f"The tool {tool} of MCP server {server.config.name} is left out: {why}."
            for server in self._servers.values()
            for tool, why in server.left_out.items()
        ]

    @property
    def starting(self) -> bool:
        return any(server.status is Status.STARTING for server in self._servers.values())

    def start(self) -> None:
        """Start, in the background, each server that is not running."""
        for server in self._servers.values():
            server.start()

    async def ready(self) -> None:
        """Wait until each server is up or has failed."""
        for server in self._servers.values():
            await server.ready()

    def tools(self) -> list[Tool]:
        """A tool stays the same object for as long as its server describes it the same way."""
        before, self._tools = self._tools, {}
        for prefix, server in self._servers.items():
            names = tool_names(prefix, (listed.name for listed in server.listed))
            for listed in server.listed:
                old = before.get(name := names[listed.name])
                same = old and (old.listed is listed or old.listed == listed)
                self._tools[name] = old if old and same else McpTool(name, server, listed)
        return list(self._tools.values())

    async def aclose(self) -> None:
        await asyncio.gather(*(server.aclose() for server in self._servers.values()))
