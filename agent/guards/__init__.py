"""Guards: the policies around the loop, one in each file. `base.py` has their interface."""

from collections.abc import Sequence

from agent.guards.arguments import Arguments
from agent.guards.base import Guard, Guards
from agent.guards.budget import WithinBudget
from agent.guards.claims import Claims
from agent.guards.figures import Figures
from agent.guards.giving_up import GivingUp
from agent.guards.grammar import Grammar
from agent.guards.guesses import Guesses
from agent.guards.last_step import LastStep
from agent.guards.pausing import Pausing
from agent.guards.price import KnownPrice
from agent.guards.runaway import Runaway
from agent.guards.shortlist import Shortlist
from agent.guards.stuck import Stuck

__all__ = ["Guard", "all_guards", "default_guards"]


def default_guards() -> list[Guard]:
    """The guards of an `Agent` that is given none."""
    return [
        Stuck(),
        Runaway(),
        Arguments(),
        Shortlist(),
        Guesses(),
        Claims(),
        GivingUp(),
        Figures(),
        Grammar(),
        LastStep(),
    ]


def all_guards(chosen: Sequence[Guard]) -> Guards:
    """The chosen guards, among those that carry out the Agent's budgets and its hook."""
    for guard in chosen:
        if not isinstance(guard, Guard):
            raise TypeError(f"{guard!r} is not a guard. Use an instance of a Guard class.")
    guards = [WithinBudget(), KnownPrice(), *chosen, Pausing()]
    # The warning of the last step is the last thing that the model reads.
    return Guards(sorted(guards, key=lambda guard: isinstance(guard, LastStep)))
