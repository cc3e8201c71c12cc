"""Bind one reply of the embedded model to a grammar, such as a start that a person has chosen."""

from agent.guards.base import Guard
from agent.state import State


class Bound(Guard):
    """It comes after the `grammar` guard, and overrides it."""

    grammar = ""  # for the next reply alone

    def before_request(self, state: State) -> None:
        if self.grammar:
            state.model.limits.grammar, self.grammar = self.grammar, ""
