"""The ReAct loop: think, act, observe, and repeat until the answer or the end of the budget."""

import asyncio
import weakref
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing

from agent import events as ev
from agent import figures, guesses, keys
from agent.backends.base import Backend, BackendError
from agent.budget import Budget, Clock, Stop
from agent.dispatch import dispatch
from agent.ending import Result, run_end
from agent.history import History, unfinished
from agent.pause import Hook, Pause, decide
from agent.stuck import Progress
from agent.text import valid
from agent.think import Thinker
from agent.threads import run_blocking
from agent.tool import Tool, ToolRegistry

Events = AsyncGenerator[ev.Event]
LAST_STEP = "This is your last step. Give your final answer now, and say what you could not do."
MORE_STEPS = "You have more steps now. Go on with the task."
NO_PRICE = "This model's price is unknown, so a cost budget cannot hold: set its price or drop it."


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
    ) -> None:
        self.backend, self.hook = backend, hook
        self.tools = tools if isinstance(tools, ToolRegistry) else ToolRegistry(tools)
        self.budget = Budget(max_iterations, max_seconds, max_tokens, max_cost)
        self.history = History()
        self._thinker, self._clock = Thinker(backend, protocol), Clock()
        self._running: weakref.WeakSet[Events] = weakref.WeakSet()  # an abandoned stream drops out

    async def _loop(self) -> Events:
        history, thinker, clock = self.history, self._thinker, self._clock
        run, progress = history.run, Progress()
        while True:
            if not run.pending():  # a fork may start at an action that has yet to run
                step = len(run.steps) + 1
                async for event in self._prepare(step, progress):
                    yield event

                # Think: the model reads the history and writes one reply.
                async with aclosing(thinker.think(step, history, self.tools, clock)) as events:
                    async for event in events:
                        yield event
                reading = thinker.reading
                if reading.thought:
                    yield ev.Thought(step, reading.thought)

                # Answer: it ends the run, unless it goes back once for a figure with no source.
                if reading.answer is not None:
                    unsupported = figures.unsupported(reading.answer, history)
                    if not (unsupported and self._may_send_back()):
                        yield run_end(run, clock.elapsed, reading.answer, unsupported)
                        return
                    yield ev.Repair(step, figures.send_back(unsupported, self.tools), unsupported)

                # Repair: a reply that cannot be used goes back with what to send instead.
                if reading.repair:
                    yield ev.Repair(step, reading.repair)

                # Act: the model only names the calls.
                for call in reading.calls:
                    yield ev.Action(step, history.new_id(call.id), call.tool, call.args)

            # Observe: the tools run, and what they really give joins the history.
            async with aclosing(dispatch(run.pending(), self.tools, self.hook, clock)) as events:
                async for event in events:
                    yield thinker.compare(event, run.steps[-1])
            progress.note(run.steps[-1])

    async def _prepare(self, step: int, progress: Progress) -> Events:
        """Before each request: stop if the run must, pause if the hook wants to, add any hints."""
        self._clock.check()
        self.budget.check(self.history.run)
        if nudge := progress.check() or (self._thinker.live and guesses.nudge(self.history)):
            yield ev.Hint(step, nudge, "nudge")
        await self._thinker.describe(self._clock)
        if self.budget.cost is not None and not self._thinker.info.priced:
            raise BackendError(NO_PRICE)
        decision = await decide(
            self.hook, Pause(step, window=self._thinker.info.window), self._clock
        )
        if decision.hint:
            yield ev.Hint(step, decision.hint, "person")
        run = self.history.run
        if (step == run.max_iterations) != run.warned:
            yield ev.Hint(step, MORE_STEPS if run.warned else LAST_STEP, "budget")

    def _may_send_back(self) -> bool:
        run = self.history.run
        already = any(step.repair and step.repair.unsupported for step in run.steps)
        return self._thinker.live and not already and self.budget.spent(run) is None

    def stream(self, task: str) -> Events:
        """Run a task, as a follow-up to any before it, and yield its events."""
        return self._begin(valid(task), self.budget.iterations, resumed=False)

    def resume(self, steps: int | None = None) -> Events:
        """Carry the last run on, for `steps` more replies or one more budget of them."""
        run = self.history.run
        if not self.history.entries:
            raise RuntimeError("There is no run to resume. Call run() or stream() first.")
        steps = self.budget.iterations if steps is None else steps
        return self._begin(run.task, len(run.steps) + steps, resumed=True)

    def run(self, task: str) -> Result:
        """Run a task to its end."""

        ends: list[ev.RunEnd] = []

        async def finish() -> None:  # returns nothing: asyncio.run takes the repr of a result
            ends.extend([e async for e in self.stream(task) if isinstance(e, ev.RunEnd)])

        run_blocking(finish())
        return Result(ends[0].answer, ends[0].reason, self.history.run.steps, ends[0])

    async def warm_up(self) -> None:
        """Have a backend that can do so read the start of the prompt before there is a task."""
        if warm_up := getattr(self.backend, "warm_up", None):
            thinker = Thinker(self.backend, self._thinker.protocol)
            await thinker.describe(Clock())
            await warm_up(thinker.frame(History(), self.tools))

    def cancel(self) -> None:
        """End the run at once. Call it from the event loop that the run is on."""
        self._clock.cancel()

    def reset(self) -> None:
        """Start a new conversation."""
        self.history = History()

    def _begin(self, task: str, max_iterations: int, resumed: bool) -> Events:
        if self._running:
            raise RuntimeError("This agent is already running. Wait for it, or make another.")
        keys.remember_environment()
        if self._thinker.backend is not self.backend:
            self._thinker = Thinker(self.backend, self._thinker.protocol)
        self._clock = Clock(self.budget.seconds)
        model = str(getattr(self.backend, "model", ""))
        events = self._stream(ev.RunStart(task, self._thinker.name, model, max_iterations, resumed))
        self._running = weakref.WeakSet([events])
        return events

    async def _stream(self, start: ev.RunStart) -> Events:
        """Record and yield the loop's events. However it ends, nothing is left open."""
        history, running, cancelled = self.history, self._running, None
        history.record(start)
        try:
            yield start
            async with aclosing(self._loop()) as events:
                async for event in events:
                    history.record(event)
                    if isinstance(event, ev.RunEnd):
                        running.clear()
                    yield event
            return
        except Stop as error:
            stop = error
        except asyncio.CancelledError as error:
            stop, cancelled = Stop("cancelled", "Stopped."), error
        except BackendError as error:
            stop = Stop("error", str(error))
        except Exception as error:
            stop = Stop("error", f"The run failed with {type(error).__name__}: {error}")
        finally:
            running.clear()
        run = history.run
        for event in [*map(unfinished, run.pending()), run_end(run, self._clock.elapsed, stop)]:
            history.record(event)
            yield event
        if cancelled:
            raise cancelled
