"""Choose the worked examples in the prompt. Each comes from the author of a tool."""

from dataclasses import replace

from agent.react.writing import parameters
from agent.tool import Example, Tool, Turn


def examples_of(authors: list[Tool], offered: list[Tool]) -> list[Example]:
    """Some tools' examples, in order. They call only offered tools, as a model copies them."""
    everything = {tool.name: tool for tool in offered}
    # We do not know what a user's tool returns, even if it has the name of one of ours.
    ours = {name: tool for name, tool in everything.items() if tool.source == "built-in"}
    fitted = (
        _fitted(example, ours if tool.name in ours else everything)
        for tool in authors
        for example in _own(tool)
    )
    return sorted(filter(None, fitted), key=lambda example: example.order)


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
