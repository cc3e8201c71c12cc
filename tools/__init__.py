"""The built-in tools, one to a file, and the MCP client."""
