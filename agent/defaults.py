"""What an `Agent` has unless it is given something else. Only this file imports the kit."""

from agent.guards import Guard
from agent.guards.figures import Figures
from agent.guards.last_step import Account, LastStep
from agent.guards.runaway import Runaway
from agent.guards.stuck import Stuck
from agent.small import kit

PROTOCOLS = kit.PROTOCOLS


def default_guards() -> list[Guard]:
    """The kit's act only on a small model."""
    return [Stuck(), Runaway(), *kit.guards(), Figures(), LastStep(), Account()]
