"""Cut a reply that runs away. It goes back to the model as a repair."""

from functools import partial

from agent.guards.base import Guard
from agent.protocol import RAN_AWAY
from agent.state import State

LOOP = 3000  # characters that repeat one piece; in an answer, four times as many
LONGEST_PIECE = 300
RAMBLE = 1000  # characters that a small model may write before its answer, beyond what it has read


class Runaway(Guard):
    name = "runaway"

    def before_request(self, state: State) -> None:
        if not state.model.live:
            return
        # The long reply may have been what the task asks for, so the next gets more room.
        room = 4 ** sum(bool(s.repair and s.repair.text == RAN_AWAY) for s in state.steps[-2:])
        if state.model.info.small:
            read = sum(len(seen.text) for step in state.steps for _, seen in step.results())
            longest = RAMBLE * room + len(state.task) + read
            state.model.limits.runs_away = partial(_rambles, longest, RAMBLE * room)
        else:
            state.model.limits.runs_away = partial(_loops, LOOP * room)


def _rambles(longest: int, loop: int, text: str) -> bool:
    return (len(text) > longest and not _answers(text)) or _repeats(text, loop)


def _loops(loop: int, text: str) -> bool:
    return _repeats(text, loop) and (not _answers(text) or _repeats(text, 4 * loop))


def _answers(text: str) -> bool:
    """It has come to its answer, or was never going to be a call."""
    start = text[:20_000].lower()
    before, *answers = start.split("final answer")
    if answers:  # after a call, or again and again, it is a made-up conversation
        return "action:" not in before and len(answers) < 3
    return not ("thought" in start[:50] or "action" in start)


def _repeats(text: str, length: int) -> bool:
    tail = text[-length:]
    period = tail.find(tail[:-LONGEST_PIECE], 1)
    return len(tail) == length and period > 0 and tail[period:] == tail[:-period]
