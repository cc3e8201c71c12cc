"""Recorded replies. Only the model's words are played back; the tools really run."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace

from agent.backends.base import BackendError, Done, ModelInfo, Piece, Request
from agent.conversation.history import Step
from agent.events import Observation


def compared(seen: Observation, step: Step, recorded: Sequence[str | None]) -> Observation:
    """The observation, marked if the recording has another text for its action."""
    before = dict(zip(step.actions, recorded, strict=False)).get(seen.id)
    return seen if before in (None, seen.text) else replace(seen, recorded=before)


class Replay:
    name = "replay"

    def __init__(
        self,
        replies: Iterable[str],
        *,
        recorded: Sequence[Sequence[str | None]] = (),
        model: str = "script",
        pace: float = 0,
    ) -> None:
        """`recorded` holds each reply's observations. `pace` is words a second; 0 is at once."""
        self.replies, self.recorded = list(replies), recorded
        self.model, self.pace = model, pace
        self.position = 0
        self.ending = "The replay has no more replies. Choose another backend to go on."

    async def describe(self) -> ModelInfo:
        return ModelInfo(author="recording", pricing=lambda tokens: 0.0)

    async def complete(self, request: Request) -> AsyncIterator[Piece]:
        at = self.position
        if at >= len(self.replies):
            raise BackendError(self.ending)
        reply = self.replies[at]
        for word in re.findall(r"\S+\s*|\s+", reply) if self.pace else [reply]:
            if self.pace:
                await asyncio.sleep(1 / self.pace)
            yield word
        self.position += 1  # only now, so that a stopped reply is played again
        yield Done(recorded=tuple(self.recorded[at]) if at < len(self.recorded) else ())
