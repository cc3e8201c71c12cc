"""What a guard is, and how the loop asks a list of them."""

import inspect
from collections.abc import AsyncGenerator, Awaitable
from dataclasses import replace

from agent.events import Events, Hint
from agent.model.model import Limits
from agent.protocol import ParsedReply
from agent.state import State


class Guard:
    """A policy. Override either method; each may also raise `Stop` to end the run."""

    name = ""  # by which it can be switched off

    def before_request(self, state: State) -> str | Hint | Awaitable[Hint | None] | Events | None:
        """Return a text to give the model a hint before its next reply."""
        return None

    def review(self, state: State, reply: ParsedReply) -> str | ParsedReply | None:
        """Return a text to send the reply back with it. None of the reply's calls then runs."""
        return None


def once_then_marked(state: State, reply: ParsedReply, repair: str, doubt: str) -> ParsedReply:
    """Send an answer back, or mark it if it has been back already or no step is left."""
    opening = repair.partition(".")[0]
    again = any(step.repair and step.repair.text.startswith(opening) for step in state.steps)
    if again or reply.believed or state.budget.spent(state.history.run):
        return replace(reply, doubt=f"{reply.doubt} {doubt}".strip())
    return ParsedReply(reply.thought, repair=repair)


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

    def _switched_on(self, state: State) -> list[Guard]:
        return [guard for guard in self._guards if guard.name not in state.without]
