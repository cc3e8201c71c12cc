"""Notice a run that goes in circles."""

from agent.budget import Stop
from agent.history import Step

NUDGE = (
    "You already made that call and got the same result. "
    "If you have what the task asks for, give your Final Answer now. "
    "If not, do something different, or say what you could not find."
)


class Progress:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[str, int]] = {}  # call: its last result, and how often in a row
        self._stale = self._repairs = self._times = 0

    def note(self, step: Step) -> None:
        self._repairs = self._repairs + 1 if step.repair else 0
        times = []
        for action, observation in step.results():
            call = f"{action.tool}{action.args!r}"
            last, count = self._seen.get(call, (None, 0))
            times.append(count + 1 if last == observation.text else 1)
            self._seen[call] = observation.text, times[-1]
        self._times = min(times, default=0)
        if times:
            self._stale = self._stale + 1 if self._times > 1 else 0

    def check(self) -> str | None:
        """A nudge if the last step brought nothing new. Raise Stop if nudging has not helped."""
        if self._repairs >= 3:
            raise Stop("stuck", "The model sent three unusable replies in a row.")
        if self._stale >= 3 and self._times >= 3:
            raise Stop("stuck", "The model keeps making the same calls with the same results.")
        return NUDGE if self._times > 1 else None
