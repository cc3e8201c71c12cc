"""What the model is told about its place of work. It is text for the model, and nothing more."""

import os
from datetime import date
from pathlib import Path

from agent import Tool
from agent.files import InputError, read_text
from agent.keys import redact
from agent.text import encodable
from tui.session.toolbox import Toolbox
from tui.settings import Settings

LONGEST_FILE = 40_000  # characters of AGENTS.md
LONGEST_OF_A_SERVER = 2_000  # characters of one MCP server's instructions
LONGEST_OF_SERVERS = 6_000


def agents_md(settings: Settings) -> Path | None:
    """The workspace's AGENTS.md, in any letter case. A link that leads outside is not followed."""
    if settings.no_agents_md:
        return None
    workspace = settings.workspace.resolve()
    named = (
        workspace / name for name in sorted(os.listdir(workspace)) if name.lower() == "agents.md"
    )
    return next((f for f in named if f.is_file() and f.resolve().is_relative_to(workspace)), None)


def background(settings: Settings, toolbox: Toolbox, tools: list[Tool]) -> str:
    parts = []
    if file := agents_md(settings):
        try:
            text = read_text(file, 2**20).strip()
        except InputError as error:
            raise InputError(f"{error} Or pass --no-agents-md.") from None
        if len(text) > LONGEST_FILE:
            raise InputError(
                f"{file} has over {LONGEST_FILE:,} characters. Shorten it, or pass --no-agents-md."
            )
        parts += [f"The workspace's AGENTS.md says:\n{text}"] if text else []
    parts += filter(None, [of_servers(toolbox, tools)])
    if facts := toolbox.memory.read():
        parts.append(f"Remembered from earlier conversations:\n{facts}")
    return redact(encodable("\n\n".join(parts)))


def of_servers(toolbox: Toolbox, tools: list[Tool]) -> str:
    """The instructions of the MCP servers that these tools come from."""
    sources = {tool.source for tool in tools}
    every = toolbox.servers.instructions if toolbox.servers else {}
    told = {name: text for name, text in every.items() if f"mcp:{name}" in sources}
    share = min(LONGEST_OF_A_SERVER, LONGEST_OF_SERVERS // max(1, len(told)))
    parts = (f"The MCP server {name} says:\n{text[:share]}" for name, text in told.items())
    return redact(encodable("\n\n".join(parts)))


def today(settings: Settings) -> str:
    return encodable(
        f"Today is {date.today():%A, %Y-%m-%d}. Workspace: {settings.workspace.resolve()}"
    )
