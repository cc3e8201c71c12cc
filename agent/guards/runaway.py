"""Cut a reply that runs away. It goes back to the model as a repair."""

from functools import partial

from agent.conversation.state import State
from agent.guards.base import Guard

LOOP = 3000  # characters that repeat one piece; in an answer, four times as many
LONGEST_PIECE = 300


class Runaway(Guard):
    name = "runaway"

    def before_request(self, state: State) -> None:
        if state.model.live:
            state.model.limits.runs_away = partial(_loops, LOOP * _room(state))


def _room(state: State) -> int:
    """A reply that was cut may have been what the task asks for, so the next gets more room."""
    return int(
        4 ** sum(bool(s.repair and s.repair.guard == Runaway.name) for s in state.steps[-2:])
    )


def _loops(loop: int, text: str) -> bool:
    return _repeats(text, loop) and (not _answers(text) or _repeats(text, 4 * loop))


def _answers(text: str) -> bool:
    """It has come to its answer, or was never going to be a call."""
    start = text[:20_000].lower()
    before, *later = start.split("final answer")
    if later:  # after a call, or again and again, it is a made-up conversation
        return "action:" not in before and len(later) < 3
    return not ("thought" in start[:50] or "action" in start)


def _repeats(text: str, length: int) -> bool:
    tail = text[-length:]
    period = tail.find(tail[:-LONGEST_PIECE], 1)
    return len(tail) == length and period > 0 and tail[period:] == tail[:-period]
