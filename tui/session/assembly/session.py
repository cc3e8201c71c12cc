"""Assemble an Agent from the settings, and keep its backends and its tools ready."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from agent import Agent, Tool, backends, default_guards
from agent.backends.base import Backend
from agent.budget import Clock
from agent.conversation.briefing import Briefing
from agent.conversation.state import caller
from agent.guards.bound import Bound
from agent.guards.summary import Summarise
from agent.keys import redact
from agent.model.model import Model
from agent.pause import Hook
from agent.support.files import InputError
from agent.support.text import encodable
from tools.small.looking import Looking
from tools.small.overwriting import Overwriting
from tools.tool_search import offer
from tui.session.assembly import background
from tui.session.assembly.backends import connect
from tui.session.assembly.downloads import Progress
from tui.session.assembly.toolbox import Toolbox, tools_of
from tui.settings import Choice, Origin, Settings, Specialist

MCP_PATIENCE = 10  # seconds that a task waits for servers that are starting; slow ones join later


class Session:
    def __init__(
        self,
        settings: Settings,
        hook: Hook | None,
        progress: Callable[[str], None],
        shared: "Session | None" = None,
    ) -> None:
        """With `shared`, the backends and most of the tools are that session's."""
        self.settings, self._progress, self._shared = settings, progress, shared
        self.toolbox: Toolbox = Toolbox(settings, shared=shared.toolbox if shared else None)
        self.toolbox.specialists.make = self._specialist
        self.bound = Bound()
        self.agent = Agent(
            backends.Replay([]),
            max_iterations=settings.max_iterations,
            max_seconds=settings.max_seconds,
            max_tokens=settings.max_tokens,
            max_cost=settings.max_cost,
            protocol=settings.protocol,
            hook=hook,
            guards=[Looking(), *default_guards(), Overwriting(), Summarise(), self.bound],
            fallback_iterations=settings.fallback_iterations,
        )
        self.agent.without.update(settings.without)
        self.agent.instructions = self.instructions(settings.choice)
        self._backends: dict[Choice, Backend] = {}
        self._offered: tuple[list[Tool], int | None] = [], None
        self._warming: asyncio.Task[None] | None = None

    async def backend(self, choice: Choice) -> Backend:
        """The backend for a model. It is kept, with its connections, until `aclose`."""
        if self._shared:
            return await self._shared.backend(choice)
        if choice not in self._backends:
            self._backends.setdefault(choice, await connect(choice, self.settings))
        backend = self._backends[choice]
        if choice.backend == "embedded" and isinstance(backend, backends.Embedded):
            backend.report = Progress(self._progress, in_bytes=False)
            for other in list(self._backends.values()):
                if other is not backend and isinstance(other, backends.Embedded):
                    await other.aclose()  # two models may not fit in memory
        return backend

    async def wait_for_servers(self) -> None:
        if self.toolbox.starting:
            self._progress("waiting for MCP…")
            ready = asyncio.ensure_future(self.toolbox.ready())
            try:
                await asyncio.wait([ready], timeout=MCP_PATIENCE)
            finally:
                self._progress("")

    def brief(self, briefing: Briefing, choice: Choice, edited: str | None = None) -> None:
        """Fill in what the model is told. `edited` are instructions that a person has typed."""
        settings = self.settings
        usual = self.instructions(choice)
        briefing.template = settings.template
        briefing.instructions = redact(encodable(usual if edited is None else edited))
        briefing.background = background.background(settings, self.toolbox, self.offered())
        briefing.today = background.today(settings)

    def instructions(self, choice: Choice) -> str:
        """The flag's, or else the profile's, or else those of config.toml."""
        flagged = self.settings.origins.get("instructions") is Origin.FLAG
        own = None if flagged else choice.instructions
        return self.settings.instructions if own is None else own

    async def fallback(self) -> Backend:
        return await self.backend(self.settings.choose(self.settings.fallback or ""))

    async def _specialist(self, specialist: Specialist) -> Agent:
        settings, run = self.settings, caller()
        assert run  # a specialist is only ever a tool
        choice = specialist.profile and settings.choose(specialist.profile)
        backend = await self.backend(choice) if choice else run.model.backend
        window = (await Model(backend, settings.protocol).describe(Clock())).window
        tools = tools_of(specialist, self.toolbox.offered())
        agent = Agent(
            backend,
            offer(tools, window),
            max_iterations=specialist.max_iterations or settings.max_iterations,
            protocol=settings.protocol,
            instructions=redact(specialist.instructions),
            guards=[Looking(), *default_guards(), Overwriting()],
        )
        agent.briefing.background = background.of_servers(self.toolbox, tools)
        agent.briefing.today = background.today(settings)
        return agent

    def offered(self) -> list[Tool]:
        """The main agent's tools."""
        return self.toolbox.specialists.left_over(self.toolbox.offered())

    def offer(self, tools: list[Tool], window: int | None) -> None:
        """Give the agent these tools, also in the middle of a run."""
        offered = tools, window or self._offered[1]
        if offered != self._offered:
            self._offered = offered
            self.agent.tools.adopt(offer(*offered))

    async def warm_up(self, choice: Choice) -> None:
        """Have an embedded model load, and read the start of the prompt for today's tools."""
        backend = await self.backend(choice)
        assert isinstance(backend, backends.Embedded)
        window = (await backend.describe()).window
        await self.toolbox.ready()
        tools = offer(self.offered(), window)
        agent = Agent(backend, tools, protocol=self.settings.protocol)
        self.brief(agent.briefing, choice)
        await agent.warm_up()

    def start_warming(self, choice: Choice) -> None:
        """Warm up in the background. A failure is left for the first run to report."""

        async def quietly() -> None:
            with suppress(InputError, backends.BackendError):
                await self.warm_up(choice)

        self.stop_warming()
        # A .env may come with a cloned folder, and opening the app there must not load its files.
        if choice.backend == "embedded" and self.settings.origins.get("model") is not Origin.DOTENV:
            self._warming = asyncio.create_task(quietly())

    def stop_warming(self) -> None:
        """The engine keeps what it has read, so a run goes on from there."""
        if self._warming:
            self._warming.cancel()

    async def aclose(self) -> None:
        self.stop_warming()
        for backend in self._backends.values():
            if close := getattr(backend, "aclose", None):
                await close()
