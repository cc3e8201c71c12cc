"""Tell the model when it has one step left, so that it answers with what it has."""

from agent.events import Hint
from agent.guards.base import Guard
from agent.state import State

LAST_STEP = "This is your last step. Give your final answer now, and say what you could not do."
MORE_STEPS = "You have more steps now. Go on with the task."


class LastStep(Guard):
    name = "last_step"

    def before_request(self, state: State) -> Hint | None:
        run = state.history.run
        is_last = state.step == run.max_iterations
        if is_last and not run.warned:
            return Hint(state.step, LAST_STEP, "budget")
        if run.warned and not is_last:  # a person has given it more since
            return Hint(state.step, MORE_STEPS, "budget")
        return None
