"""The one place that assembles an Agent. The command line, the app and the browser all use it."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace

from agent import Agent, Decision, Pause, Tool, backends
from agent import events as ev
from agent.backends import Human, Replay, Request
from agent.backends.base import Backend
from agent.files import InputError
from agent.history import History
from agent.keys import redact
from agent.trace import Trace
from tools.tool_search import offer
from tui import demos, script
from tui.backends import connect
from tui.branch import Branch
from tui.breakpoints import Breakpoints
from tui.cards import backend_text
from tui.downloads import Progress
from tui.settings import Choice, Settings
from tui.toolbox import Toolbox

Events = AsyncGenerator[ev.Event]
LONGEST_TASK = 200_000  # characters
NO_MODEL = "A replay only plays recorded replies, so it cannot answer a new task."
OFF_SCRIPT = "This fork leaves the replay's script: its next reply was written for another history."
HANDED_OVER = {"stuck": "is stuck", "error": "failed", "max_iterations": "is out of steps"}


async def _nobody(pause: Pause, why: str | None) -> Decision | None:
    return None


async def _no_human(request: Request) -> str:
    raise InputError("The human backend needs a terminal. Use the app or `mini-agent run`.")


class Session:
    """One conversation at a time, with its branches. Runs are async generators of events."""

    def __init__(self, settings: Settings, toolbox: Toolbox | None = None) -> None:
        self.settings, self.choice = settings, settings.choice
        self.toolbox = toolbox or Toolbox(settings)
        self.breakpoints = Breakpoints(settings.step, list(settings.breakpoints))
        # Asked for an approval, and with a reason at a breakpoint. None approves nothing.
        self.ask: Callable[[Pause, str | None], Awaitable[Decision | None]] = _nobody
        self.ask_human: Callable[[Request], Awaitable[str]] = _no_human
        self.listeners: list[Callable[[ev.Event], None]] = []
        self.progress: Callable[[str], None] = lambda line: None  # of an embedded model's start
        self.pace = 0.0
        self.agent = Agent(
            Replay([]),
            max_iterations=settings.max_iterations,
            max_seconds=settings.max_seconds,
            max_tokens=settings.max_tokens,
            max_cost=settings.max_cost,
            protocol=settings.protocol,
            hook=self._hook,
        )
        self.branches = [Branch()]
        self.branch = self.branches[0]
        self._own_script = script.load(settings.script) if settings.script else None
        self.script = self._own_script
        self._demo_tools: list[Tool] | None = None
        self._playing = False  # the conversation is a demo, whatever backend is chosen
        self._backends: dict[Choice, Backend] = {}
        self._offered: tuple[list[Tool], int | None] | None = None
        self._warming: asyncio.Task[None] | None = None

    @property
    def can_answer(self) -> bool:
        return self.choice.backend != "replay" or self._own_script is not None

    @property
    def replaying(self) -> bool:
        return self._playing or self.choice.backend == "replay"

    def use(self, choice: Choice) -> None:
        """Change the backend. The conversation carries over."""
        self.choice, self._playing = choice, self._playing and choice.backend == "replay"

    async def warm_up(self) -> None:
        """Have an embedded model load, and read the start of the prompt for today's tools."""
        backend = await self._backend(self.choice)
        assert isinstance(backend, backends.Embedded)
        window = (await backend.describe()).window
        await self.toolbox.ready()
        tools = offer(self.toolbox.offered(), window)
        await Agent(backend, tools, protocol=self.settings.protocol).warm_up()

    def warm_up_in_background(self) -> None:
        """A run takes the work over from here, and it is the run that reports any failure."""

        async def quietly() -> None:
            with suppress(InputError, backends.BackendError):
                await self.warm_up()

        self._stop_warming()
        # A .env may come with a cloned folder, and opening the app there must not load its files.
        if self.choice.backend == "embedded" and self.settings.origins.get("model") != ".env":
            self._warming = asyncio.create_task(quietly())

    def _stop_warming(self) -> None:
        if self._warming:
            self._warming.cancel()

    async def run(self, task: str) -> Events:
        if not task.strip():
            raise InputError("The task is empty. Say what the agent should do.")
        if len(task) > LONGEST_TASK:
            raise InputError(
                f"A task may have {LONGEST_TASK:,} characters. Put the rest in a file."
            )
        if not self.can_answer:
            raise InputError(NO_MODEL)
        if self.is_demo:
            self.new()
        self._demo_tools = None
        await self._connect(self.choice)
        self.agent.budget.iterations = self._budget()
        async with aclosing(self._pump(self.agent.stream(redact(task.strip())))) as events:
            async for event in events:
                yield event

    @property
    def is_demo(self) -> bool:
        return self.script is not self._own_script

    def play(self, demo: script.Script, *, built_in: bool) -> Events:
        """Start a new conversation, and play a script in it."""
        self.new()
        self.script, self._playing = demo, True
        self._demo_tools = demos.tools_for(demo.name) if built_in else None
        self.agent.backend = demo.replay(self.pace)
        self.agent.budget.iterations = self._budget()
        return self._pump(self.agent.stream(demo.task or demo.name))

    async def resume(self, steps: int | None = None) -> Events:
        """Carry the last run on, with the backend that is chosen now."""
        await self._connect(self.choice)
        if not self.replaying:
            self.script = self._own_script  # a model has taken the demo over, so follow-ups count
        self.refresh_tools()
        self.agent.budget.iterations = self._budget()
        async with aclosing(self._pump(self.agent.resume(steps))) as events:
            async for event in events:
                yield event

    def new(self) -> None:
        self.toolbox.forget()
        for branch in self.branches:
            branch.close()
        self.script, self._demo_tools, self._playing = self._own_script, None, False
        self.branches = [Branch()]
        self.switch(self.branches[0])

    def open(self, trace: Trace) -> None:
        """Show a trace. Going on from it writes a new one, and the file stays as it is."""
        self.new()
        self.branch.events, self.branch.parent = list(trace.events), trace.id
        self.switch(self.branch)

    def fork(self, events: list[ev.Event], label: str, *, off_script: bool = False) -> None:
        old = self.branch
        self.branches.append(Branch(label, events, old.id or old.parent, off_script))
        self.switch(self.branches[-1])

    def switch(self, branch: Branch) -> None:
        self.branch, self.agent.history = branch, History(branch.events)
        for listener in self.listeners:
            for event in branch.events:
                listener(event)

    def set_pace(self, pace: float) -> None:
        self.pace = pace
        if isinstance(self.agent.backend, Replay):
            self.agent.backend.pace = pace

    def cancel(self) -> None:
        self.agent.cancel()

    def refresh_tools(self, window: int | None = None) -> None:
        """Bring the agent's tools up to date, also in the middle of a run."""
        window = window or (self._offered[1] if self._offered else None)
        offered = (self._demo_tools or self.toolbox.offered(), window)
        if offered != self._offered:
            self._offered = offered
            self.agent.tools.adopt(offer(*offered))

    async def close(self) -> None:
        """Close the backends and traces. The toolbox may be shared, so its owner closes it."""
        self._stop_warming()
        for branch in self.branches:
            branch.close()
        for backend in self._backends.values():
            if close := getattr(backend, "aclose", None):
                await close()

    def _budget(self) -> int:
        own = self.script.max_iterations if self.script and self.replaying else None
        flagged = self.settings.origins.get("max_iterations") == "a flag"
        return own if own and not flagged else self.settings.max_iterations

    async def _backend(self, choice: Choice) -> Backend:
        if choice not in self._backends:
            self._backends[choice] = await connect(choice, self.settings)
        backend = self._backends[choice]
        if choice.backend == "embedded" and isinstance(backend, backends.Embedded):
            backend.report = Progress(lambda line: self.progress(line))
            for other in list(self._backends.values()):
                if other is not backend and isinstance(other, backends.Embedded):
                    await other.aclose()  # two models may not fit in memory
        return backend

    async def _connect(self, choice: Choice) -> None:
        if self._playing or choice.backend == "replay":
            replay = self.script.replay(self.pace) if self.script else Replay([], model="")
            replay.position = sum(isinstance(event, ev.Reply) for event in self.branch.events)
            if self.branch.off_script:
                replay.replies, replay.ending = [], OFF_SCRIPT
            self.agent.backend = replay
        elif choice.backend == "human":
            self.agent.backend = Human(self.ask_human)
        else:
            self._stop_warming()
            self.agent.backend = await self._backend(choice)

    async def _hook(self, pause: Pause) -> Decision | None:
        self.refresh_tools(pause.window)
        if isinstance(judged := self.toolbox.judge(pause, self.agent.tools), Decision):
            return judged
        pause = judged
        why = self.breakpoints.hit(pause, self.agent.history.run)
        return await self.ask(pause, why) if why or pause.needs_approval else Decision()

    async def _pump(self, events: Events) -> Events:
        async with aclosing(self._with_fallback(events)) as events:
            async for event in events:
                if isinstance(event, ev.RunEnd):
                    event = replace(event, trace=self.branch.id)
                keep = not isinstance(event, ev.Delta)
                warning = self.branch.add(event, self.settings) if keep else None
                notices = [ev.Notice(0, warning, "warning")] if warning else []
                for each in (
                    [*notices, event] if isinstance(event, ev.RunEnd) else [event, *notices]
                ):
                    for listener in self.listeners:
                        listener(each)
                    yield each

    async def _with_fallback(self, events: Events) -> Events:
        """One run, even if a second model finishes it: a hand-over replaces the first ending."""
        spec = None if self._playing else self.settings.fallback
        async with aclosing(events):
            async for event in events:
                if not (spec and isinstance(event, ev.RunEnd) and event.reason in HANDED_OVER):
                    yield event
                else:
                    end = event
                    break
            else:
                return
        assert spec
        try:
            backend = await self._backend(self.settings.choose(spec))
        except InputError as error:
            yield replace(end, message=f"{end.message} The fallback could not start: {error}")
            return
        except asyncio.CancelledError:
            yield end
            raise
        self.agent.backend = backend
        steps = self.settings.fallback_iterations
        async with aclosing(self.agent.resume(steps)) as events:
            async for event in events:
                if isinstance(event, ev.RunStart):
                    who = backend_text(event.backend, event.model)
                    cause = f"The first model {HANDED_OVER[end.reason]}. {end.message}"
                    text = f"{cause}\n{who} takes over, with a budget of {steps} steps."
                    names = event.backend, event.model
                    event = ev.Handover(end.iterations + 1, text, *names, event.max_iterations)
                yield event
