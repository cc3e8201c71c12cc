"""Cut a reply that runs away. It goes back to the model as a repair."""

from functools import partial

from agent.guards.base import Guard
from agent.protocol import RAN_AWAY
from agent.state import State

LOOP = 1200  # characters that repeat one piece
LONGEST_PIECE = 300
RAMBLE = 1000  # characters that a small model may write before its answer, beyond what it has read


class Runaway(Guard):
    name = "runaway"

    def before_request(self, state: State) -> None:
        if not state.model.live:
            return
        # The long reply may have been what the task asks for, so the next gets more room.
        room = 4 ** sum(bool(s.repair and s.repair.text == RAN_AWAY) for s in state.steps[-2:])
        longest = None
        if state.model.info.small:
            read = sum(len(seen.text) for step in state.steps for _, seen in step.results())
            longest = RAMBLE * room + len(state.task) + read
        state.model.limits.runs_away = partial(_runs_away, LOOP * room, longest)


def _runs_away(loop: int, longest: int | None, text: str) -> bool:
    if longest and len(text) > longest and "final answer" not in text[:longest].lower():
        return "action" in text.lower() or text.lstrip().lower().startswith("thought")
    tail = text[-loop:]
    period = tail.find(tail[:-LONGEST_PIECE], 1)
    return len(tail) == loop and period > 0 and tail[period:] == tail[:-period]
