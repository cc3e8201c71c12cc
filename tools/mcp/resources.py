"""A server's resources, as two tools for the model."""

from agent.calling.observations import RUNNING
from agent.text import clip
from agent.tool import Tool
from tools.mcp.server import Server


class _ResourceTool(Tool):
    network = True

    def __init__(self, name: str, server: Server) -> None:
        self.name, self.source, self.server = name, f"mcp:{server.config.name}", server
        self.timeout = server.config.timeout


class ListResources(_ResourceTool):
    description = "List the documents and data that this server holds."

    async def run(self) -> str:
        listed = await self.server.request(self.server.offers.ask_for_resources)
        lines = (f"{uri}  {clip(about, 120)}" for uri, about in listed.items())
        return "\n".join(lines) or "It listed none."


class ReadResource(_ResourceTool):
    description = "Read one of this server's resources or links, by its URI."

    async def run(self, uri: str) -> str:
        texts, images = await self.server.read(uri)
        if call := RUNNING.get():
            call.images = images
        return "\n".join(texts)


RESOURCE_TOOLS = {"list_resources": ListResources, "read_resource": ReadResource}
