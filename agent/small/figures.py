"""Send a small model back for any figure with no source. It miscounts, and makes facts up."""

from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.guards.figures import Figures, sent_back, unsupported
from agent.small.base import SmallGuard
from agent.small.wording import asks


class AnyFigure(SmallGuard):
    name = Figures.name

    def review(self, state: State, reply: ParsedReply) -> ParsedReply | None:
        missing = unsupported(reply, state) if reply.answer and not asks(reply.answer) else ()
        return sent_back(reply, missing, state) if missing else None
