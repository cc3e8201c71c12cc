"""`Agent` connects a backend, tools, guards and a history to the loop in `loop.py`."""

import weakref
from collections.abc import Iterable
from contextlib import aclosing
from dataclasses import replace

from agent import keys
from agent.act import act
from agent.backends.base import Backend
from agent.backends.fallback import Fallback, with_fallback
from agent.briefing import Briefing
from agent.budget import Budget, Clock
from agent.ending import Result, recorded_to_the_end
from agent.events import Events, RunEnd, RunStart
from agent.guards import Guard, all_guards, default_guards
from agent.history import History
from agent.loop import react
from agent.model.model import Model
from agent.model.retries import with_retries
from agent.pause import Hook
from agent.state import State
from agent.text import encodable
from agent.think import think
from agent.threads import run_blocking
from agent.tool import Tool, ToolRegistry


class Agent:
    def __init__(
        self,
        backend: Backend,
        tools: Iterable[Tool] = (),
        *,
        max_iterations: int = 5,
        max_seconds: float | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        protocol: str = "auto",
        hook: Hook | None = None,
        instructions: str = "",
        template: str = "",
        guards: Iterable[Guard] | None = None,
        fallback: Fallback | None = None,
        fallback_iterations: int = 5,
    ) -> None:
        self.backend, self.hook = backend, hook
        self.tools = tools if isinstance(tools, ToolRegistry) else ToolRegistry(tools)
        self.guards = default_guards() if guards is None else list(guards)
        self.without: set[str] = set()  # may be changed in the middle of a run
        self.budget = Budget(max_iterations, max_seconds, max_tokens, max_cost)
        self.fallback, self.fallback_iterations = fallback, fallback_iterations
        self.briefing = Briefing(template, encodable(instructions))
        self.history = History()
        self._model, self._clock = Model(backend, protocol), Clock()
        self._state: State | None = None
        self._running: weakref.WeakSet[Events] = weakref.WeakSet()  # an abandoned stream drops out
        all_guards(self.guards)  # so that a wrong one is refused here, and not in a run

    @property
    def instructions(self) -> str:
        """They may be changed at any time, and hold from the next request on."""
        return self.briefing.instructions

    @instructions.setter
    def instructions(self, text: str) -> None:
        self.briefing.instructions = encodable(text)

    def run(self, task: str) -> Result:
        """Run a task to its end."""
        ends: list[RunEnd] = []

        async def finish() -> None:  # returns nothing: asyncio.run takes the repr of a result
            ends.extend([e async for e in self.stream(task) if isinstance(e, RunEnd)])

        history = self.history  # reset() may replace it during the run
        run_blocking(finish())
        return Result(ends[0].answer, ends[0].reason, history.run.steps, ends[0])

    def stream(self, task: str, *, attached: str = "", images: tuple[str, ...] = ()) -> Events:
        """Run a task, as a follow-up to any before it, and yield its events."""
        whole, steps = encodable(task + attached), self.budget.iterations
        return self._begin(RunStart(whole, "", "", steps, attached=len(attached), images=images))

    def resume(self, steps: int | None = None) -> Events:
        """Carry the last run on, for `steps` more replies or one more budget of them."""
        if not self.history.entries:
            raise RuntimeError("There is no run to resume. Call run() or stream() first.")
        return self._begin(
            _carrying_on(self.history, self.budget.iterations if steps is None else steps)
        )

    def cancel(self) -> None:
        """End the run at once. Call it from the event loop that the run is on."""
        self._clock.cancel()

    def reset(self) -> None:
        """Start a new conversation. A run that is going on ends in the old one."""
        self.history = History()

    async def warm_up(self) -> None:
        """Have a backend that can do so read the start of the prompt before there is a task."""
        if warm_up := getattr(self.backend, "warm_up", None):
            model = Model(self.backend, self._model.wanted_protocol)
            await model.describe(Clock())
            await warm_up(
                model.window(History([RunStart("", "", "", 1)])).request(self.tools, self.briefing)
            )

    def running_lines(self) -> dict[str, int]:
        """For each source file that a run is inside, the line at which it waits."""
        return self._state.running_lines() if self._state else {}

    def _begin(self, start: RunStart) -> Events:
        if self._running:
            raise RuntimeError("This agent is already running. Wait for it, or make another.")
        keys.remember_environment()
        history, self._clock = self.history, Clock(self.budget.seconds)
        events = self._run_on(self.backend, history, start)
        if self.fallback:
            more = self.fallback_iterations

            def resume_on(other: Backend) -> Events:
                return self._run_on(other, history, _carrying_on(history, more))

            events = with_fallback(events, self.fallback, more, resume_on)
        self._running = weakref.WeakSet()
        self._running.add(events := _while_running(events, self._running))
        return events

    def _run_on(self, backend: Backend, history: History, start: RunStart) -> Events:
        if self._model.backend is not backend:
            self._model = Model(backend, self._model.wanted_protocol)
        self._clock.restart()
        self._state = state = State(
            history,
            self.tools,
            self._model,
            self.budget,
            self._clock,
            self.hook,
            self.without,
            self.briefing,
        )
        name, model = self._model.names
        return recorded_to_the_end(
            replace(start, backend=name, model=model), self._loop(state), state
        )

    async def _loop(self, state: State) -> Events:
        state.step = len(state.steps)
        state.first_step = state.step + 1
        if state.history.run.pending():  # a fork may start at an action that has yet to run
            state.first_step = state.step
            async for event in _act(state):
                yield event
        async for event in state.track(react(state, _think, _act, all_guards(self.guards))):
            yield event


def _carrying_on(history: History, steps: int) -> RunStart:
    return RunStart(history.run.question, "", "", len(history.run.steps) + steps, resumed=True)


def _think(state: State) -> Events:
    return state.track(with_retries(think, state))


def _act(state: State) -> Events:
    return state.track(act(state))


async def _while_running(events: Events, running: weakref.WeakSet[Events]) -> Events:
    """The agent is free again as soon as it has given its last event."""
    try:
        async with aclosing(events):
            async for event in events:
                if isinstance(event, RunEnd):
                    running.clear()
                yield event
    finally:
        running.clear()
