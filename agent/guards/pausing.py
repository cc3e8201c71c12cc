"""Let the hook pause the run before each request. Step mode and breakpoints wait here."""

from agent.events import Hint
from agent.guards.base import Guard
from agent.pause import Pause, decide
from agent.state import State


class Pausing(Guard):
    async def before_request(self, state: State) -> Hint | None:
        info = await state.model.describe(state.clock)
        decision = await decide(state.hook, Pause(state.step, window=info.window), state.clock)
        return Hint(state.step, decision.hint, "person") if decision.hint else None
