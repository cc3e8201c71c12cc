"""Choose the worked examples in the prompt. Each comes from the author of a tool."""

import re
from dataclasses import replace

from agent.react.writing import ID, parameters
from agent.tool import Example, Tool, Turn

NO_TOOL = (
    Example("Hello!", [], "This needs no tool.", "Hello! What can I do for you?", order=1),
    Example(
        "Make up a slogan for a bakery.",
        [],
        "I can write that myself, with no tool.",
        "Warm from the oven, gone by noon.",
        order=5,
    ),
)
# Its tools are made up with it, and it says so.
CHAIN = Example(
    "With the tools find_ship, ship_port and port_name: where is the Marlin?",
    [
        ("I need the id of the Marlin.", "find_ship", {"name": "Marlin"}, '[{"id": 86}]'),
        ("The Marlin is ship 86. I need its port.", "ship_port", {"ship_id": 86}, "45"),
        ("45 is only the id of the port. I need its name.", "port_name", {"port_id": 45}, "Cork"),
    ],
    "The port is Cork.",
    "The Marlin is in Cork.",
    order=9,
)


def examples_for(tools: list[Tool], *, small: bool) -> list[Example]:
    """A `small` model gets our examples too. They call only these tools, as it copies them."""
    chosen = list(NO_TOOL) if small else []
    if small and any(re.search(ID, name) for tool in tools for name, _, _ in parameters(tool)):
        chosen.append(CHAIN)
    everything = {tool.name: tool for tool in tools}
    ours = {name: tool for name, tool in everything.items() if tool.source == "built-in"}
    for tool in tools:
        if small or tool.name not in ours:
            # We do not know what a user's tool returns, even if it has the name of one of ours.
            fitted = (_fitted(e, ours if tool.name in ours else everything) for e in _own(tool))
            chosen += filter(None, fitted)
    return sorted(chosen, key=lambda example: example.order)


def _own(tool: Tool) -> list[Example]:
    """The tool's own examples. Its class may use `examples` for something else, so check types."""
    listed = tool.examples if isinstance(tool.examples, list | tuple) else ()
    return [example for example in listed if isinstance(example, Example)]


def _fitted(example: Example, tools: dict[str, Tool]) -> Example | None:
    """Fit an example to these tools by naming every argument. None if a call cannot be made."""
    turns = []
    for turn in map(Turn._make, example.calls):
        if turn.tool not in tools:
            return None
        if isinstance(turn.args, str):
            if (name := _text_parameter(tools[turn.tool])) is None:
                return None
            turn = turn._replace(args={name: turn.args})
        turns.append(turn)
    return replace(example, calls=turns)


def _text_parameter(tool: Tool) -> str | None:
    required = [(name, entry) for name, entry, needed in parameters(tool) if needed]
    return required[0][0] if len(required) == 1 and required[0][1].get("type") == "string" else None
