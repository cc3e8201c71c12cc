"""Guards: the policies around the loop, one in each file. `base.py` has their interface."""

from collections.abc import Sequence

from agent.guards.base import Guard, Guards
from agent.guards.budget import WithinBudget
from agent.guards.ids import Ids
from agent.guards.last_step import Account, LastStep
from agent.guards.pausing import Pausing
from agent.guards.price import KnownPrice

__all__ = ["Guard", "all_guards"]


def all_guards(chosen: Sequence[Guard]) -> Guards:
    """The chosen guards, among those that carry out the Agent's budgets and its hook."""
    for guard in chosen:
        if not isinstance(guard, Guard):
            raise TypeError(f"{guard!r} is not a guard. Use an instance of a Guard class.")
    guards = [WithinBudget(), KnownPrice(), *chosen, Ids(), Pausing()]
    # The account comes before the budget ends the run. The last step's warning is read last.
    return Guards(sorted(guards, key=lambda guard: {Account: -1, LastStep: 1}.get(type(guard), 0)))
