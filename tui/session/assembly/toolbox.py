"""Every tool that the settings call for: built in, from the user's files, and from MCP servers."""

from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING

from agent import Agent, Tool, ToolError, keys
from agent.subagent import SubAgent
from agent.support.files import InputError, own_folder
from tools.builtin import builtin_tools
from tools.memory import Remember
from tools.python import Python
from tools.search import Search
from tools.shell import Bash
from tools.shell.jobs import Job
from tools.skills import Skills
from tui.session.assembly.hosting import Hosting
from tui.session.pausing.approval import Approvals, covers, own_files
from tui.settings import Settings, Specialist
from tui.usertools.worker import OwnTools

if TYPE_CHECKING:
    from tools.mcp import Servers


class Toolbox:
    def __init__(
        self, settings: Settings, *, terminal: bool = False, shared: "Toolbox | None" = None
    ) -> None:
        """With `terminal`, a tool of the user's may stop at a breakpoint().

        With `shared`, the servers, the notes and the user's own tools are that toolbox's.
        """
        self.settings = settings
        self.switched: set[str] = set()  # by hand: off, or on although --only left it out
        self.memory = Remember(own_folder("data") / "memory.md")
        self.approvals = Approvals(settings, self.memory.file)
        self.host = Hosting(settings)
        self.specialists = Specialists(settings.agents)
        self.on_change: Callable[[], None] = lambda: None
        self.servers: Servers | None = None
        private, code = own_files(settings)
        self._built_in = builtin_tools(
            notes=settings.notes,
            workspace=settings.workspace,
            allow_hosts=settings.allow_hosts,
            searxng=settings.searxng,
            sandbox=settings.sandbox,
            private=private,
            code=code,
            indexes=None if settings.scratch else own_folder("data") / "search",
        )
        self.bash = next((tool for tool in self._built_in if isinstance(tool, Bash)), None)
        if self.bash:
            self.bash.keeps_history = partial(self.approvals.left_to_auto, self.bash)
        self.skills = Skills(own_folder("config") / "skills", settings.workspace)
        self._built_in += [self.memory, *[self.skills] * bool(self.skills.found)]
        if shared:
            notes = {tool.name: tool for tool in shared._built_in if isinstance(tool, Search)}
            self._built_in = [notes.get(tool.name, tool) for tool in self._built_in]
            self.servers = shared.servers
            self.own: OwnTools = shared.own
        else:
            self.own = OwnTools(settings.tools, self._built_in, terminal=terminal)
            for name in settings.reveal:
                keys.reveal(name)
            settings.notices += [*self.own.notices, *self.skills.problems]
            self.servers = self._servers() if settings.mcp else None
            self._check_only()

    def _servers(self) -> "Servers":
        from tools.mcp import Servers
        from tools.mcp.config import merged

        workspace = self.settings.workspace
        return Servers(
            merged(self.settings.mcp, workspace, self.settings.notices),
            log_folder=own_folder("data") / "logs",
            on_change=lambda: self.on_change(),
            workspace=workspace,
            host=self.host,
        )

    def all(self) -> list[Tool]:
        """A user's tool takes the place of a built-in one with its name."""
        served = self.servers.tools() if self.servers else []
        tools = [*self._built_in, *served, *self.own.tools, *self.specialists.tools]
        return list({tool.name: tool for tool in tools}.values())

    def offered(self) -> list[Tool]:
        return [tool for tool in self.all() if self.is_on(tool)]

    def is_on(self, tool: Tool) -> bool:
        only = self.settings.only
        left_out = only is not None and not any(fnmatchcase(tool.name, name) for name in only)
        return not self.barred(tool) and left_out == (tool.name in self.switched)

    def barred(self, tool: Tool) -> bool:
        """`--read-only` keeps it off, whatever is switched by hand."""
        return self.settings.read_only and tool.changes and tool not in self.specialists.tools

    def _check_only(self) -> None:
        names = [tool.name for tool in self.all()]
        for wanted in self.settings.only or ():
            served = self.servers and "__" in wanted  # those are not known yet
            if not (served or any(fnmatchcase(name, wanted) for name in [*names, "tool_search"])):
                raise InputError(f"--only: there is no tool {wanted!r}. Use: {', '.join(names)}.")

    def jobs(self) -> list[Job]:
        return self.bash.jobs() if self.bash else []

    def forget(self) -> None:
        """Drop what belongs to one conversation: Python's variables, the shell's, and its jobs."""
        for tool in self._built_in:
            if isinstance(tool, Python | Bash):
                tool.reset()

    @property
    def starting(self) -> bool:
        return self.servers is not None and "starting" in self.servers.states.values()

    def start(self) -> None:
        if self.servers:
            self.servers.start()

    async def ready(self) -> list[str]:
        """Wait for the MCP servers. Name those that failed, and the tools that were left out."""
        if not self.servers:
            return []
        await self.servers.ready()
        return self.servers.notices

    def idle_rules(self) -> list[str]:
        return [*self.approvals.idle_rules(self.all()), *self.specialists.idle(self.all())]

    async def aclose(self) -> None:
        for tool in self.all():
            await tool.aclose()
        await self.own.aclose()
        if self.servers:
            await self.servers.aclose()


class Specialists:
    """The sub-agents that config.toml declares under [agents.NAME]."""

    def __init__(self, declared: dict[str, Specialist]) -> None:
        self._declared = declared
        self.make: Callable[[Specialist], Awaitable[Agent]] | None = None  # the session sets it
        self.tools = [
            SubAgent(name, each.description, partial(self._agent, each))
            for name, each in declared.items()
        ]

    async def _agent(self, specialist: Specialist) -> Agent:
        if self.make is None:
            raise ToolError("a sub-agent works only inside a run.")
        return await self.make(specialist)

    def left_over(self, offered: list[Tool]) -> list[Tool]:
        """The main agent's tools. It reaches a specialist's own only through that specialist."""
        taken: set[Tool] = set()
        for specialist in self.tools:
            own = tools_of(self._declared[specialist.name], offered)
            specialist.changes = any(tool.changes for tool in own)  # then it waits its turn too
            taken.update(tool for tool in own if tool.source != "built-in")
        return [tool for tool in offered if tool not in taken]

    def idle(self, tools: list[Tool]) -> list[str]:
        return [
            f"{pattern!r} under [agents.{name}] matches no tool. `mini-agent tools` lists them."
            for name, specialist in self._declared.items()
            for pattern in specialist.tools
            if not any(covers(pattern, tool) for tool in tools)
        ]


def tools_of(specialist: Specialist, offered: list[Tool]) -> list[Tool]:
    own = (tool for tool in offered if not isinstance(tool, SubAgent))
    return [tool for tool in own if any(covers(pattern, tool) for pattern in specialist.tools)]
