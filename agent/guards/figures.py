"""Mark each figure in an answer that came neither from the task nor from a tool.

If a tool has failed or found nothing, such a figure is likely to be made up in its place. The
answer then goes back to the model, once. `agent/receipt/figures.py` does the looking.
"""

import re
from dataclasses import replace

from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.guards.base import Guard
from agent.receipt import figures
from agent.receipt.end import results_of

NO_DATA = ("[]", "{}")  # a tool that returns nothing at all may only have done its work


class Figures(Guard):
    name = "figures"

    def review(self, state: State, reply: ParsedReply) -> ParsedReply | None:
        if not (results_of(state.history.run) or reply.believed):
            return None  # the receipt says that it is all the model's own knowledge
        if missing := unsupported(reply, state):
            back = _came_to_nothing(state) and sent_back(reply, missing, state)
            return back or replace(reply, unsupported=missing)
        return None


def unsupported(reply: ParsedReply, state: State) -> tuple[str, ...]:
    told = "\n".join((state.briefing.instructions, state.briefing.background))
    answer = _without_the_date(reply.answer or "", state.briefing.today)
    return figures.unsupported(answer, state.history, told)


def _came_to_nothing(state: State) -> bool:
    """Some tool's last call has failed or found nothing. A person's no is not a failure."""
    last = {action.tool: seen for action, seen in results_of(state.history.run)}
    return any(
        seen.empty or seen.text in NO_DATA or not (seen.ok or seen.denied) for seen in last.values()
    )


def _without_the_date(answer: str, today: str) -> str:
    """An answer with today's year may have its month and day. Elsewhere a 12 needs a source."""
    date = re.search(r"(\d{4})-0?(\d+)-0?(\d+)", today)
    if not (date and date[1] in answer):
        return answer
    return re.sub(rf"(?<![\d.,])0?({'|'.join(date.groups())})(?!\d|[.,]\d)", "", answer)


def sent_back(reply: ParsedReply, missing: tuple[str, ...], state: State) -> ParsedReply | None:
    """The answer as a repair, unless one has been back already or nothing could come of it."""
    already = any(step.repair and step.repair.unsupported for step in state.steps)
    can_look = state.model.live and len(state.tools) > 0
    if already or reply.believed or not can_look or state.budget.spent(state.history.run):
        return None
    sentences = [
        f"Your answer has {', '.join(missing[:10])}, which was not found in any observation.",
        state.model.protocol.how_to_call,
        *(tool.advice for tool in state.tools.known() if tool.advice),
    ]
    return replace(reply, answer=None, repair=" ".join(sentences), unsupported=missing)
