"""Notice a run that goes in circles: nudge the model, and stop the run if that does not help."""

from collections.abc import Iterator

from agent.budget import Stop
from agent.conversation.history import Step
from agent.conversation.state import State
from agent.guards.base import Guard
from agent.tool import ToolRegistry

PATIENCE = 3
MEMORY = 50  # steps; a call that was last made before them counts as new
NUDGE = (
    "You already made that call and got the same result. "
    "If you have what the task asks for, give your Final Answer now. "
    "If not, do something different, or say what you could not find."
)


class Stuck(Guard):
    name = "stuck"

    def before_request(self, state: State) -> str | None:
        steps = state.steps[state.first_step - 1 :][-MEMORY:]
        if sum(bool(step.repair) for step in steps[-PATIENCE:]) == PATIENCE:
            raise Stop("The model sent three unusable replies in a row.", "stuck")
        if not (steps and steps[-1].actions):
            return None
        times = list(_times_seen(steps, state.tools))
        if times[-1] >= PATIENCE and min(times[-PATIENCE:]) > 1:  # and no news in those steps
            raise Stop("The model keeps making the same calls with the same results.", "stuck")
        return NUDGE if times[-1] > 1 else None


def _times_seen(steps: list[Step], tools: ToolRegistry) -> Iterator[int]:
    """For each step with calls, how often its freshest result has come."""
    results: dict[str, tuple[str, int]] = {}  # by call: text, times
    for step in steps:
        counts = []
        for action, observation in step.results():
            if observation.ok and (tool := tools.get(action.tool)) and tool.polled:
                counts.append(1)
                continue
            call = f"{action.tool}{action.args!r}"
            if observation.changed:  # the tests may fail as before, and yet the work goes on
                results = {call: results.get(call, ("", 0))}
            text, times = results.get(call, (None, 0))
            counts.append(times + 1 if text == observation.text else 1)
            results[call] = observation.text, counts[-1]
        if counts:
            yield min(counts)
