"""The tool with which a model reads on in an observation that was too long to show at once."""

from agent.calling.context import CALL
from agent.conversation.protocol import READ_MORE
from agent.model.blocks import Blocks, page
from agent.tool import Tool, ToolError


def callers_window() -> Blocks | None:
    """Several agents may share one registry of tools."""
    call = CALL.get()
    return call.window if call else None


def visible(text: str) -> int:
    """For a tool: how much of a text its caller's model sees at once, with room for a note."""
    window = callers_window()
    return window.page_end(text, 0, 0.9) if window else min(len(text), 10_000)


class ReadMore(Tool):
    name = READ_MORE
    description = "Read on in an observation that was cut short."
    source = "built-in"

    async def run(self, id: str, offset: int) -> str:
        window = callers_window()
        seen = window and window.history.observations.get(id)
        if not (window and seen) or not 0 <= offset < len(seen.text):
            raise ToolError("nothing is there. Use the id and offset given where the text was cut.")
        return page(seen, offset, window.page_end(seen.text, offset, 0.8))
