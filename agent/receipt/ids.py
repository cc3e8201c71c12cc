"""Arguments that refer to something which exists: ids. They have a source, or not."""

import re
from collections.abc import Iterator
from typing import Any

from agent.conversation.history import Run, Step
from agent.conversation.protocol import ToolCall
from agent.conversation.state import State
from agent.events import Action, Hint, Observation, Summary
from agent.react.writing import literal, parameters
from agent.support.text import clip
from agent.tool import Tool

ID = r"(?i:(?:^|[_-])(?:ids?|uuid|sku))$|[a-z](?:Ids?|IDs?)$"  # matches such a parameter's name


def unsourced(call: ToolCall, state: State) -> tuple[str, ...]:
    """The ids in a call that the model was never given, each as `name=value`."""
    tool = state.tools[call.tool]
    return tuple(
        f"{name}={clip(literal(call.args[name]), 80)}"
        for name, schema, _ in (parameters(tool) if tool.source != "built-in" else ())
        if re.search(ID, name)
        and "enum" not in schema
        and not _has_source(call.args.get(name), schema, tool, state)
    )


def sources(state: State, *, failures: bool = False) -> Iterator[tuple[str, Tool | None]]:
    """All that the model was given, newest first, each with the tool that gave it."""
    for entry in reversed(state.history.entries):
        if isinstance(entry, Step):
            results = (result for result in entry.results() if failures or result[1].ok)
            yield from ((_news(a, s), state.tools.get(a.tool)) for a, s in results)
        elif isinstance(entry, Run):
            yield entry.task, None
        elif isinstance(entry, Summary) or (isinstance(entry, Hint) and entry.kind == "person"):
            yield entry.text, None
    yield f"{state.briefing.instructions}\n{state.briefing.background}", None


def _news(action: Action, seen: Observation) -> str:
    """A failure that repeats the model's own value is no source for it."""
    text = seen.text
    for value in () if seen.ok else action.args.values():
        text = re.sub(rf"(?<!\w){re.escape(str(value))}(?!\w)", "", text)
    return text


def _has_source(value: object, schema: dict[str, Any], tool: Tool, state: State) -> bool:
    if isinstance(value, list):
        return all(_has_source(item, schema, tool, state) for item in value)
    if not isinstance(value, str | int) or value in ("", schema.get("default")):
        return True
    texts = [*(text for text, _ in sources(state, failures=True)), documented(schema, tool)]
    return any(_stands_in(str(value), text) for text in texts)


def documented(schema: dict[str, Any], tool: Tool) -> str:
    """A tool may name a value of its own, as in 'use "me" for the current user'."""
    return f"{tool.description}\n{schema.get('description', '')}"


def _stands_in(id: str, text: str) -> bool:
    if id.isdecimal():  # the 1 of "1.5" or "31" is no id, but that of "#001" is
        digits = id.lstrip("0") or "0"
        return bool(re.search(rf"(?<!\d)(?<!\d[.:])0*{digits}(?!\d|[.:]\d)", text))
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(id.casefold())}(?![a-z0-9])", text.casefold()))
