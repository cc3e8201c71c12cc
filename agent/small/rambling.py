"""Cut a small model's reply much sooner than another's."""

from functools import partial

from agent.conversation.state import State
from agent.guards.runaway import Runaway, answers, repeats, room
from agent.small.base import SmallGuard

RAMBLE = 1000  # characters that it may write before its answer, beyond what it has read


class Rambling(SmallGuard):
    name = Runaway.name

    def before_request(self, state: State) -> None:
        loop = RAMBLE * room(state)
        read = sum(len(seen.text) for step in state.steps for _, seen in step.results())
        state.model.limits.runs_away = partial(_rambles, loop + len(state.task) + read, loop)


def _rambles(longest: int, loop: int, text: str) -> bool:
    return (len(text) > longest and not answers(text)) or repeats(text, loop)
