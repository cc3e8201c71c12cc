"""Ask the backend about its model, and refuse a cost budget that could not be kept."""

from agent.backends.base import BackendError
from agent.guards.base import Guard
from agent.state import State

NO_PRICE = "This model's price is unknown, so a cost budget cannot hold: set its price or drop it."


class KnownPrice(Guard):
    async def before_request(self, state: State) -> None:
        info = await state.model.describe(state.clock)  # the later guards read it too
        if state.budget.cost is not None and not info.priced:
            raise BackendError(NO_PRICE)
