"""All the user's servers, started together and each failing alone."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from agent.files import InputError
from agent.tool import Tool
from tools.host import Host
from tools.mcp.config import ServerConfig
from tools.mcp.inputs import Inputs
from tools.mcp.log import Log
from tools.mcp.names import server_names, tool_names
from tools.mcp.resources import RESOURCE_TOOLS, ReadResource
from tools.mcp.server import Server, Status
from tools.mcp.setup import Setup
from tools.mcp.tool import McpTool


class Servers:
    """`on_change` is called on the event loop when a state or the list of tools has changed."""

    def __init__(
        self,
        configs: Iterable[ServerConfig],
        *,
        log_folder: Path,
        on_change: Callable[[], None] = lambda: None,
        workspace: Path = Path(),
        host: Host | None = None,
    ) -> None:
        """Images and sign-ins are kept beside `log_folder`."""
        host = host or Host()
        setup = Setup(workspace, log_folder.parent, host, Inputs(host), on_change)
        configs = list(configs)
        prefixes = server_names(config.name for config in configs)
        self._servers: dict[str, Server] = {}
        self._tools: dict[str, Tool] = {}
        for config in configs:
            if (prefix := prefixes[config.name]) in self._servers:
                raise InputError(f"Two MCP servers are named {config.name!r}. Rename one of them.")
            self._servers[prefix] = Server(config, Log(log_folder / f"{prefix}.log"), setup)

    @property
    def by_name(self) -> dict[str, Server]:
        """By the name that its tools start with."""
        return self._servers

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
        return {
            s.config.name: s.offers.instructions
            for s in self._servers.values()
            if s.offers.instructions
        }

    @property
    def notices(self) -> list[str]:
        """The servers that failed, the tools that were left out, and misspelt disabledTools."""
        found = [f"MCP server {name} {state}" for name, state in self.not_ready.items()]
        for server in self._servers.values():
            name, offers = server.config.name, server.offers
            for tool, why in offers.left_out.items():
                found.append(f"The tool {tool} of MCP server {name} is left out: {why}.")
            if unknown := [repr(tool) for tool in offers.unknown if tool not in RESOURCE_TOOLS]:
                found.append(
                    f"MCP server {name} has no tool {' or '.join(unknown)} to disable. "
                    'In "disabledTools", spell each name as the server does.'
                )
        return found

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
            names = tool_names(prefix, (listed.name for listed in server.offers.tools))
            for listed in server.offers.tools:
                old = before.get(name := names[listed.name])
                same = isinstance(old, McpTool) and (old.listed is listed or old.listed == listed)
                self._tools[name] = old if old and same else McpTool(name, server, listed)
            for short, kind in RESOURCE_TOOLS.items():
                has_any = server.offers.resources or (server.has_linked and kind is ReadResource)
                if has_any and short not in server.config.disabled_tools:
                    name = f"{prefix}__{short}"
                    self._tools.setdefault(name, before.get(name) or kind(name, server))
        return list(self._tools.values())

    async def aclose(self) -> None:
        await asyncio.gather(*(server.aclose() for server in self._servers.values()))
