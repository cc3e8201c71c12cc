"""What the kit's guards share, and the limit on how far they may press a model."""

import re

from agent.conversation.state import State
from agent.guards import Guard
from agent.model.model import Model
from agent.tool import Tool

_ASKS = r"\b(?:please|could you|can you) (?:\w+ )?(?:provide|share|paste|upload|give|tell)\b"
_READS = r"(?i)(get|find|list|read|search|look_?up|show|check|describe|fetch)(?![a-z])"


class SmallGuard(Guard):
    def is_for(self, model: Model) -> bool:
        return model.small and model.live


def asks(answer: str) -> bool:
    return bool(re.search(rf"[?？؟](?:\s|$)|{_ASKS}|\bplease confirm\b", answer, re.I))


def may_change(tool: Tool | None) -> bool:
    """People often leave `changes=True` out, so their tools get the benefit of the doubt."""
    unsure = tool is not None and tool.source == "user" and not re.match(_READS, tool.name)
    return tool is None or tool.changes or unsure


def pressable(state: State, answer: str = "") -> list[Tool]:
    """The tools that the model may be pressed to call.

    Once it has asked the user something, in this run or this `answer`, none that changes things.
    """
    held_back = (step.reply.text for step in state.steps if step.repair and step.repair.guard)
    earlier = (state.model.protocol.parse(text, (), state.tools).answer for text in held_back)
    asked = any(asks(said) for said in (answer, *earlier) if said)
    return [tool for tool in state.tools.known() if not (asked and may_change(tool))]
