"""At the end of the steps, have the model say what is done and what is left."""

from agent.conversation.state import State
from agent.events import Events, Hint
from agent.guards.aside import Aside
from agent.guards.base import Guard

LAST_STEP = "This is your last step. Give your final answer now, and say what you could not do."
MORE_STEPS = "You have more steps now. Go on with the task."
ACCOUNT = (
    "You have no steps left, so call no tool. "
    "Tell the user, in a few lines, what is done and what is left to do."
)


class LastStep(Guard):
    """Warn the model, so that it answers with what it has."""

    name = "last_step"

    def before_request(self, state: State) -> Hint | None:
        run = state.history.run
        is_last = state.step == run.max_iterations
        if is_last and not run.warned:
            return Hint(state.step, LAST_STEP, "budget")
        if run.warned and not is_last:  # a person has given it more since
            return Hint(state.step, MORE_STEPS, "budget")
        return None


class Account(Guard):
    """If it has made a call all the same, ask it once more. That reply can do nothing."""

    name = LastStep.name

    async def before_request(self, state: State) -> Events:
        run = state.history.run
        stop = state.budget.spent(run)
        if not (stop and state.model.live and run.warned) or state.budget.spent_for_good(run):
            return
        window = state.model.window(state.history)
        aside = Aside(state, "account")
        async for event in aside.ask(window.request(state.tools, state.briefing), ACCOUNT):
            yield event
        stop.account = aside.text
        raise stop
