"""Every tool that the settings call for: built in, from the user's files, and from MCP servers."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from agent import Tool
from agent.files import InputError
from tools.builtin import builtin_tools
from tools.memory import Remember
from tools.python import Python
from tools.search import Search
from tui.session.approval import Approvals
from tui.session.usertools.files import OwnTools
from tui.settings import Settings, data_folder

if TYPE_CHECKING:
    from tools.mcp import Servers


class Toolbox:
    def __init__(self, settings: Settings, *, terminal: bool = False) -> None:
        """With `terminal`, a tool of the user's may stop at a breakpoint()."""
        self.settings = settings
        self.switched: set[str] = set()  # by hand: off, or on although --only left it out
        self.memory = Remember(data_folder() / "memory.md")
        self.approvals = Approvals(settings, self.memory.file)
        self.on_change: Callable[[], None] = lambda: None
        self.servers: Servers | None = None
        self._built_in = builtin_tools(
            notes=settings.notes,
            workspace=settings.workspace,
            allow_hosts=settings.allow_hosts,
            searxng=settings.searxng,
            sandbox=settings.sandbox,
        )
        self._built_in.append(self.memory)
        self.own = OwnTools(settings.tools, self._built_in, terminal=terminal)
        settings.notices += self.own.printed.splitlines()[:20]
        if settings.mcp:
            from tools import mcp

            configs, logs = mcp.read_config(settings.mcp), data_folder() / "logs"
            self.servers = mcp.Servers(configs, log_folder=logs, on_change=lambda: self.on_change())
        self._check_only()

    def all(self) -> list[Tool]:
        """A user's tool takes the place of a built-in one with its name."""
        served = self.servers.tools() if self.servers else []
        return list(
            {tool.name: tool for tool in [*self._built_in, *served, *self.own.tools]}.values()
        )

    def offered(self) -> list[Tool]:
        return [tool for tool in self.all() if self.is_on(tool)]

    def unlisted(self) -> list[Tool]:
        """With no notes, `search` has only the demos' facts, and lures a model from the files."""
        asked_for = self.settings.notes or self.settings.only is not None
        return [] if asked_for else [tool for tool in self._built_in if isinstance(tool, Search)]

    def is_on(self, tool: Tool) -> bool:
        only = self.settings.only
        left_out = only is not None and not any(fnmatchcase(tool.name, name) for name in only)
        return not self.barred(tool) and left_out == (tool.name in self.switched)

    def barred(self, tool: Tool) -> bool:
        """`--read-only` keeps it off, whatever is switched by hand."""
        return self.settings.read_only and tool.changes

    def switch(self, tool: Tool) -> None:
        self.switched ^= {tool.name}

    def _check_only(self) -> None:
        names = [tool.name for tool in self.all()]
        for wanted in self.settings.only or ():
            served = self.servers and "__" in wanted  # those are not known yet
            if not served and not any(
                fnmatchcase(name, wanted) for name in [*names, "tool_search"]
            ):
                raise InputError(f"--only: there is no tool {wanted!r}. Use: {', '.join(names)}.")

    def report_progress(self, report: Callable[[int, int], None]) -> None:
        """Have slow indexing report the files done and their total, from its own thread."""
        for tool in self._built_in:
            if isinstance(tool, Search):
                tool.progress = report

    def forget(self) -> None:
        """Drop the sandbox's variables, which belong to one conversation."""
        for tool in self._built_in:
            if isinstance(tool, Python):
                tool.reset()

    @property
    def starting(self) -> bool:
        return self.servers is not None and self.servers.starting

    def start(self) -> None:
        if self.servers:
            self.servers.start()

    async def ready(self) -> list[str]:
        """Wait for the MCP servers. Name those that failed, and the tools that were left out."""
        if not self.servers:
            return []
        await self.servers.ready()
        failed = [f"MCP server {name} {state}" for name, state in self.servers.not_ready.items()]
        return [*failed, *self.servers.notices]

    def idle_rules(self) -> list[str]:
        return self.approvals.idle_rules(self.all())

    async def aclose(self) -> None:
        for tool in self.all():
            await tool.aclose()
        await self.own.aclose()
        if self.servers:
            await self.servers.aclose()
