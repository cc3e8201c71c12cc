"""All the user's servers, started together and each failing alone."""

import asyncio
import os
import warnings
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from platformdirs import user_data_path

from agent.support.files import InputError
from agent.support.threads import EitherWay
from agent.tool import Tool, ToolRegistry
from tools.host import Host
from tools.mcp.config import ServerConfig, merged
from tools.mcp.server import Server
from tools.mcp.setup import Log, Setup
from tools.mcp.tool import RESOURCE_TOOLS, McpTool, ReadResource, server_names, tool_names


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
        setup = Setup(workspace, log_folder.parent, host or Host(), on_change)
        configs = list(configs)
        prefixes = server_names(config.name for config in configs)
        self.by_name: dict[str, Server] = {}  # the name that its tools start with
        self._tools: dict[str, Tool] = {}
        for config in configs:
            if (prefix := prefixes[config.name]) in self.by_name:
                raise InputError(f"Two MCP servers are named {config.name!r}. Rename one of them.")
            self.by_name[prefix] = Server(config, Log(log_folder / f"{prefix}.log"), setup)

    @property
    def states(self) -> dict[str, str]:
        """By name: "starting", "ready", "stopped", or "failed: " with the cause and the fix."""
        return {server.config.name: server.state for server in self.by_name.values()}

    @property
    def not_ready(self) -> dict[str, str]:
        """The states of the servers that cannot be called now."""
        return {name: state for name, state in self.states.items() if state != "ready"}

    @property
    def instructions(self) -> dict[str, str]:
        offering = (server for server in self.by_name.values() if server.offers.instructions)
        return {server.config.name: server.offers.instructions for server in offering}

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

    @property
    def starting(self) -> bool:
        return "starting" in self.states.values()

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
    logs = user_data_path("mini-agent", appauthor=False) / "logs"
    servers = Servers(merged(files, Path(), notices), log_folder=logs, on_change=update)
    async with aclosing(servers):
        servers.start()
        await servers.ready()
        for notice in (*notices, *servers.notices):
            warnings.warn(notice, stacklevel=1)
        yield registry
