"""Let the hook pause the run before each request. Step mode and breakpoints wait here."""

from agent.budget import Stop
from agent.events import Hint
from agent.guards.base import Guard
from agent.pause import Pause, decide
from agent.state import State


class Pausing(Guard):
    async def before_request(self, state: State) -> Hint | None:
        pause = Pause(state.step, window=state.model.info.window)
        decision = await decide(state.hook, pause, state.clock)
        if not decision.allow:
            why = f": {decision.reason.rstrip('.')}" if decision.reason else ""
            raise Stop(f"The hook did not allow a request to the model{why}.", "cancelled")
        return Hint(state.step, decision.hint, "person") if decision.hint else None
