"""Guards: the policies around the loop. `base.py` has their interface."""

from agent.guards.base import Guard

__all__ = ["Guard"]
