"""Bind one reply of the embedded model to a grammar, such as a start that a person has chosen."""

import json

from agent.conversation.state import State
from agent.guards.base import Guard


class Bound(Guard):
    """It comes after the `grammar` guard, and overrides it."""

    grammar = ""  # for the next reply alone

    def before_request(self, state: State) -> None:
        if self.grammar:
            state.model.limits.grammar, self.grammar = self.grammar, ""


def starting_with(text: str, *, ends: bool) -> str:
    """A grammar for any reply that starts with this text, or if it `ends` there, the text alone."""
    return f"root ::= {json.dumps(text, ensure_ascii=False)}" + ("" if ends else r" [^\x00]*")
