"""What the model is told about its place of work. It is text for the model, and nothing more."""

import os
from datetime import date
from pathlib import Path

from agent import Tool
from agent.keys import redact
from agent.support.files import InputError, read_text
from agent.support.text import encodable
from tui.session.assembly.toolbox import Toolbox
from tui.settings import Settings

_ANY_CASE = "[Aa][Gg][Ee][Nn][Tt][Ss].[Mm][Dd]"
LONGEST_FILE = 40_000  # characters of one AGENTS.md
LONGEST_OF_A_SERVER = 2_000  # characters of one MCP server's instructions
LONGEST_OF_SERVERS = 6_000


def agents_md(settings: Settings) -> list[Path]:
    """Each AGENTS.md from the repository's top down to the workspace, in any letter case.

    A link that leads outside the repository is not followed.
    """
    if settings.no_agents_md:
        return []
    workspace = settings.workspace.resolve()
    folders = [workspace, *workspace.parents]
    top = next((folder for folder in folders if os.path.exists(folder / ".git")), workspace)
    found = []
    for folder in reversed(folders[: folders.index(top) + 1]):
        named = sorted(folder.glob(_ANY_CASE))
        found += [f for f in named if f.is_file() and f.resolve().is_relative_to(top)][:1]
    return found


def background(settings: Settings, toolbox: Toolbox, tools: list[Tool]) -> str:
    parts = []
    for file in agents_md(settings):
        try:
            text = read_text(file, 2**20).strip()
        except InputError as error:
            raise InputError(f"{error} Or pass --no-agents-md.") from None
        if len(text) > LONGEST_FILE:
            raise InputError(
                f"{file} has over {LONGEST_FILE:,} characters. Shorten it, or pass --no-agents-md."
            )
        whose = "The workspace's AGENTS.md" if file.parent == settings.workspace.resolve() else file
        parts += [f"{whose} says:\n{text}"] if text else []
    if toolbox.skills in tools:
        parts.append(toolbox.skills.listing())
    parts += filter(None, [of_servers(toolbox, tools)])
    if facts := toolbox.memory.read():
        parts.append(f"Remembered from earlier conversations:\n{facts}")
    return redact(encodable("\n\n".join(parts)))


def of_servers(toolbox: Toolbox, tools: list[Tool]) -> str:
    """The instructions of the MCP servers that these tools come from."""
    sources = {tool.source for tool in tools}
    servers = toolbox.servers.by_name.values() if toolbox.servers else ()
    every = ((server.config.name, server.offers.instructions) for server in servers)
    told = {name: text for name, text in every if text and f"mcp:{name}" in sources}
    share = min(LONGEST_OF_A_SERVER, LONGEST_OF_SERVERS // max(1, len(told)))
    parts = (f"The MCP server {name} says:\n{text[:share]}" for name, text in told.items())
    return redact(encodable("\n\n".join(parts)))


def today(settings: Settings) -> str:
    workspace = encodable(str(settings.workspace.resolve()))
    return f"Today is {date.today():%A, %Y-%m-%d}. Workspace: {workspace}"
