"""The guards that every run has. They carry out the Agent's budgets and its hook."""

from collections.abc import Sequence
from dataclasses import replace

from agent.backends.base import BackendError
from agent.budget import Stop
from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.events import Hint
from agent.guards.base import Guard, Guards
from agent.guards.last_step import Account, LastStep
from agent.pause import Pause, decide
from agent.receipt.ids import unsourced

NO_PRICE = "This model's price is unknown, so a cost budget cannot hold: set its price or drop it."


def all_guards(chosen: Sequence[Guard]) -> Guards:
    for guard in chosen:
        if not isinstance(guard, Guard):
            raise TypeError(f"{guard!r} is not a guard. Use an instance of a Guard class.")
    guards = [WithinBudget(), *chosen, Ids(), Pausing()]
    # The account comes before the budget ends the run. The last step's warning is read last.
    return Guards(sorted(guards, key=lambda guard: {Account: -1, LastStep: 1}.get(type(guard), 0)))


class WithinBudget(Guard):
    """Stop a run that has spent its steps, tokens, money or time."""

    async def before_request(self, state: State) -> None:
        state.clock.check()
        if stop := state.budget.spent(state.history.run):
            raise stop
        info = await state.model.describe(state.clock)  # the later guards read it too
        if state.budget.cost is not None and not info.pricing:
            raise BackendError(NO_PRICE)


class Ids(Guard):
    """Point out an id that came from nowhere. The call still runs: the id may be well known."""

    def review(self, state: State, reply: ParsedReply) -> ParsedReply:
        calls = (call._replace(unsourced=unsourced(call, state)) for call in reply.calls)
        return replace(reply, calls=tuple(calls))


class Pausing(Guard):
    """Let the hook pause the run before each request. Step mode and breakpoints wait here."""

    async def before_request(self, state: State) -> Hint | None:
        pause = Pause(state.step, window=state.model.info.window)
        decision = await decide(state.hook, pause, state.clock)
        if not decision.allow:
            why = f": {decision.reason.rstrip('.')}" if decision.reason else ""
            raise Stop(f"The hook did not allow a request to the model{why}.", "cancelled")
        return Hint(state.step, decision.hint, "person") if decision.hint else None
