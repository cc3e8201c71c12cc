"""What the loop works on during one run."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from agent.backends.base import Piece
from agent.budget import Budget, Clock
from agent.calling.context import CALL, CallContext
from agent.calling.execute import Outbox, in_order
from agent.conversation.briefing import Briefing
from agent.conversation.history import History, Step
from agent.conversation.protocol import ParsedReply
from agent.events import Action, Events, Observation
from agent.model.model import Model
from agent.model.reply import Pieces, RawReply, pieces_of
from agent.pause import Decision, Hook
from agent.tool import Tool, ToolRegistry

T = TypeVar("T")
Approved = tuple[Action, Decision, Tool | None]
# Wraps each call that is about to run. It awaits its last argument, and may add to the result.
Around = Callable[[Action, Tool, Callable[[], Awaitable[Observation]]], Awaitable[Observation]]


@dataclass(eq=False)
class State:
    """A guard may rely on `task`, `step` and `steps`."""

    history: History
    tools: ToolRegistry
    model: Model
    budget: Budget
    clock: Clock
    hook: Hook | None
    without: set[str]  # the names of the guards that are switched off, and perhaps "stop"
    briefing: Briefing
    around: Around | None = None
    step: int = 0  # the number of the step that is being taken
    first_step: int = 1  # where this run started, or was carried on from
    raw: RawReply | None = None  # the newest reply, as it came
    reply: ParsedReply = field(default_factory=ParsedReply)  # and what it means
    outbox: Outbox = field(default_factory=Outbox)  # of the calls that are running
    begun: set[str] = field(default_factory=set)  # the ids of the calls that have started
    _streams: list[AsyncGenerator[Any]] = field(default_factory=list)
    _calls: list[Any] = field(default_factory=list)  # the task of each call

    @property
    def task(self) -> str:
        return self.history.run.task

    @property
    def steps(self) -> list[Step]:
        return self.history.run.steps

    def receive(self, reply: Pieces) -> AsyncGenerator[Piece]:
        """The pieces of a backend's reply, until it ends or the run is stopped."""
        person = self.model.info.author == "person"
        return self.track(pieces_of(reply, self.clock, self.model.limits.runs_away, person=person))

    def together(
        self, work: Callable[..., Awaitable[Observation]], calls: list[Approved]
    ) -> Events:
        """Run `work(*call)` for each call. A tool that changes things runs alone, in its turn."""
        self.clock.check()
        window, contexts = self.model.window(self.history), list[CallContext]()
        self.outbox, self._calls = Outbox(), []

        async def start(call: Approved, earlier: list[asyncio.Task[Observation]]) -> Observation:
            action, decision, tool = call
            if earlier:
                await asyncio.wait(earlier)
            self.begun.add(action.id)
            contexts.append(CallContext(action, self.clock, window, self))
            CALL.set(contexts[-1])
            run = partial(work, action, decision, tool)
            will_run = decision.allow and decision.observation is None
            wrapped = self.around(action, tool, run) if self.around and tool and will_run else run()
            seen = await wrapped
            harmless = seen.changed is None and not (tool and tool.changes)
            return replace(seen, changed=()) if harmless else seen

        alone = [bool(tool and tool.changes) for _, _, tool in calls]
        for at, call in enumerate(calls):
            earlier = [task for other, task in enumerate(self._calls) if alone[at] or alone[other]]
            self._calls.append(asyncio.create_task(start(call, earlier)))
        return self.track(in_order([*self._calls], self.clock, self.outbox, contexts))

    def track(self, stream: AsyncGenerator[T]) -> AsyncGenerator[T]:
        """Have `aclose` close this stream, so that the loop needs no clean-up code."""
        self._streams = [*(s for s in self._streams if _frame(s)), stream]
        return stream

    async def aclose(self) -> None:
        for stream in reversed(self._streams):
            await stream.aclose()

    def running_lines(self) -> dict[str, int]:
        """For each source file that the run is inside, the line at which it waits."""
        waiting: list[Any] = [*self._streams]
        for call in (task.get_coro() for task in reversed(self._calls)):
            while inspect.iscoroutine(call):
                waiting.append(call)
                call = call.cr_await
        frames = filter(None, map(_frame, waiting))
        return {frame.f_code.co_filename: frame.f_lineno for frame in frames}


Phase = Callable[[State], Events]  # `think` or `act`


def caller() -> State | None:
    """Inside a tool: the run that has called it."""
    call = CALL.get()
    return call.run if call and isinstance(call.run, State) else None


def _frame(work: Any) -> Any:
    """Where a generator or a coroutine stands, or None if it has finished."""
    return work.ag_frame if inspect.isasyncgen(work) else work.cr_frame
