"""When there are too many tools to describe, the model sees a few and searches for the rest."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from agent.calling.results import Nothing
from agent.react.writing import describe, plain
from agent.support.text import clip, count_tokens, encodable
from agent.support.threads import in_thread
from agent.tool import Tool, ToolError, ToolRegistry
from tools.files import CopyFile
from tools.search.index import Index
from tools.search.notes import Paragraph

UNKNOWN_WINDOW = 8_192
MOST_SHOWN = 100  # OpenAI takes 128 tools in a request
MOST_TOKENS = 16_000  # spent on tools, however large the window
FEW_TOKENS = 1_400  # spent on the few that stay shown beside tool_search
LEAST_TOKENS = 200  # are left for the user's own, however many the built-in ones take
RESULTS = 5
PATIENCE = 10.0  # seconds that one search may spend on the vectors of tools
WEIGHTS = (2.0, 1.0, 0.5)  # of a word in a tool's name, description and parameters


def offer(tools: Sequence[Tool], window: int | None) -> ToolRegistry:
    """Decide which tools the model is shown. `window` is its context window, in tokens.

    If the tools take at most a third of the window, all are shown. Otherwise most are hidden,
    and the model gets `tool_search` to find them.
    """
    window = window or UNKNOWN_WINDOW
    fit = len(tools) <= MOST_SHOWN and sum(map(_cost, tools)) <= min(window // 3, MOST_TOKENS)
    name_taken = any(tool.name == ToolSearch.name for tool in tools)
    shown, registry = tools if fit or name_taken else _few(tools, window), ToolRegistry()
    for tool in tools:
        registry.add(tool, hidden=tool not in shown)
    if registry.hidden:
        registry.add(ToolSearch(registry, window))
    return registry


def _few(tools: Sequence[Tool], window: int) -> list[Tool]:
    """Choose the tools that stay shown: the user's own and built-in ones, as many as fit.

    With a window of 4,096 tokens or more, all the built-in ones are shown. But once there is a
    search, it can also find the two that copy and move, which few tasks need.
    """
    built_in = [tool for tool in tools if tool.source == "built-in"]
    own = [tool for tool in tools if not tool.source.startswith(("built-in", "mcp:"))]
    shown = list(built_in) if window >= 4096 else []
    tokens_left = max(min(window // 3, FEW_TOKENS) - sum(map(_cost, shown)), LEAST_TOKENS)
    for tool in [*own, *built_in]:
        if tool not in shown and (cost := _cost(tool)) <= tokens_left:
            shown.append(tool)
            tokens_left -= cost
    return [tool for tool in shown if len(shown) == len(tools) or not isinstance(tool, CopyFile)]


def _cost(tool: Tool) -> int:
    """The tokens that a tool takes in a request. Counts the native form, which is the longer."""
    tool = plain(tool)  # a built-in one's fine print must not crowd out a tool of the user's
    spec = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return count_tokens(str(spec))


class ToolSearch(Tool):
    name = "tool_search"
    source = "built-in"

    def __init__(self, registry: ToolRegistry, window: int) -> None:
        self._registry, self._tools = registry, list(registry)
        self._most_tokens = min(window // 4, MOST_TOKENS)  # for the tools that it has revealed
        self._index: Index | None = None
        hidden = [tool.source for tool in registry if tool.name in registry.hidden]
        servers = dict.fromkeys(source[4:] for source in hidden if source.startswith("mcp:"))
        self.description = "Find more tools, by a few words on what you need to do."
        if servers:
            self.description += f" They cover: {clip(', '.join(servers), 250)}"

    async def run(self, query: str) -> str:
        if not query.strip():
            raise ToolError("say in a few words what you need to do.")
        found: list[Tool] = []
        tokens_left = self._most_tokens
        for tool in await in_thread(self.rank, query):
            tokens_left -= _cost(tool) if tool.name in self._registry.hidden else 0
            if found and tokens_left < 0:
                break
            found.append(tool)
        if not found:
            return Nothing("No tool matches. Try other words.")
        self._reveal(found)
        longest = min(self._most_tokens * 2, 8_000) // len(found)
        return "\n".join(["You can now call:", *(_entry(tool, longest) for tool in found)])

    def _reveal(self, found: list[Tool]) -> None:
        """Show the found tools to the model, and hide the oldest again if there are too many.

        With native tool calling, each revealed tool takes up room in every request.
        """
        registry = self._registry
        for tool in found:
            registry.reveal(tool.name)
        ours = [registry[name] for name in registry.revealed if registry[name] in self._tools]
        excess = sum(map(_cost, ours)) - self._most_tokens
        for tool in ours:
            if tool not in found and (excess > 0 or len(registry.revealed) > MOST_SHOWN // 2):
                registry.revealed.remove(tool.name)
                excess -= _cost(tool)

    def rank(self, query: str) -> list[Tool]:
        """The best matches by words and meaning, after any tool that the query names exactly."""
        index = self._index = self._index or _index(self._tools)
        scores = index.ranked(_spaced(query[:2000]), PATIENCE)
        wanted = query.strip().lower()
        names = {tool: tool.name.lower() for tool in self._tools}
        named = [tool for tool, name in names.items() if wanted in (name, name.partition("__")[2])]
        best = [self._tools[row - 1] for row, _ in scores.most_common(RESULTS)]
        return list(dict.fromkeys(named + best))[:RESULTS]


def _index(tools: list[Tool]) -> Index:
    index = Index(*WEIGHTS)
    for tool in tools:
        columns = (tool.name, tool.description, " ".join(_words(tool.parameters)))
        index.add(Paragraph(encodable(tool.description), tool.name, ""), *map(_spaced, columns))
    return index


def _spaced(text: str) -> str:
    """Split camelCase for searching: `getWeather` gives "getWeather get Weather".

    The whole word is kept too, for names such as GitHub.
    """
    pattern = r"\b\w*[a-z][A-Z]\w*"
    return re.sub(pattern, lambda m: f"{m[0]} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', m[0])}", text)


def _words(schema: Any) -> Iterator[str]:
    """The names, descriptions and choices in a schema."""
    if isinstance(schema, dict):
        yield str(schema.get("description") or "")
        yield str(schema.get("enum") or "")
        yield from _words(schema.get("items"))
        for name, entry in (schema.get("properties") or {}).items():
            yield name
            yield from _words(entry)


def _entry(tool: Tool, longest: int) -> str:
    """Describe a tool in a search result. Past `longest`, its last parameter notes are dropped."""
    first, *notes = describe(tool).split("\n")
    entry = clip(first, max(longest, 600))
    for note in notes:
        if len(entry) + len(note) >= longest:
            break
        entry += f"\n{note}"
    return entry
