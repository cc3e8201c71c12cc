"""Point out an id that came from nowhere. The call is not held back: the id may be well known."""

from dataclasses import replace

from agent.guards.base import Guard
from agent.protocol import ParsedReply
from agent.receipt.ids import unsourced
from agent.state import State


class Ids(Guard):
    def review(self, state: State, reply: ParsedReply) -> ParsedReply:
        calls = (call._replace(unsourced=unsourced(call, state)) for call in reply.calls)
        return replace(reply, calls=tuple(calls))
