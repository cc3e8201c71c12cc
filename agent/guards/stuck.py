"""Notice a run that goes in circles: nudge the model, and stop the run if that does not help."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from agent.budget import Stop
from agent.conversation.history import Step
from agent.conversation.state import State
from agent.guards.base import Guard
from agent.tool import ToolRegistry

PATIENCE = 3
NUDGE = (
    "You already made that call and got the same result. "
    "If you have what the task asks for, give your Final Answer now. "
    "If not, do something different, or say what you could not find."
)


class Stuck(Guard):
    name = "stuck"

    def __init__(self) -> None:
        self._runs: WeakKeyDictionary[State, _Repeats] = WeakKeyDictionary()

    def before_request(self, state: State) -> str | None:
        repeats = self._runs.setdefault(state, _Repeats(next_step=state.first_step))
        for step in state.steps[repeats.next_step - 1 :]:
            repeats.count(step, state.tools)
        if repeats.repairs >= PATIENCE:
            raise Stop("The model sent three unusable replies in a row.", "stuck")
        if repeats.steps_without_news >= PATIENCE and repeats.times_seen >= PATIENCE:
            raise Stop("The model keeps making the same calls with the same results.", "stuck")
        return NUDGE if repeats.times_seen > 1 else None


@dataclass
class _Repeats:
    next_step: int
    repairs: int = 0  # in a row
    steps_without_news: int = 0  # in a row
    times_seen: int = 0  # how often the last step's freshest result has come
    results: dict[str, tuple[str, int]] = field(default_factory=dict)  # by call: text, times

    def count(self, step: Step, tools: ToolRegistry) -> None:
        self.next_step += 1
        self.repairs = self.repairs + 1 if step.repair else 0
        counts = []
        for action, observation in step.results():
            if observation.ok and (tool := tools.get(action.tool)) and tool.polled:
                counts.append(1)
                continue
            call = f"{action.tool}{action.args!r}"
            if observation.changed:  # the tests may fail as before, and yet the work goes on
                self.results = {call: self.results.get(call, ("", 0))}
            text, times = self.results.get(call, (None, 0))
            counts.append(times + 1 if text == observation.text else 1)
            self.results[call] = observation.text, counts[-1]
        self.times_seen = min(counts, default=0)
        if counts:
            self.steps_without_news = self.steps_without_news + 1 if self.times_seen > 1 else 0
