"""What a guard is, and how the loop asks a list of them."""

import inspect
from collections.abc import AsyncGenerator, Awaitable, Iterator
from dataclasses import replace

from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.events import Events, Hint
from agent.model.model import Limits, Model

Advice = str | Hint | None


class Guard:
    """A policy. Override either method; each may also raise `Stop` to end the run."""

    name = ""  # by which it can be switched off

    def is_for(self, model: Model) -> bool:
        return True

    def before_request(self, state: State) -> Advice | Awaitable[Advice] | Events:
        """Return a text to give the model a hint before its next reply."""
        return None

    def review(self, state: State, reply: ParsedReply) -> str | ParsedReply | None:
        """Return a text to send the reply back with it. None of the reply's calls then runs."""
        return None


class Guards:
    def __init__(self, guards: list[Guard]) -> None:
        self._guards = guards

    async def before_request(self, state: State) -> Events:
        state.model.limits = Limits()
        for guard in self._switched_on(state):
            hint = guard.before_request(state)
            if isinstance(hint, AsyncGenerator):
                async for event in state.track(hint):
                    yield event
                continue
            if inspect.isawaitable(hint):
                hint = await hint
            if hint:
                yield hint if isinstance(hint, Hint) else Hint(state.step, hint, "nudge")

    def review(self, state: State) -> ParsedReply:
        """The reply as the guards leave it. One that is already going back is not reviewed."""
        reply = state.reply
        for guard in () if reply.repair else self._switched_on(state):
            verdict = guard.review(state, reply)
            if isinstance(verdict, ParsedReply):
                reply = verdict
            elif verdict:
                reply = ParsedReply(reply.thought, repair=str(verdict))
            if reply.repair:
                return replace(reply, guard=guard.name or type(guard).__name__)
        return reply

    def _switched_on(self, state: State) -> Iterator[Guard]:
        """One at a time, as an earlier guard may find out what kind of model it is."""
        return (g for g in self._guards if g.name not in state.without and g.is_for(state.model))
