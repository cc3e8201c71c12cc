"""A reply while it streams in, before anything has been made of it."""

import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable
from contextlib import aclosing

from agent.backends.base import Call, Done, ModelInfo, Piece, Reasoning, Request, Tokens
from agent.budget import Clock
from agent.conversation.protocol import Protocol
from agent.events import Delta, Usage
from agent.support.text import count_tokens, encodable
from agent.support.threads import in_thread

LONGEST_REPLY = 2**21  # characters
Pieces = AsyncIterable[Piece] | Iterable[Piece]


class RawReply:
    def __init__(self, step: int, request: Request, protocol: Protocol) -> None:
        self.step, self.request = step, request
        self.done = Done()
        self.unpaid = True  # the server may charge for it, and no usage has said so yet
        self.text = self.reasoning = ""
        self._preview, self._began = protocol.preview(), time.perf_counter()

    def add(self, piece: Piece) -> list[Delta]:
        """Keep a piece, and return what it adds to the thought or the answer on the screen."""
        if isinstance(piece, Done):
            self.done = piece
            return []
        if isinstance(piece, Reasoning):
            self.reasoning += (more := encodable(piece.text))
            return [Delta(self.step, more)]
        self.text += (more := encodable(piece))
        return [Delta(self.step, text, part) for part, text in self._preview(more)]

    @property
    def calls(self) -> tuple[Call, ...]:
        """Native tool calls, which come beside the text."""
        return self.done.calls

    def usage(self, estimated_input: int, info: ModelInfo) -> Usage:
        tokens, self.unpaid = self.done.tokens, False
        if tokens is None:
            calls = "".join(call.name + call.arguments for call in self.calls)
            tokens = Tokens(estimated_input, count_tokens(self.text + self.reasoning + calls))
        cost = info.pricing(tokens) if info.pricing else None
        counts = tokens.input, tokens.output, tokens.cached
        seconds = round(time.perf_counter() - self._began, 3)
        return Usage(self.step, *counts, cost, seconds, estimated=not self.done.tokens)


async def pieces_of(
    reply: Pieces, clock: Clock, runs_away: Callable[[str], bool] | None, *, person: bool
) -> AsyncGenerator[Piece]:
    """The pieces, for as long as the run has time. A reply that never ends is cut."""
    said, checked = "", 0
    async with aclosing(_as_async(reply)) as pieces:
        while (piece := await clock.wait(anext(pieces, None), person=person)) is not None:
            clock.check()
            # Only if more is coming: a long reply that has ended has not run away.
            if runs_away and len(said) > checked + 100 and not isinstance(piece, Done):
                checked = len(said)
                if runs_away(said):
                    yield Done("runaway")
                    return
            yield piece
            said += piece if isinstance(piece, str) else getattr(piece, "text", "")
            if len(said) > LONGEST_REPLY:
                yield Done("length")
                return


async def _as_async(reply: Pieces) -> AsyncGenerator[Piece]:
    """A backend may stream from an async generator or from a plain one."""
    if isinstance(reply, AsyncIterable):
        try:
            async for piece in reply:
                yield piece
        finally:
            if close := getattr(reply, "aclose", None):
                await close()
    else:
        pieces = iter(reply)
        while (next_piece := await in_thread(lambda: next(pieces, None))) is not None:
            yield next_piece
