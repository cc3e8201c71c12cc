"""MCP servers for a program of your own."""

import os
import warnings
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from agent.blocking import EitherWay
from agent.tool import Tool, ToolRegistry
from tools.mcp.config import merged
from tools.mcp.servers import Servers


def mcp_tools(*files: str | os.PathLike[str]) -> EitherWay[ToolRegistry]:
    """Start the servers that these JSON files list, with `with` or `async with`.

    The registry stays current. A server that does not start is a warning.
    """
    return EitherWay(_opened(list(map(Path, files))))


@asynccontextmanager
async def _opened(files: list[Path]) -> AsyncIterator[ToolRegistry]:
    from platformdirs import user_data_path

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
