"""What the kit's guards share: which tools fit a task, and how far they may press a model."""

import math
import re
from collections import Counter
from functools import lru_cache

from agent.conversation.state import State
from agent.guards import Guard
from agent.model.model import Model
from agent.tool import Tool

_ASKS = r"\b(?:please|could you|can you) (?:\w+ )?(?:provide|share|paste|upload|give|tell)\b"
_READS = r"(?i)(get|find|list|read|search|look_?up|show|check|describe|fetch)(?![a-z])"
_COMMON = """a about an and any are as at be by can do does for from get give given has have how
if in is it its me much many my of on or please return show such tell that the this to what when
where which who with you your"""
COMMON = frozenset(_COMMON.split())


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


@lru_cache(4096)
def words(text: str) -> frozenset[str]:
    """The telling words, without their endings. `getUserIds` has "user" and "id"."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    found = (word for word in re.findall(r"[^\W\d_]{2,}", parted) if word not in COMMON)
    return frozenset(re.sub(r"(?<=\w{3})(ing|ed|es|e)$|(?<=\w[^s])s$", "", w) for w in found)


def words_of(tool: Tool) -> frozenset[str]:
    return words(tool.name) | words(tool.description[:400])


def fitting(task: str, tools: list[Tool], most: int = 3) -> list[Tool]:
    """The best first. A word counts more if few tools have it, or if it is in the tool's name."""
    task = task[:2000]
    wanted = words(task)
    spread = Counter(word for tool in tools for word in words_of(tool) & wanted)

    def score(tool: Tool) -> float:
        shared = [*(words(tool.name) & wanted), *(words_of(tool) & wanted)]
        cued = bool(tool.cue and re.search(tool.cue, task))
        return 10 * cued + sum(math.log(1 + len(tools) / spread[word]) for word in shared)

    return sorted(filter(score, tools), key=score, reverse=True)[:most]
