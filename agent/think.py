"""Get one reply from the backend and read it: stream it, retry it, and count what it cost."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any

from agent import events as ev
from agent.backends.base import (
    Backend,
    BackendError,
    Done,
    ModelInfo,
    Overflow,
    Piece,
    Reasoning,
    Request,
    Tokens,
    ToolsRefused,
    Transient,
)
from agent.budget import Clock
from agent.context import Context, tools_size
from agent.history import History, Step
from agent.native import Native, is_react
from agent.protocol import Reading
from agent.react import Text
from agent.text import count_tokens, valid
from agent.threads import in_thread
from agent.tool import ToolRegistry

WAITS = (0.5, 2.0, 5.0)  # seconds before each retry, unless the server names a time
LONGEST_WAIT = 120.0
LONGEST_REPLY = 2**21  # characters
MOST_CALLS = 64
CUT_OFF = "Your reply was cut off by the token limit, so no tool ran. Send a shorter one."
DROPPED = "The server seems to ignore native tools"


@dataclass(eq=False, repr=False)
class _Received:
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    done: Done = field(default_factory=Done)


class Thinker:
    """Talks to one backend, and remembers what it has learned about it."""

    def __init__(self, backend: Backend, protocol: str) -> None:
        if protocol not in ("auto", "text", "native"):
            raise ValueError(f"protocol must be auto, text or native, not {protocol!r}.")
        self.backend, self.protocol = backend, protocol
        self.name = str(getattr(backend, "name", type(backend).__name__))
        self.info = ModelInfo()
        self.reading = Reading()  # of the last reply
        self.recorded: tuple[str | None, ...] = ()
        self._context: Context | None = None
        self._window: int | None = None  # learned from an overflow
        self._native: bool | None = None  # whether native calls have worked, once that has shown
        self._tools_seen = False

    @property
    def live(self) -> bool:
        """A model writes the replies, not a recording or a person."""
        return self.info.author == "model"

    @property
    def _may_switch(self) -> bool:
        return self.protocol == "auto" and not self.info.settled

    def frame(self, history: History, tools: ToolRegistry) -> Request:
        """The start of every request."""
        return self._context_for(history).protocol.frame(tools)

    async def describe(self, clock: Clock) -> None:
        if describe := getattr(self.backend, "describe", None):
            self.info = await clock.wait(describe())

    async def think(
        self, step: int, history: History, tools: ToolRegistry, clock: Clock
    ) -> AsyncGenerator[ev.Event]:
        """Yield the events of one reply, and leave what it means in `reading`."""
        failures: list[BackendError] = []
        stop, refits = True, 0
        while True:
            context = self._context_for(history)
            request, shortened = context.request(tools)
            request = request if stop else replace(request, stop=())
            if shortened:
                yield ev.Notice(step, shortened, "context")
            yield context.prompt(step, request)
            got, began = _Received(), time.perf_counter()
            try:
                async with aclosing(self._receive(request, context, got, clock)) as parts:
                    async for part, piece in parts:
                        yield ev.Delta(step, piece, part)
            except (Transient, ToolsRefused, Overflow) as error:
                failures.append(error)
                text, wait = self._recover(failures, context)
                yield ev.Notice(step, text, "retry")
                await clock.wait(asyncio.sleep(wait))
                await self.describe(clock)  # a server that was starting can now say what it is
                continue
            text, reasoning, done = valid("".join(got.text)), "".join(got.reasoning), got.done
            yield _usage(step, context, text + reasoning, done, time.perf_counter() - began)
            reading = context.protocol.read(text, done.calls, tools)
            crowded = done.tokens and context.calibrate(done.tokens.input)
            dropped = self._dropped_tools(request, context, done)
            if crowded and refits < 3 and not done.cost:  # paid APIs refuse; they do not cut
                refits, again = refits + 1, "The server may have cut the request. Shortening it."
            elif request.stop and done.finish == "stop" and (reading.unfinished or not text):
                stop, again = False, "The stop sequence cut the reply short. Asking again."
            elif dropped and self._may_switch and not (reading.calls or is_react(text)):
                self._native, again = False, f"{DROPPED}: using text ReAct."
            else:
                break
            yield ev.Notice(step, again, "retry")
        self.reading, self.recorded = _usable(reading, valid(reasoning), done), done.recorded
        calls = tuple({k: valid(v) for k, v in vars(call).items()} for call in done.calls)
        yield ev.Reply(step, text.removesuffix(reading.cut), reading.cut, calls, done.state)
        as_text = request.tools and reading.calls and not self._native
        if self._may_switch and (dropped or (as_text and not done.calls)):
            self._native = False
            yield ev.Notice(step, "The model writes ReAct as text: using that.", "protocol")
        elif dropped:
            self._native = False
            yield ev.Notice(step, f"{DROPPED}: try --protocol text.", "warning")

    def compare(self, event: ev.Event, step: Step) -> ev.Event:
        """Mark an observation that differs from the one that a replay recorded."""
        if self.recorded and isinstance(event, ev.Observation):
            recorded = dict(zip(step.actions, self.recorded, strict=False))
            if recorded.get(event.id, event.text) != event.text:
                return replace(event, recorded=recorded[event.id])
        return event

    def _context_for(self, history: History) -> Context:
        auto = self.protocol == "auto" and self.info.native and self._native is not False
        kind = Native if auto or self.protocol == "native" else Text
        context = self._context
        if not context or context.history is not history or not isinstance(context.protocol, kind):
            context = self._context = Context(history, kind(), None)
        context.window = min(filter(None, (self.info.window, self._window)), default=None)
        return context

    async def _receive(
        self, request: Request, context: Context, got: _Received, clock: Clock
    ) -> AsyncGenerator[tuple[Any, str]]:
        preview, size, person = context.protocol.preview(), 0, self.info.author == "person"
        async with aclosing(_pieces(self.backend.complete(request))) as pieces:
            while (piece := await clock.wait(anext(pieces, None), person=person)) is not None:
                clock.check()
                if isinstance(piece, Done):
                    got.done = piece
                elif isinstance(piece, Reasoning):
                    got.reasoning.append(piece.text)
                    size += len(piece.text)
                    yield "thought", valid(piece.text)
                else:
                    got.text.append(piece)
                    size += len(piece)
                    for part in preview.feed(valid(piece)):
                        yield part
                if size > LONGEST_REPLY:
                    got.done = Done("length")
                    return

    def _recover(self, failures: list[BackendError], context: Context) -> tuple[str, float]:
        """What to tell the person and how long to wait, if asking again can help."""
        error = failures[-1]
        tries = sum(type(failure) is type(error) for failure in failures)
        if tries > len(WAITS):
            raise error
        if isinstance(error, Transient):
            wait = WAITS[tries - 1] if error.wait is None else error.wait
            if wait > LONGEST_WAIT:
                raise BackendError(
                    f"{str(error).rstrip('.')} (it asks for a wait of {wait:.0f} s)."
                )
            return f"{error} Retry {tries} of {len(WAITS)} in {wait:g} s.", wait
        if isinstance(error, Overflow):
            size = int(context.tokens * context.scale)
            if error.window and error.window < (context.window or math.inf):
                self._window = error.window
            elif context.window and size > context.window / 2:  # our count was too low
                context.scale *= 1.1 * context.window / size
            else:
                self._window = int(size * 0.8)
            return "The request did not fit the model's window. Asking with a shorter one.", 0
        if not self._may_switch or self._native is False:
            raise error
        self._native = False
        return "This server does not take native tool calls: using text ReAct.", 0

    def _dropped_tools(self, request: Request, context: Context, done: Done) -> bool:
        """Some servers ignore `tools` and say nothing. Their count of the prompt shows it."""
        if done.calls and request.tools:
            self._native = True
        sure = self._tools_seen or (self.info.native and not self.info.guessed)
        if not request.tools or self._native is not None or sure or not self.live:
            return False
        if not done.tokens:
            return self.info.guessed  # nothing shows that the model saw them, and text always works
        tools = tools_size(request)
        bare = context.tokens - tools
        # A count far under even the messages' is of something else, such as the uncached part.
        self._tools_seen = not bare / 2 < done.tokens.input < bare + tools / 4
        return not self._tools_seen


def _usage(step: int, context: Context, text: str, done: Done, took: float) -> ev.Usage:
    text += "".join(call.name + call.arguments for call in done.calls)
    tokens = done.tokens or Tokens(context.tokens, count_tokens(text))
    counts = tokens.input, tokens.output, tokens.cached
    return ev.Usage(step, *counts, done.cost, round(took, 3), estimated=not done.tokens)


def _usable(reading: Reading, reasoning: str, done: Done) -> Reading:
    thought = "\n\n".join(filter(None, (reasoning.strip(), reading.thought)))
    # A call cut short can look whole. Only text that we cut ourselves proves that it had ended.
    if done.finish == "length" and not (reading.cut and not done.calls):
        return Reading(thought, repair=CUT_OFF)
    if len(reading.calls) > MOST_CALLS:
        return Reading(thought, repair=f"No tool ran: send at most {MOST_CALLS} calls in a reply.")
    return reading if thought == reading.thought else replace(reading, thought=thought)


async def _pieces(stream: AsyncIterable[Piece] | Iterable[Piece]) -> AsyncGenerator[Piece]:
    """A backend may stream from an async generator or from a plain one."""
    if isinstance(stream, AsyncIterable):
        try:
            async for piece in stream:
                yield piece
        finally:
            if close := getattr(stream, "aclose", None):
                await close()
    else:
        pieces = iter(stream)
        while (next_piece := await in_thread(lambda: next(pieces, None))) is not None:
            yield next_piece
