"""Tools from MCP servers. The SDK is imported only when a server starts."""

from tools.mcp.config import ServerConfig, read_config
from tools.mcp.servers import Servers, mcp_tools

__all__ = ["ServerConfig", "Servers", "mcp_tools", "read_config"]
