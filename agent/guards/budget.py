"""Stop a run that has spent its steps, tokens, money or time."""

from agent.guards.base import Guard
from agent.state import State


class WithinBudget(Guard):
    def before_request(self, state: State) -> None:
        state.clock.check()
        if stop := state.budget.spent(state.history.run):
            raise stop
