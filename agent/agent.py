"""`Agent` connects a backend, tools, guards and a history to the loop in `loop.py`."""

import copy
import os
import warnings
import weakref
from collections.abc import Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent import keys
from agent.act import act
from agent.backends.base import Backend
from agent.backends.fallback import Fallback, with_fallback
from agent.budget import Budget, Clock
from agent.calling.context import CALL
from agent.conversation import trace
from agent.conversation.briefing import Briefing
from agent.conversation.ending import Result, recorded_to_the_end
from agent.conversation.history import History
from agent.conversation.state import Around, State
from agent.defaults import PROTOCOLS, default_guards
from agent.events import Events, RunEnd, RunStart
from agent.guards import Guard
from agent.guards.always import all_guards
from agent.loop import react
from agent.model.model import Model
from agent.model.retries import with_retries
from agent.pause import Hook
from agent.subagent import SubAgent
from agent.support.text import encodable
from agent.support.threads import run_blocking
from agent.think import think
from agent.tool import Tool, ToolRegistry


class Agent:
    def __init__(
        self,
        backend: Backend,
        tools: Iterable[Tool] = (),
        *,
        max_iterations: int | None = None,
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
        self.around: Around | None = None
        self._model, self._clock = Model(backend, protocol, PROTOCOLS), Clock()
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

    def run(self, task: str, *, output: Any = None) -> Result:
        """Run a task to its end. With a type as `output`, the answer must be a value of it."""
        return run_blocking(self.arun(task, output=output))

    async def arun(self, task: str, *, output: Any = None) -> Result:
        """Like `run`, and other work goes on meanwhile."""
        shape = None
        if output is not None:
            from agent.guards.output import Output

            shape = Output(output)
        start = _starting(task)
        history = self.history  # reset() may replace it during the run
        events = self._begin(start, self.budget.iterations, [shape] if shape else [])
        (end,) = [event async for event in events if isinstance(event, RunEnd)]
        value = shape.value if shape and end.answer is not None else None
        return Result(end.answer, end.reason, history.run.steps, end, value)

    def stream(self, task: str, *, attached: str = "", images: tuple[str, ...] = ()) -> Events:
        """Run a task, as a follow-up to any before it, and yield its events."""
        return self._begin(_starting(task, attached, images), self.budget.iterations)

    def resume(self, steps: int | None = None) -> Events:
        """Carry the last run on, for `steps` more replies or one more budget of them."""
        if not self.history.entries:
            raise RuntimeError("There is no run to resume. Call run() or stream() first.")
        steps = self.budget.iterations if steps is None else steps
        return self._begin(_carrying_on(self.history), steps)

    @property
    def usual_steps(self) -> int:
        """The budget of steps if none is set, for the model that ran last."""
        return self._model.usual_steps

    def cancel(self) -> None:
        """End the run at once. It may be called from any thread."""
        self._clock.cancel()

    def reset(self) -> None:
        """Start a new conversation. A run that is going on ends in the old one."""
        self.history = History()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the conversation as a trace, which `mini-agent open` shows."""
        trace.save(self.history.events, Path(path))

    def load(self, path: str | os.PathLike[str]) -> None:
        """Take up the conversation in a trace. The next task is a follow-up to it."""
        if (found := trace.read(Path(path))).warning:
            warnings.warn(found.warning, stacklevel=2)
        self.history = History(found.events)

    def as_tool(self, name: str, description: str) -> Tool:
        """This agent as a tool for another. Each call starts a new conversation."""

        async def fresh() -> Agent:
            agent = copy.copy(self)
            agent.without = {*self.without}
            agent.budget, agent.history = replace(self.budget), History()
            agent._model = self._new_model(self.backend)
            agent._running = weakref.WeakSet()
            return agent

        made = SubAgent(name, description, fresh)
        made.changes = any(tool.changes for tool in self.tools)
        return made

    async def warm_up(self) -> None:
        """Have a backend that can do so read the start of the prompt before there is a task."""
        if warm_up := getattr(self.backend, "warm_up", None):
            model = self._new_model(self.backend)
            await model.describe(Clock())
            window = model.window(History([RunStart("", "", "", 1)]))
            await warm_up(window.request(self.tools, self.briefing))

    def running_lines(self) -> dict[str, int]:
        """For each source file that a run is inside, the line at which it waits."""
        return self._state.running_lines() if self._state else {}

    def _new_model(self, backend: Backend) -> Model:
        return Model(backend, self._model.wanted_protocol, PROTOCOLS)

    def _begin(
        self, start: RunStart, steps: int | None, first_guards: Sequence[Guard] = ()
    ) -> Events:
        if self._running:
            raise RuntimeError("This agent is already running. Wait for it, or make another.")
        keys.remember_environment()
        outer = call.clock if (call := CALL.get()) else None  # if this agent runs inside a tool
        history, self._clock = self.history, Clock(self.budget.seconds, outer)
        guards = [*first_guards, *self.guards]

        def run_on(backend: Backend, start: RunStart, steps: int | None) -> Events:
            if self._model.backend is not backend:
                self._model = self._new_model(backend)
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
                self.around,
            )
            name, model = self._model.names
            start = replace(start, backend=name, model=model)
            return recorded_to_the_end(start, steps, _loop(state, guards), state)

        events, more = run_on(self.backend, start, steps), self.fallback_iterations
        if self.fallback:
            events = with_fallback(
                events, self.fallback, more, lambda new: run_on(new, _carrying_on(history), more)
            )
        self._running = weakref.WeakSet()
        self._running.add(events := _while_running(events, self._running))
        return events


async def _loop(state: State, guards: list[Guard]) -> Events:
    state.step = len(state.steps)
    state.first_step = state.step + 1
    if state.history.run.pending():  # a fork may start at an action that has yet to run
        state.first_step = state.step
        async for event in _act(state):
            yield event
    async for event in state.track(react(state, _think, _act, all_guards(guards))):
        yield event


def _starting(task: str, attached: str = "", images: tuple[str, ...] = ()) -> RunStart:
    keys.remember_environment()
    keys.refresh(task)
    task, attached = (keys.redact(encodable(text)) for text in (task, attached))
    return RunStart(task + attached, "", "", 0, attached=len(attached), images=images)


def _carrying_on(history: History) -> RunStart:
    return RunStart(history.run.question, "", "", len(history.run.steps), resumed=True)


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
