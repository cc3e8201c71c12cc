"""The tool with which a model reads on in an observation that was too long to show at once."""

from contextvars import ContextVar

from agent.model.blocks import Blocks, page
from agent.protocol import READ_MORE
from agent.tool import Tool, ToolError

# The window of the agent whose call is running. Several agents may share one registry of tools.
CALLERS_WINDOW: ContextVar[Blocks] = ContextVar("window")


def visible(text: str) -> int:
    """For a tool: how much of a text its caller's model sees at once, with room for a note."""
    window = CALLERS_WINDOW.get(None)
    return window.page_end(text, 0, 0.9) if window else min(len(text), 10_000)


class ReadMore(Tool):
    name = READ_MORE
    description = "Read on in an observation that was cut short."
    source = "built-in"

    async def run(self, id: str, offset: int) -> str:
        window = CALLERS_WINDOW.get()
        seen = window.history.observations.get(id)
        if seen is None or not 0 <= offset < len(seen.text):
            raise ToolError("nothing is there. Use the id and offset given where the text was cut.")
        return page(seen, offset, window.page_end(seen.text, offset, 0.8))
