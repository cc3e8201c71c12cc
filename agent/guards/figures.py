"""Check that each figure in an answer came from the task or from a tool.

An answer with a figure from nowhere goes back to the model once. After that it stands, with the
figure marked. `agent/figures/` does the looking.
"""

import re
from dataclasses import replace

from agent import figures
from agent.guards.base import Guard
from agent.protocol import ParsedReply
from agent.state import State


class Figures(Guard):
    name = "figures"

    def review(self, state: State, reply: ParsedReply) -> ParsedReply | None:
        if reply.answer is None:
            return None
        told = "\n".join((state.briefing.instructions, state.briefing.background))
        answer = _without_the_date(reply.answer, state.briefing.today)
        if not (unsupported := figures.unsupported(answer, state.history, told)):
            return None
        if _may_send_back(state) and not reply.believed:
            reply = replace(reply, answer=None, repair=_repair(unsupported, state))
        return replace(reply, unsupported=unsupported)


def _without_the_date(answer: str, today: str) -> str:
    """An answer with today's year may have its month and day. Elsewhere a 12 needs a source."""
    date = re.search(r"(\d{4})-0?(\d+)-0?(\d+)", today)
    if not (date and date[1] in answer):
        return answer
    return re.sub(rf"(?<![\d.,])0?({'|'.join(date.groups())})(?!\d|[.,]\d)", "", answer)


def _may_send_back(state: State) -> bool:
    already = any(step.repair and step.repair.unsupported for step in state.steps)
    can_look = state.model.live and len(state.tools) > 0
    return can_look and not already and not state.budget.spent(state.history.run)


def _repair(unsupported: tuple[str, ...], state: State) -> str:
    sentences = [
        f"Your answer has {', '.join(unsupported[:10])}, which was not found in any observation.",
        state.model.protocol.how_to_call,
        *(tool.advice for tool in state.tools.known() if tool.advice),
    ]
    return " ".join(sentences)
