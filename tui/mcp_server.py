"""The agent as an MCP server with one tool, for `mini-agent mcp`."""

import itertools
import logging
from contextlib import aclosing
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from agent import __version__
from agent import events as ev
from agent.keys import redact
from agent.support.files import InputError
from agent.support.text import clip, encodable
from tui.present import plain
from tui.present.cards import card_for
from tui.session.answering import Answering, Asked
from tui.session.controller import Controller


class Answer(BaseModel):
    answer: str
    unsupported: list[str] = Field(description="Figures in the answer that no tool gave")
    doubt: str = Field(description="Any other reason not to trust the answer")
    receipt: str = Field(description="What the tools changed, and which calls failed")
    trace: str | None = Field(description="For `mini-agent open ID`")


def server_for(controller: Controller) -> MCPServer:
    answering, server = Answering(controller), MCPServer("mini-agent", version=__version__)
    logging.getLogger().setLevel(logging.WARNING)  # the SDK has just set it to log every request

    @server.tool()
    async def ask(task: str, context: Context[Any, Any]) -> Answer:
        """Have an agent carry out a task with its own tools. Each call starts afresh."""
        end, count = None, itertools.count(1)
        try:
            async with aclosing(answering.events(Asked(encodable(task)))) as events:
                async for event in events:
                    if isinstance(event, ev.RunEnd):
                        end = event
                    elif line := "working" if isinstance(event, ev.Running) else plain.plain(event):
                        await context.report_progress(next(count), None, clip(redact(line), 300))
        except InputError as error:
            raise ToolError(redact(str(error))) from None
        if end is None:
            raise ToolError("The run was stopped before it began.")
        if end.answer is None:
            card = card_for(end)
            raise ToolError(f"{card.text}\n{card.footer}" if card else end.message)
        return Answer.model_validate(end.to_dict() | {"answer": redact(end.answer)})

    return server
