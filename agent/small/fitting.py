"""Which tools fit a task, judged by the words that they share with it."""

import math
import re
from collections import Counter
from functools import lru_cache

from agent.tool import Tool

_COMMON = """a about an and any are as at be by can do does for from get give given has have how
if in is it its me much many my of on or please return show such tell that the this to what when
where which who with you your"""
COMMON = frozenset(_COMMON.split())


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
